// The references for softmax and its gradient.
#include "common/problems/softmax.hpp"
#include "cpu/ref/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

template <class ProblemType>
class RefSoftmax : public Reference<RefSoftmax<ProblemType>, ProblemType> {
 public:
  using RefSoftmax::Reference::Reference;
  static double cost(const ProblemType& /*problem*/) { return 60; }

  void run(const Args& args, Queue& /*queue*/) const {
    const ProblemType& p = this->p_;
    const double row_cost = cost(p) * static_cast<double>(p.dst.size(p.axis));
    for_each_index(
        p.dst, row_cost, [&](const Index& start) { run_row(p, args, start); }, p.axis);
  }

 private:
  static void run_row(const SoftmaxProblem& p, const Args& args, Index at) {
    const auto input = [&] { return load(p.src.type, args[ANYDNN_ARG_SRC].as(), offset_of(p.src, at)); };
    int64_t& i = at[p.axis];
    const int64_t length = is_padding(p.dst, at) ? 0 : p.dst.size(p.axis);
    double peak = -HUGE_VAL;
    for (i = 0; i < length; ++i) peak = std::max(peak, input());
    double sum = 0;
    for (i = 0; i < length; ++i) sum += std::exp(input() - peak);
    for (i = 0; i < p.dst.axes[p.axis].padded; ++i) {
      store_result(p, args, at, [&] {
        return p.alg == algorithm::softmax_log ? (input() - peak) - std::log(sum) : std::exp(input() - peak) / sum;
      });
    }
  }

  static void run_row(const SoftmaxBackwardProblem& p, const Args& args, Index at) {
    const auto gradient = [&] { return load_broadcast(p.src, args[ANYDNN_ARG_SRC], at); };
    const auto result = [&] { return load_broadcast(p.result, args[kArgSaved], at); };
    const bool is_logarithm = p.alg == algorithm::softmax_log;
    int64_t& i = at[p.axis];
    double sum = 0;
    for (; !is_padding(p.dst, at); ++i) sum += is_logarithm ? gradient() : gradient() * result();
    for (i = 0; i < p.dst.axes[p.axis].padded; ++i) {
      store_result(p, args, at, [&] {
        return is_logarithm ? gradient() - std::exp(result()) * sum : result() * (gradient() - sum);
      });
    }
  }
};

}  // namespace

Implementation ref_softmax() { return describe<RefSoftmax<SoftmaxProblem>>("ref_softmax").as_reference(); }
Implementation ref_softmax_backward() {
  return describe<RefSoftmax<SoftmaxBackwardProblem>>("ref_softmax").as_reference();
}

}  // namespace anydnn::impl::cpu
