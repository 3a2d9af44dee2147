#include "common/core/device.hpp"

#include <algorithm>

namespace anydnn::impl {

Queue::Lease Queue::lease(int64_t bytes) {
  if (bytes == 0) return {nullptr, {}};
  Scratch block;
  {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(spares_.rbegin(), spares_.rend(), [&](const Scratch& s) { return may_reuse(s); });
    if (found == spares_.rend()) {
      spares_.reserve(++blocks_made_);  // Giving the block back then cannot fail.
    } else {
      block = std::move(*found);
      spares_.erase(std::next(found).base());
    }
  }
  if (block.bytes < bytes) {
    // The smaller block goes first, so that both need not fit at once. Queued work may still be using it.
    if (block.storage) wait();
    block.storage.reset();
    block.storage = device_.allocate(bytes);
    block.bytes = bytes;
  }
  return {this, std::move(block)};
}

Queue::Lease::~Lease() {
  if (lender_ == nullptr) return;
  lender_->mark_use(scratch_);
  const std::lock_guard lock(lender_->mutex_);
  lender_->spares_.push_back(std::move(scratch_));
}

}  // namespace anydnn::impl
