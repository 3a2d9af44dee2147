// The reference for forward convolution. Sums are kept in f64, which is exact for integers.
#include "common/problems/conv.hpp"
#include "cpu/ref/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

class RefConv : public Reference<RefConv, ConvProblem> {
 public:
  using Reference::Reference;
  static double cost(const ConvProblem& p) { return 2. * static_cast<double>(p.group_ic() * p.window.taps()); }

  void run(const Args& args, Queue& /*queue*/) const {
    with_type(p_.src.type, [&]<class Src>(Src) {
      if constexpr (!std::is_same_v<Src, int8_t> && !std::is_same_v<Src, uint8_t>) {
        convolve<Src, Src>(args);
      } else if (p_.weights.type == DataType::s8) {
        convolve<Src, int8_t>(args);
      } else {
        convolve<Src, uint8_t>(args);
      }
    });
  }

 private:
  template <class Src, class Weights>
  void convolve(const Args& args) const {
    for_each_index(p_.dst, cost(p_),
                   [&](const Index& at) { store_result(p_, args, at, [&] { return sum<Src, Weights>(args, at); }); });
  }

  template <class Src, class Weights>
  double sum(const Args& args, const Index& at) const {
    const int64_t group = at[1] / p_.group_oc();
    const int64_t channels = p_.group_ic();
    if (channels == 0) return 0;  // src and weights may then have no buffers.
    const int64_t first = group * channels;
    const bool simple = p_.src.is_plain() && p_.weights.is_plain() && !p_.src_zero_point && !p_.weights_zero_point;
    const auto zero_point = [&](const Operand& zero, int64_t c) { return value_or_zero(zero, args, {0, first + c}); };
    double total = 0;
    for_each_tap(p_.window, at, [&](const auto& tap, const auto& pixel) {
      const Src* x = args[ANYDNN_ARG_SRC].as<Src>() + offset_of(p_.src, {at[0], 0, pixel[0], pixel[1], pixel[2]});
      const Weights* w = args[ANYDNN_ARG_WEIGHTS].as<Weights>() +
                         offset_of(p_.weights, {group, at[1] % p_.group_oc(), 0, tap[0], tap[1], tap[2]});
      double partial = 0;
      if (simple) {
        const int64_t x_step = p_.src.stride(1);
        const int64_t w_step = p_.weights.stride(2);
        for (int64_t c = 0; c < channels; ++c) partial += static_cast<double>(x[(first + c) * x_step]) * w[c * w_step];
      } else {
        for (int64_t c = 0; c < channels; ++c) {
          partial += (x[p_.src.offset_along(1, first + c)] - zero_point(p_.src_zero_point, c)) *
                     (w[p_.weights.offset_along(2, c)] - zero_point(p_.weights_zero_point, c));
        }
      }
      total += partial;
    });
    return total;
  }
};

}  // namespace

Implementation ref_conv() { return describe<RefConv>("ref_conv").as_reference(); }

}  // namespace anydnn::impl::cpu
