// Computes dst = epilogue(src) in any layouts. A thread takes VEC neighbours of dst along AXIS, in the order of dst's
// memory. With SRC_VECTORS, they are one vector of src as well. SRC_PER_UNIT elements of src share an address. Where
// the vectors are short, a thread takes REPEATS of them, so that enough bytes are in flight.

KERNEL(THREADS) elementwise(const Sizes sizes, BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
  admit_next_and_await_previous();
  const uindex_t first = (uindex_t)group_id() * (REPEATS * THREADS) + local_id();
  if (first >= sizes.count) return;
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  GLOBAL const SRC_T* src = ADDRESS(SRC_T, src);

  Position places[REPEATS];
  float x[REPEATS][VEC] = {{0}};
  UNROLL
  for (int n = 0; n < REPEATS; ++n) {
    // A vector past the end reads the thread's first one again, and is not stored.
    const Position at = places[n] = position_of(first + n * THREADS < sizes.count ? first + n * THREADS : first);
    if (is_padding(at)) continue;
#if SRC_VECTORS
    UNPACK(SRC_T, x[n], load_pack(src + (uindex_t)src_offset(at) / SRC_PER_UNIT, VEC / SRC_PER_UNIT * sizeof(SRC_T)),
           VEC);
#else
    UNROLL
    for (int i = 0; i < VEC; ++i) x[n][i] = READ(SRC_T, src, src_offset(moved(at, AXIS, i)));
#endif
    apply_epilogue(&epilogue, x[n], at, 0);
  }
  UNROLL
  for (int n = 0; n < REPEATS; ++n) {
    if (first + n * THREADS < sizes.count) STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(places[n]), x[n], VEC);
  }
}
