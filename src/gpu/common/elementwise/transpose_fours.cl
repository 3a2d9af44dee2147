// Computes dst = epilogue(src) where one side is like CHWN4: fours of CHANNEL_AXIS lie inside another axis, while the
// other side is contiguous along a third axis or along the channels. A group transposes SIDE x SIDE such fours in
// shared memory. src is read along SRC_AXIS and dst is written along DST_AXIS. The *_END macros are dst's padded sizes.

#define EACH ((SIDE * SIDE + THREADS - 1) / THREADS)

// Moves `at` to the four at step `along_src` and `along_dst` of the tile, and tells whether dst has it.
FUNC bool find_four(Position* at, u32 along_src, u32 along_dst) {
  *at = moved(*at, SRC_AXIS, along_src * (SRC_AXIS == CHANNEL_AXIS ? 4 : 1));
  *at = moved(*at, DST_AXIS, along_dst * (DST_AXIS == CHANNEL_AXIS ? 4 : 1));
  return along_src < SIDE && along_dst < SIDE && at->d[SRC_AXIS] < SRC_END && at->d[DST_AXIS] < DST_END;
}

KERNEL(THREADS) transpose_fours(BUFFER(src), BUFFER(dst), s64 count EPILOGUE_PARAMETERS) {
  SHARED float tile[4][SIDE][SIDE + 1];
  const Position corner = position_of(group_id());
  await_previous_kernel();

  float in[EACH][4] = {{0}};
  UNROLL
  for (int n = 0; n < 4 * EACH; n += SRC_VEC) {
    const u32 id = n / 4 * THREADS + local_id();
    Position at = moved(corner, CHANNEL_AXIS, n % 4);
    if (find_four(&at, id % SIDE, id / SIDE) && at.d[CHANNEL_AXIS] < CHANNELS && !is_padding(at))
      LOAD(SRC_T, &in[n / 4][n % 4], ADDRESS(SRC_T, src) + src_offset(at), SRC_VEC);
  }
  UNROLL
  for (int n = 0; n < 4 * EACH; ++n) {
    const u32 id = n / 4 * THREADS + local_id();
    if (id < SIDE * SIDE) tile[n % 4][id / SIDE][id % SIDE] = in[n / 4][n % 4];
  }
  group_barrier();

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  UNROLL
  for (int n = 0; n < 4 * EACH; n += DST_VEC) {
    const u32 id = n / 4 * THREADS + local_id();
    Position at = moved(corner, CHANNEL_AXIS, n % 4);
    if (!find_four(&at, id / SIDE, id % SIDE) || at.d[CHANNEL_AXIS] >= PADDED_CHANNELS) continue;
    float x[DST_VEC];
    UNROLL
    for (int i = 0; i < DST_VEC; ++i) x[i] = tile[n % 4 + i][id % SIDE][id / SIDE];
    if (!is_padding(at)) apply_epilogue(&epilogue, x, at, 0);
    STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, DST_VEC);
  }
}
