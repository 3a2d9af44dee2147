// Says where attention's sequences lie, and which keys a query sees. This one text is C++, CUDA and OpenCL C: its
// includer defines FUNC, GLOBAL, s32 and index_t.
//
// Lengths and offsets come from the user's device memory, unchecked. They are clamped here, so that no value of theirs
// leads outside a tensor.

// A Side is the queries or the keys of all sequences.
typedef struct {
  GLOBAL const s32* offsets;  // It is null unless the sequences are packed.
  GLOBAL const s32* lengths;  // It is null if every sequence fills its rows.
  index_t capacity;           // Each sequence has this many rows, or all of them together if they are packed.
  index_t sequences;
} Side;

// A Span is the rows of one sequence.
typedef struct {
  index_t batch, first;  // These are the first row's indices in the tensor.
  index_t extent;        // The sequence owns this many rows,
  index_t length;        // and this many of them hold tokens.
} Span;

FUNC index_t within(index_t value, index_t most) { return value < 0 ? 0 : value > most ? most : value; }

// The packed rows before the first offset and after the last count as the sequences -1 and `sequences`. Those have no
// tokens, so their results are zeros.
FUNC index_t first_packed_row(Side side, index_t sequence) {
  return sequence < 0 ? 0 : sequence > side.sequences ? side.capacity : within(side.offsets[sequence], side.capacity);
}

FUNC Span span_of(Side side, index_t sequence) {
  Span span = {sequence, 0, side.capacity, 0};
  if (side.offsets != 0) {
    span.batch = 0;
    span.first = first_packed_row(side, sequence);
    span.extent = within(first_packed_row(side, sequence + 1) - span.first, side.capacity);
  }
  if (sequence >= 0 && sequence < side.sequences)
    span.length = side.lengths != 0 ? within(side.lengths[sequence], span.extent) : span.extent;
  return span;
}

// A Tile is a run of one sequence's rows. Each token makes `heads` rows, which share their keys.
typedef struct {
  index_t sequence, first_row;
} Tile;

// The host cannot know the packed lengths, so it launches one spare tile for each sequence. Tiles past an extent are
// idle.
FUNC index_t first_packed_tile(Side side, index_t sequence, index_t heads, index_t tile_rows) {
  return first_packed_row(side, sequence) * heads / tile_rows + sequence + 1;
}

FUNC Tile tile_at(Side side, index_t number, index_t heads, index_t tile_rows) {
  if (side.offsets == 0) {
    const index_t each = (side.capacity * heads + tile_rows - 1) / tile_rows;
    const Tile tile = {number / each, number % each * tile_rows};
    return tile;
  }
  index_t low = -1;
  for (index_t high = side.sequences; low < high;) {
    const index_t middle = high - (high - low) / 2;
    if (first_packed_tile(side, middle, heads, tile_rows) <= number) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  const Tile tile = {low, (number - first_packed_tile(side, low, heads, tile_rows)) * tile_rows};
  return tile;
}

// A Band is a causal mask or a window. An open side is wider than any sequence.
typedef struct {
  index_t left, right;
  index_t is_from_bottom_right;
} Band;

typedef struct {
  index_t begin, end;
} Range;

FUNC index_t diagonal_shift(Band band, Span queries, Span keys) {
  return band.is_from_bottom_right != 0 ? keys.length - queries.length : 0;
}

// Returns the keys that any of the queries from `first` to `last` sees.
FUNC Range keys_seen(Band band, Span queries, Span keys, index_t first, index_t last) {
  const index_t shift = diagonal_shift(band, queries, keys);
  const index_t end = within(last + 1, queries.length);
  const Range seen = {within(first + shift - band.left, keys.length),
                      first < end ? within(end + shift + band.right, keys.length) : 0};
  return seen;
}

// Returns the queries that see any of the keys from `first` to `last`.
FUNC Range queries_seeing(Band band, Span queries, Span keys, index_t first, index_t last) {
  const Band mirrored = {band.right, band.left, band.is_from_bottom_right};
  return keys_seen(mirrored, keys, queries, first, last);  // NOLINT(readability-suspicious-call-argument)
}
