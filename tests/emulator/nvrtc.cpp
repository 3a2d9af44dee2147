// Stands in front of the real NVRTC, which is at NVRTC_PATH, and makes it give PTX where the library asks for machine
// code.
#include <dlfcn.h>
#include <nvrtc.h>

#include <string>
#include <vector>

namespace {

template <class Function>
Function* real(const char* name) {
  static void* const kLibrary = dlopen(NVRTC_PATH, RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<Function*>(dlsym(kLibrary, name));
}

}  // namespace

#define REAL(name) real<decltype(name)>(#name)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): nvrtc.h declares these.
nvrtcResult nvrtcVersion(int* major, int* minor) { return REAL(nvrtcVersion)(major, minor); }
const char* nvrtcGetErrorString(nvrtcResult result) { return REAL(nvrtcGetErrorString)(result); }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int* archs) { return REAL(nvrtcGetSupportedArchs)(archs); }
nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* text, const char* name, int count,
                               const char* const* headers, const char* const* names) {
  return REAL(nvrtcCreateProgram)(program, text, name, count, headers, names);
}
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) { return REAL(nvrtcDestroyProgram)(program); }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return REAL(nvrtcGetProgramLogSize)(program, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return REAL(nvrtcGetProgramLog)(program, log); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) { return REAL(nvrtcGetPTXSize)(program, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) { return REAL(nvrtcGetPTX)(program, ptx); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) { return nvrtcGetPTXSize(program, size); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* ptx) { return nvrtcGetPTX(program, ptx); }

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* given) {
  const std::string real_target = "-arch=sm_";
  std::vector<const char*> options(given, given + count);
  std::string virtual_target = "-arch=compute_";
  for (const char*& option : options) {
    if (std::string_view(option).starts_with(real_target))
      option = virtual_target.append(option + real_target.size()).c_str();
  }
  return REAL(nvrtcCompileProgram)(program, count, options.data());
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
