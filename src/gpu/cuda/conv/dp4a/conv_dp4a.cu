// int8 convolution on CHWN4 with dp4a, which multiplies four channels at once. src and weights are arrays of words:
// [channel word][row][column][batch], and the same with output channels for the batch.
//
// A block takes TILE_M images and TILE_N output channels of WIDTH neighbouring outputs in a row; a thread has
// OWN_M x OWN_N of each. A step of K is WORDS channel words of one tap, or with a WIDTH over 1 of a whole row
// of the filter, so that each loaded pixel and weight serves several outputs.
#include "gpu/common/codegen/window.h"
#include "gpu/cuda/ptx/dp4a.cuh"

constexpr int THREADS = THREADS_M * THREADS_N;
constexpr int TILE_M = THREADS_M * OWN_M;
constexpr int TILE_N = THREADS_N * OWN_N;
constexpr int ROW_TAPS = WIDTH > 1 ? TAPS_W : 1;
constexpr int PIXELS = (WIDTH - 1) * STRIDE_W + (ROW_TAPS - 1) * STEP_W + 1;

// A tile has PLACES rows of LENGTH words for each channel word. They move in vectors of LOAD_WORDS.
template <int PLACES, int LENGTH, int LOAD_WORDS>
struct Tile {
  static constexpr int ROWS = WORDS * PLACES;
  // A thread stays within its rows, so it tests and addresses each only once. LANES threads share one.
  static constexpr __device__ int lanes(int most) {
    return most * LOAD_WORDS > 4 && most * ROWS > THREADS ? lanes(most / 2) : most;
  }
  static constexpr int LANES = lanes(LENGTH / LOAD_WORDS < THREADS ? LENGTH / LOAD_WORDS : THREADS);
  static constexpr int SPAN = LANES * LOAD_WORDS;
  static constexpr int PASSES = (ROWS * LANES + THREADS - 1) / THREADS;
  // Each row starts SPAN banks after the one before it, so the rows that a warp stores at once do not conflict.
  static constexpr int SKEW = SPAN >= 32 ? 0 : (SPAN + 32 - LENGTH % 32) % 32;

  using Shared = u32[ROWS][LENGTH + SKEW];
  Pack fetched[PASSES][LENGTH / SPAN];

  template <class Visit>
  FUNC void for_each_vector(Visit visit) {
    UNROLL
    for (int pass = 0; pass < PASSES; ++pass) {
      const int row = pass * THREADS / LANES + threadIdx.x / LANES;
      if (ROWS * LANES % THREADS != 0 && row >= ROWS) break;
      UNROLL
      for (int i = 0; i < LENGTH / SPAN; ++i) visit(fetched[pass][i], row, i * SPAN + threadIdx.x % LANES * LOAD_WORDS);
    }
  }

  // find(word, place, offset) gives the offset of a row in words, and tells whether that place exists. In global
  // memory there are `words` channel words, and a row is `size` long.
  template <class Find>
  FUNC void fetch(const u32* tensor, index_t words, index_t size, int chunk, int first, Find find) {
    for_each_vector([&](Pack& pack, int row, int column) {
      const int word = chunk * WORDS + row / PLACES;
      index_t offset;
      const bool exists = find(word, row % PLACES, offset) && word < words && first + column < size;
      pack = exists ? load_pack(tensor + offset + first + column, 4 * LOAD_WORDS) : Pack{};
    });
  }

  FUNC void store(Shared& shared) {
    for_each_vector([&](Pack& pack, int row, int column) { store_pack(&shared[row][column], pack, 4 * LOAD_WORDS); });
  }
};

using Images = Tile<PIXELS, TILE_M, SRC_LOAD>;
using Filters = Tile<ROW_TAPS, TILE_N, WEIGHTS_LOAD>;
using Accumulators = s32[WIDTH][OWN_M][OWN_N];

// A thread's images and channels come in fours, which are THREADS_M or THREADS_N fours apart.
FUNC int own_image(int i) { return (i / 4 * THREADS_M + threadIdx.x % THREADS_M) * 4 + i % 4; }
FUNC int own_channel(int j) { return (j / 4 * THREADS_N + threadIdx.x / THREADS_M) * 4 + j % 4; }

FUNC void read_four(u32* x, const u32& first) {
  const uint4 four = *(const uint4*)&first;
  x[0] = four.x, x[1] = four.y, x[2] = four.z, x[3] = four.w;
}

FUNC void multiply(Accumulators& accumulators, const Images::Shared& images, const Filters::Shared& filters) {
#pragma unroll(WIDTH > 1 ? 1 : WORDS)
  for (int word = 0; word < WORDS; ++word) {
    u32 weights[ROW_TAPS][OWN_N];
    UNROLL
    for (int n = 0; n < ROW_TAPS * OWN_N; n += 4)
      read_four(&weights[n / OWN_N][n % OWN_N], filters[word * ROW_TAPS + n / OWN_N][own_channel(n % OWN_N)]);
    UNROLL
    for (int pixel = 0; pixel < PIXELS; ++pixel) {
      u32 x[OWN_M];
      UNROLL
      for (int i = 0; i < OWN_M; i += 4) read_four(x + i, images[word * PIXELS + pixel][own_image(i)]);
      UNROLL
      for (int tap = 0; tap < ROW_TAPS; ++tap) {
        const int start = pixel - tap * STEP_W;
        if (start < 0 || start % STRIDE_W != 0 || start / STRIDE_W >= WIDTH) continue;
        UNROLL
        for (int n = 0; n < OWN_M * OWN_N; ++n)
          dp4a(accumulators[start / STRIDE_W][n / OWN_N][n % OWN_N], x[n / OWN_N], weights[tap][n % OWN_N]);
      }
    }
  }
}

// The taps of an axis that lie inside the image. The others are skipped.
struct Taps {
  int first, end;
  FUNC Taps(int corner, int size, int taps, int step)
      : first(corner < 0 ? (step - 1 - corner) / step : 0),
        end(max(first, min(taps, (size - corner + step - 1) / step))) {}
};

FUNC void finish(const Sizes& sizes, const Accumulators& accumulators, Position first, const Results& results) {
  UNROLL
  for (int n = 0; n < WIDTH * OWN_M * OWN_N; n += RESULT_VEC) {
    const int w = n / (OWN_M * OWN_N), i = n / OWN_N % OWN_M, j = n % OWN_N;
    const Position at = moved(moved(moved(first, 4, w), 0, own_image(i)), 1, own_channel(j));
    if (at.d[4] >= OUT_W || at.d[0] >= sizes.batch || at.d[1] >= sizes.padded_oc) continue;
    float x[RESULT_VEC];
    UNROLL
    for (int e = 0; e < RESULT_VEC; ++e) x[e] = value_of(accumulators[w][i][j + e]);
    finish_sums(&results, x, at, 0, 0);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 256 / THREADS)
    conv_dp4a(const Sizes sizes, BUFFER(src), BUFFER(weights) RESULT_PARAMETERS) {
  SHARED Images::Shared shared_images[2];
  SHARED Filters::Shared shared_filters[2];
  Position first = position_of(blockIdx.x);
  const Position corner = window_corner(first);
  const Taps down(corner.d[3], IN_H, TAPS_H, STEP_H);
  const Taps along = WIDTH > 1 ? Taps(0, 1, 1, 1) : Taps(corner.d[4], IN_W, TAPS_W, STEP_W);
  const int chunks = (sizes.words + WORDS - 1) / WORDS;
  const int steps = (down.end - down.first) * (along.end - along.first) * chunks;
  await_previous_kernel();

  // Each iteration fetches one step into registers, and meanwhile multiplies the one before it.
  Accumulators accumulators = {};
  int h = down.first, w = along.first, chunk = 0;
  NO_UNROLL
  for (int step = 0; step <= steps; ++step) {
    Images images;
    Filters filters;
    if (step < steps) {
      images.fetch(ADDRESS(u32, src), sizes.words, sizes.batch, chunk, first.d[0],
                   [&](index_t word, int pixel, index_t& offset) {
                     const index_t column = corner.d[4] + w * STEP_W + pixel;
                     offset = ((word * IN_H + corner.d[3] + h * STEP_H) * IN_W + column) * sizes.batch;
                     return WIDTH == 1 || uindex_t(column) < IN_W;
                   });
      filters.fetch(ADDRESS(u32, weights), sizes.words, sizes.oc, chunk, first.d[1],
                    [&](index_t word, int tap, index_t& offset) {
                      offset = ((word * TAPS_H + h) * TAPS_W + w + tap) * sizes.oc;
                      return true;
                    });
      if (++chunk == chunks) chunk = 0, ++w;
      if (w == along.end) w = along.first, ++h;
    }
    if (step > 0) multiply(accumulators, shared_images[step % 2], shared_filters[step % 2]);
    if (step < steps) images.store(shared_images[(step + 1) % 2]), filters.store(shared_filters[(step + 1) % 2]);
    __syncthreads();
  }
  finish(sizes, accumulators, first, RESULTS_FROM_PARAMETERS);
}
