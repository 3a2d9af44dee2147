// Copies an f32 image to [N][C][TAPS_W][H][pitch], where a row has the input that each output meets through that tap,
// or 0 in the padding. A thread takes VEC neighbouring outputs.
#include "gpu/common/codegen/window.h"

constexpr int VEC = 4;

KERNEL(THREADS) unfold_rows(const Sizes sizes, BUFFER(src), BUFFER(unfolded)) {
  uindex_t plane = global_id();
  const index_t first = take_digit(&plane, sizes.row_vectors) * VEC;
  const index_t row = take_digit(&plane, sizes.rows);
  uindex_t image = plane;
  const index_t channel = take_digit(&image, sizes.channels);
  await_previous_kernel();
  if (image >= sizes.images) return;

  float x[TAPS_W][VEC];
  UNROLL
  for (int n = 0; n < TAPS_W * VEC; ++n) {
    const Position at = {{index_t(image), channel, 0, row, (first + n % VEC) * STRIDE_W + n / VEC * STEP_W - PAD_W}};
    x[n / VEC][n % VEC] = uindex_t(at.d[4]) < IN_W ? ADDRESS(SRC_T, src)[src_offset(at)] : 0;
  }
  UNROLL
  for (int tap = 0; tap < TAPS_W; ++tap) {
    const s64 line = (s64(plane) * TAPS_W + tap) * IN_H + row;
    store_f32(ADDRESS(f32, unfolded) + line * sizes.row_vectors.value * VEC + first, x[tap], VEC);
  }
}
