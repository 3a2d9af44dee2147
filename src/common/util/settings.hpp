// The ANYDNN_* environment variables, and what a program has set in their place.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "anydnn/anydnn_types.h"
#include "common/util/text.hpp"

namespace anydnn::impl {

struct ProcessSettings {
  static constexpr int kUnset = -1;
  std::atomic<int> verbose_level = kUnset;
  std::atomic<const char*> max_cpu_isa = nullptr;  // It is spelled as in ANYDNN_MAX_CPU_ISA.
  std::atomic<anydnn_cpu_isa_hints_t> cpu_isa_hints = anydnn_cpu_isa_no_hints;
  std::atomic<anydnn_fpmath_mode_t> fpmath_mode = anydnn_fpmath_mode_strict;
  std::atomic<bool> dumps_kernels = false;
};
inline constinit ProcessSettings process_settings;

// A Topic is printed if ANYDNN_VERBOSE names it, or from its level of set_verbose on.
struct Topic {
  int level;
  bool is_named = false;

  explicit operator bool() const {
    const int chosen = process_settings.verbose_level.load(std::memory_order_relaxed);
    return chosen == ProcessSettings::kUnset ? is_named : chosen >= level;
  }
};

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
  Topic log_profile{.level = 1}, log_dispatch{.level = 2}, log_jit{.level = 2};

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
