// Writes the zeros in the padding of a blocked layout, and nothing else.

KERNEL(THREADS) clear_padding(BUFFER(dst), s64 count) {
  const Position at = position_of(global_id());
  if (global_id() < count && is_padding(at)) ADDRESS(DST_T, dst)[dst_offset(at)] = 0;
}
