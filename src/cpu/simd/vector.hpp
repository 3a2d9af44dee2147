// The vector type of the instruction set ANYDNN_ISA.
//
// The compiler's own target stays the baseline: only what lies between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE
// gets the wider instructions, in a namespace of its own. So the linker cannot pick a wide copy of a shared inline
// function. Each of the two needs a line of its own: inside another macro, g++ 14 and later drop the text that follows
// them.
#pragma once

#ifndef HWY_COMPILE_ONLY_SCALAR
#define HWY_COMPILE_ONLY_STATIC
#endif
// Highway's assertions would need its library, and only its headers are used.
#define HWY_IS_DEBUG_BUILD 0
// g++ 12 takes the placeholder operands in its own AVX-512 intrinsics for uninitialised values.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <hwy/highway.h>

#include "cpu/simd/kernels.hpp"

// Arrays of vectors stay in registers only if the loops over them are gone.
#define UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<int32_t> kInts;
using Vector = hn::Vec<decltype(kFloats)>;
using Ints = hn::Vec<decltype(kInts)>;
constexpr int64_t kLanes = lanes_of(Isa::ANYDNN_ISA);
static_assert(kLanes == hn::MaxLanes(kFloats));

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector zeros() { return hn::Zero(kFloats); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vector x, float* to) { hn::StoreU(x, kFloats, to); }
HWY_INLINE Vector fma(Vector a, Vector b, Vector c) { return hn::MulAdd(a, b, c); }
HWY_INLINE Vector fma(float a, Vector b, Vector c) { return hn::MulAdd(splat(a), b, c); }
HWY_INLINE void prefetch_stream(const void* place) {
  if (kLanes > 1) prefetch_ahead_of(place);
}
// Rounds once even where that is slow.
HWY_INLINE Vector exact_fma(float a, Vector b, Vector c) {
  return kLanes == 1 ? splat(std::fma(a, hn::GetLane(b), hn::GetLane(c))) : fma(a, b, c);
}

template <class AnyVector>
HWY_INLINE auto is_number(AnyVector x) {
  return hn::Eq(x, x);
}

// Adds `sum` to `total`, and gives the digits that the total had no room for. The next block of a sum starts from
// those.
HWY_INLINE Vector carry(Vector& total, Vector sum) {
  const Vector before = total;
  total = before + sum;
  const Vector rest = (before - total) + sum;
  return hn::IfThenElseZero(hn::Abs(rest) < splat(HUGE_VALF), rest);
}

// These keep a NaN in x. On x86 that is what the instructions do with their second operand.
HWY_INLINE Vector at_least(Vector x, Vector low) {
  return HWY_TARGET <= HWY_AVX2 ? hn::Max(low, x) : hn::IfThenElse(x < low, low, x);
}
HWY_INLINE Vector at_most(Vector x, Vector high) {
  return HWY_TARGET <= HWY_AVX2 ? hn::Min(high, x) : hn::IfThenElse(x > high, high, x);
}
HWY_INLINE Vector clamp(Vector x, float low, float high) { return at_most(at_least(x, splat(low)), splat(high)); }

// `offset` is the result's, and `column` the channel's.
HWY_INLINE Vector apply_fused(Vector x, const FusedEpilogue& fused, int64_t offset, int64_t column) {
  if (fused.bias != nullptr) x = x + load(fused.bias + column);
  if (fused.addend != nullptr) x = exact_fma(fused.scale, load(fused.addend + offset), x);
  return clamp(x, fused.low, fused.high);
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
