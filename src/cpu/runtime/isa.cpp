#include "cpu/runtime/isa.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace anydnn::impl::cpu {
namespace {

// These are ARCH_GET_XCOMP_SUPP and ARCH_REQ_XCOMP_PERM, which older headers lack, and the number of AMX's tile
// registers among the features that they name.
constexpr long kGetSupportedFeatures = 0x1021;
constexpr long kRequestFeature = 0x1023;
constexpr long kTileData = 18;

// Tells whether arch_prctl succeeds, which only x86 has.
template <class Argument>
bool control_features([[maybe_unused]] long request, [[maybe_unused]] Argument argument) {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx512bf16") && syscall(SYS_arch_prctl, request, argument) == 0;
#else
  return false;
#endif
}

// Linux lists the tile registers only if both it and the processor support them.
bool has_amx() {
  uint64_t features = 0;
  return control_features(kGetSupportedFeatures, &features) && (features >> kTileData & 1) != 0;
}

// Returns the best instruction set short of AMX.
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
  if (cap.empty() && has_amx()) return Isa::avx512_amx;
  return cap == "avx2" ? std::min(host, Isa::avx2) : host;
}

bool request_amx() { return control_features(kRequestFeature, kTileData); }

const char* name_of(Isa isa) {
  // Tuning files store these names, so the last two go by that of avx512_vnni.
  constexpr std::array kNames{"scalar", "neon", "avx2", "avx512", "avx512_vnni", "avx512_vnni", "avx512_vnni"};
  return kNames.at(static_cast<size_t>(isa));
}

}  // namespace anydnn::impl::cpu
