#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace bench {

struct Token {
  std::string text;
  int line;
};

// Splits on white space. '#' at the start of a token drops the rest of the line, and '\' at its end glues the next on.
std::vector<Token> split_batch(std::string text);
std::vector<Token> read_batch_file(const std::filesystem::path& path);

// Looks for a file as given, in the folders of earlier files, in inputs/DRIVER beside the program and above it, and
// among the installed suites.
class BatchFinder {
 public:
  std::filesystem::path find(const std::string& name, const std::string& driver);

 private:
  std::vector<std::filesystem::path> folders_;
};

}  // namespace bench
