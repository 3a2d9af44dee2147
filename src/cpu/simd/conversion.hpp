// Between the types and strides of tensors, and the rows of floats that kernels work on.
#pragma once

#include <cstring>
#include <type_traits>

#include "cpu/runtime/elements.hpp"
#include "cpu/simd/narrow.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

template <class D, class T>
HWY_INLINE hn::Vec<D> load_as_floats(D floats, const T* from) {
  const hn::RebindToSigned<D> ints;
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(floats, from);
  } else if constexpr (hn::MaxLanes(D()) == 1) {
    return hn::Set(floats, static_cast<float>(*from));
  } else if constexpr (std::is_same_v<T, Half>) {
    using Lane = hwy::float16_t;
    return hn::PromoteTo(floats, hn::LoadU(hn::Rebind<Lane, D>(), reinterpret_cast<const Lane*>(from)));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return hn::BitCast(floats,
                       hn::ShiftLeft<16>(hn::PromoteTo(ints, hn::LoadU(hn::Rebind<uint16_t, D>(), &from->bits))));
  } else if constexpr (std::is_same_v<T, int32_t>) {
    return hn::ConvertTo(floats, hn::LoadU(ints, from));
  } else {
    return hn::ConvertTo(floats, hn::PromoteTo(ints, hn::LoadU(hn::Rebind<T, D>(), from)));
  }
}

template <class D, class T>
HWY_INLINE void store_from_floats(hn::Vec<D> x, D floats, T* to) {
  const hn::RebindToSigned<D> ints;
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(x, floats, to);
  } else if constexpr (hn::MaxLanes(D()) == 1) {
    *to = convert<T>(hn::GetLane(x));
  } else if constexpr (std::is_same_v<T, Half>) {
    const hn::Rebind<hwy::float16_t, D> halves;
    hn::StoreU(hn::DemoteTo(halves, x), halves, reinterpret_cast<hwy::float16_t*>(to));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    const hn::RebindToUnsigned<D> words;
    const hn::Rebind<uint16_t, D> shorts;
    const auto bits = hn::BitCast(words, hn::IfThenElse(is_number(x), x, hn::Set(floats, NAN)));
    const auto rounded = bits + hn::Set(words, 0x7fff) + (hn::ShiftRight<16>(bits) & hn::Set(words, 1));
    hn::StoreU(hn::TruncateTo(shorts, hn::ShiftRight<16>(rounded)), shorts, &to->bits);
  } else if constexpr (std::is_same_v<T, int32_t>) {
    hn::StoreU(hn::NearestInt(hn::IfThenElseZero(is_number(x), x)), ints, to);
#if HWY_TARGET == HWY_AVX3
  } else if constexpr (hn::MaxLanes(D()) == kLanes && std::is_unsigned_v<T>) {
    // The maximum turns NaN into 0, and what is too large for the conversion becomes the largest u32.
    const __m512i words = _mm512_cvtps_epu32(_mm512_max_ps(x.raw, _mm512_setzero_ps()));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_cvtusepi32_epi8(words));
  } else if constexpr (hn::MaxLanes(D()) == kLanes) {
    // What is too far below 0 for the conversion becomes the lowest s32.
    const __m512i words = _mm512_cvtps_epi32(hn::IfThenElseZero(is_number(x), hn::Min(x, splat(INT8_MAX))).raw);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_cvtsepi32_epi8(words));
#endif
  } else {
    const hn::Rebind<T, D> bytes;
    // Adding this rounds to an integer, which then stands in the low bits.
    const auto rounder = hn::Set(floats, 0x1.8p23F);
    const auto near = hn::Clamp(hn::IfThenElseZero(is_number(x), x), hn::Set(floats, -256), hn::Set(floats, 256));
    hn::StoreU(hn::DemoteTo(bytes, hn::BitCast(ints, near + rounder) - hn::BitCast(ints, rounder)), bytes, to);
  }
}

// Sets to[i][j] = from[j][i] for all i below `rows` and j below `columns`, which are multiples of 4.
template <class From, class To>
void transpose(const From* from, int64_t from_stride, To* to, int64_t to_stride, int64_t rows, int64_t columns) {
#if HWY_TARGET == HWY_SCALAR
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      store_from_floats(load_as_floats(kFloats, from + j * from_stride + i), kFloats, to + i * to_stride + j);
    }
  }
#else
  const hn::FixedTag<float, 4> d;
  const auto block = [&](int64_t i, int64_t j) HWY_ATTR {
    const From* in = from + j * from_stride + i;
    To* out = to + i * to_stride + j;
    const auto a = load_as_floats(d, in);
    const auto b = load_as_floats(d, in + from_stride);
    const auto c = load_as_floats(d, in + 2 * from_stride);
    const auto e = load_as_floats(d, in + 3 * from_stride);
    const auto ac_low = hn::InterleaveLower(d, a, c);
    const auto ac_high = hn::InterleaveUpper(d, a, c);
    const auto be_low = hn::InterleaveLower(d, b, e);
    const auto be_high = hn::InterleaveUpper(d, b, e);
    store_from_floats(hn::InterleaveLower(d, ac_low, be_low), d, out);
    store_from_floats(hn::InterleaveUpper(d, ac_low, be_low), d, out + to_stride);
    store_from_floats(hn::InterleaveLower(d, ac_high, be_high), d, out + 2 * to_stride);
    store_from_floats(hn::InterleaveUpper(d, ac_high, be_high), d, out + 3 * to_stride);
  };
  // The side with the longer stride is walked along its lines, which might not all stay in the cache.
  if (from_stride > to_stride) {
    for (int64_t j = 0; j < columns; j += 4) {
      for (int64_t i = 0; i < rows; i += 4) block(i, j);
    }
  } else {
    for (int64_t i = 0; i < rows; i += 4) {
      for (int64_t j = 0; j < columns; j += 4) block(i, j);
    }
  }
#endif
}

template <class T>
HWY_INLINE void load_row(const T* from, int64_t stride, int64_t count, float* to) {
  int64_t i = 0;
  if (stride == 1 && count >= kLanes) {
    for (; i + kLanes < count; i += kLanes) store(load_as_floats(kFloats, from + i), to + i);
    return store(load_as_floats(kFloats, from + count - kLanes), to + count - kLanes);
  }
  if (stride == 0) {
    for (const Vector all = splat(static_cast<float>(*from)); i + kLanes <= count; i += kLanes) store(all, to + i);
  }
  for (; i < count; ++i) to[i] = static_cast<float>(from[i * stride]);
}

template <class T>
HWY_INLINE void store_one(const float* from, T* to) {
  const hn::CappedTag<float, 1> one;
  store_from_floats(hn::LoadU(one, from), one, to);
}

// Stores four vectors at a time, where that packs bytes with fewer shuffles. Returns how many values it stored.
template <class T>
HWY_INLINE int64_t store_bytes([[maybe_unused]] const float* from, [[maybe_unused]] int64_t count,
                               [[maybe_unused]] T* to) {
  int64_t i = 0;
#if HWY_TARGET == HWY_AVX2
  // NaN and all that is far below 0 become the lowest s32.
  const auto round = [&](int64_t v) HWY_ATTR {
    const Vector x = at_most(load(from + i + v * kLanes), splat(256));
    return _mm256_cvtps_epi32((std::is_signed_v<T> ? hn::IfThenElseZero(is_number(x), x) : x).raw);
  };
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    const __m256i low = _mm256_packs_epi32(round(0), round(1));
    const __m256i high = _mm256_packs_epi32(round(2), round(3));
    const __m256i bytes = std::is_signed_v<T> ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + i),
                        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
#endif
  return i;
}

// Stores two vectors at a time as bf16, with one shuffle for both. Returns how many values it stored.
HWY_INLINE int64_t store_bfloats([[maybe_unused]] const float* from, [[maybe_unused]] int64_t count,
                                 [[maybe_unused]] BFloat16* to) {
  int64_t i = 0;
#if HWY_TARGET == HWY_AVX3
  const auto round = [&](int64_t v) HWY_ATTR {
    const __m512 x = load(from + i + v * kLanes).raw;
    const __m512i bits = _mm512_castps_si512(x);
    const __mmask16 is_odd = _mm512_test_epi32_mask(bits, _mm512_set1_epi32(0x10000));
    const __m512i half = _mm512_mask_blend_epi32(is_odd, _mm512_set1_epi32(0x7fff), _mm512_set1_epi32(0x8000));
    return _mm512_mask_add_epi32(_mm512_castps_si512(splat(NAN).raw), _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), bits, half);
  };
  const hn::ScalableTag<int16_t> shorts;
  const auto high_halves = hn::Iota(shorts, 0) + hn::Iota(shorts, 1);
  for (; i + 2 * kLanes <= count; i += 2 * kLanes)
    _mm512_storeu_si512(to + i, _mm512_permutex2var_epi16(round(0), high_halves.raw, round(1)));
#endif
  return i;
}

template <class T>
HWY_INLINE void store_row(const float* from, int64_t count, T* to, int64_t stride) {
  if (stride == 1 && count >= kLanes) {
    int64_t i = 0;
    if constexpr (sizeof(T) == 1) i = store_bytes(from, count, to);
    if constexpr (std::is_same_v<T, BFloat16>) i = store_bfloats(from, count, to);
    if (i == count) return;
    for (; i + kLanes < count; i += kLanes) store_from_floats(load(from + i), kFloats, to + i);
    return store_from_floats(load(from + count - kLanes), kFloats, to + count - kLanes);
  }
  for (int64_t i = 0; i < count; ++i) store_one(from + i, to + i * stride);
}

// A narrow matrix, such as the three channels of an image, has rows that are too short to be worth a loop each.
inline bool is_narrow(const Floats& floats) { return floats.columns < 4; }

// This is the top left corner of a matrix that is worth a transposition.
struct Corner {
  Corner(const Strided& tensor, const Floats& floats) {
    if (tensor.row_stride != 1 || tensor.column_stride <= 1) return;
    rows = floats.rows / 4 * 4;
    columns = floats.columns / 4 * 4;
  }
  int64_t rows = 0;
  int64_t columns = 0;
};

template <class T>
HWY_NOINLINE void load_matrix_of(const Strided from, const Floats to) {
  const T* data = static_cast<const T*>(from.data);
  if (is_narrow(to)) {
    for (int64_t c = 0; c < to.columns; ++c) {
      const T* column = data + c * from.column_stride;
      for (int64_t r = 0; r < to.rows; ++r) to.row(r)[c] = static_cast<float>(column[r * from.row_stride]);
    }
    return;
  }
  const Corner done(from, to);
  if (done.rows > 0) transpose(data, from.column_stride, to.data, to.stride, done.rows, done.columns);
  // The processor's own prefetching does not follow short rows that lie far apart.
  constexpr int64_t kRowsAhead = 4;
  constexpr int64_t kLongestRowBytes = 1024;
  const int64_t row_bytes = to.columns * int64_t{sizeof(T)};
  const bool are_scattered =
      from.column_stride == 1 && from.row_stride >= 2 * to.columns && row_bytes <= kLongestRowBytes;
  const int64_t prefetched_bytes = are_scattered ? row_bytes : 0;
  for (int64_t r = done.columns == to.columns ? done.rows : 0; r < to.rows; ++r) {
    const int64_t c = r < done.rows ? done.columns : 0;
    if (r + kRowsAhead < to.rows) {
      const auto* later = reinterpret_cast<const char*>(data + (r + kRowsAhead) * from.row_stride);
      for (int64_t i = 0; i < prefetched_bytes; i += 64) __builtin_prefetch(later + i);
    }
    load_row(data + r * from.row_stride + c * from.column_stride, from.column_stride, to.columns - c, to.row(r) + c);
  }
}

template <class T>
HWY_NOINLINE void store_matrix_of(const Floats from, const Strided to) {
  T* data = static_cast<T*>(to.data);
  if (is_narrow(from)) {
    for (int64_t c = 0; c < from.columns; ++c) {
      T* column = data + c * to.column_stride;
      for (int64_t r = 0; r < from.rows; ++r) store_one(from.row(r) + c, column + r * to.row_stride);
    }
    return;
  }
  const Corner done(to, from);
  if (done.rows > 0) transpose(from.data, from.stride, data, to.column_stride, done.columns, done.rows);
  for (int64_t r = done.columns == from.columns ? done.rows : 0; r < from.rows; ++r) {
    const int64_t c = r < done.rows ? done.columns : 0;
    store_row(from.row(r) + c, from.columns - c, data + r * to.row_stride + c * to.column_stride, to.column_stride);
  }
}

inline void load_matrix(const Strided& from, const Floats& to) {
  if (impl::is_narrow(from.type)) return load_narrow_matrix(from, to);
  with_type(from.type, [&]<class T>(T) {
    if constexpr (!std::is_same_v<T, double>) load_matrix_of<T>(from, to);
  });
}

inline void store_matrix(const Floats& from, const Strided& to) {
  if (impl::is_narrow(to.type)) return store_narrow_matrix(from, to);
  with_type(to.type, [&]<class T>(T) {
    if constexpr (!std::is_same_v<T, double>) store_matrix_of<T>(from, to);
  });
}

inline void copy_piece(const std::byte* from, int64_t bytes, std::byte* to) {
  // From this length on the C library's string instructions are as fast, and need not read `to` first.
  constexpr int64_t kLongPieceBytes = 4096;
  constexpr int64_t kStep = kLanes * sizeof(float);
  if (kLanes == 1 || bytes < kStep || bytes >= kLongPieceBytes) return static_cast<void>(std::memcpy(to, from, bytes));
  const hn::ScalableTag<uint8_t> octets;
  const auto copy_at = [&](int64_t i) HWY_ATTR {
    prefetch_stream(from + i);
    prefetch_stream(to + i);
    hn::StoreU(hn::LoadU(octets, reinterpret_cast<const uint8_t*>(from + i)), octets,
               reinterpret_cast<uint8_t*>(to + i));
  };
  for (int64_t i = 0; i + kStep < bytes; i += kStep) copy_at(i);
  copy_at(bytes - kStep);
}

template <class T>
void widen_matrix_of(const Strided from, const int16_t* zeros, int64_t zero_stride, const Rows<int16_t> to) {
  const hn::ScalableTag<int16_t> shorts;
  const hn::Rebind<T, decltype(shorts)> bytes;
  constexpr auto kShorts = static_cast<int64_t>(hn::MaxLanes(decltype(shorts)()));
  const auto common = hn::Set(shorts, zeros[0]);
  const auto widen_rows = [&](auto shift) HWY_ATTR {
    for (int64_t r = 0; r < to.rows; ++r) {
      const T* in = static_cast<const T*>(from.data) + r * from.row_stride;
      int16_t* out = to.row(r);
      const auto widen_at = [&](int64_t i) HWY_ATTR {
        hn::StoreU(shift(hn::PromoteTo(shorts, hn::LoadU(bytes, in + i)), i), shorts, out + i);
      };
      int64_t i = 0;
      for (; i + 4 * kShorts <= to.columns; i += 4 * kShorts) {
        UNROLL
        for (int v = 0; v < 4; ++v) widen_at(i + v * kShorts);
      }
      for (; i < to.columns; i += kShorts) widen_at(std::min(i, to.columns - kShorts));
    }
  };
  if (from.column_stride == 1 && to.columns >= kShorts) {
    if (zero_stride != 0)
      return widen_rows([&](auto x, int64_t i) HWY_ATTR { return x - hn::LoadU(shorts, zeros + i); });
    if (zeros[0] != 0) return widen_rows([&](auto x, int64_t /*i*/) HWY_ATTR { return x - common; });
    return widen_rows([](auto x, int64_t /*i*/) HWY_ATTR { return x; });
  }
  for (int64_t r = 0; r < to.rows; ++r) {
    const T* in = static_cast<const T*>(from.data) + r * from.row_stride;
    for (int64_t i = 0; i < to.columns; ++i) {
      to.row(r)[i] = static_cast<int16_t>(in[i * from.column_stride] - zeros[i * zero_stride]);
    }
  }
}

inline void widen(const Strided& from, const int16_t* zeros, int64_t zero_stride, const Rows<int16_t>& to) {
  (from.type == DataType::s8 ? widen_matrix_of<int8_t> : widen_matrix_of<uint8_t>)(from, zeros, zero_stride, to);
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
