// Runs the project's programs as a user would.
#pragma once

#include <sys/wait.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/support.hpp"

namespace anydnn::test {

// Each test has a folder of its own, in which the programs start.
class ProgramTest : public testing::Test {
 protected:
  struct Result {
    int code;
    std::string output;  // with the standard error
  };

  static std::string path_of(const std::string& program) {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / program;
  }

  Result run(const std::string& program, const std::string& arguments) const {
    FILE* pipe =
        popen(("cd '" + folder_.path() + "' && '" + path_of(program) + "' " + arguments + " 2>&1").c_str(), "r");
    std::string output;
    for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
    const int status = pclose(pipe);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
  }

  static auto exits(int code, const std::string& pattern) {
    return testing::FieldsAre(code, testing::ContainsRegex(pattern));
  }
  friend void PrintTo(const Result& result, std::ostream* out) {
    *out << "exit code " << result.code << ":\n" << result.output;
  }

  const std::string& folder() const { return folder_.path(); }
  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder_.path() + "/" + name, std::ios::binary) << bytes;
  }
  std::string read(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(folder_.path() + "/" + name).rdbuf()).str();
  }

 private:
  ScopedFolder folder_;
};

}  // namespace anydnn::test
