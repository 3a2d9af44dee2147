// The transforms of Winograd's F(4, 3) and F(6, 3), with a channel in each lane.
//
// The points of interpolation come in pairs +p and -p, whose rows share an even and an odd part. The rows of the filter
// transform are left unscaled, since that one runs most often; the input transform makes up for it.
#pragma once

#include <array>

#include "cpu/simd/vector.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {

template <size_t kCount>
using Line = std::array<Vector, kCount>;

// It interpolates at 0, 1, -1, 2, -2 and infinity.
struct Winograd4 {
  static constexpr int kOutputs = 4;

  static HWY_INLINE Line<6> filter(const Line<3>& g) {
    const Vector even1 = g[0] + g[2];
    const Vector even2 = fma(4, g[2], g[0]);
    return {g[0], even1 + g[1], even1 - g[1], fma(2, g[1], even2), fma(-2, g[1], even2), g[2]};
  }
  static HWY_INLINE Line<6> input(const Line<6>& d) {
    const Vector even1 = splat(-1.F / 6) * fma(-4, d[2], d[4]);
    const Vector odd1 = fma(-4, d[1], d[3]);
    const Vector even2 = splat(1.F / 24) * (d[4] - d[2]);
    const Vector odd2 = d[3] - d[1];
    return {fma(0.25F, d[4], fma(-1.25F, d[2], d[0])),
            fma(-1.F / 6, odd1, even1),
            fma(1.F / 6, odd1, even1),
            fma(1.F / 12, odd2, even2),
            fma(-1.F / 12, odd2, even2),
            fma(4, d[1], fma(-5, d[3], d[5]))};
  }
  static HWY_INLINE Line<4> output(const Line<6>& m) {
    const Vector even1 = m[1] + m[2];
    const Vector odd1 = m[1] - m[2];
    const Vector even2 = m[3] + m[4];
    const Vector odd2 = m[3] - m[4];
    return {m[0] + even1 + even2, fma(2, odd2, odd1), fma(4, even2, even1), fma(8, odd2, odd1) + m[5]};
  }
};

// It interpolates at 0, 1, -1, 2, -2, 1/2, -1/2 and infinity.
struct Winograd6 {
  static constexpr int kOutputs = 6;

  static HWY_INLINE Line<8> filter(const Line<3>& g) {
    const Vector even1 = g[0] + g[2];
    const Vector even2 = fma(4, g[2], g[0]);
    const Vector even3 = fma(4, g[0], g[2]);
    return {g[0],
            even1 + g[1],
            even1 - g[1],
            fma(2, g[1], even2),
            fma(-2, g[1], even2),
            fma(2, g[1], even3),
            fma(-2, g[1], even3),
            g[2]};
  }
  static HWY_INLINE Line<8> input(const Line<8>& d) {
    const Vector even1 = splat(-2.F / 9) * fma(-4.25F, d[4], d[2] + d[6]);
    const Vector odd1 = fma(-4.25F, d[3], d[1] + d[5]);
    const Vector even2 = splat(1.F / 90) * fma(0.25F, d[2], fma(-1.25F, d[4], d[6]));
    const Vector odd2 = fma(0.25F, d[1], fma(-1.25F, d[3], d[5]));
    const Vector even3 = splat(8.F / 45) * fma(4, d[2], fma(-5, d[4], d[6]));
    const Vector odd3 = fma(4, d[1], fma(-5, d[3], d[5]));
    return {fma(5.25F, d[4] - d[2], d[0] - d[6]), fma(-2.F / 9, odd1, even1),          fma(2.F / 9, odd1, even1),
            fma(1.F / 45, odd2, even2),           fma(-1.F / 45, odd2, even2),         fma(4.F / 45, odd3, even3),
            fma(-4.F / 45, odd3, even3),          fma(5.25F, d[3] - d[5], d[7] - d[1])};
  }
  static HWY_INLINE Line<6> output(const Line<8>& m) {
    const Vector even1 = m[1] + m[2];
    const Vector odd1 = m[1] - m[2];
    const Vector even2 = m[3] + m[4];
    const Vector odd2 = m[3] - m[4];
    const Vector even3 = m[5] + m[6];
    const Vector odd3 = m[5] - m[6];
    return {m[0] + even1 + (even2 + even3),
            fma(0.5F, odd3, fma(2, odd2, odd1)),
            fma(0.25F, even3, fma(4, even2, even1)),
            fma(0.125F, odd3, fma(8, odd2, odd1)),
            fma(0.0625F, even3, fma(16, even2, even1)),
            fma(0.03125F, odd3, fma(32, odd2, odd1)) + m[7]};
  }
};

// Transforms the columns of the square read(row, column), then its rows, and calls write(row, column, value).
template <size_t kIn, size_t kOut, Line<kOut> (*kTransform)(const Line<kIn>&), class Read, class Write>
HWY_INLINE void transform_square(Read read, Write write) {
  Line<kIn> half[kOut];
  UNROLL
  for (size_t column = 0; column < kIn; ++column) {
    Line<kIn> line;
    UNROLL
    for (size_t row = 0; row < kIn; ++row) line[row] = read(row, column);
    const Line<kOut> result = kTransform(line);
    UNROLL
    for (size_t row = 0; row < kOut; ++row) half[row][column] = result[row];
  }
  for (size_t row = 0; row < kOut; ++row) {
    const Line<kOut> result = kTransform(half[row]);
    UNROLL
    for (size_t column = 0; column < kOut; ++column) write(row, column, result[column]);
  }
}

template <class F>
struct Transforms {
  static constexpr size_t kM = F::kOutputs;
  static constexpr size_t kN = kM + 2;

  static void input(const float* const* pixels, int64_t first, int64_t columns, float* to, int64_t pitch) {
    for (int64_t c = 0; c < columns; c += kLanes) {
      transform_square<kN, kN, F::input>(
          [&](int64_t y, int64_t x) HWY_ATTR { return load(pixels[y * kN + x] + first + c); },
          [&](int64_t y, int64_t x, Vector value) HWY_ATTR { store(value, to + (y * kN + x) * pitch + c); });
    }
  }

  static void filter(const float* from, int64_t tap_stride, int64_t columns, float* to, int64_t pitch) {
    for (int64_t c = 0; c < columns; c += kLanes) {
      transform_square<3, kN, F::filter>(
          [&](int64_t y, int64_t x) HWY_ATTR { return load(from + (y * 3 + x) * tap_stride + c); },
          [&](int64_t y, int64_t x, Vector value) HWY_ATTR { store(value, to + (y * kN + x) * pitch + c); });
    }
  }

  static void output(const float* from, int64_t pitch, int64_t columns, const FusedEpilogue& given, float* to,
                     int64_t row_stride, int64_t pixel_stride, int64_t height, int64_t width) {
    const FusedEpilogue fused = given;
    for (int64_t c = 0; c < columns; c += kLanes) {
      transform_square<kN, kM, F::output>([&](int64_t y, int64_t x)
                                              HWY_ATTR { return load(from + (y * kN + x) * pitch + c); },
                                          [&](int64_t y, int64_t x, Vector value) HWY_ATTR {
                                            const int64_t offset = y * row_stride + x * pixel_stride + c;
                                            if (y < height && x < width)
                                              store(apply_fused(value, fused, offset, c), to + offset);
                                          });
    }
  }

  static constexpr WinogradKernels kKernels{input, filter, output};
};

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
