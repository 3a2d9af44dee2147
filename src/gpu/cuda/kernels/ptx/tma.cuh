// Hopper's tensor copy engine. Coordinates are innermost first. What lies outside the tensor loads as zeros and still
// counts on the barrier; stores leave it out.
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
struct ToCache {};

FUNC void load_box(ToShared to, const TensorMap& map, int x, int y, int z) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {%3, %4, %5}], [%1];" ::
          "r"(to.address),
      "r"(to.barrier.address), "l"(&map), "r"(x), "r"(y), "r"(z)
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

// Every thread that wrote the box calls this, and then they synchronise, before one of them stores it.
FUNC void publish_to_copy_engine() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

FUNC u64 cache_policy(bool evict_first) {
  u64 first, normal;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
  return evict_first ? first : normal;
}

FUNC void store_box(const TensorMap& map, u64 policy, u32 from, int x, int y, int z) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%2, %3, %4}], [%1], %5;\n"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(from), "r"(x), "r"(y), "r"(z), "l"(policy)
      : "memory");
}

// Until all but this thread's last PENDING stores have read their shared memory.
template <int PENDING>
FUNC void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}
