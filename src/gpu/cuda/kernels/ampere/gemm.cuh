// The body of every kernel that is a matrix product on mma.sync, for sm_80 and later. A block computes one tile, with
// WARPS_M x WARPS_N warps, and all its threads copy ahead into a ring of STAGES slices of the depth.
//
// Its includer defines Position result_at(row, group, column), and a Loader whose copy_a(to, line, k) and
// copy_b(to, line, k) start the copy of 16 bytes from depth k of one of this thread's lines.
#pragma once
#include "gpu/cuda/kernels/ampere/output.cuh"
#include "gpu/cuda/kernels/ptx/mma.cuh"
#include "gpu/cuda/kernels/ptx/warp.cuh"
#include "gpu/cuda/kernels/scheduler.cuh"

constexpr int THREADS = 32 * WARPS_M * WARPS_N;
constexpr int WARP_M = TILE_M / WARPS_M;
constexpr int WARP_N = TILE_N / WARPS_N;
constexpr u32 SLICE_BYTES = 64;
constexpr u32 STAGE_BYTES = (TILE_M + TILE_N) * SLICE_BYTES;
constexpr u32 CHUNK = 16 / sizeof(SRC_T);  // elements in 16 bytes

// A thread copies one chunk of every LINE_STEP-th line of each slice.
constexpr int LINE_STEP = THREADS / 4;
constexpr int A_LINES = TILE_M / LINE_STEP;
constexpr int B_LINES = TILE_N / LINE_STEP;
FUNC u32 own_line(int i) { return threadIdx.x / 4 + i * LINE_STEP; }

// The chunks of a line are permuted, so that 8 lines cover all banks.
FUNC u32 chunk_offset(u32 line, u32 chunk) { return line * SLICE_BYTES + (chunk ^ line / 2 % 4) * 16; }

using Sums = float[WARP_M / 16][WARP_N / 8][4];

template <class Loader>
FUNC void copy_slice(const Loader& loader, u32 stage, u32 slice) {
  const u32 chunk = threadIdx.x % 4;
  const u32 k = (4 * slice + chunk) * CHUNK;
  UNROLL
  for (int i = 0; i < A_LINES; ++i) loader.copy_a(stage + chunk_offset(own_line(i), chunk), i, k);
  UNROLL
  for (int i = 0; i < B_LINES; ++i) loader.copy_b(stage + chunk_offset(TILE_M + own_line(i), chunk), i, k);
}

FUNC void multiply_slice(Sums& sums, u32 stage, u32 warp_row, u32 warp_column) {
  const u32 lane = lane_id();
  UNROLL
  for (int half = 0; half < 2; ++half) {
    u32 a[WARP_M / 16][4];
    UNROLL
    for (int i = 0; i < WARP_M / 16; ++i) {
      load_matrices(a[i], stage + chunk_offset(warp_row + 16 * i + lane % 16, 2 * half + lane / 16));
      round_operands(a[i]);
    }
    UNROLL
    for (int j = 0; j < WARP_N / 8; j += 2) {
      u32 b[4];
      load_matrices(
          b, stage + chunk_offset(TILE_M + warp_column + 8 * j + lane / 16 * 8 + lane % 8, 2 * half + lane / 8 % 2));
      round_operands(b);
      UNROLL
      for (int i = 0; i < WARP_M / 16; ++i) {
        mma(sums[i][j], a[i], b[0], b[1]);
        mma(sums[i][j + 1], a[i], b[2], b[3]);
      }
    }
  }
}

template <class Loader>
FUNC void gemm(const Loader& loader, Tile tile, u32 rows, u32 depth, const Epilogue& epilogue, DST_T* dst) {
  extern __shared__ __align__(128) char shared_bytes[];
  const auto stage = [&](u32 slice) { return shared_address(shared_bytes) + slice % STAGES * STAGE_BYTES; };
  const u32 slices = (depth + 4 * CHUNK - 1) / (4 * CHUNK);
  const u32 warp_row = warp_id() / WARPS_N * WARP_M;
  const u32 warp_column = warp_id() % WARPS_N * WARP_N;
  await_previous_kernel();

  // Each round copies one slice and multiplies the one that is STAGES - 1 behind it.
  Sums sums = {};
  NO_UNROLL
  for (u32 slice = 0; slice < slices + STAGES - 1; ++slice) {
    copy_async_wait<STAGES - 2>();
    __syncthreads();
    if (slice < slices) copy_slice(loader, stage(slice), slice);
    copy_async_commit();
    if (slice >= STAGES - 1) multiply_slice(sums, stage(slice + 1), warp_row, warp_column);
  }
  store_sums(sums, tile.group, tile.column + warp_column, epilogue, dst, [&](u32 i, Position& at) {
    at = result_at(tile.row + warp_row + i, 0, 0);
    return tile.row + warp_row + i < rows;
  });
}
