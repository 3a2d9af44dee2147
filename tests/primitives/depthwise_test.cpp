// The depthwise kernels' map from threads to work, which the host compiles from the same text.
#include "gpu/common/conv/depthwise.hpp"

#include "gpu/ocl/runtime/description.hpp"
#include "support/support.hpp"

namespace anydnn::test {
namespace {

using namespace impl::gpu;

struct Layer {
  int64_t batch, channels, size, taps;
  const char* layout;
};

DepthwisePass pass_over(const Layer& layer, bool makes_gradient) {
  const impl::Tensor image =
      impl::Tensor::tagged({layer.batch, layer.channels, 1, layer.size, layer.size}, dt::f16, layer.layout);
  const impl::WindowAxis axis{layer.size, layer.size, layer.taps, 1, 1, layer.taps / 2};
  return {.src = image,
          .out = image,
          .weights = impl::Tensor::row_major({layer.channels, 1, 1, 1, layer.taps, layer.taps}, dt::f16),
          .window = {{{{}, axis, axis}}},
          .makes_gradient = makes_gradient};
}

// How often each run of channels of each patch is taken.
std::vector<int> visits(const DepthwiseTiling& t, uint64_t runs) {
  std::vector<int> counts(runs * t.patches);
  for (uint32_t group = 0; group < t.grid().groups / t.parts; ++group) {
    for (int thread = 0; thread < t.grid().threads; ++thread) {
      const uint64_t vector_width = channel_vector_of(t.map, group, thread);
      for (int64_t patch = first_patch(t.map, group, thread); vector_width < runs && patch < t.patches;) {
        ++counts[vector_width * t.patches + patch];
        patch = next_patch(t.map, patch);
      }
    }
  }
  return counts;
}

TEST(DepthwiseMap, CoversEveryTileExactlyOnce) {
  bool some_group_walks = false;
  for (const auto& [units, most_threads] : {std::pair{1, 48}, {132, 1024}}) {
    const impl::DeviceInfo device =
        impl::ocl::describe_card({"a card", impl::ocl::Maker::other, 0, units, 1000, 1 << 20, 16 << 10, most_threads});
    for (const Layer& layer : {Layer{3, 2, 1, 3, "acdeb"},
                               {5, 37, 19, 3, "acdeb"},
                               {9, 144, 30, 5, "acdeb"},
                               {40, 1030, 2, 3, "acdeb"},
                               {2, 10, 40, 31, "abcde"}}) {
      std::vector<DepthwiseTiling> tilings = depthwise_tilings(pass_over(layer, false), device);
      std::ranges::copy(depthwise_tilings(pass_over(layer, true), device), std::back_inserter(tilings));
      for (const DepthwiseTiling& t : tilings) {
        EXPECT_LE(t.grid().threads, most_threads);
        EXPECT_GE(t.bands * t.iterations, layer.size);
        EXPECT_LT((t.bands - 1) * t.iterations, layer.size);
        EXPECT_EQ(t.patches, layer.batch * t.bands * impl::div_up(layer.size, t.strip));
        EXPECT_THAT(visits(t, layer.channels / t.vector_width), testing::Each(1)) << layer.channels << " channels";
        some_group_walks |= t.map.height * t.map.places < t.patches;
      }
    }
  }
  EXPECT_TRUE(some_group_walks);
}

}  // namespace
}  // namespace anydnn::test
