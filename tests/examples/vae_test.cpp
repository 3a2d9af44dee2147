// Runs the vae example on a tiny decoder, and works out its picture with plain loops.
#include <fmt/format.h>
#include <stb/stb_image.h>

#include "examples/checkpoint.hpp"
#include "support/program.hpp"

namespace anydnn::test {
namespace {

constexpr size_t kGroups = 2;
constexpr size_t kWide = 8;
constexpr size_t kNarrow = 4;

// An image is square, and has a Vector of channels for each pixel.
int side_of(const Matrix& image) { return static_cast<int>(std::lround(std::sqrt(image.size()))); }

Matrix convolve(Checkpoint& w, const std::string& name, const Matrix& x, size_t outputs, size_t filter) {
  const size_t inputs = x[0].size();
  const Vector& weights = w.tensor(name + ".weight", {outputs, inputs, filter, filter});
  const int side = side_of(x);
  Matrix y(x.size(), w.tensor(name + ".bias", {outputs}));
  for (int pixel = 0; pixel < side * side; ++pixel) {
    for (size_t i = 0; i < weights.size(); ++i) {
      const int row = pixel / side + static_cast<int>(i / filter % filter - filter / 2);
      const int column = pixel % side + static_cast<int>(i % filter - filter / 2);
      const size_t pair = i / (filter * filter);
      if (row >= 0 && row < side && column >= 0 && column < side)
        y[pixel][pair / inputs] += weights[i] * x[row * side + column][pair % inputs];
    }
  }
  return y;
}

Matrix normalize(Checkpoint& w, const std::string& name, Matrix x, bool has_silu = true) {
  const size_t channels = x[0].size();
  const size_t members = channels / kGroups;
  const auto count = static_cast<double>(x.size() * members);
  Vector means(kGroups);
  Vector squares(kGroups);
  for (const Vector& pixel : x) {
    for (size_t c = 0; c < channels; ++c) {
      means[c / members] += pixel[c] / count;
      squares[c / members] += pixel[c] * pixel[c] / count;
    }
  }
  for (Vector& pixel : x) {
    for (size_t c = 0; c < channels; ++c) {
      const double mean = means[c / members];
      const double y = (pixel[c] - mean) / std::sqrt(squares[c / members] - mean * mean + Checkpoint::kEpsilon) *
                           w.tensor(name + ".weight", {channels})[c] +
                       w.tensor(name + ".bias", {channels})[c];
      pixel[c] = has_silu ? y / (1 + std::exp(-y)) : y;
    }
  }
  return x;
}

Matrix residual_block(Checkpoint& w, const std::string& name, Matrix x, size_t channels) {
  Matrix branch = convolve(w, name + "conv1", normalize(w, name + "norm1", x), channels, 3);
  branch = convolve(w, name + "conv2", normalize(w, name + "norm2", branch), channels, 3);
  if (x[0].size() != channels) x = convolve(w, name + "conv_shortcut", x, channels, 1);
  for (size_t pixel = 0; pixel < x.size(); ++pixel) add_to(x[pixel], branch[pixel]);
  return x;
}

Matrix attention_block(Checkpoint& w, const std::string& name, Matrix x) {
  const auto project = [&](const char* part) {
    Matrix rows = normalize(w, name + "group_norm", x, false);
    for (Vector& row : rows) row = w.linear(name + part, row, kWide, true);
    return rows;
  };
  const std::array qkv{project("to_q"), project("to_k"), project("to_v")};
  for (size_t pixel = 0; pixel < x.size(); ++pixel)
    add_to(x[pixel], w.linear(name + "to_out.0", attend(qkv[0][pixel], qkv[1], qkv[2], kWide), kWide, true));
  return x;
}

Matrix decode(Checkpoint& w, Matrix x) {
  x = convolve(w, "decoder.conv_in", convolve(w, "post_quant_conv", x, 4, 1), kWide, 3);
  x = attention_block(w, "decoder.mid_block.attentions.0.",
                      residual_block(w, "decoder.mid_block.resnets.0.", x, kWide));
  x = residual_block(w, "decoder.mid_block.resnets.1.", x, kWide);
  for (const char* block : {"0.", "1."})
    x = residual_block(w, std::string("decoder.up_blocks.0.resnets.") + block, x, kWide);
  const int side = side_of(x);
  Matrix doubled;
  for (int pixel = 0; pixel < 4 * side * side; ++pixel)
    doubled.push_back(x[pixel / (4 * side) * side + pixel / 2 % side]);
  x = convolve(w, "decoder.up_blocks.0.upsamplers.0.conv", doubled, kWide, 3);
  for (const char* block : {"0.", "1."})
    x = residual_block(w, std::string("decoder.up_blocks.1.resnets.") + block, x, kNarrow);
  return convolve(w, "decoder.conv_out", normalize(w, "decoder.conv_norm_out", x), 3, 3);
}

using VaeExample = ProgramTest;

TEST_F(VaeExample, DrawsThePictureOfItsWeights) {
  constexpr size_t kSide = 3;
  Checkpoint latent_file;
  const Vector& planes = latent_file.tensor("latent", {1, 4, kSide, kSide});
  Matrix latent(kSide * kSide);
  for (size_t i = 0; i < planes.size(); ++i) latent[i % latent.size()].push_back(planes[i]);
  Checkpoint weights;
  const Matrix expected = decode(weights, latent);
  write("latent.safetensors", latent_file.file());
  write("diffusion_pytorch_model.safetensors", weights.file());
  write("config.json",
        nlohmann::json{{"block_out_channels", {kNarrow, kWide}}, {"layers_per_block", 1}, {"norm_num_groups", kGroups}}
            .dump());
  ASSERT_THAT(run("vae", ". latent.safetensors picture.png --engine=cpu"), exits(0, ""));

  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load((folder() + "/picture.png").c_str(), &width, &height, nullptr, 3), stbi_image_free);
  ASSERT_EQ(static_cast<size_t>(width * height), expected.size());
  for (size_t i = 0; i < 3 * expected.size(); ++i)
    EXPECT_NEAR(pixels.get()[i], std::clamp(127.5 * (expected[i / 3][i % 3] + 1), 0., 255.), 0.6) << i;
  EXPECT_THAT(run("vae", ". config.json picture.png --engine=cpu"), exits(1, "config.json"));
}

}  // namespace
}  // namespace anydnn::test
