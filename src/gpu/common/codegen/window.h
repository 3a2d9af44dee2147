// The geometry of convolution and pooling. Positions are N, C, D, H, W.

#define TAPS (TAPS_D * TAPS_H * TAPS_W)
// These are the sizes of the images, and need `sizes` in scope. Where HAS_D is 0, both images are 1 deep.
#define IN_D (HAS_D ? sizes.in_D : 1)
#define IN_H (HAS_H ? sizes.in_H : 1)
#define IN_W (HAS_W ? sizes.in_W : 1)
#define OUT_D (HAS_D ? (index_t)sizes.out_D.value : 1)
#define OUT_H (HAS_H ? (index_t)sizes.out_H.value : 1)
#define OUT_W (HAS_W ? (index_t)sizes.out_W.value : 1)

// Returns the position of a pixel that counts N, D, H, W in images of these sizes.
FUNC Position pixel_at(uindex_t pixel, index_t channel, Divisor depth, Divisor height, Divisor width) {
  Position at = {{0, channel}};
  if (HAS_W) at.d[4] = take_digit(&pixel, width);
  if (HAS_H) at.d[3] = take_digit(&pixel, height);
  if (HAS_D) at.d[2] = take_digit(&pixel, depth);
  at.d[0] = pixel;
  return at;
}

// Returns the output at row `pixel` of an implicit GEMM.
FUNC Position output_at(const Sizes sizes, uindex_t pixel, index_t channel) {
  return pixel_at(pixel, channel, sizes.out_D, sizes.out_H, sizes.out_W);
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
#define IS_WITHIN(x, axis) (STAYS_INSIDE_##axis || (uindex_t)(x) < (uindex_t)IN_##axis)

FUNC bool is_in_image(const Sizes sizes, Position at) {
  return IS_WITHIN(at.d[2], D) && IS_WITHIN(at.d[3], H) && IS_WITHIN(at.d[4], W);
}

// Turns an input's index into that of the output which read it through this tap, if there is one.
FUNC bool find_reader(index_t* x, s32 tap, const s32 pad, const s32 step, const s32 stride, index_t outputs) {
  const index_t reach = *x + pad - tap * step;
  *x = reach / stride;
  return reach >= 0 && reach % stride == 0 && *x < outputs;
}

// Turns a pixel of dst into that of src under this tap, if there is one. In backward data, dst has the IN pixels.
FUNC bool find_source(const Sizes sizes, Position* at, u32 tap, const bool is_backward) {
  if (is_backward) {
    return find_reader(&at->d[2], tap_d(tap), PAD_D, STEP_D, STRIDE_D, OUT_D) &&
           find_reader(&at->d[3], tap_h(tap), PAD_H, STEP_H, STRIDE_H, OUT_H) &&
           find_reader(&at->d[4], tap_w(tap), PAD_W, STEP_W, STRIDE_W, OUT_W);
  }
  *at = under_tap(window_corner(*at), tap);
  return is_in_image(sizes, *at);
}

// Weights are G, OC, IC, D, H, W.
FUNC Position weight_at(index_t group, index_t oc, index_t ic, u32 tap) {
  const Position at = {{group, oc, ic, (index_t)tap_d(tap), (index_t)tap_h(tap), (index_t)tap_w(tap)}};
  return at;
}
