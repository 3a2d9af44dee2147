// The reference for pooling.
#include "common/pooling.hpp"
#include "cpu/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

class RefPooling : public Reference<RefPooling, PoolingProblem> {
 public:
  RefPooling(const Problem& problem, const Plan& plan, Device& device)
      : Reference(problem, plan, device), workspace_(problem.workspace()) {}
  static double cost(const PoolingProblem& p) { return 10. * static_cast<double>(p.window.taps()); }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_), [&](const Index& at) {
      int64_t winner = 0;
      store_result(p_, args, at,
                   [&] { return p_.alg == algorithm::pooling_max ? maximum(args, at, winner) : average(args, at); });
      if (!workspace_) return;
      store(workspace_.type, args[ANYDNN_ARG_WORKSPACE].as(), offset_of(workspace_, at), static_cast<double>(winner));
    });
  }

 private:
  double input(const Args& args, const Index& at, const std::array<int64_t, 3>& pixel) const {
    return load(p_.src.type, args[ANYDNN_ARG_SRC].as(),
                offset_of(p_.src, {at[0], at[1], pixel[0], pixel[1], pixel[2]}));
  }

  // The first of equal maxima wins, and the first NaN beats all.
  double maximum(const Args& args, const Index& at, int64_t& winner) const {
    double best = lowest_value(p_.dst.type);
    bool empty = true;
    for_each_tap(p_.window, at, [&](const auto& tap, const auto& pixel) {
      const double value = input(args, at, pixel);
      if (!empty && (std::isnan(best) || value <= best)) return;
      best = value;
      winner = (tap[0] * p_.window[1].taps + tap[1]) * p_.window[2].taps + tap[2];
      empty = false;
    });
    return best;
  }

  double average(const Args& args, const Index& at) const {
    double sum = 0;
    int64_t count = 0;
    for_each_tap(p_.window, at, [&](const auto& /*tap*/, const auto& pixel) {
      sum += input(args, at, pixel);
      ++count;
    });
    return sum / static_cast<double>(p_.alg == algorithm::pooling_avg_include_padding ? p_.window.taps() : count);
  }

  Tensor workspace_;
};

}  // namespace

Implementation ref_pooling() { return describe<RefPooling>("ref_pooling"); }

}  // namespace anydnn::impl::cpu
