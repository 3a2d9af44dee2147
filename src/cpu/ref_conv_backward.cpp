// The reference for backward data, and the flip that lets forward kernels do it at unit stride.
#include "cpu/ref_conv_backward.hpp"

#include "cpu/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

class Flip final : public Executable {
 public:
  explicit Flip(const ConvBackwardDataProblem& p) : weights_(p.weights), flipped_(p.flipped_weights()) {}

  void run(const Args& args, Queue& /*queue*/) const override {
    for_each_index(flipped_, 0, [&](const Index& at) {
      Index from{at[0], at[2], at[1]};
      for (int d = 3; d < 6; ++d) from[d] = weights_.size(d) - 1 - at[d];
      store(flipped_.type, args[ANYDNN_ARG_DST].as(), offset_of(flipped_, at),
            load_broadcast(weights_, args[ANYDNN_ARG_WEIGHTS], from));
    });
  }

 private:
  Tensor weights_;
  Tensor flipped_;
};

class RefConvBackward : public Reference<RefConvBackward, ConvBackwardDataProblem> {
 public:
  using Reference::Reference;
  static double cost(const Problem& p) { return 20. * static_cast<double>(p.group_oc() * p.window.taps()); }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_),
                   [&](const Index& at) { store_result(p_, args, at, [&] { return sum(args, at); }); });
  }

 private:
  double sum(const Args& args, const Index& at) const {
    const int64_t group = at[1] / p_.group_ic();
    double total = 0;
    for (int64_t tap = 0; tap < p_.window.taps(); ++tap) {
      // The output that read this input through the tap, if there is one.
      Index reader{at[0]};
      Index weight{group, 0, at[1] % p_.group_ic()};
      bool exists = true;
      for (int64_t i = 2, rest = tap; i >= 0; rest /= p_.window.axes[i--].taps) {
        const WindowAxis& axis = p_.window.axes[i];
        weight[3 + i] = rest % axis.taps;
        const int64_t reach = at[2 + i] + axis.pad - weight[3 + i] * axis.step;
        reader[2 + i] = reach / axis.stride;
        exists = exists && reach >= 0 && reach % axis.stride == 0 && reader[2 + i] < axis.out;
      }
      for (; exists && weight[1] < p_.group_oc(); ++weight[1]) {
        reader[1] = group * p_.group_oc() + weight[1];
        total += load_broadcast(p_.src, args[ANYDNN_ARG_SRC], reader) *
                 load_broadcast(p_.weights, args[ANYDNN_ARG_WEIGHTS], weight);
      }
    }
    return total;
  }
};

}  // namespace

std::unique_ptr<Executable> build_flip(const ConvBackwardDataProblem& problem, Device& /*device*/) {
  return std::make_unique<Flip>(problem);
}

Implementation ref_conv_backward() { return describe<RefConvBackward>("ref_conv_backward"); }

}  // namespace anydnn::impl::cpu
