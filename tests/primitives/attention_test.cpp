// What benchdnn cannot say of attention and the indexed primitives: values worked out by hand, lengths and indices that
// are out of range, and refusals.
#include <cmath>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

using testing::ElementsAre;
using Arguments = std::unordered_map<int, memory>;
constexpr prop_kind kTraining = prop_kind::forward_training;
constexpr anydnn_status_t kInvalid = anydnn_invalid_arguments;

memory::desc plain(const memory::dims& sizes, dt type = dt::f32) { return {sizes, type, memory::dims()}; }
memory::desc integers(const memory::dims& sizes) { return plain(sizes, dt::s32); }
auto are_near(const std::vector<float>& values) { return testing::Pointwise(testing::FloatNear(1e-5F), values); }

class Attention : public OnEachBackend<> {
 protected:
  // Runs heads of one channel, where all scores are `score`.
  std::vector<float> attend(memory::dim queries, const memory::dims& keys, const std::vector<float>& values,
                            const sdpa_options& options, const std::map<int, std::vector<float>>& tables = {},
                            float score = 0) {
    const memory::desc rows = plain({1, 1, queries, 1});
    const sdpa_forward::primitive_desc descriptor(eng, kTraining, rows, plain(keys), plain(keys), rows, options);
    std::vector<float> ones = values;
    for (float& x : ones) x = std::isnan(x) ? x : 1;
    args = {{ANYDNN_ARG_QUERIES, make_memory(rows, eng, std::vector(queries, score))},
            {ANYDNN_ARG_KEYS, make_memory(plain(keys), eng, ones)},
            {ANYDNN_ARG_VALUES, make_memory(plain(keys), eng, values)},
            {ANYDNN_ARG_DST, make_memory(rows, eng, std::vector(queries, NAN))},
            {ANYDNN_ARG_LOG_SUM_EXP, memory(descriptor.log_sum_exp_desc(), eng)}};
    for (const auto& [arg, entries] : tables) args[arg] = make_memory(descriptor.arg_desc(arg), eng, entries);
    const stream queue(eng);
    primitive(descriptor).execute(queue, args);
    return copy_to_host(queue, args[ANYDNN_ARG_DST]);
  }

  const sdpa_options causal = sdpa_options().set_causal(diagonal::bottom_right);
  Arguments args;
};
ON_EACH_BACKEND(Attention);

TEST_P(Attention, TheCausalMaskCountsFromTheBottomRight) {
  EXPECT_THAT(attend(3, {1, 1, 2, 1}, {1, 3}, causal), ElementsAre(0, 1, 2));
  EXPECT_THAT(values_of(args[ANYDNN_ARG_LOG_SUM_EXP]), ElementsAre(-HUGE_VALF, 0, testing::FloatEq(std::log(2.F))));
  EXPECT_THAT(attend(1, {1, 1, 4, 1}, {1, 2, 3, 4}, causal), ElementsAre(2.5));
  EXPECT_THAT(attend(2, {1, 1, 0, 1}, {}, causal), ElementsAre(0, 0));
}

TEST_P(Attention, WhatLiesPastALengthNeverMatters) {
  std::vector<float> values(80, NAN);
  for (int i = 0; i < 65; ++i) values[i] = static_cast<float>(i);
  const sdpa_options options = sdpa_options().set_key_lengths(integers({1}));
  EXPECT_THAT(attend(2, {1, 1, 80, 1}, values, options, {{ANYDNN_ARG_KEY_LENGTHS, {65}}}, -120), are_near({32, 32}));
  EXPECT_THAT(attend(2, {1, 1, 80, 1}, values, options, {{ANYDNN_ARG_KEY_LENGTHS, {-5}}}), ElementsAre(0, 0));
  EXPECT_THAT(attend(2, {1, 1, 2, 1}, {1, 2}, options, {{ANYDNN_ARG_KEY_LENGTHS, {2e9}}}), ElementsAre(1.5, 1.5));
}

TEST_P(Attention, PackedSequencesMayBeEmptyAndTheirOffsetsAreClamped) {
  const sdpa_options packed = sdpa_options().set_query_offsets(integers({3})).set_key_offsets(integers({3}));
  const auto run = [&](const std::vector<float>& queries, const std::vector<float>& keys) {
    return attend(5, {1, 1, 3, 1}, {1, 2, 6}, packed,
                  {{ANYDNN_ARG_QUERY_OFFSETS, queries}, {ANYDNN_ARG_KEY_OFFSETS, keys}});
  };
  EXPECT_THAT(run({0, 2, 5}, {0, 0, 3}), are_near({0, 0, 3, 3, 3}));
  EXPECT_THAT(run({-2e9, 2, 2e9}, {-7, 1, 2e9}), are_near({1, 1, 4, 4, 4}));
  EXPECT_THAT(run({1, 2, 4}, {2, 1, 2}), are_near({0, 0, 2, 2, 0}));
}

TEST_P(Attention, APageThatDoesNotExistIsHidden) {
  const sdpa_options paged = sdpa_options().set_page_table(integers({1, 4}));
  EXPECT_THAT(attend(1, {3, 1, 2, 1}, {1, 3, NAN, NAN, 5, 7}, paged, {{ANYDNN_ARG_PAGE_TABLE, {2, -1, 0, 3}}}),
              ElementsAre(4));
}

TEST(AttentionGradients, AgreeWithFiniteDifferences) {
  const engine cpu(engine::kind::cpu, 0);
  const memory::desc heads = plain({1, 4, 3, 2}, dt::f64);
  const memory::desc shared = plain({1, 2, 5, 2}, dt::f64);
  const sdpa_options options = sdpa_options().set_window(diagonal::bottom_right, 2, 0).set_soft_cap(3).set_scale(0.2F);
  const sdpa_forward::primitive_desc forward(cpu, kTraining, heads, shared, shared, heads, options);
  const sdpa_backward::primitive_desc backward(cpu, heads, shared, shared, heads, forward);
  Arguments args;
  for (const int arg : {ANYDNN_ARG_QUERIES, ANYDNN_ARG_KEYS, ANYDNN_ARG_VALUES, ANYDNN_ARG_DST, ANYDNN_ARG_LOG_SUM_EXP,
                        ANYDNN_ARG_DIFF_DST, ANYDNN_ARG_DIFF_QUERIES, ANYDNN_ARG_DIFF_KEYS, ANYDNN_ARG_DIFF_VALUES}) {
    args[arg] = make_memory(backward.arg_desc(arg), cpu, pattern(backward.arg_desc(arg), arg));
  }
  const auto data = [&](int arg) { return static_cast<double*>(args[arg].get_data_handle()); };
  const auto loss = [&] {
    primitive(forward).execute(stream(cpu), args);
    double sum = 0;
    for (size_t i = 0; i < heads.get_size() / sizeof(double); ++i)
      sum += data(ANYDNN_ARG_DST)[i] * data(ANYDNN_ARG_DIFF_DST)[i];
    return sum;
  };
  loss();
  primitive(backward).execute(stream(cpu), args);
  for (const int n : {0, 1, 2}) {
    for (size_t i = 0; i < forward.src_desc(n).get_size() / sizeof(double); ++i) {
      constexpr double kStep = 0x1p-16;
      data(ANYDNN_ARG_SRC_0 + n)[i] += kStep;
      const double above = loss();
      data(ANYDNN_ARG_SRC_0 + n)[i] -= 2 * kStep;
      EXPECT_NEAR(data(ANYDNN_ARG_DIFF_SRC_0 + n)[i], (above - loss()) / (2 * kStep), 1e-5) << n << " " << i;
      data(ANYDNN_ARG_SRC_0 + n)[i] += kStep;
    }
  }
}

TEST(AttentionErrors, NameTheirCause) {
  const engine cpu(engine::kind::cpu, 0);
  const auto describe = [&](const memory::dims& q, const memory::dims& k, const memory::dims& v,
                            const sdpa_options& options = {}) {
    return [=] { sdpa_forward::primitive_desc(cpu, kTraining, plain(q), plain(k), plain(v), plain(q), options); };
  };
  const memory::dims usual{2, 4, 3, 8};
  EXPECT_TRUE(fails(describe(usual, {2, 3, 3, 8}, {2, 3, 3, 8}), kInvalid, {"4 heads", "keys has 3", "divide"}));
  EXPECT_TRUE(fails(describe(usual, {2, 4, 3, 9}, usual), kInvalid, {"keys 2x4x3x9", "head size"}));
  EXPECT_TRUE(fails(describe(usual, usual, {2, 4, 5, 8}), kInvalid, {"values 2x4x5x8", "tokens of keys"}));
  EXPECT_TRUE(fails(describe(usual, usual, {2, 4, 3, 6}), kInvalid, {"dst is 2x4x3x8", "give 2x4x3x6"}));
  EXPECT_TRUE(fails(describe(usual, {1, 4, 3, 8}, {1, 4, 3, 8}), kInvalid, {"batch of queries, 2"}));
  EXPECT_TRUE(fails(describe({1, 1, 1, 513}, {1, 1, 1, 513}, {1, 1, 1, 513}), kInvalid, {"513", "1 to 512"}));
  EXPECT_TRUE(fails(describe({2, 3, 8}, usual, usual), kInvalid, {"queries 2x3x8", "3 dimensions"}));
  EXPECT_TRUE(fails(describe(usual, usual, usual, sdpa_options().set_mask(plain({1, 1, 3, 4}))), kInvalid,
                    {"mask 1x1x3x4", "dimension 3"}));
  EXPECT_TRUE(fails(describe(usual, usual, usual, sdpa_options().set_key_lengths(integers({3}))), kInvalid,
                    {"key lengths is 3", "batch of 2"}));
  EXPECT_TRUE(fails(describe(usual, usual, usual, sdpa_options().set_query_offsets(integers({3}))), kInvalid,
                    {"packed", "batch must be 1"}));
  EXPECT_TRUE(fails([] { sdpa_options().set_page_table(plain({2, 2})); }, kInvalid, {"page table", "s32"}));
  EXPECT_TRUE(fails([] { sdpa_options().set_window(diagonal::top_left, -2, 0); }, kInvalid, {"left = -2"}));
  EXPECT_TRUE(fails([] { sdpa_options().set_scale(NAN); }, kInvalid, {"scale is nan"}));

  const memory::desc heads = plain(usual);
  const sdpa_forward::primitive_desc inference(cpu, prop_kind::forward_inference, heads, heads, heads, heads);
  EXPECT_FALSE(inference.log_sum_exp_desc());
  EXPECT_TRUE(fails([&] { sdpa_backward::primitive_desc(cpu, heads, heads, heads, heads, inference); }, kInvalid,
                    {"must be for forward_training"}));
  EXPECT_TRUE(fails([&] { sdpa_backward::primitive_desc(cpu, heads, heads, heads, heads, {}); }, kInvalid,
                    {"forward descriptor is empty"}));
  EXPECT_TRUE(fails(
      [&] {
        rotary_forward::primitive_desc(cpu, kTraining, algorithm::rotary_pairs, heads, heads, plain({9, 5}));
      },
      kInvalid, {"5 pairs", "1 to 4"}));
  EXPECT_TRUE(fails(
      [&] {
        rotary_forward::primitive_desc(cpu, kTraining, algorithm::rotary_pairs, heads, heads, plain({2, 4}));
      },
      kInvalid, {"2 positions", "3 tokens"}));
}

TEST(AttentionMemory, GrowsLinearlyWithTheLength) {
  const engine cpu(engine::kind::cpu, 0);
  const memory::desc heads = plain({1, 1, 1 << 16, 64});
  const sdpa_forward::primitive_desc forward(cpu, kTraining, heads, heads, heads, heads);
  const sdpa_backward::primitive_desc backward(cpu, heads, heads, heads, heads, forward);
  EXPECT_LT(backward.candidates()[0].scratchpad_bytes, 3 * heads.get_size());
}

using Indexing = OnEachBackend<>;
ON_EACH_BACKEND(Indexing);

TEST_P(Indexing, TheExtremeIndicesTouchNothingAndIntegersKeepEveryDigit) {
  const stream queue(eng);
  const auto tensor = [&](const std::vector<int32_t>& values) {
    memory result(integers({std::ssize(values)}), eng);
    copy_from_host(queue, result, values);
    return result;
  };
  constexpr int32_t kOdd = (1 << 30) + 1;
  constexpr int32_t kLikeNan = 0x7f800001;
  const memory table = tensor({5, kOdd, kLikeNan});
  const memory indices = tensor({INT32_MIN, 1, INT32_MAX, 2, 1});
  const memory rows = tensor({9, 9, 9, 9, 9});
  gather({eng, table.get_desc(), indices.get_desc(), rows.get_desc(), 0})
      .execute(queue, {{ANYDNN_ARG_SRC, table}, {ANYDNN_ARG_INDICES, indices}, {ANYDNN_ARG_DST, rows}});
  EXPECT_THAT(copy_to_host<int32_t>(queue, rows), ElementsAre(0, kOdd, 0, kLikeNan, kOdd));
  scatter({eng, algorithm::scatter_overwrite, rows.get_desc(), indices.get_desc(), table.get_desc(), 0})
      .execute(queue, {{ANYDNN_ARG_SRC, tensor({1, 2, 3, kOdd, kLikeNan})},
                       {ANYDNN_ARG_INDICES, indices},
                       {ANYDNN_ARG_DST, table}});
  EXPECT_THAT(copy_to_host<int32_t>(queue, table), ElementsAre(5, kLikeNan, kOdd));
}

TEST(IndexingErrors, NameTheirCause) {
  const engine cpu(engine::kind::cpu, 0);
  const memory::desc table = plain({9, 4});
  EXPECT_TRUE(fails(
      [&] {
        gather::primitive_desc(cpu, table, integers({3}), plain({3, 4}), 2);
      },
      kInvalid, {"axis is 2", "0 to 1"}));
  EXPECT_TRUE(fails(
      [&] {
        gather::primitive_desc(cpu, table, integers({2}), plain({3, 4}), 0);
      },
      kInvalid, {"indices is 2", "dst 3x4"}));
  EXPECT_TRUE(fails(
      [&] {
        gather::primitive_desc(cpu, table, plain({3}), plain({3, 4}), 0);
      },
      kInvalid, {"indices", "s32"}));
  EXPECT_TRUE(fails(
      [&] {
        gather::primitive_desc(cpu, table, integers({3}), plain({3, 5}), 0);
      },
      kInvalid, {"dst 3x5", "except on axis 0"}));
  EXPECT_TRUE(fails([&] { scatter::primitive_desc(cpu, algorithm::binary_add, table, integers({9}), table, 0); },
                    kInvalid, {"scatter_overwrite or scatter_add"}));
  EXPECT_TRUE(fails(
      [&] {
        top_k::primitive_desc(cpu, algorithm::top_k_largest, table, plain({9, 5}), integers({9, 5}), 1);
      },
      kInvalid, {"5 values", "only 4"}));
}

}  // namespace
}  // namespace anydnn::test
