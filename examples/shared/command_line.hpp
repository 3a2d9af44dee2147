// The command line of a model example.
#pragma once

#include <anydnn/anydnn.hpp>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

// Misuse throws std::invalid_argument.
class CommandLine {
 public:
  using Options = std::map<std::string, std::string>;

  // `defaults` names every option but --engine, which all have. A bare --NAME has the value "true". All words after --
  // are operands.
  CommandLine(const std::vector<std::string>& words, Options defaults);

  // These are the words that are no options.
  const std::vector<std::string>& operands() const { return operands_; }
  const std::string& operator[](const std::string& name) const { return options_.at(name); }
  // Returns an option that must be 1 or more.
  anydnn::memory::dim count(const std::string& name) const;

  template <class T>
  T choice(const std::string& name, const std::map<std::string, T>& choices) const {
    const auto found = choices.find((*this)[name]);
    if (found == choices.end()) throw std::invalid_argument("--" + name + " cannot be '" + (*this)[name] + "'");
    return found->second;
  }
  bool flag(const std::string& name) const {
    return choice<bool>(name, {{"", false}, {"false", false}, {"true", true}});
  }

  anydnn::engine engine() const;
  // Returns f16, bf16 or f32. If the option is empty, that is `on_cuda` there, and f32 elsewhere.
  anydnn::memory::data_type real_type(const std::string& name, const anydnn::engine& eng,
                                      anydnn::memory::data_type on_cuda) const;

 private:
  Options options_;
  std::vector<std::string> operands_;
};

// This is the body of main. It returns 2 and prints the usage for misuse, and 1 for any other failure.
int run_main(int argc, char** argv, const char* usage, const CommandLine::Options& defaults,
             const std::function<void(const CommandLine&)>& body);

}  // namespace example
