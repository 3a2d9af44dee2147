#include "cuda/cudnn_conv.hpp"

#include "cuda/cudnn.hpp"

namespace bench {
namespace {

using anydnn::memory;
using cudnn::Descriptor;
using Axis = Geometry::Axis;

constexpr int kOldDst = 1000;  // dst again, as an input

struct Fusion {
  float sum = 0;  // its scale
  bool relu = false;
};

Fusion read_fusion(const Attributes& attributes) {
  Fusion fusion;
  for (const PostOp& op : attributes.post_ops()) {
    const bool is_sum = op.kind == anydnn::primitive::kind::sum && op.beta == 0 && fusion.sum == 0 && !fusion.relu;
    const bool is_relu = op.alg == anydnn::algorithm::eltwise_relu && op.alpha == 0;
    if (!is_sum && !is_relu) raise<Unsupported>("the peer is set up only for the post-ops sum, relu and sum+relu");
    if (is_sum) fusion.sum = op.alpha;
    fusion.relu = is_relu;
  }
  for (const Input& input : attributes.inputs()) {
    if (input.arg != ANYDNN_ARG_DST) raise<Unsupported>("the peer is not set up for scales or zero points");
  }
  return fusion;
}

// cuDNN takes 2 or 3 spatial dimensions, and the groups inside the weights' first.
Geometry as_cudnn_sees_it(Geometry g) {
  g.spatial = std::max(g.spatial, 2);
  return g;
}

Descriptor convolution(const Geometry& g, const Descriptor& x, const Descriptor& w, const Descriptor& y) {
  const cudnnDataType_t precision = CUDNN_DATA_FLOAT;
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  Dims steps = g.dims({}, &Axis::dilation);
  for (int64_t& step : steps) ++step;
  // Equal padding on both sides admits the most engines, so it is used wherever it gives the same sizes.
  Dims right;
  for (int i = 3 - g.spatial; i < 3; ++i) {
    const Axis& a = g.axes[i];
    right.push_back(a.pad >= a.pad_right() && a.pad < a.pad_right() + a.stride ? a.pad
                                                                               : std::max<int64_t>(a.pad_right(), 0));
  }
  Descriptor window(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  window.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &precision)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Dims{g.spatial})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, g.dims({}, &Axis::pad))
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, right)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, steps)
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, g.dims({}, &Axis::stride))
      .finish();
  return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, {x})
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, {w})
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, {y})
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, {window})
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1.F)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0.F)
      .finish();
}

// conv, then the addition of the old dst if `adds_dst`, then the bias, then the ReLU.
cudnn::Graph make_graph(const Geometry& g, const std::string& tag, std::vector<Arguments> sets, Fusion fusion,
                        bool adds_dst) {
  const auto tensor = [&](int64_t id, const Dims& dims, DataType type, bool is_virtual = false) {
    return cudnn::tensor(id, dims, make_desc(dims, type, tag).get_strides(), type, is_virtual);
  };
  const auto argument = [&](int id, const Dims& dims) {
    return tensor(id, dims, sets[0].at(id).get_desc().get_data_type());
  };
  const Dims out = g.dims({g.mb, g.oc}, &Axis::out);
  const bool has_bias = sets[0].contains(ANYDNN_ARG_BIAS);
  int steps_left = static_cast<int>(adds_dst) + static_cast<int>(has_bias) + static_cast<int>(fusion.relu);
  const auto next_result = [&] {
    return steps_left == 0 ? argument(ANYDNN_ARG_DST, out) : tensor(kOldDst + steps_left--, out, DataType::f32, true);
  };

  Descriptor value = next_result();
  std::vector<Descriptor> operations{
      convolution(g, argument(ANYDNN_ARG_SRC, g.dims({g.mb, g.ic}, &Axis::in)),
                  argument(ANYDNN_ARG_WEIGHTS, g.dims({g.oc, g.ic / g.groups}, &Axis::taps)), value)};
  const auto append = [&](cudnnPointwiseMode_t mode, const Descriptor* other, float scale) {
    const Descriptor x = std::exchange(value, next_result());
    operations.push_back(cudnn::pointwise(mode, x, other, value, scale));
  };
  if (adds_dst) {
    for (Arguments& set : sets) set[kOldDst] = set.at(ANYDNN_ARG_DST);
    const Descriptor old = argument(kOldDst, out);
    append(CUDNN_POINTWISE_ADD, &old, fusion.sum);
  }
  if (has_bias) {
    const Descriptor bias = argument(ANYDNN_ARG_BIAS, masked(out, 2));
    append(CUDNN_POINTWISE_ADD, &bias, 1);
  }
  if (fusion.relu) append(CUDNN_POINTWISE_RELU_FWD, nullptr, 1);
  return {operations, sets};
}

}  // namespace

Peer make_cudnn_conv(const Geometry& geometry, const PeerRequest& request) {
  const Fusion fusion = read_fusion(request.attributes);
  const bool is_f32 = request.arguments.at(ANYDNN_ARG_SRC).get_desc().get_data_type() == DataType::f32;
  std::vector<cudnn::Graph> graphs;
  for (const std::string& tag : is_f32 ? Words{"axb", "abx"} : Words{"axb"}) {
    Arguments own;
    for (const auto& [arg, ours] : request.arguments) {
      const memory::desc desc = ours.get_desc();
      const bool grouped = arg == ANYDNN_ARG_WEIGHTS && geometry.has_groups && tag == "axb";
      if (arg != ANYDNN_ARG_SCRATCHPAD)
        own[arg] =
            reordered(request.stream, ours, make_desc(desc.get_dims(), desc.get_data_type(), grouped ? "abxc" : tag));
    }
    const std::vector<Arguments> sets = replicate(request.stream, own, request.sets);
    // cuDNN's precompiled fused kernels are found only with the addition of dst, be its scale 0.
    for (const bool adds_dst : {false, true}) {
      const bool fits = adds_dst ? fusion.sum != 0 || own.contains(ANYDNN_ARG_BIAS) : fusion.sum == 0;
      if (fits) graphs.push_back(make_graph(as_cudnn_sees_it(geometry), tag, sets, fusion, adds_dst));
    }
  }
  return cudnn::fastest(request.stream, graphs,
                        is_f32 && request.attributes.attr().get_fpmath_mode() == anydnn::fpmath_mode::strict);
}

}  // namespace bench
