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
  const auto make_program = [&] {
    std::shared_ptr<const Program> loaded;
    const auto binary = binaries.get(key, kProgramsInMemory, [&] {
      return std::make_shared<const std::string>(read_or_compile(key, text, source.file(), loaded));
    });
    return loaded ? loaded : load(*binary);
  };
  return programs_.get(key, kProgramsInMemory, make_program)->kernel(entry);
}

std::string Device::read_or_compile(const std::string& key, const std::string& text, const std::string& file,
                                    std::shared_ptr<const Program>& loaded) {
  const double start = now_ms();
  const std::string& directory = settings_.cache_dir;
  std::optional<EntryLock> lock;
  std::optional<std::string> binary = directory.empty() ? std::nullopt : read_cached(directory, key);
  if (!binary && !directory.empty()) {
    lock.emplace(directory, key);
    binary = read_cached(directory, key);
  }
  if (!binary) {
    binary = compile(text);
    loaded = load(*binary);  // first, so that what the driver rejects is never kept
    if (lock) write_cached(directory, key, *binary, settings_.cache_bytes);
  }
  if (settings_.log_jit)
    log_line("jit", fmt::format("{},{},{},{:.2f} ms", loaded ? "compiled" : "disk", file, key, now_ms() - start));
  return std::move(*binary);
}

}  // namespace anydnn::impl::gpu
