#include <clblast_c.h>

#include <anydnn/ocl_interop.hpp>

#include "late_binding.hpp"
#include "ocl/conv_peer.hpp"

namespace bench {
namespace {

void require_plain_convolution(const Geometry& g, const Arguments& arguments, const Attributes& attributes) {
  if (g.spatial != 2 || g.groups != 1) raise<Unsupported>("CLBlast takes only 2-D convolutions without groups");
  for (const Geometry::Axis& a : g.axes) {
    if (a.pad < a.pad_right() || a.pad >= a.pad_right() + a.stride) raise<Unsupported>("CLBlast pads both sides alike");
  }
  if (arguments.contains(ANYDNN_ARG_BIAS) || !attributes.post_ops().empty() || !attributes.inputs().empty()) {
    raise<Unsupported>("CLBlast takes no bias and no attributes");
  }
  for (const int arg : {ANYDNN_ARG_SRC, ANYDNN_ARG_DST}) {
    if (arguments.at(arg).get_desc().get_data_type() != DataType::f32) raise<Unsupported>("the peer is set up for f32");
  }
}

}  // namespace

Peer make_clblast_conv(const Geometry& geometry, const PeerRequest& request) {
  require_plain_convolution(geometry, request.arguments, request.attributes);
  const auto convgemm = BENCHDNN_LATE("libclblast.so.1", CLBlastSconvgemm);
  Arguments own;
  for (const int arg : {ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_DST}) {
    const anydnn::memory& ours = request.arguments.at(arg);
    own[arg] = reordered(request.stream, ours, make_desc(ours.get_desc().get_dims(), DataType::f32, "abx"));
  }

  const Launch launch = [convgemm, g = geometry, stream = request.stream,
                         sets = replicate(request.stream, own, request.sets)](size_t set) {
    const auto buffer = [&](int arg) { return anydnn::ocl_interop::get_mem_object(sets[set].at(arg)); };
    const Geometry::Axis& h = g.axes[1];
    const Geometry::Axis& w = g.axes[2];
    cl_command_queue queue = anydnn::ocl_interop::get_command_queue(stream);
    const CLBlastStatusCode status =
        convgemm(CLBlastKernelModeCrossCorrelation, g.ic, h.in, w.in, h.taps, w.taps, h.pad, w.pad, h.stride, w.stride,
                 h.dilation + 1, w.dilation + 1, g.oc, g.mb, buffer(ANYDNN_ARG_SRC), 0, buffer(ANYDNN_ARG_WEIGHTS), 0,
                 buffer(ANYDNN_ARG_DST), 0, &queue, nullptr);
    if (status != CLBlastSuccess) raise<Unsupported>("CLBlastSconvgemm failed with {}", static_cast<int>(status));
  };
  launch(0);  // compiles
  anydnn::stream(request.stream).wait();
  return {"clblast:convgemm", make_stopwatch(request.stream, launch, request.sets), own.at(ANYDNN_ARG_DST)};
}

}  // namespace bench
