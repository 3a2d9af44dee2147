#include "gpu/cuda/runtime/nvrtc.hpp"

#include <cstdlib>
#include <filesystem>

#include "gpu/cuda/runtime/shared_library.hpp"

namespace anydnn::impl::cuda {
namespace {

// Earlier versions cannot compile wgmma for u8 by s8.
constexpr int kOldestVersion = 12040;

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

// The loader's own path comes first. The toolkit has its libraries in lib64, and conda and pip have theirs in lib.
std::vector<std::string> folders_to_search() {
  std::vector<std::string> folders{""};
  for (const char* root : {static_cast<const char*>(std::getenv("CUDA_HOME")),
                           static_cast<const char*>(std::getenv("CONDA_PREFIX")), "/usr/local/cuda"}) {
    if (root == nullptr || *root == '\0') continue;
    for (const char* folder : {"lib64", "lib"}) folders.push_back(fmt::format("{}/{}/", root, folder));
  }
  return folders;
}

// NVRTC opens its builtins by their bare name at the first compilation. Off the loader's path, that works only if they
// are already loaded.
void load_builtins(const Nvrtc& api) {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(api.nvrtcVersion), &library) == 0) return;
  const std::filesystem::path folder = std::filesystem::path(library.dli_fname).parent_path();
  dlopen((folder / ("libnvrtc-builtins.so." + version_text(api.version))).c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace

Nvrtc open_nvrtc(int driver_version) {
  const int driver_major = driver_version / 1000;
  std::vector<std::string> names;
  for (int major = driver_major; major >= kOldestVersion / 1000; --major)
    names.push_back(fmt::format("libnvrtc.so.{}", major));
  // These are opened only to say what is there instead.
  names.insert(names.end(), {fmt::format("libnvrtc.so.{}", driver_major + 1), "libnvrtc.so"});

  std::string found;
  for (const std::string& name : names) {
    for (const std::string& folder : folders_to_search()) {
      if (dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) continue;
      const SharedLibrary library("NVRTC", folder + name);
      Nvrtc api;
      int major = 0;
      int minor = 0;
      ANYDNN_FIND_FUNCTION(nvrtcVersion)
      api.nvrtcVersion(&major, &minor);
      api.version = 1000 * major + 10 * minor;
      if (api.version < kOldestVersion || major > driver_major) {
        if (found.empty()) found = fmt::format("{}{} is NVRTC {}", folder, name, version_text(api.version));
        continue;
      }
      ANYDNN_NVRTC_FUNCTIONS(ANYDNN_FIND_FUNCTION)
      load_builtins(api);
      return api;
    }
  }
  fail(anydnn_runtime_error, "the driver is for CUDA {}, and needs an NVRTC from {} to {}.x, but {}",
       version_text(driver_version), version_text(kOldestVersion), driver_major,
       found.empty() ? "there is no libnvrtc on the loader's path, or under CUDA_HOME, CONDA_PREFIX or /usr/local/cuda"
                     : found);
}

}  // namespace anydnn::impl::cuda
