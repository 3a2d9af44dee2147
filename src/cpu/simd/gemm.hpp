// The GEMM micro-kernel: a tile of sums stays in registers while words of A are broadcast against vectors of B.
#pragma once

#include <cstring>
#include <type_traits>

#include "cpu/simd/conversion.hpp"
#include "cpu/simd/tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

// An arithmetic adds the products of two vectors of words to a vector of sums. All three travel as floats.
struct FloatArithmetic {
  static constexpr bool kIsInteger = false;
  static HWY_INLINE Vector add_products(Vector a, Vector b, Vector sums) {
#if HWY_TARGET <= HWY_AVX2
    // Left to choose among the forms of this instruction, the compiler moves the sums from register to register.
    asm("vfmadd231ps %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
#else
    return fma(a, b, sums);
#endif
  }
};

// This has the same arithmetic, and tells the kernel that A is column-major.
struct TransposedFloats : FloatArithmetic {};

// Multiplies pairs of s16 into s32, which never saturates.
struct PairArithmetic {
  static constexpr bool kIsInteger = true;
  static HWY_INLINE Vector add_products(Vector a, Vector b, Vector sums) {
    const Ints x = hn::BitCast(kInts, a);
    const Ints y = hn::BitCast(kInts, b);
#if HWY_TARGET == HWY_AVX3
    const Ints products{_mm512_madd_epi16(x.raw, y.raw)};
#elif HWY_TARGET == HWY_AVX2
    const Ints products{_mm256_madd_epi16(x.raw, y.raw)};
#elif HWY_TARGET == HWY_NEON
    const int16x8_t p = vreinterpretq_s16_s32(x.raw);
    const int16x8_t q = vreinterpretq_s16_s32(y.raw);
    const Ints products(vpaddq_s32(vmull_s16(vget_low_s16(p), vget_low_s16(q)), vmull_high_s16(p, q)));
#else
    const Ints products(static_cast<int16_t>(x.raw) * static_cast<int16_t>(y.raw) + (x.raw >> 16) * (y.raw >> 16));
#endif
    Vector result = hn::BitCast(kFloats, hn::BitCast(kInts, sums) + products);
#if HWY_TARGET <= HWY_AVX2
    asm("" : "+v"(result.raw));  // Without this, the compiler regroups the additions and runs out of registers.
#endif
    return result;
  }
};

#if HWY_TARGET == HWY_AVX3
struct VnniArithmetic : PairArithmetic {
  // This is in assembly, because the rest of this file must also run where VNNI is absent.
  static HWY_INLINE Vector add_products(Vector a, Vector b, Vector sums) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
};

// Multiplies four u8 by four s8.
struct QuadArithmetic : PairArithmetic {
  static HWY_INLINE Vector add_products(Vector a, Vector b, Vector sums) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
};

// Multiplies pairs of bf16 into f32. The instruction takes subnormal numbers as 0.
struct BFloatArithmetic : FloatArithmetic {
  static HWY_INLINE Vector add_products(Vector a, Vector b, Vector sums) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
};
#elif HWY_TARGET == HWY_AVX2
using VnniArithmetic = PairArithmetic;
using BFloatArithmetic = FloatArithmetic;

// Multiplies four u8 by four s8, by way of pairs in 16 bits. split_quads makes sure that those cannot saturate.
struct QuadArithmetic : PairArithmetic {
  static HWY_INLINE Vector add_products(Vector a, Vector b, Vector sums) {
    // No register is left for the ones.
    alignas(32) static constexpr int16_t kOnes[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    Vector products;
    asm("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
        : "+x"(sums.raw), "=&x"(products.raw)
        : "x"(a.raw), "x"(b.raw), "m"(kOnes));
    return sums;
  }
};
#else
using VnniArithmetic = PairArithmetic;
using QuadArithmetic = PairArithmetic;
using BFloatArithmetic = FloatArithmetic;
#endif

// A word of bytes may lie at any address.
HWY_INLINE Vector splat_word(const float* word) {
  float value = 0;
  std::memcpy(&value, word, sizeof(value));
  return splat(value);
}

// The kernel fetches a cache line of the next panel once in this many words.
template <int kVectors>
constexpr int64_t kWordsPerPrefetch = kVectors* kLanes > 16 ? 2 : 4;

#if HWY_TARGET == HWY_AVX3
// Divides by way of the reciprocal, in a fifth of the time. One correction by the remainder gives the rounded quotient,
// unless that remainder underflows, which no integer result can tell.
HWY_INLINE Vector divide(Vector x, Vector divisor, Vector reciprocal) {
  constexpr int kNanOrInfinity = 0x99;
  const Vector estimate = x * reciprocal;
  const Vector remainder = hn::NegMulAdd(estimate, divisor, x);
  const __mmask16 is_finite = _knot_mask16(_mm512_fpclass_ps_mask(remainder.raw, kNanOrInfinity));
  return {_mm512_mask3_fmadd_ps(remainder.raw, reciprocal.raw, estimate.raw, is_finite)};
}

template <class T, int kRows, int kVectors>
HWY_INLINE void store_as(Tile<kRows, kVectors>& tile, const Strided& to, int64_t first) {
  const int64_t stride = to.row_stride;
  T* const values = static_cast<T*>(to.data) + first * stride;
  ANYDNN_EACH_SUM(store_from_floats(sum, kFloats, values + r * stride + c));
}

// Converts in one instruction, which comes with the bf16 dot product and likewise takes subnormal numbers as 0.
template <int kRows, int kVectors>
HWY_INLINE void store_as_flushed_bfloats(Tile<kRows, kVectors>& tile, const Strided& to, int64_t first) {
  const int64_t stride = to.row_stride;
  BFloat16* const values = static_cast<BFloat16*>(to.data) + first * stride;
  __m256i converted;
  ANYDNN_EACH_SUM(asm("vcvtneps2bf16 %1, %0"
                      : "=v"(converted)
                      : "v"(sum.raw));
                  _mm256_storeu_si256(reinterpret_cast<__m256i*>(values + r * stride + c), converted));
}

// Takes a tile through dst's scale and zero point, into the rows of bytes from `first` on.
template <int kRows, int kVectors>
HWY_INLINE void store_as_bytes(Tile<kRows, kVectors>& tile, const FusedEpilogue& e, const Strided& to, int64_t first) {
  if (e.divisor != 1) {
    // A subnormal divisor has no finite reciprocal, so both sides of the division are scaled up first.
    const float factor = std::abs(e.divisor) < 0x1p-126F ? 0x1p24F : 1;
    if (factor != 1) ANYDNN_EACH_SUM(sum = sum * splat(factor));
    const Vector divisor = splat(e.divisor * factor);
    const Vector reciprocal = splat(1 / (e.divisor * factor));
    ANYDNN_EACH_SUM(sum = divide(sum, divisor, reciprocal));
  }
  if (e.zero_point != 0) ANYDNN_EACH_SUM(sum = sum + splat(e.zero_point));
  to.type == DataType::u8 ? store_as<uint8_t>(tile, to, first) : store_as<int8_t>(tile, to, first);
}
#endif

// Multiplies the rows from `first` on.
template <class Arithmetic, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const MicrokernelArgs& p, int64_t first, const float* ahead) {
  Tile<kRows, kVectors> tile;
  float* const to = p.to + first * p.to_stride;
  if (p.places != nullptr) {
    ANYDNN_EACH_SUM(sum = load(p.to + p.places[first + r] * p.to_stride + c));
  } else if (p.from != nullptr) {
    ANYDNN_EACH_SUM(sum = load(p.from + first * p.from_stride + r * p.from_stride + c));
  } else {
    ANYDNN_EACH_SUM(sum = zeros());
  }
  if (p.narrow.data != nullptr) {
    constexpr int64_t kBytes = Arithmetic::kIsInteger ? 1 : 2;
    const char* const narrow = static_cast<char*>(p.narrow.data);
    ANYDNN_EACH_SUM((void)sum; if (c * kBytes % 64 == 0)
                        __builtin_prefetch(narrow + ((first + r) * p.narrow.row_stride + c) * kBytes));
  } else if (p.from != p.to)
    ANYDNN_EACH_SUM((void)sum; if (c % 16 == 0) __builtin_prefetch(to + r * p.to_stride + c));

  const float* b = p.b;
  const int64_t b_stride = p.b_stride;
  constexpr bool kHasBfloats = HWY_TARGET == HWY_AVX3 && std::is_same_v<Arithmetic, BFloatArithmetic>;
  const bool ends_in_half_word = kHasBfloats && p.ends_in_half_word;
  const int64_t last = p.a_offset + p.size_k - (ends_in_half_word ? 1 : 0);
  constexpr bool kIsTransposed = std::is_same_v<Arithmetic, TransposedFloats>;
  const float* const* rows = p.a + (kIsTransposed ? 0 : first);
  [[maybe_unused]] const int32_t* repeated = p.repeated;
  for (int64_t left = p.segments; left > 0; --left, rows += p.rows) {
    const float* a[kRows];
    UNROLL
    for (int r = 0; r < kRows; ++r) a[r] = kIsTransposed ? nullptr : rows[r];
    const float* column = kIsTransposed ? p.a[0] + first : nullptr;
    const auto step = [&](int64_t k) HWY_ATTR __attribute__((always_inline)) {
      ANYDNN_EACH_SUM(
          sum = Arithmetic::add_products(splat_word(kIsTransposed ? column + r : a[r] + k), load(b + c), sum));
      if (kIsTransposed) column += p.a_stride;
      b += b_stride;
    };
    int64_t k = p.a_offset;
    for (; k <= last - kWordsPerPrefetch<kVectors>; k += kWordsPerPrefetch<kVectors>, ahead += 16) {
      __builtin_prefetch(ahead, 0, 2);
      UNROLL
      for (int64_t i = 0; i < kWordsPerPrefetch<kVectors>; ++i) step(k + i);
    }
    for (; k < last; ++k) step(k);
    if (ends_in_half_word) {
      const Vector lower_half = hn::BitCast(kFloats, hn::Set(kInts, 0xffff));
      ANYDNN_EACH_SUM(sum = Arithmetic::add_products(hn::And(splat_word(a[r] + k), lower_half), load(b + c), sum));
      b += b_stride;
    }
    if constexpr (HWY_TARGET == HWY_AVX2 && std::is_same_v<Arithmetic, QuadArithmetic>) {
      for (int32_t word = 0; (word = *repeated++) >= 0;) step(word);
    }
  }

  const int64_t stride = p.to_stride;
  if (p.places != nullptr) {
    float* const all = p.to;
    int64_t places[kRows];
    UNROLL
    for (int r = 0; r < kRows; ++r) places[r] = p.places[first + r] * stride;
    return ANYDNN_EACH_SUM(store(sum, all + places[r] + c));
  }
  if (const FusedEpilogue* e = kIsTransposed ? nullptr : p.fused) {
    if constexpr (Arithmetic::kIsInteger) {
      ANYDNN_EACH_SUM(sum = hn::ConvertTo(kFloats, hn::BitCast(kInts, sum)) * splat(e->factor));
      if (e->factors != nullptr) ANYDNN_EACH_SUM(sum = sum * load(e->factors + c));
    }
    apply_fused_to_tile(tile, *e, first * stride, stride, 0);
#if HWY_TARGET == HWY_AVX3
    if (p.narrow.data != nullptr) {
      if constexpr (Arithmetic::kIsInteger) {
        return store_as_bytes(tile, *e, p.narrow, first);
      } else {
        if (kHasBfloats && p.narrow.type == DataType::bf16) return store_as_flushed_bfloats(tile, p.narrow, first);
        return p.narrow.type == DataType::f16 ? store_as<Half>(tile, p.narrow, first)
                                              : store_as<BFloat16>(tile, p.narrow, first);
      }
    }
#endif
    if constexpr (Arithmetic::kIsInteger) {
      if (e->divisor != 1) ANYDNN_EACH_SUM(sum = sum / splat(e->divisor));
      if (e->zero_point != 0) ANYDNN_EACH_SUM(sum = sum + splat(e->zero_point));
    }
  }
  ANYDNN_EACH_SUM(store(sum, to + r * stride + c));
}

template <class Arithmetic, int kVectors = tile_vectors_of(Isa::ANYDNN_ISA)>
void multiply(const MicrokernelArgs& p) {
  if constexpr (kVectors > 1) {
    if (p.vectors < kVectors) return multiply<Arithmetic, kVectors - 1>(p);
  }
  static constexpr void (*kByHeight[kTileRows])(const MicrokernelArgs&, int64_t, const float*) = {
      multiply_tile<Arithmetic, 1, kVectors>, multiply_tile<Arithmetic, 2, kVectors>,
      multiply_tile<Arithmetic, 3, kVectors>, multiply_tile<Arithmetic, 4, kVectors>,
      multiply_tile<Arithmetic, 5, kVectors>, multiply_tile<Arithmetic, 6, kVectors>};

  // The rows are shared out evenly: a tile of one or two could not hide the latency of its additions.
  const int64_t tiles = (p.rows + kTileRows - 1) / kTileRows;
  const int64_t height = (p.rows + tiles - 1) / tiles;
  const int64_t tall = p.rows - tiles * (height - 1);
  // Each tile fetches its share of the next panel, until all of it is on its way.
  const int64_t share = p.segments * (p.size_k / kWordsPerPrefetch<kVectors>)*16;
  Prefetch next = p.next;
  for (int64_t tile = 0, first = 0; tile < tiles; ++tile) {
    const int64_t rows = tile < tall ? height : height - 1;
    Prefetch& wanted = next.bytes > 0 || p.later == nullptr ? next : *p.later;
    const float* ahead = wanted.bytes > 0 ? static_cast<const float*>(wanted.data) : p.b;
    wanted = {ahead + share, wanted.bytes - 4 * share};
    kByHeight[rows - 1](p, first, ahead);
    first += rows;
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
