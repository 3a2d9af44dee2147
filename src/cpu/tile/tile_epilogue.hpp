// The vectorised applier of the epilogue: it takes a tile of results through the steps and into dst.
#pragma once

#include <optional>
#include <vector>

#include "common/core/implementation.hpp"
#include "cpu/tile/view.hpp"

namespace anydnn::impl::cpu {

// Implementations that walk windows by strides use this to decline blocks along the pixel axes.
std::optional<Decline> decline_pixel_blocks(const Tensor& tensor, int first_pixel_axis = 2);

class TileEpilogue {
 public:
  // Tells which of the first steps the kernel that makes the tiles can take itself, as a FusedEpilogue.
  enum class Fusing { nothing, from_bias, from_scales };
  // The problem must outlive it. A kernel that fuses must have columns in whole vectors. If its tiles stay within
  // lines of `line` rows, only the rows of a line need to be evenly spaced for it to store them.
  TileEpilogue(const Problem& problem, const MatrixAxes& axes, const Kernels& kernels, Fusing fusing = Fusing::nothing,
               int64_t line = 0);
  // This form is for another result of those `sizes`, at `arg`. If `dst` is empty, the tiles only go through the steps.
  TileEpilogue(const Epilogue& epilogue, const Dims& sizes, const Tensor& dst, int arg, const MatrixAxes& axes,
               const Kernels& kernels);

  // Returns the kernel's steps, for dst's first element.
  FusedEpilogue fused(const Args& args) const;
  // Tells whether the kernel fuses all steps and dst holds floats. It then stores straight to dst, and leaves no tiles
  // to finish.
  bool is_bypassed() const { return is_bypassed_; }
  // Tells whether a kernel that can store dst's type could do the same.
  bool leaves_only_storing() const { return stages_.empty() && dst_.rows.is_linear() && dst_.columns.is_contiguous(); }
  const MatrixView& dst() const { return dst_; }

  // Returns where to make a tile of the sizes of `room`: in dst itself where that is safe, which saves a copy.
  Floats place(const Args& args, const Floats& room, int64_t row, int64_t column) const;
  // Takes the other steps. `tile` holds the results from `row` and `column` on, and keeps what the steps make of them.
  void finish(const Args& args, const Floats& tile, int64_t row, int64_t column) const;
  // Does the same for at most kBatch values of a tensor. Where it can, the first step reads them where they lie.
  void load_and_finish(const Args& args, const MatrixView& view, Buffer buffer, const Floats& tile, int64_t row,
                       int64_t column) const;
  // Call this once all tiles are finished.
  void clear_padding(const Args& args) const { padding_.clear(args[arg_]); }
  // Makes the tiles' bits go to dst unconverted, for s32 results that no step touches.
  void store_words() {
    dst_.type = DataType::f32;
    stores_words_ = true;
  }
  bool stores_words() const { return stores_words_; }

  // This many values go through the steps together, so that they and their operands stay in L1.
  static constexpr int64_t kBatch = 2048;

 private:
  struct Stage {
    const Step* step;
    MatrixView operand;
    MatrixView second;
  };
  struct Fusion {
    FusedEpilogue fused;
    int factor = 0;  // These are argument ids, or 0 for a step that is absent.
    int factors = 0;
    int bias = 0;
    int addend = 0;
    int divisor = 0;
    int zero_point = 0;
    size_t steps = 0;
  };
  Fusion fuse(Fusing fusing, bool with_addend) const;
  // The first step reads `values`, and leaves its results in `batch`.
  void finish_batch(const Args& args, Floats values, const Floats& batch, int64_t row, int64_t column) const;

  const Kernels& kernels_;
  int arg_;
  MatrixView dst_;
  Padding padding_;
  std::vector<Stage> stages_;
  Fusion fusion_;
  bool is_bypassed_ = false;
  bool stores_words_ = false;
};

}  // namespace anydnn::impl::cpu
