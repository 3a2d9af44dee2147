#include "gpu/common/disk_cache.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace anydnn::impl::gpu {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMaxEntryBytes = 64 << 20;

// An entry is this line, and then the binary.
std::string header(const std::string& key, std::string_view binary) {
  return fmt::format("anydnn kernel {} {}\n", key, digest(binary));
}

}  // namespace

std::string digest(std::string_view bytes) {  // FNV-1a
  __extension__ using Wide = unsigned __int128;
  constexpr Wide kPrime = (Wide{1} << 88) + 0x13b;
  Wide hash = Wide{0x6c62272e07bb0142} << 64 | 0x62b821756295c58d;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * kPrime;
  return fmt::format("{:016x}{:016x}", static_cast<uint64_t>(hash >> 64), static_cast<uint64_t>(hash));
}

std::optional<std::string> read_cached(const std::string& directory, const std::string& key) {
  const fs::path path = fs::path(directory) / (key + ".bin");
  std::error_code failure;
  const uintmax_t size = fs::file_size(path, failure);
  if (failure || size > kMaxEntryBytes) return std::nullopt;
  std::string entry(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(entry.data(), static_cast<std::streamsize>(size)))
    return std::nullopt;
  std::string binary = entry.substr(entry.find('\n') + 1);
  if (!entry.starts_with(header(key, binary))) return std::nullopt;
  return binary;
}

void write_cached(const std::string& directory, const std::string& key, const std::string& binary) {
  std::error_code failure;
  if (fs::create_directories(directory, failure)) fs::permissions(directory, fs::perms::owner_all, failure);
  const std::string path = fs::path(directory) / (key + ".bin");
  std::string temporary = path + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  const std::string entry = header(key, binary) + binary;
  const bool written = write(file, entry.data(), entry.size()) == std::ssize(entry);
  const bool closed = close(file) == 0;
  if (!written || !closed || std::rename(temporary.c_str(), path.c_str()) != 0) fs::remove(temporary, failure);
}

}  // namespace anydnn::impl::gpu
