// A validated request, as implementations see it. Each kind of primitive derives its own.
#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "anydnn/primitive.hpp"
#include "common/core/arguments.hpp"
#include "common/core/attributes.hpp"
#include "common/core/epilogue.hpp"
#include "common/tensor/tensor.hpp"

namespace anydnn::impl {

// An Alias tells how the user knows an argument, where implementations know it otherwise.
struct Alias {
  int key = 0;
  int swapped = -1;   // The user's tensor has this axis and the next exchanged.
  Tensor whole = {};  // If it is set, this is the user's tensor, of which the problem has a flatter view.
  bool operator==(const Alias&) const = default;
};

// Implementations get argument `id` as `to` = epilogue(from), which the scratchpad holds. The user brings `from`.
struct InputConversion {
  int id = 0;
  Tensor from, to;
  Epilogue epilogue;
  bool operator==(const InputConversion&) const = default;
};

// These are the arguments of a descriptor's constructor, for queries such as primitive_desc::get_strides.
struct Parameters {
  Dims strides = {}, dilations = {}, padding_l = {}, padding_r = {}, kernel = {};
  float epsilon = 0, alpha = 0, beta = 0, k = 0, p = 0;
  int axis = -1;
  int64_t local_size = 0, group_size = 0;
  std::vector<float> factors = {};
  normalization_flags flags = normalization_flags::none;
  algorithm activation = algorithm::undef;
  rnn_direction direction = rnn_direction::undef;
  bool operator==(const Parameters&) const = default;
};

// A problem with many tensors uses src and dst for its main pair, which the epilogue works on, and has fields of its
// own for the others.
struct Problem {
  primitive::kind kind = primitive::kind::undef;
  prop_kind prop = prop_kind::undef;
  algorithm alg = algorithm::undef;
  Attributes attr;
  Tensor src;
  Tensor dst;
  Epilogue epilogue;
  // Aliases are keyed by id in Args. Implementations always know src and dst as ANYDNN_ARG_SRC and ANYDNN_ARG_DST.
  std::map<int, Alias> aliases;

  // These run from the last to the first, before the implementation. It sees them only if it takes unconverted inputs.
  std::vector<InputConversion> conversions;
  // If the attributes have dropout, it comes before this step of the epilogue. Implementations never see it.
  std::optional<size_t> dropout_step;
  // Tells whether streamed arguments start at multiples of kVectorBytes. An execution that brings others has the
  // problem planned again without this promise.
  bool aligned = true;
  // Tells whether the primitive can describe itself again with the sizes of an execution.
  bool takes_runtime_dims = false;
  // Only the queries read these. Implementations read the fields of the derived problem.
  Parameters parameters;

  Problem() = default;
  Problem(const Problem&) = default;
  Problem& operator=(const Problem&) = default;
  virtual ~Problem() = default;
  bool operator==(const Problem&) const = default;

  virtual std::shared_ptr<Problem> clone() const = 0;
  virtual bool equals(const Problem& other) const = 0;
  // Returns what the tensors do not tell, for messages.
  virtual std::string details() const { return {}; }
  // Returns the key of the argument that primitive_desc::query_md describes.
  virtual int key_for(query what, int index) const;
  // Decides every layout that is still `any`. An implementation that wants others sets them first.
  virtual void settle_layouts();
  // Takes on the algorithm of an implementation, or says why the user's choice rules it out.
  virtual std::string adopt_algorithm(algorithm /*offered*/) { return {}; }
  // Tells whether scales and zero points may be shared by groups of indices.
  virtual bool takes_grouped_scales() const { return false; }

  // Tells whether every argument that it writes is empty.
  virtual bool has_nothing_to_do() const;
  // A GEMM-like kernel keeps this many accumulators for each result, and stores these tensors from them.
  virtual int sums() const { return 1; }
  virtual std::vector<Operand> outputs() const { return {{ANYDNN_ARG_DST, dst}}; }

  // A backward pass reads src and writes dst like any other, so that it has the epilogue. These are its usual names.
  const Tensor& diff_dst() const { return src; }
  const Tensor& diff_src() const { return dst; }

  // Returns the operands of every epilogue that the problem has.
  virtual std::vector<Operand*> operands() { return epilogue.operands(); }
  std::vector<const Operand*> operands() const;

  // Tells whether a kernel may read ANYDNN_ARG_WEIGHTS while the previous one still runs.
  bool has_constant_weights() const { return attr.constant_weights && prop != prop_kind::backward_weights; }
  // Returns all arguments but the scratchpad, as the user knows them.
  std::vector<Argument> arguments() const;
  bool has_runtime_dims() const;
  // Returns the bytes that an execution moves if it touches each argument once.
  double argument_bytes() const;

  // These are helpers for validation.
  void require_forward() const;
  void require_family(AlgorithmFamily family) const;
  void require_no_post_ops() const;
  // Use this where the user knows the result in another shape, so that no post-op can have an operand of its own.
  void require_only_eltwise_and_sum() const;
  // Makes src the user's diff_dst, and dst the user's diff_src.
  void flow_backward();
  void require_quantization_among(std::initializer_list<int> accepted) const;
  void require_dropout_applies() const;
  // Appends dropout, the post-ops, and dst's scale and zero point to the epilogue.
  void append_attributes();
  // Gives `tensor` another type, and has the user's argument `id` pass through `steps` into it before each execution.
  void convert_first(int id, Tensor& tensor, DataType type, Epilogue steps = {});

 protected:
  // Returns the arguments that are not operands of the epilogue.
  virtual std::vector<Argument> main_arguments() const = 0;
};

// Derive from this, and default operator==: then no field can be missing from the primitive cache's key.
template <class Self, class Base = Problem>
struct ProblemOf : Base {
  std::shared_ptr<Problem> clone() const final { return std::make_shared<Self>(static_cast<const Self&>(*this)); }
  bool equals(const Problem& other) const final {
    const auto* same_kind = dynamic_cast<const Self*>(&other);
    return same_kind != nullptr && static_cast<const Self&>(*this) == *same_kind;
  }
  bool operator==(const ProblemOf&) const = default;
};

template <class Concrete>
Concrete start_problem(primitive::kind kind, prop_kind prop, algorithm alg, const primitive_attr& attr) {
  Concrete p;
  p.kind = kind;
  p.prop = prop;
  p.alg = alg;
  p.attr = unwrap(attr, "primitive_attr");
  p.require_dropout_applies();
  return p;
}

// Requires that a tensor is not empty, and unless `may_be_any` that it has a layout.
const Tensor& given_tensor(const memory::desc& descriptor, const char* name, bool may_be_any);
// Requires also that it has known sizes and no blocks. If it may be `any` and is, it becomes row-major.
Tensor given_plain(const memory::desc& descriptor, const char* name, bool may_be_any = false);
// Returns {N, C, spatial...} as {N, C, D, H, W}, for a primitive that takes no blocks of pixels.
Tensor given_image(const Tensor& tensor, const char* name, int least_rank);
// Returns the axis, if the tensor `name` has it.
int given_axis(int axis, const Tensor& tensor, const char* name);
// Fails as unimplemented if the tensor has sizes or strides that are known only at execution.
void refuse_runtime_dims(const Tensor& tensor, const std::string& name);
// Returns the tensor `name` of a backward pass, which has the sizes of `like`, and its layout if it is `any`.
Tensor given_like(const memory::desc& descriptor, const char* name, const Tensor& like, const char* like_name);

// Tuning files know a problem by this text, so a change to it needs a migration there.
std::string to_string(const Problem& problem);

}  // namespace anydnn::impl
