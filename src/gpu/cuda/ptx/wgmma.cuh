// Hopper's warpgroup matrix instruction, for operands of type SRC_T in shared memory. f32 is multiplied as tf32.
#pragma once
#include "gpu/cuda/ptx/accumulator.cuh"

// Describes an operand in shared memory, swizzled as TMA leaves it. A K-major operand has a row of ROW_BYTES for each
// line; the swizzle follows the address, so it may start at any row. An MN-major operand consists of boxes of 64 x 64
// 16-bit elements, with a row for each k.
template <int ROW_BYTES, bool IS_MN_MAJOR>
struct Operand {
  static constexpr bool MN_MAJOR = IS_MN_MAJOR;
  // This is the descriptor's low word. It holds the address and, at bit 16, the distance between boxes, both in units
  // of 16 bytes.
  u32 low;

  // Boxes that start fewer than 64 rows apart overlap.
  FUNC static Operand at(u32 address, u32 box_rows = 64) {
    return {(address & 0x3ffff) >> 4 | (MN_MAJOR ? box_rows * ROW_BYTES / 16 : 1) << 16};
  }
  // Returns the part that starts at this line and this byte of K.
  FUNC Operand from(u32 line, u32 k_byte) const {
    return {low + (line * ROW_BYTES + k_byte * (MN_MAJOR ? ROW_BYTES / 2 : 1)) / 16};
  }
  // The distance of 8 rows is at bit 32, and the swizzle at bit 62.
  FUNC u64 descriptor() const {
    constexpr u64 SWIZZLE = ROW_BYTES == 128 ? 1 : ROW_BYTES == 64 ? 2 : 3;
    return low | u64(8 * ROW_BYTES / 16) << 32 | SWIZZLE << 62;
  }
};

FUNC void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
FUNC void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int PENDING>
FUNC void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}
// Called after the last wait, this keeps the compiler from reading an accumulator any earlier.
FUNC void pin(Accumulator& accumulator) { asm volatile("" : ACCUMULATOR(accumulator)::"memory"); }

// clang-format off
#define WGMMA_TYPES_f16 "k16.f32.f16.f16"
#define WGMMA_TYPES_bf16 "k16.f32.bf16.bf16"
#define WGMMA_TYPES_f32 "k8.f32.tf32.tf32"
#define WGMMA_TYPES_s8 "k32.s32." INTEGER_TYPES
#define WGMMA_TYPES_u8 WGMMA_TYPES_s8
#define WGMMA_TYPES_f8_e4m3 "k32.f32." FP8_NAMES
#define WGMMA_TYPES_f8_e5m2 WGMMA_TYPES_f8_e4m3
// These give the signs of A and B, and whether each is MN-major, for the types that have those modes.
#define WGMMA_MODES_f16(sign, a, b) ", %" #sign ", 1, %" #a ", %" #b
#define WGMMA_MODES_bf16 WGMMA_MODES_f16
#define WGMMA_MODES_f32(sign, a, b) ", %" #sign ", 1"
#define WGMMA_MODES_f8_e4m3 WGMMA_MODES_f32
#define WGMMA_MODES_f8_e5m2 WGMMA_MODES_f32
#define WGMMA_MODES_s8(sign, a, b)
#define WGMMA_MODES_u8(sign, a, b)

#define TEN(t) "%" #t "0, %" #t "1, %" #t "2, %" #t "3, %" #t "4, %" #t "5, %" #t "6, %" #t "7, %" #t "8, %" #t "9, "
#define NAMES_16 TEN() "%10, %11, %12, %13, %14, %15"
#define NAMES_32 TEN() TEN(1) TEN(2) "%30, %31"
#define NAMES_48 TEN() TEN(1) TEN(2) TEN(3) "%40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_64 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) "%60, %61, %62, %63"
#define NAMES_80 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) "%70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define NAMES_96 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) "%90, %91, %92, %93, %94, %95"
#define NAMES_128 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) \
                  "%120, %121, %122, %123, %124, %125, %126, %127"
#define REGISTERS_4(i) ACCUMULATOR(d[i]), ACCUMULATOR(d[i + 1]), ACCUMULATOR(d[i + 2]), ACCUMULATOR(d[i + 3])
#define REGISTERS_8(i) REGISTERS_4(i), REGISTERS_4(i + 4)
#define REGISTERS_16(i) REGISTERS_8(i), REGISTERS_8(i + 8)
#define REGISTERS_32(i) REGISTERS_16(i), REGISTERS_16(i + 16)
#define REGISTERS_48(i) REGISTERS_32(i), REGISTERS_16(i + 32)
#define REGISTERS_64(i) REGISTERS_32(i), REGISTERS_32(i + 32)
#define REGISTERS_80(i) REGISTERS_64(i), REGISTERS_16(i + 64)
#define REGISTERS_96(i) REGISTERS_64(i), REGISTERS_32(i + 64)
#define REGISTERS_128(i) REGISTERS_64(i), REGISTERS_64(i + 64)

// The accumulators are the first `count` operands, so the numbers of those after them are passed too.
#define WGMMA(columns, count, b_at, add_at, sign_at, a_mn_major_at, b_mn_major_at)                        \
  asm volatile("{ .reg .pred add; setp.ne.b32 add, %" #add_at ", 0;\n"                                \
               "wgmma.mma_async.sync.aligned.m64n" #columns JOIN(WGMMA_TYPES_, SRC_T)                 \
               " {" NAMES_##count "}, %" #count ", %" #b_at ", add"                                   \
               JOIN(WGMMA_MODES_, SRC_T)(sign_at, a_mn_major_at, b_mn_major_at) "; }"                     \
               : REGISTERS_##count(0)                                                                      \
               : "l"(a.descriptor()), "l"(b.descriptor()), "r"(int(accumulate)), "n"(SIGN),           \
                 "n"(int(A::MN_MAJOR)), "n"(int(B::MN_MAJOR)))
// clang-format on

// Computes d = SIGN * a * b (+ d) for 64 rows, N columns and 32 bytes of K. Each warp has 16 of the rows, and in them
// d[4 * j + 2 * h + e] is row lane / 4 + 8 * h, column 8 * j + 2 * (lane % 4) + e.
template <int N, int SIGN = 1, class A, class B>
FUNC void wgmma(Accumulator* d, A a, B b, bool accumulate) {
  if constexpr (N == 32) WGMMA(32, 16, 17, 18, 19, 20, 21);
  if constexpr (N == 64) WGMMA(64, 32, 33, 34, 35, 36, 37);
  if constexpr (N == 96) WGMMA(96, 48, 49, 50, 51, 52, 53);
  if constexpr (N == 128) WGMMA(128, 64, 65, 66, 67, 68, 69);
  if constexpr (N == 160) WGMMA(160, 80, 81, 82, 83, 84, 85);
  if constexpr (N == 192) WGMMA(192, 96, 97, 98, 99, 100, 101);
  if constexpr (N == 256) WGMMA(256, 128, 129, 130, 131, 132, 133);
}
