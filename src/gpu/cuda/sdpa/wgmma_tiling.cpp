#include "gpu/cuda/sdpa/wgmma_tiling.hpp"

#include <cmath>

#include "gpu/common/sdpa/forward_launch.hpp"

namespace anydnn::impl::cuda {
namespace {

using Tiling = WgmmaAttentionTiling;

// The registers have room for a tile of this shape with values up to this size.
struct Shape {
  int warpgroups, block_keys, most_value_size;
};
constexpr std::array<Shape, 8> kShapes{
    {{4, 64, 64}, {3, 128, 64}, {3, 80, 128}, {2, 128, 128}, {2, 80, 128}, {2, 64, 256}, {1, 128, 128}, {1, 64, 256}}};

constexpr int kKeysForEnds = 32;  // Starting and storing a tile take as long as this many keys.

int64_t queries_of(const SdpaProblem& p) { return p.src.size(Attention::kToken); }
int64_t keys_of(const SdpaProblem& p) { return p.keys.size(Attention::kToken); }

// Counts the keys of the tile that ends at this row, as wgmma_producers.cuh does.
int64_t keys_of_tile(const SdpaProblem& p, const KeyBand& band, int64_t end_row, int rows) {
  const int64_t first = std::max<int64_t>(end_row - rows, 0) + band.reach - band.window;
  const int64_t end = std::min(std::min(end_row, queries_of(p)) - 1 + band.reach, keys_of(p));
  return std::max<int64_t>(end - std::max<int64_t>(first, 0), 1);
}

// A narrow last step pays only where the softmax is the limit. Its width comes in quarters of a block, so that few
// kernels serve all lengths.
int narrow_keys_for(const SdpaProblem& p, const KeyBand& band, int block_keys) {
  if (p.head_size() + p.value_size() > 128 || block_keys % 64 != 0 || keys_of(p) <= block_keys) return 0;
  if (band.is_causal) return block_keys > 64 ? block_keys / 2 : 0;
  return static_cast<int>(round_up(keys_of(p) % block_keys, block_keys / 4) % block_keys);
}

// Gives the tiling as many stages as fit, and tells whether they are enough.
bool choose_stages(Tiling& t, const SdpaProblem& p, const DeviceInfo& device) {
  constexpr int kMostStages = 8;
  const int64_t blocks = div_up(keys_of(p), t.block_keys);
  // Short tiles need their queries further ahead. A block with a single tile leaves room for the next kernel instead.
  const bool has_one_round = t.tiles(p) <= device.compute_units;
  const int most_stages = has_one_round && blocks <= 2 ? 2 : kMostStages;
  for (t.query_stages = has_one_round ? 1
                        : blocks <= 2 ? 4
                        : blocks <= 4 ? 3
                                      : 2;
       t.query_stages > 0; --t.query_stages) {
    const int least_stages = t.query_stages > 2 ? 4 : 2;
    for (t.stages = most_stages; t.stages >= least_stages; --t.stages) {
      if (t.shared_bytes(p) <= device.shared_per_group) return true;
    }
  }
  return false;
}

// Returns the SM's clocks for each score. The tensor cores need their share, and at small head sizes the softmax more.
double clocks_per_score(const SdpaProblem& p, const Tiling& t) {
  constexpr double kOperationsPerClock = 4096;
  constexpr double kSoftmaxClocks = 0.056;
  constexpr double kExposedProducts = 0.36;  // This share of the products' time adds to that of the softmax.
  constexpr double kKeysForStep = 4;         // The barriers of a step take as long as this many keys.
  const double products = 2. * static_cast<double>(round_up(p.head_size(), 16) + p.value_size()) / kOperationsPerClock;
  const double softmax = kSoftmaxClocks + kExposedProducts * products;
  // A single warpgroup does one after the other.
  const double clocks = t.warpgroups == 1   ? products + kSoftmaxClocks
                        : t.warpgroups == 2 ? std::max(products, 1.18 * softmax)
                                            : std::max(0.93 * products, softmax);
  return 0.97 * clocks * (1 + kKeysForStep / t.block_keys);
}

}  // namespace

KeyBand::KeyBand(const SdpaProblem& p) {
  const sequences::Band band = p.band();
  const int64_t shift = band.is_from_bottom_right != 0 ? keys_of(p) - queries_of(p) : 0;
  reach = std::min(shift + band.right + 1, keys_of(p));
  window = reach - std::max(shift - band.left, -queries_of(p));
  has_window = queries_of(p) - 1 + reach - window > 0;
  is_causal = has_window || reach < keys_of(p);
}

std::vector<Tiling> Tiling::candidates(const SdpaProblem& p, const DeviceInfo& device) {
  const KeyBand band(p);
  std::vector<Tiling> all;
  for (const Shape& shape : kShapes) {
    Tiling t{.warpgroups = shape.warpgroups,
             .block_keys = shape.block_keys,
             .narrow_keys = narrow_keys_for(p, band, shape.block_keys),
             .output_boxes = boxes_of(p.value_size()) % 2 == 0 ? 2 : 1};
    if (p.value_size() <= shape.most_value_size && choose_stages(t, p, device)) all.push_back(t);
  }
  return all;
}

int Tiling::shared_bytes(const SdpaProblem& p) const {
  constexpr int kTileAndBarrierBytes = 512;
  const int head_boxes = boxes_of(p.head_size());
  const int lines = (query_stages * head_boxes + output_boxes) * rows() +
                    stages * (head_boxes + boxes_of(p.value_size())) * block_keys;
  return lines * kBoxLineBytes + kTileAndBarrierBytes;
}

double Tiling::us(const StagedAttention& staged, const DeviceInfo& device) const {
  constexpr double kStartUs = 0.8;
  const SdpaProblem& p = staged.problem;
  const KeyBand band(p);
  const auto sms = static_cast<double>(device.compute_units);
  // This is the time of the last tile of a head, in keys.
  const int64_t keys = keys_of_tile(p, band, round_up(queries_of(p), 64), rows());
  const int64_t rest = keys % block_keys;
  const bool ends_narrow = keys > block_keys && rest > 0 && rest <= narrow_keys;
  const auto last =
      static_cast<double>((ends_narrow ? keys - rest + narrow_keys : round_up(keys, block_keys)) + kKeysForEnds);

  double busiest = last * std::ceil(static_cast<double>(tiles(p)) / sms);
  if (band.is_causal) {
    // The schedule evens the tiles out. On the diagonal, some keys are computed only to be hidden.
    const double hidden = (band.has_window ? 0.75 : 0.25) * rows() + (narrow_keys > 0 ? 0.25 : 0.5) * block_keys;
    const double whole_tiles =
        static_cast<double>(p.sequence_count() * p.heads() * round_up(queries_of(p), 64)) / rows();
    busiest = std::min(busiest, std::max(last, whole_tiles / sms * (p.usual_keys() + hidden + kKeysForEnds)));
  }
  const double compute_us = busiest * rows() * clocks_per_score(p, *this) / (device.sm_clocks / sms);
  // Where the two limits are close, each delays the other.
  const double work_us = std::cbrt(std::pow(compute_us, 3) + std::pow(gpu::least_bytes(p) / device.bandwidth, 3));
  return staged.staging.us + device.launch_us + kStartUs + work_us;
}

// Plays the schedule for the sections whose keys and values fit half of the L2 cache, and returns the smallest that
// ends about as early as any.
int64_t Tiling::section_heads(const SdpaProblem& p, const DeviceInfo& device) const {
  constexpr double kAboutAsEarly = 1.005;
  constexpr int64_t kMostTilesPlayed = 1 << 20;
  const KeyBand band(p);
  if (!band.is_causal) return 1;
  const int64_t heads = p.sequence_count() * p.heads();
  const int64_t each = tiles_per_head(p);
  const int64_t blocks = std::min<int64_t>(device.compute_units, tiles(p));
  const int64_t head_bytes = keys_of(p) * (p.head_size() + p.value_size()) * size_of(p.src.type) / p.group();
  const int64_t largest =
      std::min({heads, device.l2_bytes / 2 / std::max<int64_t>(head_bytes, 1), kMostTilesPlayed / tiles(p)});
  if (largest <= 1) return 1;

  std::vector<int64_t> lengths(each);
  for (int64_t i = 0; i < each; ++i)
    lengths[i] =
        round_up(keys_of_tile(p, band, round_up(queries_of(p), 64) - i * rows(), rows()), block_keys) + kKeysForEnds;
  std::vector<double> ends;
  for (int64_t section = 1; section <= largest; ++section) {
    std::vector<int64_t> busy(blocks);
    for (int64_t number = 0; number < heads * each; ++number) {
      const int64_t first_head = number / (section * each) * section;
      const int64_t block = number / blocks % 2 != 0 ? blocks - 1 - number % blocks : number % blocks;
      busy[block] += lengths[(number - first_head * each) / std::min(section, heads - first_head)];
    }
    ends.push_back(static_cast<double>(std::ranges::max(busy)));
  }
  const double earliest = std::ranges::min(ends);
  return std::ranges::find_if(ends, [&](double end) { return end <= kAboutAsEarly * earliest; }) - ends.begin() + 1;
}

}  // namespace anydnn::impl::cuda
