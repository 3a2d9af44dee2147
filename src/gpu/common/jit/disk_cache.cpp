#include "gpu/common/jit/disk_cache.hpp"
#include "common/util/lifetime.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

namespace anydnn::impl::gpu {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxEntryBytes = 64 << 20;
constexpr size_t kDigits = 32;

// An entry is this line, and then the binary.
std::string header(const std::string& key, std::string_view binary) {
  return fmt::format("anydnn kernel {} {}\n", key, digest(binary));
}

// Tells whether the name is KEY.bin, or KEY.bin.XXXXXX if its writer has not finished or never did.
bool is_entry(std::string_view name) {
  if (name.find_first_not_of("0123456789abcdef") != kDigits) return false;
  name.remove_prefix(kDigits);
  return name == ".bin" || (name.starts_with(".bin.") && name.size() == 11);
}

std::string lock_file(const std::string& directory) {
  make_private_folder(directory);
  return fs::path(directory) / "kernels.lock";
}

// Removes the entries that were used longest ago, and returns the room that is then left.
int64_t trim(const std::string& directory, int64_t capacity) {
  // Each has the time when it was used, its size and its name.
  std::vector<std::tuple<time_t, long, int64_t, fs::path>> entries;
  int64_t total = 0;
  std::error_code failure;
  for (fs::directory_iterator each(directory, failure), end; each != end; each.increment(failure)) {
    struct stat status {};
    if (!is_entry(each->path().filename().string()) || lstat(each->path().c_str(), &status) != 0) continue;
    entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, each->path());
    total += status.st_size;
  }
  std::sort(entries.begin(), entries.end());
  for (const auto& [seconds, nanoseconds, size, path] : entries) {
    if (total <= capacity) break;
    fs::remove(path, failure);
    total -= size;
  }
  return capacity - total;
}

// Listing a large folder takes as long as a compilation. So a process writes up to a 64th of the capacity unchecked, if
// there was that much room when it last looked.
void account_for(int64_t bytes, const std::string& directory, int64_t capacity) {
  static std::mutex mutex;
  static Immortal<std::map<std::pair<std::string, int64_t>, int64_t>> allowances;
  const std::scoped_lock lock(mutex);
  int64_t& allowance = (*allowances)[{directory, capacity}];
  allowance -= bytes;
  if (allowance < 0) allowance = std::min(trim(directory, capacity), capacity / 64);
}

}  // namespace

std::string digest(std::string_view bytes) {  // This is 128-bit FNV-1a.
  __extension__ using Wide = unsigned __int128;
  constexpr Wide kPrime = (Wide{1} << 88) + 0x13b;
  Wide hash = Wide{0x6c62272e07bb0142} << 64 | 0x62b821756295c58d;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * kPrime;
  return fmt::format("{:016x}{:016x}", static_cast<uint64_t>(hash >> 64), static_cast<uint64_t>(hash));
}

std::optional<std::string> read_cached(const std::string& directory, const std::string& key) {
  const File file(fs::path(directory) / (key + ".bin"), O_RDONLY);
  const std::optional<std::string> entry = file.is_private() ? file.read(kMaxEntryBytes) : std::nullopt;
  if (!entry) return std::nullopt;
  std::string binary = entry->substr(entry->find('\n') + 1);
  if (!entry->starts_with(header(key, binary))) return std::nullopt;
  futimens(file.descriptor(), nullptr);  // This marks it as used.
  return binary;
}

void write_cached(const std::string& directory, const std::string& key, const std::string& binary, int64_t capacity) {
  make_private_folder(directory);
  const std::string entry = header(key, binary) + binary;
  const std::string path = fs::path(directory) / (key + ".bin");
  std::string temporary = path + ".XXXXXX";
  const File file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) return;
  if (!file.append(entry, std::min(kMaxEntryBytes, capacity)) || std::rename(temporary.c_str(), path.c_str()) != 0)
    std::remove(temporary.c_str());
  account_for(std::ssize(entry), directory, capacity);
}

// Each key locks a byte of its own in one empty file.
EntryLock::EntryLock(const std::string& directory, const std::string& key)
    : file_(lock_file(directory), O_RDWR | O_CREAT | O_NOFOLLOW) {
  struct flock byte {};
  byte.l_type = F_WRLCK;
  byte.l_start = std::stoll(key.substr(0, 15), nullptr, 16);
  byte.l_len = 1;
  for (int tries = 0; tries < 6000 && fcntl(file_.descriptor(), F_OFD_SETLK, &byte) != 0 && errno == EAGAIN; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace anydnn::impl::gpu
