// The gradient of the weights as a matrix product: rows are one group's output channels, columns run over taps and,
// within each, input channels, and K counts output pixels. A tap has sizes.tap_columns columns, of which sizes.ic are
// used.
#pragma once
#include "gpu/common/codegen/window.h"
#include "gpu/cuda/conv/rewrites.cuh"
#include "gpu/cuda/gemm/tile.cuh"

FUNC bool locate(const Sizes& sizes, Tile tile, u32 row, u32 column, Position& at) {
  const u32 channel = modulo(column, sizes.tap_columns);
  const bool is_used = channel < sizes.ic;
  at = weight_at(tile.group, row, is_used ? channel : 0, quotient(column, sizes.tap_columns));
  return to_user_position(sizes, at) && is_used;
}
