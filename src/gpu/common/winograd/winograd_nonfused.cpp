// Winograd convolution as an input transform, a batched GEMM and an output transform, with V and the products in the
// scratchpad. The GEMM runs near the device's peak, so it wins where channels are many.
#include <cmath>

#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/winograd/winograd.hpp"

namespace anydnn::impl::gpu {
namespace {

constexpr int kSlice = 16;
constexpr int kTransformThreads = 64;
constexpr int64_t kDefaultScratchBytes = 256'000'000;

// winograd_nonfused.cl explains the fields.
struct Tiling {
  int block_oc, block_t;
  int own_oc, own_t;
  double share_of_peak;

  int threads() const { return block_oc / own_oc * (block_t / own_t); }
};

constexpr std::array<Tiling, 5> kTilings{
    {{.block_oc = 128, .block_t = 64, .own_oc = 8, .own_t = 8, .share_of_peak = 0.97},
     {.block_oc = 128, .block_t = 32, .own_oc = 8, .own_t = 8, .share_of_peak = 0.85},
     {.block_oc = 64, .block_t = 64, .own_oc = 8, .own_t = 4, .share_of_peak = 0.95},
     {.block_oc = 64, .block_t = 32, .own_oc = 8, .own_t = 4, .share_of_peak = 0.87},
     {.block_oc = 32, .block_t = 16, .own_oc = 4, .own_t = 4, .share_of_peak = 0.64}}};

// This is the work of one tiling, counted in blocks of tiles.
struct Work {
  Work(const ConvProblem& p, int m, const Tiling& t)
      : tiling(t),
        positions(int64_t{m + 2} * (m + 2)),
        size_k(round_up(p.group_ic(), kSlice)),
        width(round_up(p.group_oc(), t.block_oc)),
        blocks(div_up(count_tiles(p, m), t.block_t)) {}

  int64_t block_floats(int64_t channels) const { return positions * channels * tiling.block_t; }
  int64_t block_bytes() const { return 4 * block_floats(size_k + width); }
  Grid transform_grid(int64_t count, int64_t channels) const {
    return {count * channels * tiling.block_t / kTransformThreads, kTransformThreads};
  }
  Grid multiply_grid(int64_t count) const { return {count * positions * (width / tiling.block_oc), tiling.threads()}; }

  Tiling tiling;
  int64_t positions, size_k, width, blocks;
};

bool fits(const Tiling& t, int m, const DeviceInfo& device) {
  const int floats = std::max(2 * kSlice * (t.block_oc + t.block_t + 4), m * m * kTransformThreads);
  return std::max(t.threads(), kTransformThreads) <= device.max_group_size && 4 * floats <= device.shared_per_group;
}

int64_t scratch_limit(const ConvProblem& p) {
  const size_t given = p.attr.scratchpad_limit;
  return given == SIZE_MAX ? kDefaultScratchBytes : static_cast<int64_t>(std::min<size_t>(given, kMaxInt32));
}

double estimate_us(const ConvProblem& p, int m, const Work& work, int64_t passes, const DeviceInfo& device) {
  // A slice waits this long for its loads, which only other groups can hide.
  constexpr double kSliceLatencyUs = 0.87;
  const Tiling& t = work.tiling;
  const int64_t blocks = div_up(work.blocks, passes);
  const auto bytes = [&](int64_t channels) { return 4. * static_cast<double>(blocks * work.block_floats(channels)); };
  const auto share = [&](const Tensor& image) {
    return static_cast<double>(image.span_bytes()) / static_cast<double>(passes);
  };

  const double slice_us =
      2. * t.block_oc * t.block_t * kSlice / (t.share_of_peak * device.f32_rate / device.compute_units);
  const auto waves = static_cast<double>(div_up(work.multiply_grid(blocks).groups, device.compute_units));
  const int64_t slices = work.size_k / kSlice + 1;  // The start and the end together cost about one slice.
  const double multiply_us = static_cast<double>(slices) * std::hypot(waves * slice_us, kSliceLatencyUs);
  const auto filter_bytes = static_cast<double>(FilterLayout::of(p.weights, m).bytes());
  return static_cast<double>(passes) *
         (roofline_us(device, 0, share(p.src) + bytes(work.size_k)) +
          roofline_us(device, multiply_us, filter_bytes + bytes(work.size_k + work.width)) +
          roofline_us(device, 0, bytes(work.width) + share(p.dst)));
}

template <int kM>
class WinogradNonfused {
 public:
  using Problem = ConvProblem;
  struct Plan {
    Work work;
    int64_t blocks_per_pass;
    Slot v, products;
    WinogradSideKernels::Plan side_kernels;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto refusal = admit_to_winograd(p, kM, device)) return *refusal;
    const WinogradSideKernels::Plan side_kernels = WinogradSideKernels::plan(p, kM, device);
    // This is exact, so that a plan fits a limit of its own size. A block's V and products are multiples of the
    // alignment.
    const int64_t fixed_bytes = round_up(std::max<int64_t>(side_kernels.scratch.bytes(), 1), ScratchLedger::kAlignment);
    Decline refusal = decline("no tiling fits groups of {} threads with {} bytes of shared memory",
                              device.max_group_size, device.shared_per_group);
    std::vector<Offer<Plan>> offers;
    for (const Tiling& t : kTilings) {
      const Work work(p, kM, t);
      if (!fits(t, kM, device) || work.width > FilterLayout::of(p.weights, kM).padded_oc()) continue;
      const int64_t room = (scratch_limit(p) - fixed_bytes) / work.block_bytes();
      if (room < 1) {
        refusal = decline("it needs {} bytes of scratchpad; the limit is {}", fixed_bytes + work.block_bytes(),
                          scratch_limit(p));
        continue;
      }
      const int64_t passes = div_up(work.blocks, room);
      const int64_t blocks = div_up(work.blocks, passes);
      ScratchLedger scratch = side_kernels.scratch;
      const Slot v = scratch.book<float>(blocks * work.block_floats(work.size_k));
      const Slot products = scratch.book<float>(blocks * work.block_floats(work.width));
      offers.push_back({.plan = {work, blocks, v, products, side_kernels},
                        .us = side_kernels.us + estimate_us(p, kM, work, passes, device),
                        .scratch = scratch,
                        .variant = fmt::format("{}x{}", t.block_oc, t.block_t),
                        .needs_alignment = p.aligned});
    }
    if (offers.empty()) return refusal;
    return offers;
  }

  WinogradNonfused(const Problem& p, const Plan& plan, impl::Device& device)
      : p_(p), plan_(plan), side_kernels_(p, plan.side_kernels, device) {
    const Tiling& t = plan.work.tiling;
    Source source = winograd_source("gpu/common/winograd/winograd_nonfused.cl", p, kM, kSlice);
    source.define("BLOCK_OC", t.block_oc).define("BLOCK_T", t.block_t);
    source.define("OWN_OC", t.own_oc).define("OWN_T", t.own_t).define("TRANSFORM_THREADS", kTransformThreads);
    sizes_ = source.launch_sizes();
    input_ = build(device, source, "winograd_input");
    multiply_ = build(device, source, "winograd_multiply");
    output_ = build(device, source, "winograd_output");
  }

  void run(const Args& args, Queue& queue) const {
    const Work& work = plan_.work;
    const Buffer filters = side_kernels_.run(args, queue);
    const Buffer v = args[plan_.v];
    const Buffer products = args[plan_.products];

    for (int64_t done = 0; done < work.blocks; done += plan_.blocks_per_pass) {
      const int64_t blocks = std::min(plan_.blocks_per_pass, work.blocks - done);
      const int64_t first = done * work.tiling.block_t;
      input_->launch(queue, work.transform_grid(blocks, work.size_k),
                     KernelArgs(sizes_, args[ANYDNN_ARG_SRC], v, first));
      multiply_->launch(queue, work.multiply_grid(blocks),
                        KernelArgs(filters, v, products, static_cast<uint32_t>(blocks)));
      KernelArgs values(sizes_, products, args[ANYDNN_ARG_DST], first);
      add_epilogue_args(values, p_.epilogue, args);
      output_->launch(queue, work.transform_grid(blocks, work.width), values);
    }
  }

 private:
  const Problem& p_;
  Plan plan_;
  WinogradSideKernels side_kernels_;
  LaunchSizes sizes_;
  KernelPtr input_, multiply_, output_;
};

constexpr algorithm kWinograd = algorithm::convolution_winograd;

}  // namespace

Implementation winograd_nonfused_m2() { return describe<WinogradNonfused<2>>("winograd_nonfused:m2", kWinograd); }
Implementation winograd_nonfused_m4() { return describe<WinogradNonfused<4>>("winograd_nonfused:m4", kWinograd); }
Implementation winograd_nonfused_m5() { return describe<WinogradNonfused<5>>("winograd_nonfused:m5", kWinograd); }
Implementation winograd_nonfused_m6() { return describe<WinogradNonfused<6>>("winograd_nonfused:m6", kWinograd); }

}  // namespace anydnn::impl::gpu
