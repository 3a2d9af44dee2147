// The GEMM micro-kernel on Intel's matrix extensions (AMX). A panel of B already has the layout that they take. The
// tile registers multiply; the vector kernel then applies the epilogue and stores.
#pragma once

#include <algorithm>

#include "cpu/simd/amx_operands.hpp"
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
HWY_INLINE void multiply_tiles(const MicrokernelArgs& p, const TileOperands& operands, int64_t row, int64_t column,
                               const Floats& sums, Prefetch& next) {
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
  for (int64_t step = 0; step < operands.steps(); ++step) {
    const TileOperands::Tile b = operands.b(step);
    for_each_tile([&]<int kI, int kJ>() HWY_ATTR {
      if constexpr (kJ == 0) Tiles::load_tile<4 + kI>(operands.a(kI, step).first, operands.a(kI, step).stride_bytes);
      if constexpr (kI == 0) Tiles::load_tile<6 + kJ>(b.first + column + kJ * kAmxTile, b.stride_bytes);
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
    Tiles::store_tile<2 * kI + kJ>(sums.row(kI * kAmxTile) + column + kJ * kAmxTile, sums.stride * kWordBytes);
  });
}

template <bool kIsInteger, int kDown>
HWY_INLINE void multiply_tile_rows(const MicrokernelArgs& p, TileOperands& operands, int64_t row, const Floats& sums,
                                   Prefetch& next) {
  for (int i = 0; i < kDown; ++i) operands.find_a(i, row + i * kAmxTile);
  for (int64_t v = 0; v + 1 < p.vectors; v += 2)
    multiply_tiles<kIsInteger, kDown, 2>(p, operands, row, v * kLanes, sums, next);
  if (p.vectors % 2 != 0) multiply_tiles<kIsInteger, kDown, 1>(p, operands, row, (p.vectors - 1) * kLanes, sums, next);
}

// These rows have their complete sums, and wait for the vector kernel.
struct SummedRows {
  int64_t first = 0, rows = 0;
  const float* sums = nullptr;
};

template <class Arithmetic>
void finish_rows(const MicrokernelArgs& p, const SummedRows& summed) {
  const FusedEpilogue fused = p.fused != nullptr ? p.fused->shifted(summed.first * p.to_stride, 0) : FusedEpilogue();
  Strided narrow = p.narrow;
  if (narrow.data != nullptr)
    narrow.data = static_cast<char*>(narrow.data) + summed.first * narrow.row_stride * size_of(narrow.type);
  multiply<Arithmetic>({.a = p.a,
                        .rows = summed.rows,
                        .segments = 0,
                        .b = p.b,
                        .vectors = p.vectors,
                        .from = summed.sums,
                        .from_stride = std::extent_v<TileSums, 1>,
                        .to = p.to + summed.first * p.to_stride,
                        .to_stride = p.to_stride,
                        .fused = p.fused != nullptr ? &fused : nullptr,
                        .narrow = narrow});
}

// The vector kernel finishes each block of rows only after the next has been started, so that the two units overlap.
template <class Arithmetic>
void multiply_with_amx(const MicrokernelArgs& p) {
  if (p.rows < kAmxTile || p.segments * p.size_k < kAmxTile) return multiply<Arithmetic>(p);
  const TileRegisters configured;
  TileOperands operands(p);
  alignas(64) TileSums buffers[2];
  Prefetch next = p.next;
  SummedRows waiting;
  for (int64_t first = 0, rows = 0, block = 0; first < p.rows; first += rows, ++block) {
    rows = std::min<int64_t>(p.rows - first, p.rows >= 2 * kAmxTile ? 2 * kAmxTile : kAmxTile);
    // The last tiles move up until they lie within A. What they compute again is dropped.
    const int64_t repeated = round_up(rows, kAmxTile) - rows;
    const bool goes_straight = p.fused == nullptr && repeated == 0;  // The vector kernel would only copy these sums.
    const Floats sums = goes_straight ? Floats{p.to + first * p.to_stride, p.to_stride, rows, 0}
                                      : Floats{buffers[block % 2][0], std::extent_v<TileSums, 1>, rows, 0};
    rows > kAmxTile ? multiply_tile_rows<Arithmetic::kIsInteger, 2>(p, operands, first - repeated, sums, next)
                    : multiply_tile_rows<Arithmetic::kIsInteger, 1>(p, operands, first - repeated, sums, next);
    if (waiting.rows > 0) finish_rows<Arithmetic>(p, waiting);
    waiting = {first, goes_straight ? 0 : rows, sums.row(repeated)};
  }
  if (waiting.rows > 0) finish_rows<Arithmetic>(p, waiting);
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
#else
namespace anydnn::impl::cpu::ANYDNN_ISA {

template <class Arithmetic>
constexpr void (*multiply_with_amx)(const MicrokernelArgs&) = nullptr;

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
#endif
