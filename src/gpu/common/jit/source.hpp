// Assembles the text that a GPU compiler gets: constants, the dialect, generated functions, and an embedded file.
// Only numbers and the library's own names go in, never a user's text.
//
// Sizes and strides stay out of the text, so that one kernel serves many shapes. They are the fields of every kernel's
// first parameter, `const Sizes sizes`.
#pragma once

#include <concepts>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/tensor/tensor.hpp"

namespace anydnn::impl::gpu {

// Returns the device code, by its path under src/. The build generates this function.
const std::map<std::string_view, std::string_view>& embedded_files();

// This is the value of the parameter `sizes`.
struct LaunchSizes {
  std::vector<std::byte> bytes;
};

class Source {
 public:
  explicit Source(std::string file) : file_(std::move(file)) {}

  Source& define(std::string_view name, int64_t value);
  Source& define(std::string_view name, DataType type);
  Source& define(std::string_view name, std::same_as<bool> auto flag) { return define(name, int64_t{flag}); }
  // Makes index_t 64 or 32 bits wide.
  Source& use_wide_index(bool is_wide);
  // Adds text that follows the dialect and precedes the file.
  Source& generate(std::string_view code);

  // These add the field sizes.NAME, which is an index_t or a Divisor.
  Source& pass(std::string name, int64_t value);
  Source& pass_divisor(std::string name, int64_t value);

  LaunchSizes launch_sizes() const;

  // These pass a value in a field without a name, and return its expression. Strides of 0 and 1 stay constants.
  std::string size(int64_t value);
  std::string stride(int64_t value) {
    return value <= 1 || value == fixed_stride_ ? std::to_string(value) : size(value);
  }
  // Makes one more stride a constant. It is for a number of channels that the kernel has compiled in anyway.
  void fix_stride(int64_t value) { fixed_stride_ = value; }
  // Returns an expression that divides the variable `number` by `divisor` in place, and gives the remainder.
  std::string take_digit(int64_t divisor);
  // Returns the place to keep the expression for a layout's offsets. Tensors that are laid out alike share it, so that
  // the compiler knows their offsets to be equal.
  std::string& expression_for(const std::string& layout) { return expressions_[layout]; }
  // Adds TYPE NAME(PARAMETER) { BODY }. Its callers need `sizes` in scope.
  Source& generate_function(std::string_view type, std::string_view name, std::string_view parameter,
                            std::string_view body);

  const std::string& file() const { return file_; }
  // Returns the text with its #include lines as they are. That is short, and tells one kernel from another.
  std::string outline() const;
  // Returns the whole text, with each #include "..." of an embedded file replaced by that file, once.
  std::string text() const;

 private:
  struct Field {
    std::string name;
    int64_t value;
    bool is_divisor;
  };
  std::string sizes_struct() const;

  std::string file_;

  bool has_wide_index_ = false;
  int64_t fixed_stride_ = 0;
  std::string constants_;
  std::string generated_;
  std::vector<Field> fields_;
  std::map<std::string, std::string> expressions_;
};

}  // namespace anydnn::impl::gpu
