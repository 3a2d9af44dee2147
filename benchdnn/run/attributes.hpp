// The --attr-* options: their grammar, the attributes and inputs that they stand for, and their reference.
#pragma once

#include <map>
#include <optional>

#include "check/interval.hpp"
#include "cli/options.hpp"
#include "reference/dropout.hpp"

namespace bench {

using Tensors = std::map<int, HostTensor>;  // by argument

std::vector<Option> attribute_options();

// "relu", "eltwise_relu" or "relu_dst"; "add" or "binary_add"
anydnn::algorithm parse_eltwise(const std::string& text);
anydnn::algorithm parse_binary(const std::string& text);

struct PostOp {
  anydnn::primitive::kind kind = anydnn::primitive::kind::eltwise;
  anydnn::algorithm alg = anydnn::algorithm::undef;
  float alpha = 0;  // for a sum: the scale
  float beta = 0;   // for a sum: the zero point
  DataType type = DataType::undef;
  int mask = 0;
  std::string tag = "any";
  int condition_mask = 0;  // of a select
  std::string condition_tag = "any";
};

PostOp parse_post_op(const std::string& entry);

struct Quantization {
  int arg = 0;  // with ATTR_SCALES or ATTR_ZERO_POINTS
  int mask = 0;
  std::string policy = {};  // the mask of some depends on the argument
  float value = 0;          // where the mask is 0
  DataType type = DataType::f32;
  Dims groups = {};
};

// As weights_oc_mask: per_oc and per_dim_1 mean the last dimension of every argument, as they do for a matmul.
constexpr int kLastAxis = -1;

class Attributes {
 public:
  // `inputs` are the primitive's own, `dst` its result, and `weights_oc_mask` the meaning of wei:per_oc.
  Attributes(const Case& problem, const std::vector<Input>& inputs, const Input& dst, int weights_oc_mask);

  const anydnn::primitive_attr& attr() const { return attr_; }
  // What the attributes read, the old dst included if there is a sum.
  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<PostOp>& post_ops() const { return post_ops_; }

  const std::optional<Dropout>& dropout() const { return dropout_; }

  // Dropout by the mask among the tensors, the post-ops, and dst's scale and zero point, on result i.
  Interval finish(Interval x, const Tensors& tensors, int64_t i) const;

 private:
  void add_post_op(const PostOp& op, int index, anydnn::post_ops& chain);

  void add_dropout(const Dropout& dropout);

  Input dst_;
  std::optional<Dropout> dropout_;
  std::vector<PostOp> post_ops_;
  anydnn::primitive_attr attr_;
  std::vector<Input> inputs_;
};

// The scale, or the zero point, that element i of an argument of sizes `dims` has.
float scale_of(const Tensors& tensors, int arg, const Dims& dims, int64_t i);
float zero_point_of(const Tensors& tensors, int arg, const Dims& dims, int64_t i);

// Applies the scales of a factor that vary along its axis `k_axis`, and its zero points with them, and rounds it to
// `type`. Tells whether it has any.
bool apply_scales_along(size_t k_axis, int arg, DataType type, Tensors& tensors);

}  // namespace bench
