#include <cmath>
#include <map>

#include "support/program.hpp"

namespace anydnn::test {
namespace {

using Values = std::vector<double>;

// A small ResNet whose filters are zero except at the centre. On a photo of one colour every pixel then stays alike,
// so the right answer can be worked out on one.
class TinyResNet {
 public:
  static constexpr int kChannels = 8;

  TinyResNet(bool bottleneck, const Values& pixel) {
    Values x = relu(conv(pixel, "conv1", "bn1", 7));
    for (const std::string name : {"layer1.0", "layer1.1", "layer2.0", "layer3.0", "layer4.0"}) {
      Values y = relu(conv(x, name + ".conv1", name + ".bn1", bottleneck ? 1 : 3));
      y = conv(y, name + ".conv2", name + ".bn2", 3);
      if (bottleneck) y = conv(relu(y), name + ".conv3", name + ".bn3", 1);
      if (!name.starts_with("layer1")) x = conv(x, name + ".downsample.0", name + ".downsample.1", 1);
      for (int c = 0; c < kChannels; ++c) x[c] = std::max(0., x[c] + y[c]);
    }
    logits = multiply(x, "fc.weight", "8,8", 1);
    const Values bias = draw("fc.bias", 0);
    for (int c = 0; c < kChannels; ++c) logits[c] += bias[c];
  }

  std::string file() const {
    const std::string header = R"({"__metadata__":{"format":"pt"})" + entries_ + "}";
    const uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data_;
  }

  Values logits;

 private:
  static Values relu(Values x) {
    for (double& value : x) value = std::max(value, 0.);
    return x;
  }

  double next() { return static_cast<float>(std::sin(1.7 * std::pow(++count_, 2)) / 2); }

  void add(const std::string& name, const std::string& shape, const Values& values) {
    const std::vector<float> floats(values.begin(), values.end());
    entries_ +=
        (std::ostringstream() << ",\"" << name << R"(":{"dtype":"F32","shape":[)" << shape << R"(],"data_offsets":[)"
                              << data_.size() << "," << data_.size() + 4 * floats.size() << "]}")
            .str();
    data_.append(reinterpret_cast<const char*>(floats.data()), 4 * floats.size());
  }

  Values draw(const std::string& name, double mean) {
    Values values(kChannels);
    for (double& value : values) value = mean + next();
    add(name, "8", values);
    return values;
  }

  Values multiply(const Values& x, const std::string& name, const std::string& shape, size_t taps) {
    Values weights(kChannels * x.size() * taps);
    Values y(kChannels);
    for (size_t i = 0; i < kChannels * x.size(); ++i)
      y[i / x.size()] += x[i % x.size()] * (weights[i * taps + taps / 2] = next());
    add(name, shape, weights);
    return y;
  }

  Values conv(const Values& x, const std::string& name, const std::string& norm, int kernel) {
    const std::string side = "," + std::to_string(kernel);
    Values y = multiply(x, name + ".weight", "8," + std::to_string(x.size()) + side + side, kernel * kernel);
    const Values gamma = draw(norm + ".weight", 1);
    const Values beta = draw(norm + ".bias", 0.2);
    const Values mean = draw(norm + ".running_mean", 0);
    const Values variance = draw(norm + ".running_var", 1.5);
    for (int c = 0; c < kChannels; ++c) y[c] = (y[c] - mean[c]) / std::sqrt(variance[c] + 1e-5) * gamma[c] + beta[c];
    return y;
  }

  double count_ = 0;
  std::string entries_;
  std::string data_;
};

class Examples : public ProgramTest {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(path_of("resnet"))) GTEST_SKIP() << "the ResNet example was not built";
    std::string photo = "P6 40 30 255\n";
    for (int i = 0; i < 40 * 30; ++i) photo += "\xff\x33\x66";
    write("photo.ppm", photo);
  }
  const Values pixel{(1 - 0.485) / 0.229, (0.2 - 0.456) / 0.224, (0.4 - 0.406) / 0.225};
};

TEST_F(Examples, FirstProgramConvolves) { EXPECT_THAT(run("first_convolution", ""), exits(0, "the corner is 128")); }

TEST_F(Examples, ResNetGivesTheProbabilitiesOfItsWeights) {
  write("labels", "n0\r\nn1\r\nn2\r\nn3\r\nn4\r\nn5\r\nn6\r\nn7\r\n");
  for (const bool bottleneck : {false, true}) {
    const TinyResNet network(bottleneck, pixel);
    write("weights", network.file());
    const Result result = run("resnet", "weights photo.ppm --dt=f32 --mb=2 --labels=labels");
    ASSERT_THAT(result, exits(0, "ms for a batch of 2"));
    double total = 0;
    for (const double logit : network.logits) total += std::exp(logit);
    Values sorted = network.logits;
    std::sort(sorted.rbegin(), sorted.rend());

    std::istringstream lines(result.output);
    for (int rank = 0; rank < 5; ++rank) {
      double percent = 0;
      size_t index = 0;
      std::string word;
      lines >> percent >> word >> word >> index >> word;
      EXPECT_EQ(network.logits.at(index), sorted[rank]);
      EXPECT_NEAR(percent, 100 * std::exp(sorted[rank]) / total, 0.02);
      EXPECT_EQ(word, "n" + std::to_string(index));
    }
  }
}

TEST_F(Examples, ResNetInInt8KeepsTheLikeliestClass) {
  const TinyResNet network(true, pixel);
  write("weights", network.file());
  const auto likeliest = std::max_element(network.logits.begin(), network.logits.end()) - network.logits.begin();
  EXPECT_THAT(run("resnet", "weights photo.ppm photo.ppm --dt=s8"),
              exits(0, "^photo.ppm\n[ 0-9.]*%  class +" + std::to_string(likeliest) + " .*in s8"));
}

TEST_F(Examples, MatrixProductsCheckThemselves) {
  EXPECT_THAT(run("gated_mlp", ""), exits(0, "the first token is off by 0.0"));
  EXPECT_THAT(run("beamformer", ""), exits(0, "from 23 degrees, with a power of 1.000"));
}

TEST_F(Examples, ResNetExplainsBadFiles) {
  const std::string whole = TinyResNet(false, pixel).file();
  write("weights", whole);
  write("cut", whole.substr(0, whole.size() - 4));
  write("other", std::string("\2\0\0\0\0\0\0\0{}", 10));
  EXPECT_THAT(run("resnet", "cut photo.ppm"), exits(1, "cut: tensor 'fc.bias'.*past the end"));
  EXPECT_THAT(run("resnet", "other photo.ppm"), exits(1, "no 4-dimensional tensor 'conv1.weight'"));
  EXPECT_THAT(run("resnet", "photo.ppm photo.ppm"), exits(1, "not a safetensors file"));
  EXPECT_THAT(run("resnet", "weights weights"), exits(1, "JPEG or PNG"));
  write("labels", R"({"id2label": {"first": "cat"}})");
  EXPECT_THAT(run("resnet", "weights photo.ppm --labels=labels"), exits(1, "labels: label 'first' must map"));
  write("labels", R"({"id2label": {"0": "cat", "1)");
  EXPECT_THAT(run("resnet", "weights photo.ppm --labels=labels"), exits(1, "labels starts like JSON, but is damaged"));
  write("labels", R"(["cat", "cat", "cat", "cat", "cat", "cat", "cat", "cat"])");
  EXPECT_THAT(run("resnet", "weights photo.ppm --labels=labels"), exits(0, " cat\n"));
  EXPECT_THAT(run("resnet", "weights photo.ppm --mb=0"), exits(2, "--mb is '0'"));
}

}  // namespace
}  // namespace anydnn::test
