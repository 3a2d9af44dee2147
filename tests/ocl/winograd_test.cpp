// Winograd: what it accepts, what it chooses, its transformed weights and its error. inputs/ocl/winograd has the sweep.
#include <cmath>
#include <random>

#include "ocl/devices.hpp"

namespace anydnn::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr algorithm kWinograd = algorithm::convolution_winograd;

engine h100() { return engine_of(engine::kind::gpu, {described(kH100ThroughOpenCl)}); }

std::string choice(const engine& owner, const ConvShape& shape) { return describe_conv(owner, shape).impl_info_str(); }

primitive_attr users_scratchpad() {
  primitive_attr attr;
  attr.set_scratchpad_mode(scratchpad_mode::user);
  return attr;
}

TEST(WinogradPlan, ExplainsWhyAShapeDoesNotAllowIt) {
  const auto refuses = [](ConvShape shape, const std::string& reason) {
    shape.alg = kWinograd;
    return fails([&] { describe_conv(h100(), shape); }, anydnn_unimplemented, {reason});
  };
  EXPECT_TRUE(refuses({.kernel = 5}, "the filter is 5x5; it needs 3x3"));
  EXPECT_TRUE(refuses({.stride = 2}, "the strides are 2x2"));
  EXPECT_TRUE(refuses({.pad = 3}, "the left padding is 3x3"));
  EXPECT_TRUE(refuses({.type = dt::s8}, "src is s8"));
}

TEST(WinogradPlan, ChoosesTheFormAndTheTileFromTheShape) {
  const auto layer = [](memory::dim channels, memory::dim size) {
    return choice(h100(), {.batch = 32, .ic = channels, .size = size, .oc = channels, .alg = kWinograd});
  };
  EXPECT_THAT(layer(64, 224), StartsWith("ocl:winograd_fused:m4"));
  EXPECT_THAT(layer(256, 56), StartsWith("ocl:winograd_nonfused:m6"));
  EXPECT_THAT(layer(512, 14), StartsWith("ocl:winograd_nonfused:m5"));
  EXPECT_THAT(layer(512, 7), StartsWith("ocl:winograd_nonfused:m4"));
  EXPECT_THAT(layer(512, 2), HasSubstr(":m2"));
}

TEST(WinogradPlan, AutoTakesItOnlyWhereItPaysAndDirectNever) {
  ConvShape shape{.batch = 32, .ic = 256, .size = 28, .oc = 256, .alg = algorithm::convolution_auto};
  EXPECT_EQ(describe_conv(h100(), shape).get_algorithm(), kWinograd);
  shape.alg = algorithm::convolution_direct;
  EXPECT_THAT(choice(h100(), shape), StartsWith("ocl:conv_tiled"));
  const ConvShape thin{.batch = 32, .ic = 3, .size = 56, .oc = 8, .alg = algorithm::convolution_auto};
  EXPECT_EQ(describe_conv(h100(), thin).get_algorithm(), algorithm::convolution_direct);
}

TEST(WinogradPlan, StaysWithin256MegabytesOrTheCallersLimit) {
  const ConvShape large{.batch = 64, .ic = 256, .size = 112, .oc = 256, .alg = kWinograd};
  for (const candidate& c : describe_conv(h100(), large).candidates()) EXPECT_LE(c.scratchpad_bytes, 256'000'000);
  const ScopedVariable form("ANYDNN_IMPL", "nonfused");
  for (const size_t limit : {size_t{8} << 20, size_t{1} << 30}) {
    primitive_attr attr = users_scratchpad();
    attr.set_scratchpad_limit(limit);
    EXPECT_THAT(describe_conv(h100(), large, attr).scratchpad_desc().get_size(),
                testing::AllOf(testing::Le(limit), testing::Gt(limit / 2)));
  }
}

// Pointers off alignment are planned for again, within the scratchpad that the user has brought.
TEST(WinogradPlan, EachPlanFitsALimitOfItsOwnSize) {
  const memory::desc src({1, 3, 11, 8}, dt::f32, tag::nchw);
  const memory::desc weights({128, 3, 3, 3}, dt::f32, tag::any);
  const memory::desc dst({1, 128, 11, 8}, dt::f32, tag::nchw);
  const auto candidates = [&](bool is_backward, size_t limit) {
    primitive_attr attr;
    attr.set_scratchpad_limit(limit);
    const convolution_forward::primitive_desc forward(h100(), prop_kind::forward_training, kWinograd, src, weights, dst,
                                                      {1, 1}, {1, 1}, {1, 1}, attr);
    if (!is_backward) return forward.candidates();
    return convolution_backward_data::primitive_desc(h100(), kWinograd, src, weights, dst, {1, 1}, {1, 1}, {1, 1},
                                                     forward, attr)
        .candidates();
  };
  for (const bool is_backward : {false, true}) {
    int checked = 0;
    for (const candidate& c : candidates(is_backward, SIZE_MAX)) {
      if (!c.reason.empty() || c.name.find("nonfused") == std::string::npos) continue;
      EXPECT_THAT(candidates(is_backward, c.scratchpad_bytes),
                  testing::Contains(
                      testing::AllOf(testing::Field(&candidate::name, c.name), testing::Field(&candidate::reason, ""))))
          << c.name;
      ++checked;
    }
    EXPECT_GT(checked, 0);
  }
}

TEST(WinogradPlan, LargeTilesAreNotOfferedWhereTheirErrorWouldPassTheBound) {
  for (const candidate& c : describe_conv(h100(), {.ic = 1024, .alg = kWinograd}).candidates()) {
    if (c.name.find(":m6") == std::string::npos) continue;
    EXPECT_THAT(c.reason, HasSubstr("1024 channels"));
  }
}

TEST(WinogradPlan, ASmallDeviceGetsOnlyWhatFitsIt) {
  const engine small =
      engine_of(engine::kind::gpu, {described({"small", impl::ocl::Maker::other, 0, 4, 800, 0, 16 << 10, 64})});
  const auto descriptor = describe_conv(small, {.ic = 64, .size = 28, .oc = 128, .alg = algorithm::convolution_auto});
  EXPECT_THAT(descriptor.impl_info_str(), HasSubstr("nonfused"));
  for (const candidate& c : descriptor.candidates()) {
    EXPECT_THAT(c.name, Not(HasSubstr("128x")));
    if (c.name.find("_fused") == std::string::npos) continue;
    EXPECT_THAT(c.reason, HasSubstr("64 threads with 16384 bytes"));
  }
}

TEST(WinogradPlan, TransformedWeightsAreOpaqueAndNeedNoScratchpad) {
  const ScopedVariable form("ANYDNN_IMPL", "winograd_fused:m4");
  const auto ahead = describe_conv(h100(), {.alg = kWinograd}, users_scratchpad());
  const memory::desc weights = ahead.weights_desc();
  EXPECT_EQ(weights.get_format_kind(), memory::format_kind::opaque);
  EXPECT_EQ(weights.get_dims(), (memory::dims{8, 8, 3, 3}));
  EXPECT_NE(weights, memory::desc({8, 8, 3, 3}, dt::f32, tag::oihw));
  EXPECT_EQ(ahead.scratchpad_desc().get_size(), 0);
  EXPECT_GE(describe_conv(h100(), {.weights_layout = tag::oihw, .alg = kWinograd}, users_scratchpad())
                .scratchpad_desc()
                .get_size(),
            weights.get_size());

  EXPECT_TRUE(fails([&] { weights.reshape({64, 9}); }, anydnn_invalid_arguments, {"reshape", "opaque"}));
  const engine cpu(engine::kind::cpu, 0);
  EXPECT_TRUE(fails(
      [&] {
        reorder::primitive_desc(cpu, {{8, 8, 3, 3}, dt::f32, tag::oihw}, cpu, weights);
      },
      anydnn_unimplemented, {"opaque", "does not know"}));
}

using WinogradRun = OnOpenCl;

TEST_F(WinogradRun, WeightsComeBackFromTheTransformAndFromACopyOfIt) {
  for (const char* name : {"nonfused:m5", "nonfused:m6"}) {
    const ScopedVariable form("ANYDNN_IMPL", name);
    const engine owner(engine::kind::gpu, 0);
    const memory::desc opaque = describe_conv(owner, {.ic = 5, .oc = 7, .alg = kWinograd}).weights_desc();
    const std::vector<float> values = pattern(opaque);
    const memory transformed = make_memory(opaque, owner, values);
    const memory copy(opaque, owner);
    reorder(transformed, copy).execute(stream(owner), transformed, copy);
    EXPECT_THAT(values_of(copy), testing::Pointwise(testing::FloatNear(1e-5), values)) << name;
  }
}

struct ErrorCase {
  const char* form;
  dt type;
  double bound;

  friend void PrintTo(const ErrorCase& each, std::ostream* out) { *out << each.form << "_" << to_string(each.type); }
};

class WinogradError : public OnOpenCl, public testing::WithParamInterface<ErrorCase> {
 protected:
  // On normally distributed values. The error of f16 thus includes their rounding.
  static std::vector<float> convolve(const engine& owner, const ConvShape& shape) {
    const auto descriptor = describe_conv(owner, shape);
    auto args = conv_arguments(descriptor);
    std::mt19937 random(1);
    for (const int arg : {ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS}) {
      std::vector<float> values = pattern(descriptor.arg_desc(arg));
      for (float& value : values) value = std::normal_distribution<float>()(random);
      args[arg] = make_memory(descriptor.arg_desc(arg), owner, values);
    }
    primitive(descriptor).execute(stream(owner), args);
    return values_of(args.at(ANYDNN_ARG_DST));
  }
};

// 384 channels are the most that F(6, 3) takes in f32.
TEST_P(WinogradError, IsWithinItsBoundInTheL2Norm) {
  ConvShape shape{.batch = 1, .ic = 384, .size = 12, .oc = 32, .type = dt::f64};
  const std::vector<float> exact = convolve(engine(engine::kind::cpu, 0), shape);
  const ScopedVariable form("ANYDNN_IMPL", GetParam().form);
  shape.type = GetParam().type;
  shape.alg = kWinograd;
  const std::vector<float> got = convolve(engine(engine::kind::gpu, 0), shape);
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(got[i] - exact[i], 2);
    size += std::pow(exact[i], 2);
  }
  RecordProperty("error", fmt::format("{:.2g}", std::sqrt(error / size)));
  EXPECT_LE(std::sqrt(error / size), GetParam().bound);
}

INSTANTIATE_TEST_SUITE_P(EachTile, WinogradError,
                         testing::Values(ErrorCase{"winograd_fused:m2", dt::f32, 1e-6},
                                         ErrorCase{"winograd_fused:m4", dt::f32, 3e-6},
                                         ErrorCase{"winograd_nonfused:m5", dt::f32, 6e-6},
                                         ErrorCase{"winograd_nonfused:m6", dt::f32, 1e-5},
                                         ErrorCase{"winograd_nonfused:m6", dt::f16, 5e-4}));

}  // namespace
}  // namespace anydnn::test
