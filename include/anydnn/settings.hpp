/// The settings of the whole process, by oneDNN's names. anydnn.h explains each.
#pragma once

#include "anydnn/anydnn.h"
#include "anydnn/types.hpp"

namespace anydnn {

using version_t = anydnn_version_t;

enum class cpu_isa {
  isa_default = anydnn_cpu_isa_default,
  sse41 = anydnn_cpu_isa_sse41,
  avx = anydnn_cpu_isa_avx,
  avx2 = anydnn_cpu_isa_avx2,
  avx2_vnni = anydnn_cpu_isa_avx2_vnni,
  avx512_core = anydnn_cpu_isa_avx512_core,
  avx512_core_vnni = anydnn_cpu_isa_avx512_core_vnni,
  avx512_core_bf16 = anydnn_cpu_isa_avx512_core_bf16,
  avx512_core_fp16 = anydnn_cpu_isa_avx512_core_fp16,
  avx512_core_amx = anydnn_cpu_isa_avx512_core_amx,
};

enum class cpu_isa_hints { no_hints = anydnn_cpu_isa_no_hints, prefer_ymm = anydnn_cpu_isa_prefer_ymm };

inline const version_t* version() { return anydnn_version(); }
inline status set_verbose(int level) { return static_cast<status>(anydnn_set_verbose(level)); }
inline status set_num_threads(int threads) { return static_cast<status>(anydnn_set_num_threads(threads)); }

inline status set_default_fpmath_mode(fpmath_mode mode) {
  return static_cast<status>(anydnn_set_default_fpmath_mode(static_cast<anydnn_fpmath_mode_t>(mode)));
}
inline fpmath_mode get_default_fpmath_mode() {
  anydnn_fpmath_mode_t mode = anydnn_fpmath_mode_strict;
  anydnn_get_default_fpmath_mode(&mode);
  return static_cast<fpmath_mode>(mode);
}

inline status set_max_cpu_isa(cpu_isa isa) {
  return static_cast<status>(anydnn_set_max_cpu_isa(static_cast<anydnn_cpu_isa_t>(isa)));
}
inline cpu_isa get_effective_cpu_isa() { return static_cast<cpu_isa>(anydnn_get_effective_cpu_isa()); }

inline status set_cpu_isa_hints(cpu_isa_hints hints) {
  return static_cast<status>(anydnn_set_cpu_isa_hints(static_cast<anydnn_cpu_isa_hints_t>(hints)));
}
inline cpu_isa_hints get_cpu_isa_hints() { return static_cast<cpu_isa_hints>(anydnn_get_cpu_isa_hints()); }

inline status set_jit_dump(int enable) { return static_cast<status>(anydnn_set_jit_dump(enable)); }
inline status set_jit_profiling_flags(unsigned flags) {
  return static_cast<status>(anydnn_set_jit_profiling_flags(flags));
}

}  // namespace anydnn
