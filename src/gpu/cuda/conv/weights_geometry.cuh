// The gradient of the weights as a matrix product: rows are one group's output channels, columns run over taps and,
// within each, input channels, and K counts output pixels. A tap has sizes.tap_columns columns, of which sizes.ic are
// used.
// With BOX_TAPS, each box of 64 columns is followed by those of the same channels for the next taps along W.
#pragma once
#include "gpu/common/codegen/window.h"
#include "gpu/cuda/conv/rewrites.cuh"
#include "gpu/cuda/gemm/tile.cuh"

FUNC bool locate(const Sizes& sizes, Tile tile, u32 row, u32 column, Position& at) {
  const u32 shift = column / 64 % BOX_TAPS;
  if (BOX_TAPS > 1) column = column / (64 * BOX_TAPS) * 64 + column % 64;
  const u32 channel = modulo(column, sizes.tap_columns);
  const bool is_used = channel < sizes.ic;
  at = weight_at(tile.group, row, is_used ? channel : 0, quotient(column, sizes.tap_columns));
  at.d[5] = at.d[5] * BOX_TAPS + shift;
  return to_user_position(sizes, at) && is_used;
}
