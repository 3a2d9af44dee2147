// Rotary embedding in both directions. A thread takes two channels: a pair that it turns, or two that it only copies.
#include "gpu/common/codegen/prefetch.h"

KERNEL(THREADS)
rotary(const Sizes sizes, BUFFER(src), BUFFER(dst), BUFFER(cosines), BUFFER(sines), BUFFER(positions),
       float sine_sign EPILOGUE_PARAMETERS) {
  Position first = position_of(global_id());
  const index_t pair = first.d[3];
  const bool is_turned = pair < sizes.pairs;
  admit_next_if_short();
#if defined(POSITIONS_T) && __CUDA_ARCH__ >= 900
  // In decoding, the time is that of two misses in a row: the position, and then its angles. The previous kernel may
  // still change the position, so this one serves only to prefetch them, and is read past the L1 cache.
  if (global_id() < sizes.count && is_turned && gridDim.x <= FEW_GROUPS) {
    const Position guess = {{*(volatile s32*)(ADDRESS(s32, positions) + positions_offset(first)), pair}};
    if (guess.d[0] >= 0 && guess.d[0] < sizes.table_length) {
      prefetch_to_l2(ADDRESS(ANGLES_T, cosines) + angles_offset(guess));
      prefetch_to_l2(ADDRESS(ANGLES_T, sines) + angles_offset(guess));
    }
  }
#endif
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  first.d[3] = is_turned ? pair * sizes.pair_step : 2 * pair;
  const Position second = moved(first, 3, is_turned ? sizes.partner_distance : 1);
  const bool has_second = second.d[3] < sizes.head_size;

  float x = WIDEN(SRC_T, ADDRESS(SRC_T, src)[src_offset(first)]);
  float y = has_second ? WIDEN(SRC_T, ADDRESS(SRC_T, src)[src_offset(second)]) : 0;
  if (is_turned) {
#ifdef POSITIONS_T
    const Position entry = {{ADDRESS(s32, positions)[positions_offset(first)], pair}};
#else
    const Position entry = {{first.d[2], pair}};
#endif
    const bool is_in_table = entry.d[0] >= 0 && entry.d[0] < sizes.table_length;
    const float cosine = is_in_table ? WIDEN(ANGLES_T, ADDRESS(ANGLES_T, cosines)[angles_offset(entry)]) : 0;
    const float sine = is_in_table ? WIDEN(ANGLES_T, ADDRESS(ANGLES_T, sines)[angles_offset(entry)]) * sine_sign : 0;
    const float turned = x * cosine - y * sine;
    y = y * cosine + x * sine;
    x = turned;
  }

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  apply_epilogue(&epilogue, &x, first, 0);
  ADDRESS(DST_T, dst)[dst_offset(first)] = NARROW(DST_T, x);
  if (!has_second) return;
  apply_epilogue(&epilogue, &y, second, 0);
  ADDRESS(DST_T, dst)[dst_offset(second)] = NARROW(DST_T, y);
}
