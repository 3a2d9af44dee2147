// Takes each case through the implementations that are asked for, and turns what goes wrong into a status.
#pragma once

#include <deque>
#include <future>

#include "run/report.hpp"

namespace bench {

class Runner {
 public:
  explicit Runner(Report& report) : report_(report) {}
  void run(const Globals& globals, const Case& problem);
  // Reports the cases that other threads are compiling, until only `left` remain.
  void finish(size_t left = 0);

 private:
  struct Job {
    Globals globals;
    Case problem;
    std::future<std::vector<Outcome>> outcomes;
  };

  const anydnn::stream& stream_on(const std::string& engine);

  Report& report_;
  std::string engine_name_;
  anydnn::stream stream_;
  std::deque<Job> jobs_;
};

}  // namespace bench
