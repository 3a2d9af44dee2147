#include "gpu/cuda/runtime/compiler.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>

#include "common/util/error.hpp"

namespace anydnn::impl::cuda {
namespace {

const Nvrtc& nvrtc_for(int driver_version) {
  static std::mutex mutex;
  static Immortal<std::map<int, Nvrtc>> opened;
  const std::lock_guard lock(mutex);
  if (!opened->contains(driver_version)) opened->emplace(driver_version, open_nvrtc(driver_version));
  return opened->at(driver_version);
}

// From this version on, NVRTC keeps a cache of its own.
constexpr int kFirstVersionWithCache = 12090;

// --minimal leaves out textures and the device's runtime, which no kernel uses. The last option suppresses warnings of
// unused functions and variables, and comparisons and code that constants make pointless.
constexpr std::array kOptions{"-std=c++20", "-default-device", "--minimal", "-Xptxas=-warn-spills",
                              "-diag-suppress=177,550,186,128,39,179"};

}  // namespace

void Compiler::check(nvrtcResult result, const std::string& log) const {
  if (result != NVRTC_SUCCESS)
    fail(anydnn_runtime_error, "NVRTC failed with {}\n{}", api_.nvrtcGetErrorString(result), log);
}

Compiler::Compiler(int arch, int driver_version) : api_(nvrtc_for(driver_version)) {
  const int major = api_.version / 1000;
  const int minor = api_.version % 1000 / 10;
  int count = 0;
  check(api_.nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check(api_.nvrtcGetSupportedArchs(known.data()));
  std::erase_if(known, [&](int each) { return each > arch; });
  if (known.empty()) fail(anydnn_runtime_error, "NVRTC {}.{} no longer compiles for sm_{}", major, minor, arch);
  const int nearest = *std::max_element(known.begin(), known.end());
  target_ = nearest != arch ? fmt::format("-arch=compute_{}", nearest)
                            : fmt::format("-arch=sm_{}{}", arch, arch == 90 ? "a" : "");

  identity_ = fmt::format("nvrtc {}.{} {} {}", major, minor, target_, join(kOptions, " "));
}

Compiler::Output Compiler::compile(const std::string& text) const {
  const Nvrtc& api = api_;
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
  if (api.version >= kFirstVersionWithCache)
    options.push_back("--no-cache");  // ANYDNN_CACHE_DIR alone decides what is stored.
  const nvrtcResult result = api.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  std::string log = fetch(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
  log.erase(log.find_last_not_of(std::string_view("\n\0", 2)) + 1);
  check(result, log);
  const bool is_ptx = target_.starts_with("-arch=compute");
  return {is_ptx ? fetch(api.nvrtcGetPTXSize, api.nvrtcGetPTX) : fetch(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN), log};
}

}  // namespace anydnn::impl::cuda
