// Measures the host's time to create and to execute convolutions on CUDA. With an empty ANYDNN_CACHE_DIR the first
// creation compiles; run it again for the time from the disk cache.
#include <algorithm>
#include <anydnn/cuda_interop.hpp>
#include <array>
#include <chrono>

#include "run/cuda_driver.hpp"

namespace {

using namespace anydnn;
using tag = memory::format_tag;

template <class Action>
double time_us(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

// Bursts are short, so that the driver's queue never fills and makes the host wait.
template <class Action>
double median_us(stream& queue, Action action) {
  constexpr int kBurst = 50;
  std::array<double, 21> times{};
  for (double& time : times) {
    time = time_us([&] {
      for (int i = 0; i < kBurst; ++i) action();
    });
    queue.wait();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2] / kBurst;
}

// The driver's own time to launch an empty kernel that has no parameters.
double bare_launch_us(stream& queue) {
  CUmodule module = nullptr;
  CUfunction empty = nullptr;
  BENCHDNN_CUDA(cuModuleLoadData, &module,
                ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }");
  BENCHDNN_CUDA(cuModuleGetFunction, &empty, module, "empty");
  CUstream native = cuda_interop::get_stream(queue);
  return median_us(queue, [&] { BENCHDNN_CUDA(cuLaunchKernel, empty, 1, 1, 1, 1, 1, 1, 0, native, nullptr, nullptr); });
}

struct Layer {
  memory::dim batch, ic, size, oc, kernel, stride;
};

convolution_forward::primitive_desc describe(const engine& eng, const Layer& l) {
  const auto f16 = memory::data_type::f16;
  post_ops ops;
  ops.append_eltwise(algorithm::eltwise_relu, 0, 0);
  primitive_attr attr;
  attr.set_post_ops(ops);
  const memory::dims pads(2, l.kernel / 2);
  return {eng,
          prop_kind::forward_inference,
          algorithm::convolution_direct,
          {{l.batch, l.ic, l.size, l.size}, f16, tag::nhwc},
          {{l.oc, l.ic, l.kernel, l.kernel}, f16, tag::any},
          {{l.oc}, f16, tag::x},
          {{l.batch, l.oc, l.size / l.stride, l.size / l.stride}, f16, tag::nhwc},
          {l.stride, l.stride},
          pads,
          pads,
          attr};
}

}  // namespace

int main() try {
  const engine eng = cuda_interop::make_engine(0);
  stream queue(eng);
  BENCHDNN_CUDA(cuCtxSetCurrent, cuda_interop::get_context(eng));
  fmt::print("a bare launch takes {:.2f} us\n{:<34} {:>10} {:>10} {:>11}\n", bare_launch_us(queue), "implementation",
             "first ms", "again us", "execute us");
  for (const Layer& layer : {Layer{128, 256, 14, 256, 3, 1},
                             {128, 3, 224, 64, 7, 2},
                             {128, 64, 56, 256, 1, 1},
                             {1, 512, 7, 512, 3, 1},
                             {1, 256, 14, 1024, 1, 1}}) {
    const auto create = [&] { return convolution_forward(describe(eng, layer)); };
    const double first = time_us([&] { create().wait_until_compiled(); });
    const double again = median_us(queue, create);
    const auto descriptor = describe(eng, layer);
    std::unordered_map<int, memory> args;
    for (const int arg : {ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_BIAS, ANYDNN_ARG_DST})
      args[arg] = memory(descriptor.arg_desc(arg), eng);
    const double execute = median_us(queue, [&, conv = create()] { conv.execute(queue, args); });
    fmt::print("{:<34} {:>10.2f} {:>10.2f} {:>11.2f}\n", descriptor.impl_info_str(), first / 1e3, again, execute);
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "host_overhead: %s\n", failure.what());
  return 1;
}
