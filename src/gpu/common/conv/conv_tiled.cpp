// Forward convolution and backward data as implicit GEMMs: strict f32 arithmetic, any layout, no scratchpad.
#include <numeric>

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/conv/conv_source.hpp"
#include "gpu/common/gemm/tiled_gemm.hpp"

namespace anydnn::impl::gpu {
namespace {

// Rows are pixels, and neighbouring ones need not be neighbours in memory.
PanelAccess image_access(const Tensor& image, int64_t channels, bool aligned) {
  return {innermost_axis(image) == 1 ? PanelAccess::along_k : PanelAccess::line_each,
          quad_vector_width(image, {1, channels}, aligned)};
}

// Tells whether each four taps along W are one aligned vector of the weights and of src, as in the patches of a ViT.
bool has_quads_of_taps(const ConvProblem& p) {
  const WindowAxis& w = p.window[2];
  return w.step == 1 && w.stride % 4 == 0 && w.pad % 4 == 0 && quad_vector_width(p.src, {4, w.in}, p.aligned) == 4 &&
         quad_vector_width(p.weights, {5, w.taps}, p.aligned) == 4;
}

struct Forward {
  using Problem = ConvProblem;
  static constexpr const char* kEntry = "conv_tiled";

  static int64_t channels(const Problem& p) { return p.group_oc(); }
  // Returns the GEMM of one image.
  static GemmShape shape(const Problem& p) {
    return {p.window.out_pixels(), channels(p), p.group_ic() * p.window.taps(), p.groups()};
  }

  static Source source(const Problem& p, const GemmTiling& t, GemmAccess& access) {
    const bool taps_inside = p.window.taps() > 1 && innermost_axis(p.weights) > 2 && innermost_axis(p.src) != 1;
    const int64_t contiguous_k = taps_inside ? 1 : p.group_ic();
    access.panels = {image_access(p.src, contiguous_k, p.aligned),
                     PanelAccess::to(p.weights, {1, p.group_oc()}, {2, contiguous_k}, p.aligned)};
    if (taps_inside && has_quads_of_taps(p)) access.panels = {{PanelAccess::along_k, 4}, {PanelAccess::along_k, 4}};
    access.whole_k_steps = shape(p).size_k % t.k_step() == 0;
    return conv_source("gpu/common/conv/conv_tiled.cl", p).define("TAPS_INSIDE", taps_inside);
  }
};

struct BackwardData {
  using Problem = ConvBackwardDataProblem;
  static constexpr const char* kEntry = "conv_backward_tiled";

  static int64_t channels(const Problem& p) { return p.group_ic(); }
  // Of one image. Each phase is a product, and K is their mean.
  static GemmShape shape(const Problem& p) {
    int64_t rows = 1;
    int64_t phases = 1;
    for (const WindowAxis& a : p.window.axes) {
      rows *= div_up(a.in, a.stride);
      phases *= std::min(a.in, a.stride);
    }
    return {rows, channels(p), div_up(p.group_oc() * p.window.taps(), phases), p.groups() * phases};
  }

  static Source source(const Problem& p, const GemmTiling& t, GemmAccess& access) {
    access.panels = {image_access(p.src, p.group_oc(), p.aligned),
                     PanelAccess::to(p.weights, {2, p.group_ic()}, {1, p.group_oc()}, p.aligned)};
    access.whole_k_steps = p.group_oc() % t.k_step() == 0;
    Source source = conv_source("gpu/common/conv/conv_backward_tiled.cl", p);
    for (int i = 0; i < 3; ++i) {
      const WindowAxis& a = p.window[i];
      source.define(fmt::format("PERIOD_{}", "DHW"[i]), a.stride / std::gcd(a.stride, a.step));
      source.define(fmt::format("PHASES_{}", "DHW"[i]), std::min(a.in, a.stride));
    }
    pass_phase_sizes(source, p.window);
    return source;
  }
};

template <class Direction>
class ConvTiled {
 public:
  using Problem = typename Direction::Problem;
  using Plan = GemmTiling;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (is_integer(p.src.type)) return decline("src is {}; it takes floating-point types", p.src.type);
    p.settle_layouts();
    if (has_padding_from(p.dst, 2)) {
      return decline("dst {} has padding on a spatial axis", p.dst);
    }
    const GemmShape shape = padded_shape(p);
    constexpr double kGatheringFactor = 1.15;  // Without the channels innermost, loads and stores take single elements.
    const double gathering = innermost_axis(p.src) == 1 ? 1 : kGatheringFactor;
    std::vector<Offer<Plan>> offers;
    for (const GemmTiling& t : gemm_tilings(shape, device)) {
      offers.push_back({.plan = t,
                        .us = gathering * t.us(shape, p.argument_bytes(), device),
                        .variant = t.name(),
                        .needs_alignment = p.aligned});
    }
    if (offers.empty()) return no_gemm_tiling(device);
    return offers;
  }

  ConvTiled(const Problem& p, const Plan& t, impl::Device& device) : p_(p) {
    const GemmShape shape = padded_shape(p);
    GemmAccess access{p.src.type, p.weights.type};
    access.dst_vector_width = quad_vector_width(p.dst, {1, Direction::channels(p)}, p.aligned);
    access.longest_k = p.weights.elements() / p.dst.size(1);
    access.dst_by_row = innermost_axis(p.dst) != 1;
    Source source = Direction::source(p, t, access);
    define_gemm(source.pass("rows", Direction::shape(p).rows * p.dst.size(0)), shape, t, access);
    emit_epilogue(source, p.epilogue, p.dst,
                  {.axis = 1, .vector_width = access.dst_vector_width, .aligned = p.aligned});
    kernel_ = SizedKernel(device, source, Direction::kEntry, {t.tiles(shape), t.threads()});
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST]);
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
  }

 private:
  // Returns the GEMM of all images, with dst's padding.
  static GemmShape padded_shape(const Problem& p) {
    GemmShape shape = Direction::shape(p);
    shape.rows *= p.dst.axes[0].padded;
    shape.columns += p.dst.axes[1].padded - p.dst.size(1);
    return shape;
  }

  const Problem& p_;
  SizedKernel kernel_;
};

}  // namespace

Implementation conv_tiled() { return describe<ConvTiled<Forward>>("conv_tiled"); }
Implementation conv_backward_tiled() { return describe<ConvTiled<BackwardData>>("conv_backward_tiled"); }

}  // namespace anydnn::impl::gpu
