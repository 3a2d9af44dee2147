// Lays out a block of the Hopper GEMM: its warps and its shared memory. hopper_gemm.cpp mirrors the sizes.
//
// One producer thread issues the TMA loads. The other warpgroups are consumers, in groups that each compute a whole
// tile. With several groups (ping-pong), one multiplies while the others run their epilogues.
//
// The host defines these macros, in hopper_kernel.cpp and define_gemm:
//   TILE_M, TILE_N           A tile has this many rows, and this many columns in each accumulator set.
//   ACCUMULATOR_SETS         It is 2 for dual and complex matmuls, and otherwise 1.
//   A_PLANES                 It is 2 for a complex A, and otherwise 1.
//   A_, B0_, B1_MN_MAJOR     The operand has M or N innermost in memory, rather than K.
//   K_BYTES, STAGES          A K block has this many bytes in a line, and the ring has this many stages.
//   A_ROWS, A_BOX, B_BOX     A stage has A_ROWS rows of A. One TMA load brings A_BOX or B_BOX lines.
//   SHIFTS, SHIFT_ROWS       This many taps share one load of A, each SHIFT_ROWS further down (see shift_taps).
//   BOX_TAPS                 Or this many share one longer box of B, each starting SHIFT_ROWS further along K.
//   RESIDENT_BLOCKS          If it is not 0, all of the block's B stays in shared memory, as this many K blocks.
//   K_MAY_BE_EMPTY           A tile may have no K blocks, as a phase without taps has none.
//   CONSUMER_GROUPS          This many groups take turns on the tensor cores.
//   WARPGROUPS_PER_TILE      A group has this many warpgroups.
//   SPLIT_K                  This many blocks of a cluster split a tile's K.
//   MULTICAST                With 2, a cluster has two tiles of the same columns, and each block loads half of B.
//   PERSISTENT               A block takes a tile in every wave, and not just one.
//   LAYERED, STRIPED         These set the order of the tiles (see tile_order.h).
//   THREADS, BLOCKS_PER_SM   These are the launch bounds.
//   SHARED_BYTES             This is the size of the dynamic shared memory.
//   CONSUMER_REGISTERS       Unless it is 0, setmaxnreg gives this many registers to each consumer thread,
//   PRODUCER_REGISTERS       and leaves this many to each thread of the producer's warpgroup.
//   PIECES, PIECE_ROW_BYTES  A warp has this many buffers of 16 rows for staged_output.cuh. With 0, it stores directly.
//   STORED_BYTES, TMA_STORE  A stored element has this size, and TMA stores the pieces.
//   RAGGED_END               The lanes then store what follows the last whole 16 bytes of a row.
//   STORE_BYTES              Without TMA, a lane stores this many bytes of a piece at a time.
//   TILE_OPERAND, ..._T      An operand of this type, laid out like dst, is loaded through the pieces.
//   COLUMN_OPERANDS          This many operands are the same for all rows, and are loaded before the main loop.
//   TABLE_BYTES              Unless it is 0, a warp keeps the column operands in a table of this size.
//   RELU_IN_PACK             The conversion to 16 bits applies a last ReLU.
//   CONSTANT_B               The first stages get their B while the previous kernel still runs.
//   CORRECTS_TILE            corrections.cuh takes a zero point off the accumulators, in the place of the epilogue.
//   FOLLOWS_CORRECTIONS      The previous kernel makes only those corrections.
//   IS_FP8                   The factors are fp8, and the consumers run promoting_loop.cuh.
//   INTEGER_SUMS, RAW_SUMS, LONG_SUMS  accumulator.cuh explains these.
#pragma once
#include "gpu/cuda/ptx/accumulator.cuh"
#include "gpu/cuda/ptx/barrier.cuh"
#include "gpu/cuda/ptx/warp.cuh"

constexpr u32 CONSUMER_WARPS = 4 * CONSUMER_GROUPS * WARPGROUPS_PER_TILE;
constexpr int SLABS = TILE_M / 64 / WARPGROUPS_PER_TILE;  // A warpgroup has this many slabs of 64 rows.
// A stage has A_ROWS lines for each plane of A, and TILE_N of B for each accumulator set. A_ROWS is less than TILE_M if
// the whole result has no more rows: the rest are then made of whatever follows, and never stored. With SHIFTS, a stage
// has as many blocks of B. Each multiplies the rows of A from SHIFT_ROWS further down.
constexpr u32 A_LINES = A_PLANES * A_ROWS;
constexpr u32 B_LINES = ACCUMULATOR_SETS * TILE_N;
constexpr u32 A_BYTES = A_LINES * K_BYTES;
constexpr u32 B_LOADED_BYTES = (BOX_TAPS > 1 ? 64 + (BOX_TAPS - 1) * SHIFT_ROWS : SHIFTS * B_LINES) * K_BYTES;
constexpr u32 B_BYTES = BOX_TAPS > 1 ? (B_LOADED_BYTES + 1023) / 1024 * 1024 : B_LOADED_BYTES;
constexpr u32 BLOCK_K = K_BYTES / sizeof(SRC_T);
constexpr u32 PIECE_BYTES = 16 * PIECE_ROW_BYTES;  // A warp stores one piece at a time.
constexpr int OWN_COLUMNS = TILE_N / SPLIT_K;      // A block runs the epilogue on this many columns.

using Accumulators = Accumulator[SLABS][B_LINES / 2];

struct SharedMemory {
  // With RESIDENT_BLOCKS, the block keeps its columns, and all of their B stays in shared memory.
  static constexpr u32 B_START = STAGES * A_BYTES;
  static constexpr u32 EXCHANGE_START =
      (B_START + (RESIDENT_BLOCKS > 0 ? RESIDENT_BLOCKS : STAGES) * B_BYTES + 1023) / 1024 * 1024;
  static constexpr u32 TABLES_START =
      EXCHANGE_START + (SPLIT_K > 1 ? TILE_M * B_LINES * 4 : CONSUMER_WARPS * PIECES * PIECE_BYTES);
  static constexpr u32 BARRIERS_START = TABLES_START + CONSUMER_WARPS * TABLE_BYTES;
  static_assert(BARRIERS_START + 8 * (2 * STAGES + CONSUMER_GROUPS + CONSUMER_WARPS) == SHARED_BYTES);

  u32 base;

  FUNC u32 a(u32 stage) const { return base + stage * A_BYTES; }
  FUNC u32 b(u32 stage, u32 k_block) const {
    return base + B_START + (RESIDENT_BLOCKS > 0 ? k_block : stage) * B_BYTES;
  }
  // This area holds the pieces of the staged output, or the partial sums of a cluster's split-K.
  FUNC u32 exchange() const { return base + EXCHANGE_START; }
  FUNC u32 table(u32 warp) const { return base + TABLES_START + warp * TABLE_BYTES; }

  FUNC Barrier barrier(u32 index) const { return {base + BARRIERS_START + 8 * index}; }
  FUNC Barrier full(u32 stage) const { return barrier(stage); }
  FUNC Barrier empty(u32 stage) const { return barrier(STAGES + stage); }
  FUNC Barrier order_barrier(u32 group) const { return barrier(2 * STAGES + group); }
  // Counts the bytes that arrive for one warp: partial sums, or else the tile operand.
  FUNC Barrier reduce_barrier(u32 warp) const { return barrier(2 * STAGES + CONSUMER_GROUPS + warp); }
};

// Tells a consumer warp which part of the block's work is its own.
struct ConsumerWarp {
  u32 warp;

  FUNC u32 group() const { return CONSUMER_GROUPS == 1 ? 0 : warp / (4 * WARPGROUPS_PER_TILE); }
  // These return the warpgroup's first row in the tile, and the warp's first row in one of its slabs.
  FUNC u32 warpgroup_row() const { return warp / 4 % WARPGROUPS_PER_TILE * SLABS * 64; }
  FUNC u32 row(int slab) const { return warpgroup_row() + slab * 64 + warp % 4 * 16; }
};

FUNC u32 split_rank() { return blockIdx.x % SPLIT_K; }

// A KRange is this block's share of a tile's K blocks.
struct KRange {
  u32 first, end;

  FUNC static KRange of(u32 k_blocks, u32 slice, const Results& results) {
    if (SPLIT_K > 1) return {split_rank() * k_blocks / SPLIT_K, (split_rank() + 1) * k_blocks / SPLIT_K};
    return {slice_start(&results, slice, k_blocks), slice_start(&results, slice + 1, k_blocks)};
  }
};
