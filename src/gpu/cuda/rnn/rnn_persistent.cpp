// The persistent form of a recurrent network's forward pass. A layer is one product of all steps' inputs for each
// direction, and then a single launch that runs all steps of all directions.
#include "common/composite/rnn.hpp"
#include "gpu/cuda/rnn/launches.hpp"

namespace anydnn::impl::cuda {
namespace {

// The kernel counts sequences in 32 bits.
constexpr int64_t kMostSequences = 1 << 24;

class PersistentPass : RnnPass {
 public:
  PersistentPass(const RnnProblem& problem, Recipe& steps, const Offer<RnnTiling>& tiling)
      : RnnPass(problem, steps),
        tiling_(tiling),
        is_training_(p.prop == prop_kind::forward_training),
        writes_dst_(!is_training_ && p.direction != rnn_direction::bidirectional_sum) {
    if (is_training_) return;
    products_ = scratch({p.directions(), p.steps(), p.batch(), p.gates() * hidden}, DataType::f32);
    // A layer's inputs have been multiplied before its outputs are written, so all layers share this.
    if (p.layers() > 1 || !writes_dst_) outputs_ = scratch({p.directions(), p.steps(), p.batch(), hidden}, type);
  }

  void add_network() {
    const Place weights = add_weight_packing(recipe, p, tiling_.plan);
    std::vector<Place> x(p.directions(), inputs());
    for (int64_t layer = 0; layer < p.layers(); ++layer) {
      std::vector<LayerPlaces> directions;
      for (int64_t direction = 0; direction < p.directions(); ++direction) {
        LayerPlaces& places = directions.emplace_back(arguments_of(layer, direction));
        places[kPackedWeights] = weights.at(layer).at(direction);
        is_training_ ? use_workspace(layer, direction, places) : use_scratch(layer, direction, places);
        recipe.multiply(x[direction].joined(0), matrix(ANYDNN_ARG_WEIGHTS_LAYER, layer, direction),
                        places[kInputProducts].joined(0),
                        Finish::adding(gates_of(biases(layer, direction), 0, p.gates())));
        x[direction] = places[kOutputs];
      }
      add_persistent_layer(recipe, tiling_, directions);
    }
    if (writes_dst_) return;
    for (int64_t direction = 0; direction < p.directions(); ++direction) add_to_dst(x[direction], direction);
  }

 private:
  LayerPlaces arguments_of(int64_t layer, int64_t direction) const {
    LayerPlaces places;
    places[kFirstState] = given(ANYDNN_ARG_SRC_ITER, layer, direction);
    places[kFirstCellState] = given(ANYDNN_ARG_SRC_ITER_C, layer, direction);
    places[kLastState] = given(ANYDNN_ARG_DST_ITER, layer, direction);
    places[kLastCellState] = given(ANYDNN_ARG_DST_ITER_C, layer, direction);
    places[kPeepholes] = given(ANYDNN_ARG_WEIGHTS_PEEPHOLE, layer, direction).joined(0);
    places[kAttentions] = given(ANYDNN_ARG_AUGRU_ATTENTION);
    places[kSequenceLengths] = given(ANYDNN_ARG_LENGTHS).split(0, 1);
    if (p.is_linear_before_reset()) places[kResetBias] = gates_of(biases(layer, direction), 3, 1);
    return places;
  }

  void use_scratch(int64_t layer, int64_t direction, LayerPlaces& places) const {
    places[kInputProducts] = products_.at(direction);
    places[kOutputs] = writes_dst_ && layer == p.layers() - 1 ? part_of_dst(direction) : outputs_.at(direction);
  }

  void use_workspace(int64_t layer, int64_t direction, LayerPlaces& places) {
    const Trace trace = trace_in_workspace(layer, direction);
    copy_or_clear(places[kFirstState], trace.first(trace.states, hidden));
    copy_or_clear(places[kFirstCellState], trace.first(trace.cell_states, hidden));
    places[kInputProducts] = trace.gates;
    places[kOutputs] = trace.after(trace.states, hidden);
    places[kSavedCellStates] = trace.after(trace.cell_states, hidden);
    places[kSavedSides] = trace.side;
  }

  const Offer<RnnTiling>& tiling_;
  const bool is_training_;
  const bool writes_dst_;  // The last layer's kernel then needs no copy after it.
  Place products_, outputs_;
};

Answer<KernelFactory> plan(Problem& problem, const PlanContext& context) {
  const auto& p = static_cast<const RnnProblem&>(problem);
  if (context.arch < 80) return decline("the card is sm_{}; it needs sm_80 or later", context.arch);
  if (p.is_backward()) return decline("the pass is backward; it takes only the forward pass");
  if (!is_half(p.src.type)) return decline("src_layer is {}; it takes only f16 and bf16", p.src.type);
  if (p.is_projected()) return decline("weights_projection is given; it takes no projection");
  if (p.first_state_channels() != p.hidden_channels())
    return decline("SIC is {}; it must equal DHC, which is {}", p.first_state_channels(), p.hidden_channels());
  if (p.steps() == 0) return decline("src_layer has 0 steps; it needs at least 1");
  if (p.batch() == 0 || p.batch() > kMostSequences) return decline("the batch is {}; it must be 1 to 2^24", p.batch());
  problem.settle_layouts();

  const Answer<RnnTiling> tilings = rnn_tilings(p, context);
  Answer<KernelFactory> all = Decline{tilings.reason};
  for (const Offer<RnnTiling>& tiling : tilings.offers) {
    Recipe recipe(p, context);
    PersistentPass(p, recipe, tiling).add_network();
    Answer<KernelFactory> answer = recipe.finish();
    if (answer.offers.empty()) return answer;
    all.offers.emplace_back(std::move(answer.offers.front())).variant = tiling.variant;
  }
  return all;
}

}  // namespace

Implementation rnn_persistent() {
  return {.name = "rnn_persistent", .alg = algorithm::undef, .problem_type = &typeid(RnnProblem), .plan = plan};
}

}  // namespace anydnn::impl::cuda
