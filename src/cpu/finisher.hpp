// The vectorised applier of the epilogue: it takes a tile of results through the steps and into dst.
#pragma once

#include <optional>
#include <vector>

#include "common/implementation.hpp"
#include "cpu/view.hpp"

namespace anydnn::impl::cpu {

// What rules out every vectorised implementation.
std::optional<Decline> decline_f64(const Problem& problem);

class Finisher {
 public:
  // The problem must outlive it.
  Finisher(const Problem& problem, const Split& split, const Kernels& kernels);

  // `tile` holds the results from `row` and `column` on, and is spoilt.
  void finish(const Args& args, const Floats& tile, int64_t row, int64_t column) const;
  // Once all tiles are finished.
  void clear_padding(const Args& args) const { padding_.clear(args[ANYDNN_ARG_DST]); }

  // Kernels can do the usual short epilogues of f32 themselves, and then store straight to dst. If so, this gives the
  // steps for dst's first element. The columns must come in whole vectors.
  std::optional<Ending> ending(const Args& args) const;
  const View& dst() const { return dst_; }
  // Makes the tiles' bits go to dst unconverted, for s32 results that no step touches.
  void store_words() { dst_.type = DataType::f32; }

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
    int bias = 0;  // arguments
    int addend = 0;
  };
  std::optional<Fusion> fuse() const;
  void finish_batch(const Args& args, const Floats& batch, int64_t row, int64_t column) const;

  const Kernels& kernels_;
  View dst_;
  Padding padding_;
  std::vector<Stage> stages_;
  std::optional<Fusion> fusion_;
};

}  // namespace anydnn::impl::cpu
