// Trains a small CNN to tell the direction of stripes in noise, with every pass and the updates on one engine.
// usage: train_cnn [any|gpu|cpu] [STEPS]
#include <algorithm>
#include <anydnn/anydnn.hpp>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <map>
#include <numbers>
#include <random>

namespace {

using namespace anydnn;
using tag = memory::format_tag;

constexpr memory::dim kBatch = 16, kSize = 12, kClasses = 4;
constexpr float kLearningRate = 0.2F;
constexpr auto kTraining = prop_kind::forward_training;

memory::desc floats(const memory::dims& dims) {
  return {dims, memory::data_type::f32, dims.size() == 4 ? tag::nhwc : dims.size() == 2 ? tag::nc : tag::x};
}

// Sets each value of a dense tensor, in the order of memory.
template <class Value>
void fill(const memory& tensor, Value value) {
  auto* data = tensor.map_data<float>();
  for (size_t i = 0; i < tensor.get_desc().get_size() / sizeof(float); ++i) data[i] = value(i);
  tensor.unmap_data(data);
}

// A tensor and the gradient of the loss with respect to it.
struct Node {
  memory value, gradient;
  memory::desc desc() const { return value.get_desc(); }
};

// Each layer adds its forward pass at the end of one list, and its backward passes at the front of another.
class Network {
 public:
  explicit Network(const engine& owner) : engine_(owner), stream_(owner), rate_(floats({1}), owner) {
    fill(rate_, [](size_t) { return kLearningRate; });
  }

  Node node(const memory::dims& dims) const { return {memory(floats(dims), engine_), memory(floats(dims), engine_)}; }

  Node convolution(const Node& x, memory::dim channels, memory::dim stride) {
    const memory::dims in = x.desc().get_dims();
    const memory::dims strides{stride, stride};
    const memory::dims left{1, 1};
    const memory::dims right{2 - stride, 2 - stride};
    const Node w = parameter({channels, in[1], 3, 3});
    Node y = node({in[0], channels, in[2] / stride, in[3] / stride});
    const auto alg = algorithm::convolution_direct;
    const convolution_forward::primitive_desc pass(engine_, kTraining, alg, x.desc(), w.desc(), y.desc(), strides, left,
                                                   right);
    forward_.push_back({convolution_forward(pass),
                        {{ANYDNN_ARG_SRC, x.value}, {ANYDNN_ARG_WEIGHTS, w.value}, {ANYDNN_ARG_DST, y.value}}});
    backward(convolution_backward_weights({engine_, alg, x.desc(), w.desc(), y.desc(), strides, left, right, pass}),
             {{ANYDNN_ARG_SRC, x.value}, {ANYDNN_ARG_DIFF_DST, y.gradient}, {ANYDNN_ARG_DIFF_WEIGHTS, w.gradient}});
    if (forward_.size() == 1) return y;  // the images need no gradient
    backward(convolution_backward_data({engine_, alg, x.desc(), w.desc(), y.desc(), strides, left, right, pass}),
             {{ANYDNN_ARG_DIFF_DST, y.gradient}, {ANYDNN_ARG_WEIGHTS, w.value}, {ANYDNN_ARG_DIFF_SRC, x.gradient}});
    return y;
  }

  Node batch_norm_and_relu(const Node& x) {
    Node y = node(x.desc().get_dims());
    const Node scale = parameter({x.desc().get_dims()[1]}, 1);
    const Node shift = parameter({x.desc().get_dims()[1]}, 0);
    const auto flags =
        normalization_flags::use_scale | normalization_flags::use_shift | normalization_flags::fuse_norm_relu;
    const batch_normalization_forward::primitive_desc pass(engine_, kTraining, x.desc(), y.desc(), 1e-5F, flags);
    Arguments both{{ANYDNN_ARG_SRC, x.value},
                   {ANYDNN_ARG_SCALE, scale.value},
                   {ANYDNN_ARG_MEAN, memory(pass.mean_desc(), engine_)},
                   {ANYDNN_ARG_VARIANCE, memory(pass.variance_desc(), engine_)},
                   {ANYDNN_ARG_WORKSPACE, memory(pass.workspace_desc(), engine_)}};
    forward_.push_back({batch_normalization_forward(pass), both});
    forward_.back().arguments.insert({{ANYDNN_ARG_SHIFT, shift.value}, {ANYDNN_ARG_DST, y.value}});
    both.insert({{ANYDNN_ARG_DIFF_DST, y.gradient},
                 {ANYDNN_ARG_DIFF_SRC, x.gradient},
                 {ANYDNN_ARG_DIFF_SCALE, scale.gradient},
                 {ANYDNN_ARG_DIFF_SHIFT, shift.gradient}});
    backward(
        batch_normalization_backward({engine_, prop_kind::backward, x.desc(), y.desc(), x.desc(), 1e-5F, flags, pass}),
        both);
    return y;
  }

  Node max_pool(const Node& x) {
    const memory::dims in = x.desc().get_dims();
    Node y = node({in[0], in[1], in[2] / 2, in[3] / 2});
    const memory::dims two{2, 2};
    const memory::dims none{0, 0};
    const auto alg = algorithm::pooling_max;
    const pooling_forward::primitive_desc pass(engine_, kTraining, alg, x.desc(), y.desc(), two, two, none, none, none);
    const memory winners(pass.workspace_desc(), engine_);
    forward_.push_back({pooling_forward(pass),
                        {{ANYDNN_ARG_SRC, x.value}, {ANYDNN_ARG_DST, y.value}, {ANYDNN_ARG_WORKSPACE, winners}}});
    backward(pooling_backward({engine_, alg, x.desc(), y.desc(), two, two, none, none, none, pass}),
             {{ANYDNN_ARG_DIFF_DST, y.gradient}, {ANYDNN_ARG_DIFF_SRC, x.gradient}, {ANYDNN_ARG_WORKSPACE, winners}});
    return y;
  }

  Node gelu(const Node& x) {
    Node y = node(x.desc().get_dims());
    const auto alg = algorithm::eltwise_gelu_erf;
    const eltwise_forward::primitive_desc pass(engine_, kTraining, alg, x.desc(), y.desc());
    forward_.push_back({eltwise_forward(pass), {{ANYDNN_ARG_SRC, x.value}, {ANYDNN_ARG_DST, y.value}}});
    backward(eltwise_backward({engine_, alg, x.desc(), y.desc(), x.desc(), pass}),
             {{ANYDNN_ARG_SRC, x.value}, {ANYDNN_ARG_DIFF_DST, y.gradient}, {ANYDNN_ARG_DIFF_SRC, x.gradient}});
    return y;
  }

  Node linear(const Node& x, memory::dim outputs) {
    const memory::dims in = x.desc().get_dims();
    const Node w = parameter({outputs, in[1], in[2], in[3]});
    const Node b = parameter({outputs}, 0);
    Node y = node({in[0], outputs});
    const inner_product_forward::primitive_desc pass(engine_, kTraining, x.desc(), w.desc(), b.desc(), y.desc());
    forward_.push_back({inner_product_forward(pass),
                        {{ANYDNN_ARG_SRC, x.value},
                         {ANYDNN_ARG_WEIGHTS, w.value},
                         {ANYDNN_ARG_BIAS, b.value},
                         {ANYDNN_ARG_DST, y.value}}});
    backward(inner_product_backward_weights({engine_, x.desc(), w.desc(), b.desc(), y.desc(), pass}),
             {{ANYDNN_ARG_SRC, x.value},
              {ANYDNN_ARG_DIFF_DST, y.gradient},
              {ANYDNN_ARG_DIFF_WEIGHTS, w.gradient},
              {ANYDNN_ARG_DIFF_BIAS, b.gradient}});
    backward(inner_product_backward_data({engine_, x.desc(), w.desc(), y.desc(), pass}),
             {{ANYDNN_ARG_DIFF_DST, y.gradient}, {ANYDNN_ARG_WEIGHTS, w.value}, {ANYDNN_ARG_DIFF_SRC, x.gradient}});
    return y;
  }

  Node log_softmax(const Node& x) {
    Node y = node(x.desc().get_dims());
    const softmax_forward::primitive_desc pass(engine_, kTraining, algorithm::softmax_log, x.desc(), y.desc(), 1);
    forward_.push_back({softmax_forward(pass), {{ANYDNN_ARG_SRC, x.value}, {ANYDNN_ARG_DST, y.value}}});
    backward(softmax_backward({engine_, algorithm::softmax_log, x.desc(), y.desc(), y.desc(), 1, pass}),
             {{ANYDNN_ARG_DST, y.value}, {ANYDNN_ARG_DIFF_DST, y.gradient}, {ANYDNN_ARG_DIFF_SRC, x.gradient}});
    return y;
  }

  // The input's value and the output's gradient must be set.
  void train() {
    for (const std::vector<Step>* steps : {&forward_, &backward_, &updates_}) {
      for (const Step& step : *steps) step.operation.execute(stream_, step.arguments);
    }
    stream_.wait();
  }

 private:
  using Arguments = std::unordered_map<int, memory>;
  struct Step {
    primitive operation;
    Arguments arguments;
  };

  void backward(const primitive& operation, const Arguments& arguments) {
    backward_.insert(backward_.begin(), {operation, arguments});
  }

  // Filters start at random, and vectors at `start`. The update is value -= rate * gradient, in place.
  Node parameter(const memory::dims& dims, float start = 0) {
    Node p = node(dims);
    const auto inputs = static_cast<float>(p.desc().get_size()) / static_cast<float>(dims[0] * sizeof(float));
    std::normal_distribution<float> normal(0, 1 / std::sqrt(inputs));
    fill(p.value, [&](size_t) { return dims.size() == 1 ? start : normal(random_); });
    primitive_attr attr;
    attr.set_scales_mask(ANYDNN_ARG_SRC_1, 0);
    updates_.push_back({binary({engine_, algorithm::binary_sub, p.desc(), p.desc(), p.desc(), attr}),
                        {{ANYDNN_ARG_SRC_0, p.value},
                         {ANYDNN_ARG_SRC_1, p.gradient},
                         {ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_SRC_1, rate_},
                         {ANYDNN_ARG_DST, p.value}}});
    return p;
  }

  engine engine_;
  stream stream_;
  memory rate_;
  std::mt19937 random_;
  std::vector<Step> forward_, backward_, updates_;
};

// Image n has stripes in direction n % kClasses, at a random phase, under noise that is as strong.
void draw_images(const memory& images, std::mt19937& random) {
  std::normal_distribution<float> noise(0, 0.7F);
  float phase = 0;
  fill(images, [&](size_t i) {
    if (i % (kSize * kSize) == 0)
      phase = std::uniform_real_distribution<float>(0, 2 * std::numbers::pi_v<float>)(random);
    const size_t line = i / kSize;
    const size_t image = line / kSize;
    const float angle = std::numbers::pi_v<float> * static_cast<float>(image % kClasses) / kClasses;
    const auto x = static_cast<float>(i % kSize);
    const auto y = static_cast<float>(line % kSize);
    return std::sin(1.3F * (x * std::cos(angle) + y * std::sin(angle)) + phase) + noise(random);
  });
}

void train(const engine& owner, int steps) {
  Network net(owner);
  const Node images = net.node({kBatch, 1, kSize, kSize});
  const Node features = net.max_pool(net.batch_norm_and_relu(net.convolution(images, 8, 1)));
  const Node output = net.log_softmax(net.linear(net.gelu(net.convolution(features, 16, 2)), kClasses));
  // The loss is minus the mean logarithm of the right class's probability.
  fill(output.gradient, [](size_t i) { return i % kClasses == i / kClasses % kClasses ? -1.F / kBatch : 0; });

  std::printf("training on %s\n", owner.get_device_name().c_str());
  std::mt19937 random;
  for (int step = 1; step <= steps; ++step) {
    draw_images(images.value, random);
    net.train();
    if (step != 1 && step % 10 != 0 && step != steps) continue;
    auto* logarithms = output.value.map_data<float>();
    double loss = 0;
    int right = 0;
    for (int n = 0; n < kBatch; ++n) {
      const float* row = logarithms + n * kClasses;
      loss -= row[n % kClasses] / kBatch;
      right += std::max_element(row, row + kClasses) == row + n % kClasses ? 1 : 0;
    }
    output.value.unmap_data(logarithms);
    std::printf("step %d: loss %.3f, %d of %d new images right\n", step, loss, right, static_cast<int>(kBatch));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, engine::kind> kinds{
      {"any", engine::kind::any}, {"gpu", engine::kind::gpu}, {"cpu", engine::kind::cpu}};
  const auto kind = kinds.find(argc > 1 ? argv[1] : "any");
  const std::string_view count = argc > 2 ? argv[2] : "100";
  int steps = 0;
  if (argc > 3 || kind == kinds.end() || std::from_chars(count.begin(), count.end(), steps).ptr != count.end() ||
      steps < 1) {
    std::fputs("usage: train_cnn [any|gpu|cpu] [STEPS], where STEPS is from 1 to 2^31 - 1\n", stderr);
    return 2;
  }
  train(engine(kind->second, 0), steps);
} catch (const error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
