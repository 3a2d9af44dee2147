// A concat that only moves bytes. Its dst is then rows that have one piece from each source, and it is written in
// order.
#include "common/problems/composite.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/simd/kernels.hpp"

namespace anydnn::impl::cpu {
namespace {

class Concat {
 public:
  using Problem = ConcatProblem;
  struct Piece {
    int arg;
    int64_t bytes;
  };
  struct Plan {
    std::vector<Piece> pieces;
    int64_t rows = 1, row_bytes = 0;
    Workers workers = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const auto has_steps = [](const Epilogue& epilogue) { return !epilogue.steps.empty(); };
    if (has_steps(p.epilogue) || std::ranges::any_of(p.scalings, has_steps))
      return decline("there are scales or post-ops; it takes neither");
    const auto is_like_dst = [&](const Tensor& tensor) {
      return tensor.type == p.dst.type && !tensor.is_padded() && same_layout(tensor, tensor.laid_out_like(p.dst));
    };
    if (!is_like_dst(p.dst)) return decline("dst is {}; it must have no gaps or padding", p.dst);

    Plan plan;
    for (const int axis : p.dst.order()) {
      if (axis == p.axis) break;
      plan.rows *= p.dst.size(axis) / p.dst.block_size(axis);
    }
    for (size_t i = 0; i < p.sources.size(); ++i) {
      const Tensor& source = p.sources[i];
      if (source.elements() == 0) continue;
      if (!is_like_dst(source) || source.laid_out_like(p.dst).is_padded())
        return decline("source {} is {}; it must have the type and layout of dst, without padding", i, source);
      plan.pieces.push_back({Problem::id_of(i), source.span_bytes() / plan.rows});
      plan.row_bytes += plan.pieces.back().bytes;
    }
    if (plan.row_bytes < kShortestPieceBytes * std::ssize(plan.pieces))
      return decline("{} sources share rows of {} bytes; it needs {} bytes from each", plan.pieces.size(),
                     plan.row_bytes, kShortestPieceBytes);
    plan.workers = Workers(device, div_up(p.dst.span_bytes(), kTaskBytes));
    return Offer<Plan>{
        .plan = plan, .us = roofline_us(device, 0, p.argument_bytes()), .variant = name_of(isa_of(device))};
  }

  Concat(const Problem& /*p*/, Plan plan, Device& device) : plan_(std::move(plan)), kernels_(kernels_for(device)) {}

  void run(const Args& args, Queue& /*queue*/) const {
    InlineVector<const std::byte*, kUsualSources> sources;
    for (const Piece& piece : plan_.pieces) sources.push_back(args[piece.arg].as());
    std::byte* dst = args[ANYDNN_ARG_DST].as();
    // A task is a range of dst's bytes, which may begin and end inside a piece.
    plan_.workers.run([&](int64_t task, int /*worker*/) {
      const int64_t begin = task * kTaskBytes;
      const int64_t end = std::min(begin + kTaskBytes, plan_.rows * plan_.row_bytes);
      for (int64_t row = begin / plan_.row_bytes, start = row * plan_.row_bytes; start < end; ++row) {
        const auto* source = sources.begin();
        for (const Piece& piece : plan_.pieces) {
          const int64_t first = std::max(start, begin);
          const int64_t bytes = std::min(start + piece.bytes, end) - first;
          if (bytes > 0) kernels_.copy_piece(*source + row * piece.bytes + (first - start), bytes, dst + first);
          start += piece.bytes;
          ++source;
        }
      }
    });
  }

 private:
  static constexpr int64_t kShortestPieceBytes = 16;
  static constexpr int64_t kTaskBytes = 128 << 10;
  static constexpr size_t kUsualSources = 16;  // This many need no allocation.

  const Plan plan_;
  const Kernels& kernels_;
};

}  // namespace

Implementation concat() { return describe<Concat>("concat"); }

}  // namespace anydnn::impl::cpu
