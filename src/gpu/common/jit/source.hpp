// Assembles the text that a GPU compiler gets: constants, the dialect, generated functions, and an embedded file.
// Only numbers and the library's own names go in, never a user's text.
#pragma once

#include <concepts>
#include <map>
#include <string>
#include <string_view>

#include "common/tensor/tensor.hpp"

namespace anydnn::impl::gpu {

// Returns the device code, by its path under src/. The build generates this function.
const std::map<std::string_view, std::string_view>& embedded_files();

class Source {
 public:
  explicit Source(std::string file) : file_(std::move(file)) {}

  Source& define(std::string_view name, int64_t value);
  Source& define(std::string_view name, DataType type);
  Source& define(std::string_view name, std::same_as<bool> auto flag) { return define(name, int64_t{flag}); }
  // Adds text that follows the dialect and precedes the file.
  Source& generate(std::string_view code);

  const std::string& file() const { return file_; }
  // Returns the whole text, with each #include "..." of an embedded file replaced by that file, once.
  std::string text() const;

 private:
  std::string file_;
  std::string constants_;
  std::string generated_;
};

}  // namespace anydnn::impl::gpu
