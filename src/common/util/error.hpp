// Throwing anydnn::error, and printing the library's types in messages.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "anydnn/memory.hpp"
#include "anydnn/types.hpp"
#include "common/util/float_mode.hpp"
#include "common/util/lifetime.hpp"

namespace anydnn::impl {

template <class... Args>
[[noreturn]] void fail(anydnn_status_t status, fmt::format_string<Args...> text, Args&&... args) {
  throw error(status, fmt::format(text, std::forward<Args>(args)...));
}

// Rejects bad input. The message says what was given and what is needed.
template <class... Args>
void require(bool condition, fmt::format_string<Args...> text, Args&&... args) {
  if (!condition) fail(anydnn_invalid_arguments, text, std::forward<Args>(args)...);
}

[[noreturn]] void fail_out_of_memory();

// Runs the body of a public function, which throws only anydnn::error and ignores the caller's floating-point mode.
template <class Body>
auto guarded(Body body) {
  const DefaultFloatMode mode;
  try {
    return body();
  } catch (const std::bad_alloc&) {
    fail_out_of_memory();
  }
}

// Returns the object behind a handle that the caller passed as `what`.
template <class T>
T& unwrap(const handle<T>& given, const char* what) {
  if (!given)
    fail(anydnn_invalid_arguments, "the {} is empty: it was default-constructed or its creation failed", what);
  return *given.object();
}

// Joins text(item) over a range.
template <class Range, class Text>
std::string join(const Range& items, const char* separator, Text text) {
  std::string result;
  const char* before = "";
  for (const auto& item : items) {
    result.append(before).append(text(item));
    before = separator;
  }
  return result;
}

template <class Range>
std::string join(const Range& items, const char* separator) {
  return join(items, separator, [](const auto& item) { return fmt::format("{}", item); });
}

// Formats a type through its to_string, and only when the message is needed.
struct FormatAsString {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  template <class T>
  auto format(const T& value, fmt::format_context& context) const {
    std::string text;
    if constexpr (std::is_same_v<T, memory::dims>) {
      text = join(value, "x");
    } else {
      text = to_string(value);
    }
    // Not fmt::format_to: clang 14 and g++ give it different symbols, so it does not link with the system's fmt.
    return std::copy(text.begin(), text.end(), context.out());
  }
};

}  // namespace anydnn::impl

template <>
struct fmt::formatter<anydnn::memory::dims> : anydnn::impl::FormatAsString {};
template <>
struct fmt::formatter<anydnn::memory::data_type> : anydnn::impl::FormatAsString {};
template <>
struct fmt::formatter<anydnn::algorithm> : anydnn::impl::FormatAsString {};
template <>
struct fmt::formatter<anydnn::prop_kind> : anydnn::impl::FormatAsString {};
