// The arithmetic between the products of sdpa_backward_wgmma.cu: the statistics, the window, P and dS.
#pragma once
#include "gpu/cuda/ptx/wgmma_chained.cuh"
#include "gpu/cuda/sdpa_backward/wgmma_layout.cuh"

constexpr int BLOCK_VALUES = BLOCK_COLUMNS / 2;  // A thread holds this many values of S, and as many of dP.

// A pass over the queries computes their statistics and keeps them in registers. A pass over the keys finds those of
// each block in shared memory.
struct Statistics {
  static constexpr int OWN_CHUNKS = 2 * boxes_of(FOR_DP);  // The four threads of a row share its chunks.

  Pack next_result[2][OWN_CHUNKS];
  float next_log_sum_exp[2];
  float of_rows[2][2];  // These are by statistic and row.

  FUNC static int own_chunk(int i) { return i / 2 * BOX_CHUNKS + own_column() + i % 2; }

  // Starts the loads of O and the log-sum-exp, which go straight to registers.
  FUNC void fetch(const Sizes& sizes, const Arguments& arguments, const RowTile& tile, int warp) {
    UNROLL
    for (int half = 0; half < 2; ++half) {
      const int query = max(0, min(sizes.queries - 1, tile.row + WARP_ROWS * warp + own_row(half)));
      const u8* result = token_at(arguments.result, tile.batch, tile.head, query);
      next_log_sum_exp[half] = arguments.log_sum_exp[log_sum_exp_index(sizes, tile.batch, tile.head, query)];
      UNROLL
      for (int i = 0; i < OWN_CHUNKS; ++i) {
        const bool exists = VALUE_SIZE % BOX_CHANNELS == 0 || own_chunk(i) < VALUE_SIZE / CHUNK_CHANNELS;
        next_result[half][i] = load_pack_if(exists, result + own_chunk(i) * CHUNK_BYTES, CHUNK_BYTES);
      }
    }
  }

  // Computes them from what was fetched and the tile's dO, and stores them for the later passes.
  FUNC void compute(const Sizes& sizes, const Arguments& arguments, const RowTile& tile, int warp, u32 diff_result) {
    UNROLL
    for (int half = 0; half < 2; ++half) {
      const int row = WARP_ROWS * warp + own_row(half);
      float share = 0;
      UNROLL
      for (int i = 0; i < OWN_CHUNKS; ++i) {
        const u32 in_box = row * BOX_ROW_BYTES + (own_chunk(i % 2) ^ own_row(0)) * CHUNK_BYTES;
        const float4 x = load_shared_four(diff_result + i / 2 * TILE_ROWS * BOX_ROW_BYTES + in_box);
        share = add_products(share, next_result[half][i], {{bits_of(x.x), bits_of(x.y), bits_of(x.z), bits_of(x.w)}});
      }
      of_rows[DELTA][half] = sum_over_row(share);
      of_rows[LOG_SUM_EXP][half] = usable_log_sum_exp(next_log_sum_exp[half]) * LOG2_E;
      if (own_column() == 0 && tile.row + row < sizes.queries) {
        float* to = arguments.statistics + statistic_index(sizes, tile.batch, tile.head, LOG_SUM_EXP, tile.row + row);
        to[0] = of_rows[LOG_SUM_EXP][half];
        to[sizes.statistics_pitch] = of_rows[DELTA][half];
      }
    }
  }

  // Calls visit(i, the statistic of its query) for each of the thread's values of the block in this stage.
  template <class Visit>
  FUNC void for_each_value(int statistic, u32 stage, Visit visit) const {
    UNROLL
    for (int j = 0; j < BLOCK_COLUMNS / 8; ++j) {
      const u32 first = opaque(statistics_buffer(stage) + own_column() * sizeof(float));
      const float2 pair = ROWS_ARE_KEYS ? load_shared_pair(first + (statistic * BLOCK_COLUMNS + 8 * j) * sizeof(float))
                                        : float2{of_rows[statistic][0], of_rows[statistic][1]};
      UNROLL
      for (int i = 0; i < 4; ++i) visit(4 * j + i, (ROWS_ARE_KEYS ? i % 2 : i / 2) ? pair.y : pair.x);
    }
  }

  FUNC void turn_s_into_p(float* s, u32 stage, float scale_log2) const {
    for_each_value(LOG_SUM_EXP, stage,
                   [&](int i, float log_sum_exp) { s[i] = quick_exp2(fmaf(s[i], scale_log2, -log_sum_exp)); });
  }

  FUNC void turn_dp_into_ds(float* dp, u32 stage, const float* p) const {
    for_each_value(DELTA, stage, [&](int i, float delta) { dp[i] = p[i] * (dp[i] - delta); });
  }
};

// Makes -infinity of the values in the block's columns before edge_of(half), or else in those from there on.
template <bool HIDES_BEFORE_EDGE, class EdgeOf>
FUNC void hide_columns(float* s, EdgeOf edge_of) {
  UNROLL
  for (int half = 0; half < 2; ++half) {
    const int edge = edge_of(half) - own_column();
    UNROLL
    for (int i = 0; i < BLOCK_VALUES / 2; ++i) {
      if ((i / 2 * 8 + i % 2 < edge) == HIDES_BEFORE_EDGE) s[i / 2 * 4 + 2 * half + i % 2] = -INFINITY;
    }
  }
}

// Hides what the warp's rows do not see of the block that starts at `column`. The scale must be positive. Queries past
// the end need no mask, since TMA fills their Q, dO and statistics with zeros.
FUNC void apply_window(const Sizes& sizes, float* s, int warp_row, int column) {
  if (HAS_LOWER_EDGE) {
    const int edge = warp_row + sizes.lower_edge - column;
    if (edge + WARP_ROWS - 1 > 0) hide_columns<true>(s, [&](int half) { return edge + own_row(half); });
  }
  if (HAS_UPPER_EDGE || !ROWS_ARE_KEYS) {
    const auto edge_of_row = [&](int row) {
      const int by_window = warp_row + row + sizes.upper_edge;
      return (ROWS_ARE_KEYS ? by_window : HAS_UPPER_EDGE ? min(by_window, sizes.keys) : sizes.keys) - column;
    };
    if (edge_of_row(0) < BLOCK_COLUMNS) hide_columns<false>(s, [&](int half) { return edge_of_row(own_row(half)); });
  }
}
