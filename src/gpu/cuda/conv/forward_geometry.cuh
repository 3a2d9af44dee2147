// Forward convolution as a matrix product: rows are output pixels, columns one group's output channels, and K
// runs over taps and, within each, input channels.
#pragma once
#include "gpu/common/codegen/window.h"
#include "gpu/cuda/conv/rewrites.cuh"
#include "gpu/cuda/gemm/tile.cuh"

FUNC bool locate(const Sizes& sizes, Tile tile, u32 row, u32 column, Position& at) {
  at = output_at(sizes, row, tile.group * sizes.oc + column);
  return to_user_position(sizes, at);
}
