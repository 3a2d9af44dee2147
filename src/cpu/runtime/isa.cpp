#include "cpu/runtime/isa.hpp"

#include <algorithm>
#include <array>

namespace anydnn::impl::cpu {
namespace {

Isa host_isa() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return Isa::scalar;
  }
  if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512bw")) {
    return Isa::avx2;
  }
  if (!__builtin_cpu_supports("avx512vnni")) return Isa::avx512;
  // The dot product of bf16 is known to beat two multiply-adds only on AMD's cores.
  return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd") ? Isa::avx512_bf16 : Isa::avx512_vnni;
#elif defined(__aarch64__)
  return Isa::neon;
#else
  return Isa::scalar;
#endif
}

}  // namespace

Isa best_isa(std::string_view cap) {
  const Isa host = host_isa();
  if (cap == "scalar" || (cap == "neon" && host != Isa::neon)) return Isa::scalar;
  return cap == "avx2" ? std::min(host, Isa::avx2) : host;
}

const char* name_of(Isa isa) {
  // Tuning files store these names, so avx512_bf16 goes by that of the set below it.
  constexpr std::array kNames{"scalar", "neon", "avx2", "avx512", "avx512_vnni", "avx512_vnni"};
  return kNames.at(static_cast<size_t>(isa));
}

}  // namespace anydnn::impl::cpu
