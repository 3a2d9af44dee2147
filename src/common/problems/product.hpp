// What convolutions and matrix products share: sums of products of two tensors, which may be quantized.
#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

constexpr int kSrcScales = ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_SRC;
constexpr int kWeightsScales = ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS;
constexpr int kDstScales = ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_DST;
constexpr int kSrcZeroPoints = ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_SRC;
constexpr int kWeightsZeroPoints = ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_WEIGHTS;
constexpr int kDstZeroPoints = ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_DST;
constexpr std::initializer_list<int> kProductQuantization{kSrcScales,     kWeightsScales,     kDstScales,
                                                          kSrcZeroPoints, kWeightsZeroPoints, kDstZeroPoints};

// A problem that sums (src - src_zero_point) * (weights - weights_zero_point).
template <class Self>
struct ProductOf : ProblemOf<Self> {
  Tensor weights;
  Operand src_zero_point;
  Operand weights_zero_point;

  // Tells whether the sums are exact ones of 8-bit integers.
  bool is_integer() const { return impl::is_integer(this->src.type); }
  bool operator==(const ProductOf&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    std::vector<Argument> result{{.id = ANYDNN_ARG_SRC, .tensor = this->src},
                                 {.id = ANYDNN_ARG_WEIGHTS, .tensor = weights},
                                 output(ANYDNN_ARG_DST, this->dst)};
    for (const Operand* zero : {&src_zero_point, &weights_zero_point}) {
      if (*zero) result.push_back({.id = zero->arg, .tensor = zero->tensor, .flat = true, .streamed = false});
    }
    return result;
  }
};

// Checks the types for products that are never quantized.
inline void require_real_factors(const char* a_name, DataType a, const char* b_name, DataType b) {
  if (!is_integer(a) && !is_narrow(a) && a == b) return;
  fail(anydnn_unimplemented, "{} is {} and {} is {}; they must have one floating-point type", a_name, a, b_name, b);
}

// Returns the type to which a product's factors are converted first, or undef if kernels take them as they are.
inline DataType common_factor_type(const Attributes& attr, DataType src, DataType weights) {
  const bool is_wide_real = is_real(src) && !is_narrow(src);
  if (is_wide_real && is_integer(weights) && bits_of(weights) <= 8) {
    if (attr.fpmath_on_integers) return src;
    fail(anydnn_unimplemented, "src is {} and weights are {}; converting them needs set_fpmath_mode's apply_to_int",
         src, weights);
  }
  if (is_wide_real && ((is_narrow(weights) && weights != DataType::e8m0) || (src == DataType::f32 && is_half(weights))))
    return src;
  if (!is_real(src) || !is_narrow(src) || !is_real(weights) || src == DataType::e8m0 || weights == DataType::e8m0)
    return DataType::undef;
  return is_narrow(weights) ? DataType::f16 : weights;  // f16 holds every value of fp8 and f4.
}

// Checks the types for products that may be quantized.
inline void require_factors(const Problem& p, DataType weights) {
  p.require_quantization_among(kProductQuantization);
  const bool integers = is_int8(p.src.type) && is_int8(weights);
  const bool reals = !is_integer(p.src.type) && !is_narrow(weights) && weights == p.src.type;
  if (!integers && !reals) {
    fail(anydnn_unimplemented,
         "src is {} and weights are {}; they must have one floating-point type, or both be s8 or u8", p.src.type,
         weights);
  }
  if (reals && (p.attr.quantization.contains(kSrcZeroPoints) || p.attr.quantization.contains(kWeightsZeroPoints))) {
    fail(anydnn_unimplemented, "zero points of src and weights need s8 or u8, but both are {}", p.src.type);
  }
}

}  // namespace anydnn::impl
