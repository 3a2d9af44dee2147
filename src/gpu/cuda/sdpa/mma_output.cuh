// The end of sdpa_mma.cu. The sums pass through shared memory, where the warps that shared a row's keys are joined, and
// where a thread finds DST_VEC neighbours for the epilogue and the store.
#pragma once
#include "gpu/cuda/sdpa/mma_softmax.cuh"

constexpr int PEAK_AT = 16 * ValuePanel::STEPS;
constexpr int TOTAL_AT = PEAK_AT + 1;

struct Destination {
  DST_T* dst;
  float* log_sum_exp;
  float* parts;
  Epilogue epilogue;
};

// Writes the warp's tile m to shared memory.
FUNC void share_results(SharedMemory shared, u32 warp, int m, const Sums& sums, const OnlineSoftmax& softmax) {
  UNROLL
  for (int h = 0; h < 2; ++h) {
    float* row = shared.results(warp, lane_id() / 4 + 8 * h);
    UNROLL
    for (int j = 0; j < 2 * ValuePanel::STEPS; ++j)
      *(float2*)&row[8 * j + first_own_column()] = {sums[m][4 * j + 2 * h], sums[m][4 * j + 2 * h + 1]};
    const float total = quad_sum(softmax.total[m][h]);
    if (lane_id() % 4 == 0) *(float2*)&row[PEAK_AT] = {softmax.peak[m][h], total};
  }
}

template <int COUNT>
FUNC void load_floats(float (&x)[COUNT], const float* from) {
  constexpr int AT_ONCE = COUNT < 4 ? COUNT : 4;
  UNROLL
  for (int i = 0; i < COUNT; i += AT_ONCE) load_f32(x + i, from + i, AT_ONCE);
}

// Gives x the results from `channel` on in a row of the warps from `first_warp` on, and returns the row's log-sum-exp.
template <int COUNT>
FUNC float join_warps(float (&x)[COUNT], SharedMemory shared, u32 first_warp, u32 row, u32 channel, float factor) {
  float peak = -INFINITY;
  UNROLL
  for (int w = 0; w < KEY_WARPS; ++w) peak = fmaxf(peak, shared.results(first_warp + w, row)[PEAK_AT]);
  peak = OnlineSoftmax::finite(peak);

  float total = 0;
  UNROLL
  for (int w = 0; w < KEY_WARPS; ++w) {
    const float* results = shared.results(first_warp + w, row);
    const float weight = KEY_WARPS == 1 ? 1 : quick_exp2((results[PEAK_AT] - peak) * factor);
    total += weight * results[TOTAL_AT];
    float sums[COUNT];
    load_floats(sums, results + channel);
    UNROLL
    for (int i = 0; i < COUNT; ++i) x[i] = w == 0 ? weight * sums[i] : fmaf(weight, sums[i], x[i]);
  }
  const float inverse = total == 0 ? 0 : quick_inverse(total);
  UNROLL
  for (float& each : x) each *= inverse;
  return fmaf(peak, SCALES_FIRST ? 1 : factor * LN_2, __logf(total));
}

// Takes the finished channels of a row, from `channel` on, through the epilogue into dst.
FUNC void store_channels(float (&x)[DST_VEC], float logarithm, Position row, u32 channel, const Destination& to) {
  const Sizes sizes = to.epilogue.sizes;
  if (HAS_LOG_SUM_EXP && channel == 0) to.log_sum_exp[flat_offset(row)] = logarithm;
  apply_epilogue(&to.epilogue, x, moved(row, 3, channel), nullptr);
  STORE(DST_T, to.dst + dst_offset(moved(row, 3, channel)), x, DST_VEC);
}

// Stores the tile m of every warp.
FUNC void store_results(SharedMemory shared, int m, const Head& head, Work work, float factor, const Destination& to) {
  constexpr u32 VECTORS = VALUE_SIZE / DST_VEC;
  NO_UNROLL
  for (u32 n = threadIdx.x; n < ROW_WARPS * 16 * VECTORS; n += THREADS) {
    const u32 channel = n % VECTORS * DST_VEC, line = n / VECTORS % 16, row_warp = n / VECTORS / 16;
    const index_t row = work.first_row + row_warp * WARP_ROWS + 16 * m + line;
    if (!owns_row(&head, row)) break;
    float x[DST_VEC] = {};
    const float logarithm =
        has_query(&head, row) ? join_warps(x, shared, row_warp * KEY_WARPS, line, channel, factor) : -INFINITY;

    const Position at = row_position(&head, row);
    if (IS_SPLIT) {
      float* part = part_of(&head, work, to.parts, at);
      UNROLL
      for (int i = 0; i < DST_VEC; ++i) part[channel + i] = x[i];
      if (channel == 0) part[VALUE_SIZE] = logarithm;
    } else {
      store_channels(x, logarithm, at, channel, to);
    }
  }
}
