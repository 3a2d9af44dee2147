#include "gpu/common/codegen/epilogue.hpp"

#include <algorithm>

#include "common/problems/matmul.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

bool has_scalars(const Step& step) {
  return step.kind == Step::Kind::sum || step.kind == Step::Kind::slope ||
         (step.kind == Step::Kind::eltwise && !step.is_plain_relu());
}

// The new value of x[i] in step `n`, whose operands are in the arrays a<n> and b<n>.
std::string formula(const Step& step, size_t n) {
  switch (step.kind) {
    case Step::Kind::binary:
      if (step.alg == algorithm::binary_div && step.operand.arg == (ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_DST))
        return fmt::format("divide_by_scale(x[i], a{}[i])", n);
      return fmt::format("{}(x[i], a{}[i]{})", step.alg, n, step.second ? fmt::format(" * b{}[i]", n) : "");
    case Step::Kind::select: return fmt::format("b{0}[i] != 0 ? x[i] : a{0}[i]", n);
    case Step::Kind::sum:
      return fmt::format("fma(e->alpha{0}, a{0}[i]{1}, x[i])", n, step.beta == 0 ? "" : fmt::format(" - e->beta{}", n));
    case Step::Kind::prelu: return fmt::format("eltwise_relu(x[i], a{}[i], 0)", n);
    case Step::Kind::slope: return fmt::format("x[i] * {0}_slope(a{1}[i], e->alpha{1}, e->beta{1})", step.alg, n);
    default:
      return step.is_plain_relu() ? "rectify(x[i])" : fmt::format("{0}(x[i], e->alpha{1}, e->beta{1})", step.alg, n);
  }
}

class Emitter {
 public:
  Emitter(const Tensor& dst, const EpilogueForm& form) : dst_(dst), form_(form) {}

  void add(const Epilogue& epilogue) {
    for (const Step& step : epilogue.steps) {
      const size_t n = steps_++;
      if (step.operand) add_operand(step.operand, fmt::format("a{}", n));
      if (step.second) add_operand(step.second, fmt::format("b{}", n));
      if (has_scalars(step)) add_scalars(fmt::format("alpha{}", n), fmt::format("beta{}", n));
      if (step.kind == Step::Kind::slope) header_ = "common/core/derivatives.h";
      for_each("x[i] = " + formula(step, n));
    }
  }

  // The steps that end in dst. Saturation to u8 does what a last ReLU would.
  void add_last(Epilogue epilogue) {
    std::vector<Step>& steps = epilogue.steps;
    while (dst_.type == DataType::u8 && !steps.empty() && steps.back().kind == Step::Kind::eltwise &&
           steps.back().is_plain_relu())
      steps.pop_back();
    add(epilogue);
  }

  void add(const Dual& dual) {
    add(dual.branches[0].epilogue);
    body_ += fmt::format("  float first[{0}];\n  x += {0};\n", form_.run);
    add(dual.branches[1].epilogue);
    body_ += fmt::format("  x -= {};\n", form_.run);
    for_each("first[i] = x[i]");
    add(dual.gate);
    for_each(fmt::format("x[i] *= x[{} + i]", form_.run));
    if (dual.branches[0].dst && dual.branches[1].dst) for_each(fmt::format("x[2 * {0} + i] = x[{0} + i]", form_.run));
    if (dual.branches[0].dst) for_each(fmt::format("x[{} + i] = first[i]", form_.run));
  }

  void add(const Complex& c) {
    header_ = "gpu/common/matmul/complex.h";
    const std::string both = fmt::format("x + i, x + {} + i", form_.run);
    add_complex_scalar(c.alpha, "alpha");
    for_each(fmt::format("scale_complex({}, alpha)", both));
    if (c.addend) {
      add_complex_scalar(c.beta, "beta");
      body_ += "  if (beta.real_part != 0 || beta.imaginary_part != 0) {\n";
      add_operand(c.addend, "c0");
      add_operand({c.addend.arg | ANYDNN_ARG_IMAGINARY, c.addend.tensor}, "c1");
      for_each(fmt::format("add_complex({}, beta, c0[i], c1[i])", both));
      body_ += "  }\n";
    }
    for (int plane = 0; plane < 2 && c.rounds_toward_zero; ++plane)
      for_each(fmt::format("x[{0} + i] = truncate_to_{1}(x[{0} + i])", plane * form_.run, dst_.type));
  }

  std::string code() const {
    return fmt::format(
        "#include \"{}\"\n"
        "typedef struct {{ int unused;{} }} Epilogue;\n"
        "#define EPILOGUE_PARAMETERS {}\n"
        "#define EPILOGUE_FROM_PARAMETERS {{0{}}}\n"
        "{}"
        "FUNC float fetch_held(const Epilogue* e, int index, Position at) {{\n{}  return 0;\n}}\n"
        "FUNC GLOBAL const void* held_address(const Epilogue* e, int index, Position at) {{\n{}  return 0;\n}}\n"
        "FUNC void apply_epilogue(const Epilogue* e, float* x, Position at, const float* held) {{\n{}}}\n",
        header_, fields_, parameters_, values_, offsets_, fetches_, addresses_, body_);
  }

 private:
  void for_each(const std::string& statement) {
    body_ += fmt::format("  UNROLL for (int i = 0; i < {}; ++i) {};\n", form_.run, statement);
  }

  void add_scalars(const std::string& first, const std::string& second) {
    parameters_ += fmt::format(", float {}, float {}", first, second);
    fields_ += fmt::format(" float {}, {};", first, second);
    values_ += fmt::format(", {}, {}", first, second);
  }

  void add_buffer(DataType type, const std::string& name) {
    parameters_ += fmt::format(", BUFFER({})", name);
    fields_ += fmt::format(" GLOBAL const {}* {};", type, name);
    values_ += fmt::format(", ADDRESS({}, {})", type, name);
  }

  void add_complex_scalar(const Complex::Scalar& scalar, const std::string& name) {
    scalar.arg != 0 ? add_buffer(DataType::f32, name) : add_scalars(name + "_real", name + "_imaginary");
    const auto [real, imaginary] = scalar.arg != 0 ? std::pair("[0]", "[1]") : std::pair("_real", "_imaginary");
    body_ += fmt::format("  const Complex {0} = {{e->{0}{1}, e->{0}{2}}};\n", name, real, imaginary);
  }

  void add_operand(const Operand& operand, const std::string& name) {
    const Tensor& t = operand.tensor;
    add_buffer(t.type, name);
    offsets_ += fmt::format("FUNC index_t {}_offset(Position at) {{ return {}; }}\n", name, offset_expression(t, dst_));
    const auto element = [&](const std::string& at) {
      return fmt::format("widen_{0}(e->{1}[{1}_offset({2})])", t.type, name, at);
    };

    body_ += fmt::format("  float {}[{}];\n", name, form_.run);
    const auto held = std::find(form_.held.begin(), form_.held.end(), operand);
    if (held != form_.held.end()) {
      const auto index = held - form_.held.begin();
      fetches_ += fmt::format("  if (index == {}) return {};\n", index, element("at"));
      addresses_ += fmt::format("  if (index == {0}) return e->{1} + {1}_offset(at);\n", index, name);
      for_each(fmt::format("{}[i] = held[{} + i]", name, index * form_.run));
    } else if (form_.aligned && operand.is_streamed(dst_) && has_vectors(t, form_.axis, form_.run)) {
      body_ += fmt::format("  load_{0}({1}, e->{1} + {1}_offset(at), {2});\n", t.type, name, form_.run);
    } else {
      for_each(name + "[i] = " + element(fmt::format("moved(at, {}, i)", form_.axis)));
    }
  }

  const Tensor& dst_;
  const EpilogueForm& form_;
  size_t steps_ = 0;
  const char* header_ = "common/core/activations.h";
  std::string parameters_, fields_, values_, offsets_, fetches_, addresses_, body_;
};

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

const Dual* dual_of(const Problem& problem) {
  return problem.kind == primitive::kind::dual_matmul ? &*static_cast<const MatmulProblem&>(problem).dual : nullptr;
}

const Complex* complex_of(const Problem& problem) {
  return problem.kind == primitive::kind::complex_matmul ? &*static_cast<const MatmulProblem&>(problem).complex
                                                         : nullptr;
}

}  // namespace

void emit_epilogue(Source& source, const Epilogue& epilogue, const Tensor& dst, const EpilogueForm& form) {
  Emitter emitter(dst, form);
  emitter.add_last(epilogue);
  source.generate(emitter.code());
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

void emit_epilogue(Source& source, const Problem& problem, const EpilogueForm& form) {
  Emitter emitter(problem.dst, form);
  if (const Dual* dual = dual_of(problem)) emitter.add(*dual);
  if (const Complex* complex = complex_of(problem)) emitter.add(*complex);
  emitter.add_last(problem.epilogue);
  const auto outputs = static_cast<int>(outputs_of(problem).size());
  source.define("SUMS", sums_of(problem))
      .define("OUTPUTS", outputs)
      .define("VALUES", std::max(sums_of(problem), outputs));
  source.generate(emitter.code());
}

void add_epilogue_args(KernelArgs& kernel_args, const Problem& problem, const Args& args) {
  if (const Dual* dual = dual_of(problem)) {
    for (const Epilogue* part : {&dual->branches[0].epilogue, &dual->branches[1].epilogue, &dual->gate})
      add_epilogue_args(kernel_args, *part, args);
  }
  if (const Complex* complex = complex_of(problem)) add_complex_args(kernel_args, *complex, args);
  add_epilogue_args(kernel_args, problem.epilogue, args);
}

std::vector<Operand> outputs_of(const Problem& problem) {
  std::vector<Operand> outputs{{ANYDNN_ARG_DST, problem.dst}};
  if (complex_of(problem) != nullptr) outputs.push_back({ANYDNN_ARG_DST | ANYDNN_ARG_IMAGINARY, problem.dst});
  for (int b = 0; b < 2 && dual_of(problem) != nullptr; ++b) {
    if (const Tensor& branch = dual_of(problem)->branches[b].dst) outputs.push_back({ANYDNN_ARG_BRANCH_0 + b, branch});
  }
  return outputs;
}

int sums_of(const Problem& problem) { return dual_of(problem) != nullptr || complex_of(problem) != nullptr ? 2 : 1; }

}  // namespace anydnn::impl::gpu
