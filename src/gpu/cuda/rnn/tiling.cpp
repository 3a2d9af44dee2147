#include "gpu/cuda/rnn/tiling.hpp"

#include <numeric>

namespace anydnn::impl::cuda {
namespace {

// An SM has four schedulers, each with its own tensor core and its own quarter of the registers.
constexpr int kSchedulers = 4;
constexpr int kLaneRegistersPerScheduler = 512;
constexpr int kMostRegisters = 255;
constexpr int kRegisterGranule = 8;
constexpr int kFragmentRegisters = 4;

// Larger clusters are not portable: a part of a card may be unable to launch them.
constexpr int kLargestCluster = 8;
constexpr int kMostChannels = kLargestCluster * RnnTiling::kWarpThreads * kWarpChannels;

int warps_per_scheduler(const RnnTiling& t) { return static_cast<int>(div_up(t.warps(), kSchedulers)); }

// Returns the registers that a thread needs besides those of its weights. With these, ptxas spills nothing.
int working_registers(const RnnProblem& p, const RnnTiling& t) {
  constexpr int kPerThread = 24;
  constexpr int kPerGate = kFragmentRegisters + 2;  // These are the accumulators, and the inputs of two steps.
  constexpr int kPerCell = 28;
  constexpr int kForTraining = 6;
  constexpr int kForOptions = 4;
  const bool has_options = p.has(ANYDNN_ARG_WEIGHTS_PEEPHOLE) || p.has(ANYDNN_ARG_AUGRU_ATTENTION);
  return kPerThread + t.tiles * (kPerCell + t.gates * kPerGate + (has_options ? kForOptions : 0) +
                                 (p.prop == prop_kind::forward_training ? kForTraining : 0));
}

// Gives the registers as many weights as they can hold, and tells whether shared memory holds the rest.
bool place_weights(const RnnProblem& p, const DeviceInfo& device, RnnTiling& t) {
  if (t.threads() > device.max_group_size) return false;
  const int registers = std::min(
      kMostRegisters, kLaneRegistersPerScheduler / warps_per_scheduler(t) / kRegisterGranule * kRegisterGranule);
  t.register_blocks = std::min(t.k_blocks(), (registers - working_registers(p, t)) / (t.gates * kFragmentRegisters));
  return t.register_blocks > 0 && t.shared_bytes() <= device.shared_per_group;
}

// These costs are estimates from the instructions' rates and latencies, and are not fitted to measured times.
double step_clocks(const RnnProblem& p, const DeviceInfo& device, const RnnTiling& t) {
  constexpr double kMmaOperations = 2 * 16 * 8 * 16;
  constexpr double kMmaShareOnHopper = 0.62;  // Only wgmma reaches the full rate there.
  constexpr double kMmaLatencyClocks = 33;
  constexpr double kSharedBytesPerClock = 128;
  constexpr double kCellLatencyClocks = 200;
  constexpr double kIssueClocksPerGate = 35;
  constexpr double kBlockExchangeClocks = 80;
  constexpr double kClusterExchangeClocks = 500;

  const double scheduler_rate =
      device.tensor_rate / device.sm_clocks / kSchedulers * (device.arch == 90 ? kMmaShareOnHopper : 1);
  const int gates_per_scheduler = warps_per_scheduler(t) * t.tiles * t.gates;
  const double tensor_clocks = gates_per_scheduler * t.k_blocks() * kMmaOperations / scheduler_rate;
  const int rounds = p.resets_state() ? 2 : 1;
  // Every warp reads the whole state.
  const int state_bytes = t.sequences() * t.channels * RnnTiling::kElementBytes;
  const int shared_reads = t.shared_bytes() - t.exchange_bytes() + rounds * t.warps() * state_bytes;
  const double product_clocks =
      std::max({tensor_clocks, shared_reads / kSharedBytesPerClock, rounds * t.k_blocks() * kMmaLatencyClocks});
  return product_clocks + kCellLatencyClocks + gates_per_scheduler * kIssueClocksPerGate +
         rounds * (t.cluster > 1 ? kClusterExchangeClocks : kBlockExchangeClocks);
}

// The cost of loading the weights is the same for all tilings, so that the number of steps never changes their order.
double layer_us(const RnnProblem& p, const DeviceInfo& device, const RnnTiling& t) {
  constexpr double kLoadUs = 3;
  constexpr double kUsableShare = 0.91;  // Clusters of 4 blocks or more can use this share of the SMs.
  const double usable_sms = device.compute_units * (t.cluster >= 4 ? kUsableShare : 1);
  const int64_t waves = div_up(t.clusters(p), std::max<int64_t>(static_cast<int64_t>(usable_sms) / t.cluster, 1));
  const double step_us = step_clocks(p, device, t) / (device.sm_clocks / device.compute_units);
  return device.launch_us + kLoadUs + static_cast<double>(waves * p.steps()) * step_us;
}

}  // namespace

int RnnTiling::exchange_bytes() const {
  constexpr int kBarrierBytes = 8;
  const int states = 2 * sequences() * channels * kElementBytes;
  return cluster == 1 ? states : states + tiles * threads() * kElementBytes + 2 * kBarrierBytes;
}

Answer<RnnTiling> rnn_tilings(const RnnProblem& p, const DeviceInfo& device) {
  const int largest_cluster = device.arch == 90 ? std::min(kLargestCluster, device.compute_units) : 1;
  std::vector<Offer<RnnTiling>> offers;
  for (int cluster = 1; cluster <= largest_cluster && p.hidden_channels() <= kMostChannels; cluster *= 2) {
    for (const int tiles : {1, 2}) {
      const int granule = std::lcm(kBlockOfK, cluster * kWarpChannels);
      RnnTiling t{.gates = static_cast<int>(p.gates()),
                  .cluster = cluster,
                  .tiles = tiles,
                  .channels = static_cast<int>(round_up(p.hidden_channels(), granule))};
      const bool is_half_empty = tiles > 1 && t.sequences() >= 2 * p.batch();
      if (is_half_empty || t.warps() < kSchedulers || !place_weights(p, device, t)) continue;
      offers.push_back({.plan = t,
                        .us = layer_us(p, device, t),
                        .variant = fmt::format("batch{}:cluster{}", t.sequences(), cluster)});
    }
  }
  if (offers.empty()) {
    return decline(
        "the recurrent weights of {} gates of {} channels do not fit in the registers and shared memory of {} SMs",
        p.gates(), p.hidden_channels(), largest_cluster);
  }
  return offers;
}

}  // namespace anydnn::impl::cuda
