// These macros read A and B in the kernels that take every type. INTEGER values, less their zero points, are summed
// exactly. With STORE_SUM, dst is s32 and has no epilogue, so a sum keeps the digits that a float would drop.

// Integers are summed in 64 bits, because a long K or a large zero point can overflow 32.
#if INTEGER
typedef s64 Accumulator;
#define VALUE(T, x) ((s64)(x))
#define CARRY_IF_DUE(totals, sums, count, step)
#define ADD_TOTALS(totals, sums, count)
#else
typedef float Accumulator;
#define VALUE(T, x) WIDEN(T, x)
#define CARRY_IF_DUE(totals, sums, count, step) carry_if_due(totals, sums, count, step, 1)
#define ADD_TOTALS add_totals
#endif

// These need the parameters src_zero and weights_zero.
#ifdef SRC_ZERO_T
#define SRC_ZERO(at) ADDRESS(SRC_ZERO_T, src_zero)[src_zero_offset(at)]
#else
#define SRC_ZERO(at) 0
#endif
#ifdef WEIGHTS_ZERO_T
#define WEIGHTS_ZERO(at) ADDRESS(WEIGHTS_ZERO_T, weights_zero)[weights_zero_offset(at)]
#else
#define WEIGHTS_ZERO(at) 0
#endif
#define SRC_VALUE(buffer, at) (VALUE(SRC_T, ADDRESS(SRC_T, buffer)[src_offset(at)]) - SRC_ZERO(at))
#define WEIGHTS_VALUE(buffer, at) (VALUE(WEIGHTS_T, ADDRESS(WEIGHTS_T, buffer)[weights_offset(at)]) - WEIGHTS_ZERO(at))
