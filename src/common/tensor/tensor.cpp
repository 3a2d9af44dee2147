#include "common/tensor/tensor.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "common/util/arithmetic.hpp"

namespace anydnn::impl {

Order row_major_order(int rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order channels_last_order(int rank) {
  Order order = row_major_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Tensor Tensor::undecided(const Dims& sizes, DataType type) {
  if (sizes.empty()) return {};
  require(sizes.size() <= ANYDNN_MAX_NDIMS, "dims has {} dimensions; the limit is {}", sizes.size(), ANYDNN_MAX_NDIMS);
  require(bits_of(type) > 0, "the data type of a {} tensor is {}", sizes, type);
  Tensor tensor;
  tensor.type = type;
  tensor.any = true;
  int64_t bytes = bytes_for(type, 1);
  for (int64_t size : sizes) {
    const bool is_runtime = size == ANYDNN_RUNTIME_DIM_VAL;
    if (is_runtime) size = tensor.axes.size() + 2 < sizes.size() ? 2 : 256;
    require(size >= 0, "dims {} has a negative size", sizes);
    bytes = checked_size(bytes, std::max<int64_t>(size, 1), 0, "the tensor's size in bytes");
    tensor.axes.push_back({.size = size, .padded = size, .stride = 0, .runtime_size = is_runtime});
  }
  return tensor;
}

Tensor Tensor::row_major(const Dims& sizes, DataType type) {
  return undecided(sizes, type).laid_out(row_major_order(static_cast<int>(sizes.size())));
}

Tensor Tensor::strided(const Dims& sizes, DataType type, const Dims& strides) {
  Tensor tensor = row_major(sizes, type);
  if (strides.empty()) return tensor;
  require(strides.size() == sizes.size(), "strides has {} entries, but dims {} has {}", strides.size(), sizes,
          sizes.size());
  int64_t reach = 0;
  for (const bool is_runtime : {false, true}) {  // The stand-ins go outside the strides that are known.
    for (int d = tensor.rank() - 1; d >= 0; --d) {
      if (is_runtime != (strides[d] == ANYDNN_RUNTIME_DIM_VAL)) continue;
      Axis& axis = tensor.axes[d];
      axis.runtime_stride = is_runtime;
      axis.stride = is_runtime ? std::max<int64_t>(reach, 1) : strides[d];
      require(axis.stride >= 0, "strides {} has a negative stride", strides);
      reach =
          checked_size(axis.stride, std::max<int64_t>(axis.size, 1), is_runtime ? 0 : reach, "the span of the strides");
    }
  }
  return tensor;
}

Tensor Tensor::laid_out(const Order& order, const std::vector<Block>& inner) const {
  Tensor result = *this;
  result.any = false;
  result.offset = 0;
  result.is_part = false;
  result.opaque = {};
  result.blocks = inner;
  int64_t stride = 1;
  for (const Block& block : inner) stride = checked_size(stride, block.size, 0, "the product of the blocks");
  bool is_runtime = false;
  for (auto d = order.rbegin(); d != order.rend(); ++d) {
    Axis& axis = result.axes[*d];
    axis.runtime_stride = std::exchange(is_runtime, is_runtime || axis.runtime_size);
    const int64_t block = result.block_size(*d);
    axis.padded = round_up(axis.size, block);
    axis.stride = stride;
    stride = checked_size(stride, std::max<int64_t>(axis.padded / block, 1), 0, "the padded tensor's size");
  }
  return result;
}

Tensor Tensor::made_opaque(Opaque layout) const {
  Tensor result = laid_out(row_major_order(rank()));
  result.opaque = std::move(layout);
  return result;
}

Tensor Tensor::retyped(DataType other) const {
  Tensor result = *this;
  result.type = other;
  return result;
}

Tensor Tensor::with_stand_in(int axis, int64_t size) const {
  Tensor result = *this;
  result.axes[axis].size = size;
  result.axes[axis].padded = round_up(size, block_size(axis));
  if (any) return result;
  const Tensor dense = result.laid_out(order(), blocks);
  for (int d = 0; d < rank(); ++d) {
    if (axes[d].runtime_stride) result.axes[d].stride = dense.stride(d);
  }
  return result;
}

Tensor Tensor::with_implied_axes(int position, int count) const {
  Tensor result = *this;
  result.axes.insert(result.axes.begin() + position, count, Axis{1, 1, 0, true});
  for (Block& block : result.blocks) block.axis += block.axis >= position ? count : 0;
  return result;
}

Tensor Tensor::without_implied_axes() const {
  Tensor result = *this;
  std::erase_if(result.axes, [](const Axis& axis) { return axis.implied; });
  for (Block& block : result.blocks) {
    const auto before = std::count_if(axes.begin(), axes.begin() + block.axis, [](const Axis& a) { return a.implied; });
    block.axis -= static_cast<int>(before);
  }
  return result;
}

Dims Tensor::sizes() const {
  Dims result;
  result.reserve(axes.size());
  for (const Axis& axis : axes) result.push_back(axis.size);
  return result;
}

Order Tensor::order() const {
  // An axis that is never stepped along has the stride of its outer neighbour, and goes inside it.
  const auto key = [&](int d) { return std::pair(stride(d), axes[d].padded > block_size(d)); };
  Order result = row_major_order(rank());
  std::stable_sort(result.begin(), result.end(), [&](int a, int b) { return key(a) > key(b); });
  return result;
}

int64_t Tensor::block_size(int axis) const {
  int64_t product = 1;
  for (const Block& block : blocks) product *= block.axis == axis ? block.size : 1;
  return product;
}

int64_t Tensor::elements() const {
  int64_t product = axes.empty() ? 0 : 1;
  for (const Axis& axis : axes) product *= axis.size;
  return product;
}

int64_t Tensor::padded_elements() const {
  int64_t product = axes.empty() ? 0 : 1;
  for (const Axis& axis : axes) product *= axis.padded;
  return product;
}

int64_t Tensor::span() const {
  if (any || elements() == 0) return 0;
  if (opaque) return opaque.bytes * 8 / bits_of(type);
  int64_t last = 0;
  for (int d = 0; d < rank(); ++d) last += offset_along(d, axes[d].padded - 1);
  return last + 1;
}

int64_t Tensor::offset_along(int axis, int64_t index) const {
  int64_t result = 0;
  int64_t inner = 1;
  for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) {
    if (block->axis == axis) {
      result += index % block->size * inner;
      index /= block->size;
    }
    inner *= block->size;
  }
  return result + index * stride(axis);
}

bool Tensor::has_runtime_dims() const {
  return std::any_of(axes.begin(), axes.end(),
                     [](const Axis& axis) { return axis.runtime_size || axis.runtime_stride; });
}

bool Tensor::overlaps_itself() const {
  if (any || has_runtime_dims() || elements() == 0) return false;
  int64_t reach = 1;
  for (const Block& block : blocks) reach *= block.size;
  const Order outer_first = order();
  for (auto d = outer_first.rbegin(); d != outer_first.rend(); ++d) {
    const int64_t steps = axes[*d].padded / block_size(*d) - 1;
    if (steps > 0 && stride(*d) < reach) return true;
    reach += steps * stride(*d);
  }
  return false;
}

bool same_layout(const Tensor& a, const Tensor& b) {
  if (a.rank() != b.rank() || a.any != b.any || a.blocks != b.blocks || a.opaque != b.opaque) return false;
  for (int d = 0; d < a.rank(); ++d) {
    if (a.size(d) != b.size(d) || a.axes[d].padded != b.axes[d].padded) return false;
    if (a.axes[d].runtime_size != b.axes[d].runtime_size || a.axes[d].runtime_stride != b.axes[d].runtime_stride)
      return false;
    if (a.stride(d) != b.stride(d) && a.axes[d].padded > a.block_size(d) && a.elements() > 0) return false;
  }
  return true;
}

bool same_meaning(const Tensor& a, const Tensor& b) {
  return a.type == b.type && a.offset == b.offset && same_layout(a, b);
}

std::optional<int64_t> joint_stride(const Tensor& tensor, const Order& axes) {
  int64_t stride = 0;
  int64_t count = 1;
  for (auto d = std::rbegin(axes); d != std::rend(axes); count *= tensor.size(*d++)) {
    if (tensor.size(*d) == 1) continue;
    if (count == 1) stride = tensor.stride(*d);
    if (tensor.stride(*d) != stride * count) return std::nullopt;
  }
  return stride;
}

std::string to_string(const Tensor& tensor) {
  const Tensor t = tensor.without_implied_axes();
  if (!t) return "empty";
  std::string layout;
  for (const int d : t.order()) layout += static_cast<char>((t.block_size(d) > 1 ? 'A' : 'a') + d);
  for (const Block& block : t.blocks) layout += fmt::format("{}{}", block.size, static_cast<char>('a' + block.axis));
  if (t.any) {
    layout = "any";
  } else if (t.opaque) {
    layout = fmt::format("opaque({} {})", t.opaque.owner, t.opaque.variant);
  } else if (!t.is_dense()) {
    layout +=
        "(strides " +
        join(t.axes, "x", [](const Axis& axis) { return axis.runtime_stride ? "?" : std::to_string(axis.stride); }) +
        ")";
  }
  const std::string sizes =
      join(t.axes, "x", [](const Axis& axis) { return axis.runtime_size ? "?" : std::to_string(axis.size); });
  return fmt::format("{}:{}:{}{}", t.type, layout, sizes, t.offset != 0 ? fmt::format("+{}", t.offset) : "");
}

}  // namespace anydnn::impl
