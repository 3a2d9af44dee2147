#include "gpu/common/jit/device.hpp"

#include <fstream>

#include "gpu/common/jit/disk_cache.hpp"

namespace anydnn::impl::gpu {
namespace {

constexpr size_t kProgramsInMemory = 512;

}  // namespace

KernelPtr Device::build(const Source& source, const char* entry) {
  static Immortal<LruCache<std::string, std::shared_ptr<const std::string>>> binaries;
  const auto make_program = [&] {
    const std::string text = source.text();
    const std::string key = digest(toolchain() + "\n" + text);
    if (process_settings.dumps_kernels) std::ofstream(fmt::format("anydnn_dump_{}.txt", key)) << text;
    Loaded loaded;
    const auto binary = binaries->get(key, kProgramsInMemory, [&] {
      loaded = read_or_compile(key, text, source.file());
      return loaded.binary;
    });
    return loaded.program ? loaded.program : load(*binary);
  };
  return programs_.get(source.outline(), kProgramsInMemory, make_program)->kernel(entry);
}

Device::Loaded Device::read_or_compile(const std::string& key, const std::string& text, const std::string& file) {
  const double start = now_ms();
  const auto finish = [&](std::string binary, const char* origin) {
    std::shared_ptr<const Program> program = load(binary);
    if (settings_.log_jit) log_line("jit", fmt::format("{},{},{},{:.2f} ms", origin, file, key, now_ms() - start));
    return Loaded{std::make_shared<const std::string>(std::move(binary)), std::move(program)};
  };
  const std::string& directory = settings_.cache_dir;
  if (directory.empty()) return finish(compile(text), "compiled");

  std::optional<EntryLock> lock;
  std::optional<std::string> stored = read_cached(directory, key);
  if (!stored) {
    lock.emplace(directory, key);
    stored = read_cached(directory, key);
  }
  try {
    if (stored) return finish(std::move(*stored), "disk");
  } catch (const error& refused) {  // The driver may have changed without changing its version.
    if (refused.status != anydnn_runtime_error) throw;
  }
  Loaded loaded =
      finish(compile(text), "compiled");  // It is loaded first, so that what the driver refuses is not kept.
  write_cached(directory, key, *loaded.binary, settings_.cache_bytes);
  return loaded;
}

}  // namespace anydnn::impl::gpu
