// Finds the inputs that an output of resampling reads.
//
// Places are counted in units of 1 / (2 * outputs) of an input, so that they are whole numbers.
#pragma once

typedef struct {
  Divisor twice_inputs, twice_outputs;
} Scale;

// An output reads its low input with the weight 1 - share, and the next one with the weight `share`.
typedef struct {
  index_t low;
  float share;
} Taps;

FUNC Taps taps_of(Scale s, index_t output) {
  const index_t unit = s.twice_outputs.value;
  const index_t inputs = s.twice_inputs.value / 2;
  const index_t place = (2 * output + 1) * inputs;
  uindex_t low = LINEAR ? min(max(place - unit / 2, (index_t)0), (inputs - 1) * unit) : place;
  const index_t rest = take_digit(&low, s.twice_outputs);
  const Taps taps = {(index_t)low, LINEAR ? (float)rest * quick_inverse((float)unit) : 0};
  return taps;
}

#define SCALE_ALONG(x) \
  { sizes.twice_inputs_##x, sizes.twice_outputs_##x }
