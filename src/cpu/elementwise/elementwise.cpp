// Eltwise, binary and reorder: tiles of src are loaded as floats and handed to the TileEpilogue.
#include "common/problems/elementwise.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "cpu/runtime/cost.hpp"
#include "cpu/tile/integers.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

std::vector<Tensor*> tensors_of(ElementwiseProblem& p) {
  std::vector<Tensor*> tensors{&p.src, &p.dst};
  for (Operand* operand : p.epilogue.operands()) tensors.push_back(&operand->tensor);
  return tensors;
}

// If all tensors but single values have one dense layout, then its blocks do not matter: it is one long axis.
ElementwiseProblem flattened(ElementwiseProblem p) {
  const std::vector<Tensor*> tensors = tensors_of(p);
  const bool alike = std::ranges::all_of(tensors, [&](const Tensor* tensor) {
    return (tensor->elements() == 1 && tensor != &p.dst) ||
           (tensor->is_dense() && tensor->span() == p.dst.span() && same_layout(*tensor, p.dst));
  });
  if (!alike) return p;
  const int64_t length = p.dst.span();
  for (Tensor* tensor : tensors) {
    *tensor = Tensor::row_major({tensor->elements() == 1 && tensor != &p.dst ? 1 : length}, tensor->type);
  }
  return p;
}

// If dst has whole blocks of one axis, they become a last axis of their own. The walk can then follow dst's memory.
// Each other tensor must have those blocks or none.
ElementwiseProblem unblocked(ElementwiseProblem p) {
  if (p.dst.blocks.size() != 1 || p.dst.is_padded() || p.dst.rank() == ANYDNN_MAX_NDIMS) return p;
  const Block block = p.dst.blocks[0];
  const std::vector<Tensor*> tensors = tensors_of(p);
  if (!std::ranges::all_of(tensors, [&](const Tensor* t) { return t->is_plain() || t->blocks == p.dst.blocks; }))
    return p;
  for (Tensor* tensor : tensors) {
    Axis& outer = tensor->axes[block.axis];
    const int64_t size = outer.size == 1 ? 1 : block.size;
    const Axis inner{size, size, tensor->is_plain() ? outer.stride : 1};
    outer = {outer.size / size, outer.size / size, outer.stride * (tensor->is_plain() ? size : 1)};
    tensor->axes.push_back(inner);
    tensor->blocks.clear();
  }
  return p;
}

// Returns the axes from the outside in, as memory has them, without those of size 1.
Order nesting(const Tensor& tensor) {
  Order order = tensor.order();
  for (const Block& block : tensor.blocks) {
    std::erase(order, block.axis);
    order.push_back(block.axis);
  }
  std::erase_if(order, [&](int axis) { return tensor.size(axis) == 1; });
  return order;
}

// The columns are dst's inner axes, as many as every tensor walks with one stride.
MatrixAxes choose_axes(ElementwiseProblem p) {
  const std::vector<Tensor*> tensors = tensors_of(p);
  MatrixAxes axes{nesting(p.dst), {}};
  while (!axes.rows.empty()) {
    Order wider = axes.columns;
    wider.insert(wider.begin(), axes.rows.back());
    const auto is_linear = [&](const Tensor* tensor) { return IndexMap(*tensor, p.dst.sizes(), wider).is_linear(); };
    if (!axes.columns.empty() && !std::ranges::all_of(tensors, is_linear)) break;
    axes.columns = wider;
    axes.rows.pop_back();
  }
  // The rows follow src, so that a transposition reads whole cache lines too.
  for (const int axis : nesting(p.src)) {
    if (std::erase(axes.rows, axis) != 0) axes.rows.push_back(axis);
  }
  return axes;
}

class Elementwise {
 public:
  using Problem = ElementwiseProblem;
  struct Plan {
    Problem problem;  // This is an equivalent one that is simpler to walk.
    MatrixAxes axes;
    int64_t height, width;  // These are the sizes of a tile.
    int64_t across, tiles, task_tiles;
    Workers workers;
    bool moves_bytes;  // The rows are only copied, so they need not pass through floats.
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (p.needs_exact_integers()) return decline("it computes in f32, which has fewer digits than s32");
    p.settle_layouts();
    if (const std::string obstacle = p.obstacle_to_writing(); !obstacle.empty()) return Decline{obstacle};
    Problem simple = unblocked(flattened(p));
    if (p.is_copy() && p.src.type == DataType::s32) simple.src.type = simple.dst.type = DataType::f32;
    const MatrixAxes axes = choose_axes(simple);
    const MatrixView src(simple.src, simple.dst.sizes(), axes);
    const int64_t rows = src.rows.length();
    const int64_t columns = src.columns.length();

    const bool transposes = src.columns.stride() > 1;
    const int64_t height_wanted = transposes ? std::min<int64_t>(rows, 32) : 1;
    const bool moves_bytes = p.is_copy() && bits_of(p.src.type) >= 8 && columns >= kMostLanes &&
                             src.columns.is_contiguous() && MatrixView(simple.dst, axes).columns.is_contiguous();
    const int64_t tile = (moves_bytes ? 16 : 1) * TileEpilogue::kBatch;
    const int64_t width = std::min(round_up(columns, kMostLanes), tile / height_wanted / kMostLanes * kMostLanes);
    const int64_t height = std::min(rows, tile / width);
    const int64_t across = div_up(columns, width);
    const int64_t tiles = div_up(rows, height) * across;

    constexpr double kTaskCycles = 20e3;
    const double passes = (transposes ? 8 : 4) + 4. * static_cast<double>(p.epilogue.steps.size());
    const double tile_cycles = 100 + passes * height * width / lanes_of(isa_of(device));
    const auto task_tiles = std::clamp<int64_t>(std::lround(kTaskCycles / tile_cycles), 1, tiles);
    const Workers workers(device, div_up(tiles, task_tiles));
    const double us = roofline_us(device, estimate_us(device, workers, tile_cycles * task_tiles), p.argument_bytes());
    return Offer<Plan>{.plan = {simple, axes, height, width, across, tiles, task_tiles, workers, moves_bytes},
                       .us = us,
                       .variant = name_of(isa_of(device))};
  }

  Elementwise(const Problem& p, Plan plan, Device& device)
      : plan_(std::move(plan)),
        kernels_(kernels_for(device)),
        src_(plan_.problem.src, plan_.problem.dst.sizes(), plan_.axes),
        epilogue_(plan_.problem, plan_.axes, kernels_),
        padding_(p.dst) {}

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int /*worker*/) {
      alignas(64) float values[TileEpilogue::kBatch];
      for (int64_t i = task * plan_.task_tiles; i < std::min((task + 1) * plan_.task_tiles, plan_.tiles); ++i) {
        const int64_t row = i / plan_.across * plan_.height;
        const int64_t column = i % plan_.across * plan_.width;
        const Floats room{values, plan_.width, std::min(plan_.height, src_.rows.length() - row),
                          std::min(plan_.width, src_.columns.length() - column)};
        if (plan_.moves_bytes) {
          move_bytes(args, room, row, column);
          continue;
        }
        // A transposition writes its tile in small pieces, which dst's lines would not absorb.
        const Floats tile = src_.columns.stride() > 1 ? room : epilogue_.place(args, room, row, column);
        epilogue_.load_and_finish(args, src_, args[ANYDNN_ARG_SRC], tile, row, column);
      }
    });
    padding_.clear(args[ANYDNN_ARG_DST]);
  }

 private:
  void move_bytes(const Args& args, const Floats& sizes, int64_t row, int64_t column) const {
    const int64_t bytes = size_of(src_.type);
    for (int64_t r = row; r < row + sizes.rows; ++r) {
      std::memmove(args[ANYDNN_ARG_DST].as() + epilogue_.dst().offset(r, column) * bytes,
                   args[ANYDNN_ARG_SRC].as() + src_.offset(r, column) * bytes, sizes.columns * bytes);
    }
  }

  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_;
  const TileEpilogue epilogue_;
  const Padding padding_;
};

// This takes the same walk for arithmetic on s32. A task is a piece of one row, which it holds as 64-bit integers.
class ElementwiseS32 {
  static constexpr int64_t kPiece = 512;
  static constexpr int64_t kPiecesPerTask = 16;

 public:
  using Problem = ElementwiseProblem;
  struct Plan {
    Problem problem;
    MatrixAxes axes;
    Workers workers;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (!p.needs_exact_integers()) return decline("it takes only arithmetic on s32");
    p.settle_layouts();
    const Problem simple = flattened(p);
    const MatrixAxes axes = choose_axes(simple);
    const Workers workers(device, div_up(pieces_of(MatrixView(simple.dst, axes)), kPiecesPerTask));
    const double cycles = 2. * kPiece * kPiecesPerTask * static_cast<double>(p.epilogue.steps.size() + 1);
    return Offer<Plan>{.plan = {simple, axes, workers},
                       .us = roofline_us(device, estimate_us(device, workers, cycles), p.argument_bytes())};
  }

  ElementwiseS32(const Problem& p, Plan plan, Device& /*device*/)
      : plan_(std::move(plan)), src_(view_of(plan_.problem.src)), dst_(view_of(plan_.problem.dst)), padding_(p.dst) {
    for (const Step& step : plan_.problem.epilogue.steps)
      operands_.push_back({view_of(step.operand.tensor), view_of(step.second.tensor)});
  }

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int /*worker*/) {
      const int64_t end = std::min((task + 1) * kPiecesPerTask, pieces_of(dst_));
      for (int64_t piece = task * kPiecesPerTask; piece < end; ++piece) run_piece(args, piece);
    });
    padding_.clear(args[ANYDNN_ARG_DST]);
  }

 private:
  static int64_t pieces_of(const MatrixView& dst) { return dst.rows.length() * div_up(dst.columns.length(), kPiece); }
  MatrixView view_of(const Tensor& tensor) const { return {tensor, plan_.problem.dst.sizes(), plan_.axes}; }

  void run_piece(const Args& args, int64_t piece) const {
    const int64_t across = div_up(dst_.columns.length(), kPiece);
    const int64_t row = piece / across;
    const int64_t column = piece % across * kPiece;
    const int64_t count = std::min(kPiece, dst_.columns.length() - column);
    // Calls visit(i, element) for each element of the piece, in the tensor's own type.
    const auto for_each = [&](const MatrixView& view, int arg, auto visit) {
      const auto walk = [&](auto* first) {
        first += view.rows.offset(row);
        for (int64_t i = 0; i < count; ++i) visit(i, first[view.columns.offset(column + i)]);
      };
      view.type == DataType::s32  ? walk(args[arg].as<int32_t>())
      : view.type == DataType::s8 ? walk(args[arg].as<int8_t>())
                                  : walk(args[arg].as<uint8_t>());
    };
    int64_t values[3][kPiece];
    const auto load = [&](const MatrixView& view, int arg, int64_t* to) {
      view ? for_each(view, arg, [&](int64_t i, auto element) { to[i] = int64_t{element}; })
           : static_cast<void>(std::fill_n(to, count, 0));
    };
    load(src_, ANYDNN_ARG_SRC, values[0]);
    for (size_t n = 0; n < operands_.size(); ++n) {
      const Step& step = plan_.problem.epilogue.steps[n];
      load(operands_[n][0], step.operand.arg, values[1]);
      load(operands_[n][1], step.second.arg, values[2]);
      apply_exactly(step, values[0], values[1], values[2], count);
    }
    for_each(dst_, ANYDNN_ARG_DST, [&]<class T>(int64_t i, T& element) {
      element = static_cast<T>(
          std::clamp<int64_t>(values[0][i], std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    });
  }

  const Plan plan_;
  const MatrixView src_, dst_;
  std::vector<std::array<MatrixView, 2>> operands_;
  const Padding padding_;
};

}  // namespace

Implementation elementwise() { return describe<Elementwise>("elementwise").also_taking(kNarrowTypes); }
Implementation elementwise_s32() { return describe<ElementwiseS32>("elementwise_s32"); }

}  // namespace anydnn::impl::cpu
