// The end of sdpa_mma.cu where the blocks of a cluster have split the keys. The rows are dealt out among the blocks,
// and each sends its part of a row to the inbox of the row's owner. That saves the launch of sdpa_join.cl.
#pragma once
#include "gpu/cuda/ptx/barrier.cuh"
#include "gpu/cuda/sdpa/mma_output.cuh"

struct Inbox {
  static_assert(ROW_TILES == 1);
  // A part is the channels of a row, and a vector that starts with their log-sum-exp.
  static constexpr u32 PART_FLOATS = VALUE_SIZE + 4;

  SharedMemory shared;

  FUNC explicit Inbox(SharedMemory shared) : shared(shared) {
    if (threadIdx.x == 0) barrier().init(1), publish_barriers();
    __syncthreads();
    cluster_sync();
  }

  FUNC Barrier barrier() const { return {shared_address(shared.bytes) + INBOX_AT}; }
  FUNC const float* part(u32 number) const {
    return (const float*)(shared.bytes + INBOX_AT + 16) + number * PART_FLOATS;
  }

  FUNC void send(const Head& head, Work work, u32 rows, float factor) const {
    constexpr u32 VECTORS = VALUE_SIZE / 4;
    NO_UNROLL
    for (u32 n = threadIdx.x; n < rows * VECTORS; n += THREADS) {
      const u32 channel = n % VECTORS * 4, row = n / VECTORS;
      float x[4] = {};
      const float logarithm = has_query(&head, work.first_row + row)
                                  ? join_warps(x, shared, row / 16 * KEY_WARPS, row % 16, channel, factor)
                                  : -INFINITY;
      const u32 owner = modulo(row, head.sizes.splits);
      const u32 to = shared_address(part(row - owner + work.split));
      send_four(owner, to + 4 * channel, {x[0], x[1], x[2], x[3]}, barrier());
      if (channel == 0) send_four(owner, to + 4 * VALUE_SIZE, {logarithm}, barrier());
    }
  }

  // Gives x the results from `channel` on, of the row whose parts start at `first`, and returns its log-sum-exp.
  FUNC float join(float (&x)[DST_VEC], u32 first, u32 splits, u32 channel) const {
    constexpr int LARGEST_CLUSTER = 8;
    float logarithms[LARGEST_CLUSTER];
    float peak = -INFINITY;
    UNROLL
    for (int i = 0; i < LARGEST_CLUSTER; ++i) {
      logarithms[i] = i < splits ? part(first + i)[VALUE_SIZE] : -INFINITY;
      peak = fmaxf(peak, logarithms[i]);
    }
    peak = OnlineSoftmax::finite(peak);

    float total = 0;
    UNROLL
    for (int i = 0; i < LARGEST_CLUSTER; ++i) {
      const float weight = quick_exp2((logarithms[i] - peak) * LOG2_E);
      float values[DST_VEC] = {};
      if (i < splits) load_floats(values, part(first + i) + channel);
      total += weight;
      UNROLL
      for (int j = 0; j < DST_VEC; ++j) x[j] = fmaf(weight, values[j], x[j]);
    }
    const float inverse = total == 0 ? 0 : quick_inverse(total);
    UNROLL
    for (float& each : x) each *= inverse;
    return peak + __logf(total);
  }

  FUNC void join_and_store(const Head& head, Work work, float factor, const Destination& to) const {
    constexpr u32 VECTORS = VALUE_SIZE / DST_VEC;
    const u32 splits = head.sizes.splits.value;
    const u32 rows = min(head.query_span.extent * (index_t)head.sizes.group.value - work.first_row, (index_t)TILE_ROWS);
    const u32 own_rows = quotient(rows + splits - 1 - work.split, head.sizes.splits);
    if (threadIdx.x == 0) barrier().arrive_and_expect(own_rows * splits * PART_FLOATS * 4);
    send(head, work, rows, factor);
    barrier().wait(0);
    NO_UNROLL
    for (u32 n = threadIdx.x; n < own_rows * VECTORS; n += THREADS) {
      const u32 channel = n % VECTORS * DST_VEC, first = n / VECTORS * splits;
      float x[DST_VEC] = {};
      const float logarithm = join(x, first, splits, channel);
      store_channels(x, logarithm, row_position(&head, work.first_row + first + work.split), channel, to);
    }
  }
};
