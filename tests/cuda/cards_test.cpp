// What the library chooses on cards that are only described, and how it finds a compiler for them.
#include <regex>

#include "support/offline_device.hpp"
#include "support/program.hpp"

namespace anydnn::test {
namespace {

using testing::ContainsRegex;

// The layers of benchdnn's ResNet-50 suite.
std::vector<ConvShape> resnet_layers(memory::dim batch, dt type) {
  std::vector<ConvShape> layers;
  std::ifstream suite(SOURCE_DIR "/benchdnn/inputs/conv/resnet50");
  for (std::string line; std::getline(suite, line);) {
    if (line.starts_with('#')) continue;
    const auto value = [&](const std::string& key, memory::dim otherwise) {
      std::smatch match;
      return std::regex_search(line, match, std::regex(key + "([0-9]+)")) ? std::stol(match[1]) : otherwise;
    };
    layers.push_back(
        {batch, value("ic", 0), value("ih", 0), value("oc", 0), value("kh", 0), value("sh", 1), value("ph", 0), type});
  }
  return layers;
}

class DescribedCard : public testing::TestWithParam<impl::cuda::Card> {};
INSTANTIATE_TEST_SUITE_P(Cuda, DescribedCard,
                         testing::Values(kT4, kA100, kRtx3060, kRtx4090, kL4, kOrin, kRtx5090, kB200), [](auto& each) {
                           return std::regex_replace(each.param.name, std::regex("[^A-Za-z0-9]"), "");
                         });

TEST_P(DescribedCard, SendsResNetToTheTensorCores) {
  if (GetParam().arch < 80) GTEST_SKIP() << "the tensor cores' kernels need sm_80";
  const engine eng = engine_of(engine::kind::gpu, {described(GetParam())});
  for (const dt type : {dt::f16, dt::bf16, dt::s8}) {
    for (const memory::dim batch : {1, 8, 128}) {
      const std::vector<ConvShape> layers = resnet_layers(batch, type);
      ASSERT_EQ(layers.size(), 23U);
      for (const ConvShape& layer : layers) {
        if (type == dt::s8 && layer.ic == 3) continue;  // mma.sync would have to gather a stem's bytes one by one.
        const auto descriptor = describe_conv(eng, layer);
        EXPECT_THAT(descriptor.impl_info_str(), ContainsRegex("^cuda:(mma|patch)"))
            << to_string(descriptor.src_desc()) << " to " << layer.oc;
      }
    }
  }
}

// It is enough to compile each variant once, because its shared memory does not depend on the layer.
TEST_P(DescribedCard, CompilesWhatItChoosesWithinItsSharedMemory) {
  const OfflineEngine offline(GetParam());
  std::set<std::string> seen;
  for (const dt type : {dt::f16, dt::s8}) {
    for (const memory::dim batch : {1, 128}) {
      for (const ConvShape& layer : resnet_layers(batch, type)) {
        const auto descriptor = describe_conv(offline.handle, layer);
        const std::string variant =
            std::regex_replace(descriptor.impl_info_str(), std::regex("parallel[0-9]+"), "parallel");
        if (!seen.insert(variant + to_string(type)).second) continue;
        offline.card->rehearse(descriptor);
      }
    }
  }
  EXPECT_EQ(offline.card->warnings(), "");
  EXPECT_LE(offline.card->most_shared_bytes(), GetParam().shared_per_block);
  // Before sm_90, no convolution gets a tile that has an SM to itself.
  if (GetParam().arch >= 80 && GetParam().arch < 90) {
    EXPECT_LE(2 * (offline.card->most_shared_bytes() + 1024), GetParam().shared_per_multiprocessor);
  }
}

using FindingNvrtc = ProgramTest;

TEST_F(FindingNvrtc, NamesBothVersionsWhenNoneSuitsTheDriver) {
  EXPECT_TRUE(fails([] { impl::cuda::open_nvrtc(11080); }, anydnn_runtime_error,
                    {"driver is for CUDA 11.8", "from 12.4", "is NVRTC 1"}));
}

}  // namespace
}  // namespace anydnn::test
