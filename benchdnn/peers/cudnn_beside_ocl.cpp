#include <anydnn/cuda_interop.hpp>

#include "peers/cudnn_conv.hpp"
#include "peers/ocl_conv_peer.hpp"

namespace bench {
namespace {

// The stream lasts for the run, as do cuDNN's handles on its context.
const anydnn::stream& cuda_stream_on(const std::string& device) {
  static std::map<std::string, anydnn::stream> streams;
  if (streams.contains(device)) return streams.at(device);
  for (const anydnn::backend_report& report : anydnn::list_backends()) {
    const auto found = std::find(report.devices.begin(), report.devices.end(), device);
    if (report.backend != "cuda" || found == report.devices.end()) continue;
    const auto ordinal = static_cast<int>(found - report.devices.begin());
    return streams[device] = anydnn::stream(anydnn::cuda_interop::make_engine(ordinal));
  }
  raise<Unsupported>("CUDA has no device '{}' for cuDNN to run on", device);
}

// A GPU takes a while to pass from one context to another. The lap on CUDA starts with a replay that is not timed, and
// so leaves that out; a small copy after it does the same for the lap on OpenCL.
class TakingTurns final : public Stopwatch {
 public:
  TakingTurns(std::unique_ptr<Stopwatch> on_cuda, anydnn::stream ocl)
      : on_cuda_(std::move(on_cuda)),
        ocl_(std::move(ocl)),
        from_(make_desc({1}, DataType::f32, "a"), ocl_.get_engine()),
        to_(from_.get_desc(), ocl_.get_engine()),
        copy_(from_, to_) {}

  double lap_us() override {
    const double us = on_cuda_->lap_us();
    copy_.execute(ocl_, from_, to_);
    ocl_.wait();
    return us;
  }

 private:
  std::unique_ptr<Stopwatch> on_cuda_;
  anydnn::stream ocl_;
  anydnn::memory from_, to_;
  anydnn::reorder copy_;
};

}  // namespace

Peer make_cudnn_conv_beside_ocl(const Geometry& geometry, const PeerRequest& request) {
  anydnn::stream cuda = cuda_stream_on(request.stream.get_engine().get_device_name());
  Arguments copies;
  for (const auto& [arg, ours] : request.arguments) {
    if (arg == ANYDNN_ARG_SCRATCHPAD) continue;
    const anydnn::memory::desc layout = make_desc(ours.get_desc().get_dims(), ours.get_desc().get_data_type(), "abx");
    const anydnn::memory plain = reordered(request.stream, ours, layout);
    copies[arg] = anydnn::memory(layout, cuda.get_engine());
    anydnn::reorder(plain, copies[arg]).execute(cuda, plain, copies[arg]);
  }
  cuda.wait();
  Peer peer = make_cudnn_conv(geometry, {cuda, copies, request.attributes, request.sets});
  peer.stopwatch = std::make_unique<TakingTurns>(std::move(peer.stopwatch), request.stream);
  return peer;
}

}  // namespace bench
