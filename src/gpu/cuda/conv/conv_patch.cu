// Forward convolution over a few channels of 8 or 16 bits, such as a network's first layer, on mma.sync or wgmma.
//
// A persistent block keeps its filters in shared memory, and passes patches of the image through it. There, the inputs
// under one row of a filter are contiguous, so the operands are read in place and no window is ever copied. A tile is
// 16 outputs wide; each of the 4 warps takes ROWS rows of it. In 3D a patch has a plane for each tap along D.
// The channels IC and OC are compiled in. They decide the shape of a patch, and put a tile's results at immediate
// offsets.
#include "gpu/common/codegen/window.h"
#include "gpu/cuda/gemm/ampere/output.cuh"
#include "gpu/cuda/ptx/mma.cuh"
#include "gpu/cuda/ptx/tma.cuh"
#include "gpu/cuda/ptx/wgmma_registers.cuh"

constexpr int THREADS = 128;
constexpr u32 TILE_H = 4 * ROWS;
constexpr u32 TILES_N = (OC + TILE_N - 1) / TILE_N;

// A pixel has PIXEL elements, so that every window starts at a whole word. A row of a filter has CHUNKS chunks of 16
// bytes, and one step through K takes two chunks.
constexpr int CHUNK = 16 / sizeof(SRC_T);
constexpr int FILTER_ROW = TAPS_W * PIXEL;
constexpr int CHUNKS = (FILTER_ROW + CHUNK - 1) / CHUNK;
constexpr int STEPS = (TAPS_D * TAPS_H * CHUNKS + 1) / 2;
constexpr int PATCH_H = (TILE_H - 1) * STRIDE_H + TAPS_H;
constexpr int PATCH_PITCH = 15 * STRIDE_W * PIXEL + CHUNK * CHUNKS;
// The filling between pixels meets weights of 0. Floats must have zeros there, but integers may have anything.
constexpr int WRITTEN_PIXEL = INTEGER_SUMS ? IC : PIXEL;
constexpr int WRITTEN_ROW = INTEGER_SUMS ? (15 * STRIDE_W + TAPS_W) * IC : PATCH_PITCH;
constexpr int PATCH_COLUMNS = (WRITTEN_ROW + THREADS - 1) / THREADS;  // One thread loads this many.

struct Shared {
  // A line's chunks swap every 4 lines, against bank conflicts.
  alignas(256) WEIGHTS_T filters[STEPS][TILE_N][2 * CHUNK];
  alignas(16) SRC_T patches[2][TAPS_D * PATCH_H][PATCH_PITCH];
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

using Accumulators = Accumulator[ROWS][TILE_N / 8][4];
// Each element has its own register, so no load is waited for just to pack it.
using Fetched = u32[PATCH_COLUMNS][TAPS_D * PATCH_H];

FUNC Position first_output(const Sizes& sizes, u32 tile) {
  Position at = pixel_at(tile, 0, sizes.out_D, sizes.tiles_H, sizes.tiles_W);
  at.d[3] *= TILE_H;
  at.d[4] *= 16;
  return at;
}

FUNC void load_filters(const Sizes& sizes, Shared& shared, const WEIGHTS_T* weights, u32 first_column) {
  for (u32 k = threadIdx.x; k < 2 * CHUNK * STEPS; k += THREADS) {
    const u32 h = k / (CHUNK * CHUNKS);
    const u32 e = k % (CHUNK * CHUNKS);
    const bool exists = h < TAPS_D * TAPS_H && e < FILTER_ROW && e % PIXEL < IC;
    const WEIGHTS_T* first = weights + weights_offset(weight_at(0, 0, e % PIXEL, h * TAPS_W + e / PIXEL));
    WEIGHTS_T values[TILE_N] = {};
    if (exists) {  // A test at each load would make the kernel take a fifth longer to compile.
      UNROLL
      for (int line = 0; line < TILE_N; ++line) {
        const u32 filter = first_column + column_of_line(line);
        if (OC % TILE_N == 0 || filter < OC) values[line] = first[(s64)filter * FILTER_STRIDE];
      }
    }
    UNROLL
    for (int line = 0; line < TILE_N; ++line)
      shared.filters[k / (2 * CHUNK)][line][k % (2 * CHUNK) ^ line / 4 % 2 * CHUNK] = values[line];
  }
  if (BY_WARPGROUP) publish_to_tma();  // wgmma reads through the async proxy, as TMA does.
}

// Returns a mask with a bit for each row of a patch that lies above this one.
FUNC u64 bits_below(index_t row) { return (u64{1} << min(max(row, index_t{0}), index_t{PATCH_H})) - 1; }

// Each thread loads whole columns of the patch into its registers.
FUNC void fetch_patch(const Sizes& sizes, Fetched& fetched, const SRC_T* src, u32 tile) {
  UNROLL
  for (int i = 0; i < PATCH_COLUMNS; ++i) {
    const u32 e = threadIdx.x + i * THREADS;
    const u32 channel = e % WRITTEN_PIXEL;
    const Position top = moved(moved(window_corner(first_output(sizes, tile)), 4, e / WRITTEN_PIXEL), 1, channel);
    const bool exists = e < WRITTEN_ROW && channel < IC && uindex_t(top.d[4]) < IN_W;
    const u64 rows = exists ? bits_below(IN_H - top.d[3]) & ~bits_below(-top.d[3]) : 0;
    UNROLL
    for (int d = 0; d < TAPS_D; ++d) {
      const u64 inside = pinned(IS_WITHIN(top.d[2] + d * STEP_D, D) ? rows : 0);
      // The offset is signed, since the column may start above the image.
      const SRC_T* from = src + src_offset(moved(top, 2, d * STEP_D));
      UNROLL
      for (int h = 0; h < PATCH_H; ++h) {
        fetched[i][d * PATCH_H + h] = (u32(inside >> h / 32 * 32) & 1u << h % 32) != 0 ? __ldg(from) : 0;
        from = pinned(from + sizes.row_stride);
      }
    }
  }
}

FUNC void store_patch(SRC_T (&patch)[TAPS_D * PATCH_H][PATCH_PITCH], const Fetched& fetched) {
  UNROLL
  for (int i = 0; i < PATCH_COLUMNS; ++i) {
    const u32 e = threadIdx.x + i * THREADS;
    if (e >= WRITTEN_ROW) continue;
    const u32 place = INTEGER_SUMS ? e / IC * PIXEL + e % IC : e;
    UNROLL
    for (int h = 0; h < TAPS_D * PATCH_H; ++h) patch[h][place] = fetched[i][h];
  }
}

FUNC void multiply_step(Accumulators& accumulators, const u32 (&a)[ROWS][4], const Shared& shared, int step) {
#if BY_WARPGROUP
  const auto b = Operand<32, false>::at(shared_address(shared.filters)).from(step * TILE_N, 0);
  wgmma_begin();
  UNROLL
  for (int row = 0; row < ROWS; ++row) wgmma_from_registers<TILE_N>(accumulators[row][0], a[row], b, step > 0);
  wgmma_commit();
  wgmma_wait<1>();
#else
  const u32 lane = lane_id();
  const u32 filters = shared_address(&shared.filters[0][lane / 16 * 8 + lane % 8][(lane / 8 ^ lane / 4) % 2 * CHUNK]);
  UNROLL
  for (int j = 0; j < TILE_N / 8; j += 2) {
    u32 b[4];
    load_matrices(b, filters + (step * TILE_N + 8 * j) * 32);
    UNROLL
    for (int row = 0; row < ROWS; ++row) {
      mma(accumulators[row][j], a[row], b[0], b[1]);
      mma(accumulators[row][j + 1], a[row], b[2], b[3]);
    }
  }
#endif
}

FUNC void multiply(Accumulators& accumulators, const Shared& shared, u32 buffer) {
  const u32 lane = lane_id();
  constexpr int PER_WORD = CHUNK / 4;
  const SRC_T* own =
      &shared.patches[buffer][warp_id() * ROWS * STRIDE_H][lane / 4 * STRIDE_W * PIXEL + PER_WORD * (lane % 4)];
  // Past the end of a filter's row lie other pixels. Floats are masked there, since even times 0 a NaN would spread.
  const int left = FILTER_ROW - CHUNK * (CHUNKS - 1) - PER_WORD * int(lane % 4);
  const u32 last_mask = INTEGER_SUMS || left >= 2 ? ~0u : left == 1 ? 0xffff : 0;

  // Neighbouring rows of outputs share rows of the patch, which are read once.
  u32 words[TAPS_D][(ROWS - 1) * STRIDE_H + TAPS_H][CHUNKS][2];
  UNROLL
  for (int step = 0; step < STEPS; ++step) {
    u32 a[ROWS][4] = {};
    UNROLL
    for (int n = 0; n < ROWS * 4; ++n) {
      const int row = n / 4, half = n % 2;
      const int chunk = 2 * step + n / 2 % 2;
      const int d = chunk / CHUNKS / TAPS_H, h = chunk / CHUNKS % TAPS_H, e = chunk % CHUNKS;
      if (d >= TAPS_D) continue;
      u32& word = words[d][row * STRIDE_H + h][e][half];
      if (h < STRIDE_H || row == ROWS - 1 || CHUNKS == 1) {
        const SRC_T* line = own + (d * PATCH_H + row * STRIDE_H + h) * PATCH_PITCH;
        word = *(const u32*)(line + half * 8 * STRIDE_W * PIXEL + CHUNK * e);
        if (e == CHUNKS - 1) word &= last_mask;
      }
      a[row][n % 4] = word;
    }
    multiply_step(accumulators, a, shared, step);
  }
#if BY_WARPGROUP
  wgmma_wait<0>();
  UNROLL
  for (int n = 0; n < ROWS * TILE_N / 2; ++n) pin(accumulators[n / (TILE_N / 2)][n / 4 % (TILE_N / 8)][n % 4]);
#endif
}

#if CORRECTS_TILE
// Takes the zero point of src off the accumulators, as conv_zero_points.hpp describes. If src's type can hold it, it is
// near, and every corrected sum fits an s32.
template <bool IS_NEAR>
FUNC void correct_sums(Accumulators& accumulators, const Epilogue& epilogue, Position corner) {
  const Sizes& sizes = epilogue.sizes;
  constexpr int OWN = TILE_N / 4;  // A thread has this many columns, in runs of 8.
  constexpr int AT_ONCE = OC % 4 == 0 ? 4 : 1;
  const auto column = [](int own) { return own / 8 * 32 + own % 8; };
  UNROLL
  for (int i = 0; i < 2 * ROWS; ++i) {
    Position at = corner;
    at.d[3] = min(at.d[3] + i / 2, OUT_H - 1);
    at.d[4] = min(at.d[4] + i % 2 * 8 + index_t(lane_id() / 4), OUT_W - 1);
    const index_t first = corrections_offset(at) + lane_id() % 4 * 8;
    const auto sum = [&](int own) -> Accumulator& { return accumulators[i / 2][own / 2][i % 2 * 2 + own % 2]; };
    if constexpr (IS_NEAR) {
      UNROLL
      for (int own = 0; own < OWN; own += AT_ONCE) {
        const Pack corrections = load_pack(NARROW_CORRECTIONS(epilogue) + first + column(own), 4 * AT_ONCE);
        UNROLL
        for (int e = 0; e < AT_ONCE; ++e) subtract_correction(sum(own + e), corrections.word[e]);
      }
    } else {
      subtract_wide_corrections<OWN>(sum,
                                     [&](int own) { return ((const s64*)epilogue.corrections)[first + column(own)]; });
    }
  }
}
#endif

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    conv_patch(const Sizes sizes, BUFFER(src), BUFFER(weights), u32 tiles RESULT_PARAMETERS) {
  extern __shared__ __align__(1024) char shared_bytes[];
  Shared& shared = *reinterpret_cast<Shared*>(shared_bytes);
  const Results results = RESULTS_FROM_PARAMETERS;
  const u32 first_column = blockIdx.x % TILES_N * TILE_N;
  const u32 step = gridDim.x / TILES_N;
  if (CONSTANT_WEIGHTS) load_filters(sizes, shared, ADDRESS(WEIGHTS_T, weights), first_column);
  await_previous_kernel();

  // Each iteration fetches a patch, and meanwhile computes from the one before it.
  const u32 first = blockIdx.x / TILES_N;
  NO_UNROLL
  for (u32 next = first, buffer = 0;; next += step, buffer ^= 1) {
    Fetched fetched;
    if (next < tiles) fetch_patch(sizes, fetched, ADDRESS(SRC_T, src), next);
    if (next == first) {
      if (!CONSTANT_WEIGHTS) load_filters(sizes, shared, ADDRESS(WEIGHTS_T, weights), first_column);
    } else {
      Accumulators accumulators = {};
      multiply(accumulators, shared, buffer ^ 1);
      const Position corner = moved(first_output(sizes, next - step), 3, warp_id() * ROWS);
#if CORRECTS_TILE
      const Position first_result = moved(corner, 1, first_column);
      if (const s32 zero_point = *results.epilogue.src_zero; zero_point == (SRC_T)zero_point) {
        correct_sums<true>(accumulators, results.epilogue, first_result);
      } else {
        correct_sums<false>(accumulators, results.epilogue, first_result);
      }
#endif
      store_accumulators<true>(&accumulators, results, 0, [&](u32 row, u32 column, int vector_width, Position& at) {
        at = moved(moved(corner, 3, row / 16), 4, row % 16);
        at.d[1] = min(first_column + column, u32(OC - vector_width));
        return (WHOLE_TILES || (at.d[3] < OUT_H && at.d[4] < OUT_W)) &&
               (OC % TILE_N == 0 || first_column + column < OC);
      });
    }
    if (next >= tiles) return;
    store_patch(shared.patches[buffer], fetched);
    __syncthreads();
  }
}
