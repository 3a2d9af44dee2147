// Backward attention on the tensor cores: what is chosen, that every tiling compiles without a warning or a spilled
// register, and the options that benchdnn cannot give. Only the last needs a GPU.
#include <cfloat>
#include <cmath>

#include "support/offline_device.hpp"

namespace anydnn::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

struct Heads {
  memory::dim batch = 4, heads = 16, key_heads = 8, queries = 2048, keys = 2048, size = 64, value_size = size;
  dt type = dt::bf16;
};

sdpa_forward::primitive_desc describe_forward(const engine& owner, const Heads& h, const sdpa_options& options) {
  const auto tensor = [&](memory::dim heads, memory::dim tokens, memory::dim size) {
    return memory::desc({h.batch, heads, tokens, size}, h.type, tag::acbd);
  };
  return {owner,
          prop_kind::forward_training,
          tensor(h.heads, h.queries, h.size),
          tensor(h.key_heads, h.keys, h.size),
          tensor(h.key_heads, h.keys, h.value_size),
          tensor(h.heads, h.queries, h.value_size),
          options};
}

sdpa_backward::primitive_desc describe(const engine& owner, const Heads& h, const sdpa_options& options = {}) {
  const sdpa_forward::primitive_desc forward = describe_forward(owner, h, options);
  return {owner, forward.src_desc(0), forward.src_desc(1), forward.src_desc(2), forward.dst_desc(), forward};
}

sdpa_options causal() { return sdpa_options().set_causal(diagonal::bottom_right); }

std::string choice_on(const impl::cuda::Card& card, const Heads& h, const sdpa_options& options = {}) {
  return describe(engine_of(engine::kind::gpu, {described(card)}), h, options).impl_info_str();
}

TEST(BackwardAttentionPlanning, SixteenBitsRunOnTheTensorCores) {
  for (memory::dim size = 8; size <= 256; size += 8) {
    for (const memory::dim value_size : {memory::dim{8}, size, memory::dim{256}}) {
      const Heads h{.size = size, .value_size = value_size};
      const sdpa_options all = sdpa_options().set_soft_cap(30).set_mask({{1, 1, 2048, 2048}, dt::f32, tag::abcd});
      EXPECT_THAT(choice_on(kH100, h, causal()), StartsWith("cuda:sdpa_backward_wgmma:")) << size;
      EXPECT_THAT(choice_on(kH100, h, all), StartsWith("cuda:sdpa_backward_mma:")) << size;
      EXPECT_THAT(choice_on(kRtx3060, h, all), StartsWith("cuda:sdpa_backward_mma:")) << size;
    }
  }
  for (const Heads& h : {Heads{.size = 264}, Heads{.size = 20}, Heads{.type = dt::f32}})
    EXPECT_THAT(choice_on(kH100, h), StartsWith("cuda:sdpa_backward_tiled:"));
  EXPECT_THAT(choice_on(kT4, {}), StartsWith("cuda:sdpa_backward_tiled:"));
}

TEST(BackwardAttentionPlanning, OnlyFewKeysAreSplitIntoParts) {
  for (const impl::cuda::Card& card : {kA100, kH100}) {
    EXPECT_THAT(choice_on(card, {.batch = 2, .queries = 4096, .keys = 77}), HasSubstr("_parts"));
    EXPECT_THAT(choice_on(card, {}), testing::Not(HasSubstr("_parts")));
  }
}

class BackwardAttentionCompiling : public testing::Test {
 protected:
  void SetUp() override { skip_without_compiler_for(90); }

  // Compiles every tiling of the implementation that ranks first.
  static void expect_no_warning(const impl::cuda::Card& card, const Heads& h, const sdpa_options& options) {
    const OfflineEngine offline(card);
    primitive_desc descriptor = describe(offline.handle, h, options);
    const std::string best = descriptor.impl_info_str();
    do {
      if (std::string(descriptor.impl_info_str()).starts_with(best.substr(0, best.find(":dq"))))
        primitive(descriptor).wait_until_compiled();
    } while (descriptor.next_impl());
    EXPECT_GE(offline.card->programs(), 2);
    EXPECT_EQ(offline.card->warnings(), "") << best;
  }
};

TEST_F(BackwardAttentionCompiling, HopperWithSmallHeads) {
  expect_no_warning(kH100, {.size = 40, .type = dt::f16}, causal());
}
TEST_F(BackwardAttentionCompiling, HopperWithHeadsOf64) { expect_no_warning(kH100, {}, causal()); }
TEST_F(BackwardAttentionCompiling, HopperWithLargeHeads) {
  for (const memory::dim size : {128, 256}) expect_no_warning(kH100, {.size = size}, causal());
}

TEST_F(BackwardAttentionCompiling, OtherCards) {
  expect_no_warning(kA100, {.size = 128}, causal());
  expect_no_warning(kRtx4090, {.size = 256, .type = dt::f16}, {});
  expect_no_warning(kRtx5090, {}, sdpa_options().set_mask({{4, 1, 2048, 2048}, dt::u8, tag::abcd}));
}

TEST_F(BackwardAttentionCompiling, OtherSizesCompileNothing) {
  for (const char* preferred : {"backward_wgmma:dq128x64:dkv128x64", "backward_mma:dq128x64:dkv128x48"}) {
    const ScopedVariable variable("ANYDNN_IMPL", preferred);
    const OfflineEngine offline(kH100);
    for (const memory::dim step : {0, 1, 2}) {
      const Heads h{
          .batch = 5 + step, .key_heads = 4 << step, .queries = 1024 - step, .keys = 1000 + step, .size = 128};
      const primitive_desc descriptor = describe(offline.handle, h);
      ASSERT_THAT(descriptor.impl_info_str(), HasSubstr(preferred));
      const primitive made(descriptor);
      EXPECT_EQ(offline.card->programs(), 2) << preferred;
    }
  }
}

class BackwardAttentionOnCuda : public testing::Test {
 protected:
  static constexpr Heads kShape{.batch = 2, .heads = 2, .key_heads = 1, .queries = 90, .keys = 70, .type = dt::f16};
  using Values = std::map<int, std::vector<float>>;

  void SetUp() override {
    if (const std::string absence = absence_of("cuda"); !absence.empty()) GTEST_SKIP() << absence;
    gpu = engine(engine::kind::gpu, 0);
  }

  // Runs the descriptor on the values that it reads, with NaN in the others, and adds its results to them.
  static Values run(const primitive_desc& descriptor, const engine& owner, Values values,
                    const std::vector<int>& results) {
    for (const int arg : results) values[arg].assign(pattern(descriptor.arg_desc(arg)).size(), NAN);
    std::unordered_map<int, memory> args;
    for (const auto& [arg, entries] : values) args[arg] = make_memory(descriptor.arg_desc(arg), owner, entries);
    stream queue(owner);
    primitive(descriptor).execute(queue, args);
    queue.wait();
    for (const int arg : results) values[arg] = values_of(args[arg]);
    return values;
  }

  // Every tiling must give the CPU's gradients, and the same bits twice.
  void expect_agreement(const sdpa_options& options, Values values = {}) const {
    const engine cpu(engine::kind::cpu, 0);
    const sdpa_forward::primitive_desc forward = describe_forward(cpu, kShape, options);
    for (const int arg : {ANYDNN_ARG_QUERIES, ANYDNN_ARG_KEYS, ANYDNN_ARG_VALUES}) {
      values[arg] = pattern(forward.arg_desc(arg), 1000 * arg);
      for (size_t i = 0; i < values[arg].size(); ++i) values[arg][i] *= std::sin(static_cast<float>(i * arg)) / 2;
    }
    values = run(forward, cpu, values, {ANYDNN_ARG_DST, ANYDNN_ARG_LOG_SUM_EXP});
    values[ANYDNN_ARG_DIFF_DST] = pattern(forward.dst_desc());
    const std::vector gradients{ANYDNN_ARG_DIFF_QUERIES, ANYDNN_ARG_DIFF_KEYS, ANYDNN_ARG_DIFF_VALUES};
    const Values expected = run(describe(cpu, kShape, options), cpu, values, gradients);

    primitive_desc descriptor = describe(gpu, kShape, options);
    do {
      SCOPED_TRACE(descriptor.impl_info_str());
      const Values got = run(descriptor, gpu, values, gradients);
      const Values again = run(descriptor, gpu, values, gradients);
      for (const int arg : gradients) {
        const float largest = std::fabs(std::ranges::max(expected.at(arg), {}, [](float x) { return std::fabs(x); }));
        EXPECT_THAT(got.at(arg), testing::Pointwise(testing::FloatNear(largest / 200), expected.at(arg)));
        EXPECT_EQ(got.at(arg), again.at(arg));
      }
    } while (descriptor.next_impl() && std::string(descriptor.impl_info_str()).find("mma") != std::string::npos);
  }

  BackendScope backend{"cuda"};
  engine gpu;
};

TEST_F(BackwardAttentionOnCuda, TheScaleMayHaveAnySign) {
  for (const float scale : {0.3F, 0.F, -0.3F}) expect_agreement(causal().set_scale(scale));
}

TEST_F(BackwardAttentionOnCuda, AMaskMayHoldTheLowestFloat) {
  // It hides the last keys of the first sequence, and all of the second.
  std::vector<float> mask(2 * kShape.keys, -FLT_MAX);
  std::fill_n(mask.begin(), 50, 0.F);
  expect_agreement(sdpa_options().set_mask({{2, 1, 1, kShape.keys}, dt::f32, tag::abcd}),
                   {{ANYDNN_ARG_ATTN_MASK, mask}});
}

TEST_F(BackwardAttentionOnCuda, LengthsAreClamped) {
  const memory::desc lengths({2}, dt::s32, tag::a);
  expect_agreement(causal().set_query_lengths(lengths).set_key_lengths(lengths),
                   {{ANYDNN_ARG_QUERY_LENGTHS, {1e9, 30}}, {ANYDNN_ARG_KEY_LENGTHS, {1e9, -5}}});
}

}  // namespace
}  // namespace anydnn::test
