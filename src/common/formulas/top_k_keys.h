// A key joins a value with its index, so that top_k only has to find the largest keys, and no two are equal. This one
// text is C++, CUDA and OpenCL C: its includer defines FUNC, u32, u64 and bits_of(float).

// No key is 0, so 0 can stand for none.
FUNC u64 key_of(float value, u32 index, bool wants_largest) {
  const u32 sign = 0x80000000U;
  const u32 bits = value != value ? 0x7fc00000U : value == 0 ? 0 : bits_of(value);
  const u32 ascending = (bits & sign) != 0 ? ~bits : bits | sign;
  return (u64)(wants_largest ? ascending : ~ascending) << 32 | ~index;
}

FUNC u32 index_in(u64 key) { return ~(u32)key; }
