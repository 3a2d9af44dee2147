// The factors of the kernels that take every type: INTEGER ones, less their zero points, are summed exactly.
// STORE_SUM: dst is s32 and has no epilogue, so a sum keeps the digits that a float would drop.

#if INTEGER
typedef s32 Sum;
#define VALUE(T, x) ((s32)(x))
#else
typedef float Sum;
#define VALUE(T, x) WIDEN(T, x)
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
