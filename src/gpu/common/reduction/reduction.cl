// A reduction by the function FOLD. If WRITES_PARTS, each split leaves its results in `parts`. A second launch then
// READS_PARTS, and has the splits as its terms.

#include "gpu/common/reduce/folding.h"

FUNC float merged(float a, float b) { return FOLD(a, b); }

// Gives the first of LANES neighbouring threads the merged values of them all, in a fixed order.
FUNC float merge_neighbours(IN_SHARED float* smem, float own) {
  smem[local_id()] = own;
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
    group_barrier();
    if (own_lane() < distance) smem[local_id()] = merged(smem[local_id()], smem[local_id() + distance]);
  }
  return smem[local_id()];
}

// A thread folds this many fetches apart before it folds them into its total, which keeps a long sum accurate.
#define FETCHES_PER_BLOCK 32

FUNC float term_of(float x, float power, float factor) {
  return POWER == NO_POWER ? x * factor : POWER == 1 ? fabs(x) : POWER == 2 ? x * x : pow(fabs(x), power);
}

KERNEL(THREADS)
reduction(const Sizes sizes, BUFFER(src), BUFFER(parts), BUFFER(dst), float identity, float power,
          float factor EPILOGUE_PARAMETERS) {
  SHARED float smem[OWN][THREADS];
  Share share = own_share(sizes);
  if (is_padding(share.at)) share.end = 0;
  GLOBAL float* parts = ADDRESS(float, parts) + (s64)share.place * sizes.parts * OWN;
  await_previous_kernel();

  float totals[OWN];
  UNROLL
  for (int i = 0; i < OWN; ++i) totals[i] = identity;
  for (index_t term = share.first; term < share.end;) {
    float block[OWN];
    UNROLL
    for (int i = 0; i < OWN; ++i) block[i] = identity;
    for (int n = 0; n < FETCHES_PER_BLOCK && term < share.end; ++n, term += AT_ONCE * LANES) {
#if !READS_PARTS
      FETCH_TERMS(packs, SRC_T, src, share, term)
#endif
      UNROLL
      for (int v = 0; v < AT_ONCE; ++v) {
        if (term + v * LANES >= share.end) continue;
#if READS_PARTS
        UNROLL
        for (int i = 0; i < OWN; ++i) block[i] = merged(block[i], parts[(term + v * LANES) * OWN + i]);
#else
        float x[VEC];
        UNPACK(SRC_T, x, packs[v], VEC);
        UNROLL
        for (int i = 0; i < VEC; ++i) block[i % OWN] = merged(block[i % OWN], term_of(x[i], power, factor));
#endif
      }
    }
    UNROLL
    for (int i = 0; i < OWN; ++i) totals[i] = merged(totals[i], block[i]);
  }
  // The lanes of a place take its results in turn.
  if (FOLDS_VECTORS) totals[0] = merge_neighbours(smem[0], totals[0]);
  if (!FOLDS_VECTORS) {
    UNROLL
    for (int i = 0; i < OWN; ++i) smem[i][local_id()] = totals[i];
    group_barrier();
  }
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  NO_UNROLL
  for (int i = own_lane(); share.exists && i < OWN; i += LANES) {
    float total = FOLDS_VECTORS ? totals[0] : smem[i][local_id() % PLACES];
    for (int lane = 1; lane < LANES && !FOLDS_VECTORS; ++lane)
      total = merged(total, smem[i][lane * PLACES + local_id() % PLACES]);
    const Position at = moved(share.at, AXIS, i);
    if (WRITES_PARTS) {
      parts[share.split * OWN + i] = total;
      continue;
    }
    if (!is_padding(at)) apply_epilogue(&epilogue, &total, at, 0);
    ADDRESS(DST_T, dst)[dst_offset(at)] = NARROW(DST_T, is_padding(at) ? 0 : total);
  }
}
