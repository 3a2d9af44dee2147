/// Matrix products: plain, gated pairs, and complex.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// dst = src * weights + bias. Arguments: SRC {batch..., M, K}, WEIGHTS {batch..., K, N}, BIAS if there is one, and
/// DST {batch..., M, N}, all of one rank. Batch dimensions of size 1 broadcast, as does any dimension of the bias.
/// Strides express transposition and leading dimensions. Sizes and strides may be ANYDNN_RUNTIME_DIM_VAL.
struct ANYDNN_API matmul : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, const memory::desc& src, const memory::desc& weights, const memory::desc& bias,
                   const memory::desc& dst, const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const engine& owner, const memory::desc& src, const memory::desc& weights, const memory::desc& dst,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, src, weights, memory::desc(), dst, attr, allow_empty) {}
  };

  matmul() = default;
  matmul(const primitive_desc& descriptor) : primitive(descriptor) {}
  matmul(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

// The layouts of the structs in this file are frozen: programs that are already built pass them to the library.

/// An algorithm of eltwise_forward with its parameters. `undef` leaves values as they are.
struct activation {
  algorithm alg = algorithm::undef;
  float alpha = 0;
  float beta = 0;
};

/// One side of a dual_matmul: act(alpha * src * weights + beta * bias).
struct dual_branch {
  // NOLINTBEGIN(*-redundant-member-init)
  memory::desc weights = {};
  memory::desc bias = {};  ///< Optional. It broadcasts, so {batch..., 1, N} is a row for each batch.
  memory::desc dst = {};   ///< Optional: where the branch's own result is stored.
  // NOLINTEND(*-redundant-member-init)
  float alpha = 1;
  float beta = 1;
  activation act = {};
};

/// dst = gate(first) * second, for two products with one src, as in a gated MLP. The branches stay in f32 whether or
/// not they are stored, and post-ops apply to dst. The second's weights may have one column, which broadcasts.
/// Arguments: SRC, WEIGHTS_0, WEIGHTS_1, DST, and where they are described BIAS_0, BIAS_1, BRANCH_0 and BRANCH_1.
struct ANYDNN_API dual_matmul : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, const memory::desc& src, const dual_branch& first, const dual_branch& second,
                   const memory::desc& dst, const activation& gate = {algorithm::eltwise_swish, 1},
                   const primitive_attr& attr = {}, bool allow_empty = false);
  };

  dual_matmul() = default;
  dual_matmul(const primitive_desc& descriptor) : primitive(descriptor) {}
  dual_matmul(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// What is done to a factor before the product.
enum class complex_op {
  none = anydnn_complex_op_none,
  transpose = anydnn_complex_op_transpose,
  conjugate = anydnn_complex_op_conjugate,
  conjugate_transpose = anydnn_complex_op_conjugate_transpose
};

/// alpha or beta of a complex_matmul.
struct complex_scalar {
  float real = 0;
  float imaginary = 0;
  bool at_execution = false;  ///< It comes from an argument instead: two f32 values, the real one first.
};

/// All of a complex_matmul but its tensors.
struct complex_options {
  complex_op src_op = complex_op::none;  ///< With a transposition, the descriptor is {batch..., K, M}.
  complex_op weights_op = complex_op::none;
  complex_scalar alpha = {1};
  complex_scalar beta = {};
  bool round_toward_zero = false;  ///< From the f32 result to a 16-bit dst. Otherwise to nearest even.
};

/// dst = alpha * op(src) * op(weights) + beta * addend, on planar data. A descriptor stands for both planes of a
/// tensor, and each plane is an argument: SRC and SRC | IMAGINARY, and likewise WEIGHTS, DST, and SRC_2 for the addend.
/// So they may lie at any distance; memory::view makes planes of one buffer. ALPHA and BETA bring scalars.
///
/// The addend broadcasts to dst, and may be dst. While beta is 0 it is not read, and with a constant 0 it may be empty.
struct ANYDNN_API complex_matmul : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, const memory::desc& src, const memory::desc& weights,
                   const memory::desc& addend, const memory::desc& dst, const complex_options& options = {},
                   const primitive_attr& attr = {}, bool allow_empty = false);
  };

  complex_matmul() = default;
  complex_matmul(const primitive_desc& descriptor) : primitive(descriptor) {}
  complex_matmul(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
