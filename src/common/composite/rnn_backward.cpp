// The loop of a layer goes back through time, and keeps the gradients of the gates of all steps. Those of the weights
// and of the layer's input are then one product each.
#include "common/composite/rnn.hpp"

namespace anydnn::impl {
namespace {

class BackwardPass : RnnPass {
 public:
  BackwardPass(const RnnProblem& problem, Recipe& steps)
      : RnnPass(problem, steps),
        diff_state_(scratch({p.batch(), std::max(p.first_state_channels(), p.state_channels())}, DataType::f32)),
        diff_gates_(over_time(p.gates() * hidden, type)),
        diff_inputs_(over_time(p.input_channels(), DataType::f32)) {
    if (p.is_lstm()) diff_cell_state_ = scratch({p.batch(), hidden}, DataType::f32);
    if (p.is_projected() || p.resets_state()) product_ = scratch({p.batch(), hidden}, DataType::f32);
    if (p.is_projected() || p.is_linear_before_reset())
      diff_recurrent_ = over_time(p.is_projected() ? p.state_channels() : 3 * hidden, type);
    if (p.has(ANYDNN_ARG_WEIGHTS_PEEPHOLE)) diff_side_ = over_time(3 * hidden, DataType::f32);
    if (p.has(ANYDNN_ARG_AUGRU_ATTENTION)) {
      diff_side_ = over_time(hidden, DataType::f32);
      diff_attention_ = over_time(1, DataType::f32);
      recipe.clear(diff_attention_);
    }
    if (p.layers() > 1) diff_outputs_ = over_time(p.state_channels(), DataType::f32);
  }

  void add_network() {
    const Place first_inputs = inputs();
    const int64_t channels = p.state_channels();
    for (int64_t direction = 0; direction < p.directions(); ++direction) {
      const bool is_joined = p.direction == rnn_direction::bidirectional_concat;
      Place diff_y = given(ANYDNN_ARG_DIFF_DST_LAYER).slice(2, is_joined ? direction * channels : 0, channels);
      for (int64_t layer = p.layers() - 1; layer >= 0; --layer, diff_y = diff_outputs_) {
        const Trace trace = trace_in_workspace(layer, direction);
        add_loop(layer, direction, diff_y, trace);
        const Place x =
            layer == 0 ? first_inputs : trace.after(trace_in_workspace(layer - 1, direction).states, channels);
        add_gradients_of_weights(layer, direction, x, trace);
        const Place diff_x = (layer == 0 ? diff_inputs_ : diff_outputs_).joined(0);
        recipe.multiply(diff_gates_.joined(0), matrix(ANYDNN_ARG_WEIGHTS_LAYER, layer, direction).transposed(), diff_x,
                        Finish::accumulating(diff_x, layer == 0 && direction == 1));
      }
    }
    recipe.copy(diff_inputs_, given(ANYDNN_ARG_DIFF_SRC_LAYER));
    recipe.copy(diff_attention_, given(ANYDNN_ARG_DIFF_AUGRU_ATTENTION));
  }

 private:
  Place over_time(int64_t channels, DataType own_type) { return scratch({p.steps(), p.batch(), channels}, own_type); }
  // Returns the gradient of the product of the state, for all steps.
  Place diff_of_direct_gates() const {
    return p.is_linear_before_reset() ? diff_recurrent_ : gates_of(diff_gates_, 0, p.resets_state() ? 2 : p.gates());
  }

  void add_loop(int64_t layer, int64_t direction, const Place& diff_y, const Trace& trace) {
    const auto own = [&](int key) { return given(key, layer, direction); };
    const auto now = [&](const Place& all) { return all.each(!trace.is_reversed); };
    const Place later = diff_state_.slice(1, 0, p.state_channels());
    const Place earlier = diff_state_.slice(1, 0, p.first_state_channels());
    copy_or_clear(own(ANYDNN_ARG_DIFF_DST_ITER), later);
    copy_or_clear(own(ANYDNN_ARG_DIFF_DST_ITER_C), diff_cell_state_);

    const Place all_weights = matrix(ANYDNN_ARG_WEIGHTS_ITER, layer, direction);
    const Place diff_direct = now(diff_of_direct_gates());
    const Place state_weights = recipe.packed(
        diff_direct, all_weights.slice(1, 0, diff_direct.tensor.size(1)).transposed(), earlier, p.steps());
    const Place diff_side_result = now(p.resets_state() ? gates_of(diff_gates_, 2, 1) : diff_recurrent_);
    const Place side_weights = recipe.packed(
        diff_side_result,
        (p.resets_state() ? gates_of(all_weights, 2, 1) : own(ANYDNN_ARG_WEIGHTS_PROJECTION)).transposed(), product_,
        p.steps());

    // Only a GRU's gate, or the end of a sequence, lets a gradient pass by the product.
    const bool has_bypass = p.is_gru() || active;
    const Place state = p.is_gru() ? now(trace.before(trace.states, hidden)) : Place();
    const Ports state_inputs{{kDiffOutput, now(diff_y)}, {kDiffState, later}, {kActive, now(active)}};
    const Ports state_outputs{{kDiffState, has_bypass ? later : Place()}, {kDiffRecurrent, now(diff_recurrent_)}};
    Ports inputs = p.is_projected() ? Ports{{kRecurrent, product_}, {kActive, now(active)}} : state_inputs;
    Ports outputs = p.is_projected() ? Ports() : state_outputs;
    inputs.insert({{kGates, now(trace.gates)},
                   {kPeephole, own(ANYDNN_ARG_WEIGHTS_PEEPHOLE).joined(0).with_leading_axis()},
                   {kAttention, now(given(ANYDNN_ARG_AUGRU_ATTENTION))},
                   {kState, state},
                   {kSide, p.is_linear_before_reset() ? now(trace.side) : Place()},
                   {kCellState, now(trace.before(trace.cell_states, hidden))},
                   {kNextCellState, now(trace.after(trace.cell_states, hidden))},
                   {kDiffCellState, diff_cell_state_}});
    outputs.insert({{kDiffGates, now(diff_gates_)}, {kDiffSide, now(diff_side_)}, {kDiffCellState, diff_cell_state_}});
    recipe.repeat(p.steps(), [&] {
      if (p.is_projected()) {
        add_stage(kProjectionBackward, p.batch(), p.state_channels(), state_inputs, state_outputs);
        recipe.multiply(diff_side_result, side_weights, product_);
      }
      add_stage(p.is_lstm()  ? kLstmBackward
                : p.is_gru() ? kGruBackward
                             : kVanillaBackward,
                p.batch(), hidden, inputs, outputs);
      if (p.resets_state()) {
        recipe.multiply(diff_side_result, side_weights, product_);
        add_stage(kGruResetBackward, p.batch(), hidden,
                  {{kGates, gates_of(now(trace.gates), 1, 1)},
                   {kRecurrent, product_},
                   {kState, state},
                   {kDiffState, later},
                   {kActive, now(active)}},
                  {{kDiffGates, gates_of(now(diff_gates_), 1, 1)}, {kDiffState, later}});
      }
      recipe.multiply(diff_direct, state_weights, earlier, Finish::accumulating(earlier, has_bypass));
    });
    recipe.copy(earlier, own(ANYDNN_ARG_DIFF_SRC_ITER));
    recipe.copy(diff_cell_state_, own(ANYDNN_ARG_DIFF_SRC_ITER_C));
  }

  void add_gradients_of_weights(int64_t layer, int64_t direction, const Place& x, const Trace& trace) {
    const auto multiply = [&](const Place& factors, const Place& gradients, const Place& to) {
      recipe.multiply(factors.joined(0).transposed(), gradients.joined(0), to,
                      Finish::accumulating(to, !p.overwrites_gradients));
    };
    const auto total = [&](const Place& terms, const Place& to) {
      recipe.reduce(terms.joined(0), to, Finish::accumulating(to, !p.overwrites_gradients));
    };
    const auto row = [&](int key) { return given(key, layer, direction).joined(0).with_leading_axis(); };
    const Place diff_weights = matrix(ANYDNN_ARG_DIFF_WEIGHTS_ITER, layer, direction);
    multiply(x, diff_gates_, matrix(ANYDNN_ARG_DIFF_WEIGHTS_LAYER, layer, direction));
    multiply(trace.before(trace.states, p.first_state_channels()), diff_of_direct_gates(),
             diff_weights.slice(1, 0, diff_of_direct_gates().tensor.size(2)));
    if (p.resets_state()) multiply(trace.side, gates_of(diff_gates_, 2, 1), gates_of(diff_weights, 2, 1));
    if (p.is_projected())
      multiply(trace.side, diff_recurrent_, given(ANYDNN_ARG_DIFF_WEIGHTS_PROJECTION, layer, direction));
    total(diff_gates_, gates_of(row(ANYDNN_ARG_DIFF_BIAS), 0, p.gates()));
    if (p.is_linear_before_reset()) total(gates_of(diff_recurrent_, 2, 1), gates_of(row(ANYDNN_ARG_DIFF_BIAS), 3, 1));
    total(diff_side_, row(ANYDNN_ARG_DIFF_WEIGHTS_PEEPHOLE));
    recipe.reduce(diff_side_, diff_attention_, Finish::accumulating(diff_attention_));
  }

  const Place diff_state_, diff_gates_, diff_inputs_;
  Place diff_cell_state_, product_, diff_recurrent_, diff_side_, diff_attention_, diff_outputs_;
};

}  // namespace

void add_rnn_backward(const RnnProblem& p, Recipe& recipe) { BackwardPass(p, recipe).add_network(); }

}  // namespace anydnn::impl
