// What benchdnn cannot say of the recurrent primitives: finite differences, state that is carried between calls, and
// refusals.
#include <cmath>
#include <numeric>
#include <random>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

using Shapes = std::map<int, memory::desc>;
using Arguments = std::unordered_map<int, memory>;
constexpr rnn_direction kForwards = rnn_direction::unidirectional_left2right;
constexpr int kToGradient = ANYDNN_ARG_DIFF_SRC - ANYDNN_ARG_SRC;
constexpr memory::dim kLayers = 2;
constexpr memory::dim kBatch = 2;
constexpr memory::dim kChannels = 3;
constexpr std::array kResults{ANYDNN_ARG_DST_LAYER, ANYDNN_ARG_DST_ITER, ANYDNN_ARG_DST_ITER_C};

memory::desc plain(const memory::dims& sizes, dt type = dt::f32) { return {sizes, type, memory::dims()}; }

// Returns every tensor that the cell may have.
Shapes shapes_of(algorithm cell, memory::dim steps, memory::dim directions = 1) {
  const bool is_lstm = cell == algorithm::vanilla_lstm;
  const bool has_extra_bias = cell == algorithm::lbr_gru || cell == algorithm::lbr_augru;
  const memory::dim gates = is_lstm ? 4 : cell == algorithm::vanilla_rnn ? 1 : 3;
  const memory::desc state = plain({kLayers, directions, kBatch, kChannels});
  const memory::desc weights = plain({kLayers, directions, kChannels, gates, kChannels});
  Shapes all{{ANYDNN_ARG_SRC_LAYER, plain({steps, kBatch, kChannels})},
             {ANYDNN_ARG_DST_LAYER, plain({steps, kBatch, directions * kChannels})},
             {ANYDNN_ARG_SRC_ITER, state},
             {ANYDNN_ARG_DST_ITER, state},
             {ANYDNN_ARG_WEIGHTS_LAYER, weights},
             {ANYDNN_ARG_WEIGHTS_ITER, weights},
             {ANYDNN_ARG_BIAS, plain({kLayers, directions, has_extra_bias ? 4 : gates, kChannels})}};
  if (is_lstm) {
    all[ANYDNN_ARG_SRC_ITER_C] = all[ANYDNN_ARG_DST_ITER_C] = state;
    all[ANYDNN_ARG_WEIGHTS_PEEPHOLE] = plain({kLayers, directions, 3, kChannels});
    all[ANYDNN_ARG_WEIGHTS_PROJECTION] = plain({kLayers, directions, kChannels, kChannels});
  }
  if (cell == algorithm::vanilla_augru || cell == algorithm::lbr_augru)
    all[ANYDNN_ARG_AUGRU_ATTENTION] = plain({steps, kBatch, 1});
  return all;
}

Arguments random_arguments(const Shapes& shapes, const engine& eng) {
  std::mt19937 generator(1);
  std::uniform_real_distribution<float> uniform(-0.8F, 0.8F);
  Arguments args;
  for (const auto& [key, desc] : shapes) {
    std::vector<float> values(desc.get_size() / memory::data_type_size(desc.get_data_type()));
    for (float& x : values) x = uniform(generator);
    args[key] = make_memory(desc, eng, values);
  }
  return args;
}

class RecurrentGradients : public testing::TestWithParam<algorithm> {
 protected:
  rnn_primitive_desc_base describe(prop_kind prop, const Shapes& shapes) const {
    primitive_attr attr;
    attr.set_rnn_lengths(true);
    return {eng,        prop,
            GetParam(), rnn_direction::bidirectional_concat,
            shapes,     attr,
            false,      algorithm::eltwise_tanh,
            0,          rnn_flags::diff_weights_overwrite};
  }

  // Returns the sum of the results, each weighted by its gradient.
  double loss(const primitive& forward, const Arguments& args) const {
    forward.execute(queue, args);
    double sum = 0;
    for (const int key : kResults) {
      if (!args.contains(key)) continue;
      const std::vector<float> results = values_of(args.at(key));
      sum = std::inner_product(results.begin(), results.end(), values_of(args.at(key + kToGradient)).begin(), sum);
    }
    return sum;
  }

  const engine eng{engine::kind::cpu, 0};
  const stream queue{eng};
};

TEST_P(RecurrentGradients, AgreeWithFiniteDifferences) {
  constexpr float kStep = 1.F / 128;
  const Shapes shapes = shapes_of(GetParam(), 4, 2);
  Shapes with_gradients = shapes;
  for (const auto& [key, desc] : shapes) with_gradients[key + kToGradient] = desc;
  const rnn_primitive_desc_base descriptor = describe(prop_kind::forward_training, shapes);
  const primitive forward(descriptor);
  Arguments args = random_arguments(with_gradients, eng);
  args[ANYDNN_ARG_WORKSPACE] = memory(descriptor.workspace_desc(), eng);
  args[ANYDNN_ARG_LENGTHS] = make_memory(plain({kBatch}, dt::s32), eng, {4, 2});
  forward.execute(queue, args);
  primitive(describe(prop_kind::backward, with_gradients)).execute(queue, args);

  for (const auto& [key, desc] : shapes) {
    if (std::ranges::count(kResults, key) > 0) continue;
    auto* inputs = static_cast<float*>(args[key].get_data_handle());
    const std::vector<float> gradients = values_of(args[key + kToGradient]);
    for (size_t i = 0; i < gradients.size(); ++i) {
      const float x = std::exchange(inputs[i], inputs[i] + kStep);
      const double above = loss(forward, args);
      inputs[i] = x - kStep;
      const double below = loss(forward, args);
      inputs[i] = x;
      ASSERT_NEAR(gradients[i], (above - below) / (2 * kStep), 3e-4 * (1 + std::abs(gradients[i])))
          << "argument " << key << ", element " << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cell, RecurrentGradients,
                         testing::Values(algorithm::vanilla_rnn, algorithm::vanilla_lstm, algorithm::vanilla_gru,
                                         algorithm::lbr_gru, algorithm::vanilla_augru, algorithm::lbr_augru),
                         [](const auto& each) { return to_string(each.param); });

class Recurrent : public OnEachBackend<> {};
ON_EACH_BACKEND(Recurrent);

// `shapes_for` gives an LSTM's tensors for a number of steps.
void expect_two_calls_to_equal_one(const engine& eng, const std::function<Shapes(memory::dim)>& shapes_for) {
  constexpr algorithm kLstm = algorithm::vanilla_lstm;
  const auto run = [&](const Shapes& shapes, const Arguments& args) {
    stream queue(eng);
    primitive(rnn_primitive_desc_base(eng, prop_kind::forward_inference, kLstm, kForwards, shapes))
        .execute(queue, args);
    queue.wait();
  };
  const Arguments whole = random_arguments(shapes_for(6), eng);
  run(shapes_for(6), whole);

  const Shapes half = shapes_for(3);
  const memory::desc chunk = half.at(ANYDNN_ARG_SRC_LAYER);
  Arguments args = whole;
  args[ANYDNN_ARG_DST_ITER] = args[ANYDNN_ARG_SRC_ITER];
  args[ANYDNN_ARG_DST_ITER_C] = args[ANYDNN_ARG_SRC_ITER_C];
  const memory outputs =
      make_memory(whole.at(ANYDNN_ARG_DST_LAYER).get_desc(), eng, std::vector(6 * kBatch * kChannels, NAN));
  for (const size_t offset : {size_t{0}, chunk.get_size()}) {
    args[ANYDNN_ARG_SRC_LAYER] = whole.at(ANYDNN_ARG_SRC_LAYER).view(chunk, offset);
    args[ANYDNN_ARG_DST_LAYER] = outputs.view(chunk, offset);
    run(half, args);
  }
  args[ANYDNN_ARG_DST_LAYER] = outputs;
  for (const int key : kResults) EXPECT_EQ(values_of(args[key]), values_of(whole.at(key))) << "argument " << key;
}

TEST_P(Recurrent, CarryingTheStateInPlaceEqualsOneLongCall) {
  expect_two_calls_to_equal_one(eng, [](memory::dim steps) { return shapes_of(algorithm::vanilla_lstm, steps); });
}

// On CUDA this runs the persistent kernel.
TEST_P(Recurrent, CarryingA16BitStateInPlaceEqualsOneLongCall) {
  expect_two_calls_to_equal_one(eng, [](memory::dim steps) {
    Shapes shapes = shapes_of(algorithm::vanilla_lstm, steps);
    shapes.erase(ANYDNN_ARG_WEIGHTS_PROJECTION);
    for (auto& [key, desc] : shapes) {
      if (key != ANYDNN_ARG_SRC_ITER_C && key != ANYDNN_ARG_DST_ITER_C) desc = plain(desc.get_dims(), dt::f16);
    }
    return shapes;
  });
}

TEST_P(Recurrent, AMisalignedWorkspaceIsRefused) {
  const Shapes shapes = shapes_of(algorithm::vanilla_gru, 2);
  const rnn_primitive_desc_base descriptor(eng, prop_kind::forward_training, algorithm::vanilla_gru, kForwards, shapes);
  const memory::desc workspace = descriptor.workspace_desc();
  Arguments args = random_arguments(shapes, eng);
  args[ANYDNN_ARG_WORKSPACE] = memory(plain({workspace.get_dims()[0] + 1}, dt::u8), eng).view(workspace, 1);
  EXPECT_TRUE(fails([&] { primitive(descriptor).execute(stream(eng), args); }, anydnn_invalid_arguments,
                    {"WORKSPACE", "multiple of 4 bytes"}));
}

TEST(RecurrentRefusals, NameTheTensorAndTheRule) {
  const auto with = [](int key, const memory::desc& desc) {
    return [=] {
      Shapes shapes = shapes_of(algorithm::vanilla_gru, 4);
      shapes[key] = desc;
      rnn_primitive_desc_base(engine(engine::kind::cpu, 0), prop_kind::forward_inference, algorithm::vanilla_gru,
                              kForwards, shapes);
    };
  };
  constexpr anydnn_status_t kInvalid = anydnn_invalid_arguments;
  EXPECT_TRUE(fails(with(ANYDNN_ARG_SRC_LAYER, plain({4, 2, 3}, dt::u8)), anydnn_unimplemented, {"src_layer", "int8"}));
  EXPECT_TRUE(fails(with(ANYDNN_ARG_BIAS, plain({2, 1, 4, 3})), kInvalid, {"bias", "L, D, G, DHC"}));
  EXPECT_TRUE(fails(with(ANYDNN_ARG_DST_LAYER, plain({4, 2})), kInvalid, {"dst_layer", "T, N, DLC"}));
  EXPECT_TRUE(
      fails(with(ANYDNN_ARG_SRC_ITER_C, plain({2, 1, 2, 3})), kInvalid, {"src_iter_c", "vanilla_gru has none"}));
  EXPECT_TRUE(fails(with(ANYDNN_ARG_AUGRU_ATTENTION, plain({4, 2, 1})), kInvalid, {"attention", "vanilla_gru"}));
}

}  // namespace
}  // namespace anydnn::test
