// The body of every kernel that is a matrix product on mma.sync, for sm_80 and later. A block computes one tile, with
// WARPS_M x WARPS_N warps, and all its threads copy ahead into a ring of STAGES slices of K.
//
// The including file defines a geometry (see scheduler.cuh) and a Loader, which is built from Sizes, Tensors and a
// Tile. The Loader's size_k(extent) is the tile's K, and its a(plane, row, k) and b(set, column, k) each return an
// Element.
#pragma once
#include "gpu/cuda/gemm/ampere/output.cuh"
#include "gpu/cuda/gemm/ampere/panel.cuh"
#include "gpu/cuda/gemm/scheduler.cuh"

constexpr int WARP_M = TILE_M / WARPS_M;
constexpr int WARP_N = TILE_N / WARPS_N;
constexpr bool COLUMNS_PERMUTED = !B0_MN_MAJOR && !B1_MN_MAJOR;  // column_of_line explains this.

using Accumulators = Accumulator[ACCUMULATOR_SETS][WARP_M / 16][WARP_N / 8][4];

// This is a warp's first row and column in the tile.
struct WarpCorner {
  u32 row, column;
};

struct Tensors {
  const SRC_T* a[2];
  const SRC_T* b[2];
};

struct Stage {
  using A = Panel<TILE_M, A_MN_MAJOR, A_VEC>;
  using B0 = Panel<TILE_N, B0_MN_MAJOR, B0_VEC>;
  using B1 = Panel<TILE_N, B1_MN_MAJOR, B1_VEC>;
  static constexpr u32 BYTES = A_PLANES * A::BYTES + ACCUMULATOR_SETS * B0::BYTES;

  u32 base;

  FUNC A a(int plane) const { return {base + plane * A::BYTES}; }
  FUNC B0 b0() const { return {a(A_PLANES).base}; }
  FUNC B1 b1() const { return {b0().base + B0::BYTES}; }
};

// From `end_k` on, a slice gets zeros.
template <class Loader>
FUNC void copy_slice(const Loader& loader, const Extent& extent, Stage stage, u32 slice, u32 end_k) {
  const auto unless = [&](bool is_outside, u32 k, Element element) {
    element.exists = element.exists && !is_outside && k < end_k;
    return element;
  };
  const auto find_b = [&](int set) {
    return [&, set](u32 line, u32 k) {
      const u32 column = loader.tile.column + (COLUMNS_PERMUTED ? column_of_line(line) : line);
      return unless(column >= extent.columns, k, loader.b(set, column, k));
    };
  };
  UNROLL
  for (int plane = 0; plane < A_PLANES; ++plane) {
    stage.a(plane).copy(slice * SLICE, [&](u32 line, u32 k) {
      return unless(loader.tile.row + line >= extent.rows, k, loader.a(plane, loader.tile.row + line, k));
    });
  }
  stage.b0().copy(slice * SLICE, find_b(0));
  if constexpr (ACCUMULATOR_SETS == 2) stage.b1().copy(slice * SLICE, find_b(1));
}

// The tensor cores keep only about 14 bits of a sum of fp8 products, so each instruction's is added in f32.
FUNC void add_product(Accumulator (&d)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  if constexpr (!IS_FP8) return mma(d, a, b0, b1);
  Accumulator product[4] = {};
  mma(product, a, b0, b1);
  UNROLL
  for (int i = 0; i < 4; ++i) d[i] += product[i];
}

// Adds SIGN * a * b to 16 columns of one accumulator set.
template <int SIGN>
FUNC void multiply_columns(Accumulator (&accumulators)[WARP_M / 16][WARP_N / 8][4], int j,
                           const u32 (&a)[WARP_M / 16][4], const u32 (&b)[4]) {
  constexpr u32 FLIP = SIGN > 0 ? 0 : sizeof(SRC_T) == 2 ? 0x80008000 : 0x80000000;
  UNROLL
  for (int i = 0; i < WARP_M / 16; ++i) {
    add_product(accumulators[i][j], a[i], b[0] ^ FLIP, b[1] ^ FLIP);
    add_product(accumulators[i][j + 1], a[i], b[2] ^ FLIP, b[3] ^ FLIP);
  }
}

// A Half is a warp's operands for half a slice, in registers.
struct Half {
  WarpCorner warp;
  u32 a[A_PLANES][WARP_M / 16][4];
  u32 b[WARP_N / 16][ACCUMULATOR_SETS][4];

  FUNC void read_a(Stage stage, int half) {
    UNROLL
    for (int i = 0; i < A_PLANES * WARP_M / 16; ++i)
      stage.a(i % A_PLANES).read<false>(a[i % A_PLANES][i / A_PLANES], warp.row + i / A_PLANES * 16, half);
  }
  // These two take the 16 columns from 16 * j on.
  FUNC void read_b(Stage stage, int half, int j) {
    stage.b0().read<true>(b[j][0], warp.column + 16 * j, half);
    if constexpr (ACCUMULATOR_SETS == 2) stage.b1().read<true>(b[j][ACCUMULATOR_SETS - 1], warp.column + 16 * j, half);
  }
  FUNC void add_columns(Accumulators& accumulators, int j) const {
    multiply_columns<1>(accumulators[0], 2 * j, a[0], b[j][0]);
#if A_PLANES == 2
    multiply_columns<WEIGHTS_SIGN>(accumulators[1], 2 * j, a[0], b[j][1]);
    multiply_columns<-SRC_SIGN * WEIGHTS_SIGN>(accumulators[0], 2 * j, a[1], b[j][1]);
    multiply_columns<SRC_SIGN>(accumulators[1], 2 * j, a[1], b[j][0]);
#elif ACCUMULATOR_SETS == 2
    multiply_columns<1>(accumulators[1], 2 * j, a[0], b[j][1]);
#endif
  }

  FUNC void read(Stage stage, int half) {
    read_a(stage, half);
    UNROLL
    for (int j = 0; j < WARP_N / 16; ++j) read_b(stage, half, j);
  }
  FUNC void add_to(Accumulators& accumulators) const {
    UNROLL
    for (int j = 0; j < WARP_N / 16; ++j) add_columns(accumulators, j);
  }
  // Takes both halves, and reads each part of B only when it is needed.
  FUNC void add_slice(Accumulators& accumulators, Stage stage) {
    UNROLL
    for (int half = 0; half < 2; ++half) {
      read_a(stage, half);
      UNROLL
      for (int j = 0; j < WARP_N / 16; ++j) read_b(stage, half, j), add_columns(accumulators, j);
    }
  }
};

FUNC Stage stage_of(u32 step) {
  extern __shared__ __align__(128) char shared_bytes[];
  return {shared_address(shared_bytes) + step % STAGES * Stage::BYTES};
}

// Waits for the oldest slice. All warps have then also read the one before it, whose stage the next copy takes.
FUNC void await_slice() {
  copy_async_wait<STAGES - 2>();
  __syncthreads();
}

// Both main loops add `steps` slices to the accumulators. copy(step) starts to copy one, and carry(step) follows it.
// They also copy the zeros past the last slice, since a branch would keep the copies' invariants in the loop.
//
// This loop copies and multiplies in turn. It takes few registers, and other blocks use the tensor cores meanwhile.
template <class Copy, class Carry>
FUNC void multiply_in_turns(Accumulators& accumulators, WarpCorner warp, u32 steps, Copy copy, Carry carry) {
  NO_UNROLL
  for (u32 step = 0; step < steps + STAGES - 1; ++step) {
    await_slice();
    copy(step);
    copy_async_commit();
    if (step >= STAGES - 1) Half{warp}.add_slice(accumulators, stage_of(step + 1));
    carry(step);
  }
  copy_async_wait<0>();
}

// This loop is for a block that has its SM to itself. Each half is multiplied while the next is read, even across the
// barrier. The body has no branch, so that the compiler can spread the copies among the products.
template <class Copy, class Carry>
FUNC void multiply_pipelined(Accumulators& accumulators, WarpCorner warp, u32 steps, Copy copy, Carry carry) {
  NO_UNROLL
  for (u32 step = 0; step < STAGES - 1; ++step) copy(step), copy_async_commit();
  Half early{warp}, late{warp};  // At first `late` holds zeros.
  NO_UNROLL
  for (u32 step = 0; step < steps; ++step) {
    await_slice();
    early.read(stage_of(step), 0);
    late.add_to(accumulators);
    late.read(stage_of(step), 1);
    copy(step + STAGES - 1);
    copy_async_commit();
    early.add_to(accumulators);
    carry(step);
  }
  late.add_to(accumulators);
  copy_async_wait<0>();
}

template <class Loader>
FUNC void gemm(const Sizes& sizes, const Tensors& tensors, const Extent& extent, const Results& results) {
  const Tile tile = Scheduler<false, 1, 1>{extent, results}.tile(0);
  const Loader loader{sizes, tensors, tile};
  const u32 all = (loader.size_k(extent) + SLICE - 1) / SLICE;
  const u32 first = slice_start(&results, tile.slice, all);
  const u32 steps = slice_start(&results, tile.slice + 1, all) - first;
  const u32 end_k = min(loader.size_k(extent), (first + steps) * SLICE);
  const WarpCorner warp{warp_id() / WARPS_N * WARP_M, warp_id() % WARPS_N * WARP_N};
  await_previous_kernel();

  Accumulators accumulators = {};
  Totals<sizeof(Accumulators) / sizeof(Accumulator)> totals;
  const auto copy = [&](u32 step) { copy_slice(loader, extent, stage_of(step), first + step, end_k); };
  const auto carry = [&](u32 step) {
    if (LONG_SUMS && (step + 1) % (TENSOR_CORE_BLOCK / SLICE) == 0) totals.carry_all(&accumulators[0][0][0][0]);
  };
  if constexpr (PIPELINED) {
    multiply_pipelined(accumulators, warp, steps, copy, carry);
  } else {
    multiply_in_turns(accumulators, warp, steps, copy, carry);
  }
  totals.finish(&accumulators[0][0][0][0]);
  constexpr bool SWAPS_PAIRS = !COLUMNS_PERMUTED && RESULT_VEC > 2;
  UNROLL
  for (int set = 0; set < SWAPS_PAIRS * ACCUMULATOR_SETS; ++set) permute_columns(accumulators[set]);
  store_accumulators<COLUMNS_PERMUTED || SWAPS_PAIRS>(
      accumulators, results, tile.slice, [&](u32 row, u32 column, int vector_width, Position& at) {
        return locate_in(sizes, extent, tile, warp.row + row, warp.column + column, vector_width, at);
      });
}

#define GEMM_KERNEL(name, Loader)                                                                                    \
  KERNEL(THREADS)                                                                                                    \
  name(const Sizes sizes, BUFFER(left0), BUFFER(left1), BUFFER(right0), BUFFER(right1),                              \
       const Extent extent RESULT_PARAMETERS) {                                                                      \
    gemm<Loader>(sizes,                                                                                              \
                 {{ADDRESS(SRC_T, left0), ADDRESS(SRC_T, left1)}, {ADDRESS(SRC_T, right0), ADDRESS(SRC_T, right1)}}, \
                 extent, RESULTS_FROM_PARAMETERS);                                                                   \
  }
