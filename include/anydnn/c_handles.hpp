/// What handle::get and its constructor need, to cross between the C++ API and the C one. Programs do not name any of
/// it.
#pragma once

#include <memory>

#include "anydnn/anydnn_types.h"

namespace anydnn {

namespace impl {
class Engine;
class Stream;
struct Memory;
struct Tensor;
class Primitive;
struct PrimitiveDesc;
struct Attributes;
struct PostOps;
struct SdpaOptions;
}  // namespace impl

namespace detail {

template <class Object>
struct c_twin;
#define ANYDNN_C_TWIN(Object, name)            \
  template <>                                  \
  struct c_twin<impl::Object> {                \
    using type = anydnn_##name##_t;            \
    static constexpr const char* kind = #name; \
  }
ANYDNN_C_TWIN(Engine, engine);
ANYDNN_C_TWIN(Stream, stream);
ANYDNN_C_TWIN(Memory, memory);
ANYDNN_C_TWIN(Tensor, memory_desc);
ANYDNN_C_TWIN(Primitive, primitive);
ANYDNN_C_TWIN(PrimitiveDesc, primitive_desc);
ANYDNN_C_TWIN(Attributes, primitive_attr);
ANYDNN_C_TWIN(PostOps, post_ops);
ANYDNN_C_TWIN(SdpaOptions, sdpa_options);
#undef ANYDNN_C_TWIN

template <class Object>
using c_handle = typename c_twin<Object>::type;

ANYDNN_API void* lend_object(const std::shared_ptr<const void>& object, const char* kind);
ANYDNN_API std::shared_ptr<void> find_object(const void* handle, const char* kind, bool weak);

template <class Object>
c_handle<Object> to_c(const std::shared_ptr<const void>& object) {
  return static_cast<c_handle<Object>>(lend_object(object, c_twin<Object>::kind));
}

template <class Object>
std::shared_ptr<Object> from_c(const void* handle, bool weak) {
  return std::static_pointer_cast<Object>(find_object(handle, c_twin<Object>::kind, weak));
}

}  // namespace detail
}  // namespace anydnn
