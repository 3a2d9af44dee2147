#pragma once

#include <array>
#include <optional>

#include "anydnn/matmul.hpp"
#include "common/problems/channel_sum.hpp"
#include "common/problems/product.hpp"

namespace anydnn::impl {

// A dual product has two sums for each result. Each passes its branch's epilogue, and may then be stored. The first
// passes the gate and is multiplied by the second, and that passes the problem's epilogue.
struct Dual {
  struct Branch {
    Epilogue epilogue;
    Tensor dst;  // It is at ANYDNN_ARG_BRANCH_0 or _1, and is empty unless it is stored.
    bool operator==(const Branch&) const = default;
  };
  Tensor weights;  // They are at ANYDNN_ARG_WEIGHTS_1. A single column broadcasts.
  std::array<Branch, 2> branches;
  Epilogue gate;
  bool operator==(const Dual&) const = default;
};

// In a complex product every tensor stands for two planes, the second at its id | ANYDNN_ARG_IMAGINARY. Transposition
// is already in the strides, and the problem's epilogue is empty.
struct Complex {
  struct Scalar {
    float real = 0;
    float imaginary = 0;
    int arg = 0;  // Unless this is 0, the scalar comes from that argument instead, as two f32 values.
    bool operator==(const Scalar&) const = default;
  };
  bool conjugates_src = false;
  bool conjugates_weights = false;
  Scalar alpha, beta;
  Operand addend;  // It is absent if beta is the constant 0. It must not be read while beta is 0.
  bool rounds_toward_zero = false;
  bool operator==(const Complex&) const = default;
};

// These are weights as the user stores them. They stand for (tensor - zero_points) * scales, and the two operands may
// be absent.
struct StoredWeights {
  int arg = 0;
  Tensor tensor;
  Operand zero_points = {}, scales = {};
};

// src {batch..., M, K} times weights {batch..., K, N}, where batch axes of size 1 broadcast. All have dst's rank, as do
// the zero points, which broadcast to their tensors. The bias is a step of the epilogue. K may be 0.
// The results of dual and complex products are never blocked.
struct MatmulProblem : ProductOf<MatmulProblem>, WithBiasGradient {
  std::optional<Dual> dual;
  std::optional<Complex> complex;

  int row_axis() const { return dst.rank() - 2; }
  int column_axis() const { return dst.rank() - 1; }
  int64_t rows() const { return dst.size(row_axis()); }
  int64_t columns() const { return dst.size(column_axis()); }
  int64_t size_k() const { return src.size(column_axis()); }
  int64_t batches() const { return dst.elements() / (rows() * columns()); }
  int sums() const override { return dual || complex ? 2 : 1; }
  // They are dst, and then its imaginary plane or the branches that are stored.
  std::vector<Operand> outputs() const override;
  bool takes_grouped_scales() const override { return true; }
  int products() const { return complex ? 4 : sums(); }

  // Returns the same work with the batch counted among the rows, where one matrix of weights serves it all and the
  // strides allow. Only its tensors' pointers agree with the user's arguments.
  MatmulProblem folded() const;

  // Returns the order of the weights' axes in which each column lies in one piece.
  Order order_along_k() const;

  // These three are for an implementation that takes unconverted inputs. A dual product has the matrices 0 and 1.
  StoredWeights stored_weights(int matrix) const;
  // Returns folded() with the weights as they are stored.
  MatmulProblem as_stored() const;
  // Returns the id of an argument that needs converting and is no part of the stored weights, or else 0.
  int other_converted_argument() const;

  // `any` becomes row-major.
  void settle_layouts() override;
  using Problem::operands;
  std::vector<Operand*> operands() override;
  std::string details() const override;
  bool operator==(const MatmulProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

}  // namespace anydnn::impl
