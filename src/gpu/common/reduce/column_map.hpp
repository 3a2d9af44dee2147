// The host's side of column_map.h.
#pragma once

#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

namespace column_map {
using u32 = uint32_t;
using uindex_t = uint64_t;
#define FUNC inline
#include "gpu/common/reduce/column_map.h"
#undef FUNC
}  // namespace column_map
using column_map::ColumnMap;

// Returns why so many channels cannot be mapped, or an empty string.
std::string obstacle_to_mapping(int64_t channels);

// Returns columns of height 1 for `channels` of an image, in vectors of `vector_width`. Where channels are innermost,
// groups of at most `threads` get the shape that leaves the fewest idle. Elsewhere a group takes one vector. A group
// reads at least `sectors` of memory from each pixel, if there are so many.
ColumnMap map_channels(const Tensor& image, int64_t channels, int vector_width, int threads, int sectors = 3);

inline Grid grid_of(const ColumnMap& map) {
  return {int64_t{map.columns} * map.height, static_cast<int>(map.lanes * map.places)};
}

// Defines LANES, PLACES and THREADS, and passes `columns` and `height`.
void define_columns(Source& source, const ColumnMap& map);

}  // namespace anydnn::impl::gpu
