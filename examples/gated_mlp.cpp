// The feed-forward block of a Llama-style transformer, x += (silu(x * gate) * (x * up)) * down, in two kernels.
// It checks one token against a plain loop.
#include <anydnn/anydnn.hpp>
#include <cmath>
#include <cstdio>
#include <random>

using namespace anydnn;
using dt = memory::data_type;
using tag = memory::format_tag;

namespace {

constexpr memory::dim kTokens = 48, kWidth = 256, kHidden = 704;

std::vector<float> draw(memory::dim count, float deviation) {
  static std::mt19937 random;
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

// Row-major f32 values of the host as a memory. The reorders below convert them.
memory borrow(std::vector<float>& values, const memory::desc& like, const engine& eng) {
  return {{like.get_dims(), dt::f32, tag::ab}, eng, values.data()};
}

double error_of_first_token(const std::vector<float>& x, const std::vector<float>& gate, const std::vector<float>& up,
                            const std::vector<float>& down, const std::vector<float>& result) {
  std::vector<double> expected(x.begin(), x.begin() + kWidth);
  for (memory::dim h = 0; h < kHidden; ++h) {
    double g = 0, u = 0;
    for (memory::dim i = 0; i < kWidth; ++i) g += x[i] * gate[i * kHidden + h], u += x[i] * up[i * kHidden + h];
    for (memory::dim i = 0; i < kWidth; ++i) expected[i] += g / (1 + std::exp(-g)) * u * down[h * kWidth + i];
  }
  double squares = 0;
  for (memory::dim i = 0; i < kWidth; ++i) squares += std::pow(result[i] - expected[i], 2);
  return std::sqrt(squares / kWidth);
}

}  // namespace

int main() try {
  const engine eng(engine::kind::any, 0);
  stream queue(eng);
  const memory::desc tokens({kTokens, kWidth}, dt::bf16, tag::ab);
  const memory::desc widening({kWidth, kHidden}, dt::bf16, tag::any);
  const dual_matmul::primitive_desc first(eng, tokens, {widening}, {widening},
                                          {{kTokens, kHidden}, dt::bf16, tag::any});

  post_ops residual;
  residual.append_sum();
  primitive_attr attr;
  attr.set_post_ops(residual);
  const matmul::primitive_desc second(eng, first.dst_desc(), {{kHidden, kWidth}, dt::bf16, tag::any}, tokens, attr);

  std::vector<float> x = draw(kTokens * kWidth, 1), gate = draw(kWidth * kHidden, 0.06F),
                     up = draw(kWidth * kHidden, 0.06F), down = draw(kHidden * kWidth, 0.04F);
  const auto upload = [&](std::vector<float>& values, const memory::desc& layout) {
    memory placed(layout, eng);
    reorder(borrow(values, layout, eng), placed).execute(queue, borrow(values, layout, eng), placed);
    return placed;
  };
  const memory state = upload(x, tokens);
  const memory hidden(first.dst_desc(), eng);
  dual_matmul(first).execute(queue, {{ANYDNN_ARG_SRC, state},
                                     {ANYDNN_ARG_WEIGHTS_0, upload(gate, first.arg_desc(ANYDNN_ARG_WEIGHTS_0))},
                                     {ANYDNN_ARG_WEIGHTS_1, upload(up, first.arg_desc(ANYDNN_ARG_WEIGHTS_1))},
                                     {ANYDNN_ARG_DST, hidden}});
  matmul(second).execute(
      queue,
      {{ANYDNN_ARG_SRC, hidden}, {ANYDNN_ARG_WEIGHTS, upload(down, second.weights_desc())}, {ANYDNN_ARG_DST, state}});

  std::vector<float> result(x.size());
  reorder(state, borrow(result, tokens, eng)).execute(queue, state, borrow(result, tokens, eng));
  queue.wait();
  const double error = error_of_first_token(x, gate, up, down, result);
  std::printf("%s, then %s: the first token is off by %.4f (rms)\n", first.impl_info_str(), second.impl_info_str(),
              error);
  return error < 0.02 ? 0 : 1;
} catch (const error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
