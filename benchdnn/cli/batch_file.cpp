#include "cli/batch_file.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "cli/text.hpp"

namespace bench {

namespace fs = std::filesystem;

std::vector<Token> read_batch_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) raise("cannot read the batch file '{}'", path.string());
  constexpr size_t kMaxBytes = 64 << 20;
  std::string text;
  for (std::array<char, 4096> piece{}; file.read(piece.data(), piece.size()).gcount() > 0;) {
    text.append(piece.data(), file.gcount());
    if (text.size() > kMaxBytes) raise("the batch file '{}' is too long: the limit is 64 MiB", path.string());
  }
  if (text.find('\0') != std::string::npos)
    raise("'{}' is not UTF-8 text: it may have been saved as UTF-16", path.string());
  return split_batch(std::move(text));
}

std::vector<Token> split_batch(std::string text) {
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');

  std::vector<Token> tokens;
  bool glue = false;
  int number = 0;
  for (const std::string& line : split(text, '\n')) {
    ++number;
    std::istringstream words(line);
    for (std::string word; words >> word && word[0] != '#';) {
      const bool continues = word.back() == '\\';
      if (continues) word.pop_back();
      if ((glue || word.empty()) && !tokens.empty()) {
        tokens.back().text += word;
      } else if (!word.empty()) {
        tokens.push_back({word, number});
      }
      glue = continues;
    }
  }
  return tokens;
}

fs::path BatchFinder::find(const std::string& name, const std::string& driver) {
  std::error_code ignored;
  const fs::path program = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  std::vector<fs::path> places{""};
  places.insert(places.end(), folders_.begin(), folders_.end());
  for (const char* inputs : {"inputs", "../inputs", "../share/anydnn/inputs"})
    places.push_back(program / inputs / driver);
  for (const fs::path& place : places) {
    fs::path path = place / name;
    if (!fs::exists(path, ignored) || fs::is_directory(path, ignored)) continue;
    if (std::find(folders_.begin(), folders_.end(), path.parent_path()) == folders_.end())
      folders_.push_back(path.parent_path());
    return path;
  }
  raise("cannot find the batch file '{}'", name);
}

}  // namespace bench
