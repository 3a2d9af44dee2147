// Products of two fp8 factors. A problem describes those as converted first, but the tensor cores can read them as they
// are.
#pragma once

#include "common/core/implementation.hpp"
#include "common/problems/matmul.hpp"
#include "gpu/common/codegen/epilogue.hpp"

namespace anydnn::impl::cuda {

constexpr bool is_fp8(DataType type) { return type == DataType::f8_e4m3 || type == DataType::f8_e5m2; }

// Returns an implementation that hands such a matmul or forward convolution to `inner` with its factors as stored.
// Only their scales that vary along K remain among the conversions.
Implementation on_fp8(Implementation inner, const char* name);

// The Hopper kernel applies those scales as it promotes the sums of each K block to f32.
struct BlockScales {
  static constexpr int64_t kBlock = 128;  // This is a K block, and the widest tile that such a kernel may have.

  explicit BlockScales(const MatmulProblem& p);
  explicit operator bool() const { return src || weights; }
  std::optional<Decline> check(const MatmulProblem& p) const;
  // This head has no steps. It gives the kernel the buffers and the functions that matmul_wgmma.cu uses.
  static const gpu::EpilogueHead& head();

  Operand src, weights;
};

}  // namespace anydnn::impl::cuda
