// These helpers are for kernels that pass several times over each row along AXIS, in any layout. LANES threads share a
// row of sizes.length values (sizes.padded_length in dst), and each takes chunks of VEC in turn. If IN_REGISTERS, a row
// is read once, as CHUNKS chunks of which the first WHOLE_CHUNKS need no test. Otherwise the later passes find it in
// the cache.
#include "gpu/common/reduce/lanes.h"

#if IN_REGISTERS
#define KEPT CHUNKS
#define EACH_CHUNK(c) \
  UNROLL              \
  for (int c = 0; c < CHUNKS; ++c)
#else
#define KEPT 1
#define EACH_CHUNK(c) _Pragma("unroll 4") for (index_t c = 0; c < sizes.chunks; ++c)
#endif

// A thread's sums along its row go in blocks if it has many chunks. These wrap long_sums.h for `count` such sums.
#define ROW_TOTALS(count) (LONG_ROWS * (count))
#define BEGIN_ROW_SUMS(sums, count) \
  float sums[count] = {0};          \
  DECLARE_TOTALS(sums##_totals, ROW_TOTALS(count))
#define CARRY_ROW_SUMS(sums, count, c) carry_if_due(sums##_totals, sums, ROW_TOTALS(count), c, VEC)
#define END_ROW_SUMS(sums, count) add_totals(sums##_totals, sums, ROW_TOTALS(count))

typedef struct {
  Position first;  // This thread's first chunk starts here.
  bool exists;     // The row is not past the last one.
  bool is_real;    // It exists, and is not padding.
  index_t length, padded_length;
} Row;

// Returns the row of this thread in the `n`th set of THREADS / LANES.
FUNC Row row_at(const Sizes sizes, u64 n) {
  const u64 number = n * (THREADS / LANES) + local_id() / LANES;
  const bool exists = number < (u64)sizes.rows;
  const Position start = position_of(number);
  const Row row = {moved(start, AXIS, local_id() % LANES * VEC), exists, exists && !is_padding(start), sizes.length,
                   HAS_PADDING ? sizes.padded_length : sizes.length};
  return row;
}

FUNC Position chunk_at(Row row, index_t c) { return moved(row.first, AXIS, c * LANES * VEC); }
FUNC bool is_below(Row row, index_t c, index_t end) { return c < WHOLE_CHUNKS || chunk_at(row, c).d[AXIS] < end; }
FUNC bool has_chunk(Row row, index_t c) { return row.is_real && is_below(row, c, row.length); }
FUNC bool stores_chunk(Row row, index_t c) { return row.exists && is_below(row, c, row.padded_length); }

// KEEP_ROW declares what READ_CHUNK needs to read the tensor `name` of type T. Chunks that are not there are zeros.
#define FETCH_CHUNK(T, name, row, c) \
  load_pack_if(has_chunk(row, c), ADDRESS(T, name) + name##_offset(chunk_at(row, c)), VEC * sizeof(T))
#define FETCH_ROW(T, packs, name, row) \
  if (IN_REGISTERS) EACH_CHUNK(c) packs[c] = FETCH_CHUNK(T, name, row, c)
#define KEEP_ROW(T, name, row) \
  Pack name##_kept[KEPT];      \
  FETCH_ROW(T, name##_kept, name, row)
#define READ_CHUNK(T, x, name, row, c) UNPACK(T, x, IN_REGISTERS ? name##_kept[c] : FETCH_CHUNK(T, name, row, c), VEC)

// Finishes and stores a chunk of dst, whose padding gets zeros.
FUNC void finish_chunk(const Epilogue* epilogue, GLOBAL DST_T* dst, Row row, index_t c, float* x) {
  const Sizes sizes = epilogue->sizes;
  if (!stores_chunk(row, c)) return;
  UNROLL
  for (int i = 0; i < VEC; ++i) x[i] = has_chunk(row, c) ? x[i] : 0;
  if (has_chunk(row, c)) apply_epilogue(epilogue, x, chunk_at(row, c), 0);
  STORE(DST_T, dst + dst_offset(chunk_at(row, c)), x, VEC);
}
