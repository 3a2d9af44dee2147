// How a block's shared memory limits the blocks that an SM holds at once.
#pragma once

#include <algorithm>

#include "common/core/device.hpp"
#include "common/util/arithmetic.hpp"

namespace anydnn::impl::cuda {

// The driver adds this much shared memory to every block.
constexpr int kReservedSharedBytes = 1024;

inline int64_t blocks_that_fit(int64_t shared_bytes, const DeviceInfo& device) {
  return device.shared_per_unit / (shared_bytes + kReservedSharedBytes);
}

// Returns the shared memory that each of so many blocks may have.
inline int64_t shared_bytes_for_each(int blocks_per_sm, const DeviceInfo& device) {
  return std::min<int64_t>(device.shared_per_group, device.shared_per_unit / blocks_per_sm - kReservedSharedBytes);
}

// Returns the shared memory to launch a grid with. A launch that overlaps the previous kernel starts its blocks
// wherever there is room, so some SMs could get several and others none. A grid with up to `most_per_sm` blocks for
// each SM asks for so much that no SM can take more than its share.
inline int shared_bytes_to_spread(int shared_bytes, int64_t blocks, const DeviceInfo& device, int most_per_sm) {
  const int64_t share = std::max<int64_t>(div_up(blocks, device.compute_units), 1);
  const bool may_crowd = device.arch >= 90 && share <= most_per_sm;
  return may_crowd ? std::max(shared_bytes, static_cast<int>(device.shared_per_unit / (share + 1))) : shared_bytes;
}

}  // namespace anydnn::impl::cuda
