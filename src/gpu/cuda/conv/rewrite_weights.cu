// Writes rewritten weights, each of which is one of the user's or 0. The macros are those of rewrites.cuh.

#if defined(PHASES_AS_CHANNELS)
// Makes `tap` the user's tap that leads from there to a pixel of this phase.
#define FIND_TAP(tap, phase, axis)                                                                          \
  find_tap(tap, int(phase) + OWN_PAD_##axis - (int(tap) - PAD_##axis) * OWN_STRIDE_##axis, OWN_STEP_##axis, \
           OWN_TAPS_##axis)
FUNC bool find_tap(index_t& tap, int reach, int step, int taps) {
  tap = reach / step;
  return reach >= 0 && reach % step == 0 && tap < taps;
}

FUNC bool find_own(const Sizes& sizes, Position& at) {
  const u32 phase = at.d[1] / OWN_IC;
  at = {{0, at.d[2], at.d[1] % OWN_IC, at.d[3], at.d[4], at.d[5]}};
  return FIND_TAP(at.d[3], phase / (OWN_STRIDE_W * OWN_STRIDE_H), D) &&
         FIND_TAP(at.d[4], phase / OWN_STRIDE_W % OWN_STRIDE_H, H) && FIND_TAP(at.d[5], phase % OWN_STRIDE_W, W);
}
#else
#define MERGED_GRADIENT MERGED_WEIGHTS  // Weights are merged in the same way as their gradient.
#include "gpu/cuda/conv/rewrites.cuh"
FUNC bool find_own(const Sizes& sizes, Position& at) { return to_user_position(sizes, at); }
#endif

KERNEL(THREADS) rewrite_weights(const Sizes sizes, BUFFER(own), BUFFER(weights)) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Position to = position_of(global_id());
  Position from = to;
  ADDRESS(SRC_T, weights)[weights_offset(to)] = find_own(sizes, from) ? ADDRESS(SRC_T, own)[own_offset(from)] : 0;
}
