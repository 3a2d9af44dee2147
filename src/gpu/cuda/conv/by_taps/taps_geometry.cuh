// The gradient of the weights as one matrix product for each tap. Rows are one group's output channels, columns are its
// input channels, and a layer is a tap.
#pragma once
#include "gpu/common/codegen/window.h"
#include "gpu/cuda/gemm/tile.cuh"

FUNC bool locate(const Sizes&, Tile tile, u32 row, u32 column, Position& at) {
  at = weight_at(tile.group, row, column, tile.layer);
  return true;
}

// A Span is the outputs along one axis whose tap meets the image.
struct Span {
  u32 first, count;
  u32 first_input;

  // The tap lies `shift` from an output's own place in the input.
  FUNC Span(int shift, int stride, int inputs, int outputs) {
    const auto outputs_before = [&](int input) { return min((max(input - shift, 0) + stride - 1) / stride, outputs); };
    first = outputs_before(0);
    count = outputs_before(inputs) - first;
    first_input = first * stride + shift;
  }
};
