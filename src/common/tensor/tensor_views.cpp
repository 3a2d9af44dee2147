// Other descriptions of a tensor's storage: slices, reshapes and permutations.
#include <algorithm>

#include "common/tensor/tensor.hpp"
#include "common/util/arithmetic.hpp"

namespace anydnn::impl {

Tensor slice(const Tensor& whole, const Dims& sizes, const Dims& offsets) {
  require(whole && !whole.any, "submemory_desc needs a descriptor with a layout, not {}", whole);
  require(sizes.size() == whole.axes.size() && offsets.size() == sizes.size(),
          "submemory dims {} and offsets {} must have the rank of {}", sizes, offsets, whole);
  Tensor part = whole;
  part.is_part = true;
  for (int d = 0; d < whole.rank(); ++d) {
    require(sizes[d] >= 0 && offsets[d] >= 0 && sizes[d] <= whole.size(d) - offsets[d],
            "submemory dims {} at offsets {} do not lie inside {}", sizes, offsets, whole);
    const int64_t block = whole.block_size(d);
    const bool to_the_end = offsets[d] + sizes[d] == whole.size(d);
    require(offsets[d] % block == 0 && (sizes[d] % block == 0 || to_the_end),
            "submemory dims {} at offsets {} cut through the blocks of {} in dimension {}", sizes, offsets, block, d);
    part.axes[d].size = sizes[d];
    part.axes[d].padded = round_up(sizes[d], block);
    part.offset += whole.offset_along(d, offsets[d]);
  }
  return part;
}

bool is_part_of(const Tensor& part, const Tensor& whole) {
  if (!part.is_part || part.type != whole.type || part.rank() != whole.rank() || part.blocks != whole.blocks ||
      whole.opaque)
    return false;
  for (int d = 0; d < part.rank(); ++d) {
    if (part.size(d) > whole.size(d) || (part.size(d) > part.block_size(d) && part.stride(d) != whole.stride(d)))
      return false;
  }
  return part.offset >= whole.offset && part.end_bytes() <= whole.end_bytes();
}

Tensor reshape(const Tensor& tensor, const Dims& sizes) {
  Tensor result = Tensor::undecided(sizes, tensor.type);
  require(tensor && result && result.elements() == tensor.elements(), "cannot reshape {} to {}: the sizes differ",
          tensor, sizes);
  if (tensor.any) return result;
  result = Tensor::row_major(sizes, tensor.type);
  result.offset = tensor.offset;
  result.blocks = tensor.blocks;
  if (tensor.elements() == 0) return Tensor::row_major(sizes, tensor.type);

  // From the innermost axis out, `left` elements of `stride` remain to be dealt to the new axes.
  int from = tensor.rank() - 1;
  int64_t left = 1;
  int64_t stride = 1;
  const auto skip_unit_axes = [&] {
    while (from >= 0 && tensor.axes[from].padded == 1) --from;
  };
  for (int to = result.rank() - 1; to >= 0; --to) {
    skip_unit_axes();
    if (left == 1 && from >= 0 && tensor.block_size(from) > 1 && tensor.size(from) == sizes[to]) {
      result.axes[to] = tensor.axes[from];
      for (size_t b = 0; b < tensor.blocks.size(); ++b) {
        if (tensor.blocks[b].axis == from) result.blocks[b].axis = to;
      }
      --from;
      continue;
    }
    for (; left % sizes[to] != 0; --from, skip_unit_axes()) {
      require(tensor.block_size(from) == 1 && (left == 1 || tensor.stride(from) == stride * left),
              "cannot reshape {} to {}: dimension {} is blocked or does not follow the next in memory", tensor, sizes,
              from);
      if (left == 1) stride = tensor.stride(from);
      left *= tensor.size(from);
    }
    result.axes[to].stride = stride;
    stride *= sizes[to];
    left /= sizes[to];
  }
  skip_unit_axes();
  require(from < 0, "cannot reshape {} to {}: blocked dimension {} would be lost", tensor, sizes, from);
  return result;
}

Tensor permute(const Tensor& tensor, const std::vector<int>& permutation) {
  const Order all = row_major_order(tensor.rank());
  require(std::is_permutation(permutation.begin(), permutation.end(), all.begin(), all.end()),
          "the permutation must hold each of the {} dimensions of {} once", tensor.rank(), tensor);
  Tensor result = tensor;
  for (const int d : all) result.axes[permutation[d]] = tensor.axes[d];
  for (Block& block : result.blocks) block.axis = permutation[block.axis];
  return result;
}

Tensor split_axis(const Tensor& tensor, int axis, int64_t group) {
  if (tensor.size(axis) == 1) group = 1;
  const int64_t groups = tensor.size(axis) / group;
  Tensor result = tensor;
  result.axes[axis] = {groups, groups, group * tensor.stride(axis)};
  result.axes.insert(result.axes.begin() + axis + 1, {group, group, tensor.stride(axis)});
  return result;
}

Tensor swap_axes(const Tensor& tensor, int first) {
  Order permutation = row_major_order(tensor.rank());
  std::swap(permutation[first], permutation[first + 1]);
  return permute(tensor, permutation);
}

}  // namespace anydnn::impl
