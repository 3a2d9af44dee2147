// --pool
#include <algorithm>
#include <cmath>

#include "geometry.hpp"
#include "parallel.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using Axis = Geometry::Axis;

algorithm parse_alg(const std::string& text) {
  const size_t index = parse_choice(
      text, {"max", "avg_p", "avg_np", "pooling_max", "pooling_avg_include_padding", "pooling_avg_exclude_padding"});
  return static_cast<algorithm>(static_cast<size_t>(algorithm::pooling_max) + index % 3);
}

double lowest(DataType type) {
  if (type == DataType::f16) return -65504;
  if (type == DataType::bf16) return -0x1.fep127;
  return type == DataType::f64 ? -0x1.fffffffffffffp1023 : round_to(type, -0x1.fffffep127);  // integers saturate
}

class Pool final : public Workload {
 public:
  explicit Pool(const Case& problem)
      : tag_(problem["tag"]),
        g_(parse_geometry(problem, GeometryKind::pool)),
        prop_(parse_direction(problem["dir"]).prop),
        alg_(parse_alg(problem["alg"])) {
    inputs = {{ANYDNN_ARG_SRC, g_.dims({g_.mb, g_.ic}, &Axis::in), parse_type(field_of(problem, "dt", 0, 2)), 50}};
    dst.dims = g_.dims({g_.mb, g_.ic}, &Axis::out);
    dst.type = parse_type(field_of(problem, "dt", 1, 2));
    const auto may_be_empty = [](const Axis& a) {
      return std::max(a.pad, a.pad_right()) >= a.extent() || a.dilation >= a.in;
    };
    if (alg_ == algorithm::pooling_avg_exclude_padding && std::any_of(g_.axes.begin(), g_.axes.end(), may_be_empty)) {
      raise<Unsupported>("avg_np is not defined for windows that hold no input");
    }
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    return anydnn::pooling_forward::primitive_desc(engine, prop_, alg_, make_desc(inputs[0].dims, inputs[0].type, tag_),
                                                   make_desc(dst.dims, dst.type, "any"), g_.dims({}, &Axis::stride),
                                                   g_.dims({}, &Axis::taps), g_.dims({}, &Axis::dilation),
                                                   g_.dims({}, &Axis::pad), g_.pads_right(), attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, src = tensors.at(ANYDNN_ARG_SRC)](int64_t i) {
      const Window w = scan(src, i);
      if (alg_ == algorithm::pooling_max) return Interval(w.count == 0 ? lowest(dst.type) : w.maximum);
      const double count =
          alg_ == algorithm::pooling_avg_exclude_padding ? w.count : static_cast<double>(g_.volume(&Axis::taps));
      const double error = w.integral ? 0 : 0x1p-23 * std::sqrt(w.count) * w.magnitude;
      return binary(algorithm::binary_div, Interval(w.sum).widened(error), count);
    };
  }

  HostTensor reference_workspace(const Tensors& tensors) const override {
    HostTensor taps(dst.dims);
    parallel_each(taps.size(),
                  [&](int64_t i) { taps[i] = static_cast<float>(scan(tensors.at(ANYDNN_ARG_SRC), i).winner); });
    return taps;
  }

 private:
  struct Window {
    double count = 0, sum = 0, magnitude = 0, maximum = 0;
    int64_t winner = 0;
    bool integral = true;  // then the sum is exact
  };

  Window scan(const HostTensor& src, int64_t i) const {
    const int64_t outputs = g_.volume(&Axis::out);
    Window w;
    for (int64_t tap = 0; tap < g_.volume(&Axis::taps); ++tap) {
      const int64_t pixel = g_.input_pixel(i % outputs, tap);
      if (pixel < 0) continue;
      const double value = src[i / outputs * g_.volume(&Axis::in) + pixel];
      if (w.count++ == 0 || value > w.maximum || (std::isnan(value) && !std::isnan(w.maximum))) {
        w.maximum = value;
        w.winner = tap;
      }
      w.sum += value;
      w.magnitude += std::fabs(value);
      w.integral = w.integral && value == std::rint(value) && w.magnitude < 0x1p24;
    }
    return w;
  }

  std::string tag_;
  Geometry g_;
  anydnn::prop_kind prop_;
  algorithm alg_;
};

}  // namespace

Driver pool_driver() {
  return {"pool",
          {direction_option("FWD_D"),
           types_option("dt"),
           {"tag", "abx"},
           {"alg", "max", parse_alg},
           integer_option("mb", "0")},
          make_workload<Pool>};
}

}  // namespace bench
