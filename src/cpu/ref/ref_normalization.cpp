// The references that sum over parts of a tensor: the normalizations, the reductions, and the gradient of a bias.
#include "common/problems/channel_sum.hpp"
#include "common/problems/normalization.hpp"
#include "common/problems/reduction.hpp"
#include "cpu/ref/reference.hpp"
#include "cpu/tile/view.hpp"

namespace anydnn::impl::cpu {
namespace {

// Visits, in order, each index of `whole` that meets index `at` of `part`, whose axes of size 1 broadcast.
template <class Visit>
void for_each_member(const Tensor& whole, const Tensor& part, Index at, Visit visit) {
  for (int d = whole.elements() > 0 ? 0 : -1; d >= 0;) {
    visit(at);
    for (d = whole.rank() - 1; d >= 0; --d) {
      if (part.size(d) != 1) continue;
      if (++at[d] < whole.size(d)) break;
      at[d] = 0;
    }
  }
}

template <class Term>
double sum_over(const Tensor& whole, const Tensor& part, const Index& at, Term term) {
  double total = 0;
  for_each_member(whole, part, at, [&](const Index& member) { total += term(member); });
  return total;
}

class RefChannelSum : public Reference<RefChannelSum, ChannelSumProblem> {
 public:
  using Reference::Reference;
  static double cost(const Problem& p) { return 10. * static_cast<double>(p.src.elements()) / p.dst.elements(); }

  void run(const Args& args, Queue& /*queue*/) const {
    const auto input = [&](const Index& at) { return load_broadcast(p_.src, args[ANYDNN_ARG_SRC], at); };
    for_each_index(p_.dst, cost(p_), [&](const Index& at) {
      store_result(p_, args, at, [&] { return sum_over(p_.src, p_.dst, at, input); });
    });
  }
};

struct RefReduction : Reference<RefReduction, ReductionProblem> {
  using Reference::Reference;
  static double cost(const Problem& p) { return 20. * static_cast<double>(p.terms()); }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_),
                   [&](const Index& at) { store_result(p_, args, at, [&] { return fold(args, at); }); });
  }

 private:
  double fold(const Args& args, const Index& at) const {
    double total = identity_of(p_.fold);
    for_each_member(p_.src, p_.dst, at, [&](const Index& member) {
      const double x = load_broadcast(p_.src, args[ANYDNN_ARG_SRC], member);
      const double term = p_.factor * (p_.power != 0 ? std::pow(std::fabs(x), p_.power) : x);
      if (p_.fold == algorithm::binary_add || p_.fold == algorithm::binary_mul) {
        total = p_.fold == algorithm::binary_add ? total + term : total * term;
      } else if (std::isnan(term) || (p_.fold == algorithm::binary_max ? term > total : term < total)) {
        total = term;
      }
    });
    return total;
  }
};

class RefNormalization : public Reference<RefNormalization, NormalizationProblem> {
 public:
  RefNormalization(const Problem& problem, const Plan& plan, Device& device)
      : Reference(problem, plan, device),
        paddings_{Padding(problem.dst), Padding(problem.workspace), Padding(problem.addend)} {
    Dims sizes = problem.dst.sizes();
    for (int d = 0; d < problem.dst.rank(); ++d) {
      if ((d == problem.channel_axis()) != problem.has_channel_statistics()) sizes[d] = 1;
    }
    if (const auto* grouped = dynamic_cast<const GroupNormalizationProblem*>(&problem)) {
      group_channels_ = grouped->group_channels();
      sizes[0] = problem.dst.size(0);
      sizes[1] = grouped->groups;
    }
    groups_ = Tensor::row_major(sizes, DataType::f32);
    members_ = static_cast<double>(problem.dst.elements()) / static_cast<double>(groups_.elements());
  }
  static double cost(const Problem& /*problem*/) { return 100; }

  void run(const Args& args, Queue& /*queue*/) const {
    // These come first, since dst may be src.
    sum_gradients(args, p_.diff_shift, ANYDNN_ARG_DIFF_SHIFT, [&](const Index& at) { return gradient(args, at); });
    sum_gradients(args, p_.diff_scale, ANYDNN_ARG_DIFF_SCALE, [&](const Index& at) {
      return gradient(args, at) * normalized(read(args, kArgSaved, p_.input, at), given(args, group_of(at)));
    });
    for_each_index(groups_, cost(p_) * members_,
                   [&](const Index& group) { p_.is_backward() ? backward(args, group) : forward(args, group); });
    paddings_[0].clear(args[ANYDNN_ARG_DST]);
    if (p_.workspace && !p_.is_backward()) paddings_[1].clear(args[ANYDNN_ARG_WORKSPACE]);
    if (p_.addend && p_.is_backward()) paddings_[2].clear(args[ANYDNN_ARG_DIFF_SRC_1]);
  }

 private:
  struct Statistics {
    double mean = 0;
    double variance = 0;
  };

  static double read(const Args& args, int arg, const Tensor& tensor, const Index& at, double if_absent = 0) {
    return tensor ? load_broadcast(tensor, args[arg], at) : if_absent;
  }
  static void write(const Args& args, int arg, const Tensor& tensor, const Index& at, double value) {
    if (tensor) store(tensor.type, args[arg].as(), offset_of(tensor, at), value);
  }
  // Visits the elements that share the statistics at `group`.
  template <class Visit>
  void for_each_in(const Index& group, Visit visit) const {
    if (group_channels_ == 0) return for_each_member(p_.dst, groups_, group, visit);
    const Tensor planes = Tensor::row_major({p_.dst.size(0), p_.dst.size(1), 1, 1, 1}, DataType::f32);
    for (int64_t c = 0; c < group_channels_; ++c)
      for_each_member(p_.dst, planes, {group[0], group[1] * group_channels_ + c}, visit);
  }
  Index group_of(const Index& at) const { return group_channels_ == 0 ? at : Index{at[0], at[1] / group_channels_}; }
  Statistics given(const Args& args, const Index& at) const {
    return {read(args, ANYDNN_ARG_MEAN, p_.mean, at), read(args, ANYDNN_ARG_VARIANCE, p_.variance, at)};
  }
  double normalized(double x, const Statistics& s) const { return (x - s.mean) / std::sqrt(s.variance + p_.epsilon); }
  double gradient(const Args& args, const Index& at) const {
    return read(args, ANYDNN_ARG_WORKSPACE, p_.workspace, at, 1) != 0 ? read(args, ANYDNN_ARG_SRC, p_.src, at) : 0;
  }
  template <class Term>
  double mean_of(const Index& group, Term term) const {
    double total = 0;
    for_each_in(group, [&](const Index& member) { total += term(member); });
    return total / members_;
  }
  template <class Term>
  void sum_gradients(const Args& args, const Tensor& sums, int arg, Term term) const {
    if (!sums) return;
    for_each_index(sums, cost(p_) * members_,
                   [&](const Index& at) { write(args, arg, sums, at, sum_over(p_.dst, sums, at, term)); });
  }

  void forward(const Args& args, const Index& group) const {
    const auto input = [&](const Index& at) { return read(args, ANYDNN_ARG_SRC, p_.src, at); };
    Statistics s = p_.has_global_stats ? given(args, group) : Statistics();
    if (!p_.has_global_stats) {
      if (!p_.is_rms) s.mean = mean_of(group, input);
      s.variance = mean_of(group, [&](const Index& at) { return std::pow(input(at) - s.mean, 2); });
      write(args, ANYDNN_ARG_MEAN, p_.mean, group, s.mean);
      write(args, ANYDNN_ARG_VARIANCE, p_.variance, group, s.variance);
    }
    for_each_in(group, [&](const Index& at) {
      const double y = read(args, ANYDNN_ARG_SCALE, p_.scale, at, 1) * normalized(input(at), s) +
                       read(args, ANYDNN_ARG_SHIFT, p_.shift, at) + read(args, ANYDNN_ARG_SRC_1, p_.addend, at);
      write(args, ANYDNN_ARG_WORKSPACE, p_.workspace, at, y > 0 ? 1 : 0);
      store_result(p_, args, at, [&] { return p_.has_relu && y < 0 ? 0 : y; });
    });
  }

  void backward(const Args& args, const Index& group) const {
    const Statistics s = given(args, group);
    const auto unit = [&](const Index& at) { return normalized(read(args, kArgSaved, p_.input, at), s); };
    const auto scaled = [&](const Index& at) {
      return gradient(args, at) * read(args, ANYDNN_ARG_SCALE, p_.scale, at, 1);
    };
    // These sums are what flows back through the mean and through the variance.
    const double level = p_.has_global_stats || p_.is_rms ? 0 : mean_of(group, scaled);
    const double tilt =
        p_.has_global_stats ? 0 : mean_of(group, [&](const Index& at) { return scaled(at) * unit(at); });
    for_each_in(group, [&](const Index& at) {
      write(args, ANYDNN_ARG_DIFF_SRC_1, p_.addend, at, gradient(args, at));
      const double rest = p_.has_global_stats ? scaled(at) : scaled(at) - level - tilt * unit(at);
      store_result(p_, args, at, [&] { return rest / std::sqrt(s.variance + p_.epsilon); });
    });
  }

  std::array<Padding, 3> paddings_;
  Tensor groups_;  // It has a value for each set of statistics.
  double members_;
  int64_t group_channels_ = 0;  // It is 0 except in a group normalization.
};

}  // namespace

Implementation ref_channel_sum() { return describe<RefChannelSum>("ref_channel_sum").as_reference(); }
Implementation ref_batch_norm() {
  return describe<RefNormalization, BatchNormalizationProblem>("ref_normalization").as_reference();
}
Implementation ref_reduction() { return describe<RefReduction>("ref_reduction").as_reference(); }
Implementation ref_group_norm() {
  return describe<RefNormalization, GroupNormalizationProblem>("ref_normalization").as_reference();
}
Implementation ref_layer_norm() {
  return describe<RefNormalization, LayerNormalizationProblem>("ref_normalization").as_reference();
}

}  // namespace anydnn::impl::cpu
