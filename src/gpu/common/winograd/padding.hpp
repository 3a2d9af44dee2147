// Some kernels write only a tensor's own elements. This adds a launch that writes the zeros of a blocked layout's
// padding.
#pragma once

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

class PaddingEraser {
 public:
  PaddingEraser(const Problem& p, impl::Device& device) {
    if (!p.dst.is_padded()) return;
    const Grid grid = thread_each(p.dst.padded_elements(), device.info());
    Source source("gpu/common/winograd/clear_padding.cl");
    source.define("THREADS", grid.threads).pass("count", p.dst.padded_elements());
    define_index_type(source, p);
    define_tensor(source, "dst", p.dst);
    define_padding(source, p.dst);
    define_walk(source, walk_in_memory_order(p.dst));
    kernel_.emplace(device, source, "clear_padding", grid);
  }

  void run(const Args& args, Queue& queue) const {
    if (kernel_) kernel_->launch(queue, KernelArgs(kernel_->sizes, args[ANYDNN_ARG_DST]));
  }

  static double estimate_us(const Problem& p, const DeviceInfo& device) {
    return p.dst.is_padded() ? roofline_us(device, 0, static_cast<double>(p.dst.span_bytes())) : 0;
  }

 private:
  std::optional<SizedKernel> kernel_;
};

}  // namespace anydnn::impl::gpu
