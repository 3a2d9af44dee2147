// The functions that set something for the whole process.
#include "common/c_api/handles.hpp"
#include "common/util/settings.hpp"
#include "cpu/runtime/isa.hpp"
#include "cpu/runtime/parallel.hpp"

using namespace anydnn::impl;
using c_api::call;

const anydnn_version_t* anydnn_version() {
  static constexpr anydnn_version_t kVersion{ANYDNN_VERSION_MAJOR,         ANYDNN_VERSION_MINOR, ANYDNN_VERSION_PATCH,
                                             "anyDNN " ANYDNN_OWN_VERSION, ANYDNN_CPU_RUNTIME,   ANYDNN_GPU_RUNTIME};
  return &kVersion;
}

anydnn_status_t anydnn_set_verbose(int level) {
  return call([&] {
    require(level >= 0 && level <= 2, "level is {}; it must be 0, 1 or 2", level);
    process_settings.verbose_level = level;
  });
}

anydnn_status_t anydnn_set_num_threads(int threads) {
  return call([&] {
    require(threads >= 0, "threads is {}; it must be 1 or more, or 0 for no limit", threads);
    cpu::limit_threads(threads);
  });
}

anydnn_status_t anydnn_set_default_fpmath_mode(anydnn_fpmath_mode_t mode) {
  return call([&] {
    require(mode <= anydnn_fpmath_mode_any, "mode is {}, which is not one of fpmath_mode", static_cast<int>(mode));
    process_settings.fpmath_mode = mode;
  });
}

anydnn_status_t anydnn_get_default_fpmath_mode(anydnn_fpmath_mode_t* mode) {
  return call([&] { c_api::pointee(mode, "mode") = process_settings.fpmath_mode; });
}

anydnn_status_t anydnn_set_max_cpu_isa(anydnn_cpu_isa_t isa) {
  return call([&] {
    require(isa <= anydnn_cpu_isa_avx512_core_amx, "isa is {}, which is not one of cpu_isa", static_cast<int>(isa));
    const bool allows_all = isa == anydnn_cpu_isa_default || isa == anydnn_cpu_isa_avx512_core_amx;
    process_settings.max_cpu_isa = allows_all                          ? "all"
                                   : isa >= anydnn_cpu_isa_avx512_core ? "avx512"
                                   : isa >= anydnn_cpu_isa_avx2        ? "avx2"
                                                                       : "scalar";
  });
}

anydnn_status_t anydnn_set_cpu_isa_hints(anydnn_cpu_isa_hints_t hints) {
  return call([&] {
    require(hints <= anydnn_cpu_isa_prefer_ymm, "hints is {}, which is not one of cpu_isa_hints",
            static_cast<int>(hints));
    process_settings.cpu_isa_hints = hints;
  });
}

anydnn_cpu_isa_hints_t anydnn_get_cpu_isa_hints() { return process_settings.cpu_isa_hints; }

anydnn_status_t anydnn_set_jit_dump(int enable) {
  process_settings.dumps_kernels = enable != 0;
  return anydnn_success;
}

anydnn_status_t anydnn_set_jit_profiling_flags(unsigned flags) {
  return call([&] {
    if (flags != 0) fail(anydnn_unimplemented, "flags is {}; it must be 0, since the CPU generates no code", flags);
  });
}

anydnn_cpu_isa_t anydnn_get_effective_cpu_isa() {
  return c_api::value_or(anydnn_cpu_isa_default, [] {
    switch (cpu::best_isa(Settings::from_environment().max_cpu_isa)) {
      case cpu::Isa::avx2: return anydnn_cpu_isa_avx2;
      case cpu::Isa::avx512: return anydnn_cpu_isa_avx512_core;
      case cpu::Isa::avx512_vnni: return anydnn_cpu_isa_avx512_core_vnni;
      case cpu::Isa::avx512_bf16: return anydnn_cpu_isa_avx512_core_bf16;
      case cpu::Isa::avx512_amx: return anydnn_cpu_isa_avx512_core_amx;
      default: return anydnn_cpu_isa_default;
    }
  });
}
