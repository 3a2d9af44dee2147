// Small parsers, and the errors that they throw.
#pragma once

#include <fmt/format.h>

#include <anydnn/anydnn.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

using Dims = anydnn::memory::dims;
using DataType = anydnn::memory::data_type;
using Words = std::vector<std::string>;

// Ends the run, with exit code 1 unless it is an UnknownOption.
struct BadInput : std::runtime_error {
  using runtime_error::runtime_error;
};
struct UnknownOption : BadInput {
  using BadInput::BadInput;
};
// Valid in oneDNN's grammar, but not something that anyDNN does. The case is skipped.
struct Unsupported : std::runtime_error {
  using runtime_error::runtime_error;
};

template <class Error = BadInput, class... Args>
[[noreturn]] void raise(fmt::format_string<Args...> text, Args&&... args) {
  throw Error(fmt::format(text, std::forward<Args>(args)...));
}

// Empty items are kept, so "" gives one.
Words split(const std::string& text, char separator);
std::string join(const Words& words, const std::string& separator);
std::string lower(std::string text);
// The word with the fewest edits from `given`.
std::string nearest(const std::string& given, const Words& words);

int64_t parse_integer(const std::string& text);
float parse_real(const std::string& text);
bool parse_bool(const std::string& text);
// "2x3x4"
Dims parse_dims(const std::string& text);
std::string to_text(const Dims& dims);
DataType parse_type(const std::string& text);
// The index of `text` among `valid`, in any letter case.
size_t parse_choice(const std::string& text, const Words& valid);

// "abx", "axb" and "aBx16b" spelt out for a rank. Other tags stay as they are.
std::string expand_tag(const std::string& tag, int rank);
// Fails unless it is a tag of some rank.
void check_tag(const std::string& tag);
// From `strides` if that is not empty, and else from the tag.
anydnn::memory::desc make_desc(const Dims& dims, DataType type, const std::string& tag,
                               const std::string& strides = {});

}  // namespace bench
