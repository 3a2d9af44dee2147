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

FUNC float value_of(Sum sum) { return RAW_SUMS ? bits_as_float(sum) : float(sum); }
