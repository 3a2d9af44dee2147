// Decides which thread takes which work, in kernels that treat each channel on its own. This one text is C++, CUDA and
// OpenCL C: its includer defines FUNC, u32 and uindex_t.
//
// The grid has a column of `height` groups for each tile of channels. A group is `lanes` vectors of channels by
// `places` patches of pixels. It keeps its channels, and so their weights, and walks the patches with the others of its
// column.

typedef struct {
  u32 lanes, places, columns, height;
} ColumnMap;

// Neighbouring groups take the same pixels, whose lines of memory they may share.
FUNC u32 place_in_column(ColumnMap map, u32 group) { return group / map.columns; }
FUNC uindex_t channel_vector_of(ColumnMap map, u32 group, u32 thread) {
  return (uindex_t)(group % map.columns) * map.lanes + thread % map.lanes;
}
FUNC uindex_t first_patch(ColumnMap map, u32 group, u32 thread) {
  return (uindex_t)place_in_column(map, group) * map.places + thread / map.lanes;
}
FUNC uindex_t next_patch(ColumnMap map, uindex_t patch) { return patch + (uindex_t)map.height * map.places; }
