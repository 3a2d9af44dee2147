#include <numeric>

#include "common/core/implementation.hpp"
#include "common/problems/image_filters.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

class Resampling {
 public:
  using Problem = ResamplingProblem;
  struct Plan {};

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    return Offer<Plan>{
        .plan = {}, .us = roofline_us(device, 0, 1.2 * p.argument_bytes()), .needs_alignment = p.aligned};
  }

  Resampling(const Problem& p, const Plan& /*plan*/, impl::Device& device) : p_(p) {
    const int axis = innermost_axis(p.dst);
    const int shared_width = axis == 1 ? vector_length({&p.src, &p.dst}, axis, p.aligned) : 1;
    constexpr int kMostPixels = 4;  // Each of a vector's pixels finds its inputs anew.
    const int vector_width =
        shared_width > 1 ? shared_width : std::min(vector_length({&p.dst}, axis, p.aligned), kMostPixels);
    Walk walk = walk_in_memory_order(p.dst, vector_width);
    const bool has_strips = suits_strips(p, axis);
    const int64_t planes =
        has_strips ? std::gcd<int64_t>(p.dst.size(1), kStripPlanes) : planes_of(p, axis, vector_width);
    std::ranges::find(walk, 1, &Digit::axis)->count /= planes;
    if (has_strips)
      *std::ranges::find(walk, kHeight, &Digit::axis) = {kHeight, div_up(p.dst.size(kHeight), kStripRows), kStripRows};
    const Grid grid = thread_each(length_of(walk), device.info());

    Source source(has_strips ? "gpu/common/resampling/upsampling_strips.cl" : "gpu/common/resampling/resampling.cl");
    source.define("STRIP_ROWS", kStripRows);
    source.define("THREADS", grid.threads)
        .define("AXIS", axis)
        .define("VEC", vector_width)
        .define("SHARES_PIXEL", shared_width > 1);
    source.define("BACKWARD", p.is_backward()).define("LINEAR", p.is_linear()).pass("count", length_of(walk));
    source.define("PLANES", planes).pass("plane_step", p.dst.size(1) / planes);
    int64_t largest_place = 0;
    for (int d = 2; d < 5; ++d) {
      const char name = "DHW"[d - 2];
      source.define(fmt::format("RESIZES_{}", name), !p.src.axes[d].implied);
      source.pass_divisor(fmt::format("twice_inputs_{}", name), 2 * p.inputs_along(d));
      source.pass_divisor(fmt::format("twice_outputs_{}", name), 2 * p.outputs_along(d));
      largest_place = std::max(largest_place, (2 * p.inputs_along(d) + 4) * p.outputs_along(d));
    }
    define_index_type(source, p, largest_place);
    define_tensor(source, "src", p.src);
    define_tensor(source, "dst", p.dst);
    define_padding(source, p.dst);
    define_walk(source, walk);
    emit_epilogue(source, p.epilogue, p.dst, {.axis = axis, .vector_width = vector_width, .aligned = p.aligned});
    kernel_ = SizedKernel(device, source, "resampling", grid);
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST]);
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
  }

 private:
  static constexpr int kHeight = 3;
  static constexpr int kWidth = 4;
  static constexpr int kStripRows = 6;
  static constexpr int kStripPlanes = 2;

  static bool suits_strips(const Problem& p, int axis) {
    const bool is_2d = p.src.axes[2].implied && !p.src.axes[kHeight].implied;
    const bool has_plain_rows =
        axis == kWidth && p.src.is_plain() && p.src.stride(kWidth) == 1 && p.dst.is_plain() && !p.dst.is_padded();
    return p.is_linear() && !p.is_backward() && is_2d && has_plain_rows &&
           p.outputs_along(kHeight) >= p.inputs_along(kHeight);
  }

  // Returns into how many equal parts the channels are cut. Where they are innermost, each part fills a line of the
  // cache.
  static int64_t planes_of(const Problem& p, int axis, int vector_width) {
    constexpr int64_t kLineBytes = 128;
    const int64_t unit = axis == 1 ? std::max<int64_t>(vector_width, kLineBytes / size_of(p.dst.type)) : 1;
    if (!p.dst.is_plain() || p.dst.is_padded() || p.dst.size(1) % unit != 0) return 1;
    // A thread finds its pixels' inputs once for all its planes, which matters most where that takes longest.
    const int64_t most_planes = axis != 1 && p.is_linear() ? 8 : 4;
    return std::gcd(p.dst.size(1) / unit, most_planes);
  }

  const Problem& p_;
  SizedKernel kernel_;
};

}  // namespace

Implementation resampling() { return describe<Resampling>("resampling"); }

}  // namespace anydnn::impl::gpu
