// Turns an Epilogue into straight-line code for both GPU languages. A kernel uses it like this:
//
//   KERNEL(THREADS) name(const Sizes sizes, BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
//     const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
//     float x[VEC] = ...;                     // These are complete results, from Position `at` on.
//     apply_epilogue(&epilogue, x, at, held);
//
// The kinds of the steps are compiled in; their buffers and scalars are launch arguments.
#pragma once

#include <vector>

#include "common/core/problem.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

class EpilogueEmitter;

// A head holds the steps that a primitive has before its problem's epilogue, such as those that join the two sums of a
// dual product.
struct EpilogueHead {
  void (*emit)(EpilogueEmitter&, const Problem&);
  void (*add_args)(KernelArgs&, const Problem&, const Args&);
};

struct EpilogueForm {
  // One call finishes `vector_width` neighbours along this axis.
  int axis = 0;
  int vector_width = 1;
  bool aligned = false;
  // The kernel fetches these operands in its own way, and passes them as held[index * vector_width + i]. It may use
  // float fetch_held(&epilogue, index, at), which reads held_address(&epilogue, index, at).
  std::vector<Operand> held = {};
  const EpilogueHead* head = nullptr;  // emit_epilogue ignores it.
};

void emit_epilogue(Source& source, const Epilogue& epilogue, const Tensor& dst, const EpilogueForm& form = {});
// Appends the values of EPILOGUE_PARAMETERS.
void add_epilogue_args(KernelArgs& kernel_args, const Epilogue& epilogue, const Args& args);

}  // namespace anydnn::impl::gpu
