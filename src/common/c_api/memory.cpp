// The C API's engines, streams, memory descriptors and memories.
#include <array>

#include "common/c_api/handles.hpp"
#include "common/tensor/tensor.hpp"

using namespace anydnn;
using namespace anydnn::impl::c_api;

size_t anydnn_engine_get_count(anydnn_engine_kind_t kind) {
  return value_or<size_t>(0, [&] { return engine::get_count(static_cast<engine::kind>(kind)); });
}

anydnn_status_t anydnn_engine_create(anydnn_engine_t* engine, anydnn_engine_kind_t kind, size_t index) {
  return create(engine, [&] { return anydnn::engine(static_cast<anydnn::engine::kind>(kind), index); });
}

anydnn_status_t anydnn_engine_get_kind(const_anydnn_engine_t engine, anydnn_engine_kind_t* kind) {
  return read(engine, kind, [](const auto& e) { return e.get_kind(); });
}

anydnn_status_t anydnn_engine_destroy(anydnn_engine_t engine) { return destroy(engine); }

anydnn_status_t anydnn_stream_create(anydnn_stream_t* stream, const_anydnn_engine_t engine, unsigned flags) {
  return create(stream, [&] { return anydnn::stream(cpp(engine), static_cast<anydnn::stream::flags>(flags)); });
}

anydnn_status_t anydnn_stream_get_engine(const_anydnn_stream_t stream, anydnn_engine_t* engine) {
  return read(stream, engine, [](const auto& s) { return s.get_engine().get(); });
}

anydnn_status_t anydnn_stream_wait(const_anydnn_stream_t stream) {
  return with(stream, [](auto&& s) { s.wait(); });
}
anydnn_status_t anydnn_stream_destroy(anydnn_stream_t stream) { return destroy(stream); }

anydnn_status_t anydnn_memory_desc_create_with_tag(anydnn_memory_desc_t* desc, int ndims, const anydnn_dim_t* dims,
                                                   anydnn_data_type_t type, anydnn_format_tag_t tag) {
  return create(
      desc, [&] { return memory::desc(list(dims, ndims, "dims"), cpp(type), static_cast<memory::format_tag>(tag)); });
}

anydnn_status_t anydnn_memory_desc_create_with_strides(anydnn_memory_desc_t* desc, int ndims, const anydnn_dim_t* dims,
                                                       anydnn_data_type_t type, const anydnn_dim_t* strides) {
  return create(desc, [&] {
    const memory::dims sizes = list(dims, ndims, "dims");
    return memory::desc(sizes, cpp(type), list(strides, strides != nullptr ? ndims : 0, "strides"));
  });
}

anydnn_status_t anydnn_memory_desc_create_submemory(anydnn_memory_desc_t* desc, const_anydnn_memory_desc_t whole,
                                                    const anydnn_dim_t* dims, const anydnn_dim_t* offsets) {
  return create(desc, [&] {
    const memory::desc from = cpp(whole);
    return from.submemory_desc(list(dims, from.get_ndims(), "dims"), list(offsets, from.get_ndims(), "offsets"));
  });
}

anydnn_status_t anydnn_memory_desc_reshape(anydnn_memory_desc_t* desc, const_anydnn_memory_desc_t from, int ndims,
                                           const anydnn_dim_t* dims) {
  return create(desc, [&] { return cpp(from).reshape(list(dims, ndims, "dims")); });
}

anydnn_status_t anydnn_memory_desc_permute_axes(anydnn_memory_desc_t* desc, const_anydnn_memory_desc_t from,
                                                const int* permutation) {
  return create(desc, [&] { return cpp(from).permute_axes(list(permutation, cpp(from).get_ndims(), "permutation")); });
}

anydnn_status_t anydnn_memory_desc_create_host_scalar(anydnn_memory_desc_t* desc, anydnn_data_type_t type) {
  return create(desc, [&] { return memory::desc::host_scalar(cpp(type)); });
}

anydnn_status_t anydnn_memory_desc_clone(anydnn_memory_desc_t* desc, const_anydnn_memory_desc_t from) {
  return create(desc, [&] { return memory::desc(cpp(from).tensor()); });
}

anydnn_status_t anydnn_memory_desc_query(const_anydnn_memory_desc_t desc, anydnn_query_t what, void* result) {
  const auto scalar = [&]<class T>(T, auto getter) {
    return read(desc, static_cast<T*>(result), [&](const memory::desc& d) { return (d.*getter)(); });
  };
  const auto entries = [&](auto getter) {
    return read(desc, static_cast<anydnn_dims_t**>(result), [&](const memory::desc& d) {
      return attachment(desc, kind_of(desc), std::to_string(what),
                        [&] {
                          auto all = std::make_shared<std::array<anydnn_dim_t, ANYDNN_MAX_NDIMS>>();
                          const memory::dims values = (d.*getter)();
                          std::copy_n(values.begin(), std::min(values.size(), all->size()), all->begin());
                          return all;
                        })
          .get();
    });
  };
  switch (what) {
    case anydnn_query_ndims_s32: return scalar(int{}, &memory::desc::get_ndims);
    case anydnn_query_data_type: return scalar(anydnn_data_type_t{}, &memory::desc::get_data_type);
    case anydnn_query_format_kind: return scalar(anydnn_format_kind_t{}, &memory::desc::get_format_kind);
    case anydnn_query_submemory_offset_s64: return scalar(int64_t{}, &memory::desc::get_submemory_offset);
    case anydnn_query_inner_nblks_s32: return scalar(int{}, &memory::desc::get_inner_nblks);
    case anydnn_query_dims: return entries(&memory::desc::get_dims);
    case anydnn_query_strides: return entries(&memory::desc::get_strides);
    case anydnn_query_padded_dims: return entries(&memory::desc::get_padded_dims);
    case anydnn_query_inner_blks: return entries(&memory::desc::get_inner_blks);
    case anydnn_query_inner_idxs: return entries(&memory::desc::get_inner_idxs);
    default:
      return call([&] {
        impl::fail(anydnn_invalid_arguments, "what is {}, which a memory descriptor does not answer",
                   static_cast<int>(what));
      });
  }
}

int anydnn_memory_desc_equal(const_anydnn_memory_desc_t a, const_anydnn_memory_desc_t b) {
  return value_or(0, [&] { return cpp(a) == cpp(b) ? 1 : 0; });
}

size_t anydnn_memory_desc_get_size(const_anydnn_memory_desc_t desc) {
  return value_or<size_t>(0, [&] { return cpp(desc).get_size(); });
}
size_t anydnn_data_type_size(anydnn_data_type_t type) { return memory::data_type_size(cpp(type)); }
anydnn_status_t anydnn_memory_desc_destroy(anydnn_memory_desc_t desc) { return destroy(desc); }

anydnn_status_t anydnn_memory_create(anydnn_memory_t* memory, const_anydnn_memory_desc_t desc,
                                     const_anydnn_engine_t engine, void* pointer) {
  return create(memory, [&] { return anydnn::memory(cpp(desc), cpp(engine), pointer); });
}

anydnn_status_t anydnn_memory_create_host_scalar(anydnn_memory_t* memory, const_anydnn_memory_desc_t desc,
                                                 const void* value) {
  return create(memory, [&] {
    const auto holding = [&]<class T>(T) {
      return anydnn::memory(cpp(desc), pointee(static_cast<const T*>(value), "value"));
    };
    switch (cpp(desc).get_size()) {
      case 1: return holding(uint8_t{});
      case 2: return holding(uint16_t{});
      case 4: return holding(float{});
      default: return holding(int64_t{});
    }
  });
}

anydnn_status_t anydnn_memory_create_view(anydnn_memory_t* memory, const_anydnn_memory_t whole,
                                          const_anydnn_memory_desc_t desc, size_t offset) {
  return create(memory, [&] { return cpp(whole).view(cpp(desc), offset); });
}

anydnn_status_t anydnn_memory_get_memory_desc(const_anydnn_memory_t memory, const_anydnn_memory_desc_t* desc) {
  return read(memory, desc, [](const auto& m) { return m.get_desc().get(); });
}

anydnn_status_t anydnn_memory_get_engine(const_anydnn_memory_t memory, anydnn_engine_t* engine) {
  return read(memory, engine, [](const auto& m) { return m.get_engine().get(); });
}

anydnn_status_t anydnn_memory_get_data_handle(const_anydnn_memory_t memory, void** pointer) {
  return read(memory, pointer, [](const auto& m) { return m.get_data_handle(); });
}

anydnn_status_t anydnn_memory_set_data_handle(anydnn_memory_t memory, void* pointer) {
  return with(memory, [&](const auto& m) { m.set_data_handle(pointer); });
}

anydnn_status_t anydnn_memory_map_data(const_anydnn_memory_t memory, void** mapped) {
  return read(memory, mapped, [](const anydnn::memory& m) { return m.map_data(); });
}

anydnn_status_t anydnn_memory_unmap_data(const_anydnn_memory_t memory, void* mapped) {
  return with(memory, [&](const auto& m) { m.unmap_data(mapped); });
}

anydnn_status_t anydnn_memory_fill(const_anydnn_stream_t stream, anydnn_memory_t memory, float value) {
  return with(memory, [&](const auto& m) { fill(cpp(stream), m, value); });
}

anydnn_status_t anydnn_memory_copy_from_host(const_anydnn_stream_t stream, anydnn_memory_t memory, const void* values,
                                             size_t count, anydnn_data_type_t type) {
  return with(memory, [&](const auto& m) { copy_from_host(cpp(stream), m, values, count, cpp(type)); });
}

anydnn_status_t anydnn_memory_copy_to_host(const_anydnn_stream_t stream, const_anydnn_memory_t memory, void* values,
                                           size_t count, anydnn_data_type_t type) {
  return with(memory, [&](const auto& m) { copy_to_host(cpp(stream), m, values, count, cpp(type)); });
}

anydnn_status_t anydnn_memory_destroy(anydnn_memory_t memory) { return destroy(memory); }
