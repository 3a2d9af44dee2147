// The references for resampling and LRN.
#include "common/problems/image_filters.hpp"
#include "cpu/ref/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

struct RefResampling : Reference<RefResampling, ResamplingProblem> {
  using Reference::Reference;
  static double cost(const Problem& p) {
    return p.is_backward() ? 20. * static_cast<double>(p.outputs_along(2) + p.outputs_along(3) + p.outputs_along(4))
                           : 100;
  }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_),
                   [&](const Index& at) { store_result(p_, args, at, [&] { return blend(args, at, 2); }); });
  }

 private:
  // The axes before `axis` already have indices of src.
  double blend(const Args& args, Index at, int axis) const {
    if (axis == 5) return load_broadcast(p_.src, args[ANYDNN_ARG_SRC], at);
    const int64_t own = at[axis];
    double sum = 0;
    for (int64_t output = p_.is_backward() ? 0 : own; output < (p_.is_backward() ? p_.outputs_along(axis) : own + 1);
         ++output) {
      const ResamplingProblem::Taps taps = p_.taps_of(axis, output);
      for (const auto& [input, weight] : {std::pair(taps.low, 1 - taps.share), std::pair(taps.high, taps.share)}) {
        if (weight == 0 || (p_.is_backward() && input != own)) continue;
        at[axis] = p_.is_backward() ? output : input;
        sum += weight * blend(args, at, axis + 1);
      }
    }
    return sum;
  }
};

struct RefLrn : Reference<RefLrn, LrnProblem> {
  using Reference::Reference;
  static double cost(const Problem& p) { return 20 * std::pow(p.window_size(), p.is_backward() ? 2 : 1); }

  void run(const Args& args, Queue& /*queue*/) const {
    const auto src = [&](const Index& at) { return load_broadcast(p_.src, args[ANYDNN_ARG_SRC], at); };
    const auto x = [&](const Index& at) {
      return p_.is_backward() ? load_broadcast(p_.input, args[kArgSaved], at) : src(at);
    };
    const auto base = [&](const Index& at) {
      return p_.k + p_.weight * window_sum(at, 1, [&](const Index& j) { return x(j) * x(j); });
    };
    for_each_index(p_.dst, cost(p_), [&](const Index& at) {
      store_result(p_, args, at, [&] {
        const double own = src(at) * std::pow(base(at), -p_.beta);
        if (!p_.is_backward()) return own;
        const double others =
            window_sum(at, 1, [&](const Index& j) { return x(j) * src(j) * std::pow(base(j), -1. - p_.beta); });
        return own - 2. * p_.weight * p_.beta * x(at) * others;
      });
    });
  }

 private:
  template <class Term>
  double window_sum(Index at, int axis, const Term& term) const {
    if (axis == 5) return term(at);
    const int64_t end = std::min(at[axis] + p_.reach(axis) + 1, p_.src.size(axis));
    double sum = 0;
    for (at[axis] = std::max<int64_t>(at[axis] - p_.reach(axis), 0); at[axis] < end; ++at[axis])
      sum += window_sum(at, axis + 1, term);
    return sum;
  }
};

}  // namespace

Implementation ref_resampling() { return describe<RefResampling>("ref_resampling").as_reference(); }
Implementation ref_lrn() { return describe<RefLrn>("ref_lrn").as_reference(); }

}  // namespace anydnn::impl::cpu
