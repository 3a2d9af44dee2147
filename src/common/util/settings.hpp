// The ANYDNN_* environment variables.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/util/text.hpp"

namespace anydnn::impl {

struct Settings {
  std::vector<std::string> backends;  // ANYDNN_BACKEND sets it. Empty means all that are present.
  std::string device;                 // ANYDNN_DEVICE
  std::string implementation;         // ANYDNN_IMPL
  std::string cache_dir;              // ANYDNN_CACHE_DIR sets it. Empty means no disk cache.
  int64_t cache_bytes = 1 << 30;      // ANYDNN_CACHE_SIZE
  int compile_threads = 0;            // ANYDNN_COMPILE_THREADS sets it. With 0, a primitive's constructor compiles.
  bool tune = false;                  // ANYDNN_TUNE
  std::string tuning_file;            // ANYDNN_TUNE_FILE sets it. Empty means that winners are not kept.
  std::string max_cpu_isa;            // ANYDNN_MAX_CPU_ISA sets it. Empty means no cap.
  bool log_dispatch = false;          // ANYDNN_VERBOSE
  bool log_profile = false;
  bool log_jit = false;

  // Fails on an unknown value, with a list of the valid ones.
  static Settings from_environment();

  bool is_verbose() const { return log_dispatch || log_profile || log_jit; }
  bool names_backend(std::string_view name) const;
  bool allows_backend(std::string_view name) const { return backends.empty() || names_backend(name); }
};

// Prints "anydnn_verbose,TOPIC,TEXT" to standard output.
void log_line(std::string_view topic, std::string_view text);

// Reads a steady clock, for such lines.
double now_ms();

}  // namespace anydnn::impl
