// What every function of the C API is made of: a boundary that no exception crosses, and the handles.
//
// A C handle is the address of the object behind a C++ handle. A table knows every handle that is alive, so a wrong or
// destroyed one is an error and not a crash.
#pragma once

#include <functional>
#include <string>

#include "anydnn/anydnn.hpp"
#include "common/util/error.hpp"

namespace anydnn::impl::c_api {

// Records the exception that is being handled for anydnn_last_error, and returns its status.
anydnn_status_t record_failure() noexcept;

template <class Body>
anydnn_status_t call(Body body) noexcept {
  try {
    body();
    return anydnn_success;
  } catch (...) {
    return record_failure();
  }
}

// This is for the functions that return a value and no status.
template <class Result, class Body>
Result value_or(Result on_failure, Body body) noexcept {
  call([&] { on_failure = body(); });
  return on_failure;
}

// Returns what a pointer of the caller's points to.
template <class T>
T& pointee(T* pointer, const char* name) {
  require(pointer != nullptr, "{} is null", name);
  return *pointer;
}

template <class T>
std::vector<T> list(const T* values, int64_t count, const char* name, int64_t most = ANYDNN_MAX_NDIMS) {
  require(count >= 0 && count <= most, "{} has {} entries; it must have 0 to {}", name, count, most);
  return count == 0 ? std::vector<T>() : std::vector<T>(&pointee(values, name), values + count);
}

// Keeps a handle's object alive until the handle is destroyed.
void own(const void* handle, const char* kind);
void disown(const void* handle, const char* kind);
// Returns what `make` gave the first time that it was asked for this key. It lasts as long as the handle's object.
std::shared_ptr<void> attachment(const void* handle, const char* kind, const std::string& key,
                                 const std::function<std::shared_ptr<void>()>& make);

// These give the C++ twin of a handle. Null gives the empty one, or for attributes and options the default.
#define ANYDNN_FROM_C(name, Twin, if_null)                                                \
  inline Twin cpp(const_anydnn_##name##_t given) {                                        \
    return given == nullptr ? if_null : Twin(const_cast<anydnn_##name##_t>(given), true); \
  }                                                                                       \
  constexpr const char* kind_of(const_anydnn_##name##_t) { return #name; }
ANYDNN_FROM_C(engine, engine, engine())
ANYDNN_FROM_C(stream, stream, stream())
ANYDNN_FROM_C(memory, memory, memory())
ANYDNN_FROM_C(memory_desc, memory::desc, memory::desc())
ANYDNN_FROM_C(primitive, primitive, primitive())
ANYDNN_FROM_C(primitive_desc, primitive_desc, primitive_desc())
ANYDNN_FROM_C(primitive_attr, primitive_attr, primitive_attr())
ANYDNN_FROM_C(post_ops, post_ops, post_ops())
ANYDNN_FROM_C(sdpa_options, sdpa_options, sdpa_options())
#undef ANYDNN_FROM_C

inline prop_kind cpp(anydnn_prop_kind_t value) { return static_cast<prop_kind>(value); }
inline algorithm cpp(anydnn_alg_kind_t value) { return static_cast<algorithm>(value); }
inline memory::data_type cpp(anydnn_data_type_t value) { return static_cast<memory::data_type>(value); }

// This is the body of a function that creates an object.
template <class Handle, class Make>
anydnn_status_t create(Handle* result, Make make) noexcept {
  return call([&] {
    Handle& out = pointee(result, "the pointer to the new handle");
    const auto object = make();
    const Handle made = object.get();
    own(made, kind_of(made));
    out = made;
  });
}

template <class Handle>
anydnn_status_t destroy(Handle given) noexcept {
  return call([&] { disown(given, kind_of(given)); });
}

// This is the body of a function that works on an object, which null cannot stand for.
template <class Handle, class Action>
anydnn_status_t with(Handle given, Action action) noexcept {
  return call([&] {
    require(given != nullptr, "the {} is null", kind_of(given));
    action(cpp(given));
  });
}

// This is the body of a function that stores one value of an object.
template <class Handle, class Result, class Read>
anydnn_status_t read(Handle given, Result* result, Read value_of) noexcept {
  return with(given, [&](const auto& object) {
    Result& out = pointee(result, "the pointer to the result");
    out = static_cast<Result>(value_of(object));
  });
}

}  // namespace anydnn::impl::c_api
