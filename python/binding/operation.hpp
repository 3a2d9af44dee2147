// An Operation is a kind of primitive with its options. It remembers a primitive for each set of arrays that it has
// met.
#pragma once

#include <mutex>
#include <variant>

#include "arrays.hpp"
#include "describe.hpp"

namespace binding {

struct Prepared {
  anydnn::primitive primitive;
  std::vector<std::pair<int, anydnn::memory::desc>> arguments;  // These are in the order of the arrays.
};

// A Launch is a primitive for arrays of known layouts, and so needs only their addresses.
struct Launch {
  // It is called with the GIL, and releases it.
  void run(const std::vector<uintptr_t>& addresses, uintptr_t stream) const;

  std::shared_ptr<const Prepared> prepared;
  int device;
  std::vector<size_t> positions;  // Each argument's address has this place in the list.
};

// The functions are called with the GIL, and release it while they work.
class Operation {
 public:
  explicit Operation(Request request) : request_(std::move(request)) {}

  void run(const nanobind::dict& inputs, const nanobind::dict& outputs, uintptr_t stream);
  Launch bind(const nanobind::dict& inputs, const nanobind::dict& outputs, std::vector<size_t> positions);
  std::vector<anydnn::candidate> candidates(const nanobind::dict& inputs, const nanobind::dict& outputs) const;
  // Copies the weights into the layout that these arrays prefer, and returns its strides if it is plain, or else its
  // tag. `allocate` gives a flat array of so many elements for that.
  using Layout = std::variant<std::string, anydnn::memory::dims>;
  Layout pack(const nanobind::dict& inputs, const nanobind::dict& outputs, const nanobind::callable& allocate,
              uintptr_t stream) const;

 private:
  std::shared_ptr<const Prepared> prepare(const std::vector<Array>& arrays, const anydnn::engine& engine);

  const Request request_;
  std::mutex mutex_;
  std::map<std::vector<int64_t>, std::shared_ptr<const Prepared>> prepared_;
};

}  // namespace binding
