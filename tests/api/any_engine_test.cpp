// engine::kind::any: one ranking over all backends, and the transfers between them.
#include <cmath>
#include <thread>

#include "support/support.hpp"

#ifdef ANYDNN_WITH_OCL
#include "cpu/runtime/device.hpp"
#include "ocl/devices.hpp"
#endif

namespace anydnn::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

TEST(AnyEngine, FallsBackOnTheCpu) {
  const ScopedVariable backend("ANYDNN_BACKEND", "cpu");
  const engine any(engine::kind::any, 0);
  const auto descriptor = describe_conv(any, {});
  const auto args = conv_arguments(descriptor);
  primitive(descriptor).execute(stream(any), args);
  EXPECT_THAT(descriptor.impl_info_str(), StartsWith("cpu:"));
  EXPECT_EQ(values_of(args.at(ANYDNN_ARG_DST)), expected_conv({}));
}

#ifdef ANYDNN_WITH_OCL

// Three layers that can follow one another: one for the tensor cores, one for Winograd, and one that only the CPU can
// do.
struct Layers {
  Layers(memory::dim batch, memory::dim channels, memory::dim size)
      : half{.batch = batch, .ic = channels, .size = size, .oc = channels, .type = dt::f16},
        winograd{.batch = batch, .ic = channels, .size = size, .oc = channels, .alg = algorithm::convolution_winograd},
        precise{.batch = batch, .ic = channels, .size = size, .oc = 2, .type = dt::f64} {}

  std::vector<ConvShape> all() const { return {half, winograd, precise}; }

  ConvShape half, winograd, precise;
};

// Large enough for Winograd on the GPU to earn its transfers.
Layers large_layers() { return {32, 512, 28}; }

#ifdef ANYDNN_WITH_CUDA

engine machine_with_an_h100() {
  const impl::Settings settings = impl::Settings::from_environment();
  impl::DeviceInfo host = impl::cpu::backend().open(0, impl::Opening::now, settings)->info();
  host.f32_rate = 800e3;
  host.bandwidth = 100e3;
  host.compute_units = 16;
  return engine_of(engine::kind::any, {described(kH100), described(kH100ThroughOpenCl),
                                       std::make_shared<DescribedDevice>(host, impl::cpu::implementations())});
}

TEST(AnyEngine, ChoosesAmongAllThreeBackendsOfAnH100Machine) {
  const engine any = machine_with_an_h100();
  EXPECT_THAT(describe_conv(any, large_layers().half).impl_info_str(), StartsWith("cuda:wgmma"));
  EXPECT_THAT(describe_conv(any, large_layers().winograd).impl_info_str(), StartsWith("cuda:winograd"));
  EXPECT_THAT(describe_conv(any, large_layers().precise).impl_info_str(), StartsWith("cpu:ref"));
}

TEST(AnyEngine, ChargesTransfersToCandidatesAwayFromHome) {
  ConvShape shape = large_layers().winograd;
  shape.alg = algorithm::convolution_auto;
  const auto at_home = describe_conv(engine_of(engine::kind::gpu, {described(kH100ThroughOpenCl)}), shape);
  const auto away = describe_conv(machine_with_an_h100(), shape);
  EXPECT_THAT(at_home.impl_info_str(), StartsWith("ocl:winograd"));
  EXPECT_THAT(away.impl_info_str(), StartsWith("cuda:"));

  const std::vector<candidate> all = away.candidates();
  const auto same = std::find_if(all.begin(), all.end(), [&](auto& c) { return c.name == at_home.impl_info_str(); });
  ASSERT_NE(same, all.end());
  const auto bytes = static_cast<double>(away.src_desc().get_size() + away.dst_desc().get_size());
  EXPECT_GT(same->score_us - at_home.candidates()[0].score_us, bytes / 64e3);  // no quicker than PCIe 5
}

TEST(AnyEngine, TheEnvironmentOverridesTheScores) {
  const ScopedVariable preferred("ANYDNN_IMPL", "ocl:");
  const auto descriptor = describe_conv(machine_with_an_h100(), large_layers().half);
  EXPECT_THAT(descriptor.impl_info_str(), StartsWith("ocl:conv_tiled"));
  EXPECT_FALSE(descriptor.is_impl_optimal());
}

#endif

class AnyEngineRun : public OnOpenCl {
 protected:
  // Feeds each layer's result to the next through a reorder, and notes who computed it.
  static std::vector<float> run_chain(const engine& owner, const std::vector<ConvShape>& layers,
                                      std::vector<std::string>& names) {
    stream queue(owner);
    memory last;
    for (const ConvShape& layer : layers) {
      const auto descriptor = describe_conv(owner, layer);
      auto args = conv_arguments(descriptor);
      if (last) reorder(last, args.at(ANYDNN_ARG_SRC)).execute(queue, last, args.at(ANYDNN_ARG_SRC));
      primitive(descriptor).execute(queue, args);
      names.emplace_back(descriptor.impl_info_str());
      last = args.at(ANYDNN_ARG_DST);
    }
    queue.wait();
    return values_of(last);
  }

  // Checks the first image against the CPU in f64, and gives the names of the implementations.
  static std::vector<std::string> check_chain(const engine& owner, std::vector<ConvShape> layers) {
    std::vector<std::string> names;
    std::vector<float> got = run_chain(owner, layers, names);
    for (ConvShape& layer : layers)
      layer = {.batch = 1, .ic = layer.ic, .size = layer.size, .oc = layer.oc, .type = dt::f64};
    std::vector<std::string> references;
    const std::vector<float> expected = run_chain(engine(engine::kind::cpu, 0), layers, references);
    float largest = 0;
    for (const float value : expected) largest = std::max(largest, std::fabs(value));
    got.resize(expected.size());
    EXPECT_THAT(got, testing::Pointwise(testing::FloatNear(1e-3F * largest), expected));
    return names;
  }
};

TEST_F(AnyEngineRun, ChainsLayersOnOpenClAndTheCpu) {
  const ScopedVariable backends("ANYDNN_BACKEND", "ocl,cpu");
  const ScopedVariable preferred("ANYDNN_IMPL", "ocl:");  // by their scores, the CPU would get layers this small
  EXPECT_THAT(check_chain(engine(engine::kind::any, 0), Layers(2, 16, 8).all()),
              ElementsAre(StartsWith("ocl:conv"), StartsWith("ocl:winograd"), StartsWith("cpu:ref")));
}

TEST_F(AnyEngineRun, ChainsLayersOnCudaAndTheCpuByTheirScores) {
  const ScopedVariable backends("ANYDNN_BACKEND", nullptr);
  for (const backend_report& report : list_backends()) {
    if (report.devices.empty()) GTEST_SKIP() << report.backend << ": " << report.absence;
  }
  if (std::thread::hardware_concurrency() > 32) GTEST_SKIP() << "this many cores may rightly win the Winograd layer";
  EXPECT_THAT(check_chain(engine(engine::kind::any, 0), large_layers().all()),
              ElementsAre(StartsWith("cuda:"), StartsWith("cuda:winograd"), StartsWith("cpu:ref")));
}

TEST_F(AnyEngineRun, ResultsReachBorrowedHostPointers) {
  const engine any(engine::kind::any, 0);
  const ConvShape shape{.layout = tag::nchw};
  const auto descriptor = describe_conv(any, shape);
  auto args = conv_arguments(descriptor);
  std::vector<float> src = values_of(args.at(ANYDNN_ARG_SRC));
  std::vector<float> dst(descriptor.dst_desc().get_size() / sizeof(float));
  args[ANYDNN_ARG_SRC] = memory(descriptor.src_desc(), any, src.data());
  args[ANYDNN_ARG_DST] = memory(descriptor.dst_desc(), any, dst.data());
  stream queue(any);
  primitive(descriptor).execute(queue, args);
  queue.wait();
  EXPECT_THAT(descriptor.impl_info_str(), StartsWith("ocl:"));
  EXPECT_EQ(dst, expected_conv(shape));
}

TEST_F(AnyEngineRun, TheEnvironmentNamesTheDevice) {
  {
    const ScopedVariable device("ANYDNN_DEVICE", gpu.get_device_name().substr(1).c_str());
    EXPECT_EQ(engine(engine::kind::any, 0).get_device_name(), gpu.get_device_name());
  }
  const ScopedVariable device("ANYDNN_DEVICE", "no such device");
  EXPECT_TRUE(
      fails([] { engine(engine::kind::any, 0); }, anydnn_invalid_arguments, {"ANYDNN_DEVICE", gpu.get_device_name()}));
}

#endif

}  // namespace
}  // namespace anydnn::test
