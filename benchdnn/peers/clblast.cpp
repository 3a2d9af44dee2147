#include <clblast_c.h>

#include <anydnn/ocl_interop.hpp>

#include "peers/late_binding.hpp"
#include "peers/ocl_conv_peer.hpp"
#include "peers/ocl_matmul_peer.hpp"

namespace bench {
namespace {

void require_plain_convolution(const Geometry& g) {
  if (g.spatial != 2 || g.groups != 1) raise<Unsupported>("CLBlast takes only 2-D convolutions without groups");
  for (const Geometry::Axis& a : g.axes) {
    if (a.pad < a.pad_right() || a.pad >= a.pad_right() + a.stride) raise<Unsupported>("CLBlast pads both sides alike");
  }
}

using Call = std::function<CLBlastStatusCode(cl_mem src, cl_mem weights, cl_mem dst, cl_command_queue* queue)>;

// Makes the call on row-major copies of the arguments.
Peer make_clblast_peer(const std::string& name, const PeerRequest& request, const Call& call) {
  const Attributes& attributes = request.attributes;
  if (request.arguments.contains(ANYDNN_ARG_BIAS) || !attributes.post_ops().empty() || !attributes.inputs().empty()) {
    raise<Unsupported>("CLBlast takes no bias and no attributes");
  }
  Arguments own;
  for (const int arg : {ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_DST}) {
    const anydnn::memory& ours = request.arguments.at(arg);
    if (ours.get_desc().get_data_type() != DataType::f32) raise<Unsupported>("the peer is set up for f32");
    own[arg] = reordered(request.stream, ours, make_desc(ours.get_desc().get_dims(), DataType::f32, "abx"));
  }

  const Launch launch = [name, call, stream = request.stream,
                         sets = replicate(request.stream, own, request.sets)](size_t set) {
    const auto buffer = [&](int arg) { return anydnn::ocl_interop::get_mem_object(sets[set].at(arg)); };
    cl_command_queue queue = anydnn::ocl_interop::get_command_queue(stream);
    const CLBlastStatusCode status =
        call(buffer(ANYDNN_ARG_SRC), buffer(ANYDNN_ARG_WEIGHTS), buffer(ANYDNN_ARG_DST), &queue);
    if (status != CLBlastSuccess) raise<Unsupported>("{} failed with {}", name, static_cast<int>(status));
  };
  launch(0);  // compiles
  anydnn::stream(request.stream).wait();
  return {name, make_stopwatch(request.stream, launch, request.sets), own.at(ANYDNN_ARG_DST)};
}

}  // namespace

Peer make_clblast_conv(const Geometry& geometry, const PeerRequest& request) {
  require_plain_convolution(geometry);
  const auto convgemm = BENCHDNN_LATE("libclblast.so.1", CLBlastSconvgemm);
  const Call call = [convgemm, g = geometry](cl_mem src, cl_mem weights, cl_mem dst, cl_command_queue* queue) {
    const Geometry::Axis& h = g.axes[1];
    const Geometry::Axis& w = g.axes[2];
    return convgemm(CLBlastKernelModeCrossCorrelation, g.ic, h.in, w.in, h.taps, w.taps, h.pad, w.pad, h.stride,
                    w.stride, h.dilation + 1, w.dilation + 1, g.oc, g.mb, src, 0, weights, 0, dst, 0, queue, nullptr);
  };
  return make_clblast_peer("clblast:convgemm", request, call);
}

Peer make_clblast_matmul(const PeerRequest& request) {
  const Dims sizes = request.arguments.at(ANYDNN_ARG_SRC).get_desc().get_dims();
  if (sizes.size() != 2) raise<Unsupported>("the peer is set up for products without a batch");
  const size_t m = sizes[0];
  const size_t k = sizes[1];
  const size_t n = request.arguments.at(ANYDNN_ARG_DST).get_desc().get_dims()[1];

  // Without a buffer of ours for its transposed copies, it would allocate one in each call.
  cl_command_queue queue = anydnn::ocl_interop::get_command_queue(request.stream);
  size_t bytes = 0;
  const auto size_of_buffer = BENCHDNN_LATE("libclblast.so.1", CLBlastSGemmTempBufferSize);
  size_of_buffer(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, m, n, k, 0, k, 0, n, 0, n, &queue,
                 &bytes);
  const anydnn::memory room(make_desc({static_cast<int64_t>(bytes) + 1}, DataType::u8, "a"),
                            request.stream.get_engine());

  const auto sgemm = BENCHDNN_LATE("libclblast.so.1", CLBlastSgemmWithTempBuffer);
  const Call call = [=](cl_mem src, cl_mem weights, cl_mem dst, cl_command_queue* on) {
    return sgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, m, n, k, 1, src, 0, k, weights, 0, n, 0,
                 dst, 0, n, on, nullptr, anydnn::ocl_interop::get_mem_object(room));
  };
  return make_clblast_peer("clblast:sgemm", request, call);
}

}  // namespace bench
