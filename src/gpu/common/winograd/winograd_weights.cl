// Converts between weights in any layout (PLAIN, whose axes from OC_AXIS on are OC, IC, H, W) and U. A thread takes
// one 3x3 filter.
#include "gpu/common/winograd/winograd_filters.h"

FUNC int own_oc() { return global_id() % FILTERS_OC; }
FUNC int own_ic() { return global_id() / FILTERS_OC; }

#if !FROM_FILTERS || !TO_FILTERS
FUNC index_t tap_offset(const Sizes sizes, int tap) {
  Position at = {{0}};
  at.d[OC_AXIS] = own_oc();
  at.d[OC_AXIS + 1] = own_ic();
  at.d[OC_AXIS + 2] = tap / 3;
  at.d[OC_AXIS + 3] = tap % 3;
  return plain_offset(at);
}
#endif

KERNEL(THREADS) winograd_weights(const Sizes sizes, BUFFER(from), BUFFER(to)) {
  await_previous_kernel();
  if (own_ic() >= FILTERS_IC) return;
  const bool exists = own_oc() < OC && own_ic() < IC;
  float g[POSITIONS];

#if FROM_FILTERS
  UNROLL
  for (int p = 0; p < POSITIONS; ++p) g[p] = load_filter(ADDRESS(float, from) + filter_offset(p, own_ic(), own_oc()));
#else
  UNROLL
  for (int tap = 0; tap < 9; ++tap) {
    const float given = exists ? WIDEN(PLAIN_T, ADDRESS(PLAIN_T, from)[tap_offset(sizes, tap)]) : 0;
    g[tap / 3 * SPAN + tap % 3] = WIDEN(TO_T, NARROW(TO_T, given));
  }
  UNROLL
  for (int row = 0; row < 3; ++row) transform_filter(g + row * SPAN, 1);
  UNROLL
  for (int column = 0; column < SPAN; ++column) transform_filter(g + column, SPAN);
#endif

#if TO_FILTERS
  UNROLL
  for (int p = 0; p < POSITIONS; ++p) store_filter(ADDRESS(float, to) + filter_offset(p, own_ic(), own_oc()), g[p]);
#else
  if (!exists) return;
  UNROLL
  for (int column = 0; column < SPAN; ++column) restore_filter(g + column, SPAN);
  UNROLL
  for (int row = 0; row < 3; ++row) restore_filter(g + row * SPAN, 1);
  UNROLL
  for (int tap = 0; tap < 9; ++tap) {
    const float restored = WIDEN(FROM_T, NARROW(FROM_T, g[tap / 3 * SPAN + tap % 3]));
    ADDRESS(PLAIN_T, to)[tap_offset(sizes, tap)] = NARROW(PLAIN_T, restored);
  }
#endif
}
