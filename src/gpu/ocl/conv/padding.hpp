// Some kernels write only a tensor's own elements. This adds a launch that writes the zeros of a blocked layout's
// padding.
#pragma once

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::ocl {

class PaddingEraser {
 public:
  PaddingEraser(const Problem& p, Device& device) : count_(p.dst.padded_elements()) {
    if (!p.dst.is_padded()) return;
    const int threads = gpu::usual_threads(device.info());
    grid_ = {div_up(count_, threads), threads};
    gpu::Source source("gpu/ocl/conv/clear_padding.cl");
    source.define("THREADS", threads);
    define_index_type(source, p);
    define_tensor(source, "dst", p.dst);
    define_padding(source, p.dst);
    define_walk(source, gpu::walk_in_memory_order(p.dst));
    kernel_ = build(device, source, "clear_padding");
  }

  void run(const Args& args, Queue& queue) const {
    if (kernel_) kernel_->launch(queue, grid_, gpu::KernelArgs(args[ANYDNN_ARG_DST], count_));
  }

  static double estimate_us(const Problem& p, const DeviceInfo& device) {
    return p.dst.is_padded() ? roofline_us(device, 0, static_cast<double>(p.dst.span_bytes())) : 0;
  }

 private:
  int64_t count_;
  gpu::Grid grid_;
  gpu::KernelPtr kernel_;
};

}  // namespace anydnn::impl::ocl
