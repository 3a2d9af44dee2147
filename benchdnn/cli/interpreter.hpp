// Reads oneDNN's benchdnn grammar, a token at a time, and hands each case to a callback.
#pragma once

#include <regex.h>

#include <functional>

#include "cli/batch_file.hpp"
#include "cli/options.hpp"

namespace bench {

class Interpreter {
 public:
  using Run = std::function<void(const Globals&, const Case&)>;
  explicit Interpreter(Run run) : run_(std::move(run)) {}
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  void feed(const std::string& token);

 private:
  using Setter = std::function<void(const std::string&)>;
  std::map<std::string, Setter> make_setters();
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
  std::shared_ptr<regex_t> match_;
  int64_t repeats_ = 1;
  int64_t cases_ = 0;
  int64_t start_ = 0;               // the first case that runs
  int64_t shard_ = 0, shards_ = 1;  // Only the cases whose number leaves this remainder run.
  BatchFinder finder_;
  std::vector<std::filesystem::path> open_files_;
  std::map<std::string, Setter> setters_ = make_setters();
};

anydnn::engine open_engine(anydnn::engine::kind kind, size_t index);
anydnn::engine make_engine(const std::string& text);

}  // namespace bench
