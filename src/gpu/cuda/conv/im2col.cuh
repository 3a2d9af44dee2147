// TMA gathers the windows of a convolution (im2col), with zeros for padding and tails.
#pragma once
#include "gpu/cuda/ptx/tma.cuh"

// The map has the dimensions channels, W, H, D and N. `corner` is that of the first window, and d, h, w lie within it.
template <class To>
FUNC void load_windows(To to, const TensorMap& map, Position corner, u32 channel, u32 d, u32 h, u32 w) {
  load_patches<SPATIAL>(to, map,
                        {int(corner.d[1] + channel), int(corner.d[4]), int(corner.d[3]), int(corner.d[2]),
                         int(corner.d[0]), (unsigned short)w, (unsigned short)h, (unsigned short)d});
}

template <class To>
FUNC void load_tap(To to, const TensorMap& map, Position corner, u32 channel, u32 tap) {
  load_windows(to, map, corner, channel, tap_d(tap) * STEP_D, tap_h(tap) * STEP_H, tap_w(tap) * STEP_W);
}
