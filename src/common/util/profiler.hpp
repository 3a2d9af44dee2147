#pragma once

#include <string>

namespace anydnn::impl {

// Names a scope in NVIDIA's profilers, in the NVTX domain "anyDNN". src/profiler.cpp defines it.
class ProfilerRange {
 public:
  explicit ProfilerRange(const std::string& name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

}  // namespace anydnn::impl
