// Group normalization, forward or BACKWARD. A plane is one channel of one image. STEP selects one of four kernels:
//
// - sum_planes leaves a Partial for each split of each plane.
// - join_groups merges those of a group, and leaves the coefficients of its planes.
// - sum_gradients merges those of a channel into diff_scale and diff_shift.
// - apply passes over the tensors again.

#include "gpu/common/codegen/prefetch.h"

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
  const float share = b.count * quick_inverse(both.count);
  both.first = a.first + distance * share;
  both.second += distance * distance * a.count * share;
  return both;
}

#include "gpu/common/reduce/folding.h"
#include "gpu/common/reduce/lanes.h"

// Gives each of `lanes` neighbouring threads the merged Partial of them all. `smem` has 2 * LANES_SMEM floats.
FUNC Partial merge_neighbours(IN_SHARED float* smem, Partial own, const int lanes) {
  IN_SHARED float* other = smem + LANES_SMEM;
  Partial all = {0, 0, 0};
  if (BACKWARD) {
    all.first = combine_lanes(smem, own.first, lanes, REDUCE_SUM);
    all.second = combine_lanes(other, own.second, lanes, REDUCE_SUM);
    return all;
  }
  all.count = combine_lanes(smem, own.count, lanes, REDUCE_SUM);
  const float share = own.count == 0 ? 0 : own.count / all.count;
  const float rough_mean = combine_lanes(other, share * own.first, lanes, REDUCE_SUM);
  // The distances from that mean correct its rounding error.
  const float distance = own.count == 0 ? 0 : own.first - rough_mean;
  const float excess = combine_lanes(smem, share * distance, lanes, REDUCE_SUM);
  all.first = rough_mean + excess;
  all.second =
      combine_lanes(other, own.second + own.count * (distance - excess) * (distance - excess), lanes, REDUCE_SUM);
  return all;
}

// A result is (x - mean) * gain + offset, and backward also + dy * weight. Each of these coefficients has an array, in
// which a vector's planes are neighbours.
enum { MEAN, GAIN, OFFSET, WEIGHT };
#define COEFFICIENT(kind, plane) (ADDRESS(float, coefficients) + (kind) * (s64)sizes.coefficient_pitch + (plane))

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

// The lanes of a place are not neighbours if a vector has several planes. They then pass this many through shared
// memory at once, and one thread merges each plane.
#define PASSED (OWN < 8 ? OWN : 8)

KERNEL(THREADS) sum_planes(PARAMETERS) {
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
  }

  GLOBAL Partial* parts = ADDRESS(Partial, parts) + (s64)plane * sizes.splits.value + share.split;
#if FOLDS_VECTORS
  SHARED float smem[2 * LANES_SMEM];
  const Partial all = merge_neighbours(smem, own[0], LANES);
  if (is_real && own_lane() == 0) parts[0] = all;
#else
  SHARED Partial smem[PASSED][THREADS];
  UNROLL
  for (int first = 0; first < OWN; first += PASSED) {
    if (first > 0) group_barrier();
    UNROLL
    for (int i = 0; i < PASSED; ++i) smem[i][local_id()] = own[first + i];
    group_barrier();
    for (int i = own_lane(); is_real && i < PASSED; i += LANES) {
      Partial all = {0, 0, 0};
#pragma unroll 8
      for (int lane = 0; lane < LANES; ++lane) all = merged(all, smem[i][lane * PLACES + local_id() % PLACES]);
      parts[(s64)(first + i) * sizes.splits.value] = all;
    }
  }
#endif
}

#elif STEP == JOIN_GROUPS

// The kernel's time is the latency of its loads, so those of this many parts are issued together.
#define PARTS_AT_ONCE 8

#define SCALE_OF(plane) (HAS_SCALE ? ADDRESS(float, scale)[(plane) % sizes.channels] : 1)

KERNEL(THREADS) join_groups(PARAMETERS) {
  SHARED float smem[2 * LANES_SMEM];
  const index_t planes = sizes.group_channels.value;
  const index_t first_plane = group_id() * planes;
  const index_t count = GLOBAL_STATS ? 0 : planes * (index_t)sizes.splits.value;
  const index_t own_channel = (first_plane + local_id()) % sizes.channels;
  if (HAS_SCALE) prefetch_to_l2(ADDRESS(float, scale) + own_channel);
  if (HAS_SHIFT) prefetch_to_l2(ADDRESS(float, shift) + own_channel);
  admit_next_and_await_previous();
  const Partial none = {0, 0, 0};
  Partial all = none;
  for (index_t first = local_id(); first < count; first += PARTS_AT_ONCE * THREADS) {
    Partial some[PARTS_AT_ONCE];
    UNROLL
    for (int i = 0; i < PARTS_AT_ONCE; ++i) {
      const index_t n = first + i * THREADS;
      some[i] = n < count ? ADDRESS(Partial, parts)[(s64)first_plane * sizes.splits.value + n] : none;
      const float scale = BACKWARD && n < count ? SCALE_OF(first_plane + (index_t)quotient(n, sizes.splits)) : 1;
      some[i].first *= scale;
      some[i].second *= scale;
    }
    UNROLL
    for (int i = 0; i < PARTS_AT_ONCE; ++i) all = merged(all, some[i]);
  }
  all = merge_neighbours(smem, all, THREADS);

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
    const float shift = HAS_SHIFT && !BACKWARD ? ADDRESS(float, shift)[plane % sizes.channels] : 0;
    *COEFFICIENT(MEAN, plane) = mean;
    *COEFFICIENT(GAIN, plane) = BACKWARD ? -all.second / members * norm * norm * norm : gain;
    *COEFFICIENT(OFFSET, plane) = BACKWARD ? -all.first / members * norm : shift;
    if (BACKWARD) *COEFFICIENT(WEIGHT, plane) = gain;
  }
}

#elif STEP == SUM_GRADIENTS

// A group takes one channel.
KERNEL(THREADS) sum_gradients(PARAMETERS) {
  SHARED float smem[2 * LANES_SMEM];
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
  all = merge_neighbours(smem, all, THREADS);
  if (HAS_DIFF_SHIFT && local_id() == 0) ADDRESS(float, diff_shift)[group_id()] = all.first;
  if (HAS_DIFF_SCALE && local_id() == 0) ADDRESS(float, diff_scale)[group_id()] = all.second;
}

#else

KERNEL_SHARING(THREADS, APPLYING_GROUPS) apply(PARAMETERS EPILOGUE_PARAMETERS) {
  const Share share = own_share(sizes);
  Share reading = share;
  const bool is_real = share.exists && !is_padding(share.at);
  if (!is_real) reading.end = 0;
  await_previous_kernel();
  float own[WEIGHT + 1][OWN];
  UNROLL
  for (int kind = 0; kind < WEIGHT + BACKWARD; ++kind) {
    UNROLL
    for (int i = 0; i < OWN; i += 4)
      load_f32(own[kind] + i, COEFFICIENT(kind, is_real ? plane_of(sizes, share.at) + i : 0), min(OWN, 4));
  }

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  // It goes backwards, because the cache still holds what sum_planes read last.
  const index_t last_term = share.first + (share.end - share.first - 1) / (AT_ONCE * LANES) * (AT_ONCE * LANES);
  for (index_t term = last_term; term >= share.first; term -= AT_ONCE * LANES) {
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
        const int c = i % OWN;
        const float offset = BACKWARD ? dy[i] * own[WEIGHT][c] + own[OFFSET][c] : own[OFFSET][c];
        x[i] = is_real ? (x[i] - own[MEAN][c]) * own[GAIN][c] + offset : 0;
      }
      if (is_real) apply_epilogue(&epilogue, x, at, 0);
      STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, VEC);
    }
  }
}

#endif
