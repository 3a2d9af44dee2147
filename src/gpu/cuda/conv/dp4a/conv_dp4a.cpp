// int8 convolution on CHWN4, for cards with or without tensor cores.
#include <bit>
#include <numeric>

#include "gpu/common/conv/conv_source.hpp"
#include "gpu/cuda/gemm/gemm_shape.hpp"

namespace anydnn::impl::cuda {
namespace {

constexpr int kStaticSharedBytes = 48 << 10;

// A tiling describes the work of one thread and of one block. The sizes in shared memory follow from it.
struct Tiling {
  int own_m, own_n;  // A thread computes this many images and output channels.
  int threads_m, threads_n;
  int width;  // A thread computes this many neighbouring outputs of a row.
  int words;  // One step of K takes this many words of 4 channels.
  double share_of_peak;

  int m() const { return own_m * threads_m; }
  int n() const { return own_n * threads_n; }
  int threads() const { return threads_m * threads_n; }
};

constexpr std::array<Tiling, 7> kTilings{{
    {.own_m = 8, .own_n = 8, .threads_m = 16, .threads_n = 8, .width = 1, .words = 8, .share_of_peak = 0.9},
    {.own_m = 8, .own_n = 8, .threads_m = 8, .threads_n = 8, .width = 1, .words = 8, .share_of_peak = 0.91},
    {.own_m = 4, .own_n = 4, .threads_m = 4, .threads_n = 16, .width = 1, .words = 8, .share_of_peak = 0.55},
    {.own_m = 8, .own_n = 8, .threads_m = 8, .threads_n = 8, .width = 2, .words = 4, .share_of_peak = 0.85},
    {.own_m = 4, .own_n = 8, .threads_m = 16, .threads_n = 8, .width = 4, .words = 4, .share_of_peak = 0.85},
    {.own_m = 4, .own_n = 4, .threads_m = 8, .threads_n = 16, .width = 7, .words = 4, .share_of_peak = 0.83},
    {.own_m = 4, .own_n = 4, .threads_m = 2, .threads_n = 16, .width = 4, .words = 4, .share_of_peak = 0.65},
}};

// Lays the tensor out as CHWN4. Axis `outer` plays the part of N, and the next axis that of C.
Tensor chwn4(const Tensor& tensor, int outer) {
  Order order = row_major_order(tensor.rank());
  std::rotate(order.begin() + outer, order.begin() + outer + 1, order.end());
  return tensor.laid_out(order, {{outer + 1, 4}});
}

// Channels go fastest, so that blocks that run together share their pixels.
gpu::Walk walk_of(const ConvProblem& p, const Tiling& t) {
  return {{3, p.window[1].out, 1},
          {4, div_up(p.window[2].out, t.width), t.width},
          {0, div_up(p.batch(), t.m()), t.m()},
          {1, div_up(p.dst.axes[1].padded, t.n()), t.n()}};
}

int64_t row_taps(const ConvProblem& p, const Tiling& t) { return t.width > 1 ? p.window[2].taps : 1; }

bool fits(const ConvProblem& p, const Tiling& t) {
  constexpr int kMostRegisters = 56;  // These hold the weights of a filter row and the prefetched words.
  constexpr int kLargestSkew = 28;
  const WindowAxis& w = p.window[2];
  if (t.width > 1 && (w.taps == 1 || w.out == 1)) return false;
  const int64_t pixels = (t.width - 1) * w.stride + (row_taps(p, t) - 1) * w.step + 1;
  const auto words = [&](int skew) { return t.words * (pixels * (t.m() + skew) + row_taps(p, t) * (t.n() + skew)); };
  return 2 * 4 * words(kLargestSkew) <= kStaticSharedBytes &&
         words(0) / t.threads() + row_taps(p, t) * t.own_n <= kMostRegisters &&
         gpu::length_of(walk_of(p, t)) <= kMaxInt32;
}

double estimate_us(const ConvProblem& p, const Tiling& t, const PlanContext& device) {
  constexpr double kStepLatencyUs = 0.6;  // No step of K takes less time than this.
  const double peak =
      // An SM has 64 dp4a lanes, which run at the full clock.
      8 * 64 / (device.arch <= 80 ? 128. : 256.) * device.f32_rate * 4 / 3;
  const auto steps =
      static_cast<double>(div_up(div_up(p.group_ic(), 4), t.words) * div_up(p.window.taps(), row_taps(p, t)) + 2);
  const double step_us = 8. * t.m() * t.n() * t.width * t.words * static_cast<double>(row_taps(p, t)) /
                         (t.share_of_peak * peak / device.compute_units);
  const auto waves = static_cast<double>(div_up(gpu::length_of(walk_of(p, t)), device.compute_units));
  return roofline_us(device, steps * std::max(waves * step_us, kStepLatencyUs), 1.3 * p.argument_bytes());
}

class ConvDp4a {
 public:
  using Problem = ConvProblem;
  struct Plan {
    Tiling tiling;
    std::shared_ptr<const Gemm> gemm;
  };

  static Answer<Plan> plan(Problem& given, const PlanContext& device) {
    if (!given.is_integer()) return decline("src is {}; it takes s8 or u8", given.src.type);
    if (const auto refusal = check_for_plain_sums(given, device)) return *refusal;
    if (given.groups() > 1) return decline("there are {} groups; it takes one", given.groups());
    if (given.window[0] != WindowAxis()) return decline("the window {} has depth", to_string(given.window));
    if (const int64_t terms = given.group_ic() * given.window.taps(); terms > most_terms_in_s32(given.src.type))
      return decline("a sum has {} terms; it is exact for up to {}", terms, most_terms_in_s32(given.src.type));
    if (given.src.any) given.src = chwn4(given.src, 0);
    if (given.weights.any) given.weights = chwn4(given.weights, 1);
    if (given.dst.any) given.dst = chwn4(given.dst, 0);
    given.settle_layouts();

    const auto gemm = std::make_shared<Gemm>(given);
    gemm->prepare_zero_points(device);
    auto& p = static_cast<ConvProblem&>(*gemm->results);
    const auto stage = [&](int id, Tensor& tensor, int outer) {
      if (!p.aligned || !same_layout(tensor, chwn4(tensor, outer)))
        gemm->staging.copy_in(id, tensor, chwn4(tensor, outer), p.aligned, device);
    };
    stage(ANYDNN_ARG_SRC, p.src, 0);
    stage(ANYDNN_ARG_WEIGHTS, p.weights, 1);
    if (p.dst.padded_elements() != p.pixels() * p.dst.axes[1].padded)
      gemm->staging.copy_out(p, chwn4(p.dst, 0), device);
    std::vector<Offer<Plan>> offers;
    for (Tiling t : kTilings) {
      t.words = static_cast<int>(std::min<uint64_t>(t.words, std::bit_ceil<uint64_t>(div_up(p.group_ic(), 4))));
      if (!fits(p, t)) continue;
      const std::string name =
          fmt::format("{}x{}{}", t.m(), t.n(), t.width > 1 ? fmt::format(":width{}", t.width) : "");
      offers.push_back({.plan = {t, gemm},
                        .us = gemm->staging.us + estimate_us(p, t, device),
                        .scratch = gemm->staging.ledger,
                        .variant = name,
                        .needs_alignment = p.aligned});
    }
    if (offers.empty()) return decline("dst {} has more than 2^31 - 1 tiles", p.dst.sizes());
    return offers;
  }

  ConvDp4a(const Problem& /*problem*/, const Plan& plan, Device& device)
      : gemm_(plan.gemm), copier_(gemm_->staging, device) {
    const auto& p = static_cast<const ConvProblem&>(*gemm_->results);
    const Tiling& t = plan.tiling;
    gpu::Source source = gpu::conv_source("gpu/cuda/conv/dp4a/conv_dp4a.cu", p);
    source.pass("batch", p.batch()).pass("padded_oc", p.dst.axes[1].padded).pass("words", div_up(p.group_ic(), 4));
    source.define("WIDTH", t.width).define("WORDS", t.words);
    source.define("OWN_M", t.own_m)
        .define("OWN_N", t.own_n)
        .define("THREADS_M", t.threads_m)
        .define("THREADS_N", t.threads_n);
    source.define("SRC_LOAD", std::gcd<int64_t>(4, p.batch()))
        .define("WEIGHTS_LOAD", std::gcd<int64_t>(4, p.group_oc()));
    gemm_->define_accumulators(source);
    gpu::define_walk(source, walk_of(p, t));
    writer_.emplace(
        p, gpu::SplitPlan(),
        gpu::EpilogueForm{1, static_cast<int>(std::gcd<int64_t>(4, p.group_oc())), p.aligned, {}, gemm_->epilogue_head},
        source, device);
    kernel_ = gpu::SizedKernel(device, source, "conv_dp4a", {gpu::length_of(walk_of(p, t)), t.threads()});
  }

  void run(const Args& args, Queue& queue) const {
    copier_.around(args, queue, [&](const Args& staged) {
      gpu::KernelArgs values(kernel_.sizes, staged[ANYDNN_ARG_SRC], staged[ANYDNN_ARG_WEIGHTS]);
      writer_->launch(kernel_, values, staged, queue);
    });
  }

 private:
  std::shared_ptr<const Gemm> gemm_;
  Staging::Copier copier_;
  std::optional<gpu::ResultWriter> writer_;
  gpu::SizedKernel kernel_;
};

}  // namespace

Implementation conv_dp4a() { return describe<ConvDp4a>("dp4a"); }

}  // namespace anydnn::impl::cuda
