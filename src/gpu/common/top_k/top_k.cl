// A group finds the k best keys of a piece of a row, one in each round. Each thread keeps the best of its own keys, and
// only the round's winner searches again.
//
// A long row takes two launches. The first leaves k keys for each piece in `kept`, and the second READS_KEPT.
#include "common/formulas/top_k_keys.h"

// Gives every thread the largest of their keys.
FUNC u64 largest_in_group(IN_SHARED u64* smem, u64 key) {
  group_barrier();
  smem[local_id()] = key;
  group_barrier();
  if (local_id() < FAN_IN) {
    for (int n = local_id() + FAN_IN; n < THREADS; n += FAN_IN) key = max(key, smem[n]);
    smem[local_id()] = key;
  }
  group_barrier();
  UNROLL
  for (int n = 0; n < FAN_IN; ++n) key = max(key, smem[n]);
  return key;
}

KERNEL(THREADS) top_k(const Sizes sizes, BUFFER(src), BUFFER(kept), BUFFER(dst), BUFFER(indices) EPILOGUE_PARAMETERS) {
  SHARED u64 smem[THREADS];
  uindex_t row = group_id();
  const index_t begin = take_digit(&row, sizes.pieces) * sizes.piece_length;
  const index_t end = min(begin + sizes.piece_length, sizes.length);
  const Position start = position_of(row);
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  await_previous_kernel();

  u64 own = ~(u64)0;
  u64 winner = own;
  for (index_t n = 0; n < sizes.k; ++n) {
    if (own == winner) {
      own = 0;
      for (index_t i = begin + local_id(); i < end; i += THREADS) {
        const u64 key = READS_KEPT
                            ? ADDRESS(u64, kept)[(s64)row * sizes.length + i]
                            : key_of(WIDEN(SRC_T, ADDRESS(SRC_T, src)[src_offset(moved(start, AXIS, i))]), i, LARGEST);
        if (key < winner) own = max(own, key);
      }
    }
    winner = largest_in_group(smem, own);
    if (local_id() == 0 && WRITES_KEPT) ADDRESS(u64, kept)[(s64)group_id() * sizes.k + n] = winner;
    if (local_id() == 0 && !WRITES_KEPT) {
      const Position at = moved(start, AXIS, n);
      float x = WIDEN(SRC_T, ADDRESS(SRC_T, src)[src_offset(moved(start, AXIS, index_in(winner)))]);
      apply_epilogue(&epilogue, &x, at, 0);
      ADDRESS(DST_T, dst)[dst_offset(at)] = NARROW(DST_T, x);
      ADDRESS(s32, indices)[indices_offset(at)] = index_in(winner);
    }
  }
}
