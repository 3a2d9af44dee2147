// Measures how many operations the card does in a second with dp4a alone: the ceiling of cuda:dp4a.
#include <algorithm>
#include <anydnn/cuda_interop.hpp>

#include "run/cuda_driver.hpp"

namespace {

constexpr int kChains = 32;  // independent sums in each thread
constexpr int kRounds = 2048;
constexpr int kThreads = 256;
constexpr int kBlocksPerSm = 4;

std::string kernel_text() {
  std::string start, round, end;
  for (int i = 0; i < kChains; ++i) {
    start += fmt::format("mad.lo.s32 s{0}, a, {0}, b;\n", i);
    round += fmt::format("dp4a.s32.s32 s{0}, a, b, s{0};\n", i);
    end += fmt::format("xor.b32 a, a, s{};\n", i);
  }
  return fmt::format(
      ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry peak(.param .u64 out) {{\n"
      ".reg .s32 a, b, n, s<{}>; .reg .u64 to; .reg .pred p;\n"
      "mov.u32 a, %tid.x; mul.lo.s32 a, a, 1103515245; mad.lo.s32 b, a, 22695477, 12345; mov.s32 n, {};\n{}"
      "AGAIN:\n{}sub.s32 n, n, 1; setp.gt.s32 p, n, 0; @p bra AGAIN;\n{}"
      "ld.param.u64 to, [out]; st.global.s32 [to], a; }}\n",
      kChains, kRounds, start, round, end);
}

}  // namespace

int main() try {
  const anydnn::engine engine = anydnn::cuda_interop::make_engine(0);
  const anydnn::memory out({{1}, bench::DataType::s32, anydnn::memory::format_tag::a}, engine);
  BENCHDNN_CUDA(cuCtxSetCurrent, anydnn::cuda_interop::get_context(engine));
  int num_sms = 0;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUevent start = nullptr, stop = nullptr;
  BENCHDNN_CUDA(cuDeviceGetAttribute, &num_sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                anydnn::cuda_interop::get_device(engine));
  BENCHDNN_CUDA(cuModuleLoadData, &module, kernel_text().c_str());
  BENCHDNN_CUDA(cuModuleGetFunction, &kernel, module, "peak");
  for (CUevent* event : {&start, &stop}) BENCHDNN_CUDA(cuEventCreate, event, CU_EVENT_DEFAULT);

  void* pointer = out.get_data_handle();
  void* parameters = &pointer;
  std::vector<float> times(9);
  for (float& ms : times) {
    for (const bool is_timed : {false, true}) {  // the first keeps the card busy while the second is enqueued
      if (is_timed) BENCHDNN_CUDA(cuEventRecord, start, nullptr);
      BENCHDNN_CUDA(cuLaunchKernel, kernel, num_sms * kBlocksPerSm, 1, 1, kThreads, 1, 1, 0, nullptr, &parameters,
                    nullptr);
    }
    BENCHDNN_CUDA(cuEventRecord, stop, nullptr);
    BENCHDNN_CUDA(cuEventSynchronize, stop);
    BENCHDNN_CUDA(cuEventElapsedTime, &ms, start, stop);
  }
  std::sort(times.begin(), times.end());
  fmt::print("{:.0f} GOP/s with dp4a on {}\n",
             8e-6 * kChains * kRounds * kThreads * kBlocksPerSm * num_sms / times[times.size() / 2],
             engine.get_device_name());
  return 0;
} catch (const std::exception& failure) {
  fmt::print(stderr, "dp4a_peak: {}\n", failure.what());
  return 1;
}
