// The gradient of the weights in tf32, on Hopper's tensor cores, as one matrix product for each tap.
//
// wgmma reads tf32 only with K innermost, and here K counts the batch and the pixels. TMA cannot start a line at any
// pixel, as a tap would need. There are two ways around that:
//
// - wgmma_taps copies both images with their batch innermost, so that a tap moves by whole lines.
// - wgmma_rows, for small batches, keeps the width innermost, and copies src once for each tap along it.
#include <numeric>

#include "gpu/common/conv/conv_source.hpp"
#include "gpu/cuda/gemm/hopper/hopper_kernel.hpp"

namespace anydnn::impl::cuda {
namespace {

using Gradient = ConvBackwardWeightsProblem;

std::optional<Decline> check_kind(const Gradient& p, const PlanContext& device) {
  if (auto refusal = check_for_tensor_cores(p, device, true)) return refusal;
  if (p.src.type != DataType::f32) return decline("src is {}; it takes f32", p.src.type);
  if (p.src.elements() / p.src.size(0) > kMaxInt32)
    return decline("an image of src {} has 2^31 elements or more", p.src.sizes());
  return std::nullopt;
}

// Returns the longest K block that divides the innermost axis, since TMA is slow on lines that run past its end.
// Failing that, it is the longest of which at most a quarter is wasted, or else the shortest.
int k_bytes_for(int64_t length) {
  const int64_t bytes = length * size_of(DataType::f32);
  if (bytes % 32 == 0) return static_cast<int>(std::gcd(bytes, 128));
  for (const int k_bytes : {128, 64}) {
    if (4 * bytes >= 3 * round_up(bytes, k_bytes)) return k_bytes;
  }
  return 32;
}

// The innermost axis of the images has this `length`, and takes the place of the channels in K. Their other axes take
// that of the taps.
Answer<HopperGemm> offers_for(const std::shared_ptr<Gemm>& gemm, int64_t length, double src_bytes,
                              const PlanContext& device) {
  auto& p = static_cast<Gradient&>(*gemm->results);
  if (!p.dst.is_plain()) gemm->staging.copy_out(p, p.dst.laid_out(weights_channels_last_order()), device);
  const int k_bytes = k_bytes_for(length);
  GemmShape& s = gemm->shape;
  s.type = p.src.type;
  s.rows = p.group_oc();
  s.columns = s.neighbours = p.group_ic();
  s.groups = p.groups();
  s.layers = p.window.taps();
  s.is_layered = s.is_matmul_like = s.k_may_be_empty = true;
  s.has_fixed_k = false;
  const int64_t lines = p.src.size(0) * p.window.out_pixels() / length;
  s.taps = static_cast<double>(lines);
  s.channels = length;
  // The score takes a line that runs past the end of that axis for a misaligned one.
  if (length * size_of(s.type) % k_bytes != 0) s.a_alignment = s.b_alignment = kVectorBytes;
  s.axis = 2;
  s.row_axes = {0, 1, 2, 3, 4, 5};
  s.a_bytes = static_cast<double>(p.diff_dst.span_bytes());
  s.b_bytes = src_bytes;
  if (const auto refusal = check_counts(*gemm)) return *refusal;
  std::vector<Offer<HopperGemm>> offers;
  HopperKernel::offer(gemm, {k_bytes}, device, offers);
  if (offers.empty()) return decline("no tiling fits");
  return offers;
}

const Gradient& problem_of(const HopperGemm& plan) { return static_cast<const Gradient&>(*plan.gemm->results); }

class ConvWeightsByTaps : public HopperKernel {
 public:
  using Problem = Gradient;

  static Answer<Plan> plan(Problem& given, const PlanContext& device) {
    if (const auto refusal = check_kind(given, device)) return *refusal;
    given.settle_layouts();
    const auto gemm = std::make_shared<Gemm>(given);
    auto& p = static_cast<Problem&>(*gemm->results);
    const int k_bytes = k_bytes_for(p.src.size(0));
    stage(*gemm, ANYDNN_ARG_SRC, p.src, k_bytes, device);
    stage(*gemm, ANYDNN_ARG_DIFF_DST, p.diff_dst, k_bytes, device);
    return offers_for(gemm, p.src.size(0), static_cast<double>(p.src.span_bytes()), device);
  }

  ConvWeightsByTaps(const Problem& /*problem*/, const Plan& plan, Device& device)
      : HopperKernel(plan, gpu::window_source("gpu/cuda/conv/by_taps/conv_weights_by_taps.cu", problem_of(plan)),
                     "conv_weights_by_taps", factors_of(plan), device) {}

 private:
  static void stage(Gemm& gemm, int id, Tensor& image, int k_bytes, const PlanContext& device) {
    if (suits_tma(image, 0) && joint_stride(image, {2, 3, 4})) return;
    // The copy keeps the order of the other axes, which makes it the transpose of one matrix.
    const Order order = has_inside(image, 1) ? Order{2, 3, 4, 1, 0} : Order{1, 2, 3, 4, 0};
    gemm.staging.copy_in(id, image, in_aligned_lines(image, order, k_bytes), gemm.results->aligned, device);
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

class ConvWeightsByRows : public HopperKernel {
 public:
  using Problem = Gradient;

  static Answer<Plan> plan(Problem& given, const PlanContext& device) {
    if (const auto refusal = check_kind(given, device)) return *refusal;
    const WindowAxis& width = given.window[2];
    if (given.window[0] != WindowAxis()) return decline("the window {} has a depth", to_string(given.window));
    if (width.taps > kMostTaps) return decline("the window is {} wide; the limit is {}", width.taps, kMostTaps);
    given.settle_layouts();
    if (!has_inside(given.src, 4)) return decline("src {} does not have its width innermost", given.src);
    const Tensor unfolded = unfolded_src(given);
    if (unfolded.span() > kMaxInt32)
      return decline("src would unfold to {} elements; the limit is 2^31 - 1", unfolded.span());

    const auto gemm = std::make_shared<Gemm>(given);
    auto& p = static_cast<Problem&>(*gemm->results);
    if (!suits_tma(p.diff_dst, 4) || !joint_stride(p.diff_dst, {0, 1}))
      gemm->staging.copy_in(ANYDNN_ARG_DIFF_DST, p.diff_dst, in_aligned_lines(p.diff_dst, row_major_order(5)),
                            p.aligned, device);
    const Slot slot = gemm->staging.ledger.book<float>(unfolded.size(0) * unfolded.size(1) * pitch_of(p));
    const double us = roofline_us(device, 0, 1.1 * (bytes_of(p.src) + bytes_of(unfolded)));
    gemm->staging.prepare({.plan = NestedPlan{given.clone(), build_unfolding}.route(ANYDNN_ARG_DST, slot), .us = us},
                          {{ANYDNN_ARG_SRC, slot}});
    return offers_for(gemm, width.out, bytes_of(unfolded), device);
  }

  ConvWeightsByRows(const Problem& /*problem*/, const Plan& plan, Device& device)
      : HopperKernel(plan, source_of("gpu/cuda/conv/by_taps/conv_weights_by_rows.cu", problem_of(plan)),
                     "conv_weights_by_rows", factors_of(plan), device) {}

 private:
  static constexpr int64_t kMostTaps = 7;  // A thread of unfold_rows.cu holds a vector for each.
  static constexpr int64_t kVectorFloats = kVectorBytes / sizeof(float);

  static int64_t pitch_of(const Problem& p) { return round_up(p.window[2].out, kVectorFloats); }

  // Its axes are the channels of all images, their rows for each tap along W, and the outputs of a row.
  static Tensor unfolded_src(const Problem& p) {
    const Dims sizes{p.src.size(0) * p.src.size(1), p.window[2].taps * p.window[1].in, p.window[2].out};
    return Tensor::strided(sizes, p.src.type, {sizes[1] * pitch_of(p), pitch_of(p), 1});
  }

  static gpu::Source source_of(const char* file, const Problem& p) {
    return gpu::window_source(file, p).pass("images", p.src.size(0));
  }

  static std::unique_ptr<Executable> build_unfolding(const impl::Problem& problem, Device& device) {
    const auto& p = static_cast<const Problem&>(problem);
    const int64_t row_vectors = pitch_of(p) / kVectorFloats;
    const gpu::Grid grid =
        gpu::thread_each(p.src.size(0) * p.src.size(1) * p.window[1].in * row_vectors, device.info());
    gpu::Source source = source_of("gpu/cuda/conv/by_taps/unfold_rows.cu", p);
    source.define("THREADS", grid.threads).pass_divisor("row_vectors", row_vectors);
    source.pass_divisor("rows", p.window[1].in).pass_divisor("channels", p.src.size(1));
    const gpu::SizedKernel kernel(device, source, "unfold_rows", grid);
    return make_executable([kernel](const Args& args, Queue& queue) {
      kernel.launch(queue, gpu::KernelArgs(kernel.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST]));
    });
  }

  static std::vector<Factor> factors_of(const Plan& plan) {
    const auto map = [&](const Tensor& t, int lines) {
      return TensorMapper::boxes(
          t.type, {{{t.size(2), 1, plan.block_k()}, {t.size(1), t.stride(1), 1}, {t.size(0), t.stride(0), lines}}});
    };
    const Problem& p = problem_of(plan);
    const Tensor& gradient = p.diff_dst;
    const Tensor planes =
        Tensor::strided({gradient.size(0) * gradient.size(1), gradient.size(3), gradient.size(4)}, gradient.type,
                        {joint_stride(gradient, {0, 1}).value(), gradient.stride(3), 1});
    return {{ANYDNN_ARG_DIFF_DST, map(planes, plan.a_box())}, {ANYDNN_ARG_SRC, map(unfolded_src(p), plan.b_box())}};
  }
};

}  // namespace

Implementation conv_weights_by_taps() { return describe<ConvWeightsByTaps>("wgmma_taps"); }
Implementation conv_weights_by_rows() { return describe<ConvWeightsByRows>("wgmma_rows"); }

}  // namespace anydnn::impl::cuda
