// Forward convolution as a matrix product: rows are output pixels, columns one group's output channels, and the depth
// runs over taps and, within each, input channels.
#pragma once
#include "gpu/common/kernels/window.h"
#include "gpu/cuda/kernels/geometry/tile.cuh"
#include "gpu/cuda/kernels/geometry/views.cuh"

#define COLUMNS OC

FUNC bool locate(Tile tile, u32 row, u32 column, Position& at) {
  at = output_at(row, tile.group * OC + column);
  return from_view(at);
}
