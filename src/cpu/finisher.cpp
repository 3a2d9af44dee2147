#include "cpu/finisher.hpp"

#include <algorithm>

namespace anydnn::impl::cpu {
namespace {

bool is_addition(const Step& step) {
  return step.kind == Step::Kind::binary && step.alg == algorithm::binary_add && !step.second;
}

// The values of an operand for a batch: where they lie if they can, or else converted into `room`.
Floats fetch(const Kernels& kernels, const View& view, Buffer buffer, const Floats& batch, int64_t row, int64_t column,
             bool in_place, float* room) {
  if (in_place && view.holds_floats() && batch.columns % kMostLanes == 0) {
    return {buffer.as<float>() + view.offset(row, column), view.rows.stride(), batch.rows, batch.columns};
  }
  const bool rows_agree = view.rows.stride() == 0 && view.rows.run(row) >= batch.rows;
  const Floats values = rows_agree ? Floats{room, 0, 1, batch.columns}
                                   : Floats{room, round_up(batch.columns, kMostLanes), batch.rows, batch.columns};
  view.load(kernels, buffer, row, column, values);
  return values;
}

}  // namespace

std::optional<Decline> decline_f64(const Problem& problem) {
  std::vector<const Tensor*> tensors{&problem.src, &problem.dst};
  for (const Operand* operand : problem.epilogue.operands()) tensors.push_back(&operand->tensor);
  if (std::ranges::none_of(tensors, [](const Tensor* tensor) { return tensor->type == DataType::f64; })) return {};
  return decline("it computes in f32, but an argument is f64");
}

Finisher::Finisher(const Problem& problem, const Split& split, const Kernels& kernels)
    : kernels_(kernels), dst_(problem.dst, split), padding_(problem.dst) {
  const auto view = [&](const Operand& o) { return o ? View(o.tensor, problem.dst.sizes(), split) : View(); };
  for (const Step& step : problem.epilogue.steps) stages_.push_back({&step, view(step.operand), view(step.second)});
  fusion_ = fuse();
}

std::optional<Finisher::Fusion> Finisher::fuse() const {
  if (!dst_.holds_floats()) return {};
  Fusion fusion;
  auto stage = stages_.begin();
  const auto reads_rows = [&](int64_t stride) {
    return stage != stages_.end() && stage->operand.holds_floats() && stage->operand.rows.stride() == stride;
  };
  if (reads_rows(0) && is_addition(*stage->step)) fusion.bias = (stage++)->step->operand.arg;
  if (reads_rows(dst_.rows.stride())) {
    const Step& step = *(stage++)->step;
    const bool is_sum = step.kind == Step::Kind::sum && step.beta == 0;
    if (!is_sum && !is_addition(step)) return {};
    fusion.addend = step.operand.arg;
    fusion.ending.scale = is_sum ? step.alpha : 1;
  }
  if (stage != stages_.end()) {
    const Step& step = *(stage++)->step;
    if (step.alg == algorithm::eltwise_relu && step.alpha == 0) {
      fusion.ending.low = 0;
    } else if (step.alg == algorithm::eltwise_clip || step.alg == algorithm::eltwise_clip_v2) {
      fusion.ending.low = step.alpha;
      fusion.ending.high = step.beta;
    } else {
      return {};
    }
  }
  return stage == stages_.end() ? std::optional(fusion) : std::nullopt;
}

std::optional<Ending> Finisher::ending(const Args& args) const {
  if (!fusion_) return {};
  Ending ending = fusion_->ending;
  if (fusion_->bias != 0) ending.bias = args[fusion_->bias].as<float>();
  if (fusion_->addend != 0) ending.addend = args[fusion_->addend].as<float>();
  return ending;
}

void Finisher::finish(const Args& args, const Floats& tile, int64_t row, int64_t column) const {
  // A dst that is stored column by column wants long columns.
  const bool transposes = dst_.rows.stride() == 1 && dst_.columns.stride() > 1;
  const int64_t width = std::min(round_up(tile.columns, kMostLanes), transposes ? 32 : kBatch);
  const int64_t height = kBatch / width;
  for (int64_t r = 0; r < tile.rows; r += height) {
    for (int64_t c = 0; c < tile.columns; c += width) {
      const Floats batch{tile.row(r) + c, tile.stride, std::min(height, tile.rows - r),
                         std::min(width, tile.columns - c)};
      finish_batch(args, batch, row + r, column + c);
    }
  }
}

void Finisher::finish_batch(const Args& args, const Floats& batch, int64_t row, int64_t column) const {
  static const Step multiply{.kind = Step::Kind::binary, .alg = algorithm::binary_mul};
  alignas(64) float room[2][kBatch];
  for (const auto& [step, operand, second] : stages_) {
    const bool is_scaled = step->kind == Step::Kind::binary && step->second;
    Floats y{};
    Floats z{};
    if (step->operand) y = fetch(kernels_, operand, args[step->operand.arg], batch, row, column, !is_scaled, room[0]);
    if (step->second) z = fetch(kernels_, second, args[step->second.arg], batch, row, column, !is_scaled, room[1]);
    if (is_scaled) {
      if (z.rows > y.rows) std::swap(y, z);
      kernels_.apply(multiply, y, z, {});
    }
    kernels_.apply(*step, batch, y, z);
  }
  dst_.store(kernels_, batch, args[ANYDNN_ARG_DST], row, column);
}

}  // namespace anydnn::impl::cpu
