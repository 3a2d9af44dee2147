// The reference for plain, dual and complex matrix products. Sums are kept in f64, which is exact for integers.
#include <complex>

#include "common/problems/matmul.hpp"
#include "cpu/ref/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

class RefMatmul : public Reference<RefMatmul, MatmulProblem> {
 public:
  using Reference::Reference;
  static double cost(const Problem& p) { return 10. * static_cast<double>(p.size_k() * p.products()); }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_), [&](const Index& at) {
      if (p_.complex) return store_complex(args, at);
      store_result(p_, args, at, [&] {
        return p_.dual ? gated_product(args, at) : sum(args, at, ANYDNN_ARG_SRC, p_.weights, ANYDNN_ARG_WEIGHTS);
      });
    });
  }

 private:
  double sum(const Args& args, const Index& at, int src_arg, const Tensor& weights, int weights_arg) const {
    if (p_.size_k() == 0) return 0;  // src and weights may then have no buffers.
    Index in_src = at;
    Index in_weights = at;
    int64_t& k = in_src[p_.column_axis()] = in_weights[p_.row_axis()] = 0;
    const void* row = args[src_arg].as() + broadcast_offset(p_.src, in_src) * size_of(p_.src.type);
    const void* column = args[weights_arg].as() + broadcast_offset(weights, in_weights) * size_of(weights.type);
    double total = 0;
    for (; k < p_.size_k(); in_weights[p_.row_axis()] = ++k) {
      total += (load(p_.src.type, row, p_.src.offset_along(p_.column_axis(), k)) -
                value_or_zero(p_.src_zero_point, args, in_src)) *
               (load(weights.type, column, weights.offset_along(p_.row_axis(), k)) -
                value_or_zero(p_.weights_zero_point, args, in_weights));
    }
    return total;
  }

  double gated_product(const Args& args, const Index& at) const {
    std::array<double, 2> values{};
    for (int b = 0; b < 2; ++b) {
      const auto& [epilogue, dst] = p_.dual->branches[b];
      const double total =
          sum(args, at, ANYDNN_ARG_SRC, b == 0 ? p_.weights : p_.dual->weights, ANYDNN_ARG_WEIGHTS + b);
      values[b] = apply_epilogue(p_, epilogue, args, at, total);
      if (dst) store(dst.type, args[ANYDNN_ARG_BRANCH_0 + b].as(), offset_of(dst, at), values[b]);
    }
    return apply_epilogue(p_, p_.dual->gate, args, at, values[0]) * values[1];
  }

  void store_complex(const Args& args, const Index& at) const {
    const Complex& c = *p_.complex;
    const auto plane_sum = [&](int a, int b) {
      const bool is_negated = (a != 0 && c.conjugates_src) != (b != 0 && c.conjugates_weights);
      return (is_negated ? -1 : 1) * sum(args, at, ANYDNN_ARG_SRC | a, p_.weights, ANYDNN_ARG_WEIGHTS | b);
    };
    constexpr int kI = ANYDNN_ARG_IMAGINARY;
    std::complex<double> x(plane_sum(0, 0) - plane_sum(kI, kI), plane_sum(0, kI) + plane_sum(kI, 0));
    x *= value_of(c.alpha, args);
    if (const std::complex<double> beta = value_of(c.beta, args); beta != 0.) {
      x += beta * std::complex(load_broadcast(c.addend.tensor, args[c.addend.arg], at),
                               load_broadcast(c.addend.tensor, args[c.addend.arg | kI], at));
    }
    for (const auto& [plane, value] : {std::pair(0, x.real()), std::pair(kI, x.imag())}) {
      store(p_.dst.type, args[ANYDNN_ARG_DST | plane].as(), offset_of(p_.dst, at),
            c.rounds_toward_zero ? toward_zero(p_.dst.type, static_cast<float>(value)) : value);
    }
  }

  static std::complex<double> value_of(const Complex::Scalar& scalar, const Args& args) {
    if (scalar.arg == 0) return {scalar.real, scalar.imaginary};
    return {args[scalar.arg].as<float>()[0], args[scalar.arg].as<float>()[1]};
  }
};

}  // namespace

Implementation ref_matmul() { return describe<RefMatmul>("ref_matmul").as_reference(); }

}  // namespace anydnn::impl::cpu
