// Takes each case through the implementations that are asked for, and turns what goes wrong into a status.
#pragma once

#include "report.hpp"

namespace bench {

class Runner {
 public:
  explicit Runner(Report& report) : report_(report) {}
  void run(const Globals& globals, const Case& problem);

 private:
  const anydnn::stream& stream_on(const std::string& engine);
  void run_implementations(const Globals& globals, const Case& problem, const Workload& workload);

  Report& report_;
  std::string engine_name_;
  anydnn::stream stream_;
};

}  // namespace bench
