// The GEMM micro-kernel on Intel's matrix extensions (AMX). A panel of B already has the layout that they take. The
// tile registers multiply whole blocks of K; the vector kernel then adds the rest of K, applies the epilogue and
// stores.
#pragma once

#include <algorithm>

#include "cpu/simd/gemm.hpp"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

// While this exists, each of the thread's eight tile registers is kAmxTile rows of as many words. The instructions are
// in assembly, because the rest of this file must also compile for processors without them.
class TileRegisters {
 public:
  TileRegisters() {
    struct alignas(64) Configuration {
      uint8_t palette = 1;
      uint8_t reserved[15] = {};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Configuration kConfiguration;
    asm volatile("ldtilecfg %0" ::"m"(kConfiguration));
  }
  TileRegisters(const TileRegisters&) = delete;
  TileRegisters& operator=(const TileRegisters&) = delete;
  // The operating system then need not save them.
  ~TileRegisters() { asm volatile("tilerelease"); }

  template <int kTile>
  static HWY_INLINE void load_tile(const float* from, int64_t stride_bytes) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride_bytes), "n"(kTile) : "memory");
  }
  template <int kTile>
  static HWY_INLINE void store_tile(float* to, int64_t stride_bytes) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(stride_bytes), "n"(kTile) : "memory");
  }
  template <int kTile>
  static HWY_INLINE void clear_tile() {
    asm volatile("tilezero %%tmm%c0" ::"n"(kTile));
  }
  // Adds the product of u8 and s8, or else of bf16.
  template <bool kIsInteger, int kSums, int kA, int kB>
  static HWY_INLINE void add_product() {
    if constexpr (kIsInteger) {  // NOLINT(bugprone-branch-clone): the check ignores the text of assembly.
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"n"(kSums), "n"(kA), "n"(kB));
    } else {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"n"(kSums), "n"(kA), "n"(kB));
    }
  }
};

// These are the sums of up to two tiles of rows, on their way to the vector kernel.
using TileSums = float[2 * kAmxTile][tile_vectors_of(Isa::avx512) * kLanes];

// Computes kDown by kAcross tiles of `sums`, for the rows from `row` on. Registers 0 to 3 hold them, 4 and 5 hold A,
// and 6 and 7 hold B.
template <bool kIsInteger, int kDown, int kAcross>
HWY_INLINE void multiply_tiles(const MicrokernelArgs& p, int64_t row, int64_t column, TileSums& sums, Prefetch& next) {
  using Tiles = TileRegisters;
  constexpr int64_t kWordBytes = sizeof(float);
  const auto for_each_tile = [](auto visit) HWY_ATTR {
    visit.template operator()<0, 0>();
    if constexpr (kAcross > 1) visit.template operator()<0, 1>();
    if constexpr (kDown > 1) visit.template operator()<1, 0>();
    if constexpr (kDown > 1 && kAcross > 1) visit.template operator()<1, 1>();
  };
  for_each_tile([&]<int kI, int kJ>() HWY_ATTR {
    if (p.from == nullptr) return Tiles::clear_tile<2 * kI + kJ>();
    Tiles::load_tile<2 * kI + kJ>(p.from + (row + kI * kAmxTile) * p.from_stride + column + kJ * kAmxTile,
                                  p.from_stride * kWordBytes);
  });
  // Rows of bytes may be any distance apart.
  const int64_t a_bytes = reinterpret_cast<const char*>(p.a[1]) - reinterpret_cast<const char*>(p.a[0]);
  for (int64_t k = 0; k + kAmxTile <= p.size_k; k += kAmxTile) {
    for_each_tile([&]<int kI, int kJ>() HWY_ATTR {
      if constexpr (kJ == 0) Tiles::load_tile<4 + kI>(p.a[row + kI * kAmxTile] + p.a_offset + k, a_bytes);
      if constexpr (kI == 0)
        Tiles::load_tile<6 + kJ>(p.b + k * p.b_stride + column + kJ * kAmxTile, p.b_stride * kWordBytes);
      Tiles::add_product<kIsInteger, 2 * kI + kJ, 4 + kI, 6 + kJ>();
    });
    // At this pace, eight tiles of rows fetch the whole of the next panel.
    constexpr int64_t kBytes = 64 * 2 * kDown * kAcross;
    if (next.bytes <= 0) continue;
    const auto* ahead = static_cast<const char*>(next.data);
    UNROLL
    for (int64_t i = 0; i < kBytes; i += 64) __builtin_prefetch(ahead + i, 0, 2);
    next = {ahead + kBytes, next.bytes - kBytes};
  }
  for_each_tile([&]<int kI, int kJ>() HWY_ATTR {
    Tiles::store_tile<2 * kI + kJ>(&sums[kI * kAmxTile][column + kJ * kAmxTile], sizeof(sums[0]));
  });
}

template <bool kIsInteger, int kDown>
HWY_INLINE void multiply_tile_rows(const MicrokernelArgs& p, int64_t row, TileSums& sums, Prefetch& next) {
  for (int64_t v = 0; v + 1 < p.vectors; v += 2) multiply_tiles<kIsInteger, kDown, 2>(p, row, v * kLanes, sums, next);
  if (p.vectors % 2 != 0) multiply_tiles<kIsInteger, kDown, 1>(p, row, (p.vectors - 1) * kLanes, sums, next);
}

// Has the vector kernel finish `rows` rows from `first` on, whose sums lack only the words after the last whole tile.
template <class Arithmetic>
void finish_tile_rows(const MicrokernelArgs& p, int64_t first, int64_t rows, const float* sums, int64_t stride) {
  const int64_t done = p.size_k - p.size_k % kAmxTile;
  const FusedEpilogue fused = p.fused != nullptr ? p.fused->shifted(first * p.to_stride, 0) : FusedEpilogue();
  Strided narrow = p.narrow;
  if (narrow.data != nullptr)
    narrow.data = static_cast<char*>(narrow.data) + first * narrow.row_stride * size_of(narrow.type);
  multiply<Arithmetic>({.a = p.a + first,
                        .a_offset = p.a_offset + done,
                        .rows = rows,
                        .size_k = p.size_k - done,
                        .b = p.b + done * p.b_stride,
                        .b_stride = p.b_stride,
                        .vectors = p.vectors,
                        .from = sums,
                        .from_stride = stride,
                        .to = p.to + first * p.to_stride,
                        .to_stride = p.to_stride,
                        .fused = p.fused != nullptr ? &fused : nullptr,
                        .narrow = narrow});
}

template <class Arithmetic>
void multiply_with_amx(const MicrokernelArgs& p) {
  if (p.rows < kAmxTile || p.size_k < kAmxTile) return multiply<Arithmetic>(p);
  const TileRegisters configured;
  alignas(64) TileSums sums;
  Prefetch next = p.next;
  for (int64_t first = 0, rows = 0; first < p.rows; first += rows) {
    rows = std::min<int64_t>(p.rows - first, p.rows >= 2 * kAmxTile ? 2 * kAmxTile : kAmxTile);
    // The last tiles move up until they lie within A. What they compute again is dropped.
    const int64_t repeated = round_up(rows, kAmxTile) - rows;
    rows > kAmxTile ? multiply_tile_rows<Arithmetic::kIsInteger, 2>(p, first - repeated, sums, next)
                    : multiply_tile_rows<Arithmetic::kIsInteger, 1>(p, first - repeated, sums, next);
    finish_tile_rows<Arithmetic>(p, first, rows, sums[repeated], std::ssize(sums[0]));
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
#else
namespace anydnn::impl::cpu::ANYDNN_ISA {

template <class Arithmetic>
constexpr void (*multiply_with_amx)(const MicrokernelArgs&) = nullptr;

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
#endif
