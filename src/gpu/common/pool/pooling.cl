// Pooling in any layout. A thread takes VEC neighbouring channels of one output.
#include "gpu/common/codegen/window.h"

#define TOTALS (LONG_SUMS * !MAXIMUM * VEC)

// In global pooling the one window is the WHOLE_IMAGE, so its taps are not constants.
#define WINDOW_TAPS (WHOLE_IMAGE ? (u32)sizes.taps : TAPS)
FUNC Position input_at(const Sizes sizes, Position corner, u32 tap) {
  if (!WHOLE_IMAGE) return under_tap(corner, tap);
  return moved(pixel_at(tap, corner.d[1], sizes.taps_D, sizes.taps_H, sizes.taps_W), 0, corner.d[0]);
}

KERNEL(THREADS) pooling(const Sizes sizes, BUFFER(src), BUFFER(dst), BUFFER(workspace) EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  float x[VEC] = {0};
  s32 argmax[VEC] = {0};

  if (!is_padding(at)) {
    const Position corner = window_corner(at);
    s32 seen = 0;
    s32 first_seen = 0;
    DECLARE_TOTALS(totals, TOTALS);
    UNROLL
    for (int i = 0; i < VEC; ++i) x[i] = MAXIMUM ? -INFINITY : 0;
#pragma unroll(!WHOLE_IMAGE && TAPS <= 16 ? TAPS : 8)
    for (u32 tap = 0; tap < WINDOW_TAPS; ++tap) {
      const Position from = input_at(sizes, corner, tap);
      const bool inside = is_in_image(sizes, from);
      float value[VEC];
      UNPACK(SRC_T, value, load_pack_if(inside, ADDRESS(SRC_T, src) + src_offset(from), VEC * sizeof(SRC_T)), VEC);
      UNROLL
      for (int i = 0; i < VEC; ++i) {
        // The first of equal maxima wins, and the first NaN beats all. With && this would branch.
        const bool wins = inside & (x[i] == x[i]) & !(value[i] <= x[i]);
        x[i] = MAXIMUM ? (wins ? value[i] : x[i]) : x[i] + value[i];
        argmax[i] = wins ? tap : argmax[i];
      }
      first_seen = inside && seen == 0 ? tap : first_seen;
      seen += inside;
      carry_if_due(totals, x, TOTALS, tap, 1);
    }
    add_totals(totals, x, TOTALS);
    UNROLL
    for (int i = 0; i < VEC; ++i) {
      if (x[i] == -INFINITY) argmax[i] = first_seen;
      if (MAXIMUM && seen == 0) x[i] = float_from_bits(LOWEST_BITS);
      if (!MAXIMUM) x[i] /= COUNT_PADDING ? (s32)WINDOW_TAPS : seen;
    }
    const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
    apply_epilogue(&epilogue, x, at, 0);
  }
#if EXACT_S32
  // A float has too few digits for s32, so the maximum is found among the integers themselves. VEC is 1.
  s32 best = is_padding(at) ? 0 : -2147483647 - 1;
  bool has_best = false;
  for (u32 tap = 0; tap < WINDOW_TAPS && !is_padding(at); ++tap) {
    const Position from = input_at(sizes, window_corner(at), tap);
    if (!is_in_image(sizes, from)) continue;
    const s32 value = ADDRESS(s32, src)[src_offset(from)];
    if (!has_best || value > best) best = value, argmax[0] = tap, has_best = true;
  }
  ADDRESS(s32, dst)[dst_offset(at)] = best;
#else
  STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, VEC);
#endif
#ifdef WORKSPACE_T
  Pack taps = {{0}};
  UNROLL
  for (int i = 0; i < VEC; ++i) taps.word[i * sizeof(WORKSPACE_T) / 4] |= argmax[i] << i * sizeof(WORKSPACE_T) % 4 * 8;
  store_pack(ADDRESS(WORKSPACE_T, workspace) + workspace_offset(at), taps, VEC * sizeof(WORKSPACE_T));
#endif
}
