// Attention and its gradients in f64, with the error that an f32 implementation may have.
#pragma once

#include "run/workload.hpp"

namespace bench {

// A sequence lists where its tokens lie. Each number is a token's row in the first head of its tensors.
struct Sequence {
  std::vector<int64_t> queries, keys;
};

// Every tensor is {batch, heads, tokens, channels}, as the library has it.
struct AttentionDefinition {
  std::vector<Sequence> sequences;
  double scale = 1, soft_cap = 0;
  int64_t left = -1, right = -1;
  bool is_from_bottom_right = false;
  bool has_boolean_mask = false;
  // A kernel for the tensor cores rounds the probabilities to this type before it multiplies them.
  DataType factor_type = DataType::f32;
};

// Tells whether the candidate is such a kernel.
inline bool rounds_probabilities(const anydnn::primitive_desc& chosen) {
  return chosen.get_kind() == anydnn::primitive::kind::sdpa &&
         std::string(chosen.impl_info_str()).find("mma") != std::string::npos;
}

// The backward pass finds the forward pass's dst under this key, since ANYDNN_ARG_DST is its own first result.
constexpr int kForwardResult = ANYDNN_ARG_DST_1;

// The keys are ANYDNN_ARG_DST and _LOG_SUM_EXP.
std::map<int, Results> attention_forward(const AttentionDefinition& definition, const Tensors& tensors);
// The keys are ANYDNN_ARG_DST for the queries' gradient, _DIFF_KEYS and _DIFF_VALUES.
std::map<int, Results> attention_backward(const AttentionDefinition& definition, const Tensors& tensors);

}  // namespace bench
