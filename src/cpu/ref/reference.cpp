#include "cpu/ref/reference.hpp"

#include "cpu/runtime/parallel.hpp"

namespace anydnn::impl::cpu {

int64_t offset_of(const Tensor& tensor, const Index& at) {
  int64_t offset = 0;
  for (int d = 0; d < tensor.rank(); ++d) offset += tensor.offset_along(d, at[d]);
  return offset;
}

bool is_padding(const Tensor& tensor, const Index& at) {
  for (int d = 0; d < tensor.rank(); ++d) {
    if (at[d] >= tensor.size(d)) return true;
  }
  return false;
}

void for_each_index(const Tensor& tensor, double cost, const std::function<void(const Index&)>& visit, int collapsed) {
  const auto extent = [&](int d) { return d == collapsed ? 1 : tensor.axes[d].padded; };
  const int64_t count = tensor.padded_elements() / (collapsed < 0 ? 1 : tensor.axes[collapsed].padded);
  // Walks the two usual layouts in the order of their memory.
  const bool channels_inside = tensor.rank() > 2 && tensor.stride(1) < tensor.stride(tensor.rank() - 1);
  const auto axis_at = [&](int level) {
    if (!channels_inside || level == 0) return level;
    return level + 1 == tensor.rank() ? 1 : level + 1;
  };
  constexpr double kOperationsPerTask = 20e3;
  parallel_for(count, static_cast<int64_t>(kOperationsPerTask / (cost + 40)), [&](int64_t begin, int64_t end) {
    Index at{};
    int64_t rest = begin;
    for (int level = tensor.rank() - 1; level >= 0; --level) {
      at[axis_at(level)] = rest % extent(axis_at(level));
      rest /= extent(axis_at(level));
    }
    for (int64_t i = begin; i < end; ++i) {
      visit(at);
      for (int level = tensor.rank() - 1; level >= 0 && ++at[axis_at(level)] == extent(axis_at(level)); --level) {
        at[axis_at(level)] = 0;
      }
    }
  });
}

}  // namespace anydnn::impl::cpu
