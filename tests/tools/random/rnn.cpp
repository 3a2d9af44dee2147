// Random recurrent networks.
#include "tools/random/draws.hpp"

namespace random_problems {

Text rnn_problem(Draws& d) {
  const Text cell =
      d.pick({"VANILLA_RNN", "VANILLA_LSTM", "VANILLA_LSTM", "VANILLA_GRU", "LBR_GRU", "VANILLA_AUGRU", "LBR_AUGRU"});
  const auto flag = [&](bool is_possible) { return d.pick<Text>({"false", is_possible ? "true" : "false"}); };
  const Text projection = flag(cell == "VANILLA_LSTM");
  const Text types = d.pick({"f32", "f32", "f16", "bf16", "bf16f32"});
  const int layers = d.between(1, 3);
  const int state = d.pick<int>({1, 5, 16, 24, 33, 64});
  const int inputs = layers == 1 ? d.between(1, 40) : state;
  const int hidden = projection == "true" ? d.between(1, 40) : state;
  const int steps = d.between(1, 6);
  const int batch = d.pick<int>({1, 2, 3, 7, 26});
  // In 16 bits, a rounding may put a ReLU's input on the other side of 0, and so change its gradient.
  return line({"--attr-post-ops= --alg=" + cell, "--cfg=" + types, "--with-projection=" + projection,
               "--with-peephole=" + flag(cell == "VANILLA_LSTM"),
               "--activation=" + d.pick({"TANH", "LOGISTIC", types == "f32" ? "RELU" : "TANH"}),
               "--alpha=" + d.pick({"0", "0.25"}), "--prop=" + d.pick({"FWD_I", "FWD_D", "BWD_DW", "BWD_DW"}),
               "--direction=" + d.pick({"left2right", "right2left", "concat", "sum"}), "--lengths=" + flag(true),
               "--with-states=" + d.pick({"true", "true", "false"}), "--trivial-strides=" + flag(true),
               "--flags=" + d.pick({"", "O"}), "--tag=" + d.pick({"any", "any", "ntc:ldgoi:ntc", "tnc:ldgoi:ntc"}),
               fmt::format("l{}t{}mb{}sic{}slc{}dhc{}dic{}", layers, steps, batch, state, inputs, hidden, state)});
}

}  // namespace random_problems
