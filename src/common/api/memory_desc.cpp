// memory::desc, the public face of Tensor.
#include <algorithm>

#include "common/tensor/tensor.hpp"

namespace anydnn {
namespace {

using impl::Tensor;

template <class Make>
memory::desc make_or_empty(bool allow_empty, Make make) {
  try {
    return memory::desc(make());
  } catch (const error&) {
    if (!allow_empty) throw;
    return {};
  }
}

const Tensor& viewable(const Tensor& tensor, const char* view) {
  impl::require(!tensor.opaque && !tensor.has_runtime_dims(), "{} needs known sizes and a layout with strides, not {}",
                view, tensor);
  return tensor;
}

template <class Item, class Field>
memory::dims column(const std::vector<Item>& items, Field Item::*field, bool Item::*is_runtime = nullptr) {
  memory::dims result;
  result.reserve(items.size());
  for (const Item& item : items)
    result.push_back(is_runtime != nullptr && item.*is_runtime ? ANYDNN_RUNTIME_DIM_VAL : item.*field);
  return result;
}

}  // namespace

memory::desc::desc(const Tensor& layout) : tensor_(std::make_shared<const Tensor>(layout.without_implied_axes())) {}

memory::desc::desc(const dims& sizes, data_type type, format_tag tag, bool allow_empty)
    : desc(make_or_empty(allow_empty, [&] {
        return sizes.empty() ? Tensor() : Tensor::tagged(sizes, type, impl::spelling_of(tag));
      })) {}

memory::desc::desc(const dims& sizes, data_type type, const dims& strides, bool allow_empty)
    : desc(make_or_empty(allow_empty, [&] { return Tensor::strided(sizes, type, strides); })) {}

memory::desc memory::desc::from_tag(const dims& sizes, data_type type, std::string_view tag) {
  return desc(Tensor::tagged(sizes, type, impl::spelling_of(tag)));
}

memory::desc memory::desc::host_scalar(data_type type) {
  Tensor scalar = Tensor::row_major({1}, type);
  scalar.is_host_scalar = true;
  return desc(scalar);
}

const Tensor& memory::desc::tensor() const {
  static impl::Immortal<Tensor> empty;
  return tensor_ ? *tensor_ : *empty;
}

memory::desc memory::desc::submemory_desc(const dims& sizes, const dims& offsets, bool allow_empty) const {
  return make_or_empty(allow_empty, [&] { return impl::slice(viewable(tensor(), "submemory_desc"), sizes, offsets); });
}

memory::desc memory::desc::reshape(const dims& sizes, bool allow_empty) const {
  return make_or_empty(allow_empty, [&] { return impl::reshape(viewable(tensor(), "reshape"), sizes); });
}

memory::desc memory::desc::permute_axes(const std::vector<int>& permutation, bool allow_empty) const {
  return make_or_empty(allow_empty, [&] { return impl::permute(viewable(tensor(), "permute_axes"), permutation); });
}

size_t memory::desc::get_size(int index) const {
  const Tensor& t = tensor();
  if (index != 0 || t.span() == 0) return 0;
  if (t.has_runtime_dims()) return ANYDNN_RUNTIME_SIZE_VAL;
  // The last row of a strided tensor has its gap too, but a part of a larger tensor ends with its last element.
  int64_t elements = t.offset + t.span();
  for (int d = 0; d < t.rank() && t.offset == 0; ++d) {
    const int64_t steps = t.axes[d].padded / t.block_size(d);
    if (steps > 1) elements = std::max(elements, steps * t.stride(d));
  }
  return impl::bytes_for(t.type, elements);
}

memory::format_kind memory::desc::get_format_kind() const {
  if (is_zero()) return format_kind::undef;
  if (tensor().opaque) return format_kind::opaque;
  if (tensor().is_host_scalar) return format_kind::host_scalar;
  return tensor().any ? format_kind::any : format_kind::blocked;
}

int memory::desc::get_ndims() const { return tensor().rank(); }
memory::dims memory::desc::get_dims() const {
  return column(tensor().axes, &impl::Axis::size, &impl::Axis::runtime_size);
}
memory::data_type memory::desc::get_data_type() const { return tensor().type; }
memory::dims memory::desc::get_strides() const {
  return tensor().any || tensor().opaque ? dims()
                                         : column(tensor().axes, &impl::Axis::stride, &impl::Axis::runtime_stride);
}
memory::dims memory::desc::get_padded_dims() const {
  return column(tensor().axes, &impl::Axis::padded, &impl::Axis::runtime_size);
}
memory::dim memory::desc::get_submemory_offset() const { return tensor().offset; }
int memory::desc::get_inner_nblks() const { return static_cast<int>(tensor().blocks.size()); }
memory::dims memory::desc::get_inner_blks() const { return column(tensor().blocks, &impl::Block::size); }
memory::dims memory::desc::get_inner_idxs() const { return column(tensor().blocks, &impl::Block::axis); }
bool memory::desc::is_zero() const { return !tensor(); }
bool memory::desc::operator==(const desc& other) const { return impl::same_meaning(tensor(), other.tensor()); }

size_t memory::data_type_size(data_type type) { return impl::bytes_for(type, 1); }
std::string to_string(const memory::desc& descriptor) { return impl::to_string(descriptor.tensor()); }

}  // namespace anydnn
