// Memory: running out of it, and not hoarding it. This file replaces operator new for all the unit tests.
#include <malloc.h>

#include <cstdlib>

#include "support/support.hpp"

namespace {

thread_local int64_t allocations_left = -1;  // before one fails; negative: none does

}  // namespace

#ifndef UNDER_TSAN  // whose own operators cannot be replaced
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(bytes); }
void* operator new(size_t bytes) {
  void* pointer = allocations_left-- == 0 ? nullptr : std::malloc(bytes);
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}
void operator delete(void* pointer) noexcept { std::free(pointer); }
void operator delete(void* pointer, size_t /*bytes*/) noexcept { std::free(pointer); }
#endif

namespace anydnn::test {
namespace {

using desc = memory::desc;

// Only on the CPU: a driver's compiler would not survive it.
TEST(Resources, AnyAllocationOfTheHostMayFail) {
#ifdef UNDER_TSAN
  GTEST_SKIP() << "allocations cannot be made to fail under TSan";
#endif
  const ConvShape shape{.layout = tag::nchw, .weights_layout = tag::oihw};
  const std::vector<float> expected = expected_conv(shape);
  const auto model = describe_conv(engine(engine::kind::cpu, 0), shape);
  const auto args = conv_arguments(model);
  const std::array tensors{model.src_desc(), model.weights_desc(), model.bias_desc(), model.dst_desc()};
  const memory::dims ones{1, 1};
  const memory::dims zeros{0, 0};
  const primitive_attr attr;
  int failures = 0;
  for (bool has_failed = true; has_failed; ++failures) {
    const engine cpu(engine::kind::cpu, 0);
    const stream queue(cpu);
    const auto describe_and_run = [&] {
      primitive(convolution_forward::primitive_desc(cpu, prop_kind::forward, algorithm::convolution_direct, tensors[0],
                                                    tensors[1], tensors[2], tensors[3], ones, zeros, ones, ones, attr))
          .execute(queue, args);
    };
    allocations_left = failures;
    try {
      describe_and_run();
    } catch (const error& full) {
      ASSERT_EQ(full.status, anydnn_out_of_memory) << failures;
    }
    has_failed = std::exchange(allocations_left, -1) < 0;
    describe_and_run();
    ASSERT_EQ(values_of(args.at(ANYDNN_ARG_DST)), expected) << failures;
  }
  EXPECT_GT(failures, 100);
}

class ResourcesOf : public OnEachBackend<> {
 protected:
  void SetUp() override {
    OnEachBackend::SetUp();
    set_primitive_cache_capacity(100);
  }
  void TearDown() override { set_primitive_cache_capacity(capacity_); }

  // Runs step(i) for each i below `count`. The host's heap must stop growing after the first fifth.
  void expect_bounded(int count, const std::function<void(int, const stream&)>& step) const {
    const auto in_use = [] { return static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd); };
    if (in_use() == 0) GTEST_SKIP() << "a sanitizer has the heap";
    stream queue(eng);
    int64_t warm = 0;
    for (int i = 0; i < count; ++i) {
      step(i, queue);
      if (i % 100 == 99) queue.wait();
      if (i == count / 5 - 1) warm = in_use();
    }
    EXPECT_LT(in_use() - warm, 256 << 10);
  }

 private:
  int capacity_ = get_primitive_cache_capacity();
};
ON_EACH_BACKEND(ResourcesOf);

TEST_P(ResourcesOf, TheEngineWorksAfterItsDeviceWasFull) {
  EXPECT_TRUE(fails(
      [&] {
        memory({{1L << 47}, dt::u8, tag::x}, eng);
      },
      anydnn_out_of_memory, {"140737488355328 bytes"}));

  // One stored weight stands for 2^45, whose conversion no scratchpad can hold. Fewer rows would need no conversion.
  const desc src({256, 1L << 30}, dt::f32, memory::dims{0, 0});
  const desc weights({1L << 30, 1L << 15}, dt::f16, memory::dims{0, 0});
  const desc dst({256, 1L << 15}, dt::f32, tag::ab);
  const matmul huge({eng, src, weights, dst});
  stream queue(eng);
  EXPECT_TRUE(fails(
      [&] {
        huge.execute(
            queue, {{ANYDNN_ARG_SRC, {src, eng}}, {ANYDNN_ARG_WEIGHTS, {weights, eng}}, {ANYDNN_ARG_DST, {dst, eng}}});
      },
      anydnn_out_of_memory, {"cannot allocate"}));

  const auto descriptor = describe_conv(eng, {});
  const auto args = conv_arguments(descriptor);
  primitive(descriptor).execute(queue, args);
  queue.wait();
  EXPECT_EQ(values_of(args.at(ANYDNN_ARG_DST)), expected_conv({}));
}

TEST_P(ResourcesOf, AHundredThousandExecutionsAreBounded) {
  const desc square({2, 2}, dt::f32, tag::ab);
  const desc half({2, 2}, dt::f16, tag::ab);
  matmul::primitive_desc descriptor(eng, square, half, square);
  // Every other implementation converts the weights in the scratchpad.
  while (std::string(descriptor.impl_info_str()).find("stream") != std::string::npos)
    ASSERT_TRUE(descriptor.next_impl());
  const matmul product(descriptor);
  const std::unordered_map<int, memory> args{{ANYDNN_ARG_SRC, make_memory(square, eng, {1, 2, 3, 4})},
                                             {ANYDNN_ARG_WEIGHTS, make_memory(half, eng, {0, 1, 1, 0})},
                                             {ANYDNN_ARG_DST, {square, eng}}};
  expect_bounded(100000, [&](int /*i*/, const stream& queue) { product.execute(queue, args); });
  if (!IsSkipped()) {
    EXPECT_THAT(values_of(args.at(ANYDNN_ARG_DST)), testing::ElementsAre(2, 1, 4, 3));
  }
}

TEST_P(ResourcesOf, FiveThousandShapesAreBounded) {
  const memory whole = make_memory({{5002, 4}, dt::f32, tag::ab}, eng, std::vector<float>(20008));
  expect_bounded(5000, [&](int i, const stream& queue) {
    const memory rows = whole.view({{i + 2, 4}, dt::f32, tag::ab});
    softmax_forward({eng, prop_kind::forward, algorithm::softmax_accurate, rows.get_desc(), rows.get_desc(), 1})
        .execute(queue, {{ANYDNN_ARG_SRC, rows}, {ANYDNN_ARG_DST, rows}});
  });
}

}  // namespace
}  // namespace anydnn::test
