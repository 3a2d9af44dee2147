#include "common/util/file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

namespace anydnn::impl {
namespace {

// Returns all zeros if there is no file.
struct stat status_of(int descriptor) {
  struct stat status {};
  fstat(descriptor, &status);
  return status;
}

// Writing past the process's limit would end it with a signal.
bool process_may_write(int64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || static_cast<rlim_t>(size) <= limit.rlim_cur;
}

}  // namespace

File::File(const std::string& path, int flags)
    : descriptor_(open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR)) {}

File::~File() {
  if (*this) close(descriptor_);
}

bool File::is_private() const {
  const struct stat status = status_of(descriptor_);
  return *this && status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::optional<std::string> File::read(int64_t limit) const {
  const struct stat status = status_of(descriptor_);
  if (!S_ISREG(status.st_mode) || status.st_size > limit) return std::nullopt;
  std::string bytes(status.st_size, '\0');
  if (pread(descriptor_, bytes.data(), bytes.size(), 0) != status.st_size) return std::nullopt;
  return bytes;
}

bool File::append(std::string_view bytes, int64_t limit) const {
  const int64_t before = status_of(descriptor_).st_size;
  const int64_t after = before + std::ssize(bytes);
  if (after > limit || !process_may_write(after)) return false;
  if (pwrite(descriptor_, bytes.data(), bytes.size(), before) == std::ssize(bytes)) return true;
  std::ignore = ftruncate(descriptor_, before);
  return false;
}

void make_private_folder(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::create_directories(path, ignored)) fs::permissions(path, fs::perms::owner_all, ignored);
}

}  // namespace anydnn::impl
