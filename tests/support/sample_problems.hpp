// Small problems, at least one of which every implementation takes. A new primitive adds its own here.
#pragma once

#include "common/problems/channel_sum.hpp"
#include "common/problems/dropout.hpp"
#include "common/problems/rnn.hpp"
#include "common/tensor/window.hpp"
#include "support/direct_run.hpp"

namespace anydnn::test {

using Samples = std::vector<std::shared_ptr<impl::Problem>>;

inline void add_convolutions(Samples& samples, const engine& cpu) {
  struct Layer {
    dt type;
    memory::dim groups, ic, oc;
    algorithm alg = algorithm::convolution_direct;
    bool is_pointwise = false;
  };
  const memory::dims ones{1, 1};
  for (const Layer& layer : {Layer{dt::f16, 1, 32, 32}, Layer{dt::f16, 1, 3, 3}, Layer{dt::f32, 16, 1, 1},
                             Layer{dt::s8, 1, 16, 16}, Layer{dt::f32, 1, 8, 8, algorithm::convolution_winograd},
                             Layer{dt::f16, 1, 8, 8, algorithm::convolution_direct, true}}) {
    const memory::dim taps = layer.is_pointwise ? 1 : 3;
    const memory::dims pad(2, taps / 2);
    const tag layout = layer.is_pointwise ? tag::nchw : tag::nhwc;
    const memory::desc src({2, layer.groups * layer.ic, 6, 6}, layer.type, layout);
    const memory::desc weights({layer.groups, layer.oc, layer.ic, taps, taps}, layer.type, tag::abdec);
    const memory::desc dst({2, layer.groups * layer.oc, 6, 6}, layer.type, layout);
    const convolution_forward::primitive_desc forward(cpu, prop_kind::forward_training, layer.alg, src, weights, dst,
                                                      ones, pad, pad);
    samples.push_back(problem_of(forward));
    if (layer.type == dt::s8) {  // Integers have no gradients, but their deconvolution is the same problem.
      samples.push_back(problem_of(deconvolution_forward::primitive_desc(
          cpu, prop_kind::forward_inference, algorithm::deconvolution_direct, src, weights, dst, ones, pad, pad)));
      continue;
    }
    samples.push_back(problem_of(
        convolution_backward_data::primitive_desc(cpu, layer.alg, src, weights, dst, ones, pad, pad, forward)));
    if (layer.alg == algorithm::convolution_winograd) continue;
    samples.push_back(problem_of(
        convolution_backward_weights::primitive_desc(cpu, layer.alg, src, weights, dst, ones, pad, pad, forward)));
  }
}

// `tokens` is the length of a cache, of a prompt and of a vocabulary.
inline std::vector<primitive_desc> transformer_steps(const engine& eng, memory::dim tokens) {
  const auto plain = [](const memory::dims& sizes, dt type = dt::f32) {
    return memory::desc(sizes, type, memory::dims());
  };
  const memory::desc heads = plain({2, 4, tokens, 8});
  const memory::desc shared = plain({2, 2, tokens, 8});
  const memory::desc rows = plain({tokens, 8});
  const memory::desc indices = plain({tokens}, dt::s32);
  const sdpa_forward::primitive_desc forward(eng, prop_kind::forward_training, heads, shared, shared, heads,
                                             sdpa_options().set_causal(diagonal::bottom_right));
  return {forward,
          sdpa_backward::primitive_desc(eng, heads, shared, shared, heads, forward),
          rotary_forward::primitive_desc(eng, prop_kind::forward, algorithm::rotary_halves, heads, heads,
                                         plain({tokens, 4})),
          gather::primitive_desc(eng, plain({tokens + 3, 8}), indices, rows, 0),
          scatter::primitive_desc(eng, algorithm::scatter_add, rows, indices, plain({tokens + 3, 8}), 0),
          top_k::primitive_desc(eng, algorithm::top_k_largest, plain({3, tokens + 1}), plain({3, 2}),
                                plain({3, 2}, dt::s32), 1)};
}

// `side` is the height and the width of the images.
inline std::vector<primitive_desc> image_steps(const engine& eng, memory::dim side) {
  const auto training = prop_kind::forward_training;
  const auto image = [](memory::dim channels, memory::dim pixels) {
    return memory::desc({2, channels, pixels, pixels}, dt::f32, tag::nhwc);
  };
  const memory::desc x = image(8, side);
  const memory::desc slopes({1, 8, 1, 1}, dt::f32, tag::nhwc);
  const auto flags = normalization_flags::use_scale | normalization_flags::use_shift;
  return {group_normalization_forward::primitive_desc(eng, training, x, x, 2, 1e-3F, flags),
          group_normalization_backward::primitive_desc(eng, prop_kind::backward, x, x, x, 2, 1e-3F, flags, {}),
          resampling_forward::primitive_desc(eng, training, algorithm::resampling_linear, x, image(8, 2 * side)),
          resampling_backward::primitive_desc(eng, algorithm::resampling_linear, x, image(8, 2 * side), {}),
          lrn_forward::primitive_desc(eng, training, algorithm::lrn_across_channels, x, x, 3, 0.1F, 0.75F, 1),
          reduction::primitive_desc(eng, algorithm::reduction_sum, image(8, side + 1), image(8, 1), 0, 0),
          concat::primitive_desc(eng, 1, {x, image(4, side)}),
          sum::primitive_desc(eng, std::vector<float>{1, 2}, {x, x}),
          shuffle_forward::primitive_desc(eng, training, x, x, 1, 2),
          prelu_backward::primitive_desc(eng, x, slopes, x, slopes, x, {})};
}

inline Samples sample_problems() {
  const engine cpu(engine::kind::cpu, 0);
  const auto training = prop_kind::forward_training;
  const memory::dims sizes{4, 8, 6, 6};
  const memory::desc image(sizes, dt::f32, tag::nhwc);
  const memory::desc pooled({4, 8, 3, 3}, dt::f32, tag::nhwc);
  const memory::desc integers(sizes, dt::s32, tag::nhwc);
  const memory::desc matrix({32, 32}, dt::f16, tag::ab);
  const auto average = algorithm::pooling_avg_include_padding;
  const memory::dims twos{2, 2};
  const memory::dims zeros{0, 0};
  Samples samples{
      problem_of(matmul::primitive_desc(cpu, matrix, matrix, matrix)),
      problem_of(
          matmul::primitive_desc(cpu, {{32, 32}, dt::f8_e4m3, tag::ab}, {{32, 32}, dt::f8_e4m3, tag::ba}, matrix)),
      problem_of(convolution_forward::primitive_desc(
          cpu, prop_kind::forward_inference, algorithm::convolution_direct, {{1, 32, 4}, dt::f8_e4m3, tag::nwc},
          {{8, 32, 1}, dt::f8_e5m2, tag::owi}, {{1, 8, 4}, dt::f32, tag::nwc}, {1}, {0}, {0})),
      problem_of(matmul::primitive_desc(cpu, matrix, {{32, 32}, dt::f16, tag::ba}, matrix)),
      problem_of(matmul::primitive_desc(cpu, matrix, {{32, 1}, dt::f16, tag::ab}, {{32, 1}, dt::f16, tag::ab})),
      problem_of(reorder::primitive_desc(cpu, image, cpu, {sizes, dt::f32, tag::nchw})),
      problem_of(reorder::primitive_desc(cpu, image, cpu, {sizes, dt::s8, tag::CHWN4})),
      problem_of(reorder::primitive_desc(cpu, image, cpu, {sizes, dt::s4, tag::nchw})),
      problem_of(binary::primitive_desc(cpu, algorithm::binary_add, integers, integers, integers)),
      problem_of(
          pooling_forward::primitive_desc(cpu, training, average, image, pooled, twos, twos, zeros, zeros, zeros)),
      problem_of(pooling_forward::primitive_desc(cpu, training, average, {sizes, dt::f32, tag::nchw},
                                                 {{4, 8, 1, 1}, dt::f32, tag::nchw}, twos, {6, 6}, zeros, zeros,
                                                 zeros)),
      problem_of(pooling_backward::primitive_desc(cpu, average, image, pooled, twos, twos, zeros, zeros, zeros, {})),
      problem_of(softmax_forward::primitive_desc(cpu, training, algorithm::softmax_accurate, image, image, 1)),
      problem_of(softmax_backward::primitive_desc(cpu, algorithm::softmax_accurate, image, image, image, 1, {})),
      problem_of(batch_normalization_forward::primitive_desc(cpu, training, image, image, 1e-3F, {})),
      problem_of(layer_normalization_forward::primitive_desc(cpu, training, image, image, 1e-3F, {})),
  };
  add_convolutions(samples, cpu);
  const memory::desc prompt({1, 2, 20, 8}, dt::f16, tag::acbd);
  samples.push_back(problem_of(sdpa_forward::primitive_desc(cpu, training, prompt, prompt, prompt, prompt)));
  const memory::desc wide({1, 1, 3, 264}, dt::f16, tag::acbd);
  samples.push_back(problem_of(sdpa_forward::primitive_desc(cpu, training, wide, wide, wide, wide)));
  for (const primitive_desc& step : transformer_steps(cpu, 5)) samples.push_back(problem_of(step));
  for (const primitive_desc& step : image_steps(cpu, 3)) samples.push_back(problem_of(step));

  for (const dt type : {dt::f32, dt::f16}) {
    const auto plain = [&](const memory::dims& own) { return memory::desc(own, type, memory::dims()); };
    const memory::desc sequence = plain({3, 2, 4});
    samples.push_back(problem_of(
        gru_forward::primitive_desc(cpu, prop_kind::forward_inference, rnn_direction::unidirectional_left2right,
                                    sequence, {}, plain({1, 1, 4, 3, 4}), plain({1, 1, 4, 3, 4}), {}, sequence, {})));
  }

  const memory::desc half_heads({2, 2, 5, 8}, dt::f16, tag::acbd);
  samples.push_back(problem_of(sdpa_backward::primitive_desc(
      cpu, half_heads, half_heads, half_heads, half_heads,
      sdpa_forward::primitive_desc(cpu, training, half_heads, half_heads, half_heads, half_heads))));

  // No descriptor makes these problems. They run only inside other primitives.
  impl::CellProblem cell;
  cell.dst = impl::Tensor::row_major({3, 1, 20}, dt::f32);
  cell.ports[impl::kGates] = {.tensor = cell.dst, .read = true};
  cell.ports[impl::kNextState] = {.tensor = cell.dst, .written = true};
  samples.push_back(cell.clone());
  impl::DropoutMaskProblem mask;
  mask.dst = impl::Tensor::row_major({37}, dt::u8);
  samples.push_back(mask.clone());
  impl::ChannelSumProblem sum;
  sum.src = impl::as_ncdhw(image.tensor());
  sum.dst = impl::Tensor::row_major({1, 8, 1, 1, 1}, dt::f32);
  samples.push_back(sum.clone());
  return samples;
}

// Adds the reorder into the layout that a GPU's Winograd kernels want.
inline Samples sample_problems_for_gpu(const engine& gpu) {
  Samples samples = sample_problems();
  const memory::desc transformed = describe_conv(gpu, {.alg = algorithm::convolution_winograd}).weights_desc();
  const memory::desc plain(transformed.get_dims(), dt::f32, tag::oihw);
  samples.push_back(problem_of(reorder::primitive_desc(gpu, plain, gpu, transformed)));

  primitive_attr tf32;
  tf32.set_fpmath_mode(fpmath_mode::tf32);
  const memory::desc image({8, 8, 4, 4}, dt::f32, tag::nchw);
  const memory::desc filters({8, 8, 3, 3}, dt::f32, tag::oihw);
  const memory::dims ones{1, 1};
  samples.push_back(problem_of(convolution_backward_weights::primitive_desc(
      gpu, algorithm::convolution_direct, image, filters, image, ones, ones, ones, {}, tf32)));
  return samples;
}

inline std::string name_of(const impl::Implementation& entry) {
  return fmt::format("{} for {}", entry.name, entry.problem_type->name());
}

// Returns the entry's first offer for the first sample that it takes.
inline std::optional<impl::NestedOffer> first_offer(const impl::Implementation& entry, const Samples& samples,
                                                    const impl::Device& device) {
  for (const std::shared_ptr<impl::Problem>& sample : samples) {
    const impl::Problem& problem = *sample;
    if (*entry.problem_type != typeid(problem)) continue;
    const impl::Answer<impl::NestedPlan> answer = plan_nested(entry, problem, impl::PlanContext(device));
    if (!answer.offers.empty()) return answer.offers[0];
  }
  return std::nullopt;
}

}  // namespace anydnn::test
