#include "tokenizer.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "shared/model_files.hpp"

namespace example {
namespace {

using nlohmann::json;

// The file writes each byte as a visible character: as itself if it is one, and otherwise as the next from U+0100 on.
std::string bytes_of(const std::string& visible) {
  static const std::map<std::string, char> table = [] {
    std::map<std::string, char> all;
    for (int byte = 0, hidden = 0x100; byte < 256; ++byte) {
      const int point = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad) ? byte : hidden++;
      all[point < 0x80 ? std::string{static_cast<char>(point)}
                       : std::string{static_cast<char>(0xc0 | point >> 6), static_cast<char>(0x80 | (point & 0x3f))}] =
          static_cast<char>(byte);
    }
    return all;
  }();
  std::string bytes;
  for (size_t at = 0; at < visible.size();) {
    const auto found = table.find(visible.substr(at, (visible[at] & 0x80) != 0 ? 2 : 1));
    if (found == table.end()) throw std::runtime_error("the token '" + visible + "' is not byte-level");
    bytes += found->second;
    at += found->first.size();
  }
  return bytes;
}

void add_patterns(const json& step, std::vector<std::string>& patterns) {
  const std::string type = step.at("type");
  if (type == "Sequence") {
    for (const json& each : step.at("pretokenizers")) add_patterns(each, patterns);
  } else if (type == "Digits") {
    patterns.emplace_back(step.value("individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)");
  } else if (type == "ByteLevel" && step.value("use_regex", true) && !step.value("add_prefix_space", false)) {
    patterns.emplace_back(R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)");
  } else {
    throw std::runtime_error("the pre-tokenizer " + step.dump() + " is not supported");
  }
}

std::vector<std::string_view> cut(const std::vector<std::string_view>& pieces, const std::string& pattern) {
  int status = 0;
  PCRE2_SIZE place = 0;
  const std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> code(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(), PCRE2_UTF | PCRE2_UCP, &status,
                    &place, nullptr),
      pcre2_code_free);
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                             pcre2_match_data_free);
  std::vector<std::string_view> result;
  for (const std::string_view piece : pieces) {
    for (size_t done = 0; done < piece.size();) {
      status = pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(piece.data()), piece.size(), done,
                           done > 0 ? PCRE2_NO_UTF_CHECK : 0, match.get(), nullptr);
      if (status < 0 && status != PCRE2_ERROR_NOMATCH) throw std::runtime_error("the prompt is not valid UTF-8");
      const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match.get());
      for (const size_t end : {status < 0 ? piece.size() : ends[0], status < 0 ? piece.size() : ends[1]}) {
        if (end > done) result.push_back(piece.substr(done, end - done));
        done = end;
      }
    }
  }
  return result;
}

}  // namespace

Tokenizer::Tokenizer(const std::string& path) {
  const std::string text = read_file(path);
  try {
    const json file = json::parse(text);
    const json& model = file.at("model");
    if (model.value("type", "BPE") != "BPE" || !file.value("normalizer", json()).is_null())
      throw std::runtime_error("only BPE without a normalizer is supported");
    add_patterns(file.at("pre_tokenizer"), patterns_);
    for (const json& token : file.value("added_tokens", json::array())) {
      added_[token.at("content")] = token.at("id");
      bytes_[token.at("id")] = token.at("content");
    }
    for (const auto& [visible, id] : model.at("vocab").get_ref<const json::object_t&>()) {
      if (!added_.contains(visible)) tokens_[bytes_[id] = bytes_of(visible)] = id;
    }
    const auto token_of = [&](const std::string& visible) {
      const auto found = tokens_.find(bytes_of(visible));
      if (found == tokens_.end())
        throw std::runtime_error("a merge needs '" + visible + "', which is not in the vocabulary");
      return found->second;
    };
    for (const json& merge : model.at("merges")) {
      // A merge is two strings, or one with a space between them.
      const std::string both = merge.is_string()
                                   ? merge.get<std::string>()
                                   : merge.at(0).get<std::string>() + " " + merge.at(1).get<std::string>();
      const std::string left = both.substr(0, both.find(' '));
      const std::string right = both.substr(both.find(' ') + 1);
      merges_.emplace(std::pair(token_of(left), token_of(right)), Merge{merges_.size(), token_of(left + right)});
    }
  } catch (const std::exception& fault) {
    throw std::runtime_error(path + ": " + fault.what());
  }
}

std::optional<int32_t> Tokenizer::added_token(const std::string& text) const {
  return added_.contains(text) ? std::optional(added_.at(text)) : std::nullopt;
}

std::vector<int32_t> Tokenizer::encode(const std::string& text) const {
  std::vector<std::string_view> words{text};
  for (const std::string& pattern : patterns_) words = cut(words, pattern);
  std::vector<int32_t> tokens;
  for (const std::string_view word : words) encode_word(word, tokens);
  return tokens;
}

void Tokenizer::encode_word(std::string_view word, std::vector<int32_t>& tokens) const {
  std::vector<int32_t> parts;
  for (const char byte : word) {
    // A vocabulary may lack bytes that its training never met. As in transformers, those are dropped.
    if (const auto found = tokens_.find({byte}); found != tokens_.end()) parts.push_back(found->second);
  }
  while (true) {
    const Merge* best = nullptr;
    size_t place = 0;
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      const auto found = merges_.find({parts[i], parts[i + 1]});
      if (found == merges_.end() || (best != nullptr && found->second.rank >= best->rank)) continue;
      best = &found->second;
      place = i;
    }
    if (best == nullptr) break;
    parts[place] = best->result;
    parts.erase(parts.begin() + static_cast<ptrdiff_t>(place) + 1);
  }
  tokens.insert(tokens.end(), parts.begin(), parts.end());
}

}  // namespace example
