// Measures what new shapes cost on the first GPU, from an empty kernel cache: how many kernels they need, and how long
// the host waits for them. usage: new_shapes decoding|resnet|vit
#include <fmt/format.h>

#include <algorithm>
#include <anydnn/anydnn.hpp>
#include <chrono>
#include <cstdlib>
#include <filesystem>

namespace {

using namespace anydnn;
using tag = memory::format_tag;
using Descriptors = std::vector<primitive_desc>;

constexpr memory::data_type kHalf = memory::data_type::f16;
constexpr prop_kind kInference = prop_kind::forward_inference;
// GPT-2 and ViT-B share these sizes.
constexpr memory::dim kLayers = 12, kWidth = 768, kHeads = 12, kHeadSize = 64;

// Engines that are made while this exists keep their kernels in its folder, where they can be counted.
class EmptyCache {
 public:
  EmptyCache() : folder_(std::filesystem::temp_directory_path() / "anydnn_XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make a folder like " + folder_);
    setenv("ANYDNN_CACHE_DIR", folder_.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): there is one thread so far.
  }
  EmptyCache(const EmptyCache&) = delete;
  EmptyCache& operator=(const EmptyCache&) = delete;
  ~EmptyCache() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  int64_t kernels() const {
    return std::ranges::count_if(std::filesystem::directory_iterator(folder_),
                                 [](const auto& entry) { return entry.path().extension() == ".bin"; });
  }

 private:
  std::string folder_;
};

template <class Action>
double time_ms(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

primitive_attr followed_by(algorithm activation) {
  post_ops ops;
  ops.append_eltwise(activation, 0, 0);
  primitive_attr attr;
  attr.set_post_ops(ops);
  return attr;
}

primitive_attr adding_to_dst() {
  post_ops ops;
  ops.append_sum();
  primitive_attr attr;
  attr.set_post_ops(ops);
  return attr;
}

primitive_desc linear(const engine& eng, memory::dim rows, memory::dim inputs, memory::dim outputs,
                      const primitive_attr& attr = {}) {
  return inner_product_forward::primitive_desc(eng, kInference, {{rows, inputs}, kHalf, tag::ab},
                                               {{outputs, inputs}, kHalf, tag::any}, {{outputs}, kHalf, tag::a},
                                               {{rows, outputs}, kHalf, tag::ab}, attr);
}

primitive_desc convolution(const engine& eng, memory::dim ic, memory::dim side, memory::dim oc, memory::dim taps,
                           memory::dim stride, const primitive_attr& attr = followed_by(algorithm::eltwise_relu)) {
  const memory::dim padding = taps % 2 == 1 ? taps / 2 : 0;
  const memory::dim out = (side + 2 * padding - taps) / stride + 1;
  return convolution_forward::primitive_desc(
      eng, kInference, algorithm::convolution_direct, {{1, ic, side, side}, kHalf, tag::nhwc},
      {{oc, ic, taps, taps}, kHalf, tag::any}, {{oc}, kHalf, tag::a}, {{1, oc, out, out}, kHalf, tag::nhwc},
      {stride, stride}, {padding, padding}, {padding, padding}, attr);
}

// These are the primitives of a transformer's layer, apart from attention.
Descriptors around_attention(const engine& eng, memory::dim tokens) {
  const memory::desc state({tokens, kWidth}, kHalf, tag::ab);
  const layer_normalization_forward::primitive_desc normalization(
      eng, kInference, state, state, 1e-5F, normalization_flags::use_scale | normalization_flags::use_shift);
  return {normalization,
          linear(eng, tokens, kWidth, 3 * kWidth),
          linear(eng, tokens, kWidth, kWidth, adding_to_dst()),
          normalization,
          linear(eng, tokens, kWidth, 4 * kWidth, followed_by(algorithm::eltwise_gelu_erf)),
          linear(eng, tokens, 4 * kWidth, kWidth, adding_to_dst())};
}

Descriptors vit(const engine& eng, memory::dim side) {
  constexpr memory::dim kPatch = 16;
  const memory::dim tokens = 1 + side / kPatch * (side / kPatch);
  const memory::desc heads({1, kHeads, tokens, kHeadSize}, kHalf, tag::acbd);
  Descriptors all = around_attention(eng, tokens);
  all.insert(all.end(), {convolution(eng, 3, side, kWidth, kPatch, kPatch, {}), linear(eng, 1, kWidth, 1000),
                         sdpa_forward::primitive_desc(eng, kInference, heads, heads, heads, heads)});
  return all;
}

// Returns the distinct convolutions of ResNet-50.
Descriptors resnet(const engine& eng, memory::dim side) {
  Descriptors all{convolution(eng, 3, side, 64, 7, 2)};
  for (memory::dim width = 64, ic = 64, size = side / 4; width <= 512; ic = 4 * width, width *= 2) {
    const memory::dim stride = width == 64 ? 1 : 2;
    all.insert(all.end(), {convolution(eng, ic, size, width, 1, 1), convolution(eng, width, size, width, 3, stride),
                           convolution(eng, ic, size, 4 * width, 1, stride)});
    size = (size + stride - 1) / stride;
    all.insert(all.end(), {convolution(eng, width, size, 4 * width, 1, 1),
                           convolution(eng, 4 * width, size, width, 1, 1), convolution(eng, width, size, width, 3, 1)});
  }
  return all;
}

// Creates a model at 224 pixels and then at other sizes, and each time waits until all its kernels are ready.
void sweep_images(const engine& eng, const EmptyCache& cache, Descriptors (*model)(const engine&, memory::dim)) {
  size_t count = 0;
  const auto create = [&](memory::dim side) {
    const Descriptors descriptors = model(eng, side);
    const std::vector<primitive> primitives(descriptors.begin(), descriptors.end());
    for (const primitive& each : primitives) each.wait_until_compiled();
    count = primitives.size();
  };
  const double first_ms = time_ms([&] { create(224); });
  fmt::print("the first start: {} kernels, {:.0f} ms\n", cache.kernels(), first_ms);

  std::vector<double> with_kernels_ms{0};
  std::vector<double> without_kernels_ms;
  for (memory::dim side = 128; side <= 640; side += 8) {
    const int64_t before = cache.kernels();
    const double ms = time_ms([&] { create(side); });
    (cache.kernels() > before ? with_kernels_ms : without_kernels_ms).push_back(ms);
  }
  fmt::print("65 sizes: {} kernels; {} sizes compiled, in at most {:.0f} ms; the others took {:.3f} ms a primitive\n",
             cache.kernels(), with_kernels_ms.size() - 1, std::ranges::max(with_kernels_ms),
             median(without_kernels_ms) / static_cast<double>(count));
}

// A Step is a primitive with memory of its own. The values do not matter here.
struct Step {
  Step(const primitive_desc& descriptor, const stream& queue) : compute(descriptor) {
    for (const int arg :
         {ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_BIAS, ANYDNN_ARG_SCALE, ANYDNN_ARG_SHIFT, ANYDNN_ARG_DST}) {
      if (const memory::desc desc = descriptor.arg_desc(arg)) arguments[arg] = memory(desc, queue.get_engine());
    }
  }
  primitive compute;
  std::unordered_map<int, memory> arguments;
};

// Decodes with GPT-2's shape as a new user would: each layer makes its matmul, softmax and matmul anew for each token.
void decode(const engine& eng, const EmptyCache& cache) {
  constexpr memory::dim kTokens = 2048, kVocabulary = 50257;
  stream queue(eng);
  std::vector<Step> fixed{{linear(eng, 1, kWidth, kVocabulary), queue}};
  std::vector<memory> caches;
  for (memory::dim layer = 0; layer < kLayers; ++layer) {
    for (const primitive_desc& descriptor : around_attention(eng, 1)) fixed.emplace_back(descriptor, queue);
    caches.emplace_back(memory::desc({2 * kHeads, kTokens, kHeadSize}, kHalf, tag::abc), eng);
  }
  for (const Step& step : fixed) step.compute.wait_until_compiled();
  const int64_t fixed_kernels = cache.kernels();

  const memory query({{kHeads, 1, kHeadSize}, kHalf, tag::abc}, eng);
  const memory all_scores({{kHeads, 1, kTokens}, kHalf, tag::abc}, eng);
  const auto attend = [&](const memory& kept, memory::dim length) {
    const memory::desc rows({kHeads, length, kHeadSize}, kHalf, {kTokens * kHeadSize, kHeadSize, 1});
    const memory keys = kept.view(rows.permute_axes({0, 2, 1}));
    const memory values = kept.view(rows, kept.get_desc().get_size() / 2);
    const memory scores = all_scores.view({{kHeads, 1, length}, kHalf, tag::abc});
    matmul({eng, query.get_desc(), keys.get_desc(), scores.get_desc()})
        .execute(queue, {{ANYDNN_ARG_SRC, query}, {ANYDNN_ARG_WEIGHTS, keys}, {ANYDNN_ARG_DST, scores}});
    softmax_forward({eng, kInference, algorithm::softmax_accurate, scores.get_desc(), scores.get_desc(), 2})
        .execute(queue, {{ANYDNN_ARG_SRC, scores}, {ANYDNN_ARG_DST, scores}});
    matmul({eng, scores.get_desc(), rows, query.get_desc()})
        .execute(queue, {{ANYDNN_ARG_SRC, scores}, {ANYDNN_ARG_WEIGHTS, values}, {ANYDNN_ARG_DST, query}});
  };
  std::vector<double> token_ms;
  for (memory::dim length = 1; length <= kTokens; ++length) {
    token_ms.push_back(time_ms([&] {
      for (const Step& step : fixed) step.compute.execute(queue, step.arguments);
      for (const memory& kept : caches) attend(kept, length);
      queue.wait();
    }));
  }
  fmt::print("{} tokens: {} kernels for attention; the median token takes {:.2f} ms, and the slowest {:.0f} ms\n",
             kTokens, cache.kernels() - fixed_kernels, median(token_ms), std::ranges::max(token_ms));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string model = argc == 2 ? argv[1] : "";
  if (model != "decoding" && model != "resnet" && model != "vit")
    throw std::invalid_argument("it needs one argument: decoding, resnet or vit");
  const EmptyCache cache;
  const engine eng(engine::kind::gpu, 0);
  model == "decoding" ? decode(eng, cache) : sweep_images(eng, cache, model == "vit" ? vit : resnet);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "new_shapes: %s\n", failure.what());
  return 1;
}
