// Run-time dimensions: an execution describes the problem again with the sizes that it brings. The engine caches its
// rankings, so sizes that have been seen cost only the lookup.
#pragma once

#include "common/runtime/primitive_desc.hpp"

namespace anydnn::impl {

// A primitive's Problem::with_dims calls its descriptor's constructor with these.
struct KnownDims {
  const PrimitiveDesc& original;
  std::map<int, memory::desc>
      descs;  // The keys are those of the arguments. One that is absent gives the empty descriptor.
  primitive_attr attr;

  engine engine_of(int key) const {
    return engine(original.guest.arg == key ? original.guest.engine : original.engine);
  }
};

// For a descriptor with run-time dimensions, it gives the one for the sizes of these arguments.
PrimitiveDesc with_sizes_of(const PrimitiveDesc& described, const std::unordered_map<int, memory>& given);

}  // namespace anydnn::impl
