#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

// Rotary embedding in both directions: the backward pass turns by the opposite angle. Every tensor is plain.
struct RotaryProblem : ProblemOf<RotaryProblem> {
  enum : int { kBatch, kHead, kToken, kChannel };

  Tensor angles;     // This is the layout of the cosines and of the sines: {positions, pairs}.
  Tensor positions;  // It has the axes of src, and broadcasts. If it is absent, token t has position t.

  int64_t pairs() const { return angles.size(1); }
  float sine_sign() const { return prop == prop_kind::backward_data ? -1 : 1; }
  // Pair i is the channels i * pair_step() and i * pair_step() + partner_distance().
  int64_t pair_step() const { return alg == algorithm::rotary_pairs ? 2 : 1; }
  int64_t partner_distance() const { return alg == algorithm::rotary_pairs ? 1 : pairs(); }
  bool operator==(const RotaryProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override {
    std::vector<Argument> all{{.id = ANYDNN_ARG_SRC, .tensor = src, .may_be_dst = true},
                              output(ANYDNN_ARG_DST, dst),
                              table(ANYDNN_ARG_COS, angles),
                              table(ANYDNN_ARG_SIN, angles)};
    if (positions) all.push_back(table(ANYDNN_ARG_POSITIONS, positions));
    return all;
  }
};

}  // namespace anydnn::impl
