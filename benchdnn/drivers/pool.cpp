// --pool
#include <algorithm>
#include <cmath>

#include "check/parallel.hpp"
#include "drivers/geometry.hpp"
#include "run/workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using Axis = Geometry::Axis;

algorithm parse_alg(const std::string& text) {
  const size_t index = parse_choice(
      text, {"max", "avg_p", "avg_np", "pooling_max", "pooling_avg_include_padding", "pooling_avg_exclude_padding"});
  using enum algorithm;
  return std::array{pooling_max, pooling_avg_include_padding, pooling_avg_exclude_padding}[index % 3];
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
        direction_(parse_direction(problem["dir"])),
        alg_(parse_alg(problem["alg"])) {
    src_ = {ANYDNN_ARG_SRC, g_.dims({g_.mb, g_.ic}, &Axis::in), parse_type(field_of(problem, "dt", 0, 2)), 50};
    pooled_ = {ANYDNN_ARG_SRC, g_.dims({g_.mb, g_.ic}, &Axis::out), parse_type(field_of(problem, "dt", 1, 2))};
    inputs = {direction_.is_forward() ? src_ : pooled_};
    const Input& result = direction_.is_forward() ? pooled_ : src_;
    dst = {ANYDNN_ARG_DST, result.dims, result.type};
    if (reads_workspace()) inputs.push_back({ANYDNN_ARG_WORKSPACE, pooled_.dims, DataType::s32});
    const auto may_be_empty = [](const Axis& a) {
      return std::max(a.pad, a.pad_right()) >= a.extent() || a.dilation >= a.in;
    };
    if (alg_ == algorithm::pooling_avg_exclude_padding && std::any_of(g_.axes.begin(), g_.axes.end(), may_be_empty)) {
      raise<Unsupported>("avg_np is not defined for windows that hold no input");
    }
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const anydnn::memory::desc from = make_desc(src_.dims, src_.type, tag_);
    const anydnn::memory::desc to = make_desc(pooled_.dims, pooled_.type, "any");
    const Dims strides = g_.dims({}, &Axis::stride);
    const Dims kernel = g_.dims({}, &Axis::taps);
    const Dims dilation = g_.dims({}, &Axis::dilation);
    const Dims left = g_.dims({}, &Axis::pad);
    const auto forward = [&](anydnn::prop_kind prop, const anydnn::primitive_attr& own) {
      return anydnn::pooling_forward::primitive_desc(engine, prop, alg_, from, to, strides, kernel, dilation, left,
                                                     g_.pads_right(), own);
    };
    if (direction_.is_forward()) return forward(direction_.prop, attr);
    return anydnn::pooling_backward::primitive_desc(engine, alg_, from, to, strides, kernel, dilation, left,
                                                    g_.pads_right(), forward(anydnn::prop_kind::forward_training, {}),
                                                    attr);
  }

  int library_arg(int arg) const override {
    if (direction_.is_forward()) return arg;
    return arg == ANYDNN_ARG_SRC ? ANYDNN_ARG_DIFF_DST : arg == ANYDNN_ARG_DST ? ANYDNN_ARG_DIFF_SRC : arg;
  }

  void complete_inputs(Tensors& tensors) const override {
    if (reads_workspace()) tensors[ANYDNN_ARG_WORKSPACE] = winners(fill(src_, Fill::integers, 0));
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    if (!direction_.is_forward()) return backward(tensors);
    return [this, src = tensors.at(ANYDNN_ARG_SRC)](int64_t i) {
      const Window w = scan(src, i);
      if (alg_ == algorithm::pooling_max) return Interval(w.count == 0 ? lowest(dst.type) : w.maximum);
      const double count =
          alg_ == algorithm::pooling_avg_exclude_padding ? w.count : static_cast<double>(g_.volume(&Axis::taps));
      const double error = w.integral ? 0 : 0x1p-23 * std::sqrt(w.count) * w.magnitude;
      return binary(algorithm::binary_div, Interval(w.sum).widened(error), count);
    };
  }

  HostTensor reference_workspace(const Tensors& tensors) const override { return winners(tensors.at(ANYDNN_ARG_SRC)); }

 private:
  bool reads_workspace() const { return !direction_.is_forward() && alg_ == algorithm::pooling_max; }

  HostTensor winners(const HostTensor& src) const {
    HostTensor taps(pooled_.dims);
    parallel_each(taps.size(), [&](int64_t i) { taps[i] = static_cast<float>(scan(src, i).winner); });
    return taps;
  }

  Results backward(const Tensors& tensors) const {
    const int64_t taps = g_.volume(&Axis::taps);
    std::vector<double> divisors(g_.volume(&Axis::out), static_cast<double>(taps));
    for (int64_t i = 0; i < std::ssize(divisors) * taps && alg_ == algorithm::pooling_avg_exclude_padding; ++i) {
      if (g_.input_pixel(i / taps, i % taps) < 0) --divisors[i / taps];
    }
    const HostTensor workspace = reads_workspace() ? tensors.at(ANYDNN_ARG_WORKSPACE) : HostTensor();
    return [=, this, diff_dst = tensors.at(ANYDNN_ARG_SRC)](int64_t i) {
      const int64_t pixels = g_.volume(&Axis::in);
      Window w;
      for (const auto& [output, tap] : g_.readers_of(i % pixels)) {
        const int64_t at = i / pixels * std::ssize(divisors) + output;
        if (reads_workspace() && workspace[at] != static_cast<float>(tap)) continue;
        w.add(reads_workspace() ? diff_dst[at] : diff_dst[at] / divisors[output]);
      }
      return Interval(w.sum).widened(
          reads_workspace() && w.integral ? 0 : 0x1p-23 * (3 + std::sqrt(w.count)) * w.magnitude);
    };
  }

  struct Window {
    double count = 0, sum = 0, magnitude = 0, maximum = 0;
    int64_t winner = 0;
    bool integral = true;  // then the sum is exact

    void add(double value) {
      ++count;
      sum += value;
      magnitude += std::fabs(value);
      integral = integral && value == std::rint(value) && magnitude < 0x1p24;
    }
  };

  Window scan(const HostTensor& src, int64_t i) const {
    const int64_t outputs = g_.volume(&Axis::out);
    Window w;
    for (int64_t tap = 0; tap < g_.volume(&Axis::taps); ++tap) {
      const int64_t pixel = g_.input_pixel(i % outputs, tap);
      if (pixel < 0) continue;
      const double value = src[i / outputs * g_.volume(&Axis::in) + pixel];
      if (w.count == 0 || value > w.maximum || (std::isnan(value) && !std::isnan(w.maximum))) {
        w.maximum = value;
        w.winner = tap;
      }
      w.add(value);
    }
    return w;
  }

  std::string tag_;
  Geometry g_;
  Direction direction_;
  algorithm alg_;
  Input src_, pooled_;  // as in the forward pass
};

}  // namespace

Driver pool_driver() {
  return {"pool",
          {direction_option("FWD_D"),
           types_option("dt"),
           tags_option("tag", "abx"),
           {"alg", "max", parse_alg},
           integer_option("mb", "0")},
          make_workload<Pool>};
}

}  // namespace bench
