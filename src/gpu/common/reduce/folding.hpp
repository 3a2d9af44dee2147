// The host's side of folding.h.
#pragma once

#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

struct FoldTiling {
  // `results` has the rank of the tensors, with size 1 on the folded axes. Its padding is covered too. The vectors suit
  // all `tensors`, and the first one decides the order.
  FoldTiling(const std::vector<const Tensor*>& tensors, const Tensor& results, bool aligned, const DeviceInfo& device);

  // Returns the number of splits that fills the device, and leaves no thread more than `most_steps`.
  int64_t good_splits(const DeviceInfo& device, int64_t most_steps, int64_t groups_per_unit = 8) const;
  // Returns the number of pieces in each split. It is for a pass that leaves no parts to join, and so may have many
  // short groups.
  int64_t pieces_of_split(const DeviceInfo& device) const;
  // A thread has this many results.
  int own() const { return folds_vectors ? 1 : vector_width; }
  Grid grid() const { return {div_up(length_of(kept), places) * splits, lanes * places}; }
  Source source(const char* file, const Problem& p) const;

  int axis, vector_width;
  bool folds_vectors = false;  // It is true if the axis of the vectors is folded.
  Walk kept, folded;
  int lanes, places;
  int64_t splits = 1;
};

}  // namespace anydnn::impl::gpu
