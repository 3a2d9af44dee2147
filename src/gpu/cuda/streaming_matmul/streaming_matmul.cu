// Plain and dual products of few rows on mma.sync, whose time is that of reading the weights. layout.cuh says how the
// work is divided.
//
// With CONSTANT_WEIGHTS, the rings are filled with weights while the previous kernel still runs. With
// PREFETCHES_WEIGHTS, the L2 cache is asked for more of them meanwhile. The first COLUMN_OPERANDS operands that the
// epilogue holds vary only along the columns.
#include "gpu/cuda/ptx/barrier.cuh"
#include "gpu/cuda/streaming_matmul/products.cuh"
#include "gpu/cuda/streaming_matmul/streams.cuh"

constexpr int AHEAD = STAGES - 1;       // A team has this many steps on their way.
constexpr int TURN_K = TEAMS * STEP_K;  // This leads from one step of a team to its next.

// Barrier 0 is the block's.
FUNC void sync_team(const Place& at) {
  if constexpr (TEAM_WARPS == 1) {
    __syncwarp();
  } else if constexpr (BLOCKS_PER_SM == 1) {
    named_barrier_sync(1 + at.team, 32 * TEAM_WARPS);
  } else {
    // A number in a register makes the block claim all 16 barriers, and some SMs have too few for two such blocks.
    UNROLL
    for (int team = 0; team < TEAMS; ++team) {
      if (at.team == team) named_barrier_sync(1 + team, 32 * TEAM_WARPS);
    }
  }
}

struct Ring {
  u32 first_stage;
  u32 stage = first_stage;

  FUNC void advance() {
    stage += STAGE_BYTES;
    if (stage == first_stage + STAGES * STAGE_BYTES) stage = first_stage;
  }
};

// The teams' sums meet where the stages were, as [TEAMS][ACCUMULATOR_SETS][ROWS][SUM_STRIDE].
FUNC u32 sum_index(u32 team, int set, u32 row, u32 column) {
  return ((team * ACCUMULATOR_SETS + set) * ROWS + row) * SUM_STRIDE + column;
}

FUNC void publish_sums(float* shared, const Sums& sums, const Place& at) {
  UNROLL
  for (int i = 0; i < (ROWS == 1 ? 1 : 2 * ROW_TILES); ++i) {
    const u32 row = i / 2 * 8 + at.lane % 4 * 2 + i % 2;
    if (row >= ROWS) continue;
    UNROLL
    for (int unit = 0; unit < WARP_UNITS; ++unit) {
      const u32 column = (at.member * WARP_TILES + unit % WARP_TILES) * TILE_COLUMNS + at.lane / 4 * 2;
      const float(&own)[4] = sums[unit][i / 2];
      *(float2*)&shared[sum_index(at.team, unit / WARP_TILES, row, column)] = {own[i % 2], own[2 + i % 2]};
    }
  }
}

// These are the column operands for one vector of results.
struct ColumnValues {
  float held[COLUMN_OPERANDS * RESULT_VEC + 1];

  FUNC static ColumnValues of(const Results* results, Position place) {
    ColumnValues values;
    UNROLL
    for (int i = 0; i < COLUMN_OPERANDS * RESULT_VEC; ++i)
      values.held[i] = fetch_held(&results->epilogue, i / RESULT_VEC, moved(place, COLUMN_AXIS, i % RESULT_VEC));
    return values;
  }
};

// With one row, a thread finishes at most one column. It fetches that one's operands before the main loop.
FUNC ColumnValues fetch_for_one_row(const Sizes sizes, const Results* results, const Place& at) {
  static_assert(THREADS >= BLOCK_COLUMNS);
  const int column = at.block_column + local_id();
  if (ROWS > 1 || local_id() >= BLOCK_COLUMNS || column >= sizes.columns) return {};
  return ColumnValues::of(results, element_at(sizes, at.batch, at.first_row, column));
}

// Adds the teams' sums in a fixed order, and takes them through the epilogue into dst.
FUNC void finish_block(const Sizes sizes, const Results* results, const float* shared, const Place& at,
                       const ColumnValues& for_one_row) {
  NO_UNROLL
  for (u32 n = local_id() * RESULT_VEC; n < ROWS * BLOCK_COLUMNS; n += THREADS * RESULT_VEC) {
    const int row = n / BLOCK_COLUMNS;
    const int column = n % BLOCK_COLUMNS;
    if (at.first_row + row >= sizes.rows || at.block_column + column >= sizes.columns) continue;
    const Position place = element_at(sizes, at.batch, at.first_row + row, at.block_column + column);
    const ColumnValues operands = ROWS == 1 ? for_one_row : ColumnValues::of(results, place);
    float x[VALUES * RESULT_VEC] = {};
    UNROLL
    for (int set = 0; set < ACCUMULATOR_SETS; ++set) {
      UNROLL
      for (int team = 0; team < TEAMS; ++team) {
        float part[RESULT_VEC];
        load_f32(part, &shared[sum_index(team, set, row, column)], RESULT_VEC);
        UNROLL
        for (int i = 0; i < RESULT_VEC; ++i) x[set * RESULT_VEC + i] += RESULT_FACTOR * part[i];
      }
    }
    finish_sums(results, x, place, 0, operands.held);
  }
}

// Nothing else is left to do when the epilogue reads a bias or the scales of the channels, so they should be near.
FUNC void prefetch_column_operands(const Sizes sizes, const Results* results, const Place& at) {
  const int column = at.block_column + local_id();
  if (local_id() >= BLOCK_COLUMNS || column >= sizes.columns) return;
  UNROLL
  for (int i = 0; i < COLUMN_OPERANDS; ++i)
    prefetch_to_l2(held_address(&results->epilogue, i, element_at(sizes, at.batch, 0, column)));
}

// Where there is no second matrix, or no such table, any buffer stands in.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    streaming_matmul(const Sizes sizes, BUFFER(src), BUFFER(weights0), BUFFER(scales0), BUFFER(zero_points0),
                     BUFFER(weights1), BUFFER(scales1), BUFFER(zero_points1) RESULT_PARAMETERS) {
  extern __shared__ __align__(128) float shared[];
  admit_next_kernel();
  const Results results = RESULTS_FROM_PARAMETERS;
  const Place at(sizes);
  const WEIGHTS_T* const matrices[2] = {ADDRESS(WEIGHTS_T, weights0), ADDRESS(WEIGHTS_T, weights1)};
  WeightStream weights(sizes, matrices, at);
  const TableAddresses addresses = {{ADDRESS(u8, scales0), ADDRESS(u8, scales1)},
                                    {ADDRESS(u8, zero_points0), ADDRESS(u8, zero_points1)}};
  const TableStreams tables(sizes, addresses, at);
  const auto load_weights = [&](u32 stage, int k) {
    weights.load_step(sizes, stage, k);
    tables.load_step(sizes, stage, k);
  };
  const int first_k = at.team * STEP_K;
  Ring reader = {shared_address(shared) + at.team * STAGES * STAGE_BYTES};
  Ring writer = reader;

  if (CONSTANT_WEIGHTS) {
    UNROLL
    for (int turn = 0; turn < AHEAD; ++turn) load_weights(writer.stage + turn * STAGE_BYTES, first_k + turn * TURN_K);
  }
  // A prefetch reads nothing that could go stale, so it need not wait.
  SrcStream::prefetch(sizes, ADDRESS(SRC_T, src), at);
  NO_UNROLL
  for (int turn = CONSTANT_WEIGHTS ? AHEAD : 0; PREFETCHES_WEIGHTS && first_k + turn * TURN_K < sizes.prefetched_k;
       ++turn) {
    const int k = first_k + turn * TURN_K;
    WeightStream::prefetch(sizes, matrices, turn, k, at);
    tables.prefetch(sizes, k);
  }
  prefetch_column_operands(sizes, &results, at);
  const SrcStream src(sizes, ADDRESS(SRC_T, src), at);
  const ReadOffsets read_offsets(at);

  await_previous_kernel();
  UNROLL
  for (int turn = 0; turn < AHEAD; ++turn) {
    src.load_step(sizes, writer.stage, first_k + turn * TURN_K);
    if (!CONSTANT_WEIGHTS) load_weights(writer.stage, first_k + turn * TURN_K);
    copy_async_commit();
    writer.advance();
  }
  const ColumnValues for_one_row = fetch_for_one_row(sizes, &results, at);

  Sums sums = {};
  NO_UNROLL
  for (int k = first_k; k < sizes.size_k; k += TURN_K) {
    copy_async_wait<AHEAD - 1>();
    tables.decode_step(sizes, reader.stage, k);
    sync_team(at);  // This step has arrived, and the stage of the one before is free.
    src.load_step(sizes, writer.stage, k + AHEAD * TURN_K);
    load_weights(writer.stage, k + AHEAD * TURN_K);
    copy_async_commit();
    multiply_stage(sums, reader.stage, read_offsets, tables, at.lane);
    writer.advance();
    reader.advance();
  }

  copy_async_wait<0>();  // The steps past the end still write their zeros.
  group_barrier();
  publish_sums(shared, sums, at);
  group_barrier();
  finish_block(sizes, &results, shared, at, for_one_row);
}
