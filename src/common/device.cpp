#include "common/device.hpp"

#include <algorithm>

namespace anydnn::impl {

Queue::Lease Queue::lease(int64_t bytes) {
  if (bytes == 0) return {nullptr, nullptr, 0};
  Spare spare;
  {
    const std::lock_guard lock(mutex_);
    if (spares_.empty()) {
      spares_.reserve(++leases_made_);  // so that giving one back cannot fail
    } else {
      spare = std::move(spares_.back());
      spares_.pop_back();
    }
  }
  if (spare.bytes < bytes) {
    spare.storage.reset();  // first, so that both need not fit at once
    spare = {device_.allocate(bytes), bytes};
  }
  return {this, std::move(spare.storage), spare.bytes};
}

Queue::Lease::~Lease() {
  if (lender_ == nullptr) return;
  const std::lock_guard lock(lender_->mutex_);
  lender_->spares_.push_back({std::move(storage_), bytes_});
}

}  // namespace anydnn::impl
