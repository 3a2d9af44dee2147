// Everything between a complete sum and its store, as one list of steps.
//
// Scales, the bias, post-ops and zero points all become steps, so a backend needs only one emitter or applier, and a
// kernel names none of them.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/core/attributes.hpp"
#include "common/tensor/tensor.hpp"

namespace anydnn::impl {

// An Operand is an argument that a step reads. Its tensor has dst's rank, and axes of size 1 broadcast.
struct Operand {
  int arg = 0;
  Tensor tensor = {};
  bool flat = false;  // The caller has no descriptor for it, and may pass any dense memory of as many values.

  // The user brings one value for this many indices of the last two axes. A conversion expands them to `tensor`.
  std::array<int64_t, 2> groups = {1, 1};

  explicit operator bool() const { return arg != 0; }
  bool has_groups() const { return groups[0] > 1 || groups[1] > 1; }
  // Returns the values as the user brings them.
  Tensor unexpanded() const;
  bool varies_only_along(int axis) const { return tensor.elements() == tensor.size(axis); }
  // Tells whether it is as large as dst. Only then does Problem::aligned speak for it.
  bool is_streamed(const Tensor& dst) const {
    return tensor.elements() == dst.elements() && arg != ANYDNN_ARG_BIAS_0 && arg != ANYDNN_ARG_BIAS_1;
  }
  bool operator==(const Operand&) const = default;
};

struct Step {
  enum class Kind {
    eltwise,           // x = alg(x, alpha, beta)
    binary,            // x = alg(x, operand), or alg(x, operand * second)
    select,            // x = second ? x : operand
    sum,               // x += alpha * (operand - beta)
    prelu,             // x = x < 0 ? x * operand : x
    derivative,        // x *= the derivative of eltwise alg at the operand
    prelu_derivative,  // x *= second > 0 ? 1 : operand
  };
  Kind kind = Kind::eltwise;
  algorithm alg = algorithm::undef;
  float alpha = 0;
  float beta = 0;
  Operand operand = {};
  Operand second = {};

  bool is_plain_relu() const { return alg == algorithm::eltwise_relu && alpha == 0; }
  bool operator==(const Step&) const = default;
};

struct Epilogue {
  std::vector<Step> steps;

  // Appends x = alg(x, operand), unless the operand is absent.
  void combine(algorithm alg, const Operand& operand);
  void append_post_ops(const PostOps& post_ops, const Tensor& dst);
  // Appends the division by dst's scale and the addition of its zero point, if the attributes have them.
  void append_dst_quantization(const Attributes& attr, const Tensor& dst);

  std::vector<const Operand*> operands() const;
  std::vector<Operand*> operands();
  bool operator==(const Epilogue&) const = default;
};

// Returns a user's tensor as an operand. Fails, calling it `name`, unless it broadcasts to dst.
Operand broadcast_operand(int arg, const Tensor& given, const Tensor& dst, const std::string& name);
// Returns the scales or zero points `arg` if the attributes have them, with their mask over the axes of `like`.
Operand quantization_operand(const Attributes& attr, int arg, const Tensor& like);
// Returns values that follow axis 1 of `like`, or else a single one.
Operand channel_operand(int arg, DataType type, bool per_channel, const Tensor& like);

std::string to_string(const Epilogue& epilogue);

}  // namespace anydnn::impl
