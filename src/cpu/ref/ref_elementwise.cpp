// The reference for eltwise, binary and reorder.
#include "common/problems/elementwise.hpp"
#include "cpu/ref/reference.hpp"
#include "cpu/tile/integers.hpp"

namespace anydnn::impl::cpu {
namespace {

class RefElementwise : public Reference<RefElementwise, ElementwiseProblem> {
 public:
  using Reference::Reference;
  static double cost(const ElementwiseProblem& p) { return 10. * static_cast<double>(p.epilogue.steps.size()); }

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    if (const std::string obstacle = p.obstacle_to_writing(); !obstacle.empty()) return Decline{obstacle};
    return Reference::plan(p, device);
  }

  void run(const Args& args, Queue& /*queue*/) const {
    const bool is_exact = p_.needs_exact_integers();
    for_each_index(p_.dst, cost(p_), [&](const Index& at) {
      if (is_exact && !is_padding(p_.dst, at)) return store_exactly(args, at);
      store_result(p_, args, at, [&] { return load_broadcast(p_.src, args[ANYDNN_ARG_SRC], at); });
    });
  }

 private:
  void store_exactly(const Args& args, const Index& at) const {
    const auto value_of = [&](const Tensor& tensor, int arg) {
      return tensor ? static_cast<int64_t>(load_broadcast(tensor, args[arg], at)) : 0;
    };
    int64_t x = value_of(p_.src, ANYDNN_ARG_SRC);
    for (const Step& step : p_.epilogue.steps) {
      const int64_t y = value_of(step.operand.tensor, step.operand.arg);
      const int64_t z = value_of(step.second.tensor, step.second.arg);
      apply_exactly(step, &x, &y, &z, 1);
    }
    store(p_.dst.type, args[ANYDNN_ARG_DST].as(), offset_of(p_.dst, at), static_cast<double>(x));
  }
};

}  // namespace

Implementation ref_elementwise() {
  return describe<RefElementwise>("ref_elementwise").as_reference().also_taking(kNarrowTypes);
}

}  // namespace anydnn::impl::cpu
