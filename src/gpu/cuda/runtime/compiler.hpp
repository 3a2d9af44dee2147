// NVRTC, opened at run time. It needs no driver and no GPU.
#pragma once

#include <string>

#include "gpu/cuda/runtime/nvrtc.hpp"

namespace anydnn::impl::cuda {

class Compiler {
 public:
  // `arch` is a compute capability such as 90. Fails, saying why, if NVRTC is absent or cannot target it.
  explicit Compiler(int arch, int driver_version = CUDA_VERSION);

  // Returns NVRTC's version and the options, which are part of the cache key.
  const std::string& identity() const { return identity_; }

  struct Output {
    std::string binary;  // This is a cubin, or PTX for a card that is newer than NVRTC.
    std::string log;     // The log has the warnings, such as of spilled registers.
  };
  // Fails with the log.
  Output compile(const std::string& text) const;

 private:
  void check(nvrtcResult result, const std::string& log = {}) const;

  const Nvrtc& api_;
  std::string target_;

  std::string identity_;
};

}  // namespace anydnn::impl::cuda
