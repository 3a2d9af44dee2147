// Hopper's tensor copy engine. Coordinates are innermost first. What lies outside the tensor loads as zeros and still
// counts on the barrier.
#pragma once
#include "gpu/cuda/kernels/ptx/barrier.cuh"

struct alignas(64) TensorMap {
  u64 opaque[16];
};

FUNC void prefetch_map(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

// Where a load goes: into shared memory, counted on a barrier, or only as far as the L2 cache.
struct ToShared {
  u32 address;
  Barrier barrier;
};
struct ToPair : ToShared {};  // the same place and barrier in both blocks of a cluster
struct ToCache {};

FUNC void load_box(ToShared to, const TensorMap& map, int x, int y, int z) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {%3, %4, %5}], [%1];" ::
          "r"(to.address),
      "r"(to.barrier.address), "l"(&map), "r"(x), "r"(y), "r"(z)
      : "memory");
}
FUNC void load_box(ToPair to, const TensorMap& map, int x, int y, int z) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%2, {%3, %4, %5}], [%1], %6;" ::"r"(to.address),
      "r"(to.barrier.address), "l"(&map), "r"(x), "r"(y), "r"(z), "h"((unsigned short)3)
      : "memory");
}
FUNC void load_box(ToCache, const TensorMap& map, int x, int y, int z) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map), "r"(x), "r"(y), "r"(z));
}

// The corner of the first window of an im2col load, which walks on across rows and images by itself, and the offset of
// the tap within each window.
struct Patch {
  int c, w, h, d, n;
  unsigned short tap_w, tap_h, tap_d;
};

#define PATCH_OPERANDS \
  "l"(&map), "r"(p.c), "r"(p.w), "r"(p.h), "r"(p.d), "r"(p.n), "h"(p.tap_w), "h"(p.tap_h), "h"(p.tap_d)
#define PATCH_IN_1D "[%0, {%1, %2, %5}]"
#define PATCH_IN_2D "[%0, {%1, %2, %3, %5}]"
#define PATCH_IN_3D "[%0, {%1, %2, %3, %4, %5}]"
#define LOAD_PATCH(rank, corner, tap)                                                                      \
  asm volatile("cp.async.bulk.tensor." rank                                                                \
               ".shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%9], " corner ", [%10], " tap \
               ";" ::PATCH_OPERANDS,                                                                       \
               "r"(to.address), "r"(to.barrier.address)                                                    \
               : "memory")
#define PREFETCH_PATCH(rank, corner, tap) \
  asm volatile("cp.async.bulk.prefetch.tensor." rank ".L2.global.im2col " corner ", " tap ";" ::PATCH_OPERANDS)

template <int AXES>
FUNC void load_patches(ToShared to, const TensorMap& map, const Patch& p) {
  if constexpr (AXES == 1) LOAD_PATCH("3d", PATCH_IN_1D, "{%6}");
  if constexpr (AXES == 2) LOAD_PATCH("4d", PATCH_IN_2D, "{%6, %7}");
  if constexpr (AXES == 3) LOAD_PATCH("5d", PATCH_IN_3D, "{%6, %7, %8}");
}
template <int AXES>
FUNC void load_patches(ToCache, const TensorMap& map, const Patch& p) {
  if constexpr (AXES == 1) PREFETCH_PATCH("3d", PATCH_IN_1D, "{%6}");
  if constexpr (AXES == 2) PREFETCH_PATCH("4d", PATCH_IN_2D, "{%6, %7}");
  if constexpr (AXES == 3) PREFETCH_PATCH("5d", PATCH_IN_3D, "{%6, %7, %8}");
}
