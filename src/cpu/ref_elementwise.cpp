// The reference for eltwise, binary and reorder.
#include "common/elementwise.hpp"
#include "cpu/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

class RefElementwise : public Reference<RefElementwise, ElementwiseProblem> {
 public:
  using Reference::Reference;
  static double cost(const ElementwiseProblem& p) { return 10. * static_cast<double>(p.epilogue.steps.size()); }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_), [&](const Index& at) {
      store_result(p_, args, at, [&] { return load_broadcast(p_.src, args[ANYDNN_ARG_SRC], at); });
    });
  }
};

}  // namespace

Implementation ref_elementwise() { return describe<RefElementwise>("ref_elementwise"); }

}  // namespace anydnn::impl::cpu
