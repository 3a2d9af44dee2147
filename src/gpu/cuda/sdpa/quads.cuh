// In the accumulators of mma.sync and wgmma, the four lanes of a quad share two rows. Value i of a thread is in its row
// i / 2 % 2, which is row lane / 4 + 8 * (i / 2 % 2) of the warp's 16, and in column column_of(i) + first_own_column().
#pragma once
#include "gpu/cuda/ptx/warp.cuh"

constexpr float LOG2_E = 1.44269504f;
constexpr float LN_2 = 0.693147181f;

constexpr int column_of(int i) { return i / 4 * 8 + i % 2; }
FUNC int first_own_column() { return 2 * (lane_id() % 4); }

FUNC float quad_max(float x) {
  x = fmaxf(x, swap_in_warp(x, 1));
  return fmaxf(x, swap_in_warp(x, 2));
}

FUNC float quad_sum(float x) {
  x += swap_in_warp(x, 1);
  return x + swap_in_warp(x, 2);
}

// Returns the largest of this thread's values in the first COLUMNS columns of its row h.
template <int COLUMNS>
FUNC float own_max(const float* x, int h) {
  float most = fmaxf(x[2 * h], x[2 * h + 1]);
  UNROLL
  for (int j = 1; j < COLUMNS / 8; ++j) most = fmaxf(most, fmaxf(x[4 * j + 2 * h], x[4 * j + 2 * h + 1]));
  return most;
}

// Hides the scores of this thread's row h that lie outside the columns from `begin` up to `end`.
template <int COLUMNS, bool HAS_BEGIN>
FUNC void hide_outside(float* scores, int h, int begin, int end) {
  begin -= first_own_column();
  end -= first_own_column();
  UNROLL
  for (int i = 0; i < COLUMNS / 2; ++i) {
    if (i / 2 % 2 == h && (column_of(i) >= end || (HAS_BEGIN && column_of(i) < begin))) scores[i] = -INFINITY;
  }
}

// Rounds two neighbours to the type of the operands.
FUNC u32 pack_operands(float low, float high) { return JOIN(pack_, SRC_T)<false>(low, high); }
