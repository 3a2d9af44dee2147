// The names of the public enumerations.
#include <array>

#include "anydnn/primitive.hpp"
#include "common/core/algorithms.hpp"
#include "common/tensor/data_type.hpp"

namespace {

template <class Enum, size_t Count>
const char* pick(Enum value, const std::array<const char*, Count>& names) {
  const auto index = static_cast<size_t>(value);
  return index < Count ? names[index] : "unknown";
}

}  // namespace

const char* anydnn_status2str(anydnn_status_t status) {
  return pick(status, std::array{"success", "out_of_memory", "invalid_arguments", "unimplemented", "runtime_error",
                                 "last_impl_reached"});
}

namespace anydnn {

const char* to_string(split_k_kind value) { return pick(value, std::array{"any", "serial", "parallel"}); }

const char* to_string(prop_kind value) {
  return pick(value, std::array{"undef", "forward_training", "forward_inference", "backward", "backward_data",
                                "backward_weights"});
}

const char* to_string(algorithm value) { return impl::info_of(value).name; }

const char* to_string(memory::data_type value) { return impl::info_of(value).name; }

const char* to_string(primitive::kind value) {
#define ANYDNN_CASE(name) \
  case primitive::kind::name: return #name;
  switch (value) { ANYDNN_PRIMITIVE_KINDS(ANYDNN_CASE) }
  return "unknown";
}

}  // namespace anydnn
