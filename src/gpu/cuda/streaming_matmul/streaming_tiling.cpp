#include "gpu/cuda/streaming_matmul/streaming_tiling.hpp"

#include <cmath>
#include <optional>

#include "gpu/cuda/gemm/gemm_shape.hpp"
#include "gpu/cuda/runtime/occupancy.hpp"

namespace anydnn::impl::cuda {
namespace {

using Shape = StreamingShape;
using Tiling = StreamingTiling;

constexpr int kMostTiles = 8;
constexpr int kMostBlockRows = 64;
constexpr int kMostGroups = 8;
constexpr int kNamedBarriers = 15;
constexpr int kFewestStages = 3;
constexpr int kSrcRowBytes = 2 * kStreamingStepK;

int stage_bytes(const Shape& s, const Tiling& t) {
  // A warp has a word for each entry of a table, and at least a piece for each lane.
  const int units = t.warp_tiles * s.matrices;
  const int table_bytes =
      s.tables == 0 ? 0 : std::max(s.tables * s.groups * units * kStreamingTileColumns * 4, 32 * kTablePieceBytes);
  return static_cast<int>(round_up(t.team_warps * (units * s.unit_bytes() + table_bytes) + t.rows * kSrcRowBytes, 128));
}

// The sums of a team take the place of its ring in the end.
int shared_bytes(const Shape& s, const Tiling& t) {
  return t.teams * std::max(t.stages * t.stage_bytes, s.matrices * t.rows * t.sum_stride() * 4);
}

// The shortest groups fill many registers with their scales and zero points.
bool has_shortest_groups(const Shape& s) { return s.groups == kMostGroups; }

// With more rows, the sums would spill from the registers.
int most_rows_for_two_units(const Shape& s) {
  return has_shortest_groups(s) ? 16 : bits_of(s.weights_type) == 4 && s.groups == 1 ? kMostBlockRows : 32;
}

// Tells whether a long product has up to two blocks for each SM, all at once. As they end one by one, those of the next
// launch take their places and load their weights, so the memory never idles.
bool overlaps_launches(const Shape& s, const Tiling& t, const DeviceInfo& device) {
  constexpr double kShortestUs = 8;  // Shorter products lose more by the smaller blocks.
  const bool shares_src = t.rows == 1 || t.warp_tiles > 1;
  return device.arch >= 90 && s.constant_weights && bits_of(s.weights_type) == 4 &&
         s.bytes >= kShortestUs * device.bandwidth && shares_src && t.blocks_per_sm == 2 &&
         t.blocks <= 2 * int64_t{device.compute_units};
}

// Sets the teams and their stages, and tells whether they fit the shared memory of t.blocks_per_sm blocks.
bool fit_rings(Tiling& t, const Shape& s, const DeviceInfo& device) {
  const bool is_wide = bits_of(s.weights_type) == 16;
  const int warp_units = t.warp_tiles * s.matrices;
  // Half as many warps have twice the registers, and each of them has more bytes on their way.
  const bool needs_registers = t.rows > 16 || (warp_units > 1 && (t.rows > 1 || has_shortest_groups(s)));
  const bool overlaps = overlaps_launches(s, t, device);
  const bool is_light = overlaps && t.rows == 1 && warp_units == 1 && s.groups == 1;
  const int warps = is_wide || needs_registers || (t.blocks_per_sm > 1 && !is_light) ? 8 : 16;
  // Deeper rings lose, unless few warps can fill them early.
  const bool fills_early = (is_wide && s.constant_weights) || (overlaps && !is_light);
  const int stages = fills_early ? kFewestStages + 1 : kFewestStages;
  const int64_t room = shared_bytes_for_each(t.blocks_per_sm, device);
  for (t.teams = std::min(warps / t.team_warps, t.team_warps > 1 ? kNamedBarriers : warps); t.teams > 0; --t.teams) {
    for (t.stages = stages; t.stages >= kFewestStages; --t.stages) {
      t.shared_bytes = shared_bytes(s, t);
      if (t.shared_bytes <= room) return true;
    }
  }
  return false;
}

// Returns the clocks of an SM for expanding one unit and multiplying it with all rows of a block.
double unit_clocks(const Shape& s, const Tiling& t, const DeviceInfo& device) {
  constexpr double kExpandingClocks = 18;  // This is for integers. Small floats take more instructions.
  constexpr double kSmallFloatFactor = 2;
  constexpr double kRowTileClocks = 16;  // This is for eight rows, if a warp uses them for two units.
  constexpr double kUnsharedRowsFactor = 1.3;
  constexpr double kGroupClocks = 1.5;  // Each further group of a step adds this much for eight rows.
  constexpr double kRowTileOperations = 2. * 8 * kStreamingTileColumns * kStreamingStepK;
  constexpr double kBusyShare = 0.85;  // The tensor cores work for this share of the time at best.
  const double expanding =
      kExpandingClocks * (is_real(s.weights_type) && is_narrow(s.weights_type) ? kSmallFloatFactor : 1);
  const double feeding = kRowTileClocks * (t.warp_tiles * s.matrices > 1 ? 1 : kUnsharedRowsFactor);
  const double multiplying = kRowTileOperations * device.sm_clocks / (kBusyShare * mma_rate(device, DataType::f16));
  const int passes = bits_of(s.weights_type) == 4 && has_shortest_groups(s) ? 2 : 1;  // See GROUPS_SHARE_CHUNKS.
  const double row_tile = std::max(feeding, passes * multiplying) + kGroupClocks * (s.groups - 1);
  return expanding + static_cast<double>(div_up(t.rows, 8)) * row_tile;
}

// The time is bound by the memory, or else by the busiest SM: its arithmetic, its link to L2, or the latency of its
// rings.
double estimate_us(const Shape& s, const Tiling& t, const DeviceInfo& device) {
  constexpr double kLinkBytesPerClock = 48;
  constexpr double kLoadLatencyUs = 0.7;
  // An SM idles this long between two blocks. Most of that is hidden if it holds two at once.
  const double handover_us = t.blocks_per_sm > 1 ? 0.1 : 1;
  constexpr double kOverlapUs = 0.6;  // Launches that overlap save this much.
  const auto waves = static_cast<double>(div_up(t.blocks, device.compute_units));
  const double us_per_step_clock = waves * static_cast<double>(s.steps()) * device.compute_units / device.sm_clocks;
  const double arithmetic_us = us_per_step_clock * t.tiles() * s.matrices * unit_clocks(s, t, device);
  const double link_us = us_per_step_clock * t.stage_bytes / kLinkBytesPerClock;
  const double latency_us =
      waves / t.blocks_per_sm * kLoadLatencyUs * static_cast<double>(div_up(s.steps(), t.teams)) / (t.stages - 1);
  return device.launch_us - (overlaps_launches(s, t, device) ? kOverlapUs : 0) + (waves - 1) * handover_us +
         soft_max(8, {s.bytes / device.bandwidth, arithmetic_us, link_us, std::max(latency_us, kLoadLatencyUs)});
}

// On Hopper, wgmma reads plain 16-bit weights as well, and its fitted scores are up to 17% below the time that the
// memory needs. Up to 16 rows are scored on that scale, and more are left to wgmma.
double factor_against_wgmma(const Shape& s, const DeviceInfo& device) {
  if (device.arch != 90 || bits_of(s.weights_type) < 16 || s.tables > 0) return 1;
  return s.rows <= 16 ? 0.8 : 2;
}

std::optional<Tiling> tiling_for(int rows, int tiles, const Shape& s, const DeviceInfo& device) {
  Tiling t;
  t.rows = rows;
  // Two units of a warp share their reads of src, and the work of a step that is not arithmetic. One row of wider
  // weights has time for both.
  const bool shares = s.matrices == 1 && (tiles >= 4 || tiles == 2) && (rows > 1 || bits_of(s.weights_type) == 4);
  if (shares && tiles % 2 != 0) return std::nullopt;
  t.warp_tiles = shares ? 2 : 1;
  if (t.warp_tiles * s.matrices > 1 && rows > most_rows_for_two_units(s)) return std::nullopt;
  t.team_warps = tiles / t.warp_tiles;
  t.stage_bytes = stage_bytes(s, t);
  t.row_blocks = div_up(s.rows, rows);
  t.column_blocks = div_up(s.columns, t.columns());
  t.blocks = s.batches * t.row_blocks * t.column_blocks;

  const bool is_one_wave = t.blocks <= device.compute_units;
  t.blocks_per_sm = !is_one_wave && rows <= 16 && !has_shortest_groups(s) ? 2 : 1;
  while (t.blocks_per_sm > 0 && !fit_rings(t, s, device)) --t.blocks_per_sm;
  if (t.blocks_per_sm == 0) return std::nullopt;

  // The prefetch serves a launch that overlaps the previous kernel. For few rows, it adds nothing to rings that
  // constant weights have filled.
  t.prefetches = device.arch >= 90 && (!s.constant_weights || rows > 16);
  if (t.prefetches) {
    constexpr double kPrefetchUs = 2;  // Asking for more bytes than the memory delivers in this time gains nothing.
    const double share = std::min(1., kPrefetchUs * device.bandwidth / s.bytes);
    t.prefetched_k =
        std::min<int64_t>(s.size_k, std::llround(share * static_cast<double>(s.steps())) * kStreamingStepK);
  }
  t.us = estimate_us(s, t, device) * factor_against_wgmma(s, device);
  return t;
}

}  // namespace

std::vector<Tiling> streaming_tilings(const Shape& shape, const DeviceInfo& device) {
  std::vector<Tiling> result;
  for (int rows = shape.rows == 1 ? 1 : shape.rows <= 8 ? 8 : 16; rows <= kMostBlockRows; rows *= 2) {
    std::optional<Tiling> best;
    for (int tiles = 1; tiles <= kMostTiles; ++tiles) {
      const std::optional<Tiling> t = tiling_for(rows, tiles, shape, device);
      if (t && (!best || t->us < best->us)) best = t;
    }
    if (best) result.push_back(*best);
    if (rows >= shape.rows) break;
  }
  return result;
}

}  // namespace anydnn::impl::cuda
