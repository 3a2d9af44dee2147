// A validated request, as implementations see it. Each kind of primitive derives its own.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "anydnn/primitive.hpp"
#include "common/arguments.hpp"
#include "common/attributes.hpp"
#include "common/epilogue.hpp"
#include "common/tensor.hpp"

namespace anydnn::impl {

struct Problem {
  primitive::kind kind = primitive::kind::undef;
  prop_kind prop = prop_kind::undef;
  algorithm alg = algorithm::undef;
  Attributes attr;
  Tensor src;
  Tensor dst;
  Epilogue epilogue;
  // Whether streamed arguments start at multiples of kVectorBytes. An execution that brings others has the problem
  // planned again without this promise.
  bool aligned = true;

  Problem() = default;
  Problem(const Problem&) = default;
  Problem& operator=(const Problem&) = default;
  virtual ~Problem() = default;
  bool operator==(const Problem&) const = default;

  virtual std::shared_ptr<Problem> clone() const = 0;
  virtual bool equals(const Problem& other) const = 0;
  // What the tensors do not tell, for messages.
  virtual std::string details() const { return {}; }
  // Decides every layout that is still `any`. An implementation that wants others sets them first.
  virtual void settle_layouts();
  // Takes on the algorithm of an implementation, or says why the user's choice rules it out.
  virtual std::string adopt_algorithm(algorithm /*offered*/) { return {}; }
  // Implementations know src and dst as ANYDNN_ARG_SRC and ANYDNN_ARG_DST. In a backward pass the user does not.
  virtual int user_arg(int id) const { return id; }

  // All but the scratchpad, as the user knows them.
  std::vector<Argument> arguments() const;
  // The bytes that an execution moves if it touches each argument once.
  double argument_bytes() const;

  // Helpers for validation.
  void require_forward() const;
  void require_quantization_among(std::initializer_list<int> accepted) const;

 protected:
  // The arguments that are not operands of the epilogue.
  virtual std::vector<Argument> main_arguments() const = 0;
};

// Derive from this, and default operator==: then no field can be missing from the primitive cache's key.
template <class Self>
struct ProblemOf : Problem {
  std::shared_ptr<Problem> clone() const final { return std::make_shared<Self>(static_cast<const Self&>(*this)); }
  bool equals(const Problem& other) const final {
    const auto* same_kind = dynamic_cast<const Self*>(&other);
    return same_kind != nullptr && static_cast<const Self&>(*this) == *same_kind;
  }
  bool operator==(const ProblemOf&) const = default;
};

// Requires that a tensor is not empty, and unless `may_be_any` that it has a layout.
const Tensor& given_tensor(const memory::desc& descriptor, const char* name, bool may_be_any);

std::string to_string(const Problem& problem);

}  // namespace anydnn::impl
