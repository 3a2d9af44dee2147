// wgmma with a 16-bit or integer A in registers, where each warp has its 16 rows as mma.sync takes them.
#pragma once
#include "gpu/cuda/ptx/wgmma.cuh"

// These give the signs of A and B, and make B K-major. Integers have no such modes.
#if INTEGER_SUMS
#define PLAIN_MODES ""
#else
#define PLAIN_MODES ", 1, 1, 0"
#endif

// clang-format off
#define WGMMA_FROM_REGISTERS(columns, count, a1_at, a2_at, a3_at, b_at, add_at)                                 \
  asm volatile("{ .reg .pred add; setp.ne.b32 add, %" #add_at ", 0;\n"                                          \
               "wgmma.mma_async.sync.aligned.m64n" #columns JOIN(WGMMA_TYPES_, SRC_T) " {" NAMES_##count "}, "  \
               "{%" #count ", %" #a1_at ", %" #a2_at ", %" #a3_at "}, %" #b_at ", add" PLAIN_MODES "; }"        \
               : REGISTERS_##count(0)                                                                                \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b.descriptor()), "r"(int(accumulate)))
// clang-format on

template <int N, class B>
FUNC void wgmma_from_registers(Accumulator* d, const u32 (&a)[4], B b, bool accumulate) {
  if constexpr (N == 32) WGMMA_FROM_REGISTERS(32, 16, 17, 18, 19, 20, 21);
  if constexpr (N == 64) WGMMA_FROM_REGISTERS(64, 32, 33, 34, 35, 36, 37);
}
