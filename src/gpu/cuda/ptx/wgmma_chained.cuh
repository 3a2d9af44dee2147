// wgmma for 16-bit products that feed one another, as attention's do. A may be in registers, B may be MN-major, and the
// first instruction of a product can declare its accumulators as pure outputs.
#pragma once
#include "gpu/cuda/ptx/wgmma.cuh"

// Describes a tensor in shared memory as TMA leaves it: boxes of BOX_ROWS swizzled rows of 64 elements, one box after
// another. It is K-major if K runs along the rows, and MN-major if there is a row for each k.
template <int BOX_ROWS, bool IS_MN_MAJOR>
struct Boxes {
  static constexpr bool MN_MAJOR = IS_MN_MAJOR;
  static constexpr u32 ROW_BYTES = 128;
  static constexpr u32 BOX_BYTES = BOX_ROWS * ROW_BYTES;
  u32 low;  // This is the descriptor's low word, as in an Operand.

  FUNC static Boxes at(u32 address) { return {(address & 0x3ffff) / 16 + ((MN_MAJOR ? BOX_BYTES / 16 : 1) << 16)}; }
  // Returns the part for the instruction that takes the k from 16 * step on.
  FUNC Boxes step(int step) const {
    return {low + (MN_MAJOR ? step * 16 * ROW_BYTES : step / 4 * BOX_BYTES + step % 4 * 32) / 16};
  }
  FUNC u64 descriptor() const { return Operand<ROW_BYTES, MN_MAJOR>{low}.descriptor(); }
};

// Each thread has four words of a warp's 16 rows of A, as mma.sync takes them.
struct InRegisters {
  const u32* words;
  FUNC InRegisters step(int step) const { return {words + 4 * step}; }
};

// These keep the compiler from moving reads and writes of the registers across a wait or a fence.
template <int COUNT>
FUNC void pin(float* x) {
  UNROLL
  for (int i = 0; i < COUNT; ++i) pin(x[i]);
}
template <int COUNT>
FUNC void pin(u32* x) {
  UNROLL
  for (int i = 0; i < COUNT; ++i) asm volatile("" : "+r"(x[i])::"memory");
}

// Returns the least N that wgmma_chained has for this many columns.
constexpr int chained_width(int columns) {
  if (columns > 32 && columns <= 40) return 40;
  const int unit = columns <= 128 ? 16 : columns <= 192 ? 32 : 64;
  return (columns + unit - 1) / unit * unit;
}

// clang-format off
#define NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define NAMES_20 TEN() "%10, %11, %12, %13, %14, %15, %16, %17, %18, %19"
#define NAMES_24 TEN() TEN(1) "%20, %21, %22, %23"
#define NAMES_40 NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define NAMES_56 TEN() TEN(1) TEN(2) TEN(3) TEN(4) "%50, %51, %52, %53, %54, %55"
#define SUMS_4(use, i) use(d[i]), use(d[i + 1]), use(d[i + 2]), use(d[i + 3])
#define SUMS_8(use, i) SUMS_4(use, i), SUMS_4(use, i + 4)
#define SUMS_16(use, i) SUMS_8(use, i), SUMS_8(use, i + 8)
#define SUMS_20(use, i) SUMS_16(use, i), SUMS_4(use, i + 16)
#define SUMS_24(use, i) SUMS_16(use, i), SUMS_8(use, i + 16)
#define SUMS_32(use, i) SUMS_16(use, i), SUMS_16(use, i + 16)
#define SUMS_40(use, i) SUMS_32(use, i), SUMS_8(use, i + 32)
#define SUMS_48(use, i) SUMS_32(use, i), SUMS_16(use, i + 32)
#define SUMS_56(use, i) SUMS_32(use, i), SUMS_24(use, i + 32)
#define SUMS_64(use, i) SUMS_32(use, i), SUMS_32(use, i + 32)
#define SUMS_80(use, i) SUMS_64(use, i), SUMS_16(use, i + 64)
#define SUMS_96(use, i) SUMS_64(use, i), SUMS_32(use, i + 64)
#define SUMS_128(use, i) SUMS_64(use, i), SUMS_64(use, i + 64)

// The accumulators are the first `count` operands, so the numbers of those after them are passed too.
#define CHAINED_WGMMA(use, columns, count, add_at, b_mn_major_at, a_at, a1_at, a2_at, a3_at)                       \
  if constexpr (requires { a.words; }) {                                                                           \
    asm volatile("{ .reg .pred add; setp.ne.b32 add, %" #add_at ", 0;\n"                                           \
                 "wgmma.mma_async.sync.aligned.m64n" #columns JOIN(WGMMA_TYPES_, SRC_T) " {" NAMES_##count "}, "   \
                 "{%" #a_at ", %" #a1_at ", %" #a2_at ", %" #a3_at "}, %" #count ", add, 1, 1, %" #b_mn_major_at   \
                 "; }"                                                                                             \
                 : SUMS_##count(use, 0)                                                                            \
                 : "l"(b.descriptor()), "r"(int(accumulate)), "n"(int(B::MN_MAJOR)), "r"(a.words[0]),              \
                   "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]));                                             \
  } else {                                                                                                         \
    asm volatile("{ .reg .pred add; setp.ne.b32 add, %" #add_at ", 0;\n"                                           \
                 "wgmma.mma_async.sync.aligned.m64n" #columns JOIN(WGMMA_TYPES_, SRC_T) " {" NAMES_##count "}, "   \
                 "%" #a_at ", %" #count ", add, 1, 1, %" #a1_at ", %" #b_mn_major_at "; }"                         \
                 : SUMS_##count(use, 0)                                                                            \
                 : "l"(b.descriptor()), "r"(int(accumulate)), "n"(int(B::MN_MAJOR)), "l"(a.descriptor()),          \
                   "n"(int(A::MN_MAJOR)));                                                                         \
  }
#define CHAINED_WGMMA_OF_WIDTH_N(use)                                                      \
  static_assert(N == chained_width(N) && N <= 256);                                        \
  if constexpr (N == 16) { CHAINED_WGMMA(use, 16, 8, 9, 10, 11, 12, 13, 14) }              \
  if constexpr (N == 32) { CHAINED_WGMMA(use, 32, 16, 17, 18, 19, 20, 21, 22) }            \
  if constexpr (N == 40) { CHAINED_WGMMA(use, 40, 20, 21, 22, 23, 24, 25, 26) }            \
  if constexpr (N == 48) { CHAINED_WGMMA(use, 48, 24, 25, 26, 27, 28, 29, 30) }            \
  if constexpr (N == 64) { CHAINED_WGMMA(use, 64, 32, 33, 34, 35, 36, 37, 38) }            \
  if constexpr (N == 80) { CHAINED_WGMMA(use, 80, 40, 41, 42, 43, 44, 45, 46) }            \
  if constexpr (N == 96) { CHAINED_WGMMA(use, 96, 48, 49, 50, 51, 52, 53, 54) }            \
  if constexpr (N == 112) { CHAINED_WGMMA(use, 112, 56, 57, 58, 59, 60, 61, 62) }          \
  if constexpr (N == 128) { CHAINED_WGMMA(use, 128, 64, 65, 66, 67, 68, 69, 70) }          \
  if constexpr (N == 160) { CHAINED_WGMMA(use, 160, 80, 81, 82, 83, 84, 85, 86) }          \
  if constexpr (N == 192) { CHAINED_WGMMA(use, 192, 96, 97, 98, 99, 100, 101, 102) }       \
  if constexpr (N == 256) { CHAINED_WGMMA(use, 256, 128, 129, 130, 131, 132, 133, 134) }
// clang-format on

// Computes d = a * b (+ d) for 64 rows, N columns and 16 of K. d is laid out as for wgmma().
template <int N, class A, class B>
FUNC void wgmma_chained(float* d, A a, B b, bool accumulate) {
  CHAINED_WGMMA_OF_WIDTH_N("+f")
}

// Computes d = a * b, and tells the compiler that d's old values are dead. Without that, ptxas often serialises the
// products of a loop.
template <int N, class A, class B>
FUNC void wgmma_overwriting(float* d, A a, B b) {
  constexpr bool accumulate = false;
  CHAINED_WGMMA_OF_WIDTH_N("=f")
}
