// Reads oneDNN's benchdnn grammar, a token at a time, and hands each case to a callback.
#pragma once

#include <functional>
#include <optional>
#include <regex>

#include "batch_file.hpp"
#include "options.hpp"

namespace bench {

class Interpreter {
 public:
  using Run = std::function<void(const Globals&, const Case&)>;
  explicit Interpreter(Run run) : run_(std::move(run)) {}

  void feed(const std::string& token);

 private:
  using Setter = std::function<void(const std::string&)>;
  std::map<std::string, Setter> setters();
  void set_option(const std::string& name, const std::string& value);
  void reset();
  void read_batch(const std::string& name);
  void expand(Case& problem, size_t option);

  Run run_;
  Globals globals_;
  const Driver* driver_ = nullptr;
  std::map<std::string, Words> lists_;  // the values of the driver's options
  ImplFilter filter_;
  ImplFilter global_filter_;
  std::optional<std::regex> match_;
  int64_t repeats_ = 1;
  BatchFinder finder_;
  int depth_ = 0;
};

anydnn::engine make_engine(const std::string& text);

}  // namespace bench
