#include "cpu/tile/tile_epilogue.hpp"

#include <algorithm>

namespace anydnn::impl::cpu {
namespace {

bool is_binary(const Step& step, algorithm alg) {
  return step.kind == Step::Kind::binary && step.alg == alg && !step.second;
}

// Returns the values of an operand for a batch: where they lie if they can, or else converted into `room`.
Floats fetch(const Kernels& kernels, const MatrixView& view, Buffer buffer, const Floats& batch, int64_t row,
             int64_t column, bool in_place, float* room) {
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

std::optional<Decline> decline_pixel_blocks(const Tensor& tensor, int first_pixel_axis) {
  if (std::ranges::none_of(tensor.blocks, [&](const Block& block) { return block.axis >= first_pixel_axis; }))
    return {};
  return decline("{} has blocks of pixels", tensor);
}

TileEpilogue::TileEpilogue(const Epilogue& epilogue, const Dims& sizes, const Tensor& dst, int arg,
                           const MatrixAxes& axes, const Kernels& kernels)
    : kernels_(kernels), arg_(arg), dst_(dst, sizes, axes), padding_(dst) {
  for (const Step& step : epilogue.steps) {
    stages_.push_back(
        {&step, MatrixView(step.operand.tensor, sizes, axes), MatrixView(step.second.tensor, sizes, axes)});
  }
}

TileEpilogue::TileEpilogue(const Problem& problem, const MatrixAxes& axes, const Kernels& kernels, Fusing fusing,
                           int64_t line)
    : TileEpilogue(problem.epilogue, problem.dst.sizes(), problem.dst, ANYDNN_ARG_DST, axes, kernels) {
  if (fusing == Fusing::nothing) return;
  // An addend is addressed like the kernel's result, so that must be dst.
  const bool lines_hold_floats =
      line > 0 && dst_.type == DataType::f32 && dst_.columns.is_contiguous() && dst_.rows.has_runs_of(line);
  is_bypassed_ = (dst_.holds_floats() || lines_hold_floats) && fuse(fusing, true).steps == stages_.size();
  fusion_ = fuse(fusing, is_bypassed_);
  stages_.erase(stages_.begin(), stages_.begin() + static_cast<ptrdiff_t>(fusion_.steps));
}

TileEpilogue::Fusion TileEpilogue::fuse(Fusing fusing, bool with_addend) const {
  Fusion fusion;
  // Takes the next step, if there is one and it passes the test.
  const auto take = [&](auto test) -> const Step* {
    if (fusion.steps == stages_.size() || !test(*stages_[fusion.steps].step, stages_[fusion.steps].operand))
      return nullptr;
    return stages_[fusion.steps++].step;
  };
  const auto take_by_column = [&](algorithm alg) {
    const Step* taken = take([&](const Step& step, const MatrixView& operand) {
      return is_binary(step, alg) && operand.holds_floats() && operand.rows.stride() == 0;
    });
    return taken != nullptr ? taken->operand.arg : 0;
  };
  const auto take_single = [&](algorithm alg, DataType type) {
    const Step* taken = take([&](const Step& step, const MatrixView& operand) {
      return is_binary(step, alg) && operand.type == type && step.operand.tensor.elements() == 1;
    });
    return taken != nullptr ? taken->operand.arg : 0;
  };
  const auto is_addend = [&](const Step& step, const MatrixView& operand) {
    const bool adds = is_binary(step, algorithm::binary_add) || (step.kind == Step::Kind::sum && step.beta == 0);
    return with_addend && adds && dst_.rows.is_linear() && operand.holds_floats() &&
           operand.rows.stride() == dst_.rows.stride();
  };
  const auto is_clamp = [](const Step& step, const MatrixView& /*operand*/) {
    return step.alg == algorithm::eltwise_clip || step.alg == algorithm::eltwise_clip_v2 ||
           (step.alg == algorithm::eltwise_relu && step.alpha == 0);
  };

  if (fusing == Fusing::from_scales) {
    fusion.factor = take_single(algorithm::binary_mul, DataType::f32);
    fusion.factors = take_by_column(algorithm::binary_mul);
  }
  fusion.bias = take_by_column(algorithm::binary_add);
  if (const Step* step = take(is_addend)) {
    fusion.addend = step->operand.arg;
    fusion.fused.scale = step->kind == Step::Kind::sum ? step->alpha : 1;
  }
  if (const Step* step = take(is_clamp)) {
    fusion.fused.low = step->alpha;
    if (step->alg != algorithm::eltwise_relu) fusion.fused.high = step->beta;
  }
  if (fusing == Fusing::from_scales) {
    fusion.divisor = take_single(algorithm::binary_div, DataType::f32);
    fusion.zero_point = take_single(algorithm::binary_add, DataType::s32);
  }
  return fusion;
}

FusedEpilogue TileEpilogue::fused(const Args& args) const {
  const auto floats = [&](int arg) { return arg != 0 ? args[arg].as<float>() : nullptr; };
  FusedEpilogue fused = fusion_.fused;
  if (fusion_.factor != 0) fused.factor = *floats(fusion_.factor);
  if (fusion_.divisor != 0) fused.divisor = *floats(fusion_.divisor);
  if (fusion_.zero_point != 0) fused.zero_point = static_cast<float>(*args[fusion_.zero_point].as<int32_t>());
  fused.factors = floats(fusion_.factors);
  fused.bias = floats(fusion_.bias);
  fused.addend = floats(fusion_.addend);
  return fused;
}

Floats TileEpilogue::place(const Args& args, const Floats& room, int64_t row, int64_t column) const {
  const auto is_dst = [&](int arg) { return args[arg].as() == args[arg_].as(); };
  const auto reads_dst = [&](const Stage& stage) {
    return (stage.operand && is_dst(stage.step->operand.arg)) || (stage.second && is_dst(stage.step->second.arg));
  };
  if (room.columns % kMostLanes != 0 || is_dst(ANYDNN_ARG_SRC) || std::ranges::any_of(stages_, reads_dst)) return room;
  return dst_.in_place(args[arg_], row, column, room.rows, room.columns).value_or(room);
}

void TileEpilogue::finish(const Args& args, const Floats& tile, int64_t row, int64_t column) const {
  // A dst that is stored column by column wants long columns.
  const bool transposes = dst_.rows.stride() == 1 && dst_.columns.stride() > 1;
  const int64_t width = std::min(round_up(tile.columns, kMostLanes), transposes ? 32 : kBatch);
  const int64_t height = kBatch / width;
  for (int64_t r = 0; r < tile.rows; r += height) {
    for (int64_t c = 0; c < tile.columns; c += width) {
      const Floats batch{tile.row(r) + c, tile.stride, std::min(height, tile.rows - r),
                         std::min(width, tile.columns - c)};
      finish_batch(args, batch, batch, row + r, column + c);
    }
  }
}

void TileEpilogue::load_and_finish(const Args& args, const MatrixView& view, Buffer buffer, const Floats& tile,
                                   int64_t row, int64_t column) const {
  if (!stages_.empty() && tile.columns % kMostLanes == 0) {
    if (const std::optional<Floats> there = view.in_place(buffer, row, column, tile.rows, tile.columns))
      return finish_batch(args, *there, tile, row, column);
  }
  view.load(kernels_, buffer, row, column, tile);
  finish(args, tile, row, column);
}

void TileEpilogue::finish_batch(const Args& args, Floats values, const Floats& batch, int64_t row,
                                int64_t column) const {
  alignas(64) float room[2][kBatch];
  for (const auto& [step, operand, second] : stages_) {
    const bool is_scaled = step->kind == Step::Kind::binary && step->second;
    Floats y{};
    Floats z{};
    if (step->operand) {
      // One vector is enough of an operand that is the same in all columns.
      const bool is_repeated = !step->second && operand.columns.is_linear() && operand.columns.stride() == 0;
      const Floats part{batch.data, batch.stride, batch.rows,
                        is_repeated ? std::min<int64_t>(batch.columns, kMostLanes) : batch.columns};
      y = fetch(kernels_, operand, args[step->operand.arg], part, row, column, !is_scaled, room[0]);
      if (is_repeated) y.columns = 1;
    }
    if (step->second) z = fetch(kernels_, second, args[step->second.arg], batch, row, column, !is_scaled, room[1]);
    if (is_scaled) {
      if (z.rows > y.rows) std::swap(y, z);
      kernels_.combine(algorithm::binary_mul, y, z);
    }
    kernels_.apply_into(*step, values, y, z, batch);
    values = batch;
  }
  const bool lies_in_dst =
      dst_.type == DataType::f32 && batch.data == args[arg_].as<float>() + dst_.offset(row, column);
  if (dst_ && !lies_in_dst) dst_.store(kernels_, batch, args[arg_], row, column);
}

}  // namespace anydnn::impl::cpu
