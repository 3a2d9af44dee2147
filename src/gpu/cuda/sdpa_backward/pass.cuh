// Backward attention runs as passes that each own their results, so that nothing is added atomically and the bits
// repeat. A pass keeps a tile of rows (A) and streams blocks of columns (B) past it:
//
//   ROWS_ARE_KEYS   A          B          Products
//   0               Q and dO   K and V    S = Q K^T,    dP = dO V^T,    dQ += dS K
//   1               K and V    Q and dO   S^T = K Q^T,  dP^T = V dO^T,  dK += dS^T Q,  dV += P^T dO
//
// Both recompute P = exp(scale * S - log-sum-exp) and dS = P * (dP - delta) in registers. The pass over the queries
// runs first, and leaves the statistics for the other. That one sums the heads of a group in its accumulators.
//
// The host defines these macros:
//   SRC_T                    f16 or bf16
//   HEAD_SIZE, VALUE_SIZE    the channels of the operands FOR_S and FOR_DP, which are multiples of 8
//   MAKES_DQ_OR_DK, MAKES_DV the pass's gradients; where dK and dV do not fit the registers, each has a pass
//   HAS_PARTS                whether several tiles share the blocks of the same keys; add_parts.cu then adds their sums
//   TILE_ROWS, BLOCK_COLUMNS the tiling
#pragma once
#include "common/formulas/sequences.h"
#include "gpu/cuda/ptx/warp.cuh"
#include "gpu/cuda/sdpa_backward/arguments.h"

constexpr float LOG2_E = 1.4426950408889634f;
constexpr int WARP_ROWS = 16;
constexpr int K_STEP = 16;  // One matrix instruction sums this many products.

// These take FOR_S or FOR_DP. The gradient FOR_S is dQ or dK, and that FOR_DP is dV.
FUNC constexpr int channels_of(int operand) { return operand == FOR_S ? HEAD_SIZE : VALUE_SIZE; }
FUNC constexpr int k_steps_of(int operand) { return (channels_of(operand) + K_STEP - 1) / K_STEP; }
FUNC constexpr bool makes_gradient(int operand) { return operand == FOR_S ? MAKES_DQ_OR_DK : MAKES_DV; }
constexpr int WIDER_OPERAND = HEAD_SIZE > VALUE_SIZE ? FOR_S : FOR_DP;
constexpr int MOST_K_STEPS = k_steps_of(WIDER_OPERAND);
constexpr int A_OPERANDS = MAKES_DQ_OR_DK ? 2 : 1;  // dV alone needs no dP.
constexpr int PART_CHANNELS = MAKES_DQ_OR_DK * HEAD_SIZE + MAKES_DV * VALUE_SIZE;

// In shared memory an operand consists of boxes of 64 channels, with TMA's swizzle of 128 bytes.
constexpr int CHUNK_BYTES = 16;
constexpr int CHUNK_CHANNELS = 8;
constexpr int BOX_CHANNELS = 64;
constexpr int BOX_ROW_BYTES = 128;
constexpr int BOX_CHUNKS = BOX_ROW_BYTES / CHUNK_BYTES;
FUNC constexpr int boxes_of(int operand) { return (channels_of(operand) + BOX_CHANNELS - 1) / BOX_CHANNELS; }
FUNC constexpr u32 operand_bytes(int operand, int rows) { return boxes_of(operand) * rows * BOX_ROW_BYTES; }
constexpr u32 A_STAGE_BYTES = operand_bytes(FOR_S, TILE_ROWS) + (A_OPERANDS - 1) * operand_bytes(FOR_DP, TILE_ROWS);
constexpr u32 B_STAGE_BYTES = operand_bytes(FOR_S, BLOCK_COLUMNS) + operand_bytes(FOR_DP, BLOCK_COLUMNS);
constexpr u32 STATISTICS_BYTES = ROWS_ARE_KEYS ? 2 * BLOCK_COLUMNS * sizeof(float) : 0;

// Returns where a chunk of a row lies in an operand of `rows` rows.
FUNC u32 chunk_offset(int rows, u32 row, u32 chunk) {
  return (chunk / BOX_CHUNKS * rows + row) * BOX_ROW_BYTES + (chunk % BOX_CHUNKS ^ row % 8) * CHUNK_BYTES;
}

// Returns this lane's address for an ldmatrix or stmatrix of 16 rows and the 16 channels of a step, where the second
// matrix lies below the first. The steps within a box differ by an XOR, which spares registers.
FUNC u32 matrix_offset(int rows, int step) {
  return (chunk_offset(rows, lane_id() % 16, lane_id() / 16) ^ step % 4 * 2 * CHUNK_BYTES) +
         step / 4 * rows * BOX_ROW_BYTES;
}

// A thread's accumulators cover two rows: value 4 * j + 2 * half + e is in row own_row(half) of its warp, and in
// column 8 * j + own_column() + e.
FUNC int own_row(int half) { return lane_id() / 4 + 8 * half; }
FUNC int own_column() { return lane_id() % 4 * 2; }

FUNC u32 pack_pair(float low, float high) { return JOIN(pack_, SRC_T)<false>(low, high); }

FUNC u8* token_at(const View& view, int batch, int head, int token) {
  return view.data + batch * view.batch_stride + head * view.head_stride + token * view.token_stride;
}

FUNC s64 log_sum_exp_index(const Sizes& sizes, int batch, int head, int query) {
  return s64(batch * sizes.heads + head) * sizes.queries + query;
}

FUNC s64 statistic_index(const Sizes& sizes, int batch, int head, int statistic, int query) {
  return (s64(batch * sizes.heads + head) * 2 + statistic) * sizes.statistics_pitch + query;
}

// A query that sees no key has a log-sum-exp of -infinity. With +infinity instead, all its P are 0 and not NaN.
FUNC float usable_log_sum_exp(float given) { return given == -INFINITY ? INFINITY : given; }

// Adds the products of a chunk of dO and a chunk of O to a share of delta.
FUNC float add_products(float sum, const Pack& a, const Pack& b) {
  float x[CHUNK_CHANNELS], y[CHUNK_CHANNELS];
  UNPACK(SRC_T, x, a, CHUNK_CHANNELS);
  UNPACK(SRC_T, y, b, CHUNK_CHANNELS);
  UNROLL
  for (int i = 0; i < CHUNK_CHANNELS; ++i) sum = fmaf(x[i], y[i], sum);
  return sum;
}

// Sums over the four threads that share a row.
FUNC float sum_over_row(float share) {
  share += swap_in_warp(share, 1);
  return share + swap_in_warp(share, 2);
}
