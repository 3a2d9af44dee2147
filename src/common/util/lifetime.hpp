// The library stays usable for as long as the process runs.
#pragma once

#include <utility>

namespace anydnn::impl {

// Holds a static object that is never destroyed, because the destructor of a user's global may call the library after
// the library's own statics would have ended.
template <class T>
class Immortal {
 public:
  template <class... Values>
  explicit Immortal(Values&&... values) : object_(std::forward<Values>(values)...) {}
  Immortal(const Immortal&) = delete;
  Immortal& operator=(const Immortal&) = delete;
  ~Immortal() {}  // NOLINT(*-use-equals-default): a union's member is destroyed only by hand.

  T& operator*() { return object_; }
  T* operator->() { return &object_; }

 private:
  union {
    T object_;
  };
};

// Keeps the shared object that holds this library, and so its dependencies, loaded after dlclose. The threads of oneTBB
// and of the GPU drivers outlive every engine, and would otherwise run code that is gone.
void stay_loaded();

}  // namespace anydnn::impl
