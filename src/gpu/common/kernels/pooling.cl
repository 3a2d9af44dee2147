// Pooling in any layout. A thread takes RUN neighbouring channels of one output.
#include "gpu/common/kernels/window.h"

KERNEL(THREADS) pooling(BUFFER(src), BUFFER(dst), BUFFER(workspace), s64 count EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= count) return;
  const Position at = position_of(global_id());
  float x[RUN] = {0};
  s32 winner[RUN] = {0};

  if (!is_padding(at)) {
    const Position corner = window_corner(at);
    s32 seen = 0;
#pragma unroll(TAPS <= 16 ? TAPS : 8)
    for (u32 tap = 0; tap < TAPS; ++tap) {
      const Position from = under_tap(corner, tap);
      const bool inside = is_in_image(from);
      float value[RUN] = {0};
      if (inside) LOAD(SRC_T, value, ADDRESS(SRC_T, src) + src_offset(from), RUN);
      UNROLL
      for (int i = 0; i < RUN; ++i) {
        // The first of equal maxima wins, and the first NaN beats all.
        const bool wins = inside && (seen == 0 || (x[i] == x[i] && !(value[i] <= x[i])));
        x[i] = MAXIMUM ? (wins ? value[i] : x[i]) : x[i] + value[i];
        winner[i] = wins ? tap : winner[i];
      }
      seen += inside;
    }
    UNROLL
    for (int i = 0; i < RUN; ++i) {
      if (MAXIMUM && seen == 0) x[i] = float_from_bits(LOWEST_BITS);
      if (!MAXIMUM) x[i] /= COUNT_PADDING ? TAPS : seen;
    }
    const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
    apply_epilogue(&epilogue, x, at, 0);
  }

  STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, RUN);
#ifdef WORKSPACE_T
  Pack taps;
  UNROLL
  for (int i = 0; i < RUN; ++i) taps.JOIN(as_, WORKSPACE_T)[i] = winner[i];
  store_pack(ADDRESS(WORKSPACE_T, workspace) + workspace_offset(at), taps, RUN * sizeof(WORKSPACE_T));
#endif
}
