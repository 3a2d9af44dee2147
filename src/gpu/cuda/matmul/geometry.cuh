// A layer is a matrix of the batch.
#pragma once
#include "gpu/cuda/gemm/tile.cuh"

#define GROUPS 1

FUNC bool locate(Tile tile, u32 row, u32 column, Position& at) {
  at = element_at(tile.layer, row, column);
  return true;
}
