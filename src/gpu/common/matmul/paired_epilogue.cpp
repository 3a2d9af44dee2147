// Dual and complex products have two accumulators for each result. This emits the steps that join them.
#include "gpu/common/codegen/emitter.hpp"
#include "gpu/common/matmul/matmul_source.hpp"

namespace anydnn::impl::gpu {
namespace {

void emit_dual(EpilogueEmitter& e, const Dual& dual) {
  e.add(dual.branches[0].epilogue);
  e.write(fmt::format("  float first[{0}];\n  x += {0};\n", e.vector_width()));
  e.add(dual.branches[1].epilogue);
  e.write(fmt::format("  x -= {};\n", e.vector_width()));
  e.for_each("first[i] = x[i]");
  e.add(dual.gate);
  e.for_each(fmt::format("x[i] *= x[{} + i]", e.vector_width()));
  if (dual.branches[0].dst && dual.branches[1].dst)
    e.for_each(fmt::format("x[2 * {0} + i] = x[{0} + i]", e.vector_width()));
  if (dual.branches[0].dst) e.for_each(fmt::format("x[{} + i] = first[i]", e.vector_width()));
}

void emit_scalar(EpilogueEmitter& e, const Complex::Scalar& scalar, const std::string& name) {
  scalar.arg != 0 ? e.add_buffer(DataType::f32, name) : e.add_scalars(name + "_real", name + "_imaginary");
  const auto [real, imaginary] = scalar.arg != 0 ? std::pair("[0]", "[1]") : std::pair("_real", "_imaginary");
  e.write(fmt::format("  const Complex {0} = {{e->{0}{1}, e->{0}{2}}};\n", name, real, imaginary));
}

void emit_complex(EpilogueEmitter& e, const Complex& c, DataType dst_type) {
  e.include("gpu/common/matmul/complex.h");
  const std::string both = fmt::format("x + i, x + {} + i", e.vector_width());
  emit_scalar(e, c.alpha, "alpha");
  e.for_each(fmt::format("scale_complex({}, alpha)", both));
  if (c.addend) {
    emit_scalar(e, c.beta, "beta");
    e.write("  if (beta.real_part != 0 || beta.imaginary_part != 0) {\n");
    e.add_operand(c.addend, "c0");
    e.add_operand({c.addend.arg | ANYDNN_ARG_IMAGINARY, c.addend.tensor}, "c1");
    e.for_each(fmt::format("add_complex({}, beta, c0[i], c1[i])", both));
    e.write("  }\n");
  }
  for (int plane = 0; plane < 2 && c.rounds_toward_zero; ++plane)
    e.for_each(fmt::format("x[{0} + i] = truncate_to_{1}(x[{0} + i])", plane * e.vector_width(), dst_type));
}

void add_complex_args(KernelArgs& kernel_args, const Complex& c, const Args& args) {
  const auto add_scalar = [&](const Complex::Scalar& scalar) {
    if (scalar.arg != 0) {
      kernel_args.add(args[scalar.arg]);
    } else {
      for (const float part : {scalar.real, scalar.imaginary}) kernel_args.add(part);
    }
  };
  add_scalar(c.alpha);
  if (!c.addend) return;
  add_scalar(c.beta);
  for (const int plane : {0, ANYDNN_ARG_IMAGINARY}) kernel_args.add(args[c.addend.arg | plane]);
}

void emit(EpilogueEmitter& e, const Problem& problem) {
  const auto& p = static_cast<const MatmulProblem&>(problem);
  if (p.dual) emit_dual(e, *p.dual);
  if (p.complex) emit_complex(e, *p.complex, p.dst.type);
}

void add_args(KernelArgs& kernel_args, const Problem& problem, const Args& args) {
  const auto& p = static_cast<const MatmulProblem&>(problem);
  if (p.complex) add_complex_args(kernel_args, *p.complex, args);
  if (!p.dual) return;
  for (const Epilogue* part : {&p.dual->branches[0].epilogue, &p.dual->branches[1].epilogue, &p.dual->gate})
    add_epilogue_args(kernel_args, *part, args);
}

}  // namespace

const EpilogueHead& paired_epilogue() {
  static constexpr EpilogueHead kHead{.emit = emit, .add_args = add_args};
  return kHead;
}

}  // namespace anydnn::impl::gpu
