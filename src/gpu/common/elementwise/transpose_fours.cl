// Computes dst = epilogue(src) where one side is like CHWN4: fours of CHANNEL_AXIS lie inside another axis, while the
// other side is contiguous along a third axis or along the channels. A group transposes SIDE x SIDE such fours in
// shared memory. src is read along SRC_AXIS and dst is written along DST_AXIS. src_end and dst_end are dst's padded
// sizes.

#define EACH ((SIDE * SIDE + THREADS - 1) / THREADS)

// Moves `at` to the four at step `along_src` and `along_dst` of the tile, and tells whether dst has it.
FUNC bool find_four(const Sizes sizes, Position* at, u32 along_src, u32 along_dst) {
  *at = moved(*at, SRC_AXIS, along_src * (SRC_AXIS == CHANNEL_AXIS ? 4 : 1));
  *at = moved(*at, DST_AXIS, along_dst * (DST_AXIS == CHANNEL_AXIS ? 4 : 1));
  return along_src < SIDE && along_dst < SIDE && at->d[SRC_AXIS] < sizes.src_end && at->d[DST_AXIS] < sizes.dst_end;
}

KERNEL(THREADS) transpose_fours(const Sizes sizes, BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
  SHARED float tile[4][SIDE][SIDE + 1];
  const Position corner = position_of(group_id());
  await_previous_kernel();

  float in[EACH][4] = {{0}};
  UNROLL
  for (int n = 0; n < 4 * EACH; n += SRC_VEC) {
    const u32 id = n / 4 * THREADS + local_id();
    Position at = moved(corner, CHANNEL_AXIS, n % 4);
    if (find_four(sizes, &at, id % SIDE, id / SIDE) && at.d[CHANNEL_AXIS] < sizes.channels && !is_padding(at))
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
    if (!find_four(sizes, &at, id / SIDE, id % SIDE) || at.d[CHANNEL_AXIS] >= sizes.padded_channels) continue;
    float x[DST_VEC];
    UNROLL
    for (int i = 0; i < DST_VEC; ++i) x[i] = tile[n % 4 + i][id % SIDE][id / SIDE];
    if (!is_padding(at)) apply_epilogue(&epilogue, x, at, 0);
    STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, DST_VEC);
  }
}
