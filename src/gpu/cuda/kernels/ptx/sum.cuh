// What the matrix instructions add up. With RAW_SUMS, dst is s32 and has no epilogue: the kernel takes it for f32, so
// that the bits of a sum only move.
#pragma once

#define QUOTED_TOKEN(x) #x
#define QUOTED(x) QUOTED_TOKEN(x)

#if INTEGER_SUMS
using Sum = s32;
#define SUM_REGISTER "+r"
#define INTEGER_TYPES QUOTED(SRC_T) "." QUOTED(WEIGHTS_T)
FUNC float bits_as_float(s32 sum) { return __int_as_float(sum); }
FUNC void add_bits(s32& sum, float bits) { sum += __float_as_int(bits); }
#else
using Sum = float;
#define SUM_REGISTER "+f"
FUNC float bits_as_float(float sum) { return sum; }
FUNC void add_bits(float& sum, float bits) { sum += bits; }
#endif

// With LONG_SUMS, K is too long for one accumulator: f32 would lose digits, because the tensor cores truncate, and s32
// could overflow. The accumulators are then carried into totals in local memory after every TENSOR_CORE_BLOCK terms.
constexpr u32 TENSOR_CORE_BLOCK = 4096;

template <int COUNT>
struct Totals {
#if INTEGER_SUMS
  volatile s64 values[LONG_SUMS ? COUNT : 1];
  FUNC void carry_from(Sum& sum, int i) { values[i] = values[i] + sum, sum = 0; }
  // An s32 has no room for the total, so it holds the result's bits: saturated if RAW_SUMS, and otherwise a float.
  FUNC void add_to(Sum& sum, int i) {
    const s64 total = values[i] + sum;
    sum = RAW_SUMS ? saturate_s32(total) : __float_as_int(float(total));
  }
#else
  volatile float values[LONG_SUMS ? COUNT : 1];
  FUNC void carry_from(Sum& sum, int i) { sum = carry(values + i, sum); }
  FUNC void add_to(Sum& sum, int i) { sum += values[i]; }
#endif

  FUNC Totals() {
    for (int i = 0; i < LONG_SUMS * COUNT; ++i) values[i] = 0;
  }
  FUNC void carry_all(Sum* sums) {
    UNROLL
    for (int i = 0; i < LONG_SUMS * COUNT; ++i) carry_from(sums[i], i);
  }
  FUNC void finish(Sum* sums) {
    UNROLL
    for (int i = 0; i < LONG_SUMS * COUNT; ++i) add_to(sums[i], i);
  }
};

FUNC float value_of(Sum sum) { return RAW_SUMS || LONG_SUMS ? bits_as_float(sum) : float(sum); }
