// Classifies a photo with a Vision Transformer, through the public API alone.
#include <cstdio>

#include "shared/command_line.hpp"
#include "shared/model_files.hpp"
#include "shared/photo.hpp"
#include "shared/program.hpp"

namespace {

using namespace anydnn;
using namespace example;
using Type = memory::data_type;

constexpr const char* kUsage =
    "usage: vit FOLDER PHOTO [--engine=any|gpu|cpu] [--dt=f16|bf16|f32]\n"
    "       vit --random [--mb=N] [--engine=...] [--dt=...]\n"
    "The folder has config.json and model.safetensors, as huggingface.co/google/vit-base-patch16-224 does.\n"
    "--random times ViT-B/16 with random weights. The type is f16 on CUDA and f32 elsewhere.\n";

// The defaults are those of ViT-B/16.
struct Shape {
  memory::dim layers = 12, width = 768, heads = 12, hidden = 3072, patch = 16, classes = 1000;
  float epsilon = 1e-12F;

  memory::dim patches_across() const { return kSide / patch; }
  // The class token comes before the patches.
  memory::dim tokens() const { return 1 + patches_across() * patches_across(); }
};

Shape read_shape(const Config& config, memory::dim classes) {
  config.require("model_type", "\"vit\"");
  config.require("hidden_act", "\"gelu\"");
  config.require("image_size", std::to_string(kSide));
  const Shape shape{.layers = config.size("num_hidden_layers"),
                    .width = config.size("hidden_size"),
                    .heads = config.size("num_attention_heads"),
                    .hidden = config.size("intermediate_size"),
                    .patch = config.size("patch_size"),
                    .classes = classes,
                    .epsilon = static_cast<float>(config.number("layer_norm_eps", Shape().epsilon))};
  if (shape.width % shape.heads != 0)
    throw std::runtime_error("config.json: num_attention_heads does not divide hidden_size");
  return shape;
}

class VisionTransformer {
 public:
  VisionTransformer(const stream& queue, const Shape& shape, const Weights& weights, Type type, memory::dim batch)
      : program(queue),
        photos({{batch, 3, kSide, kSide}, type, memory::format_tag::nhwc}, queue.get_engine()),
        probabilities({{batch, shape.classes}, Type::f32, memory::format_tag::ab}, queue.get_engine()),
        queue_(queue),
        engine_(queue.get_engine()),
        shape_(shape),
        weights_(weights),
        type_(type),
        batch_(batch) {
    const memory embedded = embed();
    const memory state = activations(shape.width);
    const Buffers buffers{activations(shape.width), activations(3 * shape.width), activations(shape.width),
                          activations(shape.hidden)};
    for (memory::dim layer = 0; layer < shape.layers; ++layer)
      add_layer("vit.encoder.layer." + std::to_string(layer) + ".", layer == 0 ? embedded : state, state, buffers);

    const memory class_tokens = state.view({{batch, shape.width}, type, {shape.tokens() * shape.width, 1}});
    const memory features({{batch, shape.width}, type, memory::format_tag::ab}, engine_);
    normalize("vit.layernorm", class_tokens, features);
    add_linear(program, weights, "", {"classifier"}, features, probabilities);
    const memory::desc desc = probabilities.get_desc();
    program.add(softmax_forward::primitive_desc(engine_, kInference, algorithm::softmax_accurate, desc, desc, 1),
                {{ANYDNN_ARG_SRC, probabilities}, {ANYDNN_ARG_DST, probabilities}});
  }

  Program program;
  const memory photos, probabilities;

 private:
  static constexpr prop_kind kInference = prop_kind::forward_inference;
  // All layers share these.
  struct Buffers {
    memory normalized, qkv, attended, hidden;
  };

  memory activations(memory::dim width) const {
    return {{{batch_ * shape_.tokens(), width}, type_, memory::format_tag::ab}, engine_};
  }

  // The convolution writes each patch straight into its row of tokens, and adds its position on the way.
  memory embed() {
    const memory::dim width = shape_.width;
    const memory::dim across = shape_.patches_across();
    const auto as_patches = [&](const memory& rows, memory::dim batch) {
      return rows.view({{batch, width, across, across}, type_, {shape_.tokens() * width, 1, across * width, width}},
                       width * memory::data_type_size(type_));
    };
    memory tokens = activations(width);
    const memory positions =
        weights_.load(queue_, type_, {{"vit.embeddings.position_embeddings", {1, shape_.tokens(), width}}});
    const memory class_token = weights_.load(queue_, type_, {{"vit.embeddings.cls_token", {1, 1, width}}});
    const memory first_position = positions.view(class_token.get_desc());
    const memory first_rows = tokens.view({{batch_, 1, width}, type_, {shape_.tokens() * width, width, 1}});
    const memory each_class_token = class_token.view({{batch_, 1, width}, type_, {0, 0, 1}});
    binary(
        {engine_, algorithm::binary_add, each_class_token.get_desc(), first_position.get_desc(), first_rows.get_desc()})
        .execute(
            queue_,
            {{ANYDNN_ARG_SRC_0, each_class_token}, {ANYDNN_ARG_SRC_1, first_position}, {ANYDNN_ARG_DST, first_rows}});

    const std::string name = "vit.embeddings.patch_embeddings.projection";
    const memory::dims filters{width, 3, shape_.patch, shape_.patch};
    const memory bias = weights_.load(queue_, Type::f32, {{name + ".bias", {width}}});
    const memory patches = as_patches(tokens, batch_);
    const convolution_forward::primitive_desc conv(engine_, kInference, algorithm::convolution_direct,
                                                   photos.get_desc(), {filters, type_, memory::format_tag::any},
                                                   bias.get_desc(), patches.get_desc(), {shape_.patch, shape_.patch},
                                                   {0, 0}, {0, 0}, adding(as_patches(positions, 1)));
    const memory packed(conv.weights_desc(), engine_);
    weights_.load(queue_, packed, {{name + ".weight", filters}});
    program.add(conv, {{ANYDNN_ARG_SRC, photos},
                       {ANYDNN_ARG_WEIGHTS, packed},
                       {ANYDNN_ARG_BIAS, bias},
                       {kAddend, as_patches(positions, 1)},
                       {ANYDNN_ARG_DST, patches}});
    return tokens;
  }

  void add_layer(const std::string& name, const memory& input, const memory& state, const Buffers& b) {
    normalize(name + "layernorm_before", input, b.normalized);
    add_linear(program, weights_, name + "attention.attention.", {"query", "key", "value"}, b.normalized, b.qkv);
    add_self_attention(program, b.qkv, b.attended, batch_, shape_.heads);
    add_linear(program, weights_, name, {"attention.output.dense"}, b.attended, state, adding(input),
               {{kAddend, input}});

    normalize(name + "layernorm_after", state, b.normalized);
    add_linear(program, weights_, name, {"intermediate.dense"}, b.normalized, b.hidden,
               followed_by(algorithm::eltwise_gelu_erf));
    add_linear(program, weights_, name, {"output.dense"}, b.hidden, state, adding_to_dst());
  }

  void normalize(const std::string& name, const memory& src, const memory& dst) {
    const auto values = [&](const char* part) {
      return weights_.load(queue_, Type::f32, {{name + part, {shape_.width}}});
    };
    program.add(
        layer_normalization_forward::primitive_desc(engine_, kInference, src.get_desc(), dst.get_desc(), shape_.epsilon,
                                                    normalization_flags::use_scale | normalization_flags::use_shift),
        {{ANYDNN_ARG_SRC, src},
         {ANYDNN_ARG_SCALE, values(".weight")},
         {ANYDNN_ARG_SHIFT, values(".bias")},
         {ANYDNN_ARG_DST, dst}});
  }

  stream queue_;
  engine engine_;
  Shape shape_;
  const Weights& weights_;
  Type type_;
  memory::dim batch_;
};

void run(const CommandLine& options) {
  const bool is_random = options.flag("random");
  const std::vector<std::string>& files = options.operands();
  if (files.size() != (is_random ? 0 : 2))
    throw std::invalid_argument("it needs a folder and a photo, or else --random");
  const engine eng = options.engine();
  const Type type = options.real_type("dt", eng, Type::f16);
  const stream queue(eng);
  if (is_random) {
    const Weights weights;
    VisionTransformer model(queue, {}, weights, type, options.count("mb"));
    weights.load(queue, model.photos, {{"photos", model.photos.get_desc().get_dims()}});
    std::printf("ViT-B/16 in %s on %s\n", to_string(type), eng.get_device_name().c_str());
    std::printf("time_us=%.0f\n", model.program.time_us());
    return;
  }

  constexpr Preparation kLikeVit{
      .shorter_side = 0, .is_bicubic = false, .mean = {0.5, 0.5, 0.5}, .deviation = {0.5, 0.5, 0.5}};
  const std::vector<float> photo = load_photo(files[1], kLikeVit);
  const std::map<size_t, std::string> labels = read_labels(files[0] + "/config.json");
  const Shape shape = read_shape(Config(files[0] + "/config.json"), std::ssize(labels));
  const Weights weights(files[0] + "/model.safetensors", "a ViT with the names of transformers");
  VisionTransformer model(queue, shape, weights, type, 1);
  copy_from_host(queue, model.photos.view({{kSide, kSide, 3}, type, memory::format_tag::abc}), photo);
  model.program.run();
  print_likeliest(copy_to_host(queue, model.probabilities), labels);
}

}  // namespace

int main(int argc, char** argv) { return run_main(argc, argv, kUsage, {{"dt", ""}, {"mb", "1"}, {"random", ""}}, run); }
