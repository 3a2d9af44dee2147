// The references for pooling and its gradient.
#include "common/problems/pooling.hpp"
#include "cpu/ref/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

int64_t number_of(const Window& window, const std::array<int64_t, 3>& tap) {
  return (tap[0] * window[1].taps + tap[1]) * window[2].taps + tap[2];
}

// Returns what the sum of output `at` is divided by.
double divisor(const Window& window, algorithm alg, const Index& at) {
  if (alg == algorithm::pooling_avg_include_padding) return static_cast<double>(window.taps());
  double count = 0;
  for_each_tap(window, at, [&](const auto& /*tap*/, const auto& /*pixel*/) { ++count; });
  return count;
}

class RefPooling : public Reference<RefPooling, PoolingProblem> {
 public:
  RefPooling(const Problem& problem, const Plan& plan, Device& device)
      : Reference(problem, plan, device), workspace_(problem.workspace()) {}
  static double cost(const PoolingProblem& p) { return 10. * static_cast<double>(p.window.taps()); }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_), [&](const Index& at) {
      int64_t argmax = 0;
      store_result(p_, args, at,
                   [&] { return p_.alg == algorithm::pooling_max ? maximum(args, at, argmax) : average(args, at); });
      if (!workspace_) return;
      store(workspace_.type, args[ANYDNN_ARG_WORKSPACE].as(), offset_of(workspace_, at), static_cast<double>(argmax));
    });
  }

 private:
  double input(const Args& args, const Index& at, const std::array<int64_t, 3>& pixel) const {
    return load(p_.src.type, args[ANYDNN_ARG_SRC].as(),
                offset_of(p_.src, {at[0], at[1], pixel[0], pixel[1], pixel[2]}));
  }

  // The first of equal maxima wins, and the first NaN beats all.
  double maximum(const Args& args, const Index& at, int64_t& argmax) const {
    double best = lowest_value(p_.dst.type);
    bool empty = true;
    for_each_tap(p_.window, at, [&](const auto& tap, const auto& pixel) {
      const double value = input(args, at, pixel);
      if (!empty && (std::isnan(best) || value <= best)) return;
      best = value;
      argmax = number_of(p_.window, tap);
      empty = false;
    });
    return best;
  }

  double average(const Args& args, const Index& at) const {
    double sum = 0;
    for_each_tap(p_.window, at, [&](const auto& /*tap*/, const auto& pixel) { sum += input(args, at, pixel); });
    return sum / divisor(p_.window, p_.alg, at);
  }

  Tensor workspace_;
};

class RefPoolingBackward : public Reference<RefPoolingBackward, PoolingBackwardProblem> {
 public:
  using Reference::Reference;
  static double cost(const Problem& p) { return 10. * static_cast<double>(p.window.taps()); }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_),
                   [&](const Index& at) { store_result(p_, args, at, [&] { return sum(args, at); }); });
  }

 private:
  double sum(const Args& args, const Index& at) const {
    double total = 0;
    for_each_reader(p_.window, at, [&](const auto& tap, const auto& output) {
      const Index reader{at[0], at[1], output[0], output[1], output[2]};
      const double gradient = load_broadcast(p_.src, args[ANYDNN_ARG_SRC], reader);
      if (p_.alg != algorithm::pooling_max) {
        total += gradient / divisor(p_.window, p_.alg, reader);
      } else if (load_broadcast(p_.workspace, args[ANYDNN_ARG_WORKSPACE], reader) == number_of(p_.window, tap)) {
        total += gradient;
      }
    });
    return total;
  }
};

}  // namespace

Implementation ref_pooling() { return describe<RefPooling>("ref_pooling").as_reference(); }
Implementation ref_pooling_backward() { return describe<RefPoolingBackward>("ref_pooling").as_reference(); }

}  // namespace anydnn::impl::cpu
