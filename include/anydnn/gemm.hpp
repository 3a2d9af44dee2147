/// Matrix products on host pointers, without an engine. anydnn.h explains them.
#pragma once

#include "anydnn/anydnn.h"
#include "anydnn/types.hpp"

namespace anydnn {

inline status sgemm(char transa, char transb, anydnn_dim_t m, anydnn_dim_t n, anydnn_dim_t k, float alpha,
                    const float* a, anydnn_dim_t lda, const float* b, anydnn_dim_t ldb, float beta, float* c,
                    anydnn_dim_t ldc) {
  return static_cast<status>(anydnn_sgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc));
}

inline status gemm_u8s8s32(char transa, char transb, char offsetc, anydnn_dim_t m, anydnn_dim_t n, anydnn_dim_t k,
                           float alpha, const uint8_t* a, anydnn_dim_t lda, uint8_t ao, const int8_t* b,
                           anydnn_dim_t ldb, int8_t bo, float beta, int32_t* c, anydnn_dim_t ldc, const int32_t* co) {
  return static_cast<status>(
      anydnn_gemm_u8s8s32(transa, transb, offsetc, m, n, k, alpha, a, lda, ao, b, ldb, bo, beta, c, ldc, co));
}

inline status gemm_s8s8s32(char transa, char transb, char offsetc, anydnn_dim_t m, anydnn_dim_t n, anydnn_dim_t k,
                           float alpha, const int8_t* a, anydnn_dim_t lda, int8_t ao, const int8_t* b, anydnn_dim_t ldb,
                           int8_t bo, float beta, int32_t* c, anydnn_dim_t ldc, const int32_t* co) {
  return static_cast<status>(
      anydnn_gemm_s8s8s32(transa, transb, offsetc, m, n, k, alpha, a, lda, ao, b, ldb, bo, beta, c, ldc, co));
}

}  // namespace anydnn
