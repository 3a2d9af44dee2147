#include "gpu/common/device.hpp"

#include "gpu/common/disk_cache.hpp"

namespace anydnn::impl::gpu {
namespace {

constexpr size_t kProgramsInMemory = 512;

}  // namespace

KernelPtr Device::build(const Source& source, const char* entry) {
  static LruCache<std::string, std::shared_ptr<const std::string>> binaries;
  const std::string text = source.text();
  const std::string key = digest(toolchain() + "\n" + text);
  const auto binary = [&] { return std::make_shared<const std::string>(read_or_compile(key, text, source.file())); };
  return programs_.get(key, kProgramsInMemory, [&] { return load(*binaries.get(key, kProgramsInMemory, binary)); })
      ->kernel(entry);
}

std::string Device::read_or_compile(const std::string& key, const std::string& text, const std::string& file) const {
  const double start = now_ms();
  const std::string& directory = settings_.cache_dir;
  std::optional<std::string> binary = directory.empty() ? std::nullopt : read_cached(directory, key);
  const bool found = binary.has_value();
  if (!found) {
    binary = compile(text);
    if (!directory.empty()) write_cached(directory, key, *binary);
  }
  if (settings_.log_jit) {
    log_line("jit", fmt::format("{},{},{},{:.2f} ms", found ? "disk" : "compiled", file, key, now_ms() - start));
  }
  return std::move(*binary);
}

}  // namespace anydnn::impl::gpu
