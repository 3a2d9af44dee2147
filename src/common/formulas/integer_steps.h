// The steps of an elementwise problem that is computed exactly, named after their algorithms. This one text is C++,
// CUDA and OpenCL C. Its includer defines FUNC and s64.
//
// Every result is held within 2^62, so that the next step cannot overflow. Its second operand has at most 32 bits.
#define INTEGER_LIMIT ((s64)1 << 62)

FUNC s64 limited(s64 x) { return x > INTEGER_LIMIT ? INTEGER_LIMIT : x < -INTEGER_LIMIT ? -INTEGER_LIMIT : x; }

FUNC s64 exact_eltwise_relu(s64 x, s64 y) { return x < 0 ? 0 : x; }
FUNC s64 exact_eltwise_abs(s64 x, s64 y) { return x < 0 ? -x : x; }
FUNC s64 exact_binary_add(s64 x, s64 y) { return limited(x + y); }
FUNC s64 exact_binary_sub(s64 x, s64 y) { return limited(x - y); }
FUNC s64 exact_binary_mul(s64 x, s64 y) {
  const float estimate = (float)x * (float)y;
  return estimate > 6e18f ? INTEGER_LIMIT : estimate < -6e18f ? -INTEGER_LIMIT : limited(x * y);
}
FUNC s64 exact_binary_min(s64 x, s64 y) { return x < y ? x : y; }
FUNC s64 exact_binary_max(s64 x, s64 y) { return x > y ? x : y; }
FUNC s64 exact_binary_ge(s64 x, s64 y) { return x >= y ? 1 : 0; }
FUNC s64 exact_binary_gt(s64 x, s64 y) { return x > y ? 1 : 0; }
FUNC s64 exact_binary_le(s64 x, s64 y) { return x <= y ? 1 : 0; }
FUNC s64 exact_binary_lt(s64 x, s64 y) { return x < y ? 1 : 0; }
FUNC s64 exact_binary_eq(s64 x, s64 y) { return x == y ? 1 : 0; }
FUNC s64 exact_binary_ne(s64 x, s64 y) { return x != y ? 1 : 0; }
