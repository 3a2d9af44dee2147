#include "check/turns.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "cli/text.hpp"

namespace bench {
namespace {

constexpr int kNoFile = -1;
thread_local int locked_file = kNoFile;

}  // namespace

DeviceTurn::DeviceTurn(const std::string& path) {
  if (path.empty()) return;
  locked_file = open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
  if (locked_file == kNoFile || flock(locked_file, LOCK_EX) != 0)
    raise("--turns: cannot lock '{}': {}", path, std::generic_category().message(errno));
}

DeviceTurn::~DeviceTurn() {
  if (locked_file != kNoFile) close(std::exchange(locked_file, kNoFile));
}

HostWork::HostWork() : lock_file_(std::exchange(locked_file, kNoFile)) {
  if (lock_file_ != kNoFile) flock(lock_file_, LOCK_UN);
}

HostWork::~HostWork() {
  if (lock_file_ != kNoFile) flock(lock_file_, LOCK_EX);
  locked_file = lock_file_;
}

}  // namespace bench
