#include "common/problems/pooling.hpp"

#include <bit>

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

Tensor workspace_of(const PoolingProblem& p) { return p.workspace(); }
Tensor workspace_of(const PoolingBackwardProblem& p) { return p.workspace; }

bool is_exact_s32(const Problem& p) {
  return p.alg == algorithm::pooling_max && p.src.type == DataType::s32 && p.dst.type == DataType::s32 &&
         p.epilogue.steps.empty();
}

// Defines the window. That of global pooling changes with the image, so its taps are launch arguments.
Window define_pooling_window(Source& source, Window window) {
  const bool is_whole_image = std::ranges::all_of(
      window.axes, [](const WindowAxis& a) { return a.out == 1 && a.taps == a.in && a.step == 1 && a.pad == 0; });
  source.define("WHOLE_IMAGE", is_whole_image)
      .define("LONG_SUMS", window.taps() > kLongestChain)
      .pass("taps", window.taps());
  for (int i = 0; i < 3; ++i) {
    WindowAxis& axis = window.axes.at(i);
    source.pass_divisor(fmt::format("taps_{}", "DHW"[i]), axis.taps);
    if (is_whole_image) axis.taps = axis.stride = 1;
  }
  define_window(source, window);
  return window;
}

template <class Pass>
class Pooling {
 public:
  using Problem = Pass;
  static constexpr bool kIsBackward = std::is_same_v<Pass, PoolingBackwardProblem>;
  struct Plan {
    int vector_width;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const Tensor workspace = workspace_of(p);
    const int vector_width =
        is_exact_s32(p) ? 1 : vector_length({&p.src, &p.dst, workspace ? &workspace : &p.dst}, 1, p.aligned);
    const double operations =
        8. * static_cast<double>((kIsBackward ? p.src : p.dst).elements()) * static_cast<double>(p.window.taps());
    return Offer<Plan>{.plan = {vector_width},
                       .us = roofline_us(device, operations / device.f32_rate, p.argument_bytes()),
                       .needs_alignment = p.aligned};
  }

  Pooling(const Problem& p, const Plan& plan, impl::Device& device) : p_(p), has_workspace_(workspace_of(p)) {
    Source source(kIsBackward ? "gpu/common/pool/pooling_backward.cl" : "gpu/common/pool/pooling.cl");
    const Window window = define_pooling_window(source, p.window);
    Walk walk = walk_in_memory_order(p.dst, plan.vector_width);
    const auto cell = [&](int axis) { return window[axis - 2].stride == 2 && p.dst.block_size(axis) == 1 ? 2 : 1; };
    for (Digit& digit : walk) {
      if (kIsBackward && digit.axis > 2 && cell(digit.axis) == 2)
        digit.count = div_up(digit.count + p.window[digit.axis - 2].pad % 2, 2);
    }
    const Grid grid = thread_each(length_of(walk), device.info());
    source.define("THREADS", grid.threads).define("VEC", plan.vector_width).pass("count", length_of(walk));
    if (kIsBackward) source.define("CELL_H", cell(3)).define("CELL_W", cell(4));
    source.define("EXACT_S32", is_exact_s32(p));
    source.define("MAXIMUM", p.alg == algorithm::pooling_max);
    source.define("COUNT_PADDING", p.alg == algorithm::pooling_avg_include_padding);
    source.define("LOWEST_BITS", std::bit_cast<uint32_t>(static_cast<float>(lowest_value(p.dst.type))));
    define_index_type(source, p);
    define_tensor(source, "src", p.src);
    define_tensor(source, "dst", p.dst);
    if (has_workspace_) define_tensor(source, "workspace", workspace_of(p));
    define_padding(source, p.dst);
    define_walk(source, walk);
    emit_epilogue(source, p.epilogue, p.dst, {.axis = 1, .vector_width = plan.vector_width, .aligned = p.aligned});
    kernel_ = SizedKernel(device, source, kIsBackward ? "pooling_backward" : "pooling", grid);
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST],
                      has_workspace_ ? args[ANYDNN_ARG_WORKSPACE] : Buffer{});
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
  }

 private:
  const Problem& p_;
  bool has_workspace_;
  SizedKernel kernel_;
};

}  // namespace

Implementation pooling() { return describe<Pooling<PoolingProblem>>("pooling"); }
Implementation pooling_backward() { return describe<Pooling<PoolingBackwardProblem>>("pooling_backward"); }

}  // namespace anydnn::impl::gpu
