// The pass of batch normalization that writes, forward or BACKWARD. Unless GLOBAL_STATS, `sums` starts with the totals
// of join_channels. A thread takes AT_ONCE vectors. The groups go from the end of the image to its start, since the
// pass before has left the end in the cache.
//
// The walk covers the padding of dst and of the workspace; is_in_NAME tells whether a position is within one's own.
#include "gpu/common/reduce/channels.h"

// A result is (src - mean) * factor + shift, or BACKWARD (src - shift - (input - mean) * tilt) * factor.
typedef struct {
  float mean, factor, shift, tilt;
} Channel;

KERNEL(THREADS) batch_normalization(NORMALIZATION_PARAMETERS, float members EPILOGUE_PARAMETERS) {
  const ColumnMap map = {LANES, PLACES, (u32)sizes.columns, (u32)sizes.height};
  const index_t channel = channel_vector_of(map, group_id(), local_id()) * OWN;
  const uindex_t first =
      (uindex_t)(map.height - 1 - place_in_column(map, group_id())) * (AT_ONCE * PLACES) + local_id() / LANES;
  await_previous_kernel();
  if (channel >= sizes.padded_channels) return;

  Fetched fetched[AT_ONCE];
  UNROLL
  for (int v = 0; v < AT_ONCE; ++v) {
    const Position at = moved(position_of(first + v * PLACES), 1, channel);
    const bool exists = first + v * PLACES < sizes.count && !is_padding(at);
    FETCH(fetched[v], exists, at);
#if !BACKWARD && defined(ADDEND_T)
    fetched[v].input = FETCH_VEC(ADDEND_T, addend, exists, at);
#endif
  }

  Channel own[OWN];
  UNROLL
  for (int i = 0; i < OWN; ++i) {
    const Position at = channel_at(min(channel, sizes.channels - OWN) + i);
    GLOBAL const float* totals = ADDRESS(float, sums) + at.d[1];
#if BACKWARD || GLOBAL_STATS
    const float norm = inverse_root(VALUE_AT(f32, variance, at), epsilon);
    Channel c = {GIVEN_MEAN(at), norm};
#else
    const float norm = inverse_root(totals[sizes.channels], epsilon);
    Channel c = {totals[0], norm};
#endif
#ifdef SCALE_T
    c.factor *= VALUE_AT(SCALE_T, scale, at);
#endif
#ifdef SHIFT_T
    c.shift = VALUE_AT(SHIFT_T, shift, at);
#endif
    if (BACKWARD && !GLOBAL_STATS) c.shift = totals[0] / members, c.tilt = totals[sizes.channels] * norm / members;
    own[i] = c;
  }

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  UNROLL
  for (int v = 0; v < AT_ONCE; ++v) {
    if (first + v * PLACES >= sizes.count) break;
    const Position at = moved(position_of(first + v * PLACES), 1, channel);
    float x[VEC];
    float y[VEC];
    Pack mask = {{0}};
    unpack_masked(x, &fetched[v]);
#if BACKWARD
    UNPACK(INPUT_T, y, fetched[v].input, VEC);
#ifdef ADDEND_T
    if (is_in_dst(at)) STORE(ADDEND_T, ADDRESS(ADDEND_T, addend) + addend_offset(at), x, VEC);
#endif
#elif defined(ADDEND_T)
    UNPACK(ADDEND_T, y, fetched[v].input, VEC);
#endif
    UNROLL
    for (int i = 0; i < VEC; ++i) {
      const Channel c = own[i % OWN];
#if BACKWARD
      x[i] = (GLOBAL_STATS ? x[i] : x[i] - c.shift - (y[i] - c.mean) * c.tilt) * c.factor;
#else
      x[i] = (x[i] - c.mean) * c.factor + c.shift;
#ifdef ADDEND_T
      x[i] += y[i];
#endif
      if (x[i] > 0 && !is_padding(at)) mask.word[i / 4] |= 1u << i % 4 * 8;
      if (HAS_RELU) x[i] = rectify(x[i]);
#endif
      if (is_padding(at)) x[i] = 0;
    }
#if !BACKWARD && defined(WORKSPACE_T)
    if (is_in_workspace(at)) store_pack(ADDRESS(u8, workspace) + workspace_offset(at), mask, VEC);
#endif
    if (!is_padding(at)) apply_epilogue(&epilogue, x, at, 0);
    if (is_in_dst(at)) STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, VEC);
  }
}
