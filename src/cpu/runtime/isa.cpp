#include "cpu/runtime/isa.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace anydnn::impl::cpu {
namespace {

// Asks Linux to let this process use the tile registers. It agrees only if the processor has them.
bool is_amx_granted() {
#if defined(__x86_64__)
  constexpr long kRequestPermission = 0x1023;  // This is ARCH_REQ_XCOMP_PERM, which older headers lack.
  constexpr long kTileData = 18;               // This is the registers' number among the XSAVE features.
  static const bool is_granted =
      __builtin_cpu_supports("avx512bf16") && syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  return is_granted;
#else
  return false;
#endif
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
  if (cap.empty() && is_amx_granted()) return Isa::avx512_amx;
  return cap == "avx2" ? std::min(host, Isa::avx2) : host;
}

const char* name_of(Isa isa) {
  // Tuning files store these names, so the last two go by that of avx512_vnni.
  constexpr std::array kNames{"scalar", "neon", "avx2", "avx512", "avx512_vnni", "avx512_vnni", "avx512_vnni"};
  return kNames.at(static_cast<size_t>(isa));
}

}  // namespace anydnn::impl::cpu
