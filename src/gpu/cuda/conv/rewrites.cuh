// A kernel may compute another convolution than the user's, which suits it better; conv_rewrites.hpp explains them. The
// user's has the constants that start with OWN_, and the sizes that start with own_. Rewrites are for few channels,
// which decide their shape, so those are among the constants.
#pragma once

// Maps a position in the rewritten result to the user's result, and tells whether it has one there. If it has none,
// `at` is still left in bounds.
FUNC bool to_user_position(const Sizes& sizes, Position& at) {
  bool exists = true;
  [[maybe_unused]] const auto within = [&](index_t index, index_t size) {
    exists = exists && index < size;
    return index < size ? index : 0;
  };
#if defined(SHIFTED_TAPS)
  at.d[4] = within(at.d[4], sizes.unshifted_out_W);
#endif
#if defined(PHASES_AS_CHANNELS)
  const u32 phase = at.d[1] / OWN_IC;
  at.d[1] %= OWN_IC;
  at.d[2] = within(at.d[2] * OWN_STRIDE_D + phase / (OWN_STRIDE_W * OWN_STRIDE_H), sizes.own_in_D);
  at.d[3] = within(at.d[3] * OWN_STRIDE_H + phase / OWN_STRIDE_W % OWN_STRIDE_H, sizes.own_in_H);
  at.d[4] = within(at.d[4] * OWN_STRIDE_W + phase % OWN_STRIDE_W, sizes.own_in_W);
#elif defined(MERGED_GRADIENT)
  const u32 part = at.d[1] / OWN_OC;
  exists = at.d[2] / OWN_IC == part;
  at.d[0] = at.d[0] * MERGED_GRADIENT + part;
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
