// Computes dst = epilogue(src) where src is contiguous along SRC_AXIS and dst along DST_AXIS. A group passes one tile
// through shared memory, so that both sides move whole lines, in vectors of SRC_VEC and DST_VEC. src_end and dst_end
// are dst's padded sizes.

KERNEL(THREADS) transpose(const Sizes sizes, BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
  SHARED float tile[DST_TILE][SRC_TILE + 1];
  const Position corner = position_of(group_id());
  await_previous_kernel();

#define LOADS ((DST_TILE * SRC_TILE / SRC_VEC + THREADS - 1) / THREADS)
  float in[LOADS][SRC_VEC] = {{0}};
  UNROLL
  for (int n = 0; n < LOADS; ++n) {
    const u32 first = (n * THREADS + local_id()) * SRC_VEC;
    const Position at = moved(moved(corner, DST_AXIS, first / SRC_TILE), SRC_AXIS, first % SRC_TILE);
    if (first < DST_TILE * SRC_TILE && at.d[DST_AXIS] < sizes.dst_end && at.d[SRC_AXIS] < sizes.src_end &&
        !is_padding(at)) {
      LOAD(SRC_T, in[n], ADDRESS(SRC_T, src) + src_offset(at), SRC_VEC);
    }
  }
  UNROLL
  for (int n = 0; n < LOADS; ++n) {
    const u32 first = (n * THREADS + local_id()) * SRC_VEC;
    if (first >= DST_TILE * SRC_TILE) continue;
    UNROLL
    for (int i = 0; i < SRC_VEC; ++i) tile[first / SRC_TILE][first % SRC_TILE + i] = in[n][i];
  }
  group_barrier();

  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  for (u32 first = local_id() * DST_VEC; first < DST_TILE * SRC_TILE; first += THREADS * DST_VEC) {
    const Position at = moved(moved(corner, SRC_AXIS, first / DST_TILE), DST_AXIS, first % DST_TILE);
    if (at.d[DST_AXIS] >= sizes.dst_end || at.d[SRC_AXIS] >= sizes.src_end) continue;
    float x[DST_VEC];
    UNROLL
    for (int i = 0; i < DST_VEC; ++i) x[i] = tile[first % DST_TILE + i][first / DST_TILE];
    if (!is_padding(at)) apply_epilogue(&epilogue, x, at, 0);
    STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, DST_VEC);
  }
}
