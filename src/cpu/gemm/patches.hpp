// The left side of a convolution's product: for each output pixel, the inputs under its window.
//
// There is no im2col buffer. The kernel gets pointers into src, or to zeros for the padding. Only what it cannot read
// there, for its type or its strides, is staged: a chunk of K for a block of pixels at a time.
#pragma once

#include "cpu/gemm/k_blocking.hpp"
#include "cpu/runtime/workers.hpp"
#include "cpu/tile/view.hpp"

namespace anydnn::impl::cpu {

class Patches {
  // A Span is a row of evenly spaced windows that the padding cuts alike. It records where the first window's first tap
  // falls.
  struct Span {
    int64_t offset;
    std::array<int64_t, 3> pixel;  // It may be outside the image.
    int64_t rows;
  };

 public:
  struct Plan {
    Plan(const ConvProblem& p, const KBlocking& k_blocking, int64_t rows, bool must_stage, const Workers& workers,
         ScratchLedger& ledger);
    bool in_place;
    int64_t pitch;  // This is the distance between staged rows, in words.
    Workers::Share spans, pointers, places, stage, zero_points;
  };
  // Tells whether whole strips are read where they lie.
  static bool reads_in_place(const ConvProblem& p, const KBlocking& k_blocking);
  // Tells whether those of all pixels are then evenly spaced.
  static bool are_evenly_spaced(const ConvProblem& p);

  Patches(const ConvProblem& p, const KBlocking& k_blocking, const Plan& plan, const Kernels& kernels);

  // A Block is one worker's pass over the pixels from `first` on, which count through the batch.
  class Block {
   public:
    Block(const Patches& patches, const Args& args, int worker, int64_t group, int64_t first, int64_t rows);
    // Sets A. If `may_skip`, the chunk must be one tap, and pixels for which it lies in the padding may be left out.
    void point(const KBlocking::Chunk& chunk, bool may_skip, MicrokernelArgs& product);
    // Returns what the next block of as many pixels will read, if that is small and lies in one piece.
    Prefetch successor() const;
    // Returns about what the next block will read for this chunk and this one has not, if that lies in one piece.
    Prefetch successor(const KBlocking::Chunk& chunk) const;
    // Stages the chunk of every pixel, for a plan that must stage.
    Floats stage(const KBlocking::Chunk& chunk) {
      return {stage_, owner_.plan_.pitch, stage_all(chunk, false), chunk.strips * chunk.words};
    }

   private:
    // Tells where a strip lies, relative to the origin of a window.
    struct Strip {
      std::array<int64_t, 3> shift;
      int64_t distance;
    };
    // These are the taps of a strip that lie inside the image.
    struct Taps {
      int64_t begin, end;
      bool are_whole;  // All of them do, and so does the overhang.
    };
    // These are rows to stage, whose inputs are evenly spaced.
    struct Run {
      int64_t offset = 0;
      int64_t rows = 0;
      float* to = nullptr;
    };
    void find_spans(int64_t first);
    Strip strip_at(int64_t index) const;
    Taps taps_inside(const Span& span, const Strip& strip) const;
    template <class Visit>
    int64_t for_each_span(int64_t strip_index, bool skips, const Visit& visit);
    int64_t point_into_src(const KBlocking::Chunk& chunk, bool skips);
    int64_t stage_all(const KBlocking::Chunk& chunk, bool skips);
    void stage_cut(const Run& run, const Taps& taps, const KBlocking::Chunk& chunk) const;
    void copy(const Run& run, int64_t first_value, int64_t values, int64_t skipped) const;

    const Patches& owner_;
    std::byte* src_;
    int64_t first_channel_;
    int64_t rows_;
    Span* spans_;
    int64_t span_count_ = 0;
    const float** pointers_;
    int32_t* places_;
    float* stage_;
    int16_t* zero_points_;
  };

 private:
  const ConvProblem& p_;
  const KBlocking k_blocking_;
  const Plan plan_;
  const Kernels& kernels_;
  const bool is_pointwise_;  // If so, each of src's pixels counts as an image.
  const IndexMap images_;
  const int64_t window_stride_;
  const IndexMap channels_;
  const std::vector<float> zeros_;
  // A line of taps that is read in place may end within a word. The rest of that word is so many values, of so many
  // further pixels. They meet weights of 0.
  const int64_t overhang_, overhung_pixels_;
};

}  // namespace anydnn::impl::cpu
