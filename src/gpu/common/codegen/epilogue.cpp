#include "gpu/common/codegen/epilogue.hpp"

#include <algorithm>

#include "gpu/common/codegen/emitter.hpp"

namespace anydnn::impl::gpu {

void emit_epilogue(Source& source, const Epilogue& epilogue, const Tensor& dst, const EpilogueForm& form) {
  EpilogueEmitter emitter(source, dst, form);
  emitter.add_last(epilogue);
  emitter.finish();
}

void add_epilogue_args(KernelArgs& kernel_args, const Epilogue& epilogue, const Args& args) {
  for (const Step& step : epilogue.steps) {
    if (step.operand) kernel_args.add(args[step.operand.arg]);
    if (step.second) kernel_args.add(args[step.second.arg]);
    if (has_scalars(step)) {
      kernel_args.add(step.alpha);
      kernel_args.add(step.beta);
    }
  }
}

}  // namespace anydnn::impl::gpu
