// The gradient of the weights as a matrix product: rows are one group's output channels, columns run over taps and,
// within each, input channels, and K counts output pixels. A tap has TAP_COLUMNS columns, of which IC are used.
#pragma once
#include "gpu/common/codegen/window.h"
#include "gpu/cuda/conv/rewrites.cuh"
#include "gpu/cuda/gemm/tile.cuh"

#define COLUMNS (TAPS * TAP_COLUMNS)

FUNC bool locate(Tile tile, u32 row, u32 column, Position& at) {
  const bool is_used = column % TAP_COLUMNS < IC;
  at = weight_at(tile.group, row, is_used ? column % TAP_COLUMNS : 0, column / TAP_COLUMNS);
  return to_user_position(at) && is_used;
}
