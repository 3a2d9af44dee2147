#include "gpu/cuda/gemm/hopper/hopper_gemm.hpp"

#include <bit>
#include <cmath>
#include <span>

#include "gpu/common/codegen/indexing.hpp"
#include "gpu/cuda/gemm/tensor_map.hpp"

namespace anydnn::impl::cuda {
namespace {

constexpr int kMostStages = 12;
constexpr int kEnoughStages = 8;

// clang-format off
constexpr std::array kTilings = std::to_array<HopperTiling>({
    {128, 128, 2, 1, 1}, {192, 128, 2, 1, 1}, {64, 256, 2, 1, 1}, {128, 64, 2, 1, 1}, {128, 32, 2, 1, 1},
    {128, 96, 2, 1, 1}, {128, 160, 2, 1, 1}, {128, 192, 2, 1, 1}, {64, 128, 3, 1, 1}, {64, 64, 3, 1, 1},
    {128, 128, 1, 2, 1}, {192, 128, 1, 3, 1}, {128, 256, 1, 2, 1}, {128, 64, 1, 2, 1}, {64, 256, 1, 1, 1},
    {64, 128, 1, 1, 2}, {64, 64, 1, 1, 2}, {64, 32, 1, 1, 2},
    {64, 64, 1, 1, 2, 2}, {64, 64, 1, 1, 2, 4}, {64, 64, 1, 1, 2, 8},
});
// These win only on convolutions, and the next only on matrix products and on gradients of weights.
constexpr std::array kShallowTilings = std::to_array<HopperTiling>({{256, 64, 2, 1, 1}});
constexpr std::array kDeepTilings = std::to_array<HopperTiling>({
    {128, 160, 1, 2, 1}, {128, 192, 1, 2, 1}, {64, 128, 1, 1, 2, 4},
    {128, 128, 2, 1, 1, 1, 2}, {128, 192, 2, 1, 1, 1, 2}, {192, 128, 2, 1, 1, 1, 2},
    {128, 256, 1, 2, 1, 1, 2}, {128, 128, 1, 2, 1, 1, 2},
});
// clang-format on

bool is_possible(const HopperTiling& t, const GemmShape& s) {
  const int columns = t.n / s.sums;
  if (columns % (s.b_across[0] || s.b_across[s.sums - 1] ? 64 : 32) != 0 || columns / t.split < 8) return false;
  return t.split == 1 || !s.has_phases;
}

// Whether a tiling could ever be the best: the rest are not worth a score.
bool is_sensible(const HopperTiling& t, const GemmShape& s, const DeviceInfo& device) {
  const int n = t.n / s.sums;
  if (is_integer(s.type) && t.m / t.team_size * t.n > 128 * 160) return false;  // converting the sums would spill
  const int64_t narrowest = s.b_across[0] || s.b_across[s.sums - 1] ? 64 : 32 * (3 - s.sums);
  // The widths between the powers of two are there only to waste fewer columns, or fewer places in the last wave.
  const int64_t covered = round_up(s.columns, n);
  const bool wastes = covered >= round_up(s.columns, 128) || covered > round_up(s.columns, 64);
  if (!std::has_single_bit<unsigned>(n) && wastes && !(s.is_deep && n == 192 && covered < s.columns * 9 / 8))
    return false;
  if (n < narrowest ? s.columns > n : n >= 2 * s.columns && n > narrowest) return false;
  if (s.is_deep && t.m * t.pair >= 2 * s.rows && t.m * t.pair > 64) return false;
  if (s.is_deep && t.teams > 1 && s.tiles(t.m, n) <= device.units) return false;  // only one team would work
  return t.split == 1 || s.tiles(t.m, n) * t.split <= 3 * int64_t{device.units};
}

// Whether an output or operand has dst's type and lines of 16-byte vectors. An operand's bytes may differ in sign.
bool can_stage(const Gemm& gemm, const Tensor& tensor, bool is_operand) {
  const DataType type = gemm.results->dst.type;
  const auto run = static_cast<int>(kVectorBytes / size_of(type));
  const bool is_alike = tensor.type == type || (is_operand && is_int8(type) && is_int8(tensor.type));
  return type != DataType::s32 && is_alike && gemm.shape.neighbours % run == 0 &&
         gpu::has_vectors(tensor, gemm.shape.axis, run);
}

int pieces_of_a_warp(const HopperGemm& plan) {
  return static_cast<int>(plan.tiling.m / 64 / plan.tiling.team_size * plan.columns() * plan.stored_bytes() /
                          plan.piece_row_bytes());
}

void plan_output(HopperGemm& plan) {
  const Gemm& gemm = *plan.gemm;
  if (plan.tiling.split > 1 || plan.slices.is_serial() || plan.columns() * plan.stored_bytes() % 64 != 0) return;
  if (plan.slices.is_parallel()) {
    plan.pieces = gemm.shape.neighbours % 4 == 0 ? gemm.shape.sums : 0;
    return;
  }
  std::vector<Operand> moved = gemm.results->outputs();
  if (!std::all_of(moved.begin(), moved.end(), [&](const Operand& o) { return can_stage(gemm, o.tensor, false); }))
    return;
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
  plan.stores_by_map =
      std::all_of(moved.begin(), moved.end(), [&](const Operand& o) { return matrix_strides(gemm.shape, o.tensor); });
}

// Registers are dealt to each quarter of a multiprocessor, so a lone producer warp costs as many as a warpgroup.
// Where the consumers need more than an equal share, the producer is a whole warpgroup that gives its share up.
void share_registers(HopperGemm& plan) {
  const HopperTiling& t = plan.tiling;
  const int consumers = t.consumer_warps() / 4;
  const int equal_share = 512 / ((consumers + 1) * t.blocks_per_unit) / 8 * 8;
  const int sums = t.m / t.team_size * t.n / 128;
  const bool trades = sums + 48 > equal_share;
  plan.producer_registers = consumers == 2 ? 40 : 32;
  plan.consumer_registers = trades ? (equal_share * (consumers + 1) - plan.producer_registers) / consumers / 8 * 8 : 0;
  plan.grid.threads = 128 * consumers + (trades ? 128 : 32);
}

// Mirrors SharedMemory in layout.cuh, which checks the sum.
int64_t shared_bytes(const HopperGemm& plan) {
  const HopperTiling& t = plan.tiling;
  const int64_t lines = plan.stages * plan.a_rows() * plan.shape().a_planes +
                        (plan.resident_b ? plan.k_blocks() : plan.stages) * plan.b_lines();
  const int64_t stages = round_up(lines * plan.k_bytes, 1024);
  const int64_t exchange = t.split > 1 ? t.m * t.n * 4 : t.consumer_warps() * plan.pieces * 16 * plan.piece_row_bytes();
  return stages + exchange + t.consumer_warps() * plan.table_bytes +
         8 * (2 * plan.stages + t.teams + t.consumer_warps());
}

// Whether each block can keep its columns from tile to tile, and so their B.
bool may_keep_b(const HopperGemm& plan, int64_t units) {
  const GemmShape& s = plan.shape();
  const int64_t across = plan.tiles_per_row();
  return plan.tiling.is_persistent() && plan.tiling.pair == 1 && !s.is_layered && s.has_fixed_depth &&
         plan.slices.split.count == 1 && plan.walk.band == across && across <= units && units % across <= units / 25;
}

bool fit(HopperGemm& plan, const DeviceInfo& device) {
  const HopperTiling& t = plan.tiling;
  const GemmShape& s = plan.shape();
  plan_output(plan);
  const int64_t units = device.units;

  // As many stages as fit: they matter more than anything else.
  const int64_t room = std::min(device.shared_per_group, device.shared_per_unit / t.blocks_per_unit - 1024);
  const int64_t own_blocks = div_up(plan.k_blocks() * (s.has_phases ? s.layers : 1), plan.depth_slices());
  const auto useful = static_cast<int>(t.is_persistent() ? kMostStages : std::min<int64_t>(own_blocks, kMostStages));
  const auto fill_with_stages = [&] {
    plan.stages = useful;
    while (plan.stages > 0 && shared_bytes(plan) > room) --plan.stages;
  };
  fill_with_stages();
  // With a second buffer, a warp need not wait for the copy engine. A team that takes turns has time
  // to wait, so it keeps more stages instead.
  if (plan.stores_by_map && !plan.tile_operand && pieces_of_a_warp(plan) % 2 == 0) {
    const int fewest = std::min(plan.stages, t.teams > 1 ? 5 : 4);
    plan.pieces *= 2;
    fill_with_stages();
    if (plan.stages < fewest) plan.pieces /= 2;
    fill_with_stages();
  }
  if (plan.stages < std::min(useful, s.shifts > 1 ? 2 : 3)) return false;

  share_registers(plan);
  const int64_t items = plan.work_items() / plan.slices.launches();
  plan.grid.groups =
      t.is_persistent() ? std::min(items, units - units % (plan.resident_b ? plan.tiles_per_row() : t.pair)) : items;
  plan.grid.shared_bytes = static_cast<int>(shared_bytes(plan));
  plan.grid.cluster = t.split * t.pair;
  return true;
}

}  // namespace

std::vector<HopperGemm> plan_hopper_gemms(const std::shared_ptr<const Gemm>& gemm, int k_bytes,
                                          const DeviceInfo& device) {
  const GemmShape& s = gemm->shape;
  const Split wanted = s.is_deep ? gemm->results->attr.split : Split{.count = 0};
  std::vector<HopperGemm> plans;
  std::vector<HopperTiling> tilings(kTilings.begin(), kTilings.end());
  const auto more = s.is_deep ? std::span<const HopperTiling>(kDeepTilings) : kShallowTilings;
  tilings.insert(tilings.end(), more.begin(), more.end());
  for (const HopperTiling& t : tilings) {
    if (!is_possible(t, s) || !is_sensible(t, s, device)) continue;
    if (t.split > 1 && is_integer(s.type) && gemm->has_long_sums(1)) continue;  // A cluster adds its slices in s32.
    const int64_t places = device.units * t.blocks_per_unit;
    const HopperGemm whole{
        gemm, t, k_bytes, gemm->staging.ledger, {}, {s, t.m * t.pair, t.n / s.sums, places / t.pair, device}};
    const bool admits_cluster = wanted.kind != split_k_kind::serial && (wanted.count == 0 || wanted.count == t.split);
    if (t.split > 1 && (!admits_cluster || whole.k_blocks() < t.split)) continue;
    for (const Split& split :
         t.split > 1 ? std::vector{Split()}
                     : gemm->splits(whole.k_blocks(), whole.work_items(), device.units, t.blocks_per_unit)) {
      if (split.count > 1 && t.teams > 1) continue;  // a block has one slice, or few
      HopperGemm plan = whole;
      plan.slices = gpu::SplitPlan(*gemm->results, split, device, plan.ledger);
      if (HopperGemm keeper = plan; may_keep_b(plan, device.units)) {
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
  if (!s.is_matrix || !suits_copy_engine(tensor, s.axis)) return std::nullopt;
  const std::optional<int64_t> rows = joint_stride(tensor, s.row_axes);
  const std::optional<int64_t> layers = s.groups > 1 ? s.columns : joint_stride(tensor, row_major_order(s.row_axes[0]));
  return rows && layers ? std::optional(std::pair(*rows, *layers)) : std::nullopt;
}

int64_t HopperGemm::k_blocks() const {
  return static_cast<int64_t>(std::ceil(shape().taps * static_cast<double>(div_up(shape().channels, block_depth()))));
}

int HopperGemm::b_box() const {
  if (shape().b_across[0] || shape().b_across[shape().sums - 1]) return 64;
  return tiling.n / std::max(shape().sums, tiling.pair);
}

std::string HopperGemm::name() const {
  const HopperTiling& t = tiling;
  const std::string schedule = t.split > 1         ? fmt::format("split{}", t.split)
                               : t.teams > 1       ? fmt::format("pingpong{}", t.teams)
                               : t.is_persistent() ? fmt::format("team{}", t.team_size)
                                                   : fmt::format("single{}", t.blocks_per_unit);
  return fmt::format("{}x{}:{}{}{}{}", t.m, columns(), schedule, t.pair > 1 ? ":pair" : "", slices.suffix(),
                     gemm->suffix);
}

}  // namespace anydnn::impl::cuda
