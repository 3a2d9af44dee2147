// A kernel may compute another convolution than the user's, which suits it better; conv_rewrites.hpp explains them. The
// user's has the constants that start with OWN_.
#pragma once

// Maps a position in the rewritten result to the user's result, and tells whether it has one there. If it has none,
// `at` is still left in bounds.
FUNC bool to_user_position(Position& at) {
  bool exists = true;
  [[maybe_unused]] const auto within = [&](index_t index, index_t size) {
    exists = exists && index < size;
    return index < size ? index : 0;
  };
#if defined(UNSHIFTED_OUT_W)
  at.d[4] = within(at.d[4], UNSHIFTED_OUT_W);
#endif
#if defined(PHASES_AS_CHANNELS)
  const u32 phase = at.d[1] / OWN_IC;
  at.d[1] %= OWN_IC;
  at.d[2] = within(at.d[2] * OWN_STRIDE_D + phase / (OWN_STRIDE_W * OWN_STRIDE_H), OWN_IN_D);
  at.d[3] = within(at.d[3] * OWN_STRIDE_H + phase / OWN_STRIDE_W % OWN_STRIDE_H, OWN_IN_H);
  at.d[4] = within(at.d[4] * OWN_STRIDE_W + phase % OWN_STRIDE_W, OWN_IN_W);
#elif defined(MERGED_GRADIENT)
  const u32 part = at.d[1] / OWN_OC;
  exists = at.d[2] / OWN_IC == part;
  at.d[0] = at.d[0] * (OC / OWN_OC) + part;
  at.d[1] %= OWN_OC;
  at.d[2] %= OWN_IC;
#elif defined(STEM_GRADIENT)
  const u32 element = within(at.d[2] % STEM_GRADIENT, OWN_STRIDE_H * OWN_STRIDE_W * OWN_IC);
  at.d[4] = within(at.d[4] * OWN_STRIDE_H + element / OWN_IC / OWN_STRIDE_W, OWN_TAPS_H);
  at.d[5] = within(at.d[2] / STEM_GRADIENT * OWN_STRIDE_W + element / OWN_IC % OWN_STRIDE_W, OWN_TAPS_W);
  at.d[2] = element % OWN_IC;
#endif
  return exists;
}
