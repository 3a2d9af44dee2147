#include "common/tensor/footprint.hpp"

#include <algorithm>
#include <cstring>

#include "common/tensor/tensor.hpp"
#include "common/util/arithmetic.hpp"

namespace anydnn::impl {

Footprint::Footprint(const Tensor& tensor) : run_bytes_(tensor.span_bytes()) {
  if (tensor.opaque || tensor.elements() == 0 || bits_of(tensor.type) < 8) return;
  const int64_t element = size_of(tensor.type);
  run_bytes_ = element;
  for (const Block& block : tensor.blocks) run_bytes_ *= block.size;
  const Order order = tensor.order();
  for (auto d = order.rbegin(); d != order.rend(); ++d) {
    const Loop loop{tensor.axes[*d].padded / tensor.block_size(*d), tensor.stride(*d) * element};
    if (loop.count == 1) continue;
    if (loops_.empty() && loop.pitch <= run_bytes_) {
      run_bytes_ += (loop.count - 1) * loop.pitch;
    } else if (!loops_.empty() && loop.pitch == loops_.front().count * loops_.front().pitch) {
      loops_.front().count *= loop.count;
    } else {
      loops_.insert(loops_.begin(), loop);
    }
  }
}

int64_t Footprint::span_from(size_t loop) const {
  int64_t bytes = run_bytes_;
  for (; loop < loops_.size(); ++loop) bytes += (loops_[loop].count - 1) * loops_[loop].pitch;
  return bytes;
}

bool Footprint::intersects(size_t loop, int64_t begin, int64_t end) const {
  if (end <= 0 || begin >= span_from(loop)) return false;
  if (loop == loops_.size()) return true;
  const auto [count, pitch] = loops_[loop];
  const int64_t first = div_up(std::max<int64_t>(begin - span_from(loop + 1) + 1, 0), pitch);
  for (int64_t i = first; i < count && i * pitch < end; ++i) {
    if (intersects(loop + 1, begin - i * pitch, end - i * pitch)) return true;
  }
  return false;
}

void Footprint::for_each_rectangle(const std::function<void(const Rectangle&)>& visit) const {
  if (loops_.empty()) return visit({0, run_bytes_, run_bytes_, 1});
  int64_t rectangles = 1;
  for (size_t i = 0; i + 1 < loops_.size(); ++i) rectangles *= loops_[i].count;
  for (int64_t number = 0; number < rectangles; ++number) {
    int64_t offset = 0;
    int64_t rest = number;
    for (size_t i = loops_.size() - 1; i-- > 0; rest /= loops_[i].count)
      offset += rest % loops_[i].count * loops_[i].pitch;
    visit({offset, run_bytes_, loops_.back().pitch, loops_.back().count});
  }
}

void Footprint::copy(void* to, const void* from) const {
  for_each_rectangle([&](const Rectangle& r) {
    for (int64_t row = 0, at = r.offset; row < r.rows; ++row, at += r.pitch)
      std::memcpy(static_cast<std::byte*>(to) + at, static_cast<const std::byte*>(from) + at, r.row_bytes);
  });
}

}  // namespace anydnn::impl
