// Decides which elements dropout keeps, with the generator Philox4x32-10. This one text is C++, CUDA and OpenCL C: its
// includer defines FUNC, u32 and u64.

// Fills `words` with the random numbers of the four elements from `first` on, which is a multiple of 4.
FUNC void dropout_words(u32* words, u64 first, u64 seed, u64 offset) {
  const bool has_offset = offset != 0;
  words[0] = has_offset ? (u32)offset : (u32)first;
  words[1] = has_offset ? (u32)(offset >> 32) : (u32)first + 1;
  words[2] = has_offset ? (u32)first : (u32)first + 2;
  words[3] = has_offset ? (u32)(first >> 32) : (u32)first + 3;
  u32 low_key = (u32)seed;
  u32 high_key = has_offset ? (u32)(seed >> 32) : low_key;
  for (int step = 0; step < 10; ++step, low_key += 0x9e3779b9U, high_key += 0xbb67ae85U) {
    const u64 left = (u64)0xd2511f53U * words[0];
    const u64 right = (u64)0xcd9e8d57U * words[2];
    words[0] = (u32)(right >> 32) ^ words[1] ^ low_key;
    words[1] = (u32)right;
    words[2] = (u32)(left >> 32) ^ words[3] ^ high_key;
    words[3] = (u32)left;
  }
}

// A probability outside [0, 1] counts as the nearer end, and NaN as 0.
FUNC float dropout_probability(float given) { return given > 0 ? (given < 1 ? given : 1) : 0; }

// An element is kept if its word is above this, which is p * (2^32 - 1) rounded down. It needs no f64.
FUNC u32 dropout_threshold(float p) {
  const float scaled = p * 4294967296.0F;
  const u64 whole = (u64)scaled;
  return (u32)(scaled - (float)whole >= p ? whole : whole - 1);
}
