// A shuffle that only moves bytes. The tensors are rows that have one piece for each index of the axis, and dst is
// written in order.
#include <cstring>

#include "common/problems/composite.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/simd/kernels.hpp"

namespace anydnn::impl::cpu {
namespace {

// Copies pieces that are single elements. `places` are their offsets in `row`.
template <int kBytes>
void copy_elements(const std::byte* row, const int64_t* places, int64_t count, std::byte* to) {
  constexpr int kBatch = 16;
  int64_t i = 0;
  for (; i + kBatch <= count; i += kBatch) {
    prefetch_ahead_of(row + i * kBytes);
    prefetch_ahead_of(to + i * kBytes);
#pragma GCC unroll 16
    for (int j = 0; j < kBatch; ++j) std::memcpy(to + (i + j) * kBytes, row + places[i + j], kBytes);
  }
  prefetch_ahead_of(row + i * kBytes);
  prefetch_ahead_of(to + i * kBytes);
  for (; i < count; ++i) std::memcpy(to + i * kBytes, row + places[i], kBytes);
}

class Shuffle {
 public:
  using Problem = ShuffleProblem;
  struct Plan {
    int64_t piece_bytes, pieces, task_pieces;
    Workers workers;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    if (!p.epilogue.steps.empty()) return decline("there are scales or post-ops; it takes neither");
    if (!p.dst.is_plain() || !p.dst.is_dense()) return decline("dst is {}; it must have no blocks or gaps", p.dst);
    if (p.src.type != p.dst.type || !same_layout(p.src, p.dst))
      return decline("src is {}; it must have the type and layout of dst", p.src);
    if (p.dst.size(p.axis) > kLongestAxis)
      return decline("the axis has size {}; the limit is {}", p.dst.size(p.axis), kLongestAxis);
    const int64_t piece_bytes =
        p.dst.size(p.axis) == 1 ? p.dst.span_bytes() : bytes_for(p.dst.type, p.dst.stride(p.axis));
    const int64_t pieces = p.dst.span_bytes() / piece_bytes;
    const int64_t task_pieces = div_up(kTaskBytes, piece_bytes);
    return Offer<Plan>{.plan = {piece_bytes, pieces, task_pieces, Workers(device, div_up(pieces, task_pieces))},
                       .us = roofline_us(device, 0, p.argument_bytes()),
                       .variant = name_of(isa_of(device))};
  }

  Shuffle(const Problem& p, const Plan& plan, Device& device) : plan_(plan), kernels_(kernels_for(device)) {
    const int64_t groups = p.dst.size(p.axis) / p.group_size;
    for (int64_t i = 0; i < p.dst.size(p.axis); ++i)
      places_.push_back((i % groups * p.group_size + i / groups) * plan.piece_bytes);
  }

  void run(const Args& args, Queue& /*queue*/) const {
    const std::byte* src = args[ANYDNN_ARG_SRC].as();
    std::byte* dst = args[ANYDNN_ARG_DST].as();
    plan_.workers.run([&](int64_t task, int /*worker*/) {
      int64_t piece = task * plan_.task_pieces;
      const int64_t end = std::min(piece + plan_.task_pieces, plan_.pieces);
      for (int64_t index = piece % std::ssize(places_); piece < end; index = 0) {
        const int64_t count = std::min(std::ssize(places_) - index, end - piece);
        copy(src + (piece - index) * plan_.piece_bytes, &places_[index], count, dst + piece * plan_.piece_bytes);
        piece += count;
      }
    });
  }

 private:
  static constexpr int64_t kTaskBytes = 64 << 10;
  static constexpr int64_t kLongestAxis = 1 << 16;  // The table of places then stays in the cache.

  void copy(const std::byte* row, const int64_t* places, int64_t count, std::byte* to) const {
    const int64_t bytes = plan_.piece_bytes;
    if (bytes == 1) return copy_elements<1>(row, places, count, to);
    if (bytes == 2) return copy_elements<2>(row, places, count, to);
    if (bytes == 4) return copy_elements<4>(row, places, count, to);
    for (int64_t i = 0; i < count; ++i) kernels_.copy_piece(row + places[i], bytes, to + i * bytes);
  }

  const Plan plan_;
  const Kernels& kernels_;
  std::vector<int64_t> places_;  // For each piece of a row of dst, this is its offset in the row of src, in bytes.
};

}  // namespace

Implementation shuffle() { return describe<Shuffle>("shuffle"); }

}  // namespace anydnn::impl::cpu
