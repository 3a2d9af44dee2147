// What post_ops and primitive_attr hold.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "anydnn/attributes.hpp"
#include "common/core/algorithms.hpp"
#include "common/tensor/tensor.hpp"

namespace anydnn::impl {

constexpr int kMaxPostOps = 32;

struct PostOp {
  primitive::kind kind = primitive::kind::undef;
  algorithm alg = algorithm::undef;
  float alpha = 0;  // For a sum, this is the scale.
  float beta = 0;
  int32_t zero_point = 0;
  DataType sum_type = DataType::undef;
  int prelu_mask = 0;
  Tensor src1 = {};
  Tensor src2 = {};
  bool operator==(const PostOp&) const = default;
};

struct PostOps {
  std::vector<PostOp> entries;
  bool operator==(const PostOps&) const = default;
};

// The scales or the zero points of one argument.
struct Quantization {
  int mask = 0;
  DataType type = DataType::undef;
  Dims groups = {1, 1};  // This many indices of the last two dimensions share a value.

  bool has_groups() const { return groups[0] > 1 || groups[1] > 1; }
  bool operator==(const Quantization&) const = default;
};

// Describes how K is cut into slices. In the attributes, `any` and 0 leave the choice to the score.
struct SplitK {
  static constexpr int kMostSlices = 1024;

  split_k_kind kind = split_k_kind::any;
  int count = 1;
  bool operator==(const SplitK&) const = default;
};

struct Dropout {
  Tensor mask;  // It is empty if the user wants none.
  DataType seed_type = DataType::s32;
  bool has_offset = false;
  bool operator==(const Dropout&) const = default;
};

struct Attributes {
  PostOps post_ops;
  // The key is the argument that brings the values, such as ATTR_SCALES with ARG_SRC.
  std::map<int, Quantization> quantization;
  fpmath_mode fpmath = fpmath_mode::strict;
  bool fpmath_on_integers = false;
  accumulation_mode accumulation = accumulation_mode::strict;
  bool deterministic = false;
  bool constant_weights = false;
  bool has_rnn_lengths = false;
  std::optional<Dropout> dropout;
  SplitK split{.count = 0};
  scratchpad_mode scratchpad = scratchpad_mode::library;
  size_t scratchpad_limit = SIZE_MAX;
  std::optional<bool> tuning;  // If it is unset, ANYDNN_TUNE decides.

  // tf32 is as accurate as f16 and more so than bf16, so every mode but `strict` permits it.
  bool permits_tf32() const { return fpmath != fpmath_mode::strict; }
  bool operator==(const Attributes&) const = default;
};

// Validates an eltwise algorithm with its parameters, and gives the one that computes its forward pass.
algorithm forward_eltwise(algorithm alg, float alpha, float beta);

}  // namespace anydnn::impl
