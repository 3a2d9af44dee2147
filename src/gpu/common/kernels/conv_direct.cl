// Convolution of any shape, layout and type, with a thread for each output. IC and OC count one group's channels.
#include "gpu/common/kernels/window.h"

#if INTEGER
typedef s32 Sum;
#define VALUE(T, x) ((s32)(x))
#else
typedef float Sum;
#define VALUE(T, x) WIDEN(T, x)
#endif

KERNEL(THREADS)
conv_direct(BUFFER(src), BUFFER(weights), BUFFER(dst), BUFFER(src_zero), BUFFER(weights_zero),
            s64 count EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= count) return;
  const Position at = position_of(global_id());
  GLOBAL DST_T* result = ADDRESS(DST_T, dst) + dst_offset(at);
  if (is_padding(at)) {
    *result = 0;
    return;
  }

  const index_t group = (uindex_t)at.d[1] / OC;
  const Position corner = window_corner(at);
  Sum sum = 0;
  for (u32 tap = 0; tap < TAPS; ++tap) {
    Position from = under_tap(corner, tap);
    if (!is_in_image(from)) continue;
    for (index_t c = 0; c < IC; ++c) {
      from.d[1] = group * IC + c;
      Sum x = VALUE(SRC_T, ADDRESS(SRC_T, src)[src_offset(from)]);
      Sum w =
          VALUE(WEIGHTS_T, ADDRESS(WEIGHTS_T, weights)[weights_offset(weight_at(group, at.d[1] - group * OC, c, tap))]);
#ifdef SRC_ZERO_T
      x -= ADDRESS(SRC_ZERO_T, src_zero)[src_zero_offset(from)];
#endif
#ifdef WEIGHTS_ZERO_T
      w -= *ADDRESS(WEIGHTS_ZERO_T, weights_zero);
#endif
      sum += x * w;
    }
  }

#if STORE_SUM  // an s32 sum with no epilogue keeps the digits that float would drop
  *result = sum;
#else
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  float x = (float)sum;
  apply_epilogue(&epilogue, &x, at, 0);
  *result = NARROW(DST_T, x);
#endif
}
