#include "shared/program.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace example {

using anydnn::memory;

namespace {

anydnn::primitive_attr with_post_ops(const anydnn::post_ops& ops) {
  anydnn::primitive_attr attr;
  attr.set_post_ops(ops);
  return attr;
}

}  // namespace

void Program::enqueue() const {
  for (const auto& [primitive, arguments] : steps_) primitive.execute(queue_, arguments);
}

void Program::run() {
  if (++runs_ == 2) graph_ = as_graph(queue_, [this] { enqueue(); });
  graph_ ? graph_() : enqueue();
}

double Program::time_us(const std::function<void()>& before_each_burst) {
  const auto burst_us = [&](int count) {
    before_each_burst();
    queue_.wait();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) run();
    queue_.wait();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / count;
  };
  constexpr double kBurstUs = 20e3;
  constexpr double kLongestUs = 2e6;  // A run that takes longer is timed only once.
  constexpr int kMostRuns = 16;
  constexpr int kBursts = 7;
  burst_us(1);
  const double once = burst_us(1);
  if (once > kLongestUs) return once;
  std::vector<double> times(kBursts);
  for (double& time : times) {
    // Without rests a GPU reaches its power cap, and the time then depends on how long it has been running.
    if (graph_) std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(kBurstUs));
    time = burst_us(std::clamp(static_cast<int>(kBurstUs / once), 1, kMostRuns));
  }
  std::sort(times.begin(), times.end());
  return times[kBursts / 2];
}

anydnn::primitive_attr adding_to_dst() {
  anydnn::post_ops ops;
  ops.append_sum();
  return with_post_ops(ops);
}

anydnn::primitive_attr followed_by(anydnn::algorithm eltwise, float alpha) {
  anydnn::post_ops ops;
  ops.append_eltwise(eltwise, alpha, 0);
  return with_post_ops(ops);
}

anydnn::primitive_attr adding(const memory& addend) {
  anydnn::post_ops ops;
  ops.append_binary(anydnn::algorithm::binary_add, addend.get_desc());
  return with_post_ops(ops);
}

memory heads_of(const memory& rows, memory::dim batch, memory::dim first_head, memory::dim heads,
                memory::dim head_size) {
  const memory::desc matrix = rows.get_desc();
  const memory::dim tokens = matrix.get_dims()[0] / batch;
  const memory::dim width = matrix.get_dims()[1];
  return rows.view({{batch, heads, tokens, head_size}, matrix.get_data_type(), {tokens * width, head_size, width, 1}},
                   first_head * head_size * memory::data_type_size(matrix.get_data_type()));
}

void add_linear(Program& program, const Weights& weights, const std::string& prefix,
                const std::vector<std::string>& names, const memory& src, const memory& dst,
                anydnn::primitive_attr attr, Program::Arguments more) {
  attr.set_constant_weights(true);
  const memory::dim inputs = src.get_desc().get_dims()[1];
  const memory::dim outputs = dst.get_desc().get_dims()[1];
  std::vector<Weights::Part> matrices;
  std::vector<Weights::Part> biases;
  for (const std::string& name : names) {
    matrices.push_back({prefix + name + ".weight", {outputs / std::ssize(names), inputs}});
    biases.push_back({prefix + name + ".bias", {outputs / std::ssize(names)}});
  }
  const memory bias = weights.load(program.queue(), memory::data_type::f32, biases);
  const anydnn::inner_product_forward::primitive_desc product(
      src.get_engine(), anydnn::prop_kind::forward_inference, src.get_desc(),
      {{outputs, inputs}, src.get_desc().get_data_type(), memory::format_tag::any}, bias.get_desc(), dst.get_desc(),
      attr);
  const memory packed(product.weights_desc(), src.get_engine());
  weights.load(program.queue(), packed, matrices);
  more.insert({{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_WEIGHTS, packed}, {ANYDNN_ARG_BIAS, bias}, {ANYDNN_ARG_DST, dst}});
  program.add(product, more);
}

void add_self_attention(Program& program, const memory& qkv, const memory& dst, memory::dim batch, memory::dim heads) {
  const auto part = [&](const memory& rows, int index) {
    return heads_of(rows, batch, index * heads, heads, dst.get_desc().get_dims()[1] / heads);
  };
  const memory::desc each = part(qkv, 0).get_desc();
  program.add(anydnn::sdpa_forward::primitive_desc(qkv.get_engine(), anydnn::prop_kind::forward_inference, each, each,
                                                   each, part(dst, 0).get_desc()),
              {{ANYDNN_ARG_QUERIES, part(qkv, 0)},
               {ANYDNN_ARG_KEYS, part(qkv, 1)},
               {ANYDNN_ARG_VALUES, part(qkv, 2)},
               {ANYDNN_ARG_DST, part(dst, 0)}});
}

}  // namespace example
