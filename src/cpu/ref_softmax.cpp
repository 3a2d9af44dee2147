// The reference for softmax.
#include "common/softmax.hpp"
#include "cpu/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

class RefSoftmax : public Reference<RefSoftmax, SoftmaxProblem> {
 public:
  using Reference::Reference;
  static double cost(const SoftmaxProblem& /*problem*/) { return 60; }

  void run(const Args& args, Queue& /*queue*/) const {
    const double row_cost = cost(p_) * static_cast<double>(p_.dst.size(p_.axis));
    for_each_index(
        p_.dst, row_cost, [&](const Index& start) { run_row(args, start); }, p_.axis);
  }

 private:
  void run_row(const Args& args, Index at) const {
    const auto input = [&] { return load(p_.src.type, args[ANYDNN_ARG_SRC].as(), offset_of(p_.src, at)); };
    int64_t& i = at[p_.axis];
    const int64_t length = is_padding(p_.dst, at) ? 0 : p_.dst.size(p_.axis);
    double peak = -HUGE_VAL;
    for (i = 0; i < length; ++i) peak = std::max(peak, input());
    double sum = 0;
    for (i = 0; i < length; ++i) sum += std::exp(input() - peak);
    for (i = 0; i < p_.dst.axes[p_.axis].padded; ++i) {
      store_result(p_, args, at, [&] {
        return p_.alg == algorithm::softmax_log ? (input() - peak) - std::log(sum) : std::exp(input() - peak) / sum;
      });
    }
  }
};

}  // namespace

Implementation ref_softmax() { return describe<RefSoftmax>("ref_softmax"); }

}  // namespace anydnn::impl::cpu
