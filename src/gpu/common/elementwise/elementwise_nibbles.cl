// Computes dst = epilogue(src) for a dst of 4 bits that has no gaps. A thread makes one byte. sizes.count is of
// elements.

KERNEL(THREADS) elementwise_nibbles(const Sizes sizes, BUFFER(src), BUFFER(dst) EPILOGUE_PARAMETERS) {
  await_previous_kernel();
  if (2 * global_id() >= sizes.count) return;
  const Epilogue epilogue = EPILOGUE_FROM_PARAMETERS;
  u32 byte = 0;
  UNROLL
  for (int i = 0; i < 2; ++i) {
    const Position at = position_of(2 * global_id() + i);
    if (2 * global_id() + i >= sizes.count || is_padding(at)) continue;
    float x = READ(SRC_T, ADDRESS(SRC_T, src), src_offset(at));
    apply_epilogue(&epilogue, &x, at, 0);
    byte |= JOIN(code_, DST_T)(x) << 4 * i;
  }
  ADDRESS(u8, dst)[global_id()] = byte;
}
