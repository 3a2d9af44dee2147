// Forward attention with mma.sync, for every option, and for decoding.
#include <cmath>
#include <numeric>

#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/sdpa/forward_launch.hpp"
#include "gpu/cuda/runtime/occupancy.hpp"
#include "gpu/cuda/sdpa/staged_attention.hpp"

namespace anydnn::impl::cuda {
namespace {

// mma_layout.cuh explains the first four fields.
struct Tiling {
  int row_warps, key_warps, row_tiles, warp_keys;
  int least_value_size;  // Other tilings serve smaller values better.
  double share_of_peak;  // This is the share of mma.sync's rate that shared memory can feed.

  int warps() const { return row_warps * key_warps; }
  int rows() const { return 16 * row_tiles * row_warps; }
  int keys() const { return key_warps * warp_keys; }
  bool is_for_decoding() const { return key_warps > 1; }
};

constexpr std::array<Tiling, 7> kTilings{{{4, 1, 2, 64, 1, 0.65},
                                          {4, 1, 2, 48, 1, 0.63},
                                          {4, 1, 2, 32, 65, 0.58},
                                          {8, 1, 1, 64, 129, 0.56},
                                          {4, 1, 1, 64, 1, 0.5},
                                          {2, 2, 1, 32, 1, 0.4},
                                          {1, 4, 1, 16, 1, 0.3}}};

constexpr int kLargestCluster = 8;

// Counts the registers that a thread needs for its scores, its sums and its part of the mask.
int tile_registers(const SdpaProblem& p, const Tiling& t) {
  const Tensor& mask = p.options.mask;
  const int scores = t.row_tiles * t.warp_keys / 2;
  const bool rows_share_mask = mask && mask.size(Attention::kHead) == 1 && mask.size(Attention::kToken) == 1;
  return scores + t.row_tiles * static_cast<int>(round_up(p.value_size(), 16)) / 2 +
         (rows_share_mask ? t.warp_keys / 4
          : mask          ? scores
                          : 0);
}

// A warp with one tile of rows always has enough registers.
bool suits(const SdpaProblem& p, const Tiling& t) {
  constexpr int kMostTileRegisters = 176;
  return p.value_size() >= t.least_value_size && (t.row_tiles == 1 || tile_registers(p, t) <= kMostTileRegisters);
}

// A Block is a tiling with its use of an SM.
struct Block {
  Tiling tiling;
  int stages;
  int shared_bytes;
  int per_sm;  // The registers and the shared memory of an SM have room for this many blocks.
};

int stage_bytes(const SdpaProblem& p, const Tiling& t) {
  return (boxes_of(p.head_size()) + boxes_of(p.value_size())) * t.keys() * kBoxLineBytes;
}

Block block_with(const SdpaProblem& p, const Tiling& t, int stages, const DeviceInfo& device) {
  constexpr int kSmRegisters = 65536;
  constexpr int kOtherRegisters = 72;  // A thread needs about this many beside those of its tile.
  const auto value_size = static_cast<int>(round_up(p.value_size(), 16));
  const int bias_bytes = p.options.page_table ? t.keys() * 4 : 0;
  const int panel_bytes =
      boxes_of(p.head_size()) * t.rows() * kBoxLineBytes + stages * (stage_bytes(p, t) + bias_bytes);
  const int bytes = std::max(panel_bytes, t.warps() * 16 * (value_size + 8) * 4);
  const int registers = std::min(256, tile_registers(p, t) + kOtherRegisters);
  const int register_limit = std::min(3, kSmRegisters / (32 * t.warps() * registers));
  const int64_t shared_limit = bytes > device.shared_per_group ? 0 : blocks_that_fit(bytes, device);
  return {t, stages, bytes, static_cast<int>(std::min<int64_t>(register_limit, shared_limit))};
}

// Takes more stages as long as they cost no block. Decoding lives on its loads in flight, and needs only two blocks.
Block block_for(const SdpaProblem& p, const Tiling& t, const DeviceInfo& device) {
  Block block = block_with(p, t, 1, device);
  const int wanted = t.is_for_decoding() ? std::min(2, block.per_sm) : block.per_sm;
  for (int stages = 2; wanted > 0 && stages <= (t.is_for_decoding() ? 4 : 2); ++stages) {
    const Block deeper = block_with(p, t, stages, device);
    if (deeper.per_sm >= wanted) block = deeper;
  }
  return block;
}

// Returns the bytes of mma_cluster.cuh's inbox, with its barrier.
int inbox_bytes(const SdpaProblem& p, const Tiling& t) {
  return (t.rows() + kLargestCluster - 1) * static_cast<int>(p.value_size() + 4) * 4 + 16;
}

// The longest of several overlapped times counts in full, and the others are never hidden completely.
double overlapped(std::initializer_list<double> times) {
  constexpr double kExposedShare = 0.1;
  return (1 - kExposedShare) * std::max(times) + kExposedShare * std::accumulate(times.begin(), times.end(), 0.);
}

// Returns how many steps a block takes. Under a causal mask the tiles differ, and their mean is not rounded.
double usual_steps(const SdpaProblem& p, const Tiling& t, const gpu::KeySplit& split) {
  const double steps = p.usual_keys() / t.keys();
  const bool tiles_differ = p.options.right >= 0 && p.query_side().capacity > t.keys();
  if (!tiles_differ || split.is_split()) return std::ceil(std::ceil(steps) / static_cast<double>(split.count));
  const double queries = static_cast<double>(t.rows()) / static_cast<double>(p.group());
  return steps + 0.5 * (1 + queries / t.keys());
}

// The constants are estimates from the hardware's rates, and have not been fitted to times.
double estimate_us(const StagedAttention& staged, const Block& block, const gpu::KeySplit& split,
                   const DeviceInfo& device) {
  constexpr double kMmaOperationsPerClock = 0.8 * 4096;  // The tilings' shares are of this rate in an SM.
  constexpr double kBusyShare = 0.9;                     // Slower tensor cores are busy for this share of the time.
  constexpr double kLoneBlockShare = 0.7;                // Four warps alone cannot hide their softmax.
  constexpr double kSoftmaxClocks = 0.05;  // The softmax adds this to each score, unless slow products hide it.
  constexpr double kSmBytesPerClock = 32;  // An SM reads this much from the L2 cache.
  constexpr double kMemoryLatencyUs = 0.8;
  constexpr double kStepLatencyUs = 0.25;
  constexpr double kKeysForEnds = 48;  // Starting and storing a tile take as long as this many keys.
  const SdpaProblem& p = staged.problem;
  const Tiling& t = block.tiling;
  const auto sms = static_cast<double>(device.compute_units);
  const auto blocks = static_cast<double>(p.query_tiles(p.group(), t.rows()) * p.key_heads() * split.count);
  const double steps = usual_steps(p, t, split);
  const double turns = std::ceil(blocks / sms);
  const double resident = std::min<double>(turns, block.per_sm);

  const auto channels = static_cast<double>(round_up(p.head_size(), 16) + round_up(p.value_size(), 16));
  const double scores = sms * turns * (steps * t.keys() + kKeysForEnds) * t.rows();
  const double clocks_per_score = 2 * channels / (t.share_of_peak * kMmaOperationsPerClock) + kSoftmaxClocks;
  const double compute_us =
      scores * overlapped({clocks_per_score / device.sm_clocks, 2 * channels / (kBusyShare * device.tensor_rate)}) /
      (resident * t.warps() > 4 ? 1 : kLoneBlockShare);

  // Keys that only one block reads come from memory, and a step waits for them unless enough are on their way.
  const double step_bytes = channels * t.keys() * static_cast<double>(size_of(p.src.type));
  const double step_us = std::max(kStepLatencyUs, t.is_for_decoding() ? kMemoryLatencyUs / (block.stages - 0.5) : 0);
  const double feed_us = steps * std::max(sms * turns * step_bytes / (kSmBytesPerClock * device.sm_clocks),
                                          std::ceil(turns / resident) * step_us);
  constexpr double kClusterJoinUs = 0.5;
  const double join_us = split.needs_join() ? roofline_us(device, kMemoryLatencyUs, 2 * split.bytes)
                         : split.is_cluster ? kClusterJoinUs
                                            : 0;
  return staged.staging.us + device.launch_us + kMemoryLatencyUs + join_us +
         overlapped({compute_us, feed_us, gpu::least_bytes(p) / device.bandwidth});
}

class SdpaMma {
 public:
  using Problem = SdpaProblem;
  struct Plan {
    std::shared_ptr<const StagedAttention> staged;
    Block block;
    gpu::KeySplit split;
  };

  static Answer<Plan> plan(Problem& p, const PlanContext& device) {
    if (auto refusal = check_attention(p, device, Attention::kLargestHead)) return *refusal;
    p.settle_layouts();
    const auto staged = std::make_shared<const StagedAttention>(p, device);
    std::vector<Offer<Plan>> offers;
    for (const Tiling& t : kTilings) {
      if (!suits(p, t)) continue;
      const Block block = block_for(p, t, device);
      if (block.per_sm == 0) continue;
      offers.push_back(offer(staged, block, 1, device));

      // Of the splits that give every SM a whole number of blocks, it offers the best.
      const int64_t tiles = p.query_tiles(p.group(), t.rows()) * p.key_heads();
      const int64_t steps = div_up(static_cast<int64_t>(p.usual_keys()), t.keys());
      std::vector<Offer<Plan>> splits;
      for (int64_t per_sm = 1; per_sm <= 2 * int64_t{block.per_sm}; ++per_sm) {
        const int64_t count = std::min({per_sm * device.compute_units / tiles, gpu::KeySplit::kMostParts, steps});
        if (count > 1) splits.push_back(offer(staged, block, div_up(steps, div_up(steps, count)), device));
      }
      if (!splits.empty()) offers.push_back(std::ranges::min(splits, {}, &Offer<Plan>::us));

      const int64_t cluster = std::min<int64_t>({device.compute_units / tiles, kLargestCluster, steps});
      if (device.arch >= 90 && t.is_for_decoding() && cluster > 1 &&
          block.shared_bytes + inbox_bytes(p, t) <= device.shared_per_group)
        offers.push_back(offer(staged, block, div_up(steps, div_up(steps, cluster)), device, true));
    }
    if (offers.empty())
      return decline("no tiling for the head size {} fits {} bytes of shared memory", p.head_size(),
                     device.shared_per_group);
    return offers;
  }

  SdpaMma(const Problem& /*p*/, const Plan& plan, impl::Device& device)
      : staged_(plan.staged),
        copier_(staged_->staging, device),
        launch_(staged_->problem, plan.split, kernel_for(staged_->problem, plan), device) {}

  void run(const Args& args, impl::Queue& queue) const {
    copier_.around(args, queue, [&](const Args& staged) { launch_.run(staged, queue); });
  }

 private:
  static Offer<Plan> offer(const std::shared_ptr<const StagedAttention>& staged, const Block& block, int64_t splits,
                           const DeviceInfo& device, bool in_cluster = false) {
    ScratchLedger ledger = staged->staging.ledger;
    const gpu::KeySplit split =
        in_cluster ? gpu::KeySplit::in_cluster(splits) : gpu::KeySplit(staged->problem, splits, ledger);
    return {.plan = {staged, block, split},
            .us = estimate_us(*staged, block, split, device),
            .scratch = ledger,
            .variant = fmt::format("{}x{}{}", block.tiling.rows(), block.tiling.keys(), split.suffix()),
            .needs_alignment = staged->problem.aligned};
  }

  static gpu::ForwardLaunch::Kernel kernel_for(const Problem& p, const Plan& plan) {
    const Tiling& t = plan.block.tiling;
    // The lanes of a split's store should write neighbouring floats.
    const int vector_width =
        plan.split.needs_join() ? 2 : std::min(8, gpu::vector_length({&p.dst}, Attention::kChannel, p.aligned));
    gpu::Source source = gpu::attention_source("gpu/cuda/sdpa/sdpa_mma.cu", p);
    define_operand_type(source, p.src.type);
    source.define("ROW_WARPS", t.row_warps).define("KEY_WARPS", t.key_warps).define("ROW_TILES", t.row_tiles);
    source.define("WARP_KEYS", t.warp_keys).define("STAGES", plan.block.stages).define("MIN_BLOCKS", plan.block.per_sm);
    source.define("SCALES_FIRST", !(p.scale() > 0) || p.options.soft_cap != 0 || static_cast<bool>(p.options.mask));
    source.define("HAS_WINDOW", p.options.left >= 0).define("DST_VEC", vector_width);
    source.define("IN_CLUSTER", plan.split.is_cluster).define("INBOX_AT", plan.block.shared_bytes);
    return {.source = std::move(source),
            .entry = "sdpa_mma",
            .tile_rows = t.rows(),
            .threads = 32 * t.warps(),
            .shared_bytes = plan.block.shared_bytes + (plan.split.is_cluster ? inbox_bytes(p, t) : 0),
            .vector_width = vector_width};
  }

  std::shared_ptr<const StagedAttention> staged_;
  Staging::Copier copier_;
  gpu::ForwardLaunch launch_;
};

}  // namespace

Implementation sdpa_mma() { return describe<SdpaMma>("sdpa_mma"); }

}  // namespace anydnn::impl::cuda
