// Backward data as an implicit GEMM, for any stride, layout and floating-point type. dst has the forward pass's ic
// channels in each group and IN pixels, and src its oc channels and OUT pixels.
//
// The pixels of dst that are a whole number of strides apart form a phase: the same taps reach them all. A tile lies in
// one phase, so no multiplication is spent on the other taps. Rows are a phase's pixels, columns one group's input
// channels, and K runs over the phase's taps, which may be none, and the output channels.
#include "gpu/common/conv/tiled_image.h"

// Along one axis there are PHASES phases. A phase's taps are PERIOD apart, and it has at most MOST_TAPS.
#define PHASES(axis) PHASES_##axis
#define MOST_TAPS(axis) ((TAPS_##axis - 1) / PERIOD_##axis + 1)

typedef struct {
  index_t first_pixel;
  index_t first_reader;  // This is the pixel of src that reaches it through the first tap.
  u32 first_tap, taps;
} Phase;

FUNC Phase find_phase(index_t pixel, const s32 taps, const s32 period, const s32 stride, const s32 step,
                      const s32 pad) {
  Phase phase = {pixel, 0, 0, 0};
  for (s32 tap = 0; tap < min(taps, period); ++tap) {
    const index_t reach = pixel + pad - (index_t)tap * step;
    if (reach % stride != 0) continue;
    phase.first_reader = reach / stride;
    phase.first_tap = tap;
    phase.taps = (taps - 1 - tap) / period + 1;
  }
  return phase;
}
#define FIND_PHASE(number, axis) \
  find_phase((number) % PHASES(axis), TAPS_##axis, PERIOD_##axis, STRIDE_##axis, STEP_##axis, PAD_##axis)

// Splits off the tap along one axis. Phases that have taps differ by at most one, so the divisors are constants.
FUNC u32 take_tap(u32* tap, Phase phase, const u32 most) {
  const u32 rest = phase.taps == most || most == 1 ? *tap / most : *tap / max(most - 1, 1u);
  const u32 own = most == 1 ? 0 : *tap - rest * phase.taps;
  *tap = rest;
  return own;
}

typedef struct {
  GLOBAL const SRC_T* src;
  GLOBAL const WEIGHTS_T* weights;
  GLOBAL DST_T* dst;
  Epilogue epilogue;
  index_t group;
  Phase d, h, w;
} Product;

// Returns the place of a row within its phase.
FUNC Position place_of(const Sizes sizes, uindex_t row, index_t channel) {
  return pixel_at(row, channel, sizes.phase_D, sizes.phase_H, sizes.phase_W);
}

FUNC Position line_of(const Product* p, const int panel, index_t line) {
  const Sizes sizes = p->epilogue.sizes;
  if (panel == 1) return weight_at(p->group, 0, line, 0);
  return moved(moved(moved(place_of(sizes, line, p->group * sizes.oc), 2, p->d.first_reader), 3, p->h.first_reader), 4,
               p->w.first_reader);
}

// From one tap of a phase to the next, the reader moves back this far.
#define RETREAT(axis) (index_t)((s64)PERIOD_##axis * STEP_##axis / STRIDE_##axis)

FUNC GLOBAL const void* element_of(const Product* p, const int panel, Position line, uindex_t k, bool* exists) {
  const Sizes sizes = p->epilogue.sizes;
  u32 tap = quotient(k, sizes.by_oc);
  const index_t w = take_tap(&tap, p->w, MOST_TAPS(W));
  const index_t h = take_tap(&tap, p->h, MOST_TAPS(H));
  const index_t d = MOST_TAPS(D) == 1 ? 0 : tap;
  line.d[1] += modulo(k, sizes.by_oc);
  if (panel == 1) {
    line.d[3] = p->d.first_tap + d * PERIOD_D;
    line.d[4] = p->h.first_tap + h * PERIOD_H;
    line.d[5] = p->w.first_tap + w * PERIOD_W;
    return p->weights + weights_offset(line);
  }
  const Position from = moved(moved(moved(line, 2, -d * RETREAT(D)), 3, -h * RETREAT(H)), 4, -w * RETREAT(W));
  *exists = *exists && (uindex_t)from.d[2] < OUT_D && (uindex_t)from.d[3] < OUT_H && (uindex_t)from.d[4] < OUT_W;
  return p->src + src_offset(from);
}

FUNC void finish(const Product* p, index_t row, index_t ic, float* x) {
  const Sizes sizes = p->epilogue.sizes;
  Position at = place_of(sizes, row, p->group * sizes.ic + ic);
  at.d[2] = at.d[2] * STRIDE_D + p->d.first_pixel;
  at.d[3] = at.d[3] * STRIDE_H + p->h.first_pixel;
  at.d[4] = at.d[4] * STRIDE_W + p->w.first_pixel;
  const bool is_pixel = row < sizes.padded_rows && at.d[2] < IN_D && at.d[3] < IN_H && at.d[4] < IN_W;
  if (is_pixel && is_column(sizes, p->group, ic, sizes.ic)) finish_pixel(&p->epilogue, p->dst, at, x);
}

#include "gpu/common/gemm/tiled_gemm.h"

// The phases of a tile run together, since they read the same part of src.
TILED_KERNEL
conv_backward_tiled(const Sizes sizes, BUFFER(src), BUFFER(weights), BUFFER(dst) EPILOGUE_PARAMETERS) {
  STAGES(stages);
  uindex_t number = group_id();
  const index_t first_column = take_digit(&number, sizes.column_tiles) * TILE_N;
  const index_t group = HAS_GROUPS ? take_digit(&number, sizes.by_groups) : 0;
  const u32 along_w = number;
  const u32 along_h = along_w / PHASES(W);
  const u32 along_d = along_h / PHASES(H);
  const Product product = {
      ADDRESS(SRC_T, src),    ADDRESS(WEIGHTS_T, weights), ADDRESS(DST_T, dst),   EPILOGUE_FROM_PARAMETERS, group,
      FIND_PHASE(along_d, D), FIND_PHASE(along_h, H),      FIND_PHASE(along_w, W)};
  const Tile tile = {(index_t)(along_d / PHASES(D)) * TILE_M,
                     first_column,
                     sizes.rows,
                     sizes.ic,
                     0,
                     (uindex_t)sizes.oc * product.d.taps * product.h.taps * product.w.taps};
  compute_tile(&product, tile, stages);
}
