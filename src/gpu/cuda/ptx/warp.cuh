// Warp-level instructions of sm_80 and later. Shared memory is named by 32-bit addresses.
#pragma once
#include "gpu/common/codegen/prefetch.h"

FUNC u32 shared_address(const void* pointer) { return (u32)__cvta_generic_to_shared(pointer); }
FUNC u32 lane_id() { return threadIdx.x % 32; }
// The shuffle tells the compiler that the value is the same across the warp.
FUNC u32 warp_id() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }

// This hides where a value comes from. The compiler would otherwise save its register, by computing it again in every
// round of a loop.
template <class Word>
FUNC Word pinned(Word x) {
  if constexpr (sizeof(Word) == 8) {
    asm volatile("" : "+l"(x));
  } else {
    asm volatile("" : "+r"(x));
  }
  return x;
}

// Copies 4, 8 or 16 bytes in the background, or writes zeros and reads nothing if the source is not `valid`.
template <int BYTES>
FUNC void copy_async(u32 to, const void* from, bool valid) {
  if constexpr (BYTES == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(valid ? 16 : 0) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(to), "l"(from), "r"(valid ? BYTES : 0),
                 "n"(BYTES)
                 : "memory");
  }
}
FUNC void copy_async_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int PENDING>
FUNC void copy_async_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

FUNC u64 cache_policy(bool evict_first) {
  u64 first, normal;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
  return evict_first ? first : normal;
}
FUNC void store_global_four(void* to, float4 x, u64 policy) {
  asm volatile("st.global.L2::cache_hint.v4.f32 [%0], {%1, %2, %3, %4}, %5;" ::"l"(to), "f"(x.x), "f"(x.y), "f"(x.z),
               "f"(x.w), "l"(policy)
               : "memory");
}

FUNC u32 load_shared_half(u32 from) {
  u32 x;
  asm volatile("ld.shared.u16 %0, [%1];" : "=r"(x) : "r"(from) : "memory");
  return x;
}
FUNC void store_shared_half(u32 to, u32 x) { asm volatile("st.shared.u16 [%0], %1;" ::"r"(to), "r"(x) : "memory"); }
FUNC u32 load_shared_word(u32 from) {
  u32 x;
  asm volatile("ld.shared.b32 %0, [%1];" : "=r"(x) : "r"(from) : "memory");
  return x;
}
FUNC float2 load_shared_pair(u32 from) {
  float2 x;
  asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];" : "=f"(x.x), "=f"(x.y) : "r"(from) : "memory");
  return x;
}
FUNC float4 load_shared_four(u32 from) {
  float4 x;
  asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(x.x), "=f"(x.y), "=f"(x.z), "=f"(x.w)
               : "r"(from)
               : "memory");
  return x;
}
FUNC void store_shared_pair(u32 to, float x, float y) {
  asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(to), "f"(x), "f"(y) : "memory");
}
FUNC void store_shared_chunk(u32 to, uint4 x) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w) : "memory");
}

// Loads four matrices of 8 rows of 16 bytes. Lane l names row l % 8 of matrix l / 8, and has word l % 4 of row l / 4 of
// each.
FUNC void load_matrices(u32 (&x)[4], u32 row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "r"(row)
               : "memory");
}
// Does the same, with each matrix of 16-bit elements transposed.
FUNC void load_transposed_matrices(u32 (&x)[4], u32 row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "r"(row)
               : "memory");
}
FUNC void store_matrices(u32 row, const u32 (&x)[4]) {  // This needs sm_90.
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(x[0]), "r"(x[1]),
               "r"(x[2]), "r"(x[3])
               : "memory");
}

// Packs two neighbours as one word. With RELU, negative values become 0 at no cost.
#define DEFINE_PACK(T)                                                                        \
  template <bool RELU>                                                                        \
  FUNC u32 pack_##T(float low, float high) {                                                  \
    u32 word;                                                                                 \
    if (RELU) asm("cvt.rn.relu." #T "x2.f32 %0, %2, %1;" : "=r"(word) : "f"(low), "f"(high)); \
    if (!RELU) asm("cvt.rn." #T "x2.f32 %0, %2, %1;" : "=r"(word) : "f"(low), "f"(high));     \
    return word;                                                                              \
  }
DEFINE_PACK(f16)
DEFINE_PACK(bf16)

// These pack two neighbours as the low bytes of a word.
FUNC u32 pack_s8(float low, float high) { return push_s8(0, low, high); }
FUNC u32 pack_u8(float low, float high) { return push_u8(0, low, high); }
