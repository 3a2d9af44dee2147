#include "common/util/settings.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "common/util/error.hpp"

namespace anydnn::impl {
namespace {

using Words = std::vector<std::string>;
using ValidWords = std::initializer_list<std::string_view>;

bool contains(const auto& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::string trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(kSpace) - first + 1));
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : trimmed(value);
}

// Returns the items of a comma list.
Words choices(const char* name, ValidWords valid) {
  const std::string value = lower_case(variable(name));
  Words items;
  for (size_t start = 0; start < value.size();) {
    const size_t end = std::min(value.find(',', start), value.size());
    const std::string item = trimmed(std::string_view(value).substr(start, end - start));
    require(item.empty() || contains(valid, item), "{} has the unknown value '{}'; valid values are {}", name, item,
            join(valid, ", "));
    if (!item.empty()) items.push_back(item);
    start = end + 1;
  }
  return items;
}

// Returns the variable's one value, or an empty string if it is not set.
std::string choice(const char* name, ValidWords valid) {
  const Words items = choices(name, valid);
  require(items.size() <= 1, "{} has {} values; it takes one", name, items.size());
  return items.empty() ? "" : items[0];
}

int whole_number(const char* name, const char* unit, int least, int most, int otherwise) {
  const std::string value = variable(name);
  if (value.empty()) return otherwise;
  int count = 0;
  const auto [end, status] = std::from_chars(value.data(), value.data() + value.size(), count);
  require(status == std::errc() && *end == '\0' && count >= least && count <= most,
          "{} is '{}'; it must be a whole number of {}, from {} to {}", name, value, unit, least,
          most == INT32_MAX ? "2^31 - 1" : std::to_string(most));
  return count;
}

int compile_threads() {
  constexpr int kMostThreads = 256;
  constexpr int kMostUsefulThreads = 16;  // NVRTC serialises a part of each compilation, so more gain nothing.
  static const int cores = static_cast<int>(std::thread::hardware_concurrency());
  return whole_number("ANYDNN_COMPILE_THREADS", "threads", 0, kMostThreads, std::clamp(cores, 1, kMostUsefulThreads));
}

std::string tuning_file(const std::string& cache_dir) {
  std::string given = variable("ANYDNN_TUNE_FILE");
  if (lower_case(given) == "off") return {};
  return !given.empty() || cache_dir.empty() ? given : cache_dir + "/tuning.txt";
}

std::string cache_dir() {
  std::string given = variable("ANYDNN_CACHE_DIR");
  if (lower_case(given) == "off") return {};
  if (!given.empty()) return given;
  if (const std::string base = variable("XDG_CACHE_HOME"); !base.empty()) return base + "/anydnn";
  const std::string home = variable("HOME");
  return home.empty() ? "" : home + "/.cache/anydnn";
}

}  // namespace

Settings Settings::from_environment() {
  Settings settings;
  settings.backends = choices("ANYDNN_BACKEND", {"cuda", "ocl", "cpu"});
  settings.device = lower_case(variable("ANYDNN_DEVICE"));
  settings.implementation = lower_case(variable("ANYDNN_IMPL"));
  settings.cache_dir = impl::cache_dir();
  settings.cache_bytes = int64_t{whole_number("ANYDNN_CACHE_SIZE", "MiB", 1, INT32_MAX, settings.cache_bytes >> 20)}
                         << 20;
  settings.compile_threads = impl::compile_threads();
  settings.tune = choice("ANYDNN_TUNE", {"0", "1"}) == "1";
  settings.tuning_file = impl::tuning_file(settings.cache_dir);
  const char* chosen_isa = process_settings.max_cpu_isa;
  const std::string isa =
      chosen_isa != nullptr ? chosen_isa : choice("ANYDNN_MAX_CPU_ISA", {"all", "avx512", "avx2", "neon", "scalar"});
  if (isa != "all") settings.max_cpu_isa = isa;
  const bool allows_avx512 = settings.max_cpu_isa.empty() || isa == "avx512";
  if (allows_avx512 && process_settings.cpu_isa_hints == anydnn_cpu_isa_prefer_ymm) settings.max_cpu_isa = "avx2";

  const Words topics = choices("ANYDNN_VERBOSE", {"none", "dispatch", "profile", "jit", "all", "0", "1", "2"});
  const bool all = contains(topics, "all") || contains(topics, "2");
  settings.log_dispatch.is_named = all || contains(topics, "dispatch");
  settings.log_profile.is_named = all || contains(topics, "profile") || contains(topics, "1");
  settings.log_jit.is_named = all || contains(topics, "jit");
  return settings;
}

bool Settings::names_backend(std::string_view name) const { return contains(backends, name); }

void log_line(std::string_view topic, std::string_view text) {
  // One call, so that the lines of several threads do not mix. A closed output is no reason to fail.
  std::fputs(fmt::format("anydnn_verbose,{},{}\n", topic, text).c_str(), stdout);
  std::fflush(stdout);
}

double now_ms() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace anydnn::impl
