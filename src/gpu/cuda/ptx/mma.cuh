// The matrix instruction of sm_80 and later, for operands of type SRC_T. f32 is multiplied as tf32.
#pragma once
#include "gpu/cuda/ptx/accumulator.cuh"

#define MMA_SHAPE_f16 "m16n8k16.row.col.f32.f16.f16.f32"
#define MMA_SHAPE_bf16 "m16n8k16.row.col.f32.bf16.bf16.f32"
#define MMA_SHAPE_f32 "m16n8k8.row.col.f32.tf32.tf32.f32"
#define MMA_SHAPE_s8 "m16n8k32.row.col.s32." INTEGER_TYPES ".s32"
#define MMA_SHAPE_u8 MMA_SHAPE_s8
#define MMA_SHAPE_f8_e4m3 "m16n8k32.row.col.f32." FP8_NAMES ".f32"  // This needs sm_89.
#define MMA_SHAPE_f8_e5m2 MMA_SHAPE_f8_e4m3

// Rounds f32 to tf32, since mma would otherwise truncate it. From sm_90 on, ties to even take only one instruction.
#if __CUDA_ARCH__ >= 900
#define ROUND_TO_TF32 "cvt.rn.tf32.f32"
#else
#define ROUND_TO_TF32 "cvt.rna.tf32.f32"
#endif
FUNC void round_operands(u32 (&x)[4]) {
  if constexpr (sizeof(SRC_T) == 4) {
    UNROLL
    for (u32& word : x) asm(ROUND_TO_TF32 " %0, %1;" : "=r"(word) : "f"(__uint_as_float(word)));
  }
}

// Computes d += a * b for 16 rows, 8 columns and 32 bytes of K. d[2 * h + e] is row lane / 4 + 8 * h, column 2 * (lane
// % 4) + e.
FUNC void mma(Accumulator (&d)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  asm("mma.sync.aligned." JOIN(MMA_SHAPE_, SRC_T) " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : ACCUMULATOR(d[0]), ACCUMULATOR(d[1]), ACCUMULATOR(d[2]), ACCUMULATOR(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
