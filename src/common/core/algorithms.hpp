// One table of the algorithms. Their numbers say nothing about their family, so no code compares or subtracts them.
#pragma once

#include <array>

#include "anydnn/types.hpp"

namespace anydnn::impl {

enum class AlgorithmFamily { none, convolution, deconvolution, eltwise, binary, pooling, softmax };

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

}  // namespace anydnn::impl
