// A thread takes VEC neighbours of dst, which share their index.

KERNEL(THREADS) gather(const Sizes sizes, BUFFER(src), BUFFER(indices), BUFFER(dst) EPILOGUE_PARAMETERS) {
  admit_next_and_await_previous();
  if (global_id() >= sizes.count) return;
  const Position at = position_of(global_id());
  Position from = at;
  from.d[AXIS] = ADDRESS(s32, indices)[indices_offset(at)];
  float x[VEC] = {0};
  if (from.d[AXIS] >= 0 && from.d[AXIS] < sizes.length) LOAD(SRC_T, x, ADDRESS(SRC_T, src) + src_offset(from), VEC);
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  apply_epilogue(&epilogue, x, at, 0);
  STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, VEC);
}
