// Every gradient against finite differences of the forward pass, and the training example, on each backend present.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "support/program.hpp"

namespace anydnn::test {
namespace {

constexpr auto kTraining = prop_kind::forward_training;

memory::desc plain(const memory::dims& dims) { return {dims, dt::f32, memory::dims()}; }

class Gradients : public OnEachBackend<ProgramTest> {
 protected:
  // Only the first where each kernel takes a second to compile. The batch files check the others there.
  template <class T>
  static std::vector<T> variants(std::vector<T> all) {
    if (is_slow_to_compile()) all.resize(1);
    return all;
  }

  // The loss is a sum of dst with random weights, which are therefore diff_dst. The inputs are from `least` on.
  void check(const primitive_desc& forward, const std::vector<primitive_desc>& backward, float least = -2) {
    static const std::map<int, int> kGradientOf{
        {ANYDNN_ARG_SRC, ANYDNN_ARG_DIFF_SRC},         {ANYDNN_ARG_SRC_1, ANYDNN_ARG_DIFF_SRC_1},
        {ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_DIFF_WEIGHTS}, {ANYDNN_ARG_BIAS, ANYDNN_ARG_DIFF_BIAS},
        {ANYDNN_ARG_SCALE, ANYDNN_ARG_DIFF_SCALE},     {ANYDNN_ARG_SHIFT, ANYDNN_ARG_DIFF_SHIFT}};
    memories_.clear();
    stream_ = stream(eng);
    std::vector<std::pair<int, int>> inputs;
    for (const auto& [arg, gradient] : kGradientOf) {
      if (!forward.arg_desc(arg)) continue;
      inputs.emplace_back(arg, gradient);
      make(arg, forward.arg_desc(arg), least);
      make(gradient, forward.arg_desc(arg), NAN);
    }
    for (const int arg : {ANYDNN_ARG_DST, ANYDNN_ARG_MEAN, ANYDNN_ARG_VARIANCE}) make(arg, forward.arg_desc(arg), 0.5);
    make(ANYDNN_ARG_DIFF_DST, forward.dst_desc(), -2);
    memories_[ANYDNN_ARG_WORKSPACE] = memory(forward.workspace_desc(), eng);
    const primitive pass(forward);
    execute(pass, forward);
    for (const primitive_desc& descriptor : backward) execute(primitive(descriptor), descriptor);

    const std::vector<float> weights = values(ANYDNN_ARG_DIFF_DST);
    for (const auto& [arg, gradient] : inputs) {
      const std::vector<float> got = values(gradient);
      std::vector<float> x = values(arg);
      for (size_t i = 0; i < x.size(); ++i) {
        const auto loss_at = [&, id = arg](float value) {
          x[i] = value;
          set(id, x);
          execute(pass, forward);
          const std::vector<float> dst = values(ANYDNN_ARG_DST);
          return std::inner_product(dst.begin(), dst.end(), weights.begin(), 0., std::plus(),
                                    std::multiplies<double>());
        };
        constexpr float kStep = 0x1p-8F;
        const float center = x[i];
        const double slope = (loss_at(center + kStep) - loss_at(center - kStep)) / (2 * kStep);
        x[i] = center;
        ASSERT_NEAR(got[i], slope, 3e-3 * (1 + std::fabs(slope)))
            << "element " << i << " of argument " << arg << " of " << forward.impl_info_str();
      }
      set(arg, x);
    }
  }

  template <class Forward, class Data, class Weights>
  void check_filtering(algorithm alg, const memory::dims& src, const memory::dims& filters, const memory::dims& dst,
                       memory::dim stride, memory::dim dilation) {
    const memory::dims strides(src.size() - 2, stride);
    const memory::dims dilates(src.size() - 2, dilation);
    const memory::dims pads(src.size() - 2, 1);
    const memory::desc x = plain(src), w = plain(filters), b = plain({dst[1]}), y = plain(dst);
    const typename Forward::primitive_desc forward(eng, kTraining, alg, x, w, b, y, strides, dilates, pads, pads);
    check(forward, {typename Data::primitive_desc(eng, alg, x, w, y, strides, dilates, pads, pads, forward),
                    typename Weights::primitive_desc(eng, alg, x, w, b, y, strides, dilates, pads, pads, forward)});
  }

  template <class Forward, class Backward>
  void check_normalization(const memory::dims& dims, normalization_flags more) {
    const memory::desc x = plain(dims);
    const normalization_flags flags = normalization_flags::use_scale | normalization_flags::use_shift | more;
    const typename Forward::primitive_desc forward(eng, kTraining, x, x, 0.01F, flags);
    check(forward, {typename Backward::primitive_desc(eng, prop_kind::backward, x, x, x, 0.01F, flags, forward)});
  }

 private:
  // A shuffle of evenly spaced values, so that no two are nearly equal and none is nearly a whole number.
  void make(int arg, const memory::desc& desc, float least) {
    std::vector<float> all(desc.get_size() / sizeof(float));
    if (all.empty()) return;
    const float spacing = 1 / std::ceil(static_cast<float>(all.size()) / 4);
    for (size_t i = 0; i < all.size(); ++i) all[i] = least + spacing * (static_cast<float>(i) + 0.5F);
    std::shuffle(all.begin(), all.end(), random_);
    memories_[arg] = memory(desc, eng);
    set(arg, all);
  }
  void set(int arg, const std::vector<float>& all) const {
    auto* data = memories_.at(arg).map_data<float>();
    std::ranges::copy(all, data);
    memories_.at(arg).unmap_data(data);
  }
  std::vector<float> values(int arg) const {
    auto* data = memories_.at(arg).map_data<float>();
    const size_t count = memories_.at(arg).get_desc().get_size() / sizeof(float);
    std::vector<float> all(data, data + count);
    memories_.at(arg).unmap_data(data);
    return all;
  }
  void execute(const primitive& pass, const primitive_desc& descriptor) {
    auto arguments = memories_;
    std::erase_if(arguments, [&](const auto& entry) { return !descriptor.arg_desc(entry.first); });
    pass.execute(stream_, arguments);
    stream_.wait();
  }

  stream stream_;
  std::unordered_map<int, memory> memories_;
  std::mt19937 random_;
};

ON_EACH_BACKEND(Gradients);

TEST_P(Gradients, OfConvolution) {
  struct Shape {
    memory::dims src, filters, dst;
    memory::dim stride, dilation;
  };
  for (const Shape& s : variants<Shape>(
           {{{2, 4, 5, 4}, {2, 3, 2, 3, 2}, {2, 6, 3, 3}, 2, 0}, {{2, 3, 7}, {3, 1, 1, 3}, {2, 3, 5}, 1, 1}})) {
    check_filtering<convolution_forward, convolution_backward_data, convolution_backward_weights>(
        algorithm::convolution_direct, s.src, s.filters, s.dst, s.stride, s.dilation);
  }
}

TEST_P(Gradients, OfDeconvolution) {
  check_filtering<deconvolution_forward, deconvolution_backward_data, deconvolution_backward_weights>(
      algorithm::deconvolution_direct, {2, 3, 3, 2}, {2, 3, 3, 4}, {2, 2, 5, 4}, 2, 0);
}

TEST_P(Gradients, OfInnerProduct) {
  const memory::desc x = plain({3, 2, 4}), w = plain({5, 2, 4}), b = plain({5}), y = plain({3, 5});
  const inner_product_forward::primitive_desc forward(eng, kTraining, x, w, b, y);
  check(forward, {inner_product_backward_data::primitive_desc(eng, x, w, y, forward),
                  inner_product_backward_weights::primitive_desc(eng, x, w, b, y, forward)});
}

TEST_P(Gradients, OfPooling) {
  using enum algorithm;
  const memory::desc x = plain({2, 2, 5, 4}), y = plain({2, 2, 3, 2});
  for (const algorithm alg :
       variants<algorithm>({pooling_avg_exclude_padding, pooling_avg_include_padding, pooling_max})) {
    const pooling_forward::primitive_desc forward(eng, kTraining, alg, x, y, {2, 2}, {3, 3}, {0, 0}, {1, 1}, {1, 0});
    check(forward, {pooling_backward::primitive_desc(eng, alg, x, y, {2, 2}, {3, 3}, {0, 0}, {1, 1}, {1, 0}, forward)});
  }
}

// The GPUs take their formulas from the text that the CPU's reference compiles, so a few algorithms stand for the rest.
TEST_P(Gradients, OfEltwise) {
  using enum algorithm;
  const memory::desc x = plain({4, 6});
  const auto check_one = [&](algorithm alg) {
    SCOPED_TRACE(to_string(alg));
    const bool needs_positive =
        alg == eltwise_sqrt || alg == eltwise_sqrt_use_dst_for_bwd || alg == eltwise_log || alg == eltwise_pow;
    const eltwise_forward::primitive_desc forward(eng, kTraining, alg, x, x, 0.5F, 1.5F);
    check(forward, {eltwise_backward::primitive_desc(eng, alg, x, x, x, 0.5F, 1.5F, forward)},
          needs_positive ? 0.5 : -2);
  };
  if (!is_cpu()) {
    for (const algorithm alg : variants<algorithm>({eltwise_gelu_tanh, eltwise_tanh_use_dst_for_bwd})) check_one(alg);
    return;
  }
  for (const char* implementation : {"elementwise", "ref"}) {
    const ScopedVariable preferred("ANYDNN_IMPL", implementation);
    eng = engine(engine::kind::cpu, 0);
    for (auto i = static_cast<int>(eltwise_relu); i <= static_cast<int>(eltwise_clip_v2_use_dst_for_bwd); ++i) {
      check_one(static_cast<algorithm>(i));
    }
  }
}

TEST_P(Gradients, OfSoftmax) {
  const memory::desc x = plain({2, 5, 3});
  for (const auto& [alg, axis] :
       variants<std::pair<algorithm, int>>({{algorithm::softmax_accurate, 1}, {algorithm::softmax_log, 2}})) {
    const softmax_forward::primitive_desc forward(eng, kTraining, alg, x, x, axis);
    check(forward, {softmax_backward::primitive_desc(eng, alg, x, x, x, axis, forward)});
  }
}

TEST_P(Gradients, OfNormalizations) {
  using enum normalization_flags;
  for (const normalization_flags flags : variants<normalization_flags>({fuse_norm_add_relu, use_global_stats})) {
    check_normalization<batch_normalization_forward, batch_normalization_backward>({2, 3, 4}, flags);
  }
  for (const normalization_flags flags : variants<normalization_flags>({none, rms_norm})) {
    check_normalization<layer_normalization_forward, layer_normalization_backward>({2, 2, 6}, flags);
  }
}

TEST_P(Gradients, TrainTheExample) {
  const Result result = run("train_cnn", is_cpu() ? "cpu 60" : "gpu 60");
  EXPECT_THAT(result, exits(0, "step 1: loss [1-9]"));
  EXPECT_THAT(result, exits(0, "step 60: loss 0\\.[0-2]"));
}

}  // namespace
}  // namespace anydnn::test
