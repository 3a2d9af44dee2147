#include "gpu/cuda/conv/conv_gemm.hpp"

#include <bit>
#include <numeric>

#include "gpu/common/conv/conv_source.hpp"
#include "gpu/cuda/conv/conv_rewrites.hpp"
#include "gpu/cuda/gemm/tensor_map.hpp"

namespace anydnn::impl::cuda {
namespace {

using Pass = ConvGemm::Pass;

// The input channels of a tap are one box of TMA, or several.
constexpr int64_t kBoxChannels = 64;
constexpr int64_t kCacheLineBytes = 128;

int64_t phases_of(const Window& w) { return w[0].stride * w[1].stride * w[2].stride; }

// A strided window may skip most of the image.
double touched_bytes(const ConvProblem& layer) {
  double bytes = bytes_of(layer.src);
  for (const WindowAxis& a : layer.window.axes)
    bytes *= std::min(1., static_cast<double>(a.taps) / static_cast<double>(a.stride));
  return bytes;
}

// Returns the alignment in bytes of the tensor's lines. If loads also start inside a line, `distance` is the number of
// elements between those starts.
int64_t alignment_of_lines(const Tensor& tensor, int inner, int64_t distance = 0) {
  for (int d = 0; d < tensor.rank(); ++d) {
    if (d != inner && tensor.size(d) > 1) distance = std::gcd(distance, tensor.stride(d));
  }
  return std::gcd(kCacheLineBytes, distance * size_of(tensor.type));
}

// Pads the lines of the weights, because TMA is much slower on lines that straddle cache lines.
Tensor in_cache_lines(const Tensor& weights, const Order& order) {
  const auto bytes = static_cast<uint64_t>(weights.size(order.back()) * size_of(weights.type));
  return in_aligned_lines(weights, order, std::clamp<int64_t>(std::bit_ceil(bytes), kVectorBytes, kCacheLineBytes));
}

class Lowering {
 public:
  Lowering(const Problem& problem, Pass pass, bool use_tma, const PlanContext& device, bool stores_pixels = false)
      : start_(problem), use_tma_(use_tma), device_(device) {
    start_.pass = pass;
    start_.stores_pixels = stores_pixels;
    start_.prepare_zero_points(device);
    Problem& p = *start_.results;
    if (pass == Pass::weights && !p.dst.is_plain())
      start_.staging.copy_out(p, p.dst.laid_out(weights_channels_last_order()), device);
    if (pass != Pass::weights && !has_inside(p.dst, 1) && !stores_pixels)
      start_.staging.copy_out(p, in_aligned_lines(p.dst, channels_last_order(5)), device);
    start_.layer.aligned = p.aligned;
    start_.layer.src = p.src;
    start_.layer.dst = p.dst;
    // The width of the kernel's indices depends on the operands.
    if (pass != Pass::weights) start_.layer.epilogue = p.epilogue;
  }

  ConvProblem& layer() { return start_.layer; }

  // Adds the problem as it is, or rewritten. Returns false if the rewrite does not apply.
  bool add(ConvRewrite rewrite = nullptr) {
    const auto gemm = std::make_shared<ConvGemm>(start_);
    if (rewrite != nullptr && !rewrite(*gemm, device_)) return false;
    if (gemm->stores_pixels) gemm->suffix += ":direct";
    gemm->shape.type = gemm->layer.src.type;
    gemm->shape.groups = gemm->layer.groups();
    stage_image(*gemm, ANYDNN_ARG_SRC, gemm->layer.src, false);
    gemm->pass == Pass::weights ? finish_gradient(*gemm) : finish_convolution(*gemm);
    gemms.push_back(gemm);
    if (use_tma_ && gemm->pass == Pass::weights && !has_inside(gemm->results->dst, 2)) add_reordered(*gemm);
    return true;
  }

  ConvGemms gemms;

 private:
  // The lanes are slow to scatter a gradient, so it may rather be computed with its input channels inside, and
  // reordered.
  void add_reordered(const ConvGemm& scattered) {
    const auto gemm = std::make_shared<ConvGemm>(scattered);
    gemm->results = scattered.results->clone();
    gemm->staging.copy_out(*gemm->results, gemm->results->dst.laid_out(weights_channels_last_order()), device_);
    gemm->suffix += ":reordered";
    gemms.push_back(gemm);
  }

  void stage_image(ConvGemm& gemm, int id, Tensor& image, bool as_matrix) const {
    const bool suits =
        use_tma_ ? suits_tma(image, 1) && (!as_matrix || joint_stride(image, {0, 2, 3, 4})) : has_inside(image, 1);
    if (!suits)
      gemm.staging.copy_in(id, image, in_aligned_lines(image, channels_last_order(5)), gemm.layer.aligned, device_);
  }

  // Tells whether the kernel can read the weights with this channel axis innermost.
  bool suits(const Tensor& weights, int axis) const {
    if (!use_tma_) return has_inside(weights, axis);
    return suits_tma(weights, axis) && joint_stride(weights, {3, 4, 5}) && joint_stride(weights, {0, 3 - axis});
  }

  void finish_convolution(ConvGemm& gemm) const {
    ConvProblem& layer = gemm.layer;
    GemmShape& s = gemm.shape;
    const bool is_forward = gemm.pass == Pass::forward;
    const int k_axis = is_forward ? 2 : 1;
    s.columns = layer.weights.size(3 - k_axis);
    s.channels = layer.weights.size(k_axis);
    // In the backward pass, the weights of the forward pass are N-major. TMA loads those in whole boxes, which must not
    // reach into the next group.
    const bool may_cross = !is_forward && !is_integer(s.type) &&
                           (!use_tma_ || (is_half(s.type) && (s.groups == 1 || s.channels % kBoxChannels == 0)));
    s.b_mn_major[0] = may_cross && !suits(layer.weights, k_axis);
    if (const int inner = s.b_mn_major[0] ? 2 : k_axis; !suits(layer.weights, inner)) {
      gemm.staging.copy_in(ANYDNN_ARG_WEIGHTS, layer.weights,
                           in_cache_lines(layer.weights, {0, 3 - inner, 3, 4, 5, inner}), layer.aligned, device_);
    }
    s.layers = is_forward ? 1 : phases_of(layer.window);
    s.is_layered = s.has_phases = s.k_may_be_empty = s.layers > 1;
    s.rows = is_forward ? layer.pixels() : layer.batch() * window_of_phases(layer.window).out_pixels();
    s.taps = static_cast<double>(layer.window.taps()) / static_cast<double>(s.layers);
    s.neighbours = std::min(s.columns, gemm.results->dst.size(1));
    s.row_axes = {0, 2, 3, 4};
    s.is_matrix = !s.has_phases && !gemm.constants.contains("PHASES_AS_CHANNELS");
    s.a_bytes = is_forward ? touched_bytes(layer) : bytes_of(layer.src);
    s.b_bytes = bytes_of(layer.weights);
    s.a_alignment = alignment_of_lines(layer.src, 1, s.groups > 1 ? s.channels : 0);
    s.b_alignment = alignment_of_lines(layer.weights, s.b_mn_major[0] ? 2 : k_axis);
  }

  void finish_gradient(ConvGemm& gemm) const {
    ConvProblem& layer = gemm.layer;
    GemmShape& s = gemm.shape;
    stage_image(gemm, ANYDNN_ARG_DIFF_DST, layer.dst, true);
    const int64_t tap_columns = round_up(layer.group_ic(), use_tma_ ? kBoxChannels : 1);
    s.rows = layer.group_oc();
    s.columns = layer.window.taps() * tap_columns;
    s.channels = layer.pixels();
    s.has_fixed_k = false;
    s.is_matmul_like = s.a_mn_major = s.b_mn_major[0] = true;
    s.axis = 2;
    s.neighbours = gemm.results->dst.size(2);
    s.row_axes = {0, 1, 2, 3, 4, 5};
    s.a_bytes = bytes_of(layer.dst);
    s.b_bytes = touched_bytes(layer);
  }

  ConvGemm start_;
  bool use_tma_;
  const PlanContext& device_;
};

// Lowers a pass that writes an image, with these `add_forms`. If the image has its pixels innermost, each form comes
// twice: with a copy from channels last, and with stores straight from the accumulators.
template <class Convolution, class AddForms>
ConvGemms lower_to_image(const Convolution& p, Pass pass, bool use_tma, const PlanContext& device, AddForms add_forms) {
  // The pixels of a phase are no neighbours.
  const bool may_store_pixels =
      !has_inside(p.dst, 1) && has_inside(p.dst, 4) && (pass == Pass::forward || phases_of(p.window) == 1);
  ConvGemms gemms;
  for (const bool stores_pixels : {false, true}) {
    if (stores_pixels && !may_store_pixels) continue;
    Lowering lowering(p, pass, use_tma, device, stores_pixels);
    lowering.layer().weights = p.weights;
    lowering.layer().window = p.window;
    add_forms(lowering);
    gemms.insert(gemms.end(), lowering.gemms.begin(), lowering.gemms.end());
  }
  return gemms;
}

}  // namespace

std::string ConvGemm::entry(const char* instruction) const {
  return fmt::format("conv_{}{}", std::array{"", "phases_", "weights_"}.at(static_cast<size_t>(pass)), instruction);
}

gpu::Source ConvGemm::source(const char* instruction) const {
  gpu::Source result = gpu::conv_source(fmt::format("gpu/cuda/conv/{}.cu", entry(instruction)).c_str(), layer);
  for (const auto& [name, value] : constants) result.define(name, value);
  for (const auto& [name, value] : sizes) result.pass(name, value);
  if (pass == Pass::phases) gpu::pass_phase_sizes(result, layer.window);
  if (pass == Pass::weights) result.pass_divisor("tap_columns", shape.columns / layer.window.taps() / shape.box_taps);
  return result;
}

ConvGemms lower(ConvProblem& p, bool use_tma, const PlanContext& device) {
  // In training, weights keep the layout of their gradient.
  if (p.weights.any && use_tma && p.prop == prop_kind::forward_inference && p.group_ic() * size_of(p.weights.type) > 32)
    p.weights = in_cache_lines(p.weights, weights_channels_last_order());
  p.settle_layouts();
  return lower_to_image(p, Pass::forward, use_tma, device, [&](Lowering& lowering) {
    if (!use_tma || !lowering.add(pack_stem)) lowering.add();
    lowering.add(merge_groups);
  });
}

ConvGemms lower(ConvBackwardDataProblem& p, bool use_tma, const PlanContext& device) {
  p.settle_layouts();
  return lower_to_image(p, Pass::phases, use_tma, device, [](Lowering& lowering) {
    for (const ConvRewrite rewrite : {ConvRewrite(), merge_groups, phases_as_channels}) lowering.add(rewrite);
  });
}

ConvGemms lower(ConvBackwardWeightsProblem& p, bool use_tma, const PlanContext& device) {
  p.settle_layouts();
  Lowering lowering(p, Pass::weights, use_tma, device);
  lowering.layer().weights = p.dst;
  lowering.layer().dst = p.diff_dst;
  lowering.layer().window = p.window;
  if (!lowering.add(pack_stem) || !use_tma) lowering.add();
  lowering.add(merge_groups);
  return lowering.gemms;
}

Window window_of_phases(const Window& window) {
  Window result;
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& a = window[i];
    const int64_t before = std::max<int64_t>(a.extent() - 1 - a.pad, 0) / a.stride;
    result.axes[i] = {
        .in = a.out, .out = div_up(a.in, a.stride), .taps = before + div_up(a.pad, a.stride) + 1, .pad = before};
  }
  return result;
}

}  // namespace anydnn::impl::cuda
