#include "gpu/common/epilogue.hpp"

#include <algorithm>

#include "gpu/common/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

bool has_scalars(const Step& step) {
  return step.kind == Step::Kind::sum || (step.kind == Step::Kind::eltwise && !step.is_plain_relu());
}

// The new value of x[i] in step `n`, whose operands are in the arrays a<n> and b<n>.
std::string formula(const Step& step, size_t n) {
  switch (step.kind) {
    case Step::Kind::binary:
      return fmt::format("{}(x[i], a{}[i]{})", step.alg, n, step.second ? fmt::format(" * b{}[i]", n) : "");
    case Step::Kind::select: return fmt::format("b{0}[i] != 0 ? x[i] : a{0}[i]", n);
    case Step::Kind::sum:
      return fmt::format("fma(e->alpha{0}, a{0}[i]{1}, x[i])", n, step.beta == 0 ? "" : fmt::format(" - e->beta{}", n));
    case Step::Kind::prelu: return fmt::format("eltwise_relu(x[i], a{}[i], 0)", n);
    default:
      return step.is_plain_relu() ? "rectify(x[i])" : fmt::format("{0}(x[i], e->alpha{1}, e->beta{1})", step.alg, n);
  }
}

class Emitter {
 public:
  Emitter(const Tensor& dst, const EpilogueForm& form) : dst_(dst), form_(form) {}

  void add(const Step& step, size_t n) {
    if (step.operand) add_operand(step.operand, fmt::format("a{}", n));
    if (step.second) add_operand(step.second, fmt::format("b{}", n));
    if (has_scalars(step)) {
      parameters_ += fmt::format(", float alpha{0}, float beta{0}", n);
      fields_ += fmt::format(" float alpha{0}, beta{0};", n);
      values_ += fmt::format(", alpha{0}, beta{0}", n);
    }
    body_ += fmt::format("  {} x[i] = {};\n", each(), formula(step, n));
  }

  std::string code() const {
    return fmt::format(
        "#include \"common/activations.h\"\n"
        "typedef struct {{ int unused;{} }} Epilogue;\n"
        "#define EPILOGUE_PARAMETERS {}\n"
        "#define EPILOGUE_FROM_PARAMETERS {{0{}}}\n"
        "{}"
        "FUNC float fetch_held(const Epilogue* e, int index, Position at) {{\n{}  return 0;\n}}\n"
        "FUNC GLOBAL const void* held_address(const Epilogue* e, int index, Position at) {{\n{}  return 0;\n}}\n"
        "FUNC void apply_epilogue(const Epilogue* e, float* x, Position at, const float* held) {{\n{}}}\n",
        fields_, parameters_, values_, offsets_, fetches_, addresses_, body_);
  }

 private:
  std::string each() const { return fmt::format("UNROLL for (int i = 0; i < {}; ++i)", form_.run); }

  void add_operand(const Operand& operand, const std::string& name) {
    const Tensor& t = operand.tensor;
    parameters_ += fmt::format(", BUFFER({})", name);
    fields_ += fmt::format(" GLOBAL const {}* {};", t.type, name);
    values_ += fmt::format(", ADDRESS({}, {})", t.type, name);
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
      body_ += fmt::format("  {} {}[i] = held[{} + i];\n", each(), name, index * form_.run);
    } else if (form_.aligned && operand.is_streamed(dst_) && has_vectors(t, form_.axis, form_.run)) {
      body_ += fmt::format("  load_{0}({1}, e->{1} + {1}_offset(at), {2});\n", t.type, name, form_.run);
    } else {
      body_ += fmt::format("  {} {}[i] = {};\n", each(), name, element(fmt::format("moved(at, {}, i)", form_.axis)));
    }
  }

  const Tensor& dst_;
  const EpilogueForm& form_;
  std::string parameters_, fields_, values_, offsets_, fetches_, addresses_, body_;
};

}  // namespace

void emit_epilogue(Source& source, const Epilogue& epilogue, const Tensor& dst, const EpilogueForm& form) {
  Emitter emitter(dst, form);
  for (size_t n = 0; n < epilogue.steps.size(); ++n) emitter.add(epilogue.steps[n], n);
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

}  // namespace anydnn::impl::gpu
