// Four products of bytes in one instruction, without tensor cores.
#pragma once
#include "gpu/cuda/ptx/accumulator.cuh"

#define DP4A_s8 "s32"
#define DP4A_u8 "u32"

// Adds the dot product of the four bytes of `src` and those of `weights`.
FUNC void dp4a(s32& accumulator, u32 src, u32 weights) {
  asm("dp4a." JOIN(DP4A_, SRC_T) "." JOIN(DP4A_, WEIGHTS_T) " %0, %1, %2, %0;"
      : "+r"(accumulator)
      : "r"(src), "r"(weights));
}
