// Writes the zeros in the padding of a blocked layout, and nothing else.

KERNEL(THREADS) clear_padding(const Sizes sizes, BUFFER(dst)) {
  const Position at = position_of(global_id());
  await_previous_kernel();
  if (global_id() < sizes.count && is_padding(at)) ADDRESS(DST_T, dst)[dst_offset(at)] = 0;
}
