// The right side of a convolution's product: the weights, in panels of as many output channels as the GEMM kernel is
// wide. A row of a panel belongs to a tap and an input channel, or to a word of several channels.
#pragma once

#include "cpu/gemm/k_blocking.hpp"
#include "cpu/tile/view.hpp"

namespace anydnn::impl::cpu {

class Panels {
 public:
  static int64_t width(const ConvProblem& p, Isa isa);
  // Returns the layout that format `any` becomes, such as Acdb16a for f32 on AVX2.
  static Tensor packed_layout(const ConvProblem& p, Isa isa);
  // Returns the cycles that fetching a word takes, roughly.
  static double cost(const ConvProblem& p, Isa isa);
  // Tells whether the output channels are neighbours in memory, so that all panels of a Block are best copied together.
  static bool stages_blocks(const ConvProblem& p, Isa isa);

  // Tells whether the kernel reads such rows where they lie instead, because few pixels would not repay the copy.
  static bool reads_rows(const ConvProblem& p, Isa isa);

  // Returns the room that a Block of so many columns needs, in words.
  static int64_t room(const ConvProblem& p, Isa isa, const KBlocking& k_blocking, int64_t columns);

  Panels(const ConvProblem& p, Isa isa);

  int64_t width() const { return width_; }
  // Tells whether the panel of each tap holds words that can be read where they lie.
  bool in_place() const { return run_ > 0 && per_word_ * size_of(view_.type) == sizeof(float); }
  // Returns where the panel that starts at a column of a group has value `first` of K.
  std::byte* find(Buffer weights, int64_t group, int64_t column, int64_t first) const {
    return weights.as() + view_.offset(first, group * p_.group_oc() + column) * size_of(view_.type);
  }
  // Copies `count` values of that panel, as words. A last word of integers is filled up with 0.
  void copy(const Args& args, int64_t group, int64_t column, int64_t first, int64_t count, float* to) const;

  // A Block is one worker's pass over the panels from column `first` on. Its functions count columns from there.
  class Block {
   public:
    // With `is_staged`, there is one chunk of one panel, and `room` still holds any copy that it needs.
    Block(const Panels& panels, const Args& args, int64_t group, int64_t first, int64_t columns, float* room,
          bool is_staged)
        : owner_(panels),
          args_(args),
          weights_(args[ANYDNN_ARG_WEIGHTS]),
          group_(group),
          first_(first),
          columns_(columns),
          room_(room),
          is_staged_(is_staged) {}
    // Sets B, once A is set. The panels of a chunk must be fetched in order.
    void fetch(const KBlocking::Chunk& chunk, int64_t column, MicrokernelArgs& product) const;
    // Returns what fetch() will read, if it lies in one piece.
    Prefetch source(const KBlocking::Chunk& chunk, int64_t column) const;

   private:
    const float* words(const KBlocking::Chunk& chunk, int64_t column, float* room) const;
    void stage_all(const KBlocking::Chunk& chunk) const;

    const Panels& owner_;
    const Args& args_;
    Buffer weights_;
    int64_t group_, first_, columns_;
    float* room_;
    bool is_staged_;
  };

 private:
  int64_t packed_from(int64_t first, int64_t count) const { return std::min(count, run_ - first % run_); }

  const ConvProblem& p_;
  const Kernels& kernels_;
  int64_t width_;
  int per_word_;
  bool splits_;
  int64_t run_;  // This many values of K are packed in one piece: all, those of a tap, or 0.
  bool stages_blocks_;
  MatrixView view_;
  bool reads_rows_;
};

}  // namespace anydnn::impl::cpu
