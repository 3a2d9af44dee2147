// Backward attention in f16 and bf16 with mma.sync, for sm_80 and later. It takes every option.
#include <cmath>

#include "gpu/cuda/runtime/occupancy.hpp"
#include "gpu/cuda/sdpa_backward/pass.hpp"

namespace anydnn::impl::cuda {
namespace backward_attention {
namespace {

constexpr int kWarpRows = 16;
constexpr int kStages = 2;

struct MmaTiling : TiledPass {
  int a_in_registers = 0;
  int blocks_per_sm = 1;
  double score = 0;

  // Returns the widest blocks that fit for each height of tile, with their scores.
  static std::vector<MmaTiling> candidates(const Pass& pass, const SdpaBackwardProblem& p, const DeviceInfo& device);

  int warps() const { return rows / kWarpRows; }
  int shared_bytes() const { return a_bytes(rows) + kStages * b_bytes(columns); }
};

// Estimates the registers of a thread: the accumulators, the fragments of A, and what ptxas was seen to need besides.
int registers_of(const MmaTiling& t, const SdpaOptions& options) {
  constexpr int kAddressesAndFragments = 64;
  const int values_per_score = 2 + (options.mask ? 1 : 0) + (options.soft_cap != 0 ? 1 : 0);
  int registers = kAddressesAndFragments + (t.gradient_channels() + values_per_score * t.columns) / 2;
  for (int operand = 0; operand < t.a_in_registers; ++operand) registers += 4 * t.k_steps(operand);
  return registers;
}

// Estimates the clocks that an SM spends on one warp's share of a block. They are derived from the instructions'
// rates, and not fitted to measurements.
double warp_clocks(const MmaTiling& t, const SdpaOptions& options, const DeviceInfo& device) {
  constexpr double kSharedBytesPerClock = 128;
  constexpr double kHopperMmaShare = 0.65;  // Only wgmma reaches the H100's full rate.
  const double scores = kWarpRows * t.columns;
  const double rate = device.tensor_rate / device.sm_clocks * (device.arch == 90 ? kHopperMmaShare : 1);
  const double tensor_clocks = 2 * scores * t.multiply_adds() / rate;

  double shared_bytes = 2. * t.columns * t.multiply_adds() + 1. * t.b_bytes(t.columns) / t.warps();
  for (int operand = t.a_in_registers; operand < t.a_operands(); ++operand)
    shared_bytes += 2. * kWarpRows * kKStep * t.k_steps(operand);

  constexpr double kLanes = 128;
  const double instructions_per_score = 5 + (options.mask ? 8 : 0) + (options.soft_cap != 0 ? 16 : 0);
  constexpr double kLoopClocks = 20;
  return std::max(tensor_clocks, shared_bytes / kSharedBytesPerClock) + scores * instructions_per_score / kLanes +
         kLoopClocks;
}

double score_of(const MmaTiling& t, const SdpaBackwardProblem& p, const DeviceInfo& device) {
  constexpr double kTileClocks = 2500;  // A tile waits for its first copies, and stores its gradients.
  constexpr double kBusyWarps = 8;      // With fewer, an SM cannot hide its latencies.
  const int64_t at_once = std::min<int64_t>(t.blocks_per_sm, div_up(t.tiles(p), device.compute_units));
  const double slowdown = std::sqrt(std::max(1., kBusyWarps / static_cast<double>(at_once * t.warps())));
  const double block_clocks = t.warps() * warp_clocks(t, p.options, device) * slowdown;
  std::vector<double> costs(t.tiles_per_head(p));
  for (int64_t rank = 0; rank < std::ssize(costs); ++rank) {
    costs[rank] = static_cast<double>(t.blocks(p, t.first_row(p, rank), t.rows)) * block_clocks +
                  kTileClocks / static_cast<double>(at_once);
  }
  const double clocks = estimate_busiest_block(costs, t.all_heads(p), device.compute_units);
  return t.us(p, device, clocks * device.compute_units / device.sm_clocks);
}

std::vector<MmaTiling> MmaTiling::candidates(const Pass& pass, const SdpaBackwardProblem& p, const DeviceInfo& device) {
  constexpr int kMostRegisters = 255;
  constexpr int kRegistersPerLane = 2048;  // An SM has 64K registers.
  std::vector<MmaTiling> tilings;
  for (const int rows : {64, 128}) {
    for (const int columns : {64, 48, 32, 16}) {
      MmaTiling t{{pass, rows, columns}};
      if (registers_of(t, p.options) > kMostRegisters || t.shared_bytes() > device.shared_per_group) continue;
      t.a_in_registers = t.a_operands();
      while (registers_of(t, p.options) > kMostRegisters) --t.a_in_registers;
      t.blocks_per_sm = static_cast<int>(std::clamp<int64_t>(blocks_that_fit(t.shared_bytes(), device), 1,
                                                             kRegistersPerLane / (t.warps() * kMostRegisters)));
      for (const int64_t parts : t.useful_parts(p, int64_t{t.blocks_per_sm} * device.compute_units)) {
        t.parts = parts;
        t.score = score_of(t, p, device);
        tilings.push_back(t);
      }
      break;
    }
  }
  return tilings;
}

class SdpaBackwardMma {
 public:
  using Problem = SdpaBackwardProblem;
  using Plan = Passes<MmaTiling>;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (const auto refusal = check_problem(p, device)) return *refusal;
    return offer_passes<MmaTiling>(p, device);
  }

  SdpaBackwardMma(const Problem& p, const Plan& plan, Device& device) {
    const Tensor& mask = p.options.mask;
    for (const MmaTiling& t : plan.tilings) {
      gpu::Source source = t.source("gpu/cuda/sdpa_backward/sdpa_backward_mma.cu", p,
                                    has_window(p) ? t.heads_in_cache(p, device.info()) : 1);
      source.define("A_IN_REGISTERS", t.a_in_registers).define("BLOCKS_PER_SM", t.blocks_per_sm);
      source.define("HAS_SOFT_CAP", p.options.soft_cap != 0).define("HAS_MASK", static_cast<bool>(mask));
      const int column_axis = t.rows_are_keys ? Attention::kToken : Attention::kChannel;
      source.define("MASK_T", mask ? mask.type : DataType::f32).define("MASK_IS_ADDED", mask && is_real(mask.type));
      source.define("MASK_COLUMNS_ARE_DENSE", mask && mask.size(column_axis) > 1 && mask.stride(column_axis) == 1);
      const gpu::Grid grid{.groups = t.tiles(p), .threads = 32 * t.warps(), .shared_bytes = t.shared_bytes()};
      passes_.emplace_back(p, t, plan.scratch, gpu::SizedKernel(device, source, "sdpa_backward_mma", grid), device);
    }
  }

  void run(const Args& args, Queue& queue) const {
    for (const PassKernel& pass : passes_) pass.run(args, queue);
  }

 private:
  std::vector<PassKernel> passes_;
};

}  // namespace
}  // namespace backward_attention

Implementation sdpa_backward_mma() { return describe<backward_attention::SdpaBackwardMma>("sdpa_backward_mma"); }

}  // namespace anydnn::impl::cuda
