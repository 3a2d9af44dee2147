// Forward attention on the tensor cores: what is chosen, that the kernels compile without a warning or a spilled
// register, and the inputs that benchdnn cannot give. Only the last needs a GPU.
#include <cfloat>
#include <cmath>
#include <set>

#include "support/offline_device.hpp"

namespace anydnn::test {
namespace {

using testing::StartsWith;

struct Shape {
  memory::dim batch = 4, heads = 32, key_heads = 8, queries = 2048, keys = 2048, size = 64, value_size = size;
  dt type = dt::bf16;
};

sdpa_forward::primitive_desc describe(const engine& owner, const Shape& s, const sdpa_options& options = {}) {
  const auto tensor = [&](memory::dim heads, memory::dim tokens, memory::dim size) {
    return memory::desc({s.batch, heads, tokens, size}, s.type, tag::acbd);
  };
  return {owner,
          prop_kind::forward_training,
          tensor(s.heads, s.queries, s.size),
          tensor(s.key_heads, s.keys, s.size),
          tensor(s.key_heads, s.keys, s.value_size),
          tensor(s.heads, s.queries, s.value_size),
          options};
}

sdpa_options causal() { return sdpa_options().set_causal(diagonal::bottom_right); }

std::string choice_on(const impl::cuda::Card& card, const Shape& s, const sdpa_options& options = {}) {
  return describe(engine_of(engine::kind::gpu, {described(card)}), s, options).impl_info_str();
}

TEST(ForwardAttentionPlanning, SixteenBitsRunOnTheTensorCores) {
  const sdpa_options masked = sdpa_options().set_mask({{1, 1, 2048, 2048}, dt::f32, tag::abcd});
  for (memory::dim size = 8; size <= 256; size += 8) {
    for (const memory::dim value_size : {memory::dim{8}, size, memory::dim{256}}) {
      const Shape s{.size = size, .value_size = value_size};
      EXPECT_THAT(choice_on(kH100, s, causal()), StartsWith("cuda:sdpa_wgmma:")) << size;
      EXPECT_THAT(choice_on(kH100, s, masked), StartsWith("cuda:sdpa_mma:")) << size;
      EXPECT_THAT(choice_on(kRtx3060, s, masked), StartsWith("cuda:sdpa_mma:")) << size;
    }
  }
  EXPECT_EQ(choice_on(kH100, {.size = 264}), "cuda:sdpa_mma_halves");
  for (const Shape& s : {Shape{.size = 20}, Shape{.type = dt::f32}})
    EXPECT_THAT(choice_on(kH100, s), StartsWith("cuda:sdpa_tiled:"));
  EXPECT_THAT(choice_on(kT4, {}), StartsWith("cuda:sdpa_tiled:"));
}

TEST(ForwardAttentionPlanning, DecodingSplitsTheKeysOfFewSequences) {
  for (const impl::cuda::Card& card : {kH100, kA100, kRtx4090}) {
    EXPECT_EQ(choice_on(card, {.batch = 1, .queries = 1, .keys = 32000, .size = 128}), "cuda:sdpa_mma:16x64:split");
    EXPECT_EQ(choice_on(card, {.batch = 64, .queries = 1, .keys = 1000, .size = 128}), "cuda:sdpa_mma:16x64");
  }
}

class ForwardAttentionCompiling : public testing::Test {
 protected:
  void SetUp() override { skip_without_compiler_for(90); }

  // Compiles every tiling of the implementation.
  static void expect_no_warning(const impl::cuda::Card& card, const char* name, const Shape& s,
                                const sdpa_options& options) {
    const OfflineEngine offline(card);
    primitive_desc descriptor = describe(offline.handle, s, options);
    do {
      if (std::string(descriptor.impl_info_str()).starts_with(name)) primitive(descriptor).wait_until_compiled();
    } while (descriptor.next_impl());
    EXPECT_GE(offline.card->programs(), 2);
    EXPECT_EQ(offline.card->warnings(), "") << card.name << ", head size " << s.size;
  }
};

TEST_F(ForwardAttentionCompiling, HopperWithSmallHeads) {
  expect_no_warning(kH100, "cuda:sdpa_wgmma", {.keys = 1500}, {});
}

TEST_F(ForwardAttentionCompiling, HopperWithLargeHeads) {
  expect_no_warning(kH100, "cuda:sdpa_wgmma", {.size = 128}, causal());
  expect_no_warning(kH100, "cuda:sdpa_wgmma", {.size = 256, .type = dt::f16},
                    sdpa_options().set_window(diagonal::bottom_right, 500, 0));
}

TEST_F(ForwardAttentionCompiling, OtherCards) {
  expect_no_warning(kA100, "cuda:sdpa_mma", {.size = 128}, causal());
  expect_no_warning(kRtx4090, "cuda:sdpa_mma", {.size = 256, .type = dt::f16}, {});
}

TEST_F(ForwardAttentionCompiling, MasksAndLengths) {
  expect_no_warning(
      kRtx5090, "cuda:sdpa_mma", {},
      sdpa_options().set_mask({{4, 1, 1, 2048}, dt::u8, tag::abcd}).set_key_lengths({{4}, dt::s32, tag::a}));
}

class ForwardAttentionOnCuda : public testing::Test {
 protected:
  static constexpr Shape kShape{.batch = 2, .heads = 1, .key_heads = 1, .queries = 20, .keys = 300, .size = 16};
  using Values = std::map<int, std::vector<float>>;

  void SetUp() override {
    if (const std::string absence = absence_of("cuda"); !absence.empty()) GTEST_SKIP() << absence;
    gpu = engine(engine::kind::gpu, 0);
  }

  static std::vector<float> run(const primitive_desc& descriptor, const engine& owner, const Values& inputs) {
    std::unordered_map<int, memory> args;
    for (const auto& [arg, values] : inputs) args[arg] = make_memory(descriptor.arg_desc(arg), owner, values);
    const memory::desc dst = descriptor.dst_desc();
    args[ANYDNN_ARG_DST] = make_memory(dst, owner, std::vector(pattern(dst).size(), NAN));
    args[ANYDNN_ARG_LOG_SUM_EXP] = memory(descriptor.arg_desc(ANYDNN_ARG_LOG_SUM_EXP), owner);
    stream queue(owner);
    primitive(descriptor).execute(queue, args);
    queue.wait();
    return values_of(args[ANYDNN_ARG_DST]);
  }

  // The queries are 1 or -1 in their first channel, where each key has its number, less 150. So a row's scores are
  // exact, and rise or fall from key to key by the scale.
  static Values ramps() {
    Values values{{ANYDNN_ARG_QUERIES, std::vector<float>(kShape.batch * kShape.queries * kShape.size)},
                  {ANYDNN_ARG_KEYS, std::vector<float>(kShape.batch * kShape.keys * kShape.size)}};
    for (memory::dim row = 0; row < kShape.batch * kShape.queries; ++row)
      values[ANYDNN_ARG_QUERIES][row * kShape.size] = row % 3 == 0 ? -1 : 1;
    for (memory::dim row = 0; row < kShape.batch * kShape.keys; ++row) {
      values[ANYDNN_ARG_KEYS][row * kShape.size] = static_cast<float>(row % kShape.keys - 150);
      for (memory::dim channel = 0; channel < kShape.size; ++channel)
        values[ANYDNN_ARG_VALUES].push_back(static_cast<float>((row * 7 + channel) % 17 - 8) / 8);
    }
    return values;
  }

  // The best tiling of each kernel must give the CPU's result, with and without a split.
  void expect_agreement(dt type, const sdpa_options& options, Values inputs = {}) const {
    inputs.merge(ramps());
    Shape shape = kShape;
    shape.type = type;
    const engine cpu(engine::kind::cpu, 0);
    const std::vector<float> expected = run(describe(cpu, shape, options), cpu, inputs);
    std::set<std::pair<bool, bool>> kinds;
    primitive_desc descriptor = describe(gpu, shape, options);
    do {
      const std::string name = descriptor.impl_info_str();
      if (name.starts_with("cuda:sdpa_tiled") ||
          !kinds.emplace(name.starts_with("cuda:sdpa_wgmma"), name.ends_with(":split")).second)
        continue;
      EXPECT_THAT(run(descriptor, gpu, inputs), testing::Pointwise(testing::FloatNear(0.01F), expected)) << name;
    } while (descriptor.next_impl());
  }

  BackendScope backend{"cuda"};
  engine gpu;
};

TEST_F(ForwardAttentionOnCuda, ScoresMayRiseOrFallAtAnyRate) {
  for (const dt type : {dt::bf16, dt::f16}) {
    for (const float scale : {0.F, 0.03F, 0.3F, -0.3F, 3.F, 1e3F, 1e9F, 1e30F}) {
      SCOPED_TRACE(scale);
      expect_agreement(type, causal().set_scale(scale));
    }
  }
}

TEST_F(ForwardAttentionOnCuda, ValuesThatNoQuerySeesMayBeUnwritten) {
  std::vector<float> values = ramps().at(ANYDNN_ARG_VALUES);
  for (size_t i = 0; i < values.size(); ++i) {
    if (static_cast<memory::dim>(i) / kShape.size % kShape.keys >= kShape.queries) values[i] = NAN;
  }
  expect_agreement(dt::bf16, sdpa_options().set_window(diagonal::top_left, -1, 0), {{ANYDNN_ARG_VALUES, values}});
}

TEST_F(ForwardAttentionOnCuda, AMaskMayHoldTheLowestFloat) {
  // It hides the first keys of one sequence, and the last of the other.
  std::vector<float> mask(2 * kShape.keys, -FLT_MAX);
  std::fill_n(mask.begin() + 200, 150, 0.F);
  expect_agreement(dt::f16, sdpa_options().set_mask({{2, 1, 1, kShape.keys}, dt::f32, tag::abcd}),
                   {{ANYDNN_ARG_ATTN_MASK, mask}});
}

TEST_F(ForwardAttentionOnCuda, LengthsAreClampedAndAPageThatDoesNotExistIsHidden) {
  const memory::desc lengths({2}, dt::s32, tag::a);
  const sdpa_options options = causal().set_scale(0.01F).set_query_lengths(lengths).set_key_lengths(lengths);
  expect_agreement(dt::f16, options, {{ANYDNN_ARG_QUERY_LENGTHS, {1e9, 7}}, {ANYDNN_ARG_KEY_LENGTHS, {1e9, -5}}});
  expect_agreement(dt::f16, sdpa_options().set_scale(0.01F).set_page_table({{2, 3}, dt::s32, tag::ab}),
                   {{ANYDNN_ARG_PAGE_TABLE, {-1, 1, 2, 1, 1 << 30, 0}}});
}

}  // namespace
}  // namespace anydnn::test
