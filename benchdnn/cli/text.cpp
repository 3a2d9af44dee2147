#include "cli/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>

namespace bench {
namespace {

template <class T>
T parse_number(const std::string& text, const char* kind) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  const bool suffix = std::is_floating_point_v<T> && stop + 1 == end && *stop == 'f';
  if (status != std::errc() || (stop != end && !suffix)) raise("'{}' is not {}", text, kind);
  return value;
}

size_t edits(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

Words split(const std::string& text, char separator) {
  Words words(1);
  for (const char c : text) {
    if (c == separator) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  return words;
}

std::string join(const Words& words, const std::string& separator) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) text += (i > 0 ? separator : "") + words[i];
  return text;
}

std::string lower(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string nearest(const std::string& given, const Words& words) {
  // Of two words that are as near, the one that has the same letters wins.
  const auto distance = [start = lower(given.substr(0, 64))](auto& word) {
    return std::pair(edits(start, lower(word)), !std::ranges::is_permutation(start, lower(word)));
  };
  return *std::min_element(words.begin(), words.end(), [&](auto& a, auto& b) { return distance(a) < distance(b); });
}

int64_t parse_integer(const std::string& text) { return parse_number<int64_t>(text, "a 64-bit integer"); }
float parse_real(const std::string& text) { return parse_number<float>(text, "a number"); }
bool parse_bool(const std::string& text) { return parse_choice(text, {"false", "true", "0", "1"}) % 2 == 1; }

Dims parse_dims(const std::string& text) {
  Dims dims;
  for (const std::string& word : split(text, 'x')) {
    dims.push_back(parse_integer(word));
    if (dims.back() < 0) raise("'{}' has a negative size", text);
  }
  if (dims.size() > ANYDNN_MAX_NDIMS)
    raise("'{}' has {} dimensions; the limit is {}", text, dims.size(), ANYDNN_MAX_NDIMS);
  return dims;
}

std::string to_text(const Dims& dims) {
  Words words;
  for (const int64_t size : dims) words.push_back(std::to_string(size));
  return join(words, "x");
}

size_t parse_choice(const std::string& text, const Words& valid) {
  const auto found = std::find_if(valid.begin(), valid.end(), [&](auto& word) { return lower(word) == lower(text); });
  if (found == valid.end())
    raise("'{}' is not one of: {}. The nearest is '{}'", text, join(valid, ", "), nearest(text, valid));
  return found - valid.begin();
}

DataType parse_type(const std::string& text) {
  for (const char* narrow : {"f4_e3m0", "u3", "u2", "s2", "s64"}) {
    if (lower(text) == narrow) raise<Unsupported>("the type {} is not supported", narrow);
  }
  constexpr std::array kTypes{DataType::undef, DataType::f16,     DataType::bf16, DataType::f32,     DataType::f64,
                              DataType::s32,   DataType::s8,      DataType::u8,   DataType::f8_e5m2, DataType::f8_e4m3,
                              DataType::e8m0,  DataType::f4_e2m1, DataType::s4,   DataType::u4};
  Words names;
  for (const DataType type : kTypes) names.emplace_back(to_string(type));
  return kTypes[parse_choice(text, names)];
}

std::string expand_tag(const std::string& tag, int rank) {
  if (tag.find('x') == std::string::npos) return tag;
  const auto axis_of = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)) - 'a'; };
  const size_t letters = std::min(tag.find_first_of("0123456789"), tag.size());
  const std::string named = lower(tag.substr(0, letters));
  std::string spelt;
  for (const char letter : tag.substr(0, letters)) {
    for (char rest = 'a'; letter == 'x' && axis_of(rest) < rank; ++rest) {
      if (named.find(rest) == std::string::npos) spelt += rest;
    }
    if (letter != 'x' && axis_of(letter) < rank) spelt += letter;
  }
  std::string digits;
  for (const char c : tag.substr(letters)) {
    digits += c;
    if (std::isdigit(static_cast<unsigned char>(c)) != 0) continue;
    if (axis_of(c) < rank) spelt += digits;
    digits.clear();
  }
  return spelt + digits;
}

void check_tag(const std::string& tag) {
  const size_t letters = std::min(tag.find_first_of("0123456789"), tag.size());
  const size_t rank = tag.find('x') != std::string::npos && tag != "x" ? ANYDNN_MAX_NDIMS : letters;
  try {
    if (tag != "undef") make_desc(Dims(std::max<size_t>(rank, 1), 1), DataType::f32, tag);
  } catch (const anydnn::error&) {
#define BENCHDNN_NAME(name) #name,
#define BENCHDNN_ALIAS(name, meaning) #name,
    const Words known{"any", "abx", "axb", ANYDNN_FORMAT_TAG_ALIASES(BENCHDNN_ALIAS) ANYDNN_FORMAT_TAGS(BENCHDNN_NAME)};
    raise("'{}' is not a format tag. The nearest is '{}'", tag, nearest(tag, known));
  }
}

anydnn::memory::desc make_desc(const Dims& dims, DataType type, const std::string& tag, const std::string& strides) {
  if (!strides.empty()) return {dims, type, parse_dims(strides)};
  return anydnn::memory::desc::from_tag(dims, type, expand_tag(tag, static_cast<int>(dims.size())));
}

}  // namespace bench
