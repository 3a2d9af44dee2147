// The host's side of the convolutions that store through kernels/ampere/output.cuh.
#pragma once

#include "gpu/common/conv_staging.hpp"
#include "gpu/common/epilogue.hpp"
#include "gpu/cuda/tensor_core.hpp"

namespace anydnn::impl::cuda {

// Their parameters are src, weights, dst, a count of rows or tiles, and the epilogue's.
class MmaKernel {
 public:
  void run(const Args& args, impl::Queue& queue) const {
    const gpu::ConvStaging::Buffers given{args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST]};
    copier_.around(given, args, queue, [&](const gpu::ConvStaging::Buffers& buffers) {
      gpu::KernelArgs values(buffers.src, buffers.weights, buffers.dst, count_);
      gpu::add_epilogue_args(values, staging_->inner().epilogue, args);
      kernel_->launch(queue, grid_, values);
    });
  }

 protected:
  MmaKernel(std::shared_ptr<const gpu::ConvStaging> staging, impl::Device& device)
      : staging_(std::move(staging)), copier_(*staging_, device) {}

  // Adds the epilogue to the source, and compiles it.
  void build(impl::Device& device, gpu::Source source, const char* entry, const gpu::Grid& grid, int64_t count) {
    const ConvProblem& p = staging_->inner();
    const gpu::EpilogueForm form{1, run_of(p.dst, 1, p.group_oc(), p.aligned), p.aligned, channel_operands(p.epilogue)};
    source.define("DST_RUN", form.run).define("CHANNEL_OPERANDS", std::ssize(form.held));
    gpu::emit_epilogue(source, p.epilogue, p.dst, form);
    kernel_ = gpu::build(device, source, entry);
    grid_ = grid;
    count_ = static_cast<uint32_t>(count);
  }

 private:
  std::shared_ptr<const gpu::ConvStaging> staging_;
  gpu::ConvStaging::Copier copier_;
  gpu::KernelPtr kernel_;
  gpu::Grid grid_;
  uint32_t count_ = 0;
};

}  // namespace anydnn::impl::cuda
