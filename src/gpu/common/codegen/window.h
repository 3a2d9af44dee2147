// The geometry of convolution and pooling. Positions are N, C, D, H, W.

#define TAPS (TAPS_D * TAPS_H * TAPS_W)
#define OUT_PIXELS ((index_t)OUT_D * OUT_H * OUT_W)

// Returns the output at row `pixel` of an implicit GEMM, whose rows count N, D, H, W.
FUNC Position output_at(uindex_t pixel, index_t channel) {
  Position at = {{0}};
  at.d[0] = pixel / OUT_PIXELS;
  at.d[1] = channel;
  at.d[2] = pixel / ((uindex_t)OUT_W * OUT_H) % OUT_D;
  at.d[3] = pixel / OUT_W % OUT_H;
  at.d[4] = pixel % OUT_W;
  return at;
}

// Returns the input under an output's first tap. It may lie in the padding.
FUNC Position window_corner(Position at) {
  at.d[2] = at.d[2] * STRIDE_D - PAD_D;
  at.d[3] = at.d[3] * STRIDE_H - PAD_H;
  at.d[4] = at.d[4] * STRIDE_W - PAD_W;
  return at;
}

// Taps are counted row-major.
FUNC u32 tap_d(u32 tap) { return TAPS_D == 1 ? 0 : tap / (TAPS_W * TAPS_H); }
FUNC u32 tap_h(u32 tap) { return tap / TAPS_W % TAPS_H; }
FUNC u32 tap_w(u32 tap) { return tap % TAPS_W; }

FUNC Position under_tap(Position corner, u32 tap) {
  corner.d[2] += (s32)tap_d(tap) * STEP_D;
  corner.d[3] += (s32)tap_h(tap) * STEP_H;
  corner.d[4] += (s32)tap_w(tap) * STEP_W;
  return corner;
}

// The test folds away on an axis whose windows never leave the image.
#define IS_WITHIN(x, axis)                                                                                          \
  ((PAD_##axis == 0 && (s64)(OUT_##axis - 1) * STRIDE_##axis + (s64)(TAPS_##axis - 1) * STEP_##axis < IN_##axis) || \
   (uindex_t)(x) < IN_##axis)

FUNC bool is_in_image(Position at) { return IS_WITHIN(at.d[2], D) && IS_WITHIN(at.d[3], H) && IS_WITHIN(at.d[4], W); }

// Weights are G, OC, IC, D, H, W.
FUNC Position weight_at(index_t group, index_t oc, index_t ic, u32 tap) {
  const Position at = {{group, oc, ic, (index_t)tap_d(tap), (index_t)tap_h(tap), (index_t)tap_w(tap)}};
  return at;
}
