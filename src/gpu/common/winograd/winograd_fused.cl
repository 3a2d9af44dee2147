// Winograd convolution in one kernel, from transformed filters.
//
// A group owns BLOCK_OC channels of BLOCK_T tiles at all positions, and a thread 4 channels of OWN_T tiles at
// OWN_P positions of one row. V lives in shared memory, SLICE input channels at a time. Its transform runs by rows and
// then by columns, so that every thread has a small, equal share. Filters go from global memory to registers.
#include "gpu/common/winograd/winograd_tiles.h"

#define THREADS_OC (BLOCK_OC / 4)
#define THREADS_T (BLOCK_T / OWN_T)
#define THREADS (POSITIONS / OWN_P * THREADS_OC * THREADS_T)

// V is [channel][row][column][tile], skewed against bank conflicts.
#define ROW_PITCH (SPAN * BLOCK_T + 16)
#define CHANNEL_PITCH (SPAN * ROW_PITCH + 4)
#define LINES (SLICE * SPAN * BLOCK_T)  // A slice has this many rows, or columns.
#define ITERATIONS DIV_UP(LINES, THREADS)

// The sums leave through the same memory, a quarter at a time.
#define QUARTER (BLOCK_OC * BLOCK_T / 4)
#define LOCAL_FLOATS (SLICE * CHANNEL_PITCH > POSITIONS * QUARTER ? SLICE * CHANNEL_PITCH : POSITIONS * QUARTER)

typedef struct {
  u32 channel, row, tile;
} Line;

// Neighbouring threads read what is near in src.
FUNC Line own_line(int iteration) {
  const Line by_pixel = {share_quotient(iteration, THREADS, SPAN * BLOCK_T),
                         share_remainder(iteration, THREADS, SPAN * BLOCK_T) / BLOCK_T,
                         share_remainder(iteration, THREADS, BLOCK_T)};
  const Line by_channel = {share_remainder(iteration, THREADS, SLICE),
                           share_quotient(iteration, THREADS, SLICE * BLOCK_T),
                           share_remainder(iteration, THREADS, SLICE * BLOCK_T) / SLICE};
  if (SRC_BY_PIXEL) return by_pixel;
  return by_channel;
}

// Tiles past the end repeat the last.
FUNC void fetch_rows(const Sizes sizes, float d[ITERATIONS][SPAN], GLOBAL const SRC_T* src, uindex_t first,
                     int channel) {
  UNROLL
  for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
    if (!has_share(iteration, THREADS, LINES)) continue;
    const Line line = own_line(iteration);
    load_patch_row(sizes, d[iteration], src,
                   tile_corner(sizes, min(first + line.tile, (uindex_t)sizes.tiles - 1), channel + line.channel),
                   line.row);
  }
}

FUNC void publish_rows(IN_SHARED float* v, float d[ITERATIONS][SPAN]) {
  UNROLL
  for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
    if (!has_share(iteration, THREADS, LINES)) continue;
    const Line line = own_line(iteration);
    IN_SHARED float* row = v + line.channel * CHANNEL_PITCH + line.row * ROW_PITCH + line.tile;
    UNROLL
    for (int i = 0; i < SPAN; ++i) row[i * BLOCK_T] = d[iteration][i];
  }
}

FUNC IN_SHARED float* own_column(IN_SHARED float* v, int iteration) {
  return v + share_quotient(iteration, THREADS, SPAN * BLOCK_T) * CHANNEL_PITCH +
         share_remainder(iteration, THREADS, SPAN * BLOCK_T);
}

FUNC void transform_columns(IN_SHARED float* v) {
  float d[ITERATIONS][SPAN];
  UNROLL
  for (int n = 0; n < ITERATIONS * SPAN; ++n) {
    if (has_share(n / SPAN, THREADS, LINES)) d[n / SPAN][n % SPAN] = own_column(v, n / SPAN)[n % SPAN * ROW_PITCH];
  }
  UNROLL
  for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
    if (!has_share(iteration, THREADS, LINES)) continue;
    transform_input(d[iteration], 1);
    UNROLL
    for (int i = 0; i < SPAN; ++i) own_column(v, iteration)[i * ROW_PITCH] = d[iteration][i];
  }
}

KERNEL(THREADS) winograd_fused(const Sizes sizes, BUFFER(src), BUFFER(u), BUFFER(dst) EPILOGUE_PARAMETERS) {
  SHARED float v[LOCAL_FLOATS];
  IN_SHARED float4* fours = (IN_SHARED float4*)v;
  const u32 first_oc = group_id() % DIV_UP(OC, BLOCK_OC) * BLOCK_OC;
  const uindex_t first_tile = (uindex_t)(group_id() / DIV_UP(OC, BLOCK_OC)) * BLOCK_T;
  const u32 own_p = item() / (THREADS_OC * THREADS_T) * OWN_P;
  const u32 own_oc = place_across(item() % (THREADS_OC * THREADS_T), THREADS_T);
  const u32 own_t = place_along(item(), THREADS_T);
  GLOBAL const float* u = ADDRESS(float, u) + filter_offset(own_p, 0, first_oc + 4 * own_oc);
  IN_SHARED const float4* own_v = fours + (own_p / SPAN * ROW_PITCH + own_p % SPAN * BLOCK_T) / 4 + own_t;

  await_previous_kernel();

  float sum[OWN_P][4 * OWN_T] = {{0}};
  float w[OWN_P][4];  // The filters are always one channel ahead.
  float rows[ITERATIONS][SPAN] = {{0}};
  UNROLL
  for (int p = 0; p < OWN_P; ++p) unpack(w[p], load_four_filters(u + filter_offset(p, 0, 0)));
  fetch_rows(sizes, rows, ADDRESS(SRC_T, src), first_tile, 0);
  NO_UNROLL
  for (int channel = 0; channel < SIZE_K; channel += SLICE, u += SLICE * FILTERS_OC) {
    const bool more = channel + SLICE < SIZE_K;
    UNROLL
    for (int iteration = 0; iteration < ITERATIONS; ++iteration) transform_input(rows[iteration], 1);
    group_barrier();
    publish_rows(v, rows);
    group_barrier();
    transform_columns(v);
    group_barrier();
    if (more) fetch_rows(sizes, rows, ADDRESS(SRC_T, src), first_tile, channel + SLICE);
    UNROLL
    for (int c = 0; c < SLICE; ++c) {
      UNROLL
      for (int p = 0; p < OWN_P; ++p) {
        float x[OWN_T];
        UNROLL
        for (int j = 0; j < OWN_T / 4; ++j)
          unpack(x + 4 * j, own_v[(c * CHANNEL_PITCH + p * BLOCK_T) / 4 + j * THREADS_T]);
        UNROLL
        for (int n = 0; n < 4 * OWN_T; ++n) sum[p][n] += w[p][n / OWN_T] * x[n % OWN_T];
        if (c + 1 < SLICE || more) unpack(w[p], load_four_filters(u + filter_offset(p, c + 1, 0)));
      }
    }
  }

  // Each pass takes every fourth channel if dst goes by pixel, or else every fourth tile, so stores fill whole lines.
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  UNROLL
  for (int pass = 0; pass < 4; ++pass) {
    group_barrier();
    UNROLL
    for (int p = 0; p < OWN_P; ++p) {
      UNROLL
      for (int j = 0; j < OWN_T / 4; ++j) {
        const u32 t = j * THREADS_T + own_t;
        fours[(own_p + p) * (QUARTER / 4) + (DST_BY_PIXEL ? own_oc * (BLOCK_T / 4) + t : t * THREADS_OC + own_oc)] =
            DST_BY_PIXEL ? pack(sum[p] + pass * OWN_T + 4 * j, 1) : pack(sum[p] + 4 * j + pass, OWN_T);
      }
    }
    group_barrier();
    UNROLL
    for (int iteration = 0; iteration < DIV_UP(QUARTER, THREADS); ++iteration) {
      const u32 n = item() + iteration * THREADS;
      const u32 oc = first_oc + (DST_BY_PIXEL ? n / BLOCK_T * 4 + pass : n % BLOCK_OC);
      const uindex_t tile = first_tile + (DST_BY_PIXEL ? n % BLOCK_T : n / BLOCK_OC * 4 + pass);
      if (!has_share(iteration, THREADS, QUARTER) || oc >= OC || tile >= (uindex_t)sizes.tiles) continue;
      float z[POSITIONS];
      UNROLL
      for (int p = 0; p < POSITIONS; ++p) z[p] = v[p * QUARTER + n];
      transform_output_tile(z);
      finish_rows(&epilogue, ADDRESS(DST_T, dst), z, tile_corner(sizes, tile, oc), M);
    }
  }
}
