// The vectorised applier of the epilogue: it takes a tile of results through the steps and into dst.
#pragma once

#include <optional>
#include <vector>

#include "common/core/implementation.hpp"
#include "cpu/tile/view.hpp"

namespace anydnn::impl::cpu {

// What rules out those that walk windows by strides.
std::optional<Decline> decline_pixel_blocks(const Tensor& tensor, int first_pixel_axis = 2);

class Finisher {
 public:
  // Which of the first steps the kernel that makes the tiles can take itself, as an Ending.
  enum class Fusing { nothing, from_bias, from_scales };
  // The problem must outlive it. A kernel that fuses must have columns in whole vectors. If its tiles stay within
  // lines of `line` rows, only the rows of a line need to be evenly spaced for it to store them.
  Finisher(const Problem& problem, const Split& split, const Kernels& kernels, Fusing fusing = Fusing::nothing,
           int64_t line = 0);
  // For another result of those `sizes`, at `arg`. If `dst` is empty, the tiles only go through the steps.
  Finisher(const Epilogue& epilogue, const Dims& sizes, const Tensor& dst, int arg, const Split& split,
           const Kernels& kernels);

  // The kernel's steps, for dst's first element.
  Ending ending(const Args& args) const;
  // Whether those are all and dst holds floats. The kernel then stores straight to dst, and has no tiles to finish.
  bool is_bypassed() const { return is_bypassed_; }
  const View& dst() const { return dst_; }

  // Takes the other steps. `tile` holds the results from `row` and `column` on, and keeps what the steps make of them.
  void finish(const Args& args, const Floats& tile, int64_t row, int64_t column) const;
  // Once all tiles are finished.
  void clear_padding(const Args& args) const { padding_.clear(args[arg_]); }
  // Makes the tiles' bits go to dst unconverted, for s32 results that no step touches.
  void store_words() {
    dst_.type = DataType::f32;
    stores_words_ = true;
  }
  bool stores_words() const { return stores_words_; }

  // The most values that go through the steps together: they and their operands stay in the first-level cache.
  static constexpr int64_t kBatch = 2048;

 private:
  struct Stage {
    const Step* step;
    View operand;
    View second;
  };
  struct Fusion {
    Ending ending;
    int factor = 0;  // arguments
    int factors = 0;
    int bias = 0;
    int addend = 0;
    int divisor = 0;
    int zero_point = 0;
    size_t steps = 0;
  };
  Fusion fuse(Fusing fusing, bool with_addend) const;
  void finish_batch(const Args& args, const Floats& batch, int64_t row, int64_t column) const;

  const Kernels& kernels_;
  int arg_;
  View dst_;
  Padding padding_;
  std::vector<Stage> stages_;
  Fusion fusion_;
  bool is_bypassed_ = false;
  bool stores_words_ = false;
};

}  // namespace anydnn::impl::cpu
