// Forward convolution as a matrix product: rows are output pixels, columns one group's output channels, and K
// runs over taps and, within each, input channels.
#pragma once
#include "gpu/common/codegen/window.h"
#include "gpu/cuda/conv/rewrites.cuh"
#include "gpu/cuda/gemm/tile.cuh"

#define COLUMNS OC

FUNC bool locate(Tile tile, u32 row, u32 column, Position& at) {
  at = output_at(row, tile.group * OC + column);
  return to_user_position(at);
}
