// Scoring, the scratchpad and the primitive cache, on a made-up device with made-up implementations.
#include <atomic>
#include <cstring>
#include <thread>

#include "common/core/implementation.hpp"
#include "common/problems/elementwise.hpp"
#include "common/runtime/engine.hpp"
#include "support/support.hpp"

namespace anydnn::test {
namespace {

std::atomic<int> plans;
std::atomic<int> builds;

// Takes kUs, or declines if that is 0. It fills the two slots that it books, and writes kUs to dst.
template <int kUs, int kScratch = 0, bool kNeedsAlignment = false>
struct Fake {
  using Problem = impl::ElementwiseProblem;
  using Plan = std::array<impl::Slot, 2>;

  static impl::Answer<Plan> plan(Problem& p, const impl::DeviceInfo& /*device*/) {
    ++plans;
    if (kUs == 0 || p.dst.type != dt::f32) return impl::decline("dst is {}", p.dst.type);
    if (kNeedsAlignment && !p.aligned) return impl::decline("it needs alignment");
    impl::ScratchLedger ledger;
    const Plan slots{ledger.book<char>(kScratch), ledger.book<char>(kScratch)};
    return impl::Offer<Plan>{slots, kUs, ledger, {}, kNeedsAlignment};
  }
  Fake(const Problem& /*problem*/, const Plan& chosen, impl::Device& /*device*/) : slots(chosen) { ++builds; }

  void run(const impl::Args& args, impl::Queue& /*queue*/) const {
    for (size_t i = 0; kScratch > 0 && i < slots.size(); ++i) {
      EXPECT_EQ(reinterpret_cast<uintptr_t>(args[slots[i]].as()) % 256, 0U);
      std::memset(args[slots[i]].as(), 1, kScratch);
    }
    *args[ANYDNN_ARG_DST].as<float>() = kUs;
  }
  Plan slots;
};

class FakeDevice final : public impl::Device {
 public:
  FakeDevice() : Device({.backend = "cpu", .name = "made up"}) {}
  const std::vector<impl::Implementation>& implementations() const override {
    static const std::vector list{impl::describe<Fake<1>>("ref").as_reference(), impl::describe<Fake<30>>("slow"),
                                  impl::describe<Fake<0>>("never"), impl::describe<Fake<10, 1000, true>>("fast"),
                                  impl::describe<Fake<20, 5000>>("greedy")};
    return list;
  }
  const void* address_space() const override { return this; }
  impl::Storage allocate(int64_t bytes) override {
    ++allocations;
    return host().allocate(bytes);
  }
  void read(impl::Buffer from, void* to, int64_t bytes) override { host().read(from, to, bytes); }
  void write(impl::Buffer to, const void* from, const impl::Footprint& footprint) override {
    footprint.copy(to.as(), from);
  }
  void zero(impl::Buffer to, int64_t bytes) override { std::memset(to.as(), 0, bytes); }
  std::unique_ptr<impl::Queue> make_queue() override { return std::make_unique<Immediate>(*this); }

  int allocations = 0;

 private:
  struct Immediate final : impl::Queue {
    using Queue::Queue;
    void wait() override {}
  };
  impl::Device& host() const { return cpu_.object()->home(); }
  engine cpu_{engine::kind::cpu, 0};
};

class Selection : public testing::Test {
 protected:
  Selection() { plans = builds = 0; }

  engine make_engine() {
    return engine(std::make_shared<impl::Engine>(engine::kind::gpu, std::vector<std::shared_ptr<impl::Device>>{device},
                                                 impl::Settings::from_environment()));
  }
  eltwise_forward::primitive_desc describe(float alpha = 0, dt type = dt::f32) {
    const memory::desc tensor({4}, type, tag::x);
    return {eng, prop_kind::forward, algorithm::eltwise_relu, tensor, tensor, alpha, attr};
  }
  // The score of the implementation that ran.
  float run(const primitive_desc& descriptor, size_t offset = 0, const memory& scratchpad = {}) {
    const memory tensor = arena.view(descriptor.dst_desc(), offset);
    primitive(descriptor)
        .execute(queue, {{ANYDNN_ARG_SRC, tensor}, {ANYDNN_ARG_DST, tensor}, {ANYDNN_ARG_SCRATCHPAD, scratchpad}});
    return *static_cast<float*>(tensor.get_data_handle());
  }

  std::shared_ptr<FakeDevice> device = std::make_shared<FakeDevice>();
  engine eng = make_engine();
  stream queue{eng};
  memory arena{{{64}, dt::u8, tag::x}, eng};
  primitive_attr attr;
};

TEST_F(Selection, LowestScoreWinsAndReferencesComeLast) {
  auto descriptor = describe();
  for (const auto& [name, us] : {std::pair("cpu:fast", 10), {"cpu:greedy", 20}, {"cpu:slow", 30}, {"cpu:ref", 1}}) {
    EXPECT_STREQ(descriptor.impl_info_str(), name);
    EXPECT_EQ(descriptor.is_impl_optimal(), us == 10);
    EXPECT_EQ(run(descriptor), us);
    EXPECT_EQ(descriptor.next_impl(), us != 1);
  }
  EXPECT_STREQ(descriptor.impl_info_str(), "cpu:ref");
}

TEST_F(Selection, CandidatesListScoresAndReasonsAndCompileNothing) {
  const std::vector<candidate> all = describe().candidates();
  ASSERT_EQ(all.size(), 5U);
  EXPECT_THAT(all[0], testing::FieldsAre("cpu:fast", 10, 1024 + 1000 + 256, ""));
  EXPECT_THAT(all[4], testing::FieldsAre("cpu:never", 0, 0, "dst is f32"));
  EXPECT_EQ(builds, 0);
}

TEST_F(Selection, NothingTakingItGivesEveryReason) {
  EXPECT_TRUE(fails([&] { describe(0, dt::f16); }, anydnn_unimplemented,
                    {"eltwise_relu", "cpu:fast: dst is f16", "cpu:ref: dst is f16", "cpu:never"}));
}

TEST_F(Selection, VariablePrefersWithoutChangingTheVerdict) {
  const ScopedVariable preferred("ANYDNN_IMPL", " REF ");
  eng = make_engine();
  EXPECT_STREQ(describe().impl_info_str(), "cpu:ref");
  EXPECT_FALSE(describe().is_impl_optimal());
}

TEST_F(Selection, ScratchpadLimitIsObeyed) {
  attr.set_scratchpad_limit(100);
  EXPECT_STREQ(describe().impl_info_str(), "cpu:slow");
  EXPECT_THAT(describe().candidates().back().reason, testing::HasSubstr("the limit is 100"));
}

TEST_F(Selection, LibraryScratchpadIsAllocatedOnce) {
  run(describe());
  const int warm = device->allocations;
  for (int i = 0; i < 10; ++i) run(describe());
  EXPECT_EQ(device->allocations, warm);
}

TEST_F(Selection, UserScratchpadIsCheckedAndMayStartAnywhere) {
  attr.set_scratchpad_mode(scratchpad_mode::user);
  const memory::desc needed = describe().scratchpad_desc();
  const auto bytes = static_cast<memory::dim>(needed.get_size());
  EXPECT_TRUE(fails([&] { run(describe()); }, anydnn_invalid_arguments, {"ANYDNN_ARG_SCRATCHPAD is missing"}));
  EXPECT_TRUE(fails(
      [&] {
        run(describe(), 0, memory({{bytes - 1}, dt::u8, tag::x}, eng));
      },
      anydnn_invalid_arguments, {"needs 2280"}));

  std::vector<char> room(bytes + 512);
  const size_t start = 257 - reinterpret_cast<uintptr_t>(room.data()) % 256;
  const int before = device->allocations;
  EXPECT_EQ(run(describe(), 0, memory(needed, eng, &room[start])), 10);
  EXPECT_EQ(std::count(&room[start], &room[start + bytes], 1), 2000);
  EXPECT_EQ(device->allocations, before);
}

TEST_F(Selection, PointersOffAlignmentFallBackWithinTheScratchpad) {
  EXPECT_EQ(run(describe(), 4), 20);
  EXPECT_EQ(run(describe(), 16), 10);
  attr.set_scratchpad_mode(scratchpad_mode::user);
  EXPECT_EQ(run(describe(), 4, memory(describe().scratchpad_desc(), eng)), 30);
  EXPECT_TRUE(fails([&] { run(describe(), 2); }, anydnn_invalid_arguments, {"4-byte elements"}));
}

TEST_F(Selection, OtherEnginesAreRefused) {
  const engine cpu(engine::kind::cpu, 0);
  const memory foreign(describe().dst_desc(), cpu);
  const std::unordered_map<int, memory> args{{ANYDNN_ARG_SRC, arena.view(foreign.get_desc())},
                                             {ANYDNN_ARG_DST, foreign}};
  EXPECT_TRUE(fails([&] { primitive(describe()).execute(queue, args); }, anydnn_invalid_arguments,
                    {"ANYDNN_ARG_DST is on the wrong engine", "made up"}));
  EXPECT_TRUE(fails([&] { primitive(describe()).execute(stream(cpu), args); }, anydnn_invalid_arguments, {"stream"}));
}

TEST_F(Selection, ManyThreadsPlanAndBuildOnce) {
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) thread = std::jthread([&] { primitive(describe()).wait_until_compiled(); });
  threads.clear();
  EXPECT_EQ(plans, 5);
  EXPECT_EQ(builds, 1);
}

TEST_F(Selection, CacheDropsTheLeastRecentlyUsed) {
  const int capacity = get_primitive_cache_capacity();
  set_primitive_cache_capacity(2);
  const auto evicted = describe(9);
  for (const float alpha : {1, 2, 1, 3, 1}) describe(alpha);
  EXPECT_EQ(plans, 4 * 5);
  describe(2);
  EXPECT_EQ(plans, 5 * 5);
  EXPECT_EQ(run(evicted), 10);
  set_primitive_cache_capacity(capacity);
}

}  // namespace
}  // namespace anydnn::test
