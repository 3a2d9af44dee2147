// Describes the tables of scales and of zero points. dense_tables.cuh or scattered_tables.cuh brings their entries into
// the stages, as a struct TableStreams.
#pragma once
#include "gpu/cuda/streaming_matmul/expansion.cuh"

// An entry serves sizes.name_group_k by sizes.name_group_n weights. A row has those of one group along K.
#define TABLE_GEOMETRY(name)                                                      \
  FUNC static uindex_t start_of_batch(const Sizes sizes, u32 batch) {             \
    return name##_offset(element_at(sizes, batch, 0, 0));                         \
  }                                                                               \
  FUNC static uindex_t column_offset(const Sizes sizes, int column) {             \
    return quotient(column, sizes.name##_group_n) * sizes.name##_stride_n;        \
  }                                                                               \
  FUNC static Divisor group_k(const Sizes sizes) { return sizes.name##_group_k; } \
  FUNC static u32 row_bits(const Sizes sizes) { return sizes.name##_row_bits; }

// This stands for a table that the problem lacks.
struct NoTable {
  static constexpr int BITS = 0;
};

#if HAS_SCALES
struct Scales {
  static constexpr int BITS = SCALES_BITS;
  static constexpr bool WHOLE_WORDS = SCALES_WHOLE_WORDS;
  TABLE_GEOMETRY(scales)
  FUNC static void unpack(float* values, Pack bits, int count) { UNPACK(SCALES_T, values, bits, count); }
};
#else
using Scales = NoTable;
#endif

#if HAS_ZERO_POINTS
struct ZeroPoints {
  static constexpr int BITS = ZERO_POINTS_BITS;
  static constexpr bool WHOLE_WORDS = ZERO_POINTS_WHOLE_WORDS;
  TABLE_GEOMETRY(zero_points)
  FUNC static void unpack(float* values, Pack bits, int count) { UNPACK(ZERO_POINTS_T, values, bits, count); }
};
#else
using ZeroPoints = NoTable;
#endif

// These are the tables of the two matrices.
struct TableAddresses {
  const u8* scales[2];
  const u8* zero_points[2];
};
