// The geometry of a matrix product. The imaginary planes of src and weights count SRC_SIGN and WEIGHTS_SIGN times.

// Returns the position of an element of dst, src or weights. `batch` counts dst's matrices row-major, those in its
// padding included.
FUNC Position element_at(const Sizes sizes, uindex_t batch, index_t row, index_t column) {
  Position at = position_of(batch);
  at.d[ROW_AXIS] = row;
  at.d[COLUMN_AXIS] = column;
  return at;
}
