// Wraps Hopper's tensor memory accelerator (TMA). Coordinates are innermost first. What lies outside the tensor loads
// as zeros and still counts on the barrier; stores leave it out.
#pragma once
#include "gpu/cuda/ptx/barrier.cuh"

struct alignas(64) TensorMap {
  u64 opaque[16];
};

FUNC void prefetch_map(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

// A load goes into shared memory, counted on a barrier, or only as far as the L2 cache.
struct ToShared {
  u32 address;
  Barrier barrier;
};
struct ToBothBlocks : ToShared {};  // Multicast uses the same place and barrier in both blocks of a cluster.
struct ToCache {};

FUNC void load_box(ToShared to, const TensorMap& map, int x, int y, int z) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {%3, %4, %5}], [%1];" ::
          "r"(to.address),
      "r"(to.barrier.address), "l"(&map), "r"(x), "r"(y), "r"(z)
      : "memory");
}
FUNC void load_box(ToShared to, const TensorMap& map, int x, int y, int z, int w) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {%3, %4, %5, %6}], "
      "[%1];" ::"r"(to.address),
      "r"(to.barrier.address), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(w)
      : "memory");
}
FUNC void load_box(ToBothBlocks to, const TensorMap& map, int x, int y, int z) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%2, {%3, %4, %5}], [%1], %6;" ::"r"(to.address),
      "r"(to.barrier.address), "l"(&map), "r"(x), "r"(y), "r"(z), "h"((unsigned short)3)
      : "memory");
}
FUNC void load_box(ToCache, const TensorMap& map, int x, int y, int z) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map), "r"(x), "r"(y), "r"(z));
}

// A Patch gives the corner of the first window of an im2col load, and the offset of the tap within each window. TMA
// walks on across rows and images by itself.
struct Patch {
  int c, w, h, d, n;
  unsigned short tap_w, tap_h, tap_d;
};

#define PATCH_OPERANDS \
  "l"(&map), "r"(p.c), "r"(p.w), "r"(p.h), "r"(p.d), "r"(p.n), "h"(p.tap_w), "h"(p.tap_h), "h"(p.tap_d)
#define PATCH_IN_1D "[%0, {%1, %2, %5}]"
#define PATCH_IN_2D "[%0, {%1, %2, %3, %5}]"
#define PATCH_IN_3D "[%0, {%1, %2, %3, %4, %5}]"
#define LOAD_PATCH(rank, corner, tap, multicast, blocks)                                                            \
  asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.im2col.mbarrier::complete_tx::bytes" multicast \
               " [%9], " corner ", [%10], " tap blocks ";" ::PATCH_OPERANDS,                                        \
               "r"(to.address), "r"(to.barrier.address), "h"((unsigned short)3)                                     \
               : "memory")
#define LOAD_OWN_PATCH(rank, corner, tap) LOAD_PATCH(rank, corner, tap, "", "")
#define LOAD_SHARED_PATCH(rank, corner, tap) LOAD_PATCH(rank, corner, tap, ".multicast::cluster", ", %11")
#define PREFETCH_PATCH(rank, corner, tap) \
  asm volatile("cp.async.bulk.prefetch.tensor." rank ".L2.global.im2col " corner ", " tap ";" ::PATCH_OPERANDS)

#define DEFINE_LOAD_PATCHES(To, INSTRUCTION)                                 \
  template <int AXES>                                                        \
  FUNC void load_patches(To to, const TensorMap& map, const Patch& p) {      \
    if constexpr (AXES == 1) INSTRUCTION("3d", PATCH_IN_1D, "{%6}");         \
    if constexpr (AXES == 2) INSTRUCTION("4d", PATCH_IN_2D, "{%6, %7}");     \
    if constexpr (AXES == 3) INSTRUCTION("5d", PATCH_IN_3D, "{%6, %7, %8}"); \
  }
DEFINE_LOAD_PATCHES(ToShared, LOAD_OWN_PATCH)
DEFINE_LOAD_PATCHES(ToBothBlocks, LOAD_SHARED_PATCH)
DEFINE_LOAD_PATCHES(ToCache, PREFETCH_PATCH)

// Every thread that wrote the box calls this, and then they synchronise, before one of them stores it.
FUNC void publish_to_tma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

FUNC void store_box(const TensorMap& map, u64 policy, u32 from, int x, int y, int z) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%2, %3, %4}], [%1], %5;" ::"l"(&map),
      "r"(from), "r"(x), "r"(y), "r"(z), "l"(policy)
      : "memory");
}
FUNC void store_box(const TensorMap& map, u32 from, int x, int y, int z, int w) {
  asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%2, %3, %4, %5}], [%1];" ::"l"(&map),
               "r"(from), "r"(x), "r"(y), "r"(z), "r"(w)
               : "memory");
}
FUNC void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until all but this thread's last PENDING commits have read their shared memory.
template <int PENDING>
FUNC void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}
