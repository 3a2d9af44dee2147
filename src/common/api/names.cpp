// The names of the public enumerations.
#include <array>

#include "anydnn/anydnn.h"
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

// Programs that were built when anydnn_status2str had C++ linkage call it by this symbol.
ANYDNN_API const char* status2str_with_cpp_linkage(anydnn_status_t status) __asm__(
    "_Z17anydnn_status2str15anydnn_status_t");
const char* status2str_with_cpp_linkage(anydnn_status_t status) { return anydnn_status2str(status); }

const char* anydnn_dt2str(anydnn_data_type_t type) { return to_string(static_cast<anydnn::memory::data_type>(type)); }
const char* anydnn_prop_kind2str(anydnn_prop_kind_t prop) { return to_string(static_cast<anydnn::prop_kind>(prop)); }
const char* anydnn_prim_kind2str(anydnn_primitive_kind_t kind) {
  return to_string(static_cast<anydnn::primitive::kind>(kind));
}
const char* anydnn_alg_kind2str(anydnn_alg_kind_t alg) { return to_string(static_cast<anydnn::algorithm>(alg)); }
const char* anydnn_fmt_kind2str(anydnn_format_kind_t kind) {
  return pick(kind, std::array{"undef", "any", "blocked", "opaque", "host_scalar"});
}
const char* anydnn_engine_kind2str(anydnn_engine_kind_t kind) { return pick(kind, std::array{"any", "cpu", "gpu"}); }
const char* anydnn_scratchpad_mode2str(anydnn_scratchpad_mode_t mode) {
  return pick(mode, std::array{"library", "user"});
}
const char* anydnn_fpmath_mode2str(anydnn_fpmath_mode_t mode) {
  return pick(mode, std::array{"strict", "bf16", "f16", "tf32", "any"});
}

const char* anydnn_cpu_isa2str(anydnn_cpu_isa_t isa) {
  return pick(isa, std::array{"cpu_isa_default", "cpu_isa_sse41", "cpu_isa_avx", "cpu_isa_avx2", "cpu_isa_avx2_vnni",
                              "cpu_isa_avx512_core", "cpu_isa_avx512_core_vnni", "cpu_isa_avx512_core_bf16",
                              "cpu_isa_avx512_core_fp16", "cpu_isa_avx512_core_amx"});
}

const char* anydnn_fmt_tag2str(anydnn_format_tag_t tag) {
#define ANYDNN_TAG_CASE(name) \
  case anydnn_##name: return #name;
  switch (tag) {
    ANYDNN_FORMAT_TAGS(ANYDNN_TAG_CASE)
    default: return pick(tag, std::array{"undef", "any"});
  }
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
