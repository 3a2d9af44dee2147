// Convolution as an implicit GEMM in plain f32 arithmetic, for any layout and floating-point type.
//
// Rows are output pixels, columns one group's output channels, and the depth runs over taps and input channels.
// A group computes TILE_M x TILE_N results; a thread keeps blocks of 4 x 4 of them in registers. While one slice of
// the depth is multiplied out of shared memory, the next is on its way to registers.
// Where tiles are too few to fill the device, a group has several TEAMS of THREADS, which take the slices in turn.
#include "gpu/common/kernels/window.h"

#define THREADS (THREADS_M * THREADS_N)
#define GROUP_THREADS (TEAMS * THREADS)
#define OWN_M (TILE_M / THREADS_M)
#define OWN_N (TILE_N / THREADS_N)
#define DEPTH ((uindex_t)TAPS * IC)
#define SLICE 16
#define ROUND (TEAMS * SLICE)
#define SKEW 4  // floats added to each line of shared memory, against bank conflicts when it is filled

// A thread fetches 4 neighbours in the depth from each of its lines, which are LINE_STEP apart.
#define LINE_STEP (THREADS / 4)
#define LINES_M ((TILE_M + LINE_STEP - 1) / LINE_STEP)
#define LINES_N ((TILE_N + LINE_STEP - 1) / LINE_STEP)

// The depth follows the order of the weights in memory.
FUNC u32 tap_at(uindex_t k) { return TAPS_INSIDE ? k % TAPS : k / IC; }
FUNC index_t channel_at(uindex_t k) { return TAPS_INSIDE ? k / TAPS : k % IC; }
FUNC bool is_in_depth(uindex_t k) { return DEPTH % ROUND == 0 || k < DEPTH; }

FUNC void fetch_src(float* x, GLOBAL const SRC_T* src, Position corner, uindex_t k) {
  UNROLL
  for (int i = 0; i < 4; ++i) x[i] = 0;
  UNROLL
  for (int i = 0; i < 4; i += SRC_RUN) {
    const Position from = under_tap(moved(corner, 1, channel_at(k + i)), tap_at(k + i));
    if (is_in_depth(k + i) && is_in_image(from)) LOAD(SRC_T, x + i, src + src_offset(from), SRC_RUN);
  }
}

FUNC void fetch_weights(float* w, GLOBAL const WEIGHTS_T* weights, index_t group, index_t oc, uindex_t k) {
  UNROLL
  for (int i = 0; i < 4; ++i) w[i] = 0;
  UNROLL
  for (int i = 0; i < 4; i += WEIGHTS_RUN) {
    const Position from = weight_at(group, oc, channel_at(k + i), tap_at(k + i));
    if (is_in_depth(k + i)) LOAD(WEIGHTS_T, w + i, weights + weights_offset(from), WEIGHTS_RUN);
  }
}

FUNC void read_four(float* x, IN_SHARED const float* from) {
  const float4 four = *(IN_SHARED const float4*)from;
  x[0] = four.x, x[1] = four.y, x[2] = four.z, x[3] = four.w;
}

// Adds the other teams' sums to the first team's, in a fixed order. `mail` has room for TEAMS tiles.
FUNC void gather_sums(float* sum, IN_SHARED float* mail, u32 team) {
  UNROLL
  for (int i = 0; i < OWN_M * OWN_N; ++i) mail[team * TILE_M * TILE_N + i * THREADS] = sum[i];
  group_barrier();
  if (team > 0) return;
  UNROLL
  for (int n = OWN_M * OWN_N; n < TEAMS * OWN_M * OWN_N; ++n) sum[n % (OWN_M * OWN_N)] += mail[n * THREADS];
}

// `pixels` is the number of rows, and `padded_pixels` that with the padding of dst's batch. PADDED_OC: the last
// group's columns with the padding of dst's channels.
KERNEL(GROUP_THREADS)
conv_tiled(BUFFER(src), BUFFER(weights), BUFFER(dst), s64 pixels, s64 padded_pixels EPILOGUE_PARAMETERS) {
  SHARED float a[2][ROUND][TILE_M + SKEW];
  SHARED float b[2][ROUND][TILE_N + SKEW];
#define TILES_N ((PADDED_OC + TILE_N - 1) / TILE_N)
  const index_t n0 = (index_t)(group_id() % TILES_N) * TILE_N;
  const index_t group = group_id() / TILES_N % GROUPS;
  const index_t m0 = (index_t)(group_id() / TILES_N / GROUPS) * TILE_M;

  // Neighbouring threads fetch what is near in memory. Lines past the end repeat the last, and are never stored.
  const u32 id = TEAMS == 1 ? local_id() : local_id() % THREADS;
  const u32 team = TEAMS == 1 ? 0 : local_id() / THREADS;
  const u32 a_line = SRC_BY_PIXEL ? id % LINE_STEP : id / 4;
  const u32 a_k = team * SLICE + 4 * (SRC_BY_PIXEL ? id / LINE_STEP : id % 4);
  const u32 b_line = id / 4;
  const u32 b_k = team * SLICE + 4 * (id % 4);
  Position corners[LINES_M];
  UNROLL
  for (int l = 0; l < LINES_M; ++l) {
    const index_t pixel = m0 + a_line + l * LINE_STEP;
    corners[l] = window_corner(output_at(min(pixel, (index_t)pixels - 1), group * IC));
  }
  const u32 own_m = 4 * (DST_BY_PIXEL ? id % THREADS_M : id / THREADS_N);
  const u32 own_n = 4 * (DST_BY_PIXEL ? id / THREADS_M : id % THREADS_N);
  await_previous_kernel();

  float sum[OWN_M][OWN_N] = {{0}};
  float next_a[LINES_M][4];
  float next_b[LINES_N][4];
  u32 buffer = 0;
  // Each round fetches the slices at k and multiplies those before them.
  NO_UNROLL
  for (uindex_t k = 0; k < DEPTH + ROUND; k += ROUND, buffer ^= 1) {
    if (k < DEPTH) {
      UNROLL
      for (int l = 0; l < LINES_M; ++l) fetch_src(next_a[l], ADDRESS(SRC_T, src), corners[l], k + a_k);
      UNROLL
      for (int l = 0; l < LINES_N; ++l) {
        const index_t oc = n0 + b_line + l * LINE_STEP;
        fetch_weights(next_b[l], ADDRESS(WEIGHTS_T, weights), group, min(oc, (index_t)OC - 1), k + b_k);
      }
    }
    if (k > 0) {
      UNROLL
      for (int s = 0; s < SLICE; ++s) {
        float x[OWN_M];
        float w[OWN_N];
        UNROLL
        for (int i = 0; i < OWN_M; i += 4) read_four(x + i, &a[buffer ^ 1][team * SLICE + s][own_m + i * THREADS_M]);
        UNROLL
        for (int j = 0; j < OWN_N; j += 4) read_four(w + j, &b[buffer ^ 1][team * SLICE + s][own_n + j * THREADS_N]);
        UNROLL
        for (int i = 0; i < OWN_M; ++i) {
          UNROLL
          for (int j = 0; j < OWN_N; ++j) sum[i][j] += x[i] * w[j];
        }
      }
    }
    UNROLL
    for (int i = 0; i < 4; ++i) {
      UNROLL
      for (int l = 0; l < LINES_M; ++l) {
        const u32 line = a_line + l * LINE_STEP;
        if (TILE_M % LINE_STEP == 0 || line < TILE_M) a[buffer][a_k + i][line] = next_a[l][i];
      }
      UNROLL
      for (int l = 0; l < LINES_N; ++l) {
        const u32 line = b_line + l * LINE_STEP;
        if (TILE_N % LINE_STEP == 0 || line < TILE_N) b[buffer][b_k + i][line] = next_b[l][i];
      }
    }
    group_barrier();
  }

#if TEAMS > 1
  gather_sums(&sum[0][0], &a[0][0][0] + id, team);
  if (team > 0) return;
#endif

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  UNROLL
  for (int i = 0; i < OWN_M; ++i) {
    const index_t pixel = m0 + own_m + i / 4 * 4 * THREADS_M + i % 4;
    UNROLL
    for (int j = 0; j < OWN_N; j += DST_RUN) {
      const index_t oc = n0 + own_n + j / 4 * 4 * THREADS_N + j % 4;
      if (pixel >= padded_pixels || oc >= (group == GROUPS - 1 ? PADDED_OC : OC)) continue;
      const Position at = output_at(pixel, group * OC + oc);
      float x[DST_RUN];
      UNROLL
      for (int r = 0; r < DST_RUN; ++r) x[r] = is_padding(at) ? 0 : sum[i][j + r];
      if (!is_padding(at)) apply_epilogue(&epilogue, x, at, 0);
      STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, DST_RUN);
    }
  }
}
