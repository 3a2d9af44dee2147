#include "support/support.hpp"

namespace anydnn::test {
namespace {

using desc = memory::desc;
using dims = memory::dims;

TEST(Descriptor, TagEqualsItsStrides) {
  EXPECT_EQ(desc({2, 3, 4, 5}, dt::f32, tag::nhwc), desc({2, 3, 4, 5}, dt::f32, {60, 1, 15, 3}));
  EXPECT_EQ(desc({2, 3}, dt::f32, dims()), desc({2, 3}, dt::f32, tag::ab));
  EXPECT_EQ(desc({2, 3, 1, 1}, dt::f32, tag::nchw), desc({2, 3, 1, 1}, dt::f32, tag::nhwc));
  EXPECT_NE(desc({2, 3, 4, 5}, dt::f32, tag::nhwc), desc({2, 3, 4, 5}, dt::f32, tag::nchw));
  EXPECT_NE(desc({2}, dt::f32, tag::x), desc({2}, dt::s32, tag::x));
}

TEST(Descriptor, BracedOneSelectsStrides) {
  const memory tensor({{7}, dt::f32, {1}}, engine(engine::kind::cpu, 0));
  EXPECT_EQ(tensor.get_desc().get_strides(), dims{1});
}

TEST(Descriptor, BlockedLayoutsArePadded) {
  const desc blocked({2, 17, 3, 5}, dt::f16, tag::nChw16c);
  EXPECT_EQ(blocked.get_padded_dims(), (dims{2, 32, 3, 5}));
  EXPECT_EQ(blocked.get_strides(), (dims{480, 240, 80, 16}));
  EXPECT_EQ(blocked.get_size(), 2U * 32 * 15 * 2);
  const desc nested({20, 20, 3, 3}, dt::s8, tag::OIhw4i16o4i);
  EXPECT_EQ(nested.get_inner_blks(), (dims{4, 16, 4}));
  EXPECT_EQ(nested.get_inner_idxs(), (dims{1, 0, 1}));
  EXPECT_EQ(to_string(nested), "s8:ABcd4b16a4b:20x20x3x3");
  EXPECT_EQ(desc::from_tag({2, 17, 3, 5}, dt::f16, "nChw16c"), blocked);
}

TEST(Descriptor, EveryTagIsWellFormed) {
#define ANYDNN_PAIR(name) std::pair<tag, std::string>(tag::name, #name),
  for (const auto& [value, name] : {ANYDNN_FORMAT_TAGS(ANYDNN_PAIR)}) {
    const dims sizes(std::min(name.find_first_of("0123456789"), name.size()), 2);
    EXPECT_EQ(desc(sizes, dt::f32, value), desc::from_tag(sizes, dt::f32, name));
  }
}

TEST(Descriptor, TagsMayNameTheDimensionsOfWeightsOrImages) {
  const auto spelt = [](const char* text) { return memory::desc::from_tag({2, 16, 6, 3, 2}, dt::f32, text); };
  EXPECT_EQ(spelt("gOIhw2i4o2i"), spelt("aBCde2c4b2c"));
  EXPECT_EQ(spelt("OdhwI16o4i"), spelt("AcdeB16a4b"));
  EXPECT_EQ(spelt("dhwnC24c"), spelt("cdeaB24b"));
  EXPECT_TRUE(fails([&] { spelt("gOIhz4o"); }, anydnn_invalid_arguments, {"gOIhz4o"}));
}

TEST(Descriptor, SizeCoversGapsAndIsZeroWithoutElements) {
  EXPECT_EQ(desc({3, 5}, dt::f32, {8, 1}).get_size(), 96U);
  EXPECT_EQ(desc({0, 5}, dt::f32, tag::ab).get_size(), 0U);
  EXPECT_EQ(desc({3, 5}, dt::f32, tag::any).get_size(), 0U);
  EXPECT_TRUE(desc().is_zero());
}

TEST(Descriptor, RefusesWhatIsNotValid) {
  const auto invalid = anydnn_invalid_arguments;
  EXPECT_TRUE(fails([] { desc(dims(13, 1), dt::f32, dims()); }, invalid, {"13", "limit is 12"}));
  EXPECT_TRUE(fails([] { desc({2, -3}, dt::f32, tag::ab); }, invalid, {"negative"}));
  EXPECT_TRUE(fails([] { desc({2, 3}, dt::f32, tag::nchw); }, invalid, {"abcd", "2x3"}));
  EXPECT_TRUE(fails([] { desc({2, 3}, dt::undef, tag::ab); }, invalid, {"undef"}));
  EXPECT_TRUE(fails([] { desc({2, 3}, dt::f32, dims{1}); }, invalid, {"strides"}));
  EXPECT_TRUE(fails([] { desc({1L << 40, 1L << 40}, dt::f32, tag::ab); }, invalid, {"2^48"}));
  EXPECT_TRUE(fails([] { desc({4, 4}, dt::f32, {INT64_MAX, 1}); }, invalid, {"2^48"}));
  for (const char* spelling : {"aB", "ab4b", "aB0b", "aB4", "aa", "aB4z", "a b"}) {
    EXPECT_TRUE(fails([&] { desc::from_tag({2, 3}, dt::f32, spelling); }, invalid, {spelling}));
  }
  EXPECT_TRUE(desc({2, 3}, dt::f32, tag::nchw, true).is_zero());
}

TEST(Descriptor, Reshapes) {
  EXPECT_EQ(desc({2, 3, 4}, dt::f32, tag::abc).reshape({6, 1, 2, 2}), desc({6, 1, 2, 2}, dt::f32, tag::abcd));
  EXPECT_EQ(desc({2, 3, 4, 5}, dt::f32, tag::nhwc).reshape({2, 3, 20}), desc({2, 3, 20}, dt::f32, tag::nwc));
  EXPECT_EQ(desc({2, 17, 4, 5}, dt::f32, tag::nChw16c).reshape({2, 17, 20}), desc({2, 17, 20}, dt::f32, tag::nCw16c));
  EXPECT_TRUE(fails([] { desc({2, 3, 4}, dt::f32, tag::nwc).reshape({2, 12}); }, anydnn_invalid_arguments, {"2x12"}));
  EXPECT_TRUE(fails(
      [] {
        desc({2, 32, 4}, dt::f32, tag::nCw16c).reshape({64, 4});
      },
      anydnn_invalid_arguments, {"blocked"}));
  EXPECT_TRUE(desc({2, 3}, dt::f32, tag::ab).reshape({7}, true).is_zero());
}

TEST(Descriptor, PermutesAxes) {
  EXPECT_EQ(desc({2, 3, 4}, dt::f32, tag::abc).permute_axes({1, 2, 0}), desc({4, 2, 3}, dt::f32, tag::bca));
  EXPECT_TRUE(fails(
      [] {
        desc({2, 3}, dt::f32, tag::ab).permute_axes({0, 0});
      },
      anydnn_invalid_arguments, {"permutation"}));
}

TEST(Memory, SubmemoryReadsPartOfTheWhole) {
  const desc whole({3, 4}, dt::f32, tag::ab);
  const memory tensor = make_memory(whole, engine(engine::kind::cpu, 0), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  EXPECT_THAT(values_of(tensor.view(whole.submemory_desc({2, 2}, {1, 2}))), testing::ElementsAre(6, 7, 10, 11));
  EXPECT_THAT(values_of(tensor.view({{2}, dt::f32, tag::x}, 40)), testing::ElementsAre(10, 11));
  EXPECT_TRUE(fails([&] { whole.submemory_desc({2, 2}, {2, 2}); }, anydnn_invalid_arguments, {"inside"}));
  EXPECT_TRUE(fails([&] { tensor.view({{2}, dt::f32, tag::x}, 44); }, anydnn_invalid_arguments, {"44", "48"}));
}

TEST(Memory, BorrowsAllocatesAndComparesByIdentity) {
  const engine cpu(engine::kind::cpu, 0);
  std::vector<float> first{1, 2};
  std::vector<float> second{3, 4};
  const memory borrowed({{2}, dt::f32, tag::x}, cpu, first.data());
  EXPECT_EQ(borrowed.map_data<float>(), first.data());
  borrowed.set_data_handle(second.data());
  EXPECT_EQ(values_of(borrowed), second);
  EXPECT_EQ(memory(borrowed), borrowed);
  EXPECT_NE(memory(borrowed.get_desc(), cpu, second.data()), borrowed);
  EXPECT_EQ(memory(desc(), cpu).get_data_handle(), nullptr);

  const memory padded({{1, 3, 1}, dt::u8, tag::nCw16c}, cpu);
  EXPECT_THAT(std::vector(padded.map_data<char>() + 3, padded.map_data<char>() + 16), testing::Each(0));
}

TEST(Memory, RefusesWhatCannotBeHad) {
  const engine cpu(engine::kind::cpu, 0);
  EXPECT_TRUE(fails([&] { memory({{2}, dt::f32, tag::any}, cpu); }, anydnn_invalid_arguments, {"any"}));
  EXPECT_TRUE(fails([&] { memory({{1L << 48}, dt::u8, tag::x}, cpu); }, anydnn_out_of_memory, {"281474976710656"}));
  EXPECT_TRUE(fails([] { memory({{2}, dt::f32, tag::x}, engine()); }, anydnn_invalid_arguments, {"engine is empty"}));
  EXPECT_TRUE(fails([] { memory().get_desc(); }, anydnn_invalid_arguments, {"memory is empty"}));
}

}  // namespace
}  // namespace anydnn::test
