// The gradient of the weights in tf32, on Hopper's tensor cores.
//
// wgmma reads tf32 only with K innermost, and here K counts the batch and the pixels. TMA cannot start a line at any
// pixel, as a tap would need. So both images are copied with their batch innermost, and a tap moves by whole lines.
#include <numeric>

#include "gpu/common/conv/conv_source.hpp"
#include "gpu/cuda/gemm/hopper/hopper_kernel.hpp"

namespace anydnn::impl::cuda {
namespace {

class ConvWeightsByTaps : public HopperKernel {
 public:
  using Problem = ConvBackwardWeightsProblem;

  static Answer<Plan> plan(Problem& given, const PlanContext& device) {
    if (const auto refusal = check_for_tensor_cores(given, device, true)) return *refusal;
    if (given.src.type != DataType::f32) return decline("src is {}; it takes f32", given.src.type);
    if (given.src.elements() / given.src.size(0) > kMaxInt32)
      return decline("an image of src {} has 2^31 elements or more", given.src.sizes());
    given.settle_layouts();
    const auto gemm = std::make_shared<Gemm>(given);
    auto& p = static_cast<Problem&>(*gemm->results);
    const int k_bytes = k_bytes_for(p.src.size(0));
    stage(*gemm, ANYDNN_ARG_SRC, p.src, k_bytes, device);
    stage(*gemm, ANYDNN_ARG_DIFF_DST, p.diff_dst, k_bytes, device);
    if (!p.dst.is_plain()) gemm->staging.copy_out(p, p.dst.laid_out(weights_channels_last_order()), device);
    gemm->shape = shape_of(p, k_bytes);
    if (const auto refusal = check_counts(*gemm)) return *refusal;
    std::vector<Offer<Plan>> offers;
    offer(gemm, {k_bytes}, device, offers);
    if (offers.empty()) return decline("no tiling fits");
    return offers;
  }

  ConvWeightsByTaps(const Problem& /*problem*/, const Plan& plan, Device& device)
      : HopperKernel(plan, gpu::window_source("gpu/cuda/conv/conv_weights_by_taps.cu", problem_of(plan)),
                     "conv_weights_by_taps", factors_of(plan), device) {}

 private:
  static const Problem& problem_of(const Plan& plan) { return static_cast<const Problem&>(*plan.gemm->results); }

  // Returns the longest K block that divides the batch, since TMA is slow on lines that run past its end. Failing that,
  // it is the longest of which at most a quarter is wasted, or else the shortest.
  static int k_bytes_for(int64_t batch) {
    const int64_t bytes = batch * size_of(DataType::f32);
    if (bytes % 32 == 0) return static_cast<int>(std::gcd(bytes, 128));
    for (const int k_bytes : {128, 64}) {
      if (4 * bytes >= 3 * round_up(bytes, k_bytes)) return k_bytes;
    }
    return 32;
  }

  static void stage(Gemm& gemm, int id, Tensor& image, int k_bytes, const PlanContext& device) {
    if (suits_tma(image, 0) && joint_stride(image, {2, 3, 4})) return;
    // The copy keeps the order of the other axes, which makes it the transpose of one matrix.
    const Order order = has_inside(image, 1) ? Order{2, 3, 4, 1, 0} : Order{1, 2, 3, 4, 0};
    gemm.staging.copy_in(id, image, in_aligned_lines(image, order, k_bytes), gemm.results->aligned, device);
  }

  static GemmShape shape_of(const Problem& p, int k_bytes) {
    GemmShape s;
    s.type = p.src.type;
    s.rows = p.group_oc();
    s.columns = s.neighbours = p.group_ic();
    s.groups = p.groups();
    s.layers = p.window.taps();
    s.is_layered = s.is_matmul_like = s.k_may_be_empty = true;
    s.has_fixed_k = false;
    // The pixels take the place of the taps in K, and the batch that of the channels.
    s.taps = static_cast<double>(p.window.out_pixels());
    s.channels = p.src.size(0);
    // The score takes a line that runs past the end of the batch for a misaligned one.
    if (s.channels * size_of(s.type) % k_bytes != 0) s.a_alignment = s.b_alignment = kVectorBytes;
    s.axis = 2;
    s.row_axes = {0, 1, 2, 3, 4, 5};
    s.a_bytes = static_cast<double>(p.diff_dst.span_bytes());
    s.b_bytes = static_cast<double>(p.src.span_bytes());
    return s;
  }

  static std::vector<Factor> factors_of(const Plan& plan) {
    const auto map = [&](const Tensor& image, int lines) {
      const int64_t pixels = image.size(2) * image.size(3) * image.size(4);
      return TensorMapper::boxes(image.type, {{{image.size(0), 1, plan.block_k()},
                                               {pixels, joint_stride(image, {2, 3, 4}).value(), 1},
                                               {image.size(1), image.stride(1), lines}}});
    };
    const Problem& p = problem_of(plan);
    return {{ANYDNN_ARG_DIFF_DST, map(p.diff_dst, plan.a_box())}, {ANYDNN_ARG_SRC, map(p.src, plan.b_box())}};
  }
};

}  // namespace

Implementation conv_weights_by_taps() { return describe<ConvWeightsByTaps>("wgmma_taps"); }

}  // namespace anydnn::impl::cuda
