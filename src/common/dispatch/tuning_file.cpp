#include "common/dispatch/tuning_file.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <mutex>
#include <set>
#include <system_error>

#include "common/util/error.hpp"
#include "common/util/file.hpp"

namespace anydnn::impl {
namespace {

constexpr std::string_view kTitle = "anydnn tuning ";
constexpr std::string_view kVersion = "1";
constexpr std::string_view kLegend = "# device\tproblem\timplementation\tmicroseconds\n";
constexpr int64_t kMaxBytes = 64 << 20;

void report(const std::string& path, const std::string& fault) {
  static std::mutex mutex;
  static Immortal<std::set<std::string>> reported;
  const std::lock_guard lock(mutex);
  if (!reported->insert(path).second) return;
  std::fputs(
      fmt::format("anydnn: the tuning file '{}' {}. It is left as it is, and new results are not kept\n", path, fault)
          .c_str(),
      stderr);
}

std::string as_field(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

// Takes from `text` what precedes the separator, without the blanks that an editor may have added.
std::string_view take(std::string_view& text, char separator) {
  std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  part.remove_prefix(std::min(part.find_first_not_of(" \t\r"), part.size()));
  return part.substr(0, part.find_last_not_of(" \t\r") + 1);
}

bool is_time(std::string_view text) {
  double us = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), us);
  return status == std::errc() && end == text.data() + text.size();
}

struct Reading {
  std::optional<size_t> winner;
  std::string fault;
  std::string opening;  // This is what must be written before another line.
};

Reading parse(std::string_view text, const TuningQuestion& question) {
  if (text.empty()) return {{}, {}, fmt::format("{}{}\n{}", kTitle, kVersion, kLegend)};
  Reading reading{{}, {}, text.ends_with('\n') ? "" : "\n"};
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const std::string_view title = take(text, '\n');
  if (!title.starts_with(kTitle)) return {{}, fmt::format("does not start with '{}{}'", kTitle, kVersion), {}};
  if (title.substr(kTitle.size()) != kVersion)
    return {{}, fmt::format("is of another version than {}, the newest that this release reads", kVersion), {}};

  const std::string device = as_field(question.device);
  for (int number = 2; !text.empty(); ++number) {
    std::string_view line = take(text, '\n');
    if (line.empty() || line.starts_with('#')) continue;
    const std::array fields{take(line, '\t'), take(line, '\t'), take(line, '\t')};
    if (!is_time(line)) {
      if (reading.fault.empty()) reading.fault = fmt::format("is damaged: line {} lacks its four fields", number);
    } else if (fields[0] == device && fields[1] == question.problem) {
      const auto found = std::find(question.candidates.begin(), question.candidates.end(), fields[2]);
      if (found != question.candidates.end()) reading.winner = found - question.candidates.begin();
    }
  }
  return reading;
}

// The lock lasts as long as the file is open. Where the file system has no locks, appending is still whole.
Reading lock_and_read(const File& file, int lock, const TuningQuestion& question) {
  while (flock(file.descriptor(), lock) != 0 && errno == EINTR) continue;
  const std::optional<std::string> text = file.read(kMaxBytes);
  Reading reading = text ? parse(*text, question) : Reading{{}, "is no readable file of at most 64 MiB", {}};
  if (!reading.fault.empty()) report(question.path, reading.fault);
  return reading;
}

}  // namespace

std::optional<size_t> find_winner(const TuningQuestion& question) {
  const File file(question.path, O_RDONLY);
  return file ? lock_and_read(file, LOCK_SH, question).winner : std::nullopt;
}

size_t record_winner(const TuningQuestion& question, size_t winner, double us) {
  if (question.path.empty()) return winner;
  make_private_folder(std::filesystem::path(question.path).parent_path());
  const File file(question.path, O_RDWR | O_CREAT | O_APPEND);
  if (!file) {
    report(question.path, fmt::format("cannot be written ({})", std::generic_category().message(errno)));
    return winner;
  }
  const Reading reading = lock_and_read(file, LOCK_EX, question);
  if (reading.winner || !reading.fault.empty()) return reading.winner.value_or(winner);
  const std::string line = fmt::format("{}{}\t{}\t{}\t{:.2f}\n", reading.opening, as_field(question.device),
                                       question.problem, question.candidates[winner], us);
  if (!file.append(line, kMaxBytes)) report(question.path, "has no room for another line");
  return winner;
}

}  // namespace anydnn::impl
