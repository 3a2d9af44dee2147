// Compiled kernels on disk. It is only a cache: an entry that cannot be read or written is compiled again.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/util/file.hpp"

namespace anydnn::impl::gpu {

// Returns 128 bits as hexadecimal digits. The keys of entries are such digests.
std::string digest(std::string_view bytes);

// Returns nothing if the entry is missing or damaged, or if another user could have written it.
std::optional<std::string> read_cached(const std::string& directory, const std::string& key);
// Publishes by renaming, so that other processes see the whole entry or none. Then it removes the entries that were
// used longest ago, until the rest have at most `capacity` bytes. Other files in the folder are never touched.
void write_cached(const std::string& directory, const std::string& key, const std::string& binary, int64_t capacity);

// Has one process compile an entry while the others wait for it, for a minute at most. That saves their time, and
// PoCL gives a broken binary when two compile the same text at once.
class EntryLock {
 public:
  EntryLock(const std::string& directory, const std::string& key);

 private:
  File file_;
};

}  // namespace anydnn::impl::gpu
