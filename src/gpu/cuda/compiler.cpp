#include "gpu/cuda/compiler.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "gpu/cuda/driver.hpp"
#include "gpu/cuda/shared_library.hpp"

namespace anydnn::impl::cuda {
namespace {

// clang-format off
#define ANYDNN_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
  X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) \
  X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX)
// clang-format on

struct Nvrtc {
  ANYDNN_NVRTC_FUNCTIONS(ANYDNN_FUNCTION_POINTER)
};

const Nvrtc& nvrtc() {
  static const Nvrtc loaded = [] {
    const char* home = std::getenv("CUDA_HOME");
    const std::string toolkit = std::string(home != nullptr ? home : "/usr/local/cuda") + "/lib64/";
    const std::string name = fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000);
    const SharedLibrary library("NVRTC",
                                {name, toolkit + name, "libnvrtc.so.12", "libnvrtc.so", toolkit + "libnvrtc.so"});
    Nvrtc api;
    ANYDNN_NVRTC_FUNCTIONS(ANYDNN_FIND_FUNCTION)
    return api;
  }();
  return loaded;
}

void check(nvrtcResult result, const std::string& log = {}) {
  if (result != NVRTC_SUCCESS)
    fail(anydnn_runtime_error, "NVRTC failed with {}\n{}", nvrtc().nvrtcGetErrorString(result), log);
}

// Suppressed: unused functions and variables, and comparisons and code that constants make pointless.
constexpr std::array kOptions{"-std=c++20", "-default-device", "-Xptxas=-warn-spills",
                              "-diag-suppress=177,550,186,128,39,179"};

}  // namespace

Compiler::Compiler(int arch) {
  int major = 0;
  int minor = 0;
  int count = 0;
  check(nvrtc().nvrtcVersion(&major, &minor));
  check(nvrtc().nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check(nvrtc().nvrtcGetSupportedArchs(known.data()));
  std::erase_if(known, [&](int each) { return each > arch; });
  if (known.empty()) fail(anydnn_runtime_error, "NVRTC {}.{} no longer compiles for sm_{}", major, minor, arch);
  const int nearest = *std::max_element(known.begin(), known.end());
  target_ = nearest != arch ? fmt::format("-arch=compute_{}", nearest)
                            : fmt::format("-arch=sm_{}{}", arch, arch == 90 ? "a" : "");
  has_own_cache_ = major * 100 + minor >= 1209;
  identity_ = fmt::format("nvrtc {}.{} {} {}", major, minor, target_, join(kOptions, " "));
}

Compiler::Output Compiler::compile(const std::string& text) const {
  const Nvrtc& api = nvrtc();
  nvrtcProgram program = nullptr;
  check(api.nvrtcCreateProgram(&program, text.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(&program, api.nvrtcDestroyProgram);
  const auto fetch = [&](auto get_size, auto get) {
    size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  };

  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(target_.c_str());
  if (has_own_cache_) options.push_back("--no-cache");  // ANYDNN_CACHE_DIR alone decides what is stored
  const nvrtcResult result = api.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  std::string log = fetch(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
  log.erase(log.find_last_not_of(std::string_view("\n\0", 2)) + 1);
  check(result, log);
  const bool is_ptx = target_.starts_with("-arch=compute");
  return {is_ptx ? fetch(api.nvrtcGetPTXSize, api.nvrtcGetPTX) : fetch(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN), log};
}

}  // namespace anydnn::impl::cuda
