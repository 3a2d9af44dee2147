#include "gpu/cuda/hopper_gemm.hpp"

#include <bit>
#include <optional>

namespace anydnn::impl::cuda {
namespace {

constexpr int kMostStages = 12;
constexpr int kLargestResidentB = 72 << 10;

// clang-format off
constexpr std::array kTilings = std::to_array<HopperTiling>({
    {128, 128, 2, 1, 1}, {192, 128, 2, 1, 1}, {64, 256, 2, 1, 1}, {128, 64, 2, 1, 1}, {128, 32, 2, 1, 1},
    {128, 96, 2, 1, 1}, {128, 160, 2, 1, 1}, {128, 192, 2, 1, 1}, {64, 128, 3, 1, 1}, {64, 64, 3, 1, 1},
    {128, 128, 1, 2, 1}, {192, 128, 1, 3, 1}, {128, 160, 1, 2, 1}, {128, 192, 1, 2, 1},
    {64, 128, 1, 1, 2}, {64, 64, 1, 1, 2}, {64, 32, 1, 1, 2},
    {64, 64, 1, 1, 2, 2}, {64, 64, 1, 1, 2, 4}, {64, 64, 1, 1, 2, 8},
});
// clang-format on

// Whether a tiling could ever be the best: the rest are not worth a score.
bool is_sensible(const HopperTiling& t, const GemmShape& s, const DeviceInfo& device) {
  const int64_t tiles = div_up(s.rows, t.m) * div_up(s.columns, t.n) * s.groups;
  // The widths between the powers of two are there only to waste fewer columns.
  const int64_t covered = round_up(s.columns, t.n);
  if (!std::has_single_bit<unsigned>(t.n) && (covered >= round_up(s.columns, 128) || covered > round_up(s.columns, 64)))
    return false;
  if (t.n < 64 ? s.columns > t.n : t.n >= 2 * s.columns && t.split == 1) return false;
  return t.split == 1 || (s.k_blocks >= t.split && tiles * t.split <= 3 * int64_t{device.units});
}

// Registers are dealt to each quarter of a multiprocessor, so a lone producer warp costs as many as a warpgroup.
// Where the consumers need more than an equal share, the producer is a whole warpgroup that gives its share up.
void share_registers(HopperGemm& gemm) {
  const HopperTiling& t = gemm.tiling;
  const int consumers = t.consumer_warps() / 4;
  const int equal_share = 512 / ((consumers + 1) * t.blocks_per_unit) / 8 * 8;
  const int sums = t.m / t.team_size * t.n / 128;
  const bool trades = sums + 48 > equal_share;
  gemm.producer_registers = consumers == 2 ? 40 : 32;
  gemm.consumer_registers = trades ? (equal_share * (consumers + 1) - gemm.producer_registers) / consumers / 8 * 8 : 0;
  gemm.grid.threads = 128 * consumers + (trades ? 128 : 32);
}

// Mirrors SharedMemory in kernels/hopper/layout.cuh, which checks the sum.
int64_t shared_bytes(const HopperGemm& gemm) {
  const HopperTiling& t = gemm.tiling;
  const int64_t lines = gemm.stages * t.m + (gemm.resident_b ? gemm.shape.k_blocks : gemm.stages) * t.n;
  const int exchange = t.split > 1 ? t.m * t.n * 4 : t.consumer_warps() * gemm.pieces * 16 * gemm.piece_row_bytes();
  return round_up(lines * gemm.shape.k_bytes, 1024) + exchange + 8 * (2 * gemm.stages + t.teams + t.consumer_warps());
}

std::optional<HopperGemm> fit(const HopperTiling& t, const GemmShape& s, const DeviceInfo& device) {
  HopperGemm gemm{t, s};
  if (s.can_stage && t.split == 1) {
    const auto all = static_cast<int>(t.m / 64 / t.team_size * t.n * size_of(s.dst_type) / gemm.piece_row_bytes());
    gemm.pieces = s.has_tile_operand ? all : all % 2 == 0 ? 2 : 1;
  }
  gemm.dst_passes_cache = s.written_bytes > static_cast<double>(device.l2_bytes);
  const int64_t units = device.units;
  gemm.resident_b = t.is_persistent() && s.k_blocks * t.n * s.k_bytes <= kLargestResidentB &&
                    units % gemm.tiles_per_row() <= units / 25 && gemm.tiles_per_row() <= units;

  // As many stages as fit: they matter more than anything else.
  const int64_t room = std::min(device.shared_per_group, device.shared_per_unit / t.blocks_per_unit - 1024);
  const auto useful =
      static_cast<int>(t.is_persistent() ? kMostStages : std::min<int64_t>(div_up(s.k_blocks, t.split), kMostStages));
  const auto fill_with_stages = [&] {
    gemm.stages = useful;
    while (gemm.stages > 0 && shared_bytes(gemm) > room) --gemm.stages;
  };
  fill_with_stages();
  // A team that takes turns has time to wait for its stores, so a stage is worth more than its second buffer.
  if (t.teams > 1 && gemm.stages < 5 && gemm.pieces > 1 && !s.has_tile_operand) {
    gemm.pieces = 1;
    fill_with_stages();
  }
  if (gemm.stages < std::min(useful, 3)) return std::nullopt;

  share_registers(gemm);
  const int64_t persistent_blocks = gemm.resident_b ? units - units % gemm.tiles_per_row() : units;
  gemm.grid.groups = t.is_persistent() ? std::min(gemm.tiles(), persistent_blocks) : gemm.tiles() * t.split;
  gemm.grid.shared_bytes = static_cast<int>(shared_bytes(gemm));
  gemm.grid.cluster = t.split;
  return gemm;
}

}  // namespace

std::vector<HopperGemm> plan_hopper_gemms(const GemmShape& shape, const DeviceInfo& device) {
  std::vector<HopperGemm> plans;
  for (const HopperTiling& tiling : kTilings) {
    if (!is_sensible(tiling, shape, device)) continue;
    if (const std::optional<HopperGemm> gemm = fit(tiling, shape, device)) plans.push_back(*gemm);
  }
  return plans;
}

std::string HopperGemm::name() const {
  const HopperTiling& t = tiling;
  const std::string schedule = t.split > 1         ? fmt::format("split{}", t.split)
                               : t.teams > 1       ? fmt::format("pingpong{}", t.teams)
                               : t.is_persistent() ? fmt::format("team{}", t.team_size)
                                                   : fmt::format("single{}", t.blocks_per_unit);
  return fmt::format("{}x{}:{}", t.m, t.n, schedule);
}

void HopperGemm::define_constants(gpu::Source& source) const {
  const HopperTiling& t = tiling;
  source.define("TILE_M", t.m).define("TILE_N", t.n).define("TEAMS", t.teams).define("TEAM_SIZE", t.team_size);
  source.define("SPLIT_K", t.split)
      .define("PERSISTENT", t.is_persistent() ? 1 : 0)
      .define("BLOCKS_PER_UNIT", t.blocks_per_unit);
  source.define("K_BLOCKS", shape.k_blocks).define("K_BYTES", shape.k_bytes).define("STAGES", stages);
  source.define("RESIDENT_B", resident_b ? 1 : 0)
      .define("PIECES", pieces)
      .define("TILE_OPERAND", holds_tile_operand() ? 1 : 0);
  source.define("THREADS", grid.threads)
      .define("SHARED_BYTES", grid.shared_bytes)
      .define("DST_BYTES", size_of(shape.dst_type));
  source.define("PIECE_ROW_BYTES", piece_row_bytes());
  source.define("CONSUMER_REGISTERS", consumer_registers).define("PRODUCER_REGISTERS", producer_registers);
}

}  // namespace anydnn::impl::cuda
