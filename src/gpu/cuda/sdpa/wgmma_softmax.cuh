// The softmax of sdpa_wgmma.cu, which usually takes no maximum.
//
// The weight of a key is 2^(factor * score - offset). Any offset gives the same result as long as the weights neither
// overflow nor all vanish. A row's first offset comes from one of its scores, so they cannot all vanish. Each block is
// tried with the offsets as they are, and only if its weights come out too large does the warp take the maximum,
// rescale its sums and repeat the block.
#pragma once
#include "gpu/cuda/sdpa/wgmma_layout.cuh"

// An offset is set HEADROOM powers of 2 above a score. f16 has no range to spare for that, so it looks at more scores.
#define HEADROOM_bf16 40.f
#define HEADROOM_f16 0.f
#define LARGEST_PART_bf16 0x1p40f
#define LARGEST_PART_f16 0x1p15f
#define SAMPLED_KEYS_bf16 16
#define SAMPLED_KEYS_f16 64
constexpr float HEADROOM = JOIN(HEADROOM_, SRC_T);
constexpr float LARGEST_PART = JOIN(LARGEST_PART_, SRC_T);  // This bounds the sum of a thread's weights in a block.
constexpr int SAMPLED_KEYS = JOIN(SAMPLED_KEYS_, SRC_T);    // These give a row its first offset.
// Beyond this, a fused multiply-add would put the offset's own rounding error into the exponents.
constexpr float LARGEST_FUSED_OFFSET = 0x1p20f;
// A row that has seen no key has this offset.
constexpr float LOWEST_OFFSET = -0x1.fffffep127f;

constexpr int SUM_COLUMNS = chained_width(VALUE_SIZE);

struct Softmax {
  u32 weights[BLOCK_KEYS / 4];  // These are rounded and packed, as the A of the product with V.
  float offset[2];
  float total[2];  // This covers the thread's own columns.

  // Sets the weights to 2^exponent(score, row), and gives their sums.
  template <int KEYS, class Exponent>
  FUNC void exponentiate(const float* scores, float (&part)[2], Exponent exponent) {
    UNROLL
    for (int i = 0; i < KEYS / 4; ++i) {
      const int h = i % 2;
      const float low = quick_exp2(exponent(scores[2 * i], h));
      const float high = quick_exp2(exponent(scores[2 * i + 1], h));
      part[h] = i < 2 ? low + high : part[h] + low + high;
      weights[i] = pack_operands(low, high);
    }
  }

  template <int KEYS>
  FUNC static float offset_for(const float* scores, int h, float factor) {
    return __fmul_rn(quad_max(own_max<KEYS>(scores, h)), factor) + HEADROOM;
  }

  // Computes the weights of a block. `sums` must not be in use by wgmma.
  template <int KEYS, bool IS_FIRST>
  FUNC void weigh(const float* scores, float factor, float* sums) {
    if constexpr (IS_FIRST) {
      UNROLL
      for (int h = 0; h < 2; ++h) offset[h] = fmaxf(LOWEST_OFFSET, offset_for<SAMPLED_KEYS>(scores, h, factor));
    }
    float part[2];
    exponentiate<KEYS>(scores, part, [&](float score, int h) { return fmaf(score, factor, -offset[h]); });
    const bool is_fine =
        (part[0] + part[1] < LARGEST_PART) & (fmaxf(fabsf(offset[0]), fabsf(offset[1])) < LARGEST_FUSED_OFFSET);

    if (__builtin_expect(!__all_sync(~0u, is_fine), 0)) {
      float correction[2];
      UNROLL
      for (int h = 0; h < 2; ++h) {
        const float raised = fmaxf(offset[h], offset_for<KEYS>(scores, h, factor));
        correction[h] = quick_exp2(offset[h] - raised);
        offset[h] = raised;
      }
      if constexpr (!IS_FIRST) {
        total[0] *= correction[0], total[1] *= correction[1];
        UNROLL
        for (int i = 0; i < SUM_COLUMNS / 2; ++i) sums[i] *= correction[i / 2 % 2];
      }
      // The product is rounded as in offset_for, so the largest exponent is from -2 * HEADROOM to 0 for any score.
      exponentiate<KEYS>(scores, part, [&](float score, int h) { return __fmul_rn(score, factor) - offset[h]; });
    }
    UNROLL
    for (int h = 0; h < 2; ++h) total[h] = IS_FIRST ? part[h] : total[h] + part[h];
    if constexpr (!IS_FIRST) pin<SUM_COLUMNS / 2>(sums);
    pin<KEYS / 4>(weights);
  }

  // The headroom is taken out of both terms first, since they would otherwise cancel.
  FUNC float log_sum_exp(int h, float row_total) const {
    return (offset[h] - HEADROOM + __log2f(row_total * float(1ull << int(HEADROOM)))) * LN_2;
  }
};
