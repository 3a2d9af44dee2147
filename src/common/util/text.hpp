// Changing the case of ASCII letters. std::toupper follows the locale, and a Turkish one has other rules for i.
#pragma once

#include <string>

namespace anydnn::impl {

inline std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

inline std::string upper_case(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

}  // namespace anydnn::impl
