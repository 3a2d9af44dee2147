// Group normalization, forward or BACKWARD. A plane is one channel of one image. STEP selects one of four kernels:
//
// - sum_planes leaves a Partial for each split of each plane.
// - join_groups merges those of a group, and leaves the Coefficients of its planes.
// - sum_gradients merges those of a channel into diff_scale and diff_shift.
// - apply passes over the tensors again.

// Forward, `first` is the mean of `count` values, and `second` the sum of their squared distances from it. Merging
// those keeps the variance accurate, however far the mean is from 0. Backward, they are the sums of dy and of dy * (x -
// mean).
typedef struct {
  float count, first, second;
} Partial;

FUNC Partial merged(Partial a, Partial b) {
  Partial both = {a.count + b.count, a.first + b.first, a.second + b.second};
  if (BACKWARD || a.count == 0 || b.count == 0) return both;
  const float distance = b.first - a.first;
  const float share = b.count / both.count;
  both.first = a.first + distance * share;
  both.second += distance * distance * a.count * share;
  return both;
}

#include "gpu/common/reduce/folding.h"

// A result is (x - mean) * gain + offset, and backward also + dy * weight.
typedef struct {
  float mean, gain, offset, weight;
} Coefficients;

#define PARAMETERS                                                                                               \
  const Sizes sizes, BUFFER(src), BUFFER(dst), BUFFER(input), BUFFER(mean), BUFFER(variance), BUFFER(scale),     \
      BUFFER(shift), BUFFER(diff_scale), BUFFER(diff_shift), BUFFER(parts), BUFFER(coefficients), float epsilon, \
      float members

FUNC index_t plane_of(const Sizes sizes, Position at) { return at.d[0] * sizes.channels + at.d[1]; }

// Each fetched vector becomes x, and backward also dy.
#if BACKWARD
#define FETCH_BOTH(share, term)                    \
  FETCH_TERMS(inputs, INPUT_T, input, share, term) \
  FETCH_TERMS(gradients, SRC_T, src, share, term)
#define UNPACK_BOTH(v) UNPACK(INPUT_T, x, inputs[v], VEC), UNPACK(SRC_T, dy, gradients[v], VEC)
#else
#define FETCH_BOTH(share, term) FETCH_TERMS(inputs, SRC_T, src, share, term)
#define UNPACK_BOTH(v) UNPACK(SRC_T, x, inputs[v], VEC)
#endif

#if STEP == SUM_PLANES

KERNEL(THREADS) sum_planes(PARAMETERS) {
  SHARED Partial smem[THREADS];
  Share share = own_share(sizes);
  const bool is_real = share.exists && !is_padding(share.at);
  if (!is_real) share.end = 0;
  const index_t plane = plane_of(sizes, share.at);
  await_previous_kernel();

  // Forward, a thread sums the distances from its own first value.
  float pivots[OWN];
  Partial own[OWN];
  UNROLL
  for (int i = 0; i < OWN; ++i) {
    pivots[i] = BACKWARD && is_real ? ADDRESS(float, mean)[quotient(plane + i, sizes.group_channels)] : 0;
    own[i].count = own[i].first = own[i].second = 0;
  }
  for (index_t term = share.first; term < share.end; term += AT_ONCE * LANES) {
    FETCH_BOTH(share, term)
    UNROLL
    for (int v = 0; v < AT_ONCE; ++v) {
      if (term + v * LANES >= share.end) continue;
      float x[VEC];
      float dy[VEC];
      UNPACK_BOTH(v);
      UNROLL
      for (int i = 0; i < VEC; ++i) {
        if (!BACKWARD && v == 0 && i < OWN && term == share.first) pivots[i % OWN] = x[i];
        const float distance = x[i] - pivots[i % OWN];
        own[i % OWN].first += BACKWARD ? dy[i] : distance;
        own[i % OWN].second += distance * (BACKWARD ? dy[i] : distance);
      }
    }
  }
  const float count = (float)((max(share.end - share.first, (index_t)0) + LANES - 1) / LANES) * (VEC / OWN);
  UNROLL
  for (int i = 0; i < OWN; ++i) {
    own[i].count = count;
    if (!BACKWARD && count > 0) {
      const float excess = own[i].first / count;
      own[i].second = rectify(own[i].second - excess * own[i].first);
      own[i].first = pivots[i] + excess;
    }
    own[i] = merge_lanes(smem, own[i]);
    if (is_real && own_lane() == 0)
      ADDRESS(Partial, parts)[(s64)(plane + i) * sizes.splits.value + share.split] = own[i];
  }
}

#elif STEP == JOIN_GROUPS

#define SCALE_OF(plane) (HAS_SCALE ? ADDRESS(float, scale)[(plane) % sizes.channels] : 1)

KERNEL(THREADS) join_groups(PARAMETERS) {
  SHARED Partial smem[THREADS];
  const index_t planes = sizes.group_channels.value;
  const index_t first_plane = group_id() * planes;
  await_previous_kernel();
  Partial all = {0, 0, 0};
  for (index_t n = local_id(); !GLOBAL_STATS && n < planes * (index_t)sizes.splits.value; n += THREADS) {
    Partial part = ADDRESS(Partial, parts)[(s64)first_plane * sizes.splits.value + n];
    const float scale = BACKWARD ? SCALE_OF(first_plane + (index_t)quotient(n, sizes.splits)) : 1;
    part.first *= scale;
    part.second *= scale;
    all = merged(all, part);
  }
  all = merge_threads(smem, all, local_id(), THREADS, 1);

  const bool is_given = BACKWARD || GLOBAL_STATS;
  const float mean = is_given ? ADDRESS(float, mean)[group_id()] : all.first;
  const float variance = is_given ? ADDRESS(float, variance)[group_id()] : all.second / members;
  if (!is_given && HAS_STATISTICS && local_id() == 0) {
    ADDRESS(float, mean)[group_id()] = mean;
    ADDRESS(float, variance)[group_id()] = variance;
  }
  const float norm = rsqrt(variance + epsilon);
  for (index_t plane = first_plane + local_id(); plane < first_plane + planes; plane += THREADS) {
    const float gain = SCALE_OF(plane) * norm;
    const Coefficients forward = {mean, gain, HAS_SHIFT ? ADDRESS(float, shift)[plane % sizes.channels] : 0, 0};
    const Coefficients backward = {mean, -all.second / members * norm * norm * norm, -all.first / members * norm, gain};
    ADDRESS(Coefficients, coefficients)[plane] = BACKWARD ? backward : forward;
  }
}

#elif STEP == SUM_GRADIENTS

// A group takes one channel.
KERNEL(THREADS) sum_gradients(PARAMETERS) {
  SHARED Partial smem[THREADS];
  await_previous_kernel();
  Partial all = {0, 0, 0};
  for (index_t n = local_id(); n < sizes.images * (index_t)sizes.splits.value; n += THREADS) {
    uindex_t image = n;
    const index_t split = take_digit(&image, sizes.splits);
    const index_t plane = image * sizes.channels + group_id();
    Partial part = ADDRESS(Partial, parts)[(s64)plane * sizes.splits.value + split];
    part.second *= rsqrt(ADDRESS(float, variance)[quotient(plane, sizes.group_channels)] + epsilon);
    all = merged(all, part);
  }
  all = merge_threads(smem, all, local_id(), THREADS, 1);
  if (HAS_DIFF_SHIFT && local_id() == 0) ADDRESS(float, diff_shift)[group_id()] = all.first;
  if (HAS_DIFF_SCALE && local_id() == 0) ADDRESS(float, diff_scale)[group_id()] = all.second;
}

#else

KERNEL(THREADS) apply(PARAMETERS EPILOGUE_PARAMETERS) {
  const Share share = own_share(sizes);
  Share reading = share;
  const bool is_real = share.exists && !is_padding(share.at);
  if (!is_real) reading.end = 0;
  await_previous_kernel();
  Coefficients own[OWN];
  UNROLL
  for (int i = 0; i < OWN; ++i)
    own[i] = ADDRESS(Coefficients, coefficients)[is_real ? plane_of(sizes, share.at) + i : 0];

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  for (index_t term = share.first; term < share.end; term += AT_ONCE * LANES) {
    FETCH_BOTH(reading, term)
    UNROLL
    for (int v = 0; v < AT_ONCE; ++v) {
      if (term + v * LANES >= share.end) continue;
      const Position at = term_at(&share, term + v * LANES);
      float x[VEC];
      float dy[VEC];
      UNPACK_BOTH(v);
      UNROLL
      for (int i = 0; i < VEC; ++i) {
        const Coefficients c = own[i % OWN];
        x[i] = is_real ? (x[i] - c.mean) * c.gain + (BACKWARD ? dy[i] * c.weight + c.offset : c.offset) : 0;
      }
      if (is_real) apply_epilogue(&epilogue, x, at, 0);
      STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, VEC);
    }
  }
}

#endif
