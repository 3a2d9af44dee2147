#include "gpu/cuda/gemm/hopper/hopper_gemm.hpp"

#include <bit>
#include <cmath>
#include <span>

#include "gpu/common/codegen/indexing.hpp"
#include "gpu/cuda/gemm/fp8.hpp"
#include "gpu/cuda/gemm/tensor_map.hpp"
#include "gpu/cuda/runtime/occupancy.hpp"

namespace anydnn::impl::cuda {
namespace {

constexpr int kMostStages = 12;
constexpr int kEnoughStages = 8;
// A block with a very short K has this many stages, and any other all that fit. So a new K rarely needs a new kernel.
constexpr int kStagesOfShortK = 2;

// Persistent blocks whose consumer groups take turns on the tensor cores.
constexpr HopperTiling pingpong(int m, int n, int groups) {
  return {.m = m, .n = n, .consumer_groups = groups, .warpgroups_per_tile = 1, .blocks_per_sm = 1};
}

// Persistent blocks whose warpgroups all work on the same tile.
constexpr HopperTiling cooperative(int m, int n, int warpgroups) {
  return {.m = m, .n = n, .consumer_groups = 1, .warpgroups_per_tile = warpgroups, .blocks_per_sm = 1};
}

// One block for each tile, or with split-K one cluster. Two blocks fit into an SM.
constexpr HopperTiling single_tile(int m, int n, int split = 1) {
  return {.m = m, .n = n, .consumer_groups = 1, .warpgroups_per_tile = 1, .blocks_per_sm = 2, .split = split};
}

constexpr HopperTiling with_multicast(HopperTiling tiling) {
  tiling.multicast = 2;
  return tiling;
}

// clang-format off
constexpr std::array kTilings{
    pingpong(128, 128, 2), pingpong(192, 128, 2), pingpong(64, 256, 2), pingpong(128, 64, 2), pingpong(128, 32, 2),
    pingpong(128, 96, 2), pingpong(128, 160, 2), pingpong(128, 192, 2), pingpong(64, 128, 3), pingpong(64, 64, 3),
    cooperative(128, 128, 2), cooperative(192, 128, 3), cooperative(128, 256, 2), cooperative(128, 64, 2),
    cooperative(64, 256, 1),
    single_tile(64, 128), single_tile(64, 64), single_tile(64, 32),
    single_tile(64, 64, 2), single_tile(64, 64, 4), single_tile(64, 64, 8),
};
// The next two lists each win on only one kind of GEMM.
constexpr std::array kConvolutionTilings{pingpong(256, 64, 2)};
constexpr std::array kMatmulLikeTilings{
    cooperative(128, 160, 2), cooperative(128, 192, 2), cooperative(64, 64, 1), single_tile(64, 128, 4),
    with_multicast(pingpong(128, 128, 2)), with_multicast(pingpong(128, 192, 2)), with_multicast(pingpong(192, 128, 2)),
    with_multicast(cooperative(128, 256, 2)), with_multicast(cooperative(128, 128, 2)),
};
// clang-format on

bool is_possible(const HopperTiling& t, const GemmShape& s) {
  const int columns = t.n / s.accumulator_sets;
  if (columns % (s.has_mn_major_b() ? 64 : 32) != 0 || columns / t.split < 8) return false;
  // With fp8 a thread has two sets of accumulators, and its warpgroup leaves the tensor cores idle while it adds them.
  if (is_fp8(s.type) &&
      (t.consumer_groups > 1 || t.m > 64 * t.warpgroups_per_tile || t.m > 128 || t.n > 192 || s.shifts > 1))
    return false;
  if (s.has_block_scales && BlockScales::kBlock % columns != 0) return false;
  return t.split == 1 || !s.has_phases;
}

// Tells whether a tiling could ever be the best. The others are not worth scoring.
bool is_sensible(const HopperTiling& t, const GemmShape& s, const DeviceInfo& device) {
  const int n = t.n / s.accumulator_sets;
  const int cluster_rows = t.m * t.multicast;
  const int64_t tiles = s.tiles(t.m, n);

  // Converting more integer accumulators than this would spill registers.
  const bool spills = is_integer(s.type) && t.m / t.warpgroups_per_tile * t.n > 128 * 160;

  // A width that is no power of two is there only to waste fewer columns, or fewer SMs in the last wave.
  const int64_t covered = round_up(s.columns, n);
  const bool saves_columns = covered < round_up(s.columns, 128) && covered <= round_up(s.columns, 64);
  const bool may_fill_last_wave = s.is_matmul_like && n == 192 && covered < s.columns * 9 / 8;
  const bool is_needlessly_odd = !std::has_single_bit<unsigned>(n) && !saves_columns && !may_fill_last_wave;

  // Below the usual width, a tile pays only if it covers all columns. Above it, half of a tile must not be empty.
  const int64_t usual_width = s.has_mn_major_b() || s.accumulator_sets == 1 ? 64 : 32;
  const bool is_too_narrow = n < usual_width && n < s.columns;
  const bool is_too_wide = n > usual_width && n >= 2 * s.columns;
  const bool is_too_tall = s.is_matmul_like && cluster_rows > 64 && cluster_rows >= 2 * s.rows;

  // In a single wave, only the first consumer group of a ping-pong block gets a tile.
  const bool idles_consumers = s.is_matmul_like && t.consumer_groups > 1 && tiles <= device.compute_units;
  const bool splits_needlessly = t.split > 1 && tiles * t.split > 3 * int64_t{device.compute_units};

  return !(spills || is_needlessly_odd || is_too_narrow || is_too_wide || is_too_tall || idles_consumers ||
           splits_needlessly);
}

// Tells whether an output or operand has dst's type and lines of 16-byte vectors. An operand's bytes may differ in
// sign.
bool can_stage(const Gemm& gemm, const Tensor& tensor, bool is_operand) {
  const DataType type = gemm.results->dst.type;
  const auto vector_width = static_cast<int>(kVectorBytes / size_of(type));
  const bool is_alike = tensor.type == type || (is_operand && is_int8(type) && is_int8(tensor.type));
  return type != DataType::s32 && is_alike && gemm.shape.neighbours % vector_width == 0 &&
         gpu::has_vectors(tensor, gemm.shape.axis, vector_width);
}

// A matrix whose rows are no whole vectors is staged too. If each row starts at a vector, TMA stores all but its end.
// Otherwise the lanes store real values, one by one or in pairs of 16 bits.
void plan_ragged_output(HopperGemm& plan) {
  const GemmShape& s = plan.shape();
  const Problem& p = *plan.gemm->results;
  if (!s.is_matrix || p.outputs().size() > 1 || p.dst.type == DataType::s32 || !has_inside(p.dst, s.axis)) return;
  if (s.groups == 1 && s.columns * plan.stored_bytes() > kVectorBytes && matrix_strides(s, p.dst)) {
    plan.pieces = 1;
    plan.uses_tma_store = plan.has_ragged_end = true;
  } else if (is_half(p.dst.type) || p.dst.type == DataType::f32) {
    plan.pieces = 1;
    plan.store_bytes = !is_half(p.dst.type) || (s.neighbours % 2 == 0 && gpu::has_vectors(p.dst, s.axis, 2)) ? 4 : 2;
  }
}

int pieces_of_a_warp(const HopperGemm& plan) {
  return static_cast<int>(plan.tiling.m / 64 / plan.tiling.warpgroups_per_tile * plan.columns() * plan.stored_bytes() /
                          plan.piece_row_bytes());
}

void plan_output(HopperGemm& plan) {
  const Gemm& gemm = *plan.gemm;
  if (plan.tiling.split > 1 || plan.slices.is_serial() || plan.columns() * plan.stored_bytes() % 64 != 0) return;
  if (plan.slices.is_parallel()) {
    plan.pieces = gemm.shape.neighbours % 4 == 0 ? gemm.shape.accumulator_sets : 0;
    return;
  }
  std::vector<Operand> moved = gemm.results->outputs();
  if (!std::all_of(moved.begin(), moved.end(), [&](const Operand& o) { return can_stage(gemm, o.tensor, false); }))
    return plan_ragged_output(plan);
  plan.pieces = static_cast<int>(moved.size());
  const std::vector<Operand> held = gemm.column_operands();
  if (held.size() == 2 && is_integer(gemm.shape.type))
    plan.table_bytes = static_cast<int>(round_up(plan.columns(), 64) * 8);
  for (const Operand* operand : gemm.results->epilogue.operands()) {
    const bool is_free = std::find(held.begin(), held.end(), *operand) == held.end();
    if (moved.size() > 1 || !is_free || !operand->is_streamed(gemm.results->dst) ||
        !can_stage(gemm, operand->tensor, true))
      continue;
    plan.tile_operand = moved.emplace_back(*operand);
    plan.pieces = pieces_of_a_warp(plan);
  }
  plan.uses_tma_store =
      std::all_of(moved.begin(), moved.end(), [&](const Operand& o) { return matrix_strides(gemm.shape, o.tensor); });
}

// Registers are allocated per quarter of an SM, so a lone producer warp costs as many as a warpgroup. Where the
// consumers need more than an equal share, the producer is a whole warpgroup that gives its share up.
void share_registers(HopperGemm& plan) {
  const HopperTiling& t = plan.tiling;
  const int consumers = t.consumer_warps() / 4;
  const int equal_share = 512 / ((consumers + 1) * t.blocks_per_sm) / 8 * 8;
  constexpr int kOtherRegisters = 48;  // A consumer thread needs these beside its accumulators.
  const int accumulators = t.m / t.warpgroups_per_tile * t.n / 128 * (is_fp8(plan.shape().type) ? 2 : 1);
  const bool trades = accumulators + kOtherRegisters > equal_share;
  plan.producer_registers = consumers == 2 ? 40 : 32;
  plan.consumer_registers = trades ? (equal_share * (consumers + 1) - plan.producer_registers) / consumers / 8 * 8 : 0;
  plan.grid.threads = 128 * consumers + (trades ? 128 : 32);
}

// Mirrors SharedMemory in layout.cuh, which checks the sum.
int64_t shared_bytes(const HopperGemm& plan, int stages) {
  const HopperTiling& t = plan.tiling;
  const int64_t lines =
      stages * plan.a_rows() * plan.shape().a_planes + (plan.resident_b ? plan.k_blocks() : stages) * plan.b_lines();
  const int64_t ring = round_up(lines * plan.k_bytes, 1024);
  const int64_t exchange = t.split > 1 ? t.m * t.n * 4 : t.consumer_warps() * plan.pieces * 16 * plan.piece_row_bytes();
  return ring + exchange + t.consumer_warps() * plan.table_bytes +
         8 * (2 * stages + t.consumer_groups + t.consumer_warps());
}

// Tells whether each block keeps the same columns from tile to tile, so that B can stay in shared memory.
bool may_keep_b(const HopperGemm& plan, int64_t num_sms) {
  const GemmShape& s = plan.shape();
  const int64_t across = plan.tiles_per_row();
  return plan.tiling.is_persistent() && plan.tiling.multicast == 1 && !s.is_layered && s.has_fixed_k &&
         plan.slices.split.count == 1 && plan.walk.band == across && across <= num_sms &&
         num_sms % across <= num_sms / 25;
}

bool fit(HopperGemm& plan, const DeviceInfo& device) {
  const HopperTiling& t = plan.tiling;
  const GemmShape& s = plan.shape();
  plan_output(plan);
  const int64_t num_sms = device.compute_units;

  // It takes as many stages as fit: they matter more than anything else.
  const int64_t room = shared_bytes_for_each(t.blocks_per_sm, device);
  const int64_t own_blocks = div_up(plan.k_blocks() * (s.has_phases ? s.layers : 1), plan.k_slices());
  const auto useful = static_cast<int>(t.is_persistent() ? kMostStages : std::min<int64_t>(own_blocks, kMostStages));
  const int64_t least_stage_bytes = int64_t{plan.a_rows() + (plan.resident_b ? 0 : plan.b_lines())} * plan.k_bytes;
  const auto fill_with_stages = [&] {
    plan.stages = useful <= kStagesOfShortK ? kStagesOfShortK : kMostStages;
    while (plan.stages > 0 && plan.stages * least_stage_bytes > room) --plan.stages;  // This is the cheaper test.
    while (plan.stages > 0 && shared_bytes(plan, plan.stages) > room) --plan.stages;
  };
  fill_with_stages();
  // With a second buffer, a warp need not wait for TMA. A ping-pong consumer has time to wait, so it keeps more stages
  // instead.
  if (plan.uses_tma_store && !plan.tile_operand && pieces_of_a_warp(plan) % 2 == 0) {
    const int fewest = std::min(plan.stages, t.consumer_groups > 1 ? 5 : 4);
    plan.pieces *= 2;
    fill_with_stages();
    if (plan.stages < fewest) plan.pieces /= 2;
    fill_with_stages();
  }
  if (plan.stages < std::min(useful, s.shifts > 1 ? 2 : 3)) return false;

  share_registers(plan);
  const int64_t items = plan.work_items() / plan.slices.launches();
  plan.grid.groups = t.is_persistent()
                         ? std::min(items, num_sms - num_sms % (plan.resident_b ? plan.tiles_per_row() : t.multicast))
                         : items;
  plan.grid.shared_bytes = static_cast<int>(shared_bytes(plan, plan.stages));
  // A block with many K blocks needs the whole bandwidth of an SM, which is worth more than an early start.
  constexpr int kLongLoadBlocks = 16;
  if (own_blocks >= kLongLoadBlocks) plan.grid.spread_up_to = 1;
  plan.grid.cluster = t.split * t.multicast;
  return true;
}

}  // namespace

std::vector<HopperGemm> plan_hopper_gemms(const std::shared_ptr<const Gemm>& gemm, int k_bytes,
                                          const DeviceInfo& device) {
  const GemmShape& s = gemm->shape;
  const SplitK wanted = s.is_matmul_like ? gemm->results->attr.split : SplitK{.count = 0};
  std::vector<HopperGemm> plans;
  std::vector<HopperTiling> tilings(kTilings.begin(), kTilings.end());
  const auto more = s.is_matmul_like ? std::span<const HopperTiling>(kMatmulLikeTilings) : kConvolutionTilings;
  tilings.insert(tilings.end(), more.begin(), more.end());
  plans.reserve(tilings.size());
  // Taps that share a box load so little that the smallest tile wins, because it has the fewest partial sums.
  if (s.box_taps > 1) tilings = {cooperative(64, 64 * s.box_taps, 1)};
  for (const HopperTiling& t : tilings) {
    if (!is_possible(t, s) || !is_sensible(t, s, device)) continue;
    if (t.split > 1 && is_integer(s.type) && gemm->has_long_sums(1)) continue;  // A cluster adds its slices in s32.
    const int64_t places = device.compute_units * t.blocks_per_sm;
    const HopperGemm whole{gemm,    t,
                           k_bytes, gemm->staging.ledger,
                           {},      {s, t.m * t.multicast, t.n / s.accumulator_sets, places / t.multicast, device}};
    const bool admits_cluster = wanted.kind != split_k_kind::serial && (wanted.count == 0 || wanted.count == t.split);
    if (t.split > 1 && (!admits_cluster || whole.k_blocks() < t.split)) continue;
    const int split_blocks_per_sm = std::min(t.blocks_per_sm, 2);  // The scores are not fitted to finer splits.
    for (const SplitK& split :
         t.split > 1 ? std::vector{SplitK()}
                     : gemm->splits(whole.k_blocks(), whole.work_items(), device.compute_units, split_blocks_per_sm)) {
      // With split-K a block gets too few tiles for ping-pong.
      if (split.count > 1 && t.consumer_groups > 1) continue;
      HopperGemm plan = whole;
      plan.slices = gpu::SplitPlan(*gemm->results, split, device, plan.ledger);
      if (HopperGemm keeper = plan; may_keep_b(plan, device.compute_units)) {
        keeper.resident_b = true;
        if (fit(keeper, device)) plans.push_back(keeper);
        if (keeper.stages >= kEnoughStages) continue;
      }
      if (fit(plan, device)) plans.push_back(plan);
    }
  }
  return plans;
}

std::optional<std::pair<int64_t, int64_t>> matrix_strides(const GemmShape& s, const Tensor& tensor) {
  if (!s.is_matrix || !suits_tma(tensor, s.axis)) return std::nullopt;
  const std::optional<int64_t> rows = joint_stride(tensor, s.row_axes);
  const std::optional<int64_t> layers = s.groups > 1 ? s.columns : joint_stride(tensor, row_major_order(s.row_axes[0]));
  return rows && layers ? std::optional(std::pair(*rows, *layers)) : std::nullopt;
}

int64_t HopperGemm::k_blocks() const {
  return static_cast<int64_t>(std::ceil(shape().taps * static_cast<double>(div_up(shape().channels, block_k()))));
}

int HopperGemm::b_box() const {
  if (shape().box_taps > 1) return tiling.n;
  if (shape().has_mn_major_b()) return 64;
  return tiling.n / std::max(shape().accumulator_sets, tiling.multicast);
}

std::string HopperGemm::name() const {
  const HopperTiling& t = tiling;
  const std::string schedule = t.split > 1             ? fmt::format("split{}", t.split)
                               : t.consumer_groups > 1 ? fmt::format("pingpong{}", t.consumer_groups)
                               : t.is_persistent()     ? fmt::format("team{}", t.warpgroups_per_tile)
                                                       : fmt::format("single{}", t.blocks_per_sm);
  return fmt::format("{}x{}:{}{}{}{}", t.m, columns(), schedule, t.multicast > 1 ? ":pair" : "", slices.suffix(),
                     gemm->suffix);
}

}  // namespace anydnn::impl::cuda
