// Scaled dot-product attention, forward and backward.
#pragma once

#include <optional>

#include "anydnn/attention.hpp"
#include "common/core/problem.hpp"

namespace anydnn::impl {

namespace sequences {
using s32 = int32_t;
using index_t = int64_t;
#define FUNC inline
#define GLOBAL
// NOLINTBEGIN(modernize-use-nullptr)
#include "common/formulas/sequences.h"
// NOLINTEND(modernize-use-nullptr)
#undef FUNC
#undef GLOBAL
}  // namespace sequences

// This is what sdpa_options holds. A tensor that is empty is no argument.
struct SdpaOptions {
  std::optional<float> scale;
  float soft_cap = 0;
  diagonal corner = diagonal::top_left;
  int64_t left = -1, right = -1;
  Tensor mask;
  Tensor query_lengths, key_lengths, query_offsets, key_offsets, page_table;
  bool operator==(const SdpaOptions&) const = default;
};

// Both passes have the queries as their src. Every tensor is plain, with these axes.
struct Attention : Problem {
  enum : int { kBatch, kHead, kToken, kChannel };
  static constexpr int64_t kLargestHead = 512;
  // With lengths up to this, kernels can add a few of them in 32 bits.
  static constexpr int64_t kLongestSequence = int64_t{1} << 28;

  SdpaOptions options;
  Tensor keys, values;
  Tensor log_sum_exp;  // It is row-major, and absent in inference.

  const Tensor& queries() const { return src; }
  int64_t heads() const { return src.size(kHead); }
  int64_t key_heads() const { return keys.size(kHead); }
  // This many heads share a key head.
  int64_t group() const { return heads() / key_heads(); }
  int64_t head_size() const { return src.size(kChannel); }
  int64_t value_size() const { return values.size(kChannel); }
  float scale() const;

  int64_t sequence_count() const;
  int64_t page_size() const { return keys.size(kToken); }
  // These have no pointers. They have those of an execution on the host if they are given its arguments.
  sequences::Side query_side(const Args* args = nullptr) const;
  sequences::Side key_side(const Args* args = nullptr) const;
  sequences::Band band() const;
  // Counts the tiles that sequences::tile_at numbers.
  int64_t query_tiles(int64_t heads_per_token, int64_t tile_rows) const;
  // Estimates how many keys a query sees, for scores.
  double usual_keys() const;

  std::string details() const override;
  bool operator==(const Attention&) const = default;

 protected:
  // Returns the inputs that both passes have.
  std::vector<Argument> inputs() const;
};

struct SdpaProblem : ProblemOf<SdpaProblem, Attention> {
  bool operator==(const SdpaProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

// Its dst is the user's diff_queries. It has no offsets, no pages and no epilogue.
struct SdpaBackwardProblem : ProblemOf<SdpaBackwardProblem, Attention> {
  Tensor result;       // This is the forward pass's dst, at kArgSaved.
  Tensor diff_result;  // This is the user's diff_dst.
  Tensor diff_keys, diff_values;
  bool operator==(const SdpaBackwardProblem&) const = default;

 protected:
  std::vector<Argument> main_arguments() const override;
};

}  // namespace anydnn::impl
