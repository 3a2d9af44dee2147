// This file has what the depthwise kernels share. A thread takes VEC channels of a patch, which is STRIP outputs wide,
// and goes down it in iterations. An iteration reads STRIDE_H rows of src and completes UP_H rows of outputs; OPEN rows
// are under way.
//
// Output o reads src at (o * STRIDE + tap * STEP - PAD) / UP where that is whole. UP is the stride of backward data,
// whose taps are reversed, and otherwise 1. HELD_H rows of the filter are in registers: all, or one.
//
// The images' sizes are launch arguments. The channels are compiled in, because they decide the shape of a group, and
// because the pitches between pixels then become the immediate offsets of a row's loads and stores.
#include "gpu/common/codegen/window.h"
#include "gpu/common/reduce/column_map.h"

#define FLOOR_DIV(a, b) (((a) - ((a) < 0 ? (b)-1 : 0)) / (b))

// A strip reads SPAN pixels of src, which start LEAD past the strip's own position.
#define LEAD FLOOR_DIV(-PAD_W, UP_W)
#define REACH_W(j, tap) ((j)*STRIDE_W + (tap)*STEP_W - PAD_W - LEAD * UP_W)
#define SPAN (REACH_W(STRIP - 1, TAPS_W - 1) / UP_W + 1)

#define REACH_H ((HELD_H - 1) * STEP_H)
#define OPEN (REACH_H / STRIDE_H < UP_H ? UP_H : REACH_H / STRIDE_H + 1)
#define WARM_UP ((OPEN - 1) / UP_H)  // This many iterations feed a patch's first rows before its own begin.
// These are the first rows of src and of the outputs in iteration 0.
#define SRC_ROW_0 FLOOR_DIV(REACH_H - STRIDE_H + 1 - PAD_H, UP_H)
#define OUT_ROW_0 (SRC_ROW_0 * UP_H - (REACH_H - STRIDE_H + 1 - PAD_H))
#define ITERATIONS ((OUT_H - OUT_ROW_0 + UP_H - 1) / UP_H)
#define FIRST_ITERATION_IN_IMAGE FLOOR_DIV(-SRC_ROW_0, STRIDE_H)
#define END_ITERATION_IN_IMAGE FLOOR_DIV(IN_H - SRC_ROW_0 + STRIDE_H - 1, STRIDE_H)

typedef struct {
  Position at;  // This gives the image, channel, plane and first column.
  index_t first_iteration, end_iteration;
} Patch;

// sizes.bands patches of sizes.iterations iterations each lie below one another.
FUNC Patch patch_at(const Sizes sizes, uindex_t number, index_t channel) {
  Patch patch = {{{0, channel}}};
  patch.at.d[4] = take_digit(&number, sizes.strips) * STRIP;
  patch.first_iteration = take_digit(&number, sizes.bands) * sizes.iterations;
  patch.end_iteration = min(patch.first_iteration + sizes.iterations, (index_t)ITERATIONS);
  if (HAS_D) patch.at.d[2] = take_digit(&number, sizes.out_D);
  patch.at.d[0] = number;
  return patch;
}

// Returns the open row that row `a` of an iteration feeds through this row of the filter, or -1.
FUNC int open_row(const int a, const int tap) {
  const int distance = REACH_H - tap * STEP_H - (STRIDE_H - 1 - a);
  return distance >= 0 && distance % STRIDE_H == 0 ? distance / STRIDE_H : -1;
}

// Returns the pixel of the span that output `j` of a strip reads through this tap, or -1.
FUNC int span_pixel(const int j, const int tap) { return REACH_W(j, tap) % UP_W == 0 ? REACH_W(j, tap) / UP_W : -1; }

// These are the rows of src that a patch needs. `shift` is that of the filter's rows that are held.
typedef struct {
  index_t low, high;
} Rows;
FUNC Rows rows_under(const Sizes sizes, Patch patch, index_t shift) {
  const index_t low = UP_H > 1 ? patch.first_iteration - WARM_UP + SRC_ROW_0 : patch.first_iteration * STRIDE_H - PAD_H;
  const Rows rows = {max(low + shift, (index_t)0),
                     min(patch.end_iteration * STRIDE_H + SRC_ROW_0 + shift, (index_t)IN_H)};
  return rows;
}
FUNC bool has_row(Rows rows, index_t y) { return y >= rows.low && y < rows.high; }

// Fetches `count` pixels of a row of `width`, from `first` on, and zeros for those that are not there. They stay
// packed, so that nothing waits for them yet.
FUNC void fetch_pixels(Pack* pixels, GLOBAL const SRC_T* row, bool exists, index_t first, const int count,
                       index_t width, const s64 pitch) {
  row += first * pitch;
#if defined(__CUDACC_RTC__)
  // Unless the address is hidden like this, the compiler computes it again under each load's condition.
  asm("" : "+l"(row));
  __builtin_assume(__isGlobal(row));
#endif
  UNROLL
  for (int i = 0; i < count; ++i) {
    pixels[i] = load_pack_if(exists && (uindex_t)(first + i) < (uindex_t)width, row + i * pitch, VEC * sizeof(SRC_T));
  }
}

// Fetches the span of src under the strip at `at`, whose other coordinates are src's.
FUNC void fetch_span(const Sizes sizes, Pack* span, GLOBAL const SRC_T* src, Position at, bool exists) {
  const index_t first = at.d[4] / UP_W * STRIDE_W + LEAD;
  at.d[4] = 0;
  fetch_pixels(span, src + src_offset(at), exists, first, SPAN, IN_W, SRC_PITCH);
}

FUNC void widen_pixels(float* x, const Pack* pixels, const int count) {
  UNROLL
  for (int i = 0; i < count; ++i) UNPACK(SRC_T, x + i * VEC, pixels[i], VEC);
}
