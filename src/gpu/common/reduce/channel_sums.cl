// Computes each group's part {2, channels} of two sums over each channel. BACKWARD they are those of the gradient, and
// of the gradient times (input - mean). Otherwise they are those of (src - pivot) and its square.
//
// The pivot is 0 unless CENTRED. Then it comes from a few samples, so that a mean far from 0 costs the variance no
// digits, and the first group of a column stores it after the last part.
#include "gpu/common/reduce/channels.h"
#include "gpu/common/reduce/lanes.h"

#define SAMPLES 4

// Returns the samples' mean, rounded to about an eighth of their spread. Finer digits would be in every difference from
// it, and so would round every step of a sum the same way.
FUNC float pivot_of(const float* x) {
  const float spread = fabs(x[0] - x[1]) + fabs(x[1] - x[2]) + fabs(x[2] - x[3]);
  const float coarse = fmin(spread * (1 << 19), 1e37f);
  return ((x[0] + x[1]) / 4 + (x[2] + x[3]) / 4 + coarse) - coarse;
}

KERNEL(THREADS) channel_sums(NORMALIZATION_PARAMETERS) {
  SHARED float smem[2 * OWN][THREADS];
  const ColumnMap map = {LANES, PLACES, (u32)sizes.columns, (u32)sizes.height};
  const index_t channel = channel_vector_of(map, group_id(), local_id()) * OWN;
  const uindex_t end = channel < sizes.channels ? sizes.count : 0;
  await_previous_kernel();

  float samples[OWN][SAMPLES];
  float x[VEC];
  UNROLL
  for (int n = 0; n < (CENTRED ? SAMPLES : 0); ++n) {
    const Position at = moved(position_of(end / 16 * (4 * n + 1) + end / 37), 1, channel);
    UNPACK(SRC_T, x, FETCH_VEC(SRC_T, src, end > 0, at), VEC);
    UNROLL
    for (int i = 0; i < OWN; ++i) samples[i][n] = x[i];
  }
  float pivot[OWN];
  UNROLL
  for (int i = 0; i < OWN; ++i)
    pivot[i] = CENTRED ? pivot_of(samples[i]) : BACKWARD && end > 0 ? GIVEN_MEAN(channel_at(channel + i)) : 0;

  float sum[2 * OWN] = {0};
  DECLARE_TOTALS(totals, LONG_SUMS * 2 * OWN);
  u32 steps = 0;
  NO_UNROLL
  for (uindex_t n = first_patch(map, group_id(), local_id()); n < end;) {
    Fetched fetched[AT_ONCE];
    bool exists[AT_ONCE];
    UNROLL
    for (int v = 0; v < AT_ONCE; ++v, n = next_patch(map, n)) {
      const Position at = moved(position_of(n), 1, channel);
      exists[v] = n < end;
      FETCH(fetched[v], exists[v], at);
    }
    UNROLL
    for (int v = 0; v < AT_ONCE; ++v) {
      float y[VEC];
      unpack_masked(x, &fetched[v]);
#if BACKWARD
      UNPACK(INPUT_T, y, fetched[v].input, VEC);
#endif
      UNROLL
      for (int i = 0; i < VEC; ++i) {
        const float centred = exists[v] ? (BACKWARD ? y[i] : x[i]) - pivot[i % OWN] : 0;
        sum[i % OWN] += BACKWARD ? x[i] : centred;
        sum[OWN + i % OWN] += centred * (BACKWARD ? x[i] : centred);
      }
    }
    carry_if_due(totals, sum, LONG_SUMS * 2 * OWN, steps++, AT_ONCE * VEC / OWN);
  }
  add_totals(totals, sum, LONG_SUMS * 2 * OWN);

  UNROLL
  for (int i = 0; i < 2 * OWN; ++i) smem[i][local_id()] = sum[i];
  group_barrier();
  GLOBAL float* part = ADDRESS(float, sums) + place_in_column(map, group_id()) * (2 * (s64)sizes.channels);
  for (u32 n = local_id(); n < 2 * OWN * LANES; n += THREADS) {
    const u32 which = n / (OWN * LANES);
    const u32 lane = n / OWN % LANES;
    const index_t c = channel_vector_of(map, group_id(), lane) * OWN + n % OWN;
    if (c < sizes.channels)
      part[which * sizes.channels + c] = combine_in_smem(&smem[which * OWN + n % OWN][lane], PLACES, LANES, REDUCE_SUM);
  }
  if (CENTRED && place_in_column(map, group_id()) == 0 && local_id() < LANES && channel < sizes.channels) {
    UNROLL
    for (int i = 0; i < OWN; ++i) part[map.height * (2 * (s64)sizes.channels) + channel + i] = pivot[i];
  }
}
