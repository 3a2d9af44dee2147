// The readers of the kernel cache's entries and of the tuning file.
#include <sstream>

#include "common/dispatch/tuning_file.hpp"
#include "fuzz/scratch_folder.hpp"
#include "gpu/common/jit/disk_cache.hpp"

namespace {

using namespace anydnn::impl;

void expect(bool condition) {
  if (!condition) std::abort();
}

std::string contents(const std::string& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

// The input's first bytes say where the rest goes into a sound entry. Nothing but the sound binary may come back.
void damage_an_entry(const std::string& bytes) {
  const std::string key = gpu::digest("key");
  const std::filesystem::path path = write_scratch_file(key + ".bin", bytes);
  expect(!gpu::read_cached(path.parent_path(), key));
  gpu::write_cached(path.parent_path(), key, bytes, 1 << 20);
  expect(gpu::read_cached(path.parent_path(), key) == bytes);
  if (bytes.size() < 2) return;
  std::string entry = contents(path);
  entry.replace(static_cast<uint8_t>(bytes[0]) % entry.size(), static_cast<uint8_t>(bytes[1]), bytes.substr(2));
  write_scratch_file(key + ".bin", entry);
  expect(gpu::read_cached(path.parent_path(), key).value_or(bytes) == bytes);
}

// Whatever the file holds stays, and a line that was added is found.
void add_a_winner(const std::string& bytes) {
  const TuningQuestion question{write_scratch_file("tuning.txt", bytes), "device", "problem", {"first", "second"}};
  const std::optional<size_t> before = find_winner(question);
  expect(record_winner(question, 1, 2.5) == before.value_or(1));
  const std::string after = contents(question.path);
  expect(after.starts_with(bytes) && find_winner(question) == (after == bytes ? before : 1));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(data, data + size);
  damage_an_entry(bytes);
  add_a_winner(bytes);
  return 0;
}
