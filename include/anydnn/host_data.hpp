/// Filling a memory, and moving values between it and the host. They work for any engine, layout and type.
#pragma once

#include <vector>

#include "anydnn/memory.hpp"

namespace anydnn {

/// Sets every element to `value`, converted to the memory's type. It is queued on the stream like a primitive.
ANYDNN_API void fill(const stream& queue, const memory& tensor, float value);

/// These convert between a memory and `count` values of `type`, which are row-major in the memory's logical order.
/// `count` must be the memory's number of elements. Both wait for the stream's earlier work, and are complete when they
/// return.
ANYDNN_API void copy_from_host(const stream& queue, const memory& to, const void* values, size_t count,
                               memory::data_type type);
ANYDNN_API void copy_to_host(const stream& queue, const memory& from, void* values, size_t count,
                             memory::data_type type);

/// This is the data type of a C++ type.
template <class T>
struct data_type_of;
// clang-format off
template <> struct data_type_of<float> { static constexpr memory::data_type value = memory::data_type::f32; };
template <> struct data_type_of<int32_t> { static constexpr memory::data_type value = memory::data_type::s32; };
template <> struct data_type_of<int8_t> { static constexpr memory::data_type value = memory::data_type::s8; };
template <> struct data_type_of<uint8_t> { static constexpr memory::data_type value = memory::data_type::u8; };
// clang-format on

template <class T>
void copy_from_host(const stream& queue, const memory& to, const std::vector<T>& values) {
  copy_from_host(queue, to, values.data(), values.size(), data_type_of<T>::value);
}

template <class T = float>
std::vector<T> copy_to_host(const stream& queue, const memory& from) {
  size_t count = from.get_desc().is_zero() ? 0 : 1;
  for (const memory::dim size : from.get_desc().get_dims()) count *= static_cast<size_t>(size);
  std::vector<T> values(count);
  copy_to_host(queue, from, values.data(), count, data_type_of<T>::value);
  return values;
}

}  // namespace anydnn
