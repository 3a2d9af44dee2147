// --conv and --ip
#include <algorithm>
#include <cmath>

#include "cpu/conv_peer.hpp"
#include "cuda/cudnn_conv.hpp"
#include "ocl/conv_peer.hpp"
#include "reference_conv.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using anydnn::memory;
using Axis = Geometry::Axis;

algorithm parse_alg(const std::string& text) {
  constexpr std::array kAlgorithms{algorithm::convolution_direct, algorithm::convolution_winograd,
                                   algorithm::convolution_auto};
  return kAlgorithms.at(
      parse_choice(text, {"direct", "wino", "auto", "convolution_direct", "convolution_winograd", "convolution_auto"}) %
      3);
}

// From a sample of the finite values, which is all of them in a small tensor.
struct Statistics {
  explicit Statistics(const HostTensor& tensor) {
    const int64_t step = tensor.size() >> 20 | 1;
    double squares = 0;
    double count = 0;
    for (int64_t i = 0; i < tensor.size(); i += step) {
      const double value = std::isfinite(tensor[i]) ? tensor[i] : 0;
      squares += value * value;
      largest = std::max(largest, std::fabs(value));
      integral = integral && value == std::rint(value);
      ++count;
    }
    rms = std::sqrt(squares / std::max(count, 1.));
  }
  double rms = 0;
  double largest = 0;
  bool integral = true;
};

class Conv final : public Workload {
 public:
  Conv(const Case& problem, GeometryKind kind)
      : problem_(problem),
        forward_(parse_geometry(problem, kind)),
        g_(forward_),
        is_ip_(kind == GeometryKind::ip),
        is_backward_(!is_ip_ && lower(problem["dir"]) == "bwd_d"),
        direction_(parse_direction(is_backward_ ? "FWD_D" : problem["dir"])) {
    const auto type = [&](size_t i) { return parse_type(field_of(problem, "dt", field_for(i), 3)); };
    const Dims filters = g_.has_groups ? Dims{g_.groups, g_.oc / g_.groups, g_.ic / g_.groups} : Dims{g_.oc, g_.ic};
    if (is_backward_) g_ = forward_.transposed();
    dst.dims = is_ip_ ? Dims{g_.mb, g_.oc} : g_.dims({g_.mb, g_.oc}, &Axis::out);
    dst.type = type(2);
    // Integers are small enough for exact sums, and sparse where a byte would otherwise nearly always saturate.
    const int range = type(0) == DataType::f32 && depth() < 1 << 14 ? 32 : type(0) == DataType::u8 ? 8 : 4;
    inputs = {{ANYDNN_ARG_SRC, g_.dims({g_.mb, g_.ic}, &Axis::in), type(0), range},
              {ANYDNN_ARG_WEIGHTS, g_.dims(filters, &Axis::taps), type(1), range, 1 / std::sqrt(depth()),
               memory::data_type_size(dst.type) == 1 ? 24 / depth() : 1}};
    DataType bias = parse_type(problem["bia-dt"]);
    if (bias == DataType::undef && direction_.has_bias) bias = DataType::f32;
    if (bias != DataType::undef && !is_backward_) inputs.push_back({ANYDNN_ARG_BIAS, {g_.oc}, bias});

    weights_oc_mask = g_.has_groups ? 3 : 1;
    flops = 2 * static_cast<double>(product(dst.dims)) * depth();
    for (const Axis& a : g_.axes) {
      if (!is_backward_) touched_share *= std::min(1., static_cast<double>(a.taps) / static_cast<double>(a.stride));
    }
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const auto desc = [&](const Input& tensor, size_t i) {
      const std::string& tag = problem_[std::array{"stag", "wtag", "dtag"}.at(field_for(i))];
      return make_desc(tensor.dims, tensor.type, tag, is_ip_ ? "" : field_of(problem_, "strides", field_for(i), 3));
    };
    const memory::desc from = desc(inputs[0], 0);
    const memory::desc weights = desc(inputs[1], 1);
    const memory::desc to = desc(dst, 2);
    const memory::desc bias = inputs.size() > 2 ? make_desc(inputs[2].dims, inputs[2].type, "a") : memory::desc();
    if (is_ip_)
      return anydnn::inner_product_forward::primitive_desc(engine, direction_.prop, from, weights, bias, to, attr);

    const algorithm alg = parse_alg(problem_["alg"]);
    const Dims strides = forward_.dims({}, &Axis::stride);
    const Dims dilates = forward_.dims({}, &Axis::dilation);
    const Dims left = forward_.dims({}, &Axis::pad);
    const Dims right = forward_.pads_right();
    if (is_backward_) {
      return anydnn::convolution_backward_data::primitive_desc(engine, alg, to, weights, from, strides, dilates, left,
                                                               right, {}, attr);
    }
    return anydnn::convolution_forward::primitive_desc(engine, direction_.prop, alg, from, weights, bias, to, strides,
                                                       dilates, left, right, attr);
  }

  int library_arg(int arg) const override {
    if (!is_backward_) return arg;
    return arg == ANYDNN_ARG_SRC ? ANYDNN_ARG_DIFF_DST : arg == ANYDNN_ARG_DST ? ANYDNN_ARG_DIFF_SRC : arg;
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& chosen) const override {
    const Statistics src(tensors.at(ANYDNN_ARG_SRC));
    const Statistics weights(tensors.at(ANYDNN_ARG_WEIGHTS));
    // A sum's error is a share of its largest partial sums, which its own size and four deviations stand for.
    // Matrix units truncate, so their errors add up in proportion to the depth and not to its root.
    const double deviation = std::sqrt(depth()) * src.rms * weights.rms;
    double share = 0x1p-23 * (4 + 2 * std::sqrt(depth()) + depth() / 16);
    if (inputs[0].type == DataType::f32 &&
        chosen.get_primitive_attr().get_fpmath_mode() != anydnn::fpmath_mode::strict) {
      share += 0x1p-9;
    }
    const bool small =
        src.largest * weights.largest * depth() < 0x1p24 && std::max(src.largest, weights.largest) <= 2048;
    if (is_integer(inputs[0].type) || (src.integral && weights.integral && small)) share = 0;
    if (chosen.get_algorithm() == algorithm::convolution_winograd) share += 1e-4;  // its transforms round, and amplify

    const int64_t pixels = g_.volume(&Axis::out);
    const bool scaled = tensors.contains(ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_SRC) ||
                        tensors.contains(ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS);
    const HostTensor bias = inputs.size() > 2 ? tensors.at(ANYDNN_ARG_BIAS) : HostTensor();
    return [=, this, &tensors, sums = convolve(g_, tensors)](int64_t i) {
      const int64_t oc = i / pixels % g_.oc;
      Interval x = Interval(sums[i]).widened(share * (std::fabs(sums[i]) + 4 * deviation));
      if (scaled) {
        x = binary(algorithm::binary_mul, x, scale_of(tensors, ANYDNN_ARG_SRC, inputs[0].dims, 0));
        x = binary(algorithm::binary_mul, x,
                   scale_of(tensors, ANYDNN_ARG_WEIGHTS, inputs[1].dims, oc * static_cast<int64_t>(depth())));
      }
      return bias.size() == 0 ? x : binary(algorithm::binary_add, x, bias[oc]);
    };
  }

  Peer make_peer(const PeerRequest& request) const override {
    if (is_ip_ || is_backward_) raise<Unsupported>("only forward convolution has a peer");
    const std::string backend = request.stream.get_engine().get_backend();
    if (backend == "ocl") {
      const bool is_direct = parse_alg(problem_["alg"]) == algorithm::convolution_direct;
      return is_direct ? make_clblast_conv(g_, request) : make_cudnn_conv_beside_ocl(g_, request);
    }
    return backend == "cpu" ? make_cpu_conv_peer(g_, request) : make_cudnn_conv(g_, request);
  }

 private:
  // The options list src, weights and dst of the forward pass.
  size_t field_for(size_t i) const { return is_backward_ ? 2 - i : i; }
  double depth() const { return std::max(1., static_cast<double>(product(g_.dims({g_.ic / g_.groups}, &Axis::taps)))); }

  Case problem_;
  Geometry forward_;
  Geometry g_;  // of the pass that runs
  bool is_ip_;
  bool is_backward_;
  Direction direction_;
};

std::vector<Option> shared_options() {
  return {direction_option("FWD_B"), types_option("dt"), types_option("bia-dt", "undef"), {"stag", "any"},
          {"wtag", "any"},           {"dtag", "any"},    integer_option("mb", "0")};
}

}  // namespace

Driver conv_driver() {
  std::vector<Option> options = shared_options();
  options.insert(options.end(), {{"alg", "direct", parse_alg}, {"strides", ""}});
  return {"conv", options, make_workload<Conv, GeometryKind::conv>};
}

Driver ip_driver() { return {"ip", shared_options(), make_workload<Conv, GeometryKind::ip>}; }

}  // namespace bench
