// Turns an Epilogue into straight-line code for both GPU languages. A kernel uses it like this:
//
//   KERNEL(THREADS) name(BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
//     const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
//     float x[RUN] = ...;                     // complete results, from Position `at` on
//     apply_epilogue(&epilogue, x, at, held);
//
// The kinds of the steps are compiled in; their buffers and scalars are launch arguments.
#pragma once

#include <vector>

#include "common/core/problem.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

struct EpilogueForm {
  // One call finishes `run` neighbours along this axis.
  int axis = 0;
  int run = 1;
  bool aligned = false;
  // Operands whose values the kernel fetches in its own way, and passes as held[index * run + i]. It may do so with
  // float fetch_held(&epilogue, index, at), which reads held_address(&epilogue, index, at).
  std::vector<Operand> held = {};  // NOLINT(*-redundant-member-init)
};

void emit_epilogue(Source& source, const Epilogue& epilogue, const Tensor& dst, const EpilogueForm& form = {});
// Appends the values of EPILOGUE_PARAMETERS.
void add_epilogue_args(KernelArgs& kernel_args, const Epilogue& epilogue, const Args& args);

// The same for any problem, dual and complex products included. x then has VALUES runs: the first SUMS of them go in,
// and the first OUTPUTS come out, in the order of outputs_of.
void emit_epilogue(Source& source, const Problem& problem, const EpilogueForm& form);
void add_epilogue_args(KernelArgs& kernel_args, const Problem& problem, const Args& args);
// dst, and then its imaginary plane or the branches that are stored.
std::vector<Operand> outputs_of(const Problem& problem);
int sums_of(const Problem& problem);

}  // namespace anydnn::impl::gpu
