// Eltwise, binary and reorder: tiles of src are loaded as floats and handed to the finisher.
#include "common/elementwise.hpp"

#include <algorithm>

#include "cpu/cost.hpp"
#include "cpu/finisher.hpp"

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

// The axes from the outside in, as memory has them, without those of size 1.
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
Split choose_split(ElementwiseProblem p) {
  const std::vector<Tensor*> tensors = tensors_of(p);
  Split split{nesting(p.dst), {}};
  while (!split.rows.empty()) {
    Order wider = split.columns;
    wider.insert(wider.begin(), split.rows.back());
    const auto is_linear = [&](const Tensor* tensor) { return Ruler(*tensor, p.dst.sizes(), wider).is_linear(); };
    if (!split.columns.empty() && !std::ranges::all_of(tensors, is_linear)) break;
    split.columns = wider;
    split.rows.pop_back();
  }
  // The rows follow src, so that a transposition reads whole cache lines too.
  for (const int axis : nesting(p.src)) {
    if (std::erase(split.rows, axis) != 0) split.rows.push_back(axis);
  }
  return split;
}

class Elementwise {
 public:
  using Problem = ElementwiseProblem;
  struct Plan {
    Problem problem;  // an equivalent one that is simpler to walk
    Split split;
    int64_t height, width;  // of a tile
    int64_t across, tiles, task_tiles;
    Workers workers;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto declined = decline_f64(p)) return *declined;
    p.settle_layouts();
    Problem simple = flattened(p);
    if (p.is_copy() && p.src.type == DataType::s32) simple.src.type = simple.dst.type = DataType::f32;
    const Split split = choose_split(simple);
    const View src(simple.src, simple.dst.sizes(), split);
    const int64_t rows = src.rows.length();
    const int64_t columns = src.columns.length();

    const bool transposes = src.columns.stride() > 1;
    const int64_t height_wanted = transposes ? std::min<int64_t>(rows, 32) : 1;
    const int64_t width =
        std::min(round_up(columns, kMostLanes), Finisher::kBatch / height_wanted / kMostLanes * kMostLanes);
    const int64_t height = std::min(rows, Finisher::kBatch / width);
    const int64_t across = div_up(columns, width);
    const int64_t tiles = div_up(rows, height) * across;

    constexpr double kTaskCycles = 20e3;
    const double passes = (transposes ? 8 : 4) + 4. * static_cast<double>(p.epilogue.steps.size());
    const double tile_cycles = 100 + passes * height * width / lanes_of(isa_of(device));
    const auto task_tiles = std::clamp<int64_t>(std::lround(kTaskCycles / tile_cycles), 1, tiles);
    const Workers workers(device, div_up(tiles, task_tiles));
    const double us = roofline_us(device, estimate_us(device, workers, tile_cycles * task_tiles), p.argument_bytes());
    return Offer<Plan>{
        {simple, split, height, width, across, tiles, task_tiles, workers}, us, {}, name_of(isa_of(device))};
  }

  Elementwise(const Problem& p, Plan plan, Device& device)
      : plan_(std::move(plan)),
        kernels_(kernels_for(device)),
        src_(plan_.problem.src, plan_.problem.dst.sizes(), plan_.split),
        finisher_(plan_.problem, plan_.split, kernels_),
        padding_(p.dst) {}

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int /*worker*/) {
      alignas(64) float values[Finisher::kBatch];
      for (int64_t i = task * plan_.task_tiles; i < std::min((task + 1) * plan_.task_tiles, plan_.tiles); ++i) {
        const int64_t row = i / plan_.across * plan_.height;
        const int64_t column = i % plan_.across * plan_.width;
        const Floats tile{values, plan_.width, std::min(plan_.height, src_.rows.length() - row),
                          std::min(plan_.width, src_.columns.length() - column)};
        src_.load(kernels_, args[ANYDNN_ARG_SRC], row, column, tile);
        finisher_.finish(args, tile, row, column);
      }
    });
    padding_.clear(args[ANYDNN_ARG_DST]);
  }

 private:
  const Plan plan_;
  const Kernels& kernels_;
  const View src_;
  const Finisher finisher_;
  const Padding padding_;
};

}  // namespace

Implementation elementwise() { return describe<Elementwise>("elementwise"); }

}  // namespace anydnn::impl::cpu
