// Compiling in the background, on a device whose compiler does what the test tells it.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "gpu/common/implementations.hpp"
#include "support/described_devices.hpp"
#include "support/support.hpp"

namespace anydnn::test {
namespace {

using namespace std::chrono_literals;

class ScriptedDevice final : public DescribedDevice {
 public:
  explicit ScriptedDevice(std::function<void()> compiling)
      : DescribedDevice(description(), list()), compiling_(std::move(compiling)) {}

 private:
  static impl::DeviceInfo description() { return {.backend = "ocl", .name = "scripted", .max_group_size = 64}; }
  static const std::vector<impl::Implementation>& list() {
    static const std::vector<impl::Implementation> only_elementwise{impl::gpu::elementwise()};
    return only_elementwise;
  }
  // The process keeps binaries by their toolchain, so each device gets one of its own.
  std::string toolchain() const override { return "scripted " + std::to_string(number_); }
  std::string compile(const std::string& /*text*/) const override {
    compiling_();
    return {};
  }

  static inline std::atomic<int> devices_made = 0;
  const int number_ = ++devices_made;
  std::function<void()> compiling_;
};

class Background : public testing::Test {
 protected:
  static engine engine_that(std::function<void()> compiles, const char* threads = "2") {
    const ScopedVariable count("ANYDNN_COMPILE_THREADS", threads);
    return engine(std::make_shared<impl::Engine>(
        engine::kind::gpu,
        std::vector<std::shared_ptr<impl::Device>>{std::make_shared<ScriptedDevice>(std::move(compiles))},
        impl::Settings::from_environment()));
  }

  // Each algorithm has a kernel of its own.
  static primitive start(const engine& eng, algorithm alg = algorithm::eltwise_tanh) {
    const memory::desc row({64}, dt::f32, tag::a);
    return eltwise_forward({eng, prop_kind::forward_inference, alg, row, row});
  }

  // Returns an engine whose first compilation has begun, and takes a while.
  engine busy_engine() {
    engine eng = engine_that(
        [this] {
          ++begun;
          std::this_thread::sleep_for(100ms);
          ++ended;
        },
        "1");
    start(eng);
    while (begun == 0) std::this_thread::yield();
    return eng;
  }

  std::atomic<int> begun = 0, ended = 0;
  ScopedVariable no_disk{"ANYDNN_CACHE_DIR", "off"};
};

TEST_F(Background, ConstructorsReturnWhileSeveralKernelsCompile) {
  std::promise<void> release;
  const engine eng = engine_that([&, gate = release.get_future().share()] {
    ++begun;
    gate.wait();
    ++ended;
  });
  const std::vector<primitive> all{start(eng), start(eng), start(eng, algorithm::eltwise_exp)};
  while (begun < 2) std::this_thread::yield();
  EXPECT_EQ(ended, 0);
  release.set_value();
  for (const primitive& each : all) each.wait_until_compiled();
  EXPECT_EQ(ended, 2);
}

TEST_F(Background, WaitingAndExecutingBothReportAFailure) {
  const engine eng = engine_that([] { throw error(anydnn_runtime_error, "the compiler crashed"); });
  const primitive broken = start(eng);
  EXPECT_TRUE(fails([&] { broken.wait_until_compiled(); }, anydnn_runtime_error, {"the compiler crashed"}));
  EXPECT_TRUE(fails([&] { broken.execute(stream(eng), {}); }, anydnn_runtime_error, {"the compiler crashed"}));
}

TEST_F(Background, WithNoThreadsTheConstructorCompiles) {
  const engine eng = engine_that([&] { ++ended; }, "0");
  start(eng);
  EXPECT_EQ(ended, 1);
  EXPECT_TRUE(fails([] { engine_that({}, "many"); }, anydnn_invalid_arguments, {"ANYDNN_COMPILE_THREADS", "0 to 256"}));
}

TEST_F(Background, AnEngineEndsAfterItsRunningJobs) {
  {
    const engine eng = busy_engine();
    start(eng, algorithm::eltwise_exp);
  }
  EXPECT_GE(ended, 1);
  EXPECT_EQ(begun, ended);
}

TEST_F(Background, AForkedChildCanUseAndEndTheEngine) {
#ifdef UNDER_TSAN
  GTEST_SKIP() << "TSan lets no child of a process with threads start one";
#endif
  engine eng = busy_engine();
  const primitive queued = start(eng, algorithm::eltwise_exp);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    for (const primitive& each : {queued, start(eng), start(eng, algorithm::eltwise_log)}) each.wait_until_compiled();
    _exit(ended == 3 ? 0 : 1);
  }
  queued.wait_until_compiled();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(ended, 2);
}

// A compiler's static object is made during its first job, so it is the first that exit destroys.
TEST_F(Background, ExitWaitsBeforeTheCompilersObjectsEnd) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_while_compiling = [&] {
    const engine eng = busy_engine();
    static const std::shared_ptr<void> late(nullptr, [this](void*) { _exit(ended == 1 ? 7 : 1); });
    std::exit(0);
  };
  EXPECT_EXIT(exit_while_compiling(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace anydnn::test
