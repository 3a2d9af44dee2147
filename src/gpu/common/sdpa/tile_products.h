// The two products of a tile of attention, in f32 through shared memory. A tile has ROWS by COLUMNS scores. Each of
// those stands for a vector of channels in some tensor: a query, a key, a value or one of their gradients.
//
// The threads form ROW_THREADS rows of LANES. A thread owns ROWS_EACH rows, and in each COLUMNS_EACH scores.
#pragma once

#define THREADS (ROW_THREADS * LANES)
#define ROWS (ROW_THREADS * ROWS_EACH)
#define COLUMNS (LANES * COLUMNS_EACH)

// Vectors pass through shared memory CHUNK channels at a time. The odd pitches avoid bank conflicts.
#define CHUNK_PITCH (CHUNK + 1)
#define WEIGHTS_PITCH (COLUMNS + 1)
typedef struct {
  float row_chunk[ROWS * CHUNK_PITCH];
  float column_chunk[COLUMNS * CHUNK_PITCH];
  float weights[ROWS * WEIGHTS_PITCH];
  // These are the offsets of the vectors in up to two tensors, or ABSENT.
  index_t row_starts[2][ROWS];
  index_t column_starts[2][COLUMNS];
} Stage;
#define ABSENT (-1)

FUNC int own_row(int i) { return local_id() / LANES + i * ROW_THREADS; }
FUNC int own_column(int j) { return local_id() % LANES + j * LANES; }
// Of a vector of `size` channels, a thread owns the channels own_column(j), for j below this.
#define OWNED(size) (((size) + CHUNK - 1) / CHUNK * (CHUNK / LANES))

#define EACH_ROW(i) \
  UNROLL            \
  for (int i = 0; i < ROWS_EACH; ++i)
#define EACH_COLUMN(j) \
  UNROLL               \
  for (int j = 0; j < COLUMNS_EACH; ++j)
#define EACH_CHANNEL(j, size) \
  UNROLL                      \
  for (int j = 0; j < OWNED(size); ++j)

// The type and the size are constants, so the tests of them vanish when the functions below are inlined.
enum { is_f32, is_f16, is_bf16 };
typedef struct {
  GLOBAL const void* data;
  IN_SHARED const index_t* starts;
  index_t channel_stride;
  int type, size;
} Vectors;
#define DECLARE_VECTORS(variable, T, name, starts, size)     \
  const Position variable##_second_channel = {{0, 0, 0, 1}}; \
  const Vectors variable = {ADDRESS(T, name), starts, name##_offset(variable##_second_channel), JOIN(is_, T), size}

FUNC float channel_of(Vectors v, int vector, int channel) {
  if (v.starts[vector] == ABSENT || channel >= v.size) return 0;
  const index_t at = v.starts[vector] + channel * v.channel_stride;
  if (v.type == is_f32) return ((GLOBAL const f32*)v.data)[at];
  return v.type == is_f16 ? widen_f16(((GLOBAL const f16*)v.data)[at]) : widen_bf16(((GLOBAL const bf16*)v.data)[at]);
}

FUNC void stage_chunk(IN_SHARED float* chunk, Vectors v, const int count, int first_channel) {
  UNROLL
  for (int first = 0; first < count * CHUNK; first += THREADS) {
    const u32 n = first + local_id();
    if (n < count * CHUNK)
      chunk[n / CHUNK * CHUNK_PITCH + n % CHUNK] = channel_of(v, n / CHUNK, first_channel + n % CHUNK);
  }
}

// Sets each own product to the dot product of its row's vector and its column's.
FUNC void dot_products(float products[ROWS_EACH][COLUMNS_EACH], IN_SHARED Stage* stage, Vectors rows, Vectors columns) {
  EACH_ROW(i) EACH_COLUMN(j) products[i][j] = 0;
  NO_UNROLL
  for (int first = 0; first < rows.size; first += CHUNK) {
    group_barrier();
    stage_chunk(stage->row_chunk, rows, ROWS, first);
    stage_chunk(stage->column_chunk, columns, COLUMNS, first);
    group_barrier();
    UNROLL
    for (int c = 0; c < CHUNK; ++c) {
      EACH_ROW(i) EACH_COLUMN(j) {
        products[i][j] +=
            stage->row_chunk[own_row(i) * CHUNK_PITCH + c] * stage->column_chunk[own_column(j) * CHUNK_PITCH + c];
      }
    }
  }
}

// Adds to each own row's sums the columns' vectors, each times its weight. `sums` is [ROWS_EACH][OWNED(columns.size)].
// The tile's share is summed apart first, so that a long sequence makes no long chain of additions.
FUNC void add_weighted(float* sums, IN_SHARED Stage* stage, float weights[ROWS_EACH][COLUMNS_EACH], Vectors columns) {
  group_barrier();
  EACH_ROW(i) EACH_COLUMN(j) stage->weights[own_row(i) * WEIGHTS_PITCH + own_column(j)] = weights[i][j];
  UNROLL
  for (int first = 0; first < columns.size; first += CHUNK) {
    group_barrier();
    stage_chunk(stage->column_chunk, columns, COLUMNS, first);
    group_barrier();
    float share[ROWS_EACH][OWNED(CHUNK)];
    EACH_ROW(i) EACH_CHANNEL(j, CHUNK) share[i][j] = 0;
#pragma unroll 4
    for (int n = 0; n < COLUMNS; ++n) {
      EACH_ROW(i) EACH_CHANNEL(j, CHUNK) {
        share[i][j] +=
            stage->weights[own_row(i) * WEIGHTS_PITCH + n] * stage->column_chunk[n * CHUNK_PITCH + own_column(j)];
      }
    }
    EACH_ROW(i) EACH_CHANNEL(j, CHUNK) sums[i * OWNED(columns.size) + first / LANES + j] += share[i][j];
  }
}

// Replaces the value of each own row by the maximum, or else the sum, over the row's lanes.
FUNC void combine_rows(float values[ROWS_EACH], IN_SHARED Stage* stage, const bool is_maximum) {
  group_barrier();
  EACH_ROW(i) stage->weights[own_row(i) * WEIGHTS_PITCH + own_column(0)] = values[i];
  group_barrier();
  EACH_ROW(i) {
    IN_SHARED const float* lanes = stage->weights + own_row(i) * WEIGHTS_PITCH;
    values[i] = lanes[0];
    UNROLL
    for (int n = 1; n < LANES; ++n) values[i] = is_maximum ? fmax(values[i], lanes[n]) : values[i] + lanes[n];
  }
}
