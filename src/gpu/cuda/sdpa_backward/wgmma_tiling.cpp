#include "gpu/cuda/sdpa_backward/wgmma_tiling.hpp"

#include <cmath>
#include <numeric>

namespace anydnn::impl::cuda::backward_attention {
namespace {

constexpr int kWarpgroupRows = WgmmaTiling::kWarpgroupRows;

struct Shape {
  int rows, columns;
  Pipeline pipeline;
};

// The widest of these use all the registers, so the compiling tests must cover any change.
std::vector<Shape> shapes_of(const Pass& pass) {
  const int largest = std::max(pass.channels[FOR_S], pass.channels[FOR_DP]);
  if (largest > 2 * kBoxChannels) return {{128, 64, {}}, {128, 48, {}}, {128, 32, {}}};
  if (largest > kBoxChannels && !pass.rows_are_keys) {
    return {{192, 64, {}},
            {128, 64, {.a_stages = 2}},
            {64, 64, {.a_stages = 2, .staging_buffers = 2, .scores_first = true, .fetches_early = true}}};
  }
  if (largest > kBoxChannels)
    return {{128, 80, {}}, {128, 64, {.staging_buffers = 2}}, {64, 64, {.scores_first = true}}};
  constexpr int kSmallHead = 40;  // Its accumulators leave room for a fourth consumer, or for K and V.
  if (!pass.rows_are_keys) {
    return {largest <= kSmallHead ? Shape{256, 64, {}} : Shape{192, 96, {.a_stages = 2}},
            {128, 128, {.a_stages = 2, .a_in_registers = 2, .fetches_early = true}},
            {128, 112, {.a_stages = 2, .fetches_early = true}},
            {128, 80, {.a_stages = 3, .fetches_early = true}},
            {64, 112, {}}};
  }
  const int in_registers = largest <= kSmallHead ? 2 : 0;
  return {{192, 64, {.a_stages = 2, .staging_buffers = 2}},
          {128, 128, {.a_stages = 2, .staging_buffers = 2, .a_in_registers = in_registers, .exponentials_first = true}},
          {128, 112, {.a_stages = 2, .staging_buffers = 2, .exponentials_first = true}},
          {128, 64, {.a_in_registers = 2, .scores_first = true}},
          {64, 112, {.staging_buffers = 2}}};
}

int gradient_boxes(const Pass& pass) {
  return (pass.makes(FOR_S) ? pass.boxes(FOR_S) : 0) + (pass.makes(FOR_DP) ? pass.boxes(FOR_DP) : 0);
}

// Gives the ring of B what the rest leaves of the shared memory, and tells whether the tiling then fits.
bool fit(WgmmaTiling& t, const DeviceInfo& device) {
  constexpr int kMostAccumulators = 208;  // This counts the gradients, S and dP of a thread.
  constexpr int kFewestStages = 3;        // A step uses two, so only a third can be loading.
  constexpr int kMostStages = 8;
  if (gradient_boxes(t) * kBoxChannels / 2 + t.a_operands() * t.columns / 2 > kMostAccumulators) return false;
  int& buffers = t.pipeline.staging_buffers;
  buffers = t.parts > 1 ? 0 : std::gcd(buffers, gradient_boxes(t));
  const auto stages_that_fit = [&] { return (device.shared_per_group - t.shared_bytes()) / t.b_bytes(t.columns); };
  if (stages_that_fit() < kFewestStages) buffers = 0;
  t.b_stages = static_cast<int>(std::min<int64_t>(stages_that_fit(), kMostStages));
  return t.b_stages >= kFewestStages;
}

// Estimates the clocks, at the rate of DeviceInfo::sm_clocks, that an SM spends on a block for one consumer.
// The constants are rough, and are not fitted to times of these kernels.
double block_clocks(const WgmmaTiling& t, const DeviceInfo& device) {
  constexpr double kTensorShare = 0.82;    // DeviceInfo has a lower rate than the best that products reach.
  constexpr double kFullRateColumns = 64;  // With fewer, reading A from shared memory takes longer than the product.
  const double narrowness = std::max(1., (2 + kFullRateColumns / t.columns) / 3);
  const double tensor = kTensorShare * narrowness * 2 * t.multiply_adds() * device.sm_clocks / device.tensor_rate;
  // The arithmetic on a score takes this long with 1 to 4 consumers. A single one overlaps little of it.
  constexpr std::array kArithmetic{0.06, 0.085, 0.065, 0.06};
  const double arithmetic = kArithmetic.at(t.consumers() - 1);
  const double per_score = t.consumers() == 1 ? tensor + arithmetic : std::hypot(tensor, arithmetic);
  constexpr double kStepClocks = 45;
  return kWarpgroupRows * t.columns * per_score + kStepClocks;
}

// Returns the clocks of each tile of a head.
std::vector<double> tile_clocks(const WgmmaTiling& t, const SdpaBackwardProblem& p, const DeviceInfo& device) {
  const double store_clocks_per_box = t.pipeline.staging_buffers > 1 ? 120 : 150;
  constexpr double kLoadClocks = 900;  // With a single stage, the next A is loaded only when this one is done.
  constexpr double kIdleShare = 0.8;   // A consumer that skips a block saves only the rest of its time.
  const double per_block = block_clocks(t, device);
  const bool waits_for_a = t.pipeline.a_stages == 1 && t.pipeline.a_in_registers < t.a_operands();
  const bool waits_for_result = !t.rows_are_keys && !t.pipeline.fetches_early;
  const double per_tile =
      store_clocks_per_box * gradient_boxes(t) * t.consumers() + (waits_for_a || waits_for_result ? kLoadClocks : 0);
  std::vector<double> clocks(t.tiles_per_head(p));
  for (int64_t rank = 0; rank < std::ssize(clocks); ++rank) {
    const int64_t row = t.first_row(p, rank);
    const int64_t all = t.consumers() * std::max<int64_t>(t.blocks(p, row, t.rows), 1);
    int64_t needed = 0;
    for (int offset = 0; offset < t.rows; offset += kWarpgroupRows) needed += t.blocks(p, row + offset, kWarpgroupRows);
    clocks[rank] = per_tile + per_block * std::lerp(static_cast<double>(needed), static_cast<double>(all), kIdleShare);
  }
  return clocks;
}

}  // namespace

int WgmmaTiling::shared_bytes() const {
  constexpr int kRecordsAndBarriersBytes = 512;
  return pipeline.a_stages * a_bytes(rows) + b_stages * b_bytes(columns) +
         pipeline.staging_buffers * rows * kBoxRowBytes + kRecordsAndBarriersBytes;
}

std::vector<WgmmaTiling> WgmmaTiling::candidates(const Pass& pass, const SdpaBackwardProblem& p,
                                                 const DeviceInfo& device) {
  std::vector<WgmmaTiling> tilings;
  for (const Shape& shape : shapes_of(pass)) {
    for (const int64_t parts : TiledPass{pass, shape.rows, shape.columns}.useful_parts(p, device.compute_units)) {
      WgmmaTiling t{{pass, shape.rows, shape.columns, parts}, shape.pipeline};
      if (!fit(t, device)) continue;
      const double clocks = estimate_busiest_block(tile_clocks(t, p, device), t.all_heads(p), device.compute_units);
      t.score = t.us(p, device, clocks * device.compute_units / device.sm_clocks);
      tilings.push_back(t);
    }
  }
  return tilings;
}

WgmmaTiling::Schedule WgmmaTiling::schedule(const SdpaBackwardProblem& p, const DeviceInfo& device) const {
  const int64_t widest = std::min<int64_t>(device.compute_units, tiles(p));
  if (!has_window(p) || tiles(p) == widest) return {widest, 1};

  // Small sections are better for the cache, so a larger one must gain this much.
  constexpr double kWorthwhileGain = 0.005;
  constexpr int64_t kMostIdleSms = 8;
  constexpr int64_t kMostTilesPlayed = int64_t{1} << 21;  // This bounds the search to a few milliseconds.
  const std::vector<double> clocks = tile_clocks(*this, p, device);
  const int64_t most_heads = heads_in_cache(p, device);
  const int64_t sections = std::min(most_heads, kMostTilesPlayed / (tiles(p) * (kMostIdleSms + 1)));
  Schedule best{widest, most_heads};
  double earliest_end = HUGE_VAL;
  for (int64_t i = 1; i <= sections; ++i) {
    const int64_t heads = i * most_heads / sections;
    for (int64_t blocks = widest; blocks >= std::max<int64_t>(widest - kMostIdleSms, 1); --blocks) {
      const double end = busiest_block(clocks, all_heads(p), heads, blocks);
      if (end * (1 + kWorthwhileGain) >= earliest_end) continue;
      earliest_end = end;
      best = {blocks, heads};
    }
  }
  return best;
}

}  // namespace anydnn::impl::cuda::backward_attention
