// One table of the algorithms. Their numbers say nothing about their family, so no code compares or subtracts them.
#pragma once

#include <array>
#include <limits>

#include "anydnn/types.hpp"

namespace anydnn::impl {

enum class AlgorithmFamily {
  none,
  convolution,
  deconvolution,
  eltwise,
  binary,
  pooling,
  softmax,
  rotary,
  scatter,
  top_k,
  reduction,
  resampling,
  lrn,
  rnn
};

struct AlgorithmInfo {
  algorithm alg;
  const char* name;
  AlgorithmFamily family;
};

// clang-format off
#define ANYDNN_ROW(name) AlgorithmInfo{algorithm::name, #name, AlgorithmFamily::ANYDNN_FAMILY},
inline constexpr std::array kAlgorithms{
#define ANYDNN_FAMILY none
    ANYDNN_ROW(undef)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY convolution
    ANYDNN_CONVOLUTION_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY deconvolution
    ANYDNN_DECONVOLUTION_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY eltwise
    ANYDNN_ELTWISE_ALGORITHMS(ANYDNN_ROW) ANYDNN_USE_DST_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY binary
    ANYDNN_BINARY_ALGORITHMS(ANYDNN_ROW) ANYDNN_ROW(binary_select)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY pooling
    ANYDNN_POOLING_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY softmax
    ANYDNN_SOFTMAX_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY rotary
    ANYDNN_ROTARY_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY scatter
    ANYDNN_SCATTER_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY top_k
    ANYDNN_TOP_K_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY reduction
    ANYDNN_REDUCTION_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY resampling
    ANYDNN_RESAMPLING_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY lrn
    ANYDNN_LRN_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
#define ANYDNN_FAMILY rnn
    ANYDNN_RNN_ALGORITHMS(ANYDNN_ROW)
#undef ANYDNN_FAMILY
};
#undef ANYDNN_ROW
// clang-format on

// A number that is no member of the enumeration gets the name "unknown".
constexpr AlgorithmInfo info_of(algorithm alg) {
  for (const AlgorithmInfo& info : kAlgorithms) {
    if (info.alg == alg) return info;
  }
  return {alg, "unknown", AlgorithmFamily::none};
}

constexpr AlgorithmFamily family_of(algorithm alg) { return info_of(alg).family; }

// Returns the value that binary_add, _mul, _min or _max leaves every other value unchanged with.
constexpr float identity_of(algorithm binary) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  switch (binary) {
    case algorithm::binary_mul: return 1;
    case algorithm::binary_min: return kInfinity;
    case algorithm::binary_max: return -kInfinity;
    default: return 0;
  }
}

}  // namespace anydnn::impl
