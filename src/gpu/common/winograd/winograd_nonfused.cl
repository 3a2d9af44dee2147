// Winograd convolution in three kernels: V from the input, the products U * V at each position, and the output.
//
// V and the products hold one slab for each block of BLOCK_T tiles and each position. A slab is [channel][tile] where
// the tensor beside it goes by pixel and [tile][channel] otherwise, so both transforms move whole lines on both sides.
#include "gpu/common/winograd/winograd_tiles.h"

#define WIDTH (DIV_UP(OC, BLOCK_OC) * BLOCK_OC)
#define V_SLAB (SIZE_K * BLOCK_T)
#define PRODUCT_SLAB (WIDTH * BLOCK_T)

// A thread of a transform takes one place in the slabs of one block.
typedef struct {
  u32 tile;
  u32 channel;
  u32 offset;  // This is the offset at position 0.
} Place;

FUNC Place own_place(const u32 channels, const bool by_pixel) {
  const u32 block = group_id() / (channels * BLOCK_T / TRANSFORM_THREADS);
  const u32 inner = group_id() % (channels * BLOCK_T / TRANSFORM_THREADS) * TRANSFORM_THREADS + item();
  const Place place = {block * BLOCK_T + (by_pixel ? inner % BLOCK_T : inner / channels),
                       by_pixel ? inner / BLOCK_T : inner % channels, block * POSITIONS * channels * BLOCK_T + inner};
  return place;
}

// A launch takes the tiles from `first` on, of sizes.tiles in all. Those past the end repeat the last.
KERNEL(TRANSFORM_THREADS) winograd_input(const Sizes sizes, BUFFER(src), BUFFER(v), s64 first) {
  const Place place = own_place(SIZE_K, SRC_BY_PIXEL);
  const Position corner =
      tile_corner(sizes, min((uindex_t)first + place.tile, (uindex_t)sizes.tiles - 1), place.channel);
  await_previous_kernel();
  float d[POSITIONS];
  UNROLL
  for (int row = 0; row < SPAN; ++row) load_patch_row(sizes, d + row * SPAN, ADDRESS(SRC_T, src), corner, row);
  UNROLL
  for (int row = 0; row < SPAN; ++row) transform_input(d + row * SPAN, 1);
  UNROLL
  for (int column = 0; column < SPAN; ++column) transform_input(d + column, SPAN);
  GLOBAL float* v = ADDRESS(float, v) + place.offset;
  UNROLL
  for (int p = 0; p < POSITIONS; ++p) v[p * V_SLAB] = d[p];
}

// A group multiplies BLOCK_OC channels by BLOCK_T tiles at one position, SLICE input channels at a time. A
// thread keeps OWN_OC x OWN_T sums, in vectors of 4.
#define THREADS_OC (BLOCK_OC / OWN_OC)
#define THREADS_T (BLOCK_T / OWN_T)
#define THREADS (THREADS_OC * THREADS_T)
#define U_ITERATIONS (SLICE * BLOCK_OC / 4 / THREADS)
#define V_ITERATIONS (SLICE * BLOCK_T / 4 / THREADS)
#define V_LINE (SRC_BY_PIXEL ? BLOCK_T / 4 : SLICE / 4)  // This many vectors lie side by side in a slice of V.
#define V_PITCH (BLOCK_T + (SRC_BY_PIXEL ? 0 : 4))       // Where V is transposed, it is skewed against bank conflicts.

FUNC void fetch_slice(float4* next_u, float4* next_v, GLOBAL const float* u, GLOBAL const float* v) {
  UNROLL
  for (int i = 0; i < U_ITERATIONS; ++i) {
    next_u[i] = load_four_filters(
        u + filter_offset(0, share_quotient(i, THREADS, BLOCK_OC / 4), 4 * share_remainder(i, THREADS, BLOCK_OC / 4)));
  }
  UNROLL
  for (int i = 0; i < V_ITERATIONS; ++i) {
    const int line = share_quotient(i, THREADS, V_LINE) * (SRC_BY_PIXEL ? BLOCK_T : SIZE_K);
    next_v[i] = *(GLOBAL const float4*)(v + (line + 4 * (int)share_remainder(i, THREADS, V_LINE)));
  }
}

FUNC void publish_slice(IN_SHARED float* us, IN_SHARED float* vs, const float4* next_u, const float4* next_v) {
  UNROLL
  for (int i = 0; i < U_ITERATIONS; ++i) ((IN_SHARED float4*)us)[item() + i * THREADS] = next_u[i];
  UNROLL
  for (int i = 0; i < V_ITERATIONS; ++i) {
    if (SRC_BY_PIXEL) {
      ((IN_SHARED float4*)vs)[item() + i * THREADS] = next_v[i];
    } else {
      IN_SHARED float* to = vs + 4 * share_remainder(i, THREADS, V_LINE) * V_PITCH + share_quotient(i, THREADS, V_LINE);
      to[0] = next_v[i].x, to[V_PITCH] = next_v[i].y, to[2 * V_PITCH] = next_v[i].z, to[3 * V_PITCH] = next_v[i].w;
    }
  }
}

KERNEL(THREADS) winograd_multiply(BUFFER(u), BUFFER(v), BUFFER(products), u32 blocks) {
  SHARED float us[2][SLICE * BLOCK_OC];
  SHARED float vs[2][SLICE * V_PITCH];
  // The position changes slowest, so that its filters stay in the cache.
  const u32 first_oc = group_id() % (WIDTH / BLOCK_OC) * BLOCK_OC;
  const u32 block = group_id() / (WIDTH / BLOCK_OC) % blocks;
  const u32 position = group_id() / (WIDTH / BLOCK_OC) / blocks;
  const u32 slab = block * POSITIONS + position;
  const u32 own_oc = DST_BY_PIXEL ? place_across(item(), THREADS_T) : place_along(item(), THREADS_OC);
  const u32 own_t = DST_BY_PIXEL ? place_along(item(), THREADS_T) : place_across(item(), THREADS_OC);
  GLOBAL const float* u = ADDRESS(float, u) + filter_offset(position, 0, first_oc);
  GLOBAL const float* v = ADDRESS(float, v) + slab * V_SLAB;

  await_previous_kernel();

  float sum[OWN_OC * OWN_T] = {0};
  float4 next_u[U_ITERATIONS];
  float4 next_v[V_ITERATIONS];
  fetch_slice(next_u, next_v, u, v);
  NO_UNROLL
  for (int slice = 0; slice < SIZE_K / SLICE; ++slice) {
    publish_slice(us[slice % 2], vs[slice % 2], next_u, next_v);
    group_barrier();
    u += SLICE * FILTERS_OC;
    v += SRC_BY_PIXEL ? SLICE * BLOCK_T : SLICE;
    if (slice + 1 < SIZE_K / SLICE) fetch_slice(next_u, next_v, u, v);
    IN_SHARED const float4* own_us = (IN_SHARED const float4*)us[slice % 2] + own_oc;
    IN_SHARED const float4* own_vs = (IN_SHARED const float4*)vs[slice % 2] + own_t;
    UNROLL
    for (int c = 0; c < SLICE; ++c) {
      float w[OWN_OC];
      float x[OWN_T];
      UNROLL
      for (int i = 0; i < OWN_OC / 4; ++i) unpack(w + 4 * i, own_us[c * (BLOCK_OC / 4) + i * THREADS_OC]);
      UNROLL
      for (int j = 0; j < OWN_T / 4; ++j) unpack(x + 4 * j, own_vs[c * (V_PITCH / 4) + j * THREADS_T]);
      UNROLL
      for (int n = 0; n < OWN_OC * OWN_T; ++n) sum[n] += w[n / OWN_T] * x[n % OWN_T];
    }
  }

  const int oc_stride = DST_BY_PIXEL ? BLOCK_T : 1;
  const int t_stride = DST_BY_PIXEL ? 1 : WIDTH;
  GLOBAL float* products =
      ADDRESS(float, products) + (slab * PRODUCT_SLAB + (first_oc + 4 * own_oc) * oc_stride + 4 * own_t * t_stride);
  UNROLL
  for (int i = 0; i < OWN_OC; i += DST_BY_PIXEL ? 1 : 4) {
    UNROLL
    for (int j = 0; j < OWN_T; j += DST_BY_PIXEL ? 4 : 1) {
      const int offset = (i / 4 * 4 * THREADS_OC + i % 4) * oc_stride + (j / 4 * 4 * THREADS_T + j % 4) * t_stride;
      *(GLOBAL float4*)(products + offset) = pack(sum + i * OWN_T + j, DST_BY_PIXEL ? 1 : OWN_T);
    }
  }
}

KERNEL(TRANSFORM_THREADS)
winograd_output(const Sizes sizes, BUFFER(products), BUFFER(dst), s64 first EPILOGUE_PARAMETERS) {
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  const Place place = own_place(WIDTH, DST_BY_PIXEL);
  GLOBAL const float* products = ADDRESS(float, products) + place.offset;
  await_previous_kernel();
  float z[POSITIONS];
  UNROLL
  for (int p = 0; p < POSITIONS; ++p) z[p] = products[p * PRODUCT_SLAB];
  transform_output_tile(z);

#if DST_BY_PIXEL && DST_VEC < M
  // The threads of a channel trade tiles for columns, so that neighbours write neighbouring pixels.
  SHARED float rows[M][TRANSFORM_THREADS * M];
  UNROLL
  for (int n = 0; n < M * M; ++n) rows[n / M][item() * M + n % M] = z[n / M * SPAN + n % M];
  group_barrier();
  const u32 lane = item() % BLOCK_T;
  UNROLL
  for (int iteration = 0; iteration < M / DST_VEC; ++iteration) {
    const u32 column = (iteration * BLOCK_T + lane) * DST_VEC;
    const uindex_t tile = (uindex_t)first + place.tile - lane + column / M;
    const Position corner = moved(tile_corner(sizes, tile, place.channel), 4, column % M);
    UNROLL
    for (int n = 0; n < M * DST_VEC; ++n) {
      z[n / DST_VEC * SPAN + n % DST_VEC] = rows[n / DST_VEC][(item() - lane) * M + column + n % DST_VEC];
    }
    if (tile < (uindex_t)sizes.tiles && place.channel < OC && corner.d[4] < sizes.out_W) {
      finish_rows(&epilogue, ADDRESS(DST_T, dst), z, corner, DST_VEC);
    }
  }
#else
  const uindex_t tile = (uindex_t)first + place.tile;
  if (tile < (uindex_t)sizes.tiles && place.channel < OC) {
    finish_rows(&epilogue, ADDRESS(DST_T, dst), z, tile_corner(sizes, tile, place.channel), M);
  }
#endif
}
