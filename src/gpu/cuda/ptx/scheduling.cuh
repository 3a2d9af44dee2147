// Small operations whose form decides how ptxas allocates registers. They need sm_90.
#pragma once
#include "gpu/cuda/ptx/barrier.cuh"

// One lane of a converged warp arrives. It has no branch, after which ptxas would move values that are the same across
// the warp out of the uniform registers.
FUNC void arrive_once_per_warp(Barrier barrier) {
  asm volatile(
      "{ .reg .pred p; elect.sync _|p, ~0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(barrier.address)
      : "memory");
}

// Keeps the compiler from folding later constants into x, which would give each of the sums a register.
FUNC u32 opaque(u32 x) {
  asm("" : "+r"(x));
  return x;
}
