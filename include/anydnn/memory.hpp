/// Tensors: their descriptors and their storage.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "anydnn/engine.hpp"
#include "anydnn/format_tags.hpp"
#include "anydnn/types.hpp"

namespace anydnn {
namespace impl {
struct Memory;
struct Tensor;
}  // namespace impl

/// A tensor's storage on one engine.
struct ANYDNN_API memory : handle<impl::Memory> {
  using dim = int64_t;
  /// Sizes, strides or offsets: an entry for each dimension.
  using dims = std::vector<dim>;

  /// Only the CPU references compute on f64, and s64 serves only dropout. docs/quantization.md explains those of 8 bits
  /// and fewer.
  enum class data_type {
    undef = anydnn_data_type_undef,
    f16 = anydnn_f16,
    bf16 = anydnn_bf16,
    f32 = anydnn_f32,
    f64 = anydnn_f64,
    s32 = anydnn_s32,
    s8 = anydnn_s8,
    u8 = anydnn_u8,
    f8_e5m2 = anydnn_f8_e5m2,
    f8_e4m3 = anydnn_f8_e4m3,
    e8m0 = anydnn_e8m0,
    f4_e2m1 = anydnn_f4_e2m1,
    s4 = anydnn_s4,
    u4 = anydnn_u4,
    s64 = anydnn_s64
  };

  /// An `opaque` layout is one that a primitive descriptor chose for its weights. Only a reorder fills or reads it.
  enum class format_kind {
    undef = anydnn_format_kind_undef,
    any = anydnn_format_kind_any,
    blocked = anydnn_blocked,
    opaque = anydnn_format_kind_opaque,
    host_scalar = anydnn_format_kind_host_scalar
  };

#define ANYDNN_ALIAS(name, meaning) name = meaning,
  /// `any` leaves the layout to the primitive descriptor; format_tags.hpp lists the others.
  enum class format_tag {
    undef = anydnn_format_tag_undef,
    any = anydnn_format_tag_any,
    ANYDNN_FORMAT_TAGS(ANYDNN_NUMBERED) ANYDNN_FORMAT_TAG_ALIASES(ANYDNN_ALIAS)
  };
#undef ANYDNN_ALIAS

  /// A tensor's sizes, type and layout. Sizes are always in logical order, such as N, C, H, W.
  /// With `allow_empty`, a request that is not valid gives the empty descriptor and does not throw.
  struct ANYDNN_API desc {
    /// The empty descriptor. As a bias, it means none.
    desc() = default;
    desc(const dims& sizes, data_type type, format_tag tag, bool allow_empty = false);
    /// Strides count elements. No strides at all mean row-major.
    desc(const dims& sizes, data_type type, const dims& strides, bool allow_empty = false);
    /// From the name of a format_tag, or any well-formed spelling such as "aBcd24b" or "gOIhw2i4o2i".
    static desc from_tag(const dims& sizes, data_type type, std::string_view tag);
    /// Describes one value that a memory without an engine holds.
    static desc host_scalar(data_type type);

    /// The part that has these sizes and starts at these offsets. It is used with the pointer of the whole.
    desc submemory_desc(const dims& sizes, const dims& offsets, bool allow_empty = false) const;
    /// The same elements under other sizes. Dimensions that are joined must be dense and in logical order.
    desc reshape(const dims& sizes, bool allow_empty = false) const;
    /// The same elements, with dimension i moved to position permutation[i].
    desc permute_axes(const std::vector<int>& permutation, bool allow_empty = false) const;

    /// Bytes from the memory's pointer to its end, padding included.
    size_t get_size(int index = 0) const;
    int get_ndims() const;
    /// In logical order, without padding.
    dims get_dims() const;
    data_type get_data_type() const;
    format_kind get_format_kind() const;
    /// For a blocked dimension, the stride from one block to the next.
    dims get_strides() const;
    /// The sizes, rounded up to whole blocks.
    dims get_padded_dims() const;
    /// In elements.
    dim get_submemory_offset() const;
    /// The blocks from the outside in: how many there are, their sizes, and the dimension that each cuts.
    int get_inner_nblks() const;
    dims get_inner_blks() const;
    dims get_inner_idxs() const;
    /// Whether this is the empty descriptor.
    bool is_zero() const;
    explicit operator bool() const { return !is_zero(); }
    /// Compares what the descriptors mean, so a tag equals the strides that it stands for.
    bool operator==(const desc& other) const;
    bool operator!=(const desc& other) const { return !(*this == other); }

    /// These cross to the C API and back, as handle::get and its constructor do.
    anydnn_memory_desc_t get() const { return detail::to_c<impl::Tensor>(tensor_); }
    explicit desc(anydnn_memory_desc_t from_c, bool weak = false)
        : tensor_(detail::from_c<impl::Tensor>(from_c, weak)) {}

    /// These two are for the library's own use, and may change in any release.
    explicit desc(const impl::Tensor& layout);
    const impl::Tensor& tensor() const;

   private:
    std::shared_ptr<const impl::Tensor> tensor_;
  };

  using handle::handle;
  memory() = default;
  /// Allocates. The padding of a blocked layout starts as zeros; the rest is not initialised.
  memory(const desc& descriptor, const engine& owner);
  /// Borrows `pointer`: a device pointer on a CUDA engine, a cl_mem on OpenCL, a host pointer on `cpu` and `any`.
  memory(const desc& descriptor, const engine& owner, void* pointer);

  /// Makes a host scalar, which holds a copy of the value. An execution on a GPU that takes one waits for the device.
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  memory(const desc& descriptor, T value) : memory(make_host_scalar(descriptor)) {
    set_host_scalar_value(value);
  }
  /// `T` must have the size of the memory's type.
  template <class T>
  void set_host_scalar_value(T value) const {
    *static_cast<T*>(host_scalar_bytes(sizeof(T))) = value;
  }
  template <class T>
  T get_host_scalar_value() const {
    return *static_cast<const T*>(host_scalar_bytes(sizeof(T)));
  }

  /// Another tensor inside this memory's storage, which it keeps alive, starting `offset` bytes in. Its elements must
  /// fit; the gap after its last row need not.
  memory view(const desc& descriptor, size_t offset = 0) const;

  desc get_desc() const;
  engine get_engine() const;
  /// The pointer or cl_mem. `index` is always 0, here and below.
  void* get_data_handle(int index = 0) const;
  /// Borrows another pointer, as the constructor does. Nothing is written, so blocked padding is the caller's to zero.
  void set_data_handle(void* pointer, int index = 0) const;

  /// Makes the contents readable and writable by the host, on every engine. It waits for the device first.
  template <class T = void>
  T* map_data(int index = 0) const {
    return static_cast<T*>(map_bytes(index));
  }
  /// Ends a mapping, and hands what was written to the device. The gaps of a strided tensor are left alone, unless the
  /// caller wrote to them.
  void unmap_data(void* mapped, int index = 0) const;

  static anydnn_data_type_t convert_to_c(data_type type) { return static_cast<anydnn_data_type_t>(type); }
  static anydnn_format_tag_t convert_to_c(format_tag tag) { return static_cast<anydnn_format_tag_t>(tag); }
  /// In bytes, rounded up.
  static size_t data_type_size(data_type type);

 private:
  void* map_bytes(int index) const;
  static memory make_host_scalar(const desc& descriptor);
  void* host_scalar_bytes(size_t size) const;
};

ANYDNN_API const char* to_string(memory::data_type value);
/// Such as "f16:acdb:1x64x56x56".
ANYDNN_API std::string to_string(const memory::desc& descriptor);

}  // namespace anydnn
