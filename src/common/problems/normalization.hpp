#pragma once

#include "common/core/problem.hpp"

namespace anydnn::impl {

// The normalizations share this, in both directions. Every tensor has dst's rank and broadcasts to it, and is empty
// unless it is an argument. Batch normalization is {N, C, D, H, W}.
//
// Forward, dst = epilogue(relu(scale * (src - mean) / sqrt(variance + epsilon) + shift + addend)).
// Backward, src is the user's diff_dst and dst the user's diff_src. The workspace masks src first.
struct NormalizationProblem : Problem {
  float epsilon = 0;
  bool is_rms = false;            // The mean is taken as 0.
  bool has_global_stats = false;  // The statistics are inputs, and the backward pass takes them as constants.
  bool has_relu = false;

  Tensor input;           // In the backward pass, this is the forward src, at kArgSaved.
  Tensor mean, variance;  // They have one layout, and are outputs only in a forward pass without global statistics.
  Tensor scale, shift;    // They are dense. The backward pass has no shift.
  Tensor diff_scale, diff_shift;
  Tensor addend;  // It is laid out like dst. It is SRC_1, or backward the output DIFF_SRC_1, which is the masked src.
  Tensor workspace;  // It is u8, with 1 where the ReLU's input was above 0, and 0 elsewhere and in the padding.

  bool is_backward() const { return prop >= prop_kind::backward; }
  bool has_channel_gradients() const { return diff_scale || diff_shift; }
  // Scale and shift follow this axis.
  virtual int channel_axis() const = 0;
  // Tells whether the statistics follow that axis too. If not, they are taken along it.
  virtual bool has_channel_statistics() const = 0;
  // With an empty src, not even the statistics or the gradients of scale and shift are written.
  bool has_nothing_to_do() const override { return dst.elements() == 0; }

  std::string details() const override;
  int key_for(query what, int index) const override;
  bool operator==(const NormalizationProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

struct BatchNormalizationProblem : ProblemOf<BatchNormalizationProblem, NormalizationProblem> {
  int channel_axis() const override { return 1; }
  bool has_channel_statistics() const override { return true; }
  bool operator==(const BatchNormalizationProblem&) const = default;
};

// It is {N, C, D, H, W}, without blocks of pixels. Its statistics do not broadcast: they are row-major {N, groups}.
struct GroupNormalizationProblem : ProblemOf<GroupNormalizationProblem, NormalizationProblem> {
  int64_t groups = 1;

  int64_t group_channels() const { return dst.size(1) / groups; }
  int64_t pixels() const { return dst.size(2) * dst.size(3) * dst.size(4); }
  int channel_axis() const override { return 1; }
  bool has_channel_statistics() const override { return true; }
  std::string details() const override { return fmt::format("groups {} {}", groups, NormalizationProblem::details()); }
  bool operator==(const GroupNormalizationProblem&) const = default;
};

struct LayerNormalizationProblem : ProblemOf<LayerNormalizationProblem, NormalizationProblem> {
  int channel_axis() const override { return dst.rank() - 1; }
  bool has_channel_statistics() const override { return false; }
  bool operator==(const LayerNormalizationProblem&) const = default;
};

}  // namespace anydnn::impl
