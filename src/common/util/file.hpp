// Files that several processes share: the kernel cache's entries, and the tuning file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace anydnn::impl {

class File {
 public:
  // Opens a file with the flags of open(2). It never waits, as a pipe would have it do. A new file is its user's alone.
  File(const std::string& path, int flags);
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  // Tells whether it belongs to this process's user, and nobody else may write it.
  bool is_private() const;
  // Returns nothing unless it is a regular file of at most `limit` bytes.
  std::optional<std::string> read(int64_t limit) const;
  // Writes all, or else leaves the file as it was. It never grows past `limit`.
  bool append(std::string_view bytes, int64_t limit) const;

 private:
  int descriptor_;
};

// Makes it if it is missing. A failure shows when a file in it is opened.
void make_private_folder(const std::string& path);

}  // namespace anydnn::impl
