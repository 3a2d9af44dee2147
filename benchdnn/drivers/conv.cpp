// --conv and --ip
#include <algorithm>
#include <cmath>

#include "peers/cublaslt.hpp"
#include "peers/cudnn_conv.hpp"
#include "peers/ocl_conv_peer.hpp"
#include "peers/onednn.hpp"
#include "reference/conv.hpp"
#include "reference/product.hpp"
#include "run/workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using anydnn::memory;
using anydnn::prop_kind;
using Axis = Geometry::Axis;

algorithm parse_alg(const std::string& text) {
  constexpr std::array kAlgorithms{algorithm::convolution_direct, algorithm::convolution_winograd,
                                   algorithm::convolution_auto};
  return kAlgorithms.at(
      parse_choice(text, {"direct", "wino", "auto", "convolution_direct", "convolution_winograd", "convolution_auto"}) %
      3);
}

// The options name src, weights and dst of the forward pass, in this order. Each pass reads two and writes the third.
enum Role { kSrc, kWeights, kDst };

class Conv final : public Workload {
 public:
  Conv(const Case& problem, GeometryKind kind)
      : problem_(problem), kind_(kind), g_(parse_geometry(problem, kind)), direction_(parse_direction(problem["dir"])) {
    if (direction_.prop == prop_kind::backward) raise<Unsupported>("this driver has no direction BWD_DW");
    roles_ = direction_.is_forward() ? std::array{kSrc, kWeights, kDst}
             : finds_weights()       ? std::array{kSrc, kDst, kWeights}
                                     : std::array{kDst, kWeights, kSrc};
    inputs = {tensor(ANYDNN_ARG_SRC, roles_[0]), tensor(ANYDNN_ARG_WEIGHTS, roles_[1])};
    dst = tensor(ANYDNN_ARG_DST, roles_[2]);
    scale_factors(inputs[0], inputs[1], size_k(), dst.type);

    DataType bias = parse_type(problem["bia-dt"]);
    if (bias == DataType::undef && direction_.has_bias) bias = DataType::f32;
    if (bias != DataType::undef && direction_.prop != prop_kind::backward_data) {
      bias_ = {finds_weights() ? ANYDNN_ARG_DIFF_BIAS : ANYDNN_ARG_BIAS, {layer().oc}, bias};
      (finds_weights() ? more_outputs : inputs).push_back(bias_);
    }

    weights_oc_mask = g_.has_groups ? 3 : 1;
    const int64_t terms = g_.ic / g_.groups * g_.volume(&Axis::taps);
    flops = 2 * static_cast<double>(product(g_.dims({g_.mb, g_.oc}, &Axis::out))) * static_cast<double>(terms);
    for (const Axis& a : g_.axes) {
      if (!pass().is_transposed)
        touched_share *= std::min(1., static_cast<double>(a.taps) / static_cast<double>(a.stride));
    }
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const bool is_winograd = kind_ != GeometryKind::ip && parse_alg(problem_["alg"]) == algorithm::convolution_winograd;
    if (is_winograd && g_.spatial == 3) raise<Unsupported>("no Winograd kernel takes 3 spatial dimensions");
    try {
      return describe_pass(engine, is_winograd, attr);
    } catch (const anydnn::error& refusal) {
      if (!is_winograd || refusal.status != anydnn_unimplemented) throw;
      std::string reason = "this pass has none on this engine";
      for (const std::string& line : split(refusal.what(), '\n')) {
        if (line.find(":winograd") < line.find(": ")) reason = line.substr(2);
      }
      raise<Unsupported>("no Winograd kernel takes it: {}", reason);
    }
  }

  anydnn::primitive_desc describe_pass(const anydnn::engine& engine, bool is_winograd,
                                       const anydnn::primitive_attr& attr) const {
    using namespace anydnn;
    if (kind_ == GeometryKind::conv)
      return describe_windowed<convolution_forward, convolution_backward_data, convolution_backward_weights>(
          engine, parse_alg(problem_["alg"]), attr);
    if (kind_ == GeometryKind::deconv) {
      return describe_windowed<deconvolution_forward, deconvolution_backward_data, deconvolution_backward_weights>(
          engine, is_winograd ? algorithm::deconvolution_winograd : algorithm::deconvolution_direct, attr);
    }
    if (direction_.is_forward())
      return inner_product_forward::primitive_desc(engine, direction_.prop, desc(kSrc), desc(kWeights), bias_desc(),
                                                   desc(kDst), attr);
    if (finds_weights())
      return inner_product_backward_weights::primitive_desc(engine, desc(kSrc), desc(kWeights), bias_desc(), desc(kDst),
                                                            {}, attr);
    return inner_product_backward_data::primitive_desc(engine, desc(kSrc), desc(kWeights), desc(kDst), {}, attr);
  }

  int library_arg(int arg) const override {
    if (finds_weights())
      return arg == ANYDNN_ARG_WEIGHTS ? ANYDNN_ARG_DIFF_DST : arg == ANYDNN_ARG_DST ? ANYDNN_ARG_DIFF_WEIGHTS : arg;
    if (direction_.is_forward()) return arg;
    return arg == ANYDNN_ARG_SRC ? ANYDNN_ARG_DIFF_DST : arg == ANYDNN_ARG_DST ? ANYDNN_ARG_DIFF_SRC : arg;
  }

  Results reference(const Tensors& given, const anydnn::primitive_desc& chosen) const override {
    Tensors tensors = given;
    if (kind_ == GeometryKind::ip) apply_scales_along(1, ANYDNN_ARG_WEIGHTS, inputs[0].type, tensors);
    const HostTensor& first = tensors.at(ANYDNN_ARG_SRC);
    const HostTensor& second = tensors.at(ANYDNN_ARG_WEIGHTS);
    const SumError error(first, second, size_k(), inputs[0].type, chosen);
    if (finds_weights()) return gradient_of_weights(first, second, error);

    const Geometry g = pass();
    const int64_t pixels = g.volume(&Axis::out);
    const bool scaled = tensors.contains(ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_SRC) ||
                        tensors.contains(ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS);
    const HostTensor bias = inputs.size() > 2 ? tensors.at(ANYDNN_ARG_BIAS) : HostTensor();
    return [=, this, sums = convolve(g, tensors, !direction_.is_forward())](int64_t i) {
      const int64_t oc = i / pixels % g.oc;
      Interval x = error.around(sums[i]);
      if (scaled) {
        x = binary(algorithm::binary_mul, x, scale_of(tensors, ANYDNN_ARG_SRC, inputs[0].dims, 0));
        x = binary(algorithm::binary_mul, x,
                   scale_of(tensors, ANYDNN_ARG_WEIGHTS, inputs[1].dims, oc * static_cast<int64_t>(size_k())));
      }
      return bias.size() == 0 ? x : binary(algorithm::binary_add, x, bias[oc]);
    };
  }

  // The gradient of the bias.
  Results reference_of(int /*arg*/, const Tensors& tensors, const anydnn::primitive_desc& chosen) const override {
    const HostTensor& gradient = tensors.at(ANYDNN_ARG_WEIGHTS);
    const Geometry g = layer();
    const int64_t pixels = g.volume(&Axis::out);
    const HostTensor one({1});
    one[0] = 1;
    const SumError error(gradient, one, static_cast<double>(g.mb * pixels), DataType::f16, chosen);
    return [=](int64_t oc) {
      double sum = 0;
      for (int64_t n = 0; n < g.mb; ++n) {
        for (int64_t p = 0; p < pixels; ++p) sum += gradient[(n * g.oc + oc) * pixels + p];
      }
      return error.around(sum);
    };
  }

  Peer make_peer(const PeerRequest& request) const override {
    const std::string backend = request.stream.get_engine().get_backend();
    if (kind_ == GeometryKind::ip && backend == "cuda" && direction_.is_forward() && g_.spatial == 0)
      return make_cublaslt_matmul(request, true);
    if (kind_ != GeometryKind::conv) raise<Unsupported>("this pass has no peer");
    if (backend == "cpu") return make_onednn_conv(g_, direction_.prop, request);
    if (backend == "cuda" && !direction_.is_forward()) return make_cudnn_conv_backward(g_, finds_weights(), request);
    if (!direction_.is_forward()) raise<Unsupported>("this pass has no peer");
    if (backend == "ocl") {
      const bool is_direct = parse_alg(problem_["alg"]) == algorithm::convolution_direct;
      return is_direct ? make_clblast_conv(g_, request) : make_cudnn_conv_beside_ocl(g_, request);
    }
    return make_cudnn_conv(g_, request);
  }

 private:
  bool finds_weights() const { return direction_.prop == prop_kind::backward_weights; }
  // The geometry from the layer's src to its dst, and that from the first input of this pass to its result.
  Geometry layer() const { return kind_ == GeometryKind::deconv ? g_.transposed() : g_; }
  Geometry pass() const {
    return (kind_ == GeometryKind::deconv) != (direction_.prop == prop_kind::backward_data) ? g_.transposed() : g_;
  }
  double size_k() const {
    return static_cast<double>(finds_weights() ? g_.mb * g_.volume(&Axis::out)
                                               : pass().ic / g_.groups * g_.volume(&Axis::taps));
  }

  Input tensor(int arg, Role role) const {
    const Geometry g = layer();
    const Dims filters = g.has_groups ? Dims{g.groups, g.oc / g.groups, g.ic / g.groups} : Dims{g.oc, g.ic};
    const std::array dims{g.dims({g.mb, g.ic}, &Axis::in), g.dims(filters, &Axis::taps),
                          kind_ == GeometryKind::ip ? Dims{g.mb, g.oc} : g.dims({g.mb, g.oc}, &Axis::out)};
    return {arg, dims.at(role), parse_type(field_of(problem_, "dt", role, 3))};
  }

  memory::desc desc(Role role) const {
    const Input t = tensor(0, role);
    return make_desc(t.dims, t.type, problem_[std::array{"stag", "wtag", "dtag"}.at(role)],
                     kind_ == GeometryKind::conv ? field_of(problem_, "strides", role, 3) : "");
  }
  memory::desc bias_desc() const { return make_desc(bias_.dims, bias_.type, "a"); }

  template <class Forward, class BackwardData, class BackwardWeights>
  anydnn::primitive_desc describe_windowed(const anydnn::engine& engine, algorithm alg,
                                           const anydnn::primitive_attr& attr) const {
    const Dims strides = g_.dims({}, &Axis::stride);
    const Dims dilates = g_.dims({}, &Axis::dilation);
    const Dims left = g_.dims({}, &Axis::pad);
    const Dims right = g_.pads_right();
    if (direction_.is_forward())
      return typename Forward::primitive_desc(engine, direction_.prop, alg, desc(kSrc), desc(kWeights), bias_desc(),
                                              desc(kDst), strides, dilates, left, right, attr);
    if (finds_weights())
      return typename BackwardWeights::primitive_desc(engine, alg, desc(kSrc), desc(kWeights), bias_desc(), desc(kDst),
                                                      strides, dilates, left, right, {}, attr);
    return typename BackwardData::primitive_desc(engine, alg, desc(kSrc), desc(kWeights), desc(kDst), strides, dilates,
                                                 left, right, {}, attr);
  }

  Results gradient_of_weights(const HostTensor& src, const HostTensor& diff_dst, const SumError& error) const {
    if (kind_ != GeometryKind::deconv)
      return [error, sums = weights_gradient(g_, src, diff_dst)](int64_t i) { return error.around(sums[i]); };
    // The convolution has the two channels the other way round.
    const int64_t taps = g_.volume(&Axis::taps);
    const int64_t ic = g_.oc / g_.groups;
    const int64_t oc = g_.ic / g_.groups;
    return [=, sums = weights_gradient(g_, diff_dst, src)](int64_t i) {
      const int64_t pair = i / taps % (ic * oc);
      return error.around(sums[i + (pair % ic * oc + pair / ic - pair) * taps]);
    };
  }

  Case problem_;
  GeometryKind kind_;
  Geometry g_;  // of a convolution, even for a deconvolution
  Direction direction_;
  std::array<Role, 3> roles_{};  // of the two inputs and the result
  Input bias_;
};

std::vector<Option> shared_options() {
  return {direction_option("FWD_B"),  types_option("dt"),         types_option("bia-dt", "undef"),
          tags_option("stag", "any"), tags_option("wtag", "any"), tags_option("dtag", "any"),
          integer_option("mb", "0")};
}

}  // namespace

Driver conv_driver() {
  std::vector<Option> options = shared_options();
  options.insert(options.end(), {{"alg", "direct", parse_alg}, {"strides", ""}});
  return {"conv", options, make_workload<Conv, GeometryKind::conv>};
}

Driver deconv_driver() {
  std::vector<Option> options = shared_options();
  options.push_back({"alg", "direct", parse_alg});
  return {"deconv", options, make_workload<Conv, GeometryKind::deconv>};
}

Driver ip_driver() { return {"ip", shared_options(), make_workload<Conv, GeometryKind::ip>}; }

}  // namespace bench
