#include "anydnn/cuda_interop.hpp"
#include "common/runtime/engine.hpp"
#include "gpu/cuda/runtime/device.hpp"

namespace anydnn::cuda_interop {
namespace {

namespace cuda = impl::cuda;

cuda::Device& device_of(const engine& owner) {
  const impl::Engine& given = impl::unwrap(owner, "engine");
  auto* device = dynamic_cast<cuda::Device*>(&given.home());
  if (device == nullptr) impl::fail(anydnn_invalid_arguments, "the engine is on {}, not on CUDA", to_string(given));
  return *device;
}

}  // namespace

engine make_engine(int device, CUcontext context) {
  const auto held = std::make_shared<cuda::Context>(cuda::device_at(device), context);
  const cuda::Current scope(*held);
  CUdevice owner = 0;
  ANYDNN_CUDA(cuCtxGetDevice, &owner);
  impl::require(owner == held->device(), "the context is of CUDA device {}, not of device {}", owner, device);
  impl::Settings settings = impl::Settings::from_environment();
  std::vector<std::shared_ptr<impl::Device>> devices{std::make_shared<cuda::Device>(held, settings)};
  return engine(std::make_shared<impl::Engine>(engine::kind::gpu, std::move(devices), std::move(settings)));
}

stream make_stream(const engine& owner, CUstream native) {
  return stream(std::make_shared<impl::Stream>(owner.object(), device_of(owner).borrow_queue(native)));
}

int get_device(const engine& owner) { return device_of(owner).context().device(); }
CUcontext get_context(const engine& owner) { return device_of(owner).context().get(); }

CUstream get_stream(const stream& queue) {
  device_of(queue.get_engine());
  return static_cast<cuda::Queue&>(queue.object()->home()).hand_out();
}

}  // namespace anydnn::cuda_interop
