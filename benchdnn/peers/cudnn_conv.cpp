#include "peers/cudnn_conv.hpp"

#include "peers/cudnn.hpp"

namespace bench {
namespace {

using anydnn::memory;
using cudnn::Descriptor;
using Axis = Geometry::Axis;

constexpr int kScales = ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS;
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
    if (input.arg != ANYDNN_ARG_DST && input.arg != kScales)
      raise<Unsupported>("the peer is set up only for the scales of the weights");
  }
  return fusion;
}

// cuDNN takes 2 or 3 spatial dimensions, and the groups inside the weights' first.
Geometry as_cudnn_sees_it(Geometry g) {
  g.spatial = std::max(g.spatial, 2);
  return g;
}

Descriptor window_of(const Geometry& g, cudnnDataType_t precision) {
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
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &precision)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Dims{g.spatial})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, g.dims({}, &Axis::pad))
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, right)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, steps)
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, g.dims({}, &Axis::stride))
      .finish();
}

// The names of an operation's attributes, for its first input, its second and its result.
struct Pass {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t first, second, result, window, alpha, beta;
};
#define BENCHDNN_PASS(type, prefix, first, second, result)                                                          \
  Pass {                                                                                                            \
    CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_##first,   \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_##second, CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_##result, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_ALPHA,   \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_BETA                                                            \
  }
constexpr Pass kForward = BENCHDNN_PASS(FORWARD, FORWARD, X, W, Y);
constexpr Pass kBackwardData = BENCHDNN_PASS(BACKWARD_DATA, BWD_DATA, DY, W, DX);
constexpr Pass kBackwardWeights = BENCHDNN_PASS(BACKWARD_FILTER, BWD_FILTER, X, DY, DW);

Descriptor convolution(const Pass& pass, const Geometry& g, const Descriptor& first, const Descriptor& second,
                       const Descriptor& result, cudnnDataType_t precision = CUDNN_DATA_FLOAT) {
  return Descriptor(pass.type)
      .set(pass.first, {first})
      .set(pass.second, {second})
      .set(pass.result, {result})
      .set(pass.window, {window_of(g, precision)})
      .set(pass.alpha, 1.F)
      .set(pass.beta, 0.F)
      .finish();
}

// Copies of the arguments in the layout of `tag`. `weights` is the one of them that may have groups.
std::vector<Arguments> sets_in(const std::string& tag, int weights, const Geometry& g, const PeerRequest& request) {
  Arguments own;
  for (const auto& [arg, ours] : request.arguments) {
    const memory::desc desc = ours.get_desc();
    const bool grouped = arg == weights && g.has_groups && tag == "axb";
    if (arg != ANYDNN_ARG_SCRATCHPAD)
      own[arg] =
          reordered(request.stream, ours, make_desc(desc.get_dims(), desc.get_data_type(), grouped ? "abxc" : tag));
  }
  return replicate(request.stream, own, request.sets);
}

bool is_f32(const PeerRequest& request) {
  return request.arguments.at(ANYDNN_ARG_SRC).get_desc().get_data_type() == DataType::f32;
}
Words tags_to_try(const PeerRequest& request) {
  if (request.keeps_layout)
    return {request.arguments.at(ANYDNN_ARG_SRC).get_desc().get_strides().at(1) == 1 ? "axb" : "abx"};
  return is_f32(request) ? Words{"axb", "abx"} : Words{"axb"};
}

Peer fastest(const std::vector<cudnn::Graph>& graphs, const PeerRequest& request) {
  return cudnn::fastest(request.stream, graphs,
                        is_f32(request) && request.attributes.attr().get_fpmath_mode() == anydnn::fpmath_mode::strict);
}

// conv, then the scales, then the addition of the old dst if `adds_dst`, then the bias, then the ReLU.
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
  const bool has_scales = sets[0].contains(kScales);
  const bool is_int8 = is_integer(sets[0].at(ANYDNN_ARG_SRC).get_desc().get_data_type());
  int steps_left = static_cast<int>(adds_dst) + static_cast<int>(has_bias) + static_cast<int>(has_scales) +
                   static_cast<int>(fusion.relu);
  const auto next_result = [&](DataType type = DataType::f32) {
    return steps_left == 0 ? argument(ANYDNN_ARG_DST, out) : tensor(kOldDst + steps_left--, out, type, true);
  };

  Descriptor value = next_result(is_int8 ? DataType::s32 : DataType::f32);
  std::vector<Descriptor> operations{
      convolution(kForward, g, argument(ANYDNN_ARG_SRC, g.dims({g.mb, g.ic}, &Axis::in)),
                  argument(ANYDNN_ARG_WEIGHTS, g.dims({g.oc, g.ic / g.groups}, &Axis::taps)), value,
                  is_int8 ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT)};
  const auto append = [&](cudnnPointwiseMode_t mode, const Descriptor* other, float scale) {
    const Descriptor x = std::exchange(value, next_result());
    operations.push_back(cudnn::pointwise(mode, x, other, value, scale));
  };
  if (has_scales) {
    const Descriptor scales =
        argument(kScales, masked(out, product(sets[0].at(kScales).get_desc().get_dims()) > 1 ? 2 : 0));
    append(CUDNN_POINTWISE_MUL, &scales, 1);
  }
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
  std::vector<cudnn::Graph> graphs;
  for (const std::string& tag : tags_to_try(request)) {
    const std::vector<Arguments> sets = sets_in(tag, ANYDNN_ARG_WEIGHTS, geometry, request);
    // cuDNN's precompiled fused kernels are found only with the addition of dst, be its scale 0.
    for (const bool adds_dst : {false, true}) {
      const bool fits = adds_dst ? fusion.sum != 0 || (sets[0].contains(ANYDNN_ARG_BIAS) && !sets[0].contains(kScales))
                                 : fusion.sum == 0;
      if (fits) graphs.push_back(make_graph(as_cudnn_sees_it(geometry), tag, sets, fusion, adds_dst));
    }
  }
  return fastest(graphs, request);
}

Peer make_cudnn_conv_backward(const Geometry& geometry, bool finds_weights, const PeerRequest& request) {
  if (!request.attributes.post_ops().empty() || request.arguments.contains(ANYDNN_ARG_DIFF_BIAS))
    raise<Unsupported>("backward, the peer is not set up for post-ops or a bias");
  const Geometry g = as_cudnn_sees_it(geometry);
  const Dims in = g.dims({g.mb, g.ic}, &Axis::in);
  const Dims weights = g.dims({g.oc, g.ic / g.groups}, &Axis::taps);
  const Dims out = g.dims({g.mb, g.oc}, &Axis::out);
  std::vector<cudnn::Graph> graphs;
  for (const std::string& tag : tags_to_try(request)) {
    const auto tensor = [&](int id, const Dims& dims) {
      const DataType type = request.arguments.at(id).get_desc().get_data_type();
      return cudnn::tensor(id, dims, make_desc(dims, type, tag).get_strides(), type);
    };
    graphs.push_back({{convolution(finds_weights ? kBackwardWeights : kBackwardData, g,
                                   tensor(ANYDNN_ARG_SRC, finds_weights ? in : out),
                                   tensor(ANYDNN_ARG_WEIGHTS, finds_weights ? out : weights),
                                   tensor(ANYDNN_ARG_DST, finds_weights ? weights : in))},
                      sets_in(tag, finds_weights ? ANYDNN_ARG_DST : ANYDNN_ARG_WEIGHTS, g, request)});
  }
  return fastest(graphs, request);
}

}  // namespace bench
