// The sizes, type and layout of a tensor: what a memory::desc refers to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "anydnn/memory.hpp"
#include "common/tensor/data_type.hpp"
#include "common/util/error.hpp"

namespace anydnn::impl {

using Dims = memory::dims;
using Order = std::vector<int>;  // It lists axes from outermost to innermost.

struct Axis {
  int64_t size = 1;
  int64_t padded = 1;    // This is the size rounded up to whole blocks.
  int64_t stride = 1;    // It counts elements, from block to block if the axis has blocks.
  bool implied = false;  // The library added it to bring problems to one rank. The user's descriptor lacks it.
  // These mark what is known only at execution. The numbers above are then stand-ins, on which implementations can be
  // scored.
  bool runtime_size = false;
  bool runtime_stride = false;
  bool operator==(const Axis&) const = default;
};

struct Block {
  int axis;
  int64_t size;
  bool operator==(const Block&) const = default;
};

// A layout that only some implementations understand, such as that of weights after a transform.
struct Opaque {
  std::string owner;  // The names of those implementations start with this.
  int variant = 0;
  int64_t bytes = 0;

  explicit operator bool() const { return !owner.empty(); }
  bool operator==(const Opaque&) const = default;
};

struct Tensor {
  DataType type = DataType::undef;
  bool any = false;  // The layout is still to be chosen.
  std::vector<Axis> axes;
  std::vector<Block> blocks;  // They are dense and innermost, listed from the outside in.
  // This many elements precede the first. Execution adds it to the pointer, so kernels never see it.
  int64_t offset = 0;
  Opaque opaque;         // If it is set, the strides mean nothing.
  bool is_part = false;  // It comes from submemory_desc, so the memory of the whole tensor may stand for it.
  bool is_host_scalar = false;

  static Tensor undecided(const Dims& sizes, DataType type);
  static Tensor strided(const Dims& sizes, DataType type, const Dims& strides);
  static Tensor row_major(const Dims& sizes, DataType type);
  static Tensor tagged(const Dims& sizes, DataType type, std::string_view tag);

  // Returns the same sizes, stored without gaps in this order.
  Tensor laid_out(const Order& order, const std::vector<Block>& inner = {}) const;
  Tensor laid_out_like(const Tensor& other) const { return laid_out(other.order(), other.blocks); }
  Tensor made_opaque(Opaque layout) const;
  Tensor retyped(DataType other) const;
  // Gives a run-time size another stand-in, so that it agrees with those of other tensors.
  Tensor with_stand_in(int axis, int64_t size) const;
  // Inserts `count` implied axes of size 1 before axis `position`.
  Tensor with_implied_axes(int position, int count) const;
  Tensor without_implied_axes() const;

  explicit operator bool() const { return !axes.empty(); }
  int rank() const { return static_cast<int>(axes.size()); }
  int64_t size(int axis) const { return axes[axis].size; }
  int64_t stride(int axis) const { return axes[axis].stride; }
  Dims sizes() const;
  Order order() const;
  int64_t block_size(int axis) const;

  int64_t elements() const;
  int64_t padded_elements() const;
  int64_t span() const;  // Counts the elements from the first to the last, gaps included.
  int64_t span_bytes() const { return bytes_for(type, span()); }
  // Returns the bytes from a memory's pointer to the end of the last element.
  int64_t end_bytes() const { return span() == 0 ? 0 : bytes_for(type, offset + span()); }
  // An element's offset is the sum of this over the axes.
  int64_t offset_along(int axis, int64_t index) const;

  bool has_runtime_dims() const;
  bool is_plain() const { return blocks.empty(); }
  bool is_dense() const { return opaque || span() == padded_elements(); }
  bool is_padded() const { return elements() != padded_elements(); }
  bool overlaps_itself() const;

  bool operator==(const Tensor&) const = default;
};

// Tells whether the sizes are equal and every element has the same offset in both.
bool same_layout(const Tensor& a, const Tensor& b);
// Tells whether a memory with descriptor `a` can be used as `b`.
bool same_meaning(const Tensor& a, const Tensor& b);

// Tells whether `part` is what submemory_desc gives for some region of `whole`.
bool is_part_of(const Tensor& part, const Tensor& whole);
// Returns the stride of several axes (outermost first) taken as one, if they have a common one. It is 0 if they have
// one element.
std::optional<int64_t> joint_stride(const Tensor& tensor, const Order& axes);

Order row_major_order(int rank);
Order channels_last_order(int rank);

std::string to_string(const Tensor& tensor);

// Returns the spelling of a tag: "acdb" for format_tag::nhwc, and for the name "nhwc".
std::string_view spelling_of(memory::format_tag tag);
std::string spelling_of(std::string_view name);

// The views of memory::desc.
Tensor slice(const Tensor& whole, const Dims& sizes, const Dims& offsets);
Tensor reshape(const Tensor& tensor, const Dims& sizes);
Tensor permute(const Tensor& tensor, const std::vector<int>& permutation);
// Returns a tensor without blocks with this axis cut in two: the groups, and the places within a group. An axis of size
// 1 stays 1 in both.
Tensor split_axis(const Tensor& tensor, int axis, int64_t group);
// Returns the tensor with this axis and the next exchanged.
Tensor swap_axes(const Tensor& tensor, int first);

}  // namespace anydnn::impl

template <>
struct fmt::formatter<anydnn::impl::Tensor> : anydnn::impl::FormatAsString {};
