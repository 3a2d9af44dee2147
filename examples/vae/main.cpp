// Decodes a latent to a picture with Stable Diffusion's decoder, through the public API alone.
#include <stb/stb_image_write.h>

#include <algorithm>
#include <cstdio>

#include "shared/command_line.hpp"
#include "shared/model_files.hpp"
#include "shared/program.hpp"

namespace {

using namespace anydnn;
using namespace example;
using Type = memory::data_type;
using Tag = memory::format_tag;

constexpr const char* kUsage =
    "usage: vae FOLDER LATENT.safetensors PICTURE.png [--engine=any|gpu|cpu] [--dt=f16|bf16|f32]\n"
    "       vae --random [--engine=...] [--dt=...]\n"
    "The folder has config.json and diffusion_pytorch_model.safetensors, as huggingface.co/stabilityai/sd-vae-ft-mse "
    "does.\n"
    "The latent's file has one tensor 'latent' of {1, 4, height, width}, already divided by the model's scaling "
    "factor.\n"
    "--random times a latent of 64 x 64 with random weights. The type is f16 on CUDA and f32 elsewhere.\n";

// The defaults are those of Stable Diffusion 1.
struct Shape {
  std::vector<int32_t> widths{128, 256, 512, 512};  // The decoder goes from the last to the first.
  memory::dim blocks = 3, groups = 32;
};

class Decoder {
 public:
  Decoder(const stream& queue, const Shape& shape, const Weights& weights, Type type, const memory::dims& latent_sizes)
      : program(queue),
        latent({latent_sizes, type, Tag::nhwc}, queue.get_engine()),
        queue_(queue),
        engine_(queue.get_engine()),
        groups_(shape.groups),
        weights_(weights),
        type_(type) {
    Image x = convolve("post_quant_conv", std::make_shared<memory>(latent), latent_sizes[1], 1);
    x = convolve("decoder.conv_in", x, shape.widths.back(), 3);
    x = residual_block("decoder.mid_block.resnets.0.", x, shape.widths.back());
    attend("decoder.mid_block.attentions.0.", x);
    x = residual_block("decoder.mid_block.resnets.1.", x, shape.widths.back());
    for (size_t level = 0; level < shape.widths.size(); ++level) {
      const std::string name = "decoder.up_blocks." + std::to_string(level);
      const memory::dim width = shape.widths.rbegin()[static_cast<ptrdiff_t>(level)];
      for (memory::dim i = 0; i < shape.blocks; ++i)
        x = residual_block(name + ".resnets." + std::to_string(i) + ".", x, width);
      if (level + 1 < shape.widths.size()) x = convolve(name + ".upsamplers.0.conv", doubled(x), width, 3);
    }

    // The last convolution maps -1 to 1 onto the bytes of the picture, and their conversion saturates.
    x = normalize("decoder.conv_norm_out", x, true);
    picture = memory({{1, 3, sizes_of(x)[2], sizes_of(x)[3]}, Type::u8, Tag::nhwc}, engine_);
    post_ops to_bytes;
    to_bytes.append_eltwise(algorithm::eltwise_linear, 127.5F, 127.5F);
    primitive_attr attr;
    attr.set_post_ops(to_bytes);
    convolve_into("decoder.conv_out", *x, picture, 3, attr);
  }

  Program program;
  const memory latent;
  memory picture;

 private:
  static constexpr prop_kind kInference = prop_kind::forward_inference;
  // An image's storage is used again once no later step can name it.
  using Image = std::shared_ptr<memory>;
  struct Storage {
    memory bytes;
    std::weak_ptr<memory> user;
  };

  static memory::dims sizes_of(const Image& image) { return image->get_desc().get_dims(); }

  Image new_image(memory::dim channels, memory::dim height, memory::dim width) {
    const memory::desc desc({1, channels, height, width}, type_, Tag::nhwc);
    auto free = std::ranges::find_if(storage_, [&](const Storage& s) {
      return s.user.expired() && s.bytes.get_desc().get_size() >= desc.get_size();
    });
    if (free == storage_.end()) free = storage_.insert(free, {memory(desc, engine_), {}});
    Image image = std::make_shared<memory>(free->bytes.view(desc));
    free->user = image;
    return image;
  }
  Image image_like(const Image& other, memory::dim channels) {
    return new_image(channels, sizes_of(other)[2], sizes_of(other)[3]);
  }

  void convolve_into(const std::string& name, const memory& src, const memory& dst, memory::dim side,
                     const primitive_attr& attr = {}) {
    const memory::dims filters{dst.get_desc().get_dims()[1], src.get_desc().get_dims()[1], side, side};
    const memory::dims padding{side / 2, side / 2};
    const memory bias = weights_.load(queue_, Type::f32, {{name + ".bias", {filters[0]}}});
    const convolution_forward::primitive_desc conv(engine_, kInference, algorithm::convolution_auto, src.get_desc(),
                                                   {filters, type_, Tag::any}, bias.get_desc(), dst.get_desc(), {1, 1},
                                                   padding, padding, attr);
    const memory packed(conv.weights_desc(), engine_);
    weights_.load(queue_, packed, {{name + ".weight", filters}});
    program.add(conv,
                {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_WEIGHTS, packed}, {ANYDNN_ARG_BIAS, bias}, {ANYDNN_ARG_DST, dst}});
  }

  Image convolve(const std::string& name, const Image& src, memory::dim channels, memory::dim side) {
    Image dst = image_like(src, channels);
    convolve_into(name, *src, *dst, side);
    return dst;
  }

  Image normalize(const std::string& name, const Image& src, bool has_silu) {
    constexpr float kEpsilon = 1e-6F;
    Image dst = image_like(src, sizes_of(src)[1]);
    const auto values = [&](const char* part) {
      return weights_.load(queue_, Type::f32, {{name + part, {sizes_of(src)[1]}}});
    };
    program.add(group_normalization_forward::primitive_desc(
                    engine_, kInference, src->get_desc(), dst->get_desc(), groups_, kEpsilon,
                    normalization_flags::use_scale | normalization_flags::use_shift,
                    has_silu ? followed_by(algorithm::eltwise_swish, 1) : primitive_attr()),
                {{ANYDNN_ARG_SRC, *src},
                 {ANYDNN_ARG_SCALE, values(".weight")},
                 {ANYDNN_ARG_SHIFT, values(".bias")},
                 {ANYDNN_ARG_DST, *dst}});
    return dst;
  }

  // The result may take the place of `x`.
  Image residual_block(const std::string& name, const Image& x, memory::dim channels) {
    Image branch = convolve(name + "conv1", normalize(name + "norm1", x, true), channels, 3);
    branch = normalize(name + "norm2", branch, true);
    Image result = sizes_of(x)[1] == channels ? x : convolve(name + "conv_shortcut", x, channels, 1);
    convolve_into(name + "conv2", *branch, *result, 3, adding_to_dst());
    return result;
  }

  Image doubled(const Image& src) {
    Image dst = new_image(sizes_of(src)[1], 2 * sizes_of(src)[2], 2 * sizes_of(src)[3]);
    program.add(resampling_forward::primitive_desc(engine_, kInference, algorithm::resampling_nearest, src->get_desc(),
                                                   dst->get_desc()),
                {{ANYDNN_ARG_SRC, *src}, {ANYDNN_ARG_DST, *dst}});
    return dst;
  }

  // Adds attention to `x`, with each pixel as a token and all channels as one head.
  void attend(const std::string& name, const Image& x) {
    const memory::dim width = sizes_of(x)[1];
    const auto rows = [&](const Image& image) {
      return image->view({{sizes_of(image)[2] * sizes_of(image)[3], sizes_of(image)[1]}, type_, Tag::ab});
    };
    const Image normalized = normalize(name + "group_norm", x, false);
    const Image qkv = image_like(x, 3 * width);
    const Image attended = image_like(x, width);
    const bool has_new_names = weights_.has(name + "to_q.weight");
    add_linear(program, weights_, name,
               has_new_names ? std::vector<std::string>{"to_q", "to_k", "to_v"}
                             : std::vector<std::string>{"query", "key", "value"},
               rows(normalized), rows(qkv));
    add_self_attention(program, rows(qkv), rows(attended), 1, 1);
    add_linear(program, weights_, name, {has_new_names ? "to_out.0" : "proj_attn"}, rows(attended), rows(x),
               adding_to_dst());
  }

  stream queue_;
  engine engine_;
  memory::dim groups_;
  const Weights& weights_;
  Type type_;
  std::vector<Storage> storage_;
};

void run(const CommandLine& options) {
  const bool is_random = options.flag("random");
  const std::vector<std::string>& files = options.operands();
  if (files.size() != (is_random ? 0 : 3))
    throw std::invalid_argument("it needs a folder, a latent and a picture's name, or else --random");
  const engine eng = options.engine();
  const Type type = options.real_type("dt", eng, Type::f16);
  const stream queue(eng);
  if (is_random) {
    const Weights weights;
    const memory::dims sizes{1, 4, 64, 64};
    Decoder decoder(queue, {}, weights, type, sizes);
    weights.load(queue, decoder.latent, {{"latent", sizes}});
    std::printf("Stable Diffusion's decoder in %s on %s\n", to_string(type), eng.get_device_name().c_str());
    std::printf("time_us=%.0f\n", decoder.program.time_us());
    return;
  }

  const Config config(files[0] + "/config.json");
  config.require("act_fn", "\"silu\"");
  const Shape shape{config.integers("block_out_channels"), config.size("layers_per_block") + 1,
                    config.size("norm_num_groups", Shape().groups)};
  if (shape.widths.empty()) throw std::runtime_error(files[0] + "/config.json has no \"block_out_channels\"");
  const Parameter latent = Weights(files[1], "a latent").get("latent", 4);
  if (latent.dims[0] != 1)
    throw std::runtime_error(files[1] + " has a batch of " + std::to_string(latent.dims[0]) + "; it must be 1");
  const Weights weights(files[0] + "/diffusion_pytorch_model.safetensors",
                        "an AutoencoderKL with the names of diffusers");
  Decoder decoder(queue, shape, weights, type, latent.dims);
  copy_from_host(queue, decoder.latent, latent.values);
  decoder.program.run();

  const memory::dims sizes = decoder.picture.get_desc().get_dims();
  const std::vector<uint8_t> pixels =
      copy_to_host<uint8_t>(queue, decoder.picture.view({{sizes[2], sizes[3], 3}, Type::u8, Tag::abc}));
  if (stbi_write_png(files[2].c_str(), static_cast<int>(sizes[3]), static_cast<int>(sizes[2]), 3, pixels.data(), 0) ==
      0)
    throw std::runtime_error("cannot write " + files[2]);
}

}  // namespace

int main(int argc, char** argv) { return run_main(argc, argv, kUsage, {{"dt", ""}, {"random", ""}}, run); }
