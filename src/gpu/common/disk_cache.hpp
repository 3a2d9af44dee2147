// Compiled kernels on disk. It is only a cache: an entry that cannot be read or written is compiled again.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace anydnn::impl::gpu {

// 128 bits as hexadecimal digits.
std::string digest(std::string_view bytes);

// Nothing if the entry is missing or damaged.
std::optional<std::string> read_cached(const std::string& directory, const std::string& key);
// Publishes by renaming, so that other processes see the whole entry or none.
void write_cached(const std::string& directory, const std::string& key, const std::string& binary);

}  // namespace anydnn::impl::gpu
