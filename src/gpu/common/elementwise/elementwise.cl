// Computes dst = epilogue(src) in any layouts. A thread takes VEC neighbours of dst along AXIS, in the order of dst's
// memory. With SRC_VECTORS, they are one vector of src as well. SRC_PER_UNIT elements of src share an address.

KERNEL(THREADS) elementwise(const Sizes sizes, BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
  admit_next_and_await_previous();
  if (global_id() >= sizes.count) return;
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  GLOBAL const SRC_T* src = ADDRESS(SRC_T, src);
  const Position at = position_of(global_id());

  float x[VEC] = {0};
  if (!is_padding(at)) {
#if SRC_VECTORS
    UNPACK(SRC_T, x, load_pack(src + (uindex_t)src_offset(at) / SRC_PER_UNIT, VEC / SRC_PER_UNIT * sizeof(SRC_T)), VEC);
#else
    UNROLL
    for (int i = 0; i < VEC; ++i) x[i] = READ(SRC_T, src, src_offset(moved(at, AXIS, i)));
#endif
    apply_epilogue(&epilogue, x, at, 0);
  }
  STORE(DST_T, ADDRESS(DST_T, dst) + dst_offset(at), x, VEC);
}
