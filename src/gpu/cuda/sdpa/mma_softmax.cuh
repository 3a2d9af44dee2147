// The scores of a warp of sdpa_mma.cu, and their online softmax.
#pragma once
#include "gpu/common/sdpa/forward_tile.h"
#include "gpu/cuda/sdpa/mma_layout.cuh"

using Scores = float[ROW_TILES][WARP_KEYS / 2];
using Sums = float[ROW_TILES][8 * ValuePanel::STEPS];

#define EACH_OWN_ROW(m, h)                   \
  UNROLL                                     \
  for (int m = 0; m < ROW_TILES; ++m) UNROLL \
  for (int h = 0; h < 2; ++h)

#ifdef MASK_T
// Rows and keys that do not exist read the last that do, so the loads need no predicates. The compiler then merges
// those of a mask that all rows share.
FUNC void apply_mask(float* scores, int h, const Head& head, index_t row, index_t first_key) {
  const Sizes sizes = head.sizes;
  const Position at = row_position(&head, min(row, head.query_span.length * (index_t)sizes.group.value - 1));
  UNROLL
  for (int i = 0; i < WARP_KEYS / 2; ++i) {
    if (i / 2 % 2 != h) continue;
    const index_t key = min(first_key + first_own_column() + column_of(i), head.key_span.length - 1);
    const float mask = WIDEN(MASK_T, ((const MASK_T*)head.mask)[mask_offset(moved(at, 3, key))]);
    scores[i] = MASK_IS_ADDED ? scores[i] + mask : mask != 0 ? scores[i] : -INFINITY;
  }
}
#endif

// Turns the dot products with the warp's keys, from `first_key` on, into scores. Every row of the warp sees the keys of
// `seen_by_all`.
FUNC void finish_scores(Scores& scores, const Head& head, index_t first_row, index_t first_key, Range seen_by_all,
                        const float* key_biases) {
  UNROLL
  for (int m = 0; m < ROW_TILES; ++m) {
    UNROLL
    for (int i = 0; i < WARP_KEYS / 2; ++i) {
      float& score = scores[m][i];
      if (SCALES_FIRST && !HAS_SOFT_CAP) score *= head.scale;
      if (HAS_SOFT_CAP) score = head.soft_cap * tanhf(score * (head.scale / head.soft_cap));
      if (HAS_PAGES) score += key_biases[first_own_column() + column_of(i)];
    }
  }
  const auto row_of = [&](int m, int h) { return first_row + 16 * m + 8 * h + (index_t)lane_id() / 4; };
#ifdef MASK_T
  EACH_OWN_ROW(m, h) apply_mask(scores[m], h, head, row_of(m, h), first_key);
#endif
  if (first_key + WARP_KEYS <= seen_by_all.end && (!HAS_WINDOW || first_key >= seen_by_all.begin)) return;
  EACH_OWN_ROW(m, h) {
    const Range seen = keys_of_rows(&head, row_of(m, h), 1);
    hide_outside<WARP_KEYS, HAS_WINDOW>(scores[m], h, seen.begin - first_key, seen.end - first_key);
  }
}

// The weight of a key is 2^(factor * (score - peak)). Any peak gives the same result as long as the weights neither
// overflow nor vanish, so the peaks rise only when a score passes its row's by more than SLACK. Most steps then need no
// shuffle, and leave the sums alone.
struct OnlineSoftmax {
  static constexpr float SLACK = 8;  // This counts powers of 2.
  // Beyond this, the rounding error of factor * peak is too large to go into an exponent.
  static constexpr float LARGEST_FUSED_OFFSET = 0x1p16f;

  float factor;
  float peak[ROW_TILES][2];
  float total[ROW_TILES][2];   // This covers the thread's own columns.
  bool has_huge_peak = false;  // It is the same across the warp.

  FUNC explicit OnlineSoftmax(float scale) : factor(SCALES_FIRST ? LOG2_E : scale * LOG2_E) {
    EACH_OWN_ROW(m, h) peak[m][h] = -INFINITY, total[m][h] = 0;
  }

  // A row that has seen no key has no peak yet.
  FUNC static float finite(float peak) { return peak == -INFINITY ? 0 : peak; }

  FUNC void raise_peaks(const float (&most)[ROW_TILES][2], Sums& sums) {
    bool is_huge = false;
    EACH_OWN_ROW(m, h) {
      const float raised = fmaxf(peak[m][h], quad_max(most[m][h]));
      const float correction = quick_exp2((peak[m][h] - finite(raised)) * factor);
      peak[m][h] = raised;
      is_huge |= fabsf(finite(raised) * factor) > LARGEST_FUSED_OFFSET;
      total[m][h] *= correction;
      UNROLL
      for (int i = 0; i < 8 * ValuePanel::STEPS; ++i) {
        if (i / 2 % 2 == h) sums[m][i] *= correction;
      }
    }
    has_huge_peak = __any_sync(~0u, is_huge);
  }

  // Makes the peaks fit these scores. If one is huge, it subtracts them from the scores here.
  FUNC void admit(Scores& scores, Sums& sums) {
    float most[ROW_TILES][2];
    bool passes_peak = false;
    EACH_OWN_ROW(m, h) {
      most[m][h] = own_max<WARP_KEYS>(scores[m], h);
      passes_peak |= (most[m][h] - peak[m][h]) * factor > SLACK;
    }
    if (__any_sync(~0u, passes_peak)) raise_peaks(most, sums);

    if (__builtin_expect(has_huge_peak, 0)) {
      UNROLL
      for (int m = 0; m < ROW_TILES; ++m) {
        UNROLL
        for (int i = 0; i < WARP_KEYS / 2; ++i) scores[m][i] -= finite(peak[m][i / 2 % 2]);
      }
    }
  }

  // Turns a thread's eight scores for 16 keys, in its tile m, into weights. Once rounded, those are a fragment of A.
  FUNC void weigh(u32 (&weights)[4], const float* scores, int m) {
    UNROLL
    for (int i = 0; i < 4; ++i) {
      const int h = i % 2;
      const float offset = has_huge_peak ? 0 : finite(peak[m][h]) * factor;
      const float low = quick_exp2(fmaf(scores[2 * i], factor, -offset));
      const float high = quick_exp2(fmaf(scores[2 * i + 1], factor, -offset));
      total[m][h] += low + high;
      weights[i] = pack_operands(low, high);
    }
  }
};
