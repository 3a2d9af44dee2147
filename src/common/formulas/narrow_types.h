// The codes of the narrow types: value_T gives the value of a code, and code_T the code that is nearest to a value.
// This one text is C++, CUDA and OpenCL C: its includer defines FUNC, u32, bits_of(float) and float_from_bits.

FUNC float power_of_two(const int exponent) { return float_from_bits((u32)(127 + exponent) << 23); }

// These two work on a small float without its sign. It has `mantissa` bits, and its least normal value is 2^least.
FUNC float small_float_value(u32 code, const int mantissa, const int least) {
  if (code < 1U << mantissa) return (float)code * power_of_two(least - mantissa);
  return float_from_bits((code << (23 - mantissa)) + ((u32)(126 + least) << 23));
}

// Ties go to the even code. The codes go on past the type's largest, and NaN gives one of those.
FUNC u32 small_float_code(float size, const int mantissa, const int least) {
  if (size < power_of_two(least)) return (u32)rint(size * power_of_two(mantissa - least));
  const u32 bits = bits_of(size) - ((u32)(126 + least) << 23);
  const int dropped = 23 - mantissa;
  return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

FUNC float size_of_value(float x) { return float_from_bits(bits_of(x) & 0x7fffffff); }
FUNC float with_sign(float size, u32 sign) { return float_from_bits(bits_of(size) | sign << 31); }

FUNC float value_f8_e5m2(u32 code) {
  const u32 rest = code & 0x7f;
  return with_sign(rest < 0x7c ? small_float_value(rest, 2, -14) : float_from_bits(0x7f800000 | rest << 21), code >> 7);
}
FUNC u32 code_f8_e5m2(float x) {
  const u32 rest = small_float_code(size_of_value(x), 2, -14);
  return bits_of(x) >> 31 << 7 | (x != x ? 0x7e : rest < 0x7c ? rest : 0x7c);
}

// It has no infinity, so what is too large becomes NaN.
FUNC float value_f8_e4m3(u32 code) {
  const u32 rest = code & 0x7f;
  return with_sign(rest < 0x7f ? small_float_value(rest, 3, -6) : float_from_bits(0x7fc00000), code >> 7);
}
FUNC u32 code_f8_e4m3(float x) {
  const u32 rest = small_float_code(size_of_value(x), 3, -6);
  return bits_of(x) >> 31 << 7 | (rest < 0x7f ? rest : 0x7f);
}

// It is the exponent of a float, so it has no sign and no zero, and its codes round down.
FUNC float value_e8m0(u32 code) { return float_from_bits(code << 23 | (code == 0 || code == 255 ? 0x400000 : 0)); }
FUNC u32 code_e8m0(float x) { return bits_of(x) >> 23 & 0xff; }

// It has neither infinity nor NaN, and saturates.
FUNC float value_f4_e2m1(u32 code) { return with_sign(small_float_value(code & 7, 1, 0), code >> 3); }
FUNC u32 code_f4_e2m1(float x) {
  const u32 rest = small_float_code(size_of_value(x), 1, 0);
  return (x < 0 || bits_of(x) == 0x80000000 ? 8 : 0) | (rest < 7 ? rest : 7);
}

FUNC float value_s4(u32 code) { return (float)((int)(code ^ 8) - 8); }
FUNC u32 code_s4(float x) { return x != x ? 0 : (u32)(int)rint(x < -8 ? -8 : x > 7 ? 7 : x) & 15; }

FUNC float value_u4(u32 code) { return (float)code; }
FUNC u32 code_u4(float x) { return x > 0 ? (u32)rint(x < 15 ? x : 15) : 0; }
