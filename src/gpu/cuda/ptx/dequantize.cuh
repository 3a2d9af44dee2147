// The instructions with which a kernel of sm_80 or later reads narrow weights and expands them to pairs of 16 bits.
#pragma once

// Computes a * b + c in both halves of a word. Subnormal values are kept.
#define DEFINE_PAIR_FMA(T)                                                     \
  FUNC u32 fma_pair_##T(u32 a, u32 b, u32 c) {                                 \
    u32 x;                                                                     \
    asm("fma.rn." #T "x2 %0, %1, %2, %3;" : "=r"(x) : "r"(a), "r"(b), "r"(c)); \
    return x;                                                                  \
  }
DEFINE_PAIR_FMA(f16)
DEFINE_PAIR_FMA(bf16)

#if __CUDA_ARCH__ >= 890
FUNC u32 f16_pair_from_e4m3(unsigned short codes) {
  u32 x;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(x) : "h"(codes));
  return x;
}
#endif

// Copies the first `count` bytes of an aligned word in the background, if that is `wanted`.
FUNC void copy_part_of_word_async(u32 to, const void* from, u32 count, bool wanted) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %3, 0;\n"
      "@p cp.async.ca.shared.global [%0], [%1], 4, %2; }" ::"r"(to),
      "l"(from), "r"(count), "r"(u32(wanted))
      : "memory");
}

FUNC u32 load_shared_byte(u32 from) {
  u32 x;
  asm volatile("ld.shared.u8 %0, [%1];" : "=r"(x) : "r"(from) : "memory");
  return x;
}
FUNC void store_shared_u32(u32 to, u32 x) { asm volatile("st.shared.b32 [%0], %1;" ::"r"(to), "r"(x) : "memory"); }

// Loads 2 or 4 neighbouring words.
template <int COUNT>
FUNC void load_shared_words(u32* x, u32 from) {
  if constexpr (COUNT == 2) {
    asm volatile("ld.shared.v2.b32 {%0, %1}, [%2];" : "=r"(x[0]), "=r"(x[1]) : "r"(from) : "memory");
  } else {
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "r"(from)
                 : "memory");
  }
}
