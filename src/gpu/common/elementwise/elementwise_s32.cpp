// Eltwise, binary and reorder on s32, for which the usual epilogue in f32 has too few digits.
#include "common/core/implementation.hpp"
#include "common/problems/elementwise.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {
namespace {

class ElementwiseS32 {
 public:
  using Problem = ElementwiseProblem;
  struct Plan {};

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (!p.needs_exact_integers()) return decline("it takes only arithmetic on s32");
    p.settle_layouts();
    constexpr double kScalarAccess = 2;  // Loads of 4 bytes reach about half of the memory's bandwidth.
    return Offer<Plan>{.plan = {}, .us = roofline_us(device, 0, kScalarAccess * p.argument_bytes())};
  }

  ElementwiseS32(const Problem& p, const Plan& /*plan*/, impl::Device& device) {
    const Grid grid = thread_each(p.dst.padded_elements(), device.info());
    Source source("gpu/common/elementwise/elementwise_s32.cl");
    source.define("THREADS", grid.threads).pass("count", p.dst.padded_elements());
    define_index_type(source, p);
    define_tensor(source, "src", p.src, p.dst);
    define_tensor(source, "dst", p.dst);
    define_padding(source, p.dst);
    define_walk(source, walk_in_memory_order(p.dst));

    std::string parameters;
    const auto value_of = [&](const Operand& operand) -> std::string {
      if (!operand) return "0";
      const std::string name = fmt::format("operand{}", operands_.size());
      operands_.push_back(operand.arg);
      define_tensor(source, name, operand.tensor, p.dst);
      parameters += fmt::format(", BUFFER({})", name);
      return fmt::format("ADDRESS({0}, {1})[{1}_offset(at)]", operand.tensor.type, name);
    };
    std::string steps;
    for (const Step& step : p.epilogue.steps) {
      const std::string y = value_of(step.operand);
      steps += step.kind == Step::Kind::select
                   ? fmt::format(" x = {} != 0 ? x : {};", value_of(step.second), y)
                   : fmt::format(" x = exact_{}(x, {});",
                                 step.kind == Step::Kind::sum ? algorithm::binary_add : step.alg, y);
    }
    source.generate(fmt::format("#define OPERAND_PARAMETERS {}\n#define APPLY_STEPS{}\n", parameters, steps));
    kernel_ = SizedKernel(device, source, "elementwise_s32", grid);
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST]);
    for (const int id : operands_) values.add(args[id]);
    kernel_.launch(queue, values);
  }

 private:
  std::vector<int> operands_;
  SizedKernel kernel_;
};

}  // namespace

Implementation elementwise_s32() { return describe<ElementwiseS32>("elementwise_s32"); }

}  // namespace anydnn::impl::gpu
