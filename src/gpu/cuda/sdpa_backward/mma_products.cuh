// The copies and products of sdpa_backward_mma.cu. Each warp multiplies 16 rows of the tile by the whole block.
#pragma once
#include "gpu/cuda/ptx/mma.cuh"
#include "gpu/cuda/sdpa_backward/pass.cuh"

constexpr int THREADS = TILE_ROWS / WARP_ROWS * WARP;
constexpr int BLOCK_VALUES = BLOCK_COLUMNS / 2;  // A thread holds this many values of S, and as many of dP.

// Starts the copy of ROWS tokens into shared memory. Tokens outside [0, length) and channels up to the next step of K
// become zeros, and are not read.
template <int ROWS>
FUNC void copy_operand(u32 to, int operand, const View& view, int batch, int head, int first_token, int length) {
  constexpr int ROWS_AT_ONCE = THREADS / BOX_CHUNKS;
  const int row = threadIdx.x / BOX_CHUNKS;
  const int chunk = threadIdx.x % BOX_CHUNKS;
  const u8* from = token_at(view, batch, head, first_token + row) + chunk * CHUNK_BYTES;
  to += chunk_offset(ROWS, row, chunk);
  UNROLL
  for (int down = 0; down < ROWS; down += ROWS_AT_ONCE, from += ROWS_AT_ONCE * view.token_stride) {
    if (ROWS % ROWS_AT_ONCE != 0 && row + down >= ROWS) break;
    const bool is_token = u32(first_token + row + down) < u32(length);
    UNROLL
    for (int box = 0; box < boxes_of(operand); ++box) {
      const int channel = box * BOX_CHANNELS + chunk * CHUNK_CHANNELS;
      if (channel >= k_steps_of(operand) * K_STEP) continue;
      copy_async<CHUNK_BYTES>(to + (box * ROWS + down) * BOX_ROW_BYTES, from + box * BOX_ROW_BYTES,
                              is_token && channel < channels_of(operand));
    }
  }
}

using Accumulators = float[4];

// The first A_IN_REGISTERS operands of A are read from shared memory once, and the others for every block.
struct WarpRows {
  u32 address;  // The warp's first row lies here in the operand FOR_S.
  u32 fragments[2][MOST_K_STEPS][4];

  FUNC void load_fragment(int operand, int step) {
    load_matrices(fragments[operand][step],
                  address + operand * operand_bytes(FOR_S, TILE_ROWS) + matrix_offset(TILE_ROWS, step));
  }

  FUNC void load_resident_fragments() {
    UNROLL
    for (int operand = 0; operand < A_IN_REGISTERS; ++operand) {
      UNROLL
      for (int step = 0; step < k_steps_of(operand); ++step) load_fragment(operand, step);
    }
  }

  // Computes S or dP with the operand of B at `columns`.
  FUNC void multiply(int operand, float (&products)[BLOCK_VALUES], u32 columns) {
    UNROLL
    for (float& x : products) x = 0;
    // The first two matrices are the two halves of K for 8 columns.
    const u32 lane_offset = chunk_offset(BLOCK_COLUMNS, lane_id() / 16 * 8 + lane_id() % 8, lane_id() / 8 % 2);
    UNROLL
    for (int step = 0; step < k_steps_of(operand); ++step) {
      if (operand >= A_IN_REGISTERS) load_fragment(operand, step);
      const u32 first = columns + (lane_offset ^ step % 4 * 2 * CHUNK_BYTES);
      UNROLL
      for (int column = 0; column < BLOCK_COLUMNS; column += 16) {
        u32 b[4];
        load_matrices(b, first + (step / 4 * BLOCK_COLUMNS + column) * BOX_ROW_BYTES);
        mma((Accumulators&)products[column / 2], fragments[operand][step], b[0], b[1]);
        mma((Accumulators&)products[column / 2 + 4], fragments[operand][step], b[2], b[3]);
      }
    }
  }
};

// Rounds dS or P to 16 bits, and adds its product with the operand of B at `columns` to a gradient.
FUNC void add_to_gradient(int operand, float* gradient, const float (&factor)[BLOCK_VALUES], u32 columns) {
  UNROLL
  for (int column = 0; column < BLOCK_COLUMNS; column += K_STEP) {
    u32 a[4];
    UNROLL
    for (int i = 0; i < 4; ++i) a[i] = pack_pair(factor[column / 2 + 2 * i], factor[column / 2 + 2 * i + 1]);
    UNROLL
    for (int step = 0; step < k_steps_of(operand); ++step) {
      u32 b[4];
      load_transposed_matrices(b, columns + matrix_offset(BLOCK_COLUMNS, step) + column * BOX_ROW_BYTES);
      mma((Accumulators&)gradient[8 * step], a, b[0], b[1]);
      if (K_STEP * step + CHUNK_CHANNELS < channels_of(operand))
        mma((Accumulators&)gradient[8 * step + 4], a, b[2], b[3]);
    }
  }
}
