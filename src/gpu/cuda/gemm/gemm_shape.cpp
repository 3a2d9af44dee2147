#include "gpu/cuda/gemm/gemm_shape.hpp"

#include <cmath>
#include <numeric>

#include "gpu/common/zero_points/zero_points.hpp"
#include "gpu/cuda/gemm/fp8.hpp"

namespace anydnn::impl::cuda {

Gemm::Gemm(const Problem& problem)
    : results(problem.clone()),
      has_raw_sums(is_integer(problem.src.type) && problem.dst.type == DataType::s32 &&
                   problem.epilogue.steps.empty()) {
  results->aliases.clear();
  if (has_raw_sums) results->dst.type = DataType::f32;
}

void Gemm::prepare_zero_points(const PlanContext& context) {
  if (!gpu::has_zero_points(*results)) return;
  const gpu::ZeroPointPlan plan = gpu::plan_zero_points(*results, context, staging.ledger);
  for (const auto& [step, id, slot] : plan.preparations) staging.prepare(step, {{id, slot}});
  epilogue_head = plan.head;
}

int64_t most_terms_in_s32(DataType src) { return kMaxInt32 / (255 * (src == DataType::u8 ? 255 : 128)); }

bool Gemm::has_long_sums(int slices) const {
  // check_zero_points has admitted only sums that fit. A rewrite lengthens K, but by weights of 0.
  if (gpu::has_zero_points(*results)) return false;
  // The tensor cores add several products at once, so they lose less for each term than a chain of additions does.
  constexpr double kLongestRealSum = 4 * kLongestChain;
  const double k =
      shape.taps * shape.shifts * static_cast<double>(shape.channels * (shape.has_phases ? shape.layers : 1));
  return is_integer(shape.type) ? k > static_cast<double>(most_terms_in_s32(shape.type)) : k / slices > kLongestRealSum;
}

void Gemm::define_accumulators(gpu::Source& source, bool are_long) const {
  source.define("LONG_SUMS", are_long).define("IS_FP8", is_fp8(results->src.type));
  source.define("INTEGER_SUMS", is_integer(results->src.type)).define("RAW_SUMS", has_raw_sums);
  if (gpu::has_zero_points(*results)) source.define("SUMS_AS_BITS", true);
}

double Gemm::written_bytes() const {
  double bytes = 0;
  for (const Operand& output : results->outputs()) bytes += bytes_of(output.tensor);
  return bytes;
}

double Gemm::operand_bytes() const {
  double bytes = 0;
  for (const Operand* operand : results->operands()) bytes += bytes_of(operand->tensor) * shape.a_planes;
  return bytes;
}

double Gemm::partial_sectors_us(const gpu::SplitPlan& slices) const {
  // This rate is estimated from an H100's time for a matmul with rows of odd length, and is not fitted.
  constexpr double kResultsPerUs = 150e3;
  constexpr int64_t kNeighbours = 8;  // A warp's store has this many neighbouring pixels of each channel.
  constexpr int64_t kSectorBytes = 32;
  if (!stores_pixels || slices.is_parallel()) return 0;
  const Tensor& dst = results->dst;
  const bool fills_sectors = kNeighbours * size_of(dst.type) == kSectorBytes && shape.shifts == 1 &&
                             dst.stride(1) % kNeighbours == 0 && joint_stride(dst, {2, 3, 4});
  return fills_sectors ? 0 : static_cast<double>(dst.elements()) / kResultsPerUs;
}

std::vector<Operand> Gemm::column_operands() const {
  constexpr size_t kMost = 3;
  std::vector<Operand> held;
  for (const Operand* operand : results->operands()) {
    const bool is_alike =
        std::all_of(shape.row_axes.begin(), shape.row_axes.end(), [&](int d) { return operand->tensor.size(d) == 1; });
    const bool is_dst = operand->arg == ANYDNN_ARG_DST || shape.a_planes > 1;
    if (is_alike && !is_dst && held.size() < kMost) held.push_back(*operand);
  }
  return held;
}

gpu::EpilogueForm Gemm::form(int most) const {
  const int64_t vector_width =
      std::gcd(std::min<int64_t>(most, kVectorBytes / size_of(results->dst.type)), shape.neighbours);
  return {shape.axis, static_cast<int>(vector_width), results->aligned, column_operands(), epilogue_head};
}

std::vector<SplitK> Gemm::splits(int64_t steps, int64_t tiles, int64_t num_sms, int blocks_per_sm) const {
  // Partial sums are kept as f32, which would round those of integers.
  if (shape.has_phases || is_integer(shape.type)) return {SplitK()};
  const int64_t fewest_steps = shape.is_matmul_like ? 4 : div_up(12, shape.shifts);
  std::vector<int64_t> useful;
  // The useful counts give each SM one block, or more if it can hold them, or two if one would leave many SMs idle.
  for (const int64_t blocks : {1, 2, 4}) {
    const int64_t count = std::min(blocks * num_sms / tiles, steps / fewest_steps);
    const bool fills_wave = blocks == 2 && num_sms % tiles > num_sms / 5;
    if (count > 1 && (blocks <= blocks_per_sm || fills_wave)) useful.push_back(count);
  }
  return gpu::splits_to_offer(shape.is_matmul_like ? results->attr : Attributes(), steps, useful);
}

TileWalk::TileWalk(const GemmShape& s, int m, int n, int64_t at_once, const DeviceInfo& device)
    : band(s.groups * div_up(s.columns, n)),
      stripe(s.has_phases ? std::max<int64_t>(at_once / band, 1) : 0),
      read_bytes(HUGE_VAL) {
  const auto across = static_cast<double>(band);
  const auto down = static_cast<double>(div_up(s.rows, m));
  const auto wave = static_cast<double>(at_once);
  // This many bytes of one matrix stay in the L2 cache while the other and the results pass through.
  const double kept = static_cast<double>(device.l2_bytes) / 3 * static_cast<double>(s.has_phases ? 1 : s.layers);
  for (const int64_t width : std::array<int64_t, 6>{band, 16, 8, 4, 2, 1}) {
    const auto columns = static_cast<double>(width);
    if (columns > across || (s.groups > 1 && columns < across)) continue;
    const double wave_rows = std::clamp(wave / columns, 1., down);
    const double wave_columns = std::min(across, wave / wave_rows);
    const double a_reads = s.a_bytes <= kept || s.groups > 1 ? 1 : across / std::max(columns, wave_columns);
    const double b_reads = s.b_bytes * columns / across <= kept ? 1 : down / wave_rows;
    const double bytes = a_reads * s.a_bytes + b_reads * s.b_bytes;
    if (bytes > 0.97 * read_bytes) continue;
    band = width;
    read_bytes = bytes;
  }
}

Extent extent_of(const GemmShape& s, int m, int n, int block_k, int slices, const TileWalk& walk) {
  using tile_order::TileDivisor;
  const int64_t group_tiles = div_up(s.columns, n);
  return {.rows = static_cast<uint32_t>(s.rows),
          .columns = static_cast<uint32_t>(s.columns),
          .size_k = static_cast<uint32_t>(s.channels),
          .k_blocks = TileDivisor::of(div_up(s.channels, block_k)),
          .group_tiles = TileDivisor::of(group_tiles),
          .order = tile_order::TileOrder::of(s.layers * slices, div_up(s.rows, m), s.groups * group_tiles, walk.band,
                                             walk.stripe)};
}

void define_gemm(gpu::Source& source, const Gemm& gemm, int m, int n, int slices) {
  const GemmShape& s = gemm.shape;
  gemm.define_accumulators(source, gemm.has_long_sums(slices));
  source.define("TILE_M", m).define("TILE_N", n).define("STRIPED", s.has_phases).define("BOX_TAPS", s.box_taps);
  source.define("LAYERED", s.is_layered).define("A_PLANES", s.a_planes).define("A_MN_MAJOR", s.a_mn_major);
  source.define("B0_MN_MAJOR", s.b_mn_major[0]).define("B1_MN_MAJOR", s.b_mn_major[s.accumulator_sets - 1]);
}

double soft_max(double sharpness, std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, sharpness);
  return std::pow(sum, 1 / sharpness);
}

std::optional<Decline> check_for_plain_sums(const Problem& p, const DeviceInfo& device) {
  if (auto refusal = gpu::check_zero_points(p, device)) return refusal;
  if (p.src.elements() == 0) return decline("src {} is empty", p.src.sizes());
  return std::nullopt;
}

std::optional<Decline> check_for_tensor_cores(const Problem& p, const DeviceInfo& device, bool needs_hopper) {
  if (needs_hopper && device.arch != 90) return decline("the card is sm_{}; it needs sm_90", device.arch);
  if (device.arch < 80) return decline("the card is sm_{}; it needs sm_80 or later", device.arch);
  if (auto refusal = check_for_plain_sums(p, device)) return refusal;
  if (p.src.type == DataType::f32 && !p.attr.permits_tf32())
    return decline("it would compute f32 as tf32, but the fpmath mode is strict");
  if (needs_hopper && !p.aligned) return decline("TMA needs pointers that are multiples of 16 bytes");
  return std::nullopt;
}

std::optional<Decline> check_counts(const Gemm& gemm) {
  const GemmShape& s = gemm.shape;
  const double size_k = s.taps * static_cast<double>(s.channels * (s.has_phases ? s.layers : 1));
  const int64_t slices = std::max(8, gemm.results->attr.split.count);
  const int64_t largest =
      std::max({s.rows, s.groups * s.columns, s.groups * static_cast<int64_t>(size_k), s.tiles(32, 32) * slices});
  if (largest <= kMaxInt32 / 2) return std::nullopt;
  return decline("it counts to {} in rows, columns, K or tiles; the limit is 2^30", largest);
}

}  // namespace anydnn::impl::cuda
