#include "gpu/common/codegen/emitter.hpp"

#include <algorithm>

#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

// Returns the new value of x[i] in step `n`, whose operands are in the arrays a<n> and b<n>.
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
    case Step::Kind::prelu_derivative: return fmt::format("b{0}[i] > 0 ? x[i] : x[i] * a{0}[i]", n);
    case Step::Kind::derivative:
      return fmt::format("x[i] * {0}_derivative(a{1}[i], e->alpha{1}, e->beta{1})", step.alg, n);
    default:
      return step.is_plain_relu() ? "rectify(x[i])" : fmt::format("{0}(x[i], e->alpha{1}, e->beta{1})", step.alg, n);
  }
}

}  // namespace

bool has_scalars(const Step& step) {
  return step.kind == Step::Kind::sum || step.kind == Step::Kind::derivative ||
         (step.kind == Step::Kind::eltwise && !step.is_plain_relu());
}

void EpilogueEmitter::add(const Epilogue& epilogue) {
  for (const Step& step : epilogue.steps) {
    const size_t n = steps_++;
    if (step.operand) add_operand(step.operand, fmt::format("a{}", n));
    if (step.second) add_operand(step.second, fmt::format("b{}", n));
    if (has_scalars(step)) add_scalars(fmt::format("alpha{}", n), fmt::format("beta{}", n));
    if (step.kind == Step::Kind::derivative) header_ = "common/formulas/derivatives.h";
    for_each("x[i] = " + formula(step, n));
  }
}

void EpilogueEmitter::add_last(Epilogue epilogue) {
  std::vector<Step>& steps = epilogue.steps;
  while (dst_.type == DataType::u8 && !steps.empty() && steps.back().kind == Step::Kind::eltwise &&
         steps.back().is_plain_relu())
    steps.pop_back();
  add(epilogue);
}

void EpilogueEmitter::finish() {
  fields_ += " Sizes sizes;";
  values_ += ", sizes";
  for (std::string* statements : {&fetches_, &addresses_, &body_})
    statements->insert(0, "  const Sizes sizes = e->sizes;\n");
  source_.generate(fmt::format(
      "#include \"{}\"\n"
      "typedef struct {{ int unused;{} }} Epilogue;\n"
      "#define EPILOGUE_PARAMETERS {}\n"
      "#define EPILOGUE_FROM_PARAMETERS {{0{}}}\n"
      "FUNC float fetch_held(const Epilogue* e, int index, Position at) {{\n{}  return 0;\n}}\n"
      "FUNC GLOBAL const void* held_address(const Epilogue* e, int index, Position at) {{\n{}  return 0;\n}}\n"
      "FUNC void apply_epilogue(const Epilogue* e, float* x, Position at, const float* held) {{\n{}}}\n",
      header_, fields_, parameters_, values_, fetches_, addresses_, body_));
}

void EpilogueEmitter::for_each(const std::string& statement) {
  body_ += fmt::format("  UNROLL for (int i = 0; i < {}; ++i) {};\n", form_.vector_width, statement);
}

void EpilogueEmitter::add_scalars(const std::string& first, const std::string& second) {
  parameters_ += fmt::format(", float {}, float {}", first, second);
  fields_ += fmt::format(" float {}, {};", first, second);
  values_ += fmt::format(", {}, {}", first, second);
}

void EpilogueEmitter::add_buffer(DataType type, const std::string& name) {
  parameters_ += fmt::format(", BUFFER({})", name);
  fields_ += fmt::format(" GLOBAL const {}* {};", type, name);
  values_ += fmt::format(", ADDRESS({}, {})", type, name);
}

void EpilogueEmitter::add_operand(const Operand& operand, const std::string& name) {
  const Tensor& t = operand.tensor;
  define_type(source_, t.type);
  add_buffer(t.type, name);
  source_.generate_function("index_t", name + "_offset", "Position at",
                            fmt::format("return {};", offset_expression(source_, t, dst_)));
  const auto element = [&](const std::string& at) {
    return fmt::format("read_{0}(e->{1}, {1}_offset({2}))", t.type, name, at);
  };

  body_ += fmt::format("  float {}[{}];\n", name, form_.vector_width);
  const auto held = std::find(form_.held.begin(), form_.held.end(), operand);
  if (held != form_.held.end()) {
    const auto index = held - form_.held.begin();
    fetches_ += fmt::format("  if (index == {}) return {};\n", index, element("at"));
    addresses_ += fmt::format("  if (index == {0}) return e->{1} + {1}_offset(at);\n", index, name);
    for_each(fmt::format("{}[i] = held[{} + i]", name, index * form_.vector_width));
  } else if (form_.aligned && operand.is_streamed(dst_) && bits_of(t.type) >= 8 &&
             has_vectors(t, form_.axis, form_.vector_width)) {
    body_ += fmt::format("  load_{0}({1}, e->{1} + {1}_offset(at), {2});\n", t.type, name, form_.vector_width);
  } else {
    for_each(name + "[i] = " + element(fmt::format("moved(at, {}, i)", form_.axis)));
  }
}

}  // namespace anydnn::impl::gpu
