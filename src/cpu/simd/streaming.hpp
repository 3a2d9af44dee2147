// Products of a few rows with weights that are converted in registers, so that their time is that of reading them.
#pragma once

#include "cpu/simd/stored_weights.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

template <DataType kType, int kRows>
struct Streamer {
  static constexpr bool kHasTables = bits_of(kType) <= 8;
  // This many lines or vectors of the weights are in flight. AVX2 has half the registers.
  static constexpr int kWidth = kLanes == 16 || kRows == 1 ? 4 : 2;
  static constexpr int64_t kCacheLineElements = 64 * 8 / bits_of(kType);
  using Read = Reader<kType>;

  // Rows and lines past the end repeat the last, and are not stored.
  static HWY_NOINLINE void multiply_along_k(const StreamedProduct p) {
    const int64_t line_bytes = bytes_for(kType, p.weights.column_stride);
    const float* x[kRows];
    for (int r = 0; r < kRows; ++r) x[r] = p.x.row(std::min<int64_t>(r, p.x.rows - 1));
    for (int64_t first = 0; first < p.sums.columns; first += kWidth) {
      const auto column = [&](int i) { return std::min(first + i, p.sums.columns - 1); };
      const std::byte* lines[kWidth];
      Vector sums[kRows][kWidth];
      UNROLL
      for (int i = 0; i < kWidth; ++i) {
        lines[i] = static_cast<const std::byte*>(p.weights.data) + column(i) * line_bytes;
        UNROLL
        for (int r = 0; r < kRows; ++r) sums[r][i] = zeros();
      }
      for (int64_t k = 0, group = 0; k < p.x.columns; ++group) {
        Read readers[kWidth];
        UNROLL
        for (int i = 0; i < kWidth; ++i) {
          const int64_t entry = group * p.sums.stride + column(i);
          readers[i].set(kHasTables ? p.zero_points[entry] : 0, kHasTables ? p.scales[entry] : 1);
        }
        const auto step = [&](auto read) HWY_ATTR __attribute__((always_inline)) {
          UNROLL
          for (int i = 0; i < kWidth; ++i) {
            const Vector w = read(i);
            UNROLL
            for (int r = 0; r < kRows; ++r) sums[r][i] = fma(Read::to_own_order(load(x[r] + k)), w, sums[r][i]);
          }
        };
        const int64_t end = std::min((group + 1) * p.group - p.skipped, p.x.columns);
        while (k + kLanes <= end) {
          // The lines are too short for the processor to foresee the next ones.
          UNROLL
          for (const std::byte* line : lines) __builtin_prefetch(line + kWidth * line_bytes + bytes_for(kType, k));
          for (const int64_t last = std::min(k + kCacheLineElements, end) - kLanes; k <= last; k += kLanes)
            step([&](int i) HWY_ATTR { return readers[i].real(lines[i], k); });
        }
        if (k == end) continue;
        step([&](int i) HWY_ATTR { return readers[i].real(LastElements<kType>(lines[i], k, end - k).bytes, 0); });
        k += kLanes;
      }
      UNROLL
      for (int n = 0; n < kRows * kWidth; ++n) {
        const float sum = hn::GetLane(hn::SumOfLanes(kFloats, sums[n / kWidth][n % kWidth]));
        if (n / kWidth < p.x.rows && first + n % kWidth < p.sums.columns)
          p.sums.row(n / kWidth)[first + n % kWidth] += sum;
      }
    }
  }

  // A Band is a few rows of the weights that share their tables.
  struct Band {
    const float* x[kRows];  // These start at the band's first K.
    int64_t rows, row_bytes;
    int64_t table;
  };

  // Adds the band's products for kVectors vectors of columns. `row` points at `column` in its first row. A single
  // vector changes only the sums in `lanes`.
  template <int kVectors, class ReadVector>
  static HWY_INLINE void add_band(const StreamedProduct& p, const Band& band, const std::byte* row, int64_t column,
                                  ReadVector read, hn::Mask<decltype(kFloats)> lanes = hn::FirstN(kFloats, kLanes)) {
    Vector sums[kRows][kVectors];
    Vector zero_points[kVectors];
    UNROLL
    for (int v = 0; v < kVectors; ++v) {
      zero_points[v] =
          is_integer(kType) ? Read::to_own_order(load(p.zero_points + band.table + column + v * kLanes)) : zeros();
      UNROLL
      for (int r = 0; r < kRows; ++r) sums[r][v] = zeros();
    }
    for (int64_t i = 0; i < band.rows; ++i, row += band.row_bytes) {
      UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vector q = read(row, v * kLanes);
        const Vector w = is_integer(kType) ? q - zero_points[v] : q;
        UNROLL
        for (int r = 0; r < kRows; ++r) sums[r][v] = fma(band.x[r][i], w, sums[r][v]);
      }
    }
    float* to = p.sums.data + column;
    UNROLL
    for (int r = 0; r < kRows; ++r, to += p.sums.stride) {
      if (r > kRows / 2 && r >= p.x.rows) break;
      UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vector sum = Read::from_own_order(sums[r][v]);
        const Vector before = load(to + v * kLanes);
        const Vector after =
            kHasTables ? fma(load(p.scales + band.table + column + v * kLanes), sum, before) : sum + before;
        store(kVectors == 1 ? hn::IfThenElse(lanes, after, before) : after, to + v * kLanes);
      }
    }
  }

  static HWY_NOINLINE void multiply_along_columns(const StreamedProduct p) {
    constexpr int64_t kBandRows = 16;  // The processor's own prefetching follows this many rows at once.
    constexpr int64_t kStep = kWidth * kLanes;
    const auto whole = [](const std::byte* row, int64_t column) HWY_ATTR { return Read::stored(row, column); };
    // Loads that straddle two cache lines take twice as long, so vectors at both ends may overlap the aligned ones.
    const int64_t columns = p.sums.columns;
    const bool overlaps = !kHasTables && columns >= kLanes;
    const auto elements_before = reinterpret_cast<uintptr_t>(p.weights.data) * 8 / bits_of(kType);
    const auto head = static_cast<int64_t>(overlaps ? (0 - elements_before) % kLanes : 0);
    Band band{.x = {}, .rows = 0, .row_bytes = bytes_for(kType, p.weights.row_stride), .table = 0};
    for (int64_t k = 0; k < p.x.columns; k += band.rows) {
      const int64_t group = kHasTables ? (k + p.skipped) / p.group : 0;
      band.rows = std::min(kBandRows, p.x.columns - k);
      if (kHasTables) band.rows = std::min(band.rows, (group + 1) * p.group - p.skipped - k);
      band.table = group * p.sums.stride;
      UNROLL
      for (int r = 0; r < kRows; ++r) band.x[r] = p.x.row(std::min<int64_t>(r, p.x.rows - 1)) + k;
      const auto at = [first = static_cast<const std::byte*>(p.weights.data) + k * band.row_bytes](int64_t column) {
        return first + bytes_for(kType, column);
      };
      if (head > 0) add_band<1>(p, band, at(0), 0, whole, hn::FirstN(kFloats, head));
      int64_t c = head;
      for (; c + kStep <= columns; c += kStep) add_band<kWidth>(p, band, at(c), c, whole);
      for (; c + kLanes <= columns; c += kLanes) add_band<1>(p, band, at(c), c, whole);
      if (c == columns) continue;
      if (overlaps) {
        const int64_t last = columns - kLanes;
        add_band<1>(p, band, at(last), last, whole, hn::Not(hn::FirstN(kFloats, c - last)));
        continue;
      }
      add_band<1>(p, band, at(c), c, [&](const std::byte* row, int64_t /*column*/) HWY_ATTR {
        return whole(LastElements<kType>(row, 0, columns - c).bytes, 0);
      });
    }
  }
};

template <DataType kType>
void multiply_streamed_of(const StreamedProduct& p) {
  const auto run = [&]<class Own>(Own) {
    p.weights.row_stride == 1 ? Own::multiply_along_k(p) : Own::multiply_along_columns(p);
  };
  if (p.x.rows == 1) return run(Streamer<kType, 1>());
  if (p.x.rows == 2) return run(Streamer<kType, 2>());
  run(Streamer<kType, StreamedProduct::kMostRows>());
}

inline void multiply_streamed(const StreamedProduct& p) {
#define ANYDNN_CASE(name) \
  case DataType::name: return multiply_streamed_of<DataType::name>(p)
  switch (p.weights.type) {
    ANYDNN_CASE(f32);
    ANYDNN_CASE(f16);
    ANYDNN_CASE(bf16);
    ANYDNN_CASE(s8);
    ANYDNN_CASE(u8);
    ANYDNN_CASE(f8_e5m2);
    ANYDNN_CASE(f8_e4m3);
    ANYDNN_CASE(f4_e2m1);
    ANYDNN_CASE(s4);
    ANYDNN_CASE(u4);
    default: return;
  }
#undef ANYDNN_CASE
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
