#include "common/composite/rnn.hpp"

namespace anydnn::impl {
namespace {

// Gives the trace's tensors offsets one after the other, from `start` on, and returns their end.
int64_t place_trace(Trace& trace, int64_t start) {
  for (Place* place : {&trace.states, &trace.cell_states, &trace.gates, &trace.side}) {
    place->source = ANYDNN_ARG_WORKSPACE;
    place->offset_bytes = start;
    start += round_up(place->tensor.span_bytes(), ScratchLedger::kAlignment);
  }
  return start;
}

int64_t trace_bytes(const RnnProblem& p) {
  Trace trace = trace_layout(p, true);
  return place_trace(trace, 0);
}

}  // namespace

Tensor rnn_buffer(const Dims& sizes, DataType type, bool is_kept) {
  Dims padded = sizes;
  padded.back() = round_up(sizes.back(), kVectorBytes / size_of(type));
  Tensor tensor = Tensor::row_major(padded, type);
  tensor.axes.back().size = tensor.axes.back().padded = sizes.back();
  if (!is_kept) tensor.axes[0].stride = 0;
  return tensor;
}

Trace trace_layout(const RnnProblem& p, bool is_kept) {
  const int64_t hidden = p.hidden_channels();
  Trace trace;
  trace.states.tensor =
      rnn_buffer({p.steps() + 1, p.batch(), std::max(p.first_state_channels(), p.state_channels())}, p.src.type);
  if (p.is_lstm()) trace.cell_states.tensor = rnn_buffer({p.steps() + 1, p.batch(), hidden}, DataType::f32, is_kept);
  trace.gates.tensor = rnn_buffer({p.steps(), p.batch(), p.gates() * hidden}, DataType::f32);
  if (p.is_projected() || p.resets_state() || (p.is_linear_before_reset() && is_kept))
    trace.side.tensor =
        rnn_buffer({p.steps(), p.batch(), hidden}, p.is_linear_before_reset() ? DataType::f32 : p.src.type, is_kept);
  return trace;
}

int64_t rnn_workspace_bytes(const RnnProblem& p) {
  return checked_size(trace_bytes(p), p.layers() * p.directions(), 0, "the workspace");
}

RnnPass::RnnPass(const RnnProblem& problem, Recipe& steps)
    : p(problem), recipe(steps), type(p.src.type), hidden(p.hidden_channels()) {
  if (!p.has(ANYDNN_ARG_LENGTHS) || p.batch() == 0) return;
  const Place marks = recipe.scratch(Tensor::row_major({p.steps(), p.batch()}, DataType::f32));
  add_stage(kMarkActive, p.steps(), p.batch(), {{kLengths, given(ANYDNN_ARG_LENGTHS).with_leading_axis()}},
            {{kActive, marks}});
  active = marks.split(1, 1);
}

Place RnnPass::given(int key) const { return p.has(key) ? Place{p.tensors.at(key), key} : Place(); }

Place RnnPass::scratch(const Dims& sizes, DataType own_type) { return recipe.scratch(rnn_buffer(sizes, own_type)); }

Trace RnnPass::trace_in_workspace(int64_t layer, int64_t direction) const {
  Trace trace = trace_layout(p, true);
  place_trace(trace, (layer * p.directions() + direction) * trace_bytes(p));
  trace.is_reversed = p.is_reversed(direction);
  return trace;
}

Place RnnPass::inputs() {
  Place src = given(ANYDNN_ARG_SRC_LAYER);
  if (!active && joint_stride(p.src, {0, 1})) return src;
  Place copy = scratch(p.src.sizes(), type);
  recipe.copy(src, copy, Finish::only_where(active, active));
  return copy;
}

void RnnPass::copy_or_clear(const Place& from, const Place& to) { from ? recipe.copy(from, to) : recipe.clear(to); }

Place RnnPass::part_of_dst(int64_t direction) const {
  const bool is_joined = p.direction == rnn_direction::bidirectional_concat;
  return given(ANYDNN_ARG_DST_LAYER).slice(2, is_joined ? direction * p.state_channels() : 0, p.state_channels());
}

void RnnPass::add_to_dst(const Place& outputs, int64_t direction) {
  const Place dst = part_of_dst(direction);
  const bool accumulates = p.direction == rnn_direction::bidirectional_sum && direction == 1;
  Finish finish = Finish::only_where(active, active);
  for (const Step& step : Finish::accumulating(dst, accumulates).epilogue.steps) finish.epilogue.steps.push_back(step);
  recipe.copy(outputs, dst, finish);
}

void RnnPass::add_stage(CellStage stage, int64_t rows, int64_t columns, const Ports& inputs, const Ports& outputs) {
  CellProblem cell;
  cell.kind = primitive::kind::rnn;
  cell.dst = Tensor::row_major({rows, 1, columns}, DataType::f32);
  cell.stage = stage;
  cell.activation = p.activation;
  cell.alpha = p.alpha;
  std::map<int, Place> places;
  for (const Ports* ports : {&inputs, &outputs}) {
    for (const auto& [port, place] : *ports) {
      if (!place) continue;
      cell.ports.at(port).tensor = (places[CellProblem::id_of(port)] = place.split(1, columns)).tensor;
      (ports == &inputs ? cell.ports.at(port).read : cell.ports.at(port).written) = true;
    }
  }
  recipe.add(cell, places);
}

}  // namespace anydnn::impl
