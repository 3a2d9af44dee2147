// Layer and RMS normalization, forward and BACKWARD.
#include "gpu/common/codegen/prefetch.h"
#include "gpu/common/reduce/normalization.h"
#include "gpu/common/reduce/rows.h"

// Reads a chunk of scale or shift, whose type may be wider than src's.
#define READ_CHANNELS(T, x, name, row, c)                                                            \
  UNROLL                                                                                             \
  for (int i = 0; i < VEC; i += CHANNEL_VEC)                                                         \
  UNPACK(T, x + i,                                                                                   \
         load_pack_if(is_below(row, c, row.length), ADDRESS(T, name) + chunk_at(row, c).d[AXIS] + i, \
                      CHANNEL_VEC * sizeof(T)),                                                      \
         CHANNEL_VEC)

#ifdef SCALE_T
#define READ_SCALES(x, row, c) READ_CHANNELS(SCALE_T, x, scale, row, c)
#else
#define READ_SCALES(x, row, c) \
  UNROLL                       \
  for (int i = 0; i < VEC; ++i) x[i] = 1
#endif

#if !BACKWARD
#ifdef SHIFT_T
#define READ_SHIFTS(x, row, c) READ_CHANNELS(SHIFT_T, x, shift, row, c)
#else
#define READ_SHIFTS(x, row, c) \
  UNROLL                       \
  for (int i = 0; i < VEC; ++i) x[i] = 0
#endif

// With FEW_ROWS the kernel's time is the latency of its loads. So scale and shift are drawn into the cache while the
// previous kernel runs, and are read together with the row.
KERNEL(THREADS) layer_normalization(NORMALIZATION_PARAMETERS EPILOGUE_PARAMETERS) {
  SHARED float smem[2][LANES_SMEM];
  const Row row = row_at(sizes, group_id());
  if (FEW_ROWS) EACH_CHUNK(c) {
      if (!has_chunk(row, c)) continue;
#ifdef SCALE_T
      prefetch_to_l2(ADDRESS(SCALE_T, scale) + chunk_at(row, c).d[AXIS]);
#endif
#ifdef SHIFT_T
      prefetch_to_l2(ADDRESS(SHIFT_T, shift) + chunk_at(row, c).d[AXIS]);
#endif
    }
  admit_next_and_await_previous();
  KEEP_ROW(SRC_T, src, row);
  float scales[KEPT][VEC];
  float shifts[KEPT][VEC];
  if (FEW_ROWS) EACH_CHUNK(c) {
      READ_SCALES(scales[c], row, c);
      READ_SHIFTS(shifts[c], row, c);
    }
  float x[VEC];
  float mean = 0;
  float variance = 0;

#if GLOBAL_STATS
  if (row.is_real) mean = GIVEN_MEAN(row.first), variance = VALUE_AT(f32, variance, row.first);
#else
  if (!IS_RMS) {
    BEGIN_ROW_SUMS(plain, 1);
    EACH_CHUNK(c) {
      READ_CHUNK(SRC_T, x, src, row, c);
      UNROLL
      for (int i = 0; i < VEC; ++i) plain[0] += x[i];
      CARRY_ROW_SUMS(plain, 1, c);
    }
    END_ROW_SUMS(plain, 1);
    mean = combine_lanes(smem[0], plain[0], LANES, REDUCE_SUM) / sizes.length;
  }
  // The second pass sums the squares of the distances from that mean, and also the distances. Those correct its
  // rounding error, which a row of nearly equal values would otherwise magnify.
  BEGIN_ROW_SUMS(centred, 2);
  EACH_CHUNK(c) {
    READ_CHUNK(SRC_T, x, src, row, c);
    UNROLL
    for (int i = 0; i < VEC; ++i) {
      const float distance = is_below(row, c, row.length) ? x[i] - mean : 0;
      centred[0] += distance * distance;
      centred[1] += distance;
    }
    CARRY_ROW_SUMS(centred, 2, c);
  }
  END_ROW_SUMS(centred, 2);
  variance = combine_lanes(smem[1], centred[0], LANES, REDUCE_SUM) / sizes.length;
  if (!IS_RMS) {
    const float excess = combine_lanes(smem[0], centred[1], LANES, REDUCE_SUM) / sizes.length;
    if (variance < INFINITY) mean += excess, variance = rectify(variance - excess * excess);
  }
  if (row.is_real && local_id() % LANES == 0) {
#ifdef MEAN_T
    ADDRESS(f32, mean)[mean_offset(row.first)] = mean;
#endif
#ifdef VARIANCE_T
    ADDRESS(f32, variance)[variance_offset(row.first)] = variance;
#endif
  }
#endif

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  const float norm = inverse_root(variance, epsilon);
  EACH_CHUNK(c) {
    const int kept = FEW_ROWS ? c : 0;
    READ_CHUNK(SRC_T, x, src, row, c);
    if (!FEW_ROWS) {
      READ_SCALES(scales[0], row, c);
      READ_SHIFTS(shifts[0], row, c);
    }
    UNROLL
    for (int i = 0; i < VEC; ++i) x[i] = (x[i] - mean) * norm * scales[kept][i] + shifts[kept][i];
    finish_chunk(&epilogue, ADDRESS(DST_T, dst), row, c, x);
  }
}

#else
// With CHANNEL_SUMS, a thread also sums the gradients of shift and scale over all the rows that it takes. They become a
// part {2, length} of `sums` for each group, or if the row is too long for registers, for each row of a group.
#define ROWS (THREADS / LANES)
#define OWN_TOTALS (LONG_SUMS * IN_REGISTERS * 2 * KEPT * VEC)

FUNC void store_own_sums(GLOBAL float* part, IN_SHARED float* smem, Row row, index_t c, const float* x) {
  if (ROWS > 1) {
    group_barrier();
    UNROLL
    for (int i = 0; i < VEC; ++i) smem[i * THREADS + local_id()] = x[i];
    group_barrier();
  }
  if (local_id() >= LANES || !is_below(row, c, row.length)) return;
  float total[VEC];
  UNROLL
  for (int i = 0; i < VEC; ++i)
    total[i] = ROWS > 1 ? combine_in_smem(smem + i * THREADS + local_id(), ROWS, LANES, REDUCE_SUM) : x[i];
  UNROLL
  for (int i = 0; i < VEC; i += 4) store_f32(part + chunk_at(row, c).d[AXIS] + i, total + i, min(VEC, 4));
}

// A row is on its way while the one before it is worked on.
typedef struct {
  Pack src[KEPT], input[KEPT];
  float mean, variance;
} Coming;
#define FETCH_COMING(to, from)                                            \
  do {                                                                    \
    const Row next = from;                                                \
    FETCH_ROW(SRC_T, to.src, src, next);                                  \
    FETCH_ROW(INPUT_T, to.input, input, next);                            \
    to.mean = next.is_real ? GIVEN_MEAN(next.first) : 0;                  \
    to.variance = next.is_real ? VALUE_AT(f32, variance, next.first) : 1; \
  } while (0)

// sizes.groups groups share the sets of rows. Without CHANNEL_SUMS each has one.
KERNEL(THREADS) layer_normalization(NORMALIZATION_PARAMETERS EPILOGUE_PARAMETERS) {
  SHARED float smem[2][LANES_SMEM];
  SHARED float sums_smem[CHANNEL_SUMS && IN_REGISTERS && ROWS > 1 ? VEC * THREADS : 1];
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  GLOBAL float* part = ADDRESS(float, sums) +
                       (IN_REGISTERS ? group_id() : group_id() * ROWS + local_id() / LANES) * (2 * (s64)sizes.length);
  float own_sums[2][KEPT][VEC] = {{{0}}};
  DECLARE_TOTALS(own_totals, OWN_TOTALS);
  u32 sets_done = 0;
  await_previous_kernel();

  Coming coming;
  FETCH_COMING(coming, row_at(sizes, group_id()));
  NO_UNROLL
  for (u64 set = group_id(); set * ROWS < (u64)sizes.rows && (CHANNEL_SUMS || set == group_id()); set += sizes.groups) {
    const Row row = row_at(sizes, set);
    const Coming own = coming;
    if (CHANNEL_SUMS) FETCH_COMING(coming, row_at(sizes, set + sizes.groups));
    const Pack* src_kept = own.src;
    const Pack* input_kept = own.input;
    const float mean = own.mean;
    const float norm = inverse_root(own.variance, epsilon);
    float gradient[VEC];
    float x[VEC];
    float scales[VEC];

    // These sums are what flows back through the mean and through the variance.
    BEGIN_ROW_SUMS(flows, 2);
    EACH_CHUNK(c) {
      READ_CHUNK(SRC_T, gradient, src, row, c);
      READ_CHUNK(INPUT_T, x, input, row, c);
      READ_SCALES(scales, row, c);
      UNROLL
      for (int i = 0; i < VEC; ++i) {
        const float weighted = is_below(row, c, row.length) ? gradient[i] * ((x[i] - mean) * norm) : 0;
        flows[0] += gradient[i] * scales[i];
        flows[1] += weighted * scales[i];
        if (IN_REGISTERS) {
          own_sums[0][c % KEPT][i] += gradient[i];
          own_sums[1][c % KEPT][i] += weighted;
        } else if (CHANNEL_SUMS && is_below(row, c, row.length)) {
          GLOBAL float* sum = part + chunk_at(row, c).d[AXIS] + i;
          sum[0] = (set == group_id() ? 0 : sum[0]) + gradient[i];
          sum[sizes.length] = (set == group_id() ? 0 : sum[sizes.length]) + weighted;
        }
      }
      CARRY_ROW_SUMS(flows, 2, c);
    }
    END_ROW_SUMS(flows, 2);
    carry_if_due(own_totals, &own_sums[0][0][0], OWN_TOTALS, sets_done++, 1);
    const float level = GLOBAL_STATS ? 0 : combine_lanes(smem[0], flows[0], LANES, REDUCE_SUM) * (1.0f / sizes.length);
    const float tilt = GLOBAL_STATS ? 0 : combine_lanes(smem[1], flows[1], LANES, REDUCE_SUM) * (1.0f / sizes.length);

    EACH_CHUNK(c) {
      READ_CHUNK(SRC_T, gradient, src, row, c);
      READ_CHUNK(INPUT_T, x, input, row, c);
      READ_SCALES(scales, row, c);
      UNROLL
      for (int i = 0; i < VEC; ++i) {
        const float scaled = gradient[i] * scales[i];
        x[i] = (GLOBAL_STATS ? scaled : scaled - (IS_RMS ? 0 : level) - tilt * ((x[i] - mean) * norm)) * norm;
      }
      finish_chunk(&epilogue, ADDRESS(DST_T, dst), row, c, x);
    }
  }

#if CHANNEL_SUMS && IN_REGISTERS
  add_totals(own_totals, &own_sums[0][0][0], OWN_TOTALS);
  UNROLL
  for (int n = 0; n < 2 * CHUNKS; ++n) {
    store_own_sums(part + n / CHUNKS * sizes.length, sums_smem, row_at(sizes, 0), n % CHUNKS,
                   own_sums[n / CHUNKS][n % CHUNKS]);
  }
#endif
}
#endif
