// Backward data and deconvolution as a matmul and a col2im, for a dst of few channels under a large filter.
//
// The matmul gives what each pixel of src adds to dst through each tap, so the taps fill the lanes that the channels
// could not. The col2im then adds the terms that fall on each pixel of dst. Both run for one image at a time.
#include "common/core/nested.hpp"
#include "common/problems/conv_backward.hpp"
#include "common/problems/matmul.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/sliding_window.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr int64_t kMostTerms = 16 << 20;  // The scratchpad holds the terms of an image, in f32.
constexpr int64_t kMostSpanPixels = 2048;

// Describes {group, dst's channel, pixel of src, tap} = src * weights, for one image.
std::optional<MatmulProblem> product_for(const ConvBackwardDataProblem& p) {
  const std::optional<int64_t> pixel_stride = joint_stride(p.src, {2, 3, 4});
  const std::optional<int64_t> tap_stride = joint_stride(p.weights, {3, 4, 5});
  if (!p.src.is_plain() || !p.weights.is_plain() || !pixel_stride || !tap_stride) return std::nullopt;
  const auto axis = [](int64_t size, int64_t stride) { return Axis{size, size, stride}; };
  auto product = nested_in<MatmulProblem>(p, primitive::kind::matmul);
  product.src.type = p.src.type;
  product.src.axes = {axis(p.groups(), p.group_oc() * p.src.stride(1)), axis(1, 0),
                      axis(p.window.out_pixels(), *pixel_stride), axis(p.group_oc(), p.src.stride(1))};
  product.weights.type = p.weights.type;
  product.weights.axes = {axis(p.groups(), p.weights.stride(0)), axis(p.group_ic(), p.weights.stride(2)),
                          axis(p.group_oc(), p.weights.stride(1)), axis(p.window.taps(), *tap_stride)};
  product.dst = Tensor::row_major({p.groups(), p.group_ic(), p.window.out_pixels(), p.window.taps()}, DataType::f32);
  return product;
}

class ConvCol2im {
 public:
  using Problem = ConvBackwardDataProblem;
  struct Plan {
    NestedPlan product;
    Slot terms;
    int64_t span;  // A task takes this many pixels of one line of dst, in all channels.
    Workers workers;
  };

  static Answer<Plan> plan(Problem& p, const PlanContext& context) {
    if (p.is_integer()) return decline("it takes no integers");
    if (p.group_oc() == 0) return decline("src has no channels");
    if (p.window.taps() <= p.group_ic())
      return decline("the filter has {} taps; it needs more than a group of dst has channels", p.window.taps());
    if (auto declined = decline_deep_overlap(p.window)) return *declined;
    const double terms = 1. * p.dst.size(1) * p.window.out_pixels() * p.window.taps();
    if (terms > kMostTerms) return decline("an image has {} terms; the limit is {}", terms, kMostTerms);
    if (p.weights.any) p.weights = p.weights.laid_out({0, 2, 1, 3, 4, 5});
    p.settle_layouts();
    const std::optional<MatmulProblem> product = product_for(p);
    std::optional<NestedOffer> multiplying = product ? best_nested(*product, context) : std::nullopt;
    if (!multiplying) return decline("src {} and weights {} are no matrices", p.src, p.weights);

    ScratchLedger ledger;
    const Slot slot = ledger.book(product->dst);
    multiplying->plan.route(ANYDNN_ARG_SRC, ANYDNN_ARG_SRC, 0, p.src.stride(0) * size_of(p.src.type));
    multiplying->plan.route(ANYDNN_ARG_DST, slot).scratch = ledger.book(multiplying->scratch);
    const WindowAxis& w = p.window[2];
    const int64_t span = div_up(w.in, div_up(w.in, kMostSpanPixels));
    const int64_t tasks = p.window.in_pixels() / w.in * div_up(w.in, span);
    const Workers workers(context, tasks);
    // These are the cycles for a term, for a line of taps, and for a result.
    const double cycles = terms * (1.5 + 12. / w.taps) + 3. * p.dst.elements() / p.batch();
    return Offer<Plan>{.plan = {multiplying->plan, slot, span, workers},
                       .us = p.batch() * (multiplying->us + estimate_us(context, workers, cycles / tasks)),
                       .scratch = ledger,
                       .variant = name_of(isa_of(context))};
  }

  ConvCol2im(const Problem& p, const Plan& plan, Device& device)
      : p_(p), plan_(plan), product_(plan.product, device), epilogue_(p, {{0, 1, 2, 3}, {4}}, kernels_for(device)) {}

  void run(const Args& args, Queue& queue) const {
    for (int64_t image = 0; image < p_.batch(); ++image) {
      product_.run(args, queue, image);
      plan_.workers.run([&](int64_t task, int /*worker*/) { add_terms(args, image, task); });
    }
    epilogue_.clear_padding(args);
  }

 private:
  void add_terms(const Args& args, int64_t image, int64_t task) const {
    const WindowAxis& w = p_.window[2];
    const int64_t height = p_.window[1].in;
    const int64_t lines = p_.window[0].in * height;
    const int64_t line = task / div_up(w.in, plan_.span);
    const int64_t x = task % div_up(w.in, plan_.span) * plan_.span;
    const int64_t taps = p_.window.taps();
    alignas(64) float values[kMostSpanPixels];
    const Floats sums{values, 0, 1, std::min(plan_.span, w.in - x)};
    for (int64_t channel = 0; channel < p_.dst.size(1); ++channel) {
      const float* terms = args[plan_.terms].as<float>() + channel * p_.window.out_pixels() * taps;
      std::fill_n(values, round_up(sums.columns, kMostLanes), 0.F);
      for_each_cover(p_.window, line / height, line % height, [&](const Cover& cover) {
        add_line(terms + cover.first_window * taps + cover.first_tap, x, sums);
      });
      epilogue_.finish(args, sums, (image * p_.dst.size(1) + channel) * lines + line, x);
    }
  }

  // Adds one line of taps of each window in a line to the sums, which are those of the pixels from `x` on.
  void add_line(const float* terms, int64_t x, const Floats& sums) const {
    const WindowAxis& w = p_.window[2];
    const int64_t taps = p_.window.taps();
    const WindowAxis within_span{sums.columns, w.out, w.taps, w.stride, w.step, w.pad + x};
    const auto [first, end] = readers_of(w, x, x + sums.columns - 1, w.extent() - 1);
    for (int64_t window = first; window < end; ++window) {
      const Taps inside(within_span, window);
      for (int64_t t = inside.begin; t < inside.end; ++t)
        sums.data[inside.origin + t * w.step] += terms[window * taps + t];
    }
  }

  const Problem& p_;
  const Plan plan_;
  const NestedPrimitive product_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation conv_col2im() { return describe<ConvCol2im>("col2im"); }

}  // namespace anydnn::impl::cpu
