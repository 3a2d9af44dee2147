// A layer is a matrix of the batch.
#pragma once
#include "gpu/cuda/gemm/tile.cuh"

#define HAS_GROUPS 0

FUNC bool locate(const Sizes& sizes, Tile tile, u32 row, u32 column, Position& at) {
  at = element_at(sizes, tile.layer, row, column);
  return true;
}
