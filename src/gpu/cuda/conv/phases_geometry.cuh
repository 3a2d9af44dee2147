// Backward data as one matrix product for each phase: the pixels of the gradient that have the same remainders by the
// strides, and so the same taps. Rows count a phase's pixels, columns one group's input channels, and K runs
// over the phase's taps and, within each, output channels. All phases have as many rows as the largest.
#pragma once
#include "gpu/common/codegen/window.h"
#include "gpu/cuda/gemm/tile.cuh"

// Phases are numbered by their first tap, so those with the most taps come first, and those with none last.
template <u32 ALL_TAPS, u32 STRIDE, u32 STEP, u32 PAD>
struct PhaseAxis {
  static constexpr __device__ u32 gcd(u32 a, u32 b) { return b == 0 ? a : gcd(b, a % b); }
  static constexpr u32 PERIOD = STRIDE / gcd(STRIDE, STEP);  // A phase's taps are this far apart.
  static constexpr u32 MOST_TAPS = (ALL_TAPS + PERIOD - 1) / PERIOD;

  u32 number;

  FUNC u32 remainder() const {
    return (number % PERIOD * (STEP % STRIDE) + number / PERIOD + STRIDE - PAD % STRIDE) % STRIDE;
  }
  FUNC u32 taps() const { return number >= PERIOD ? 0 : (ALL_TAPS + PERIOD - 1 - number) / PERIOD; }
  // Takes this axis's digit off a count of the phase's taps, and gives that tap.
  FUNC u32 take_tap(u32& count) const {
    const u32 rest = taps() == MOST_TAPS ? count / MOST_TAPS : count / (MOST_TAPS > 1 ? MOST_TAPS - 1 : 1);
    const u32 digit = count - rest * taps();
    count = rest;
    return number + digit * PERIOD;
  }
  // Through this tap, the phase's pixel q meets the output q + shift.
  FUNC int shift(u32 tap) const { return int(remainder() + PAD - tap * STEP) / int(STRIDE); }
  FUNC bool place(index_t& q, index_t size) const {
    q = q * STRIDE + remainder();
    const bool exists = STRIDE == 1 || q < size;
    if (!exists) q = 0;
    return exists;
  }
};

struct Phase {
  PhaseAxis<TAPS_D, STRIDE_D, STEP_D, PAD_D> d;
  PhaseAxis<TAPS_H, STRIDE_H, STEP_H, PAD_H> h;
  PhaseAxis<TAPS_W, STRIDE_W, STEP_W, PAD_W> w;

  FUNC explicit Phase(u32 layer)
      : d{layer / (STRIDE_W * STRIDE_H) % STRIDE_D}, h{layer / STRIDE_W % STRIDE_H}, w{layer % STRIDE_W} {}

  FUNC u32 taps() const { return d.taps() * h.taps() * w.taps(); }

  struct Tap {
    u32 number;   // This is the tap's index in the whole filter.
    int d, h, w;  // These are its shifts along each axis.
  };
  FUNC Tap tap(u32 count) const {
    const u32 x = w.take_tap(count);
    const u32 y = h.take_tap(count);
    const u32 z = d.take_tap(count);
    return {(z * TAPS_H + y) * TAPS_W + x, d.shift(z), h.shift(y), w.shift(x)};
  }

  FUNC static Position pixel_at(const Sizes& sizes, u32 row, index_t channel) {
    return ::pixel_at(row, channel, sizes.phase_D, sizes.phase_H, sizes.phase_W);
  }
};

FUNC bool locate(const Sizes& sizes, Tile tile, u32 row, u32 column, Position& at) {
  const Phase phase(tile.layer);
  at = Phase::pixel_at(sizes, row, tile.group * sizes.ic + column);
  return phase.d.place(at.d[2], IN_D) & phase.h.place(at.d[3], IN_H) & phase.w.place(at.d[4], IN_W);
}
