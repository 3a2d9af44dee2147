// Defines the accumulators of the matrix instructions. With RAW_SUMS, dst is s32 and has no epilogue: the kernel takes
// it for f32, so that the bits of a sum only move. The epilogue gets SUMS_AS_BITS then, and also where it must correct
// them for zero points.
#pragma once

#ifndef SUMS_AS_BITS
#define SUMS_AS_BITS RAW_SUMS
#endif

#define QUOTED_TOKEN(x) #x
#define QUOTED(x) QUOTED_TOKEN(x)

// The instructions' opcodes are made inside JOIN, which does not expand within itself.
#define PTX_NAME_f8_e4m3 "e4m3"
#define PTX_NAME_f8_e5m2 "e5m2"
#define PTX_NAME_OF_TOKEN(type) PTX_NAME_##type
#define PTX_NAME(type) PTX_NAME_OF_TOKEN(type)
#define FP8_NAMES PTX_NAME(SRC_T) "." PTX_NAME(WEIGHTS_T)

#if INTEGER_SUMS
using Accumulator = s32;
#define ACCUMULATOR "+r"
#define INTEGER_TYPES QUOTED(SRC_T) "." QUOTED(WEIGHTS_T)
FUNC float bits_as_float(s32 accumulator) { return __int_as_float(accumulator); }
FUNC void add_bits(s32& accumulator, float bits) { accumulator += __float_as_int(bits); }
#else
using Accumulator = float;
#define ACCUMULATOR "+f"
FUNC float bits_as_float(float accumulator) { return accumulator; }
FUNC void add_bits(float& accumulator, float bits) { accumulator += bits; }
#endif

// With LONG_SUMS, K is too long for one accumulator: f32 would lose digits, because the tensor cores truncate, and s32
// could overflow. The accumulators are then carried into totals in local memory after every TENSOR_CORE_BLOCK terms.
constexpr u32 TENSOR_CORE_BLOCK = 16384;

template <int COUNT>
struct Totals {
#if INTEGER_SUMS
  using Total = s64;
  FUNC static void carry_into(Total& total, Accumulator& accumulator) { total += accumulator, accumulator = 0; }
  // An s32 has no room for the total, so it holds the result's bits: saturated if RAW_SUMS, and otherwise a float.
  FUNC static Accumulator result_of(Total total) {
    return RAW_SUMS ? saturate_s32(total) : __float_as_int(float(total));
  }
#else
  using Total = float;
  FUNC static void carry_into(Total& total, Accumulator& accumulator) { accumulator = carry(&total, accumulator); }
  FUNC static Accumulator result_of(Total total) { return total; }
#endif
  // Volatile loads stay in order, so this many are issued together to hide their latency.
  static constexpr int LOADS_AT_ONCE = 32 / sizeof(Total);

  volatile Total values[LONG_SUMS ? COUNT : 1];
  bool is_empty = true;

  template <class Visit>
  FUNC void for_each_total(Visit visit) {
    UNROLL
    for (int first = 0; first < LONG_SUMS * COUNT; first += LOADS_AT_ONCE) {
      Total batch[LOADS_AT_ONCE];
      UNROLL
      for (int i = 0; i < LOADS_AT_ONCE; ++i) batch[i] = is_empty ? 0 : values[first + i];
      UNROLL
      for (int i = 0; i < LOADS_AT_ONCE; ++i) visit(first + i, batch[i]);
    }
  }
  FUNC void carry_all(Accumulator* accumulators) {
    for_each_total([&](int i, Total total) { carry_into(total, accumulators[i]), values[i] = total; });
    is_empty = false;
  }
  FUNC void finish(Accumulator* accumulators) {
    for_each_total([&](int i, Total total) { accumulators[i] = result_of(total + accumulators[i]); });
  }
};

// Takes s64 corrections off COUNT accumulators, which then hold what result_of gives. This is rare, so it is a loop
// over local memory, which takes no registers from the usual case.
template <int COUNT, class AccumulatorAt, class CorrectionAt>
FUNC void subtract_wide_corrections(AccumulatorAt accumulator_at, CorrectionAt correction_at) {
  volatile Accumulator sums[COUNT];
  UNROLL
  for (int i = 0; i < COUNT; ++i) sums[i] = accumulator_at(i);
  NO_UNROLL
  for (int i = 0; i < COUNT; ++i) sums[i] = Totals<1>::result_of(sums[i] - correction_at(i));
  UNROLL
  for (int i = 0; i < COUNT; ++i) accumulator_at(i) = sums[i];
}

// Does the same for one correction, if the result is known to fit an s32.
FUNC void subtract_correction(s32& accumulator, u32 correction) {
  const s32 sum = u32(accumulator) - correction;
  accumulator = RAW_SUMS ? sum : __float_as_int(float(sum));
}

FUNC float value_of(Accumulator accumulator) {
  return SUMS_AS_BITS || LONG_SUMS ? bits_as_float(accumulator) : float(accumulator);
}
