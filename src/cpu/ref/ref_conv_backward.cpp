// The references for backward data and weights.
#include "common/problems/conv_backward.hpp"
#include "cpu/ref/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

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
    const void* src = args[ANYDNN_ARG_SRC].as();
    const void* weights = args[ANYDNN_ARG_WEIGHTS].as();
    const double weights_zero = value_or_zero(p_.weights_zero_point, args, {});
    double total = 0;
    for_each_reader(p_.window, at, [&](const auto& tap, const auto& output) {
      const int64_t pixel = offset_of(p_.src, {at[0], 0, output[0], output[1], output[2]});
      const int64_t filter = offset_of(p_.weights, {group, 0, at[1] % p_.group_ic(), tap[0], tap[1], tap[2]});
      for (int64_t oc = 0; oc < p_.group_oc(); ++oc) {
        const int64_t channel = group * p_.group_oc() + oc;
        const double src_zero = p_.src_zero_point ? value_or_zero(p_.src_zero_point, args, {0, channel}) : 0;
        total += (load(p_.src.type, src, pixel + p_.src.offset_along(1, channel)) - src_zero) *
                 (load(p_.weights.type, weights, filter + p_.weights.offset_along(1, oc)) - weights_zero);
      }
    });
    return total;
  }
};

class RefConvWeights : public Reference<RefConvWeights, ConvBackwardWeightsProblem> {
 public:
  using Reference::Reference;
  static double cost(const Problem& p) { return 10. * static_cast<double>(p.pixels()); }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_),
                   [&](const Index& at) { store_result(p_, args, at, [&] { return sum(args, at); }); });
  }

 private:
  double sum(const Args& args, const Index& at) const {
    // The outputs are the taps of a window that lies over src with this weight's offset.
    Window outputs;
    for (int i = 0; i < 3; ++i) {
      const WindowAxis& a = p_.window[i];
      outputs.axes[i] = {.in = a.in, .taps = a.out, .step = a.stride, .pad = a.pad - at[3 + i] * a.step};
    }
    const void* src = args[ANYDNN_ARG_SRC].as();
    const void* diff_dst = args[ANYDNN_ARG_DIFF_DST].as();
    const int64_t ic = at[0] * p_.group_ic() + at[2];
    const int64_t oc = at[0] * p_.group_oc() + at[1];
    double total = 0;
    for (int64_t n = 0; n < p_.src.size(0); ++n) {
      for_each_tap(outputs, {}, [&](const auto& output, const auto& pixel) {
        total += load(p_.src.type, src, offset_of(p_.src, {n, ic, pixel[0], pixel[1], pixel[2]})) *
                 load(p_.diff_dst.type, diff_dst, offset_of(p_.diff_dst, {n, oc, output[0], output[1], output[2]}));
      });
    }
    return total;
  }
};

}  // namespace

Implementation ref_conv_weights() { return describe<RefConvWeights>("ref_conv_weights").as_reference(); }
Implementation ref_conv_backward() { return describe<RefConvBackward>("ref_conv_backward").as_reference(); }

}  // namespace anydnn::impl::cpu
