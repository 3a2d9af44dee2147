#include "cpu/simd/kernels.hpp"

namespace anydnn::impl::cpu {

const Kernels& kernels_for([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa >= Isa::avx512) return avx512::kernels();
  if (isa == Isa::avx2) return avx2::kernels();
#elif defined(__aarch64__)
  if (isa == Isa::neon) return neon::kernels();
#endif
  return scalar::kernels();
}

}  // namespace anydnn::impl::cpu
