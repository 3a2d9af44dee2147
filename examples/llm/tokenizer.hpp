// The byte-level BPE of a tokenizer.json, as GPT-2 and SmolLM2 have it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace example {

class Tokenizer {
 public:
  // Throws std::runtime_error, which names the file and the fault, if it is damaged or is another kind of tokenizer.
  explicit Tokenizer(const std::string& path);

  // The text must be UTF-8. It never gives an added token, even where it spells one.
  std::vector<int32_t> encode(const std::string& text) const;
  // A token's bytes may be only a part of a character.
  std::string decode(int32_t token) const { return bytes_.contains(token) ? bytes_.at(token) : ""; }
  std::optional<int32_t> added_token(const std::string& text) const;

 private:
  void encode_word(std::string_view word, std::vector<int32_t>& tokens) const;

  struct Merge {
    size_t rank;
    int32_t result;
  };
  std::vector<std::string> patterns_;  // Each in turn cuts the text at both ends of its matches.
  std::unordered_map<std::string, int32_t> tokens_, added_;
  std::unordered_map<int32_t, std::string> bytes_;
  std::map<std::pair<int32_t, int32_t>, Merge> merges_;
};

}  // namespace example
