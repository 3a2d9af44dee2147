#include "common/composite/rnn.hpp"

namespace anydnn::impl {
namespace {

class ForwardPass : RnnPass {
 public:
  ForwardPass(const RnnProblem& problem, Recipe& steps)
      : RnnPass(problem, steps),
        is_training_(p.prop == prop_kind::forward_training),
        is_stepwise_(!is_training_ && recipe.device().is_host && p.batch() >= kLeastStepwiseBatch),
        recurrent_(scratch({p.batch(), p.gates() * hidden}, DataType::f32)) {
    if (is_training_) return;
    // A layer reads the states of the one before it, so two tensors of them take turns.
    Trace trace = trace_layout(p, false);
    if (is_stepwise_) trace.gates.tensor.axes[0].stride = 0;
    for (Place* place : {&trace.states, &trace.cell_states, &trace.gates, &trace.side})
      *place = recipe.scratch(place->tensor);
    spare_traces_ = {trace, trace};
    if (p.layers() > 1) spare_traces_[1].states = recipe.scratch(trace.states.tensor);
  }

  void add_network() {
    const Place first_inputs = inputs();
    for (int64_t direction = 0; direction < p.directions(); ++direction) {
      Place x = first_inputs;
      for (int64_t layer = 0; layer < p.layers(); ++layer) {
        Trace trace = is_training_ ? trace_in_workspace(layer, direction) : spare_traces_.at(layer % 2);
        trace.is_reversed = p.is_reversed(direction);
        add_layer(layer, direction, x, trace);
        x = trace.after(trace.states, p.state_channels());
      }
      add_to_dst(x, direction);
    }
  }

 private:
  // A step of this many sequences keeps a CPU busy. Its inputs are then multiplied within the loop, so that the gates
  // stay in the cache.
  static constexpr int64_t kLeastStepwiseBatch = 24;

  void add_layer(int64_t layer, int64_t direction, const Place& x, const Trace& trace) {
    const auto own = [&](int key) { return given(key, layer, direction); };
    const auto now = [&](const Place& all) { return all.each(trace.is_reversed); };
    copy_or_clear(own(ANYDNN_ARG_SRC_ITER), trace.first(trace.states, p.first_state_channels()));
    copy_or_clear(own(ANYDNN_ARG_SRC_ITER_C), trace.first(trace.cell_states, hidden));

    const Finish biased = Finish::adding(gates_of(biases(layer, direction), 0, p.gates()));
    const Place gates = now(trace.gates);
    Place weights = matrix(ANYDNN_ARG_WEIGHTS_LAYER, layer, direction);
    if (is_stepwise_) {
      weights = recipe.packed(now(x), weights, gates, p.steps());
    } else {
      recipe.multiply(x.joined(0), weights, trace.gates.joined(0), biased);
    }

    // A GRU that resets its state multiplies its last gate apart from the others.
    const int64_t direct = p.resets_state() ? 2 : p.gates();
    const Place state = now(trace.before(trace.states, p.first_state_channels()));
    const Place next_state = now(trace.after(trace.states, p.state_channels()));
    const Place side = now(trace.side);
    const Place all_weights = matrix(ANYDNN_ARG_WEIGHTS_ITER, layer, direction);
    const Place state_weights =
        recipe.packed(state, gates_of(all_weights, 0, direct), gates_of(recurrent_, 0, direct), p.steps());
    const Place side_result = p.resets_state() ? gates_of(recurrent_, 2, 1) : next_state;
    const Place side_weights =
        recipe.packed(side, p.resets_state() ? gates_of(all_weights, 2, 1) : own(ANYDNN_ARG_WEIGHTS_PROJECTION),
                      side_result, p.steps());

    const Ports inputs{{kGates, gates},
                       {kRecurrent, recurrent_},
                       {kExtraBias, p.is_linear_before_reset() ? gates_of(biases(layer, direction), 3, 1) : Place()},
                       {kPeephole, own(ANYDNN_ARG_WEIGHTS_PEEPHOLE).joined(0).with_leading_axis()},
                       {kAttention, now(given(ANYDNN_ARG_AUGRU_ATTENTION))},
                       {kActive, now(active)},
                       {kState, p.is_gru() || (active && !p.is_projected()) ? state : Place()},
                       {kCellState, now(trace.before(trace.cell_states, hidden))}};
    const Ports outputs{{kGates, is_training_ ? gates : Place()},
                        {kSide, p.resets_state() ? Place() : side},
                        {kNextState, p.is_projected() ? Place() : next_state},
                        {kNextCellState, now(trace.after(trace.cell_states, hidden))}};
    recipe.repeat(p.steps(), [&] {
      if (is_stepwise_) recipe.multiply(now(x), weights, gates, biased);
      recipe.multiply(state, state_weights, gates_of(recurrent_, 0, direct));
      if (p.resets_state()) {
        add_stage(kGruReset, p.batch(), hidden,
                  {{kGates, gates_of(gates, 0, 2)}, {kRecurrent, gates_of(recurrent_, 0, 2)}, {kState, state}},
                  {{kSide, side}});
        recipe.multiply(side, side_weights, side_result);
      }
      add_stage(p.forward_stage(), p.batch(), hidden, inputs, outputs);
      if (p.is_projected()) recipe.multiply(side, side_weights, side_result, Finish::only_where(now(active), state));
    });
    recipe.copy(trace.last(trace.states, p.state_channels()), own(ANYDNN_ARG_DST_ITER));
    recipe.copy(trace.last(trace.cell_states, hidden), own(ANYDNN_ARG_DST_ITER_C));
  }

  const bool is_training_, is_stepwise_;
  const Place recurrent_;
  std::array<Trace, 2> spare_traces_;
};

}  // namespace

void add_rnn_forward(const RnnProblem& p, Recipe& recipe) { ForwardPass(p, recipe).add_network(); }

}  // namespace anydnn::impl
