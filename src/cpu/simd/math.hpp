// Elementary functions on vectors, good to a few units in the last place. NaN gives NaN, and infinities the limit.
#pragma once

#include <array>
#include <numbers>

#include "cpu/simd/vector.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

// The coefficients run from the highest power down.
template <size_t kCount>
HWY_INLINE Vector polynomial(Vector x, const float (&coefficients)[kCount]) {
  Vector y = splat(coefficients[0]);
  UNROLL
  for (size_t i = 1; i < kCount; ++i) y = fma(y, x, splat(coefficients[i]));
  return y;
}

// It stands for exp(x) = 2 * half_scale * (1 + excess), where half_scale is a power of 2.
struct Exponential {
  // Below this the result would be nearly subnormal, which some processors take hundreds of cycles to make.
  static constexpr float kLowest = -86.5F;
  Vector half_scale;
  Vector excess;
};

HWY_INLINE Exponential split_exponential(Vector x) {
  // Adding this rounds to an integer, and leaves the exponent of half_scale in the low bits.
  const Vector rounder = splat(0x1.8p23F + 126);
  x = clamp(x, Exponential::kLowest, 89);
  const Vector shifted = fma(std::numbers::log2e_v<float>, x, rounder);
  const Vector n = shifted - rounder;
  const Vector r = fma(2.12194440e-4F, n, fma(-0.693359375F, n, x));  // This subtracts n times ln 2, in two parts.
  const Vector curve = polynomial(r, {0.00138938345F, 0.00836314727F, 0.0416669436F, 0.166665778F, 0.5F});
  return {hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<decltype(kFloats)>(), shifted))),
          fma(r * r, curve, r)};
}

HWY_INLINE Vector exp(Vector x) {
  const Exponential e = split_exponential(x);
  return hn::IfThenZeroElse(x < splat(Exponential::kLowest), e.half_scale * fma(2, e.excess, splat(2)));
}

// This is for x up to 0.
HWY_INLINE Vector expm1(Vector x) {
  const Exponential e = split_exponential(x);
  const Vector scale = e.half_scale + e.half_scale;
  return fma(scale, e.excess, scale - splat(1));
}

// For x from -0.5 to 1, this sums the series of 2 * atanh(x / (2 + x)).
HWY_INLINE Vector log1p(Vector x) {
  const Vector s = x / (x + splat(2));
  return s * polynomial(s * s, {2.F / 13, 2.F / 11, 2.F / 9, 2.F / 7, 2.F / 5, 2.F / 3, 2});
}

HWY_INLINE Vector log(Vector x) {
  const auto is_subnormal = x < splat(0x1p-126F);
  const Ints bits = hn::BitCast(kInts, hn::Abs(hn::IfThenElse(is_subnormal, x * splat(0x1p23F), x)));
  const Ints power = hn::ShiftRight<23>(bits - hn::BitCast(kInts, splat(std::numbers::sqrt2_v<float> / 2)));
  const Vector mantissa = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(power));
  const Vector exponent = hn::ConvertTo(kFloats, power) - hn::IfThenElseZero(is_subnormal, splat(23));
  const Vector y = fma(std::numbers::ln2_v<float>, exponent, log1p(mantissa - splat(1)));
  const Vector outside = hn::IfThenElse(x == zeros(), splat(-HUGE_VALF), splat(NAN));
  return hn::IfThenElse(x > zeros(), hn::IfThenElse(x == splat(HUGE_VALF), x, y), outside);
}

HWY_INLINE Vector tanh(Vector x) {
  const Vector e = expm1(splat(-2) * hn::Abs(x));
  return hn::CopySign(e / (e + splat(2)), x);
}

// Returns sin(x) for 0 quarter turns, and cos(x) for 1.
template <int kQuarterTurns>
HWY_INLINE Vector shifted_sine(Vector x) {
  // Up to here, a multiple of pi / 2 can be subtracted in four parts whose products are exact.
  constexpr float kLargestReduced = 6000;
  const Vector rounder = splat(0x1.8p23F);
  const Vector rounded = fma(2 * std::numbers::inv_pi_v<float>, x, rounder);
  const Vector n = rounded - rounder;
  Vector r = x;
  UNROLL
  for (const float part : {-0x1.92p0F, -0x1.fb4p-12F, -0x1.444p-24F, -0x1.68c234p-39F}) r = fma(part, n, r);
  const Vector square = r * r;
  const Vector sine = r * polynomial(square, {1.F / 362880, -1.F / 5040, 1.F / 120, -1.F / 6, 1});
  const Vector cosine = polynomial(square, {-1.F / 3628800, 1.F / 40320, -1.F / 720, 1.F / 24, -0.5F, 1});
  const Ints quadrant = hn::BitCast(kInts, rounded) + hn::Set(kInts, kQuarterTurns);
  const auto has_bit = [&](int bit)
                           HWY_ATTR { return hn::RebindMask(kFloats, hn::TestBit(quadrant, hn::Set(kInts, bit))); };
  Vector y = hn::IfThenElse(has_bit(1), cosine, sine);
  y = hn::IfThenElse(has_bit(2), hn::Neg(y), y);

  const auto is_large = hn::Abs(x) > splat(kLargestReduced);
  if (hn::AllFalse(kFloats, is_large)) return y;
  float lanes[kLanes];
  store(x, lanes);
  for (float& lane : lanes) lane = kQuarterTurns == 0 ? std::sin(lane) : std::cos(lane);
  return hn::IfThenElse(is_large, load(lanes), y);
}
HWY_INLINE Vector sin(Vector x) { return shifted_sine<0>(x); }
HWY_INLINE Vector cos(Vector x) { return shifted_sine<1>(x); }

// Returns x^-0.75. Two roots and a division would take longer than the memory does. So x86 starts from its estimates of
// 12 bits or more: if y is near x^-0.25 and e = 1 - x * y^4, the result is y^3 * (1 - e)^-0.75.
HWY_INLINE Vector inverse_three_quarter_power(Vector x) {
  const auto by_roots = [&]() HWY_ATTR {
    // Unlike a root, a power takes -infinity as it does infinity.
    const Vector root = hn::Sqrt(hn::IfThenElse(x == splat(-HUGE_VALF), splat(HUGE_VALF), x));
    return splat(1) / (root * hn::Sqrt(root));
  };
  if (HWY_TARGET > HWY_AVX2) return by_roots();
  const Vector y = hn::ApproximateReciprocalSqrt(x * hn::ApproximateReciprocalSqrt(x));
  const Vector cube = y * y * y;
  const Vector e = hn::NegMulAdd(x * y, cube, splat(1));
  const Vector refined = fma(cube * e, fma(21.F / 32, e, splat(0.75F)), cube);
  const auto is_ordinary = hn::And(x > splat(0x1p-100F), x < splat(0x1p100F));
  return hn::AllTrue(kFloats, is_ordinary) ? refined : hn::IfThenElse(is_ordinary, refined, by_roots());
}

HWY_INLINE Vector sigmoid(Vector x) { return splat(1) / (splat(1) + exp(hn::Neg(x))); }
HWY_INLINE Vector softplus(Vector x) { return at_least(x, zeros()) + log1p(exp(hn::Neg(hn::Abs(x)))); }

// Returns the standard normal distribution's integral up to x. The polynomial is a least-squares fit of the tail beyond
// |x|.
HWY_INLINE Vector normal_integral(Vector x) {
  const Vector t = splat(1) / fma(0.25F, hn::Abs(x), splat(1));
  const Vector tail = exp(splat(-0.5F) * x * x) * t *
                      polynomial(t, {0.0261693597F, -0.154905915F, 0.30030188F, -0.210387275F, 0.204815209F,
                                     0.0316776559F, 0.104053773F, 0.0984754711F, 0.0997998193F});
  return hn::IfThenElse(x < zeros(), tail, splat(1) - tail);
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
