// What benchdnn prints and writes: a line for each case, the CSV file, the table of times and the summary.
#pragma once

#include <fstream>
#include <optional>

#include "cli/options.hpp"

namespace bench {

enum class Status {
  passed,
  skipped,
  mistrusted,
  unimplemented,
  invalid_arguments,
  failed,
  listed,
  initialized,
  executed
};

struct Outcome {
  Status status = Status::passed;
  std::string reason = {};
  Words details = {};  // such as the first wrong elements
  std::string impl = {};
  double score_us = 0;
  size_t scratchpad_bytes = 0;
  double flops = 0;
  double min_bytes = 0;  // that a timed execution must move
  double us = 0;         // 0 if it was not timed
  double peer_us = 0;
  double unfused_us = 0;
  std::string peer = {};         // its name, or why there is none
  bool is_filtered_out = false;  // It was skipped because of --impl or --skip-impl.
};

class Report {
 public:
  // Shows the case on a terminal until it is done.
  void start(const Case& problem);
  void add(const Globals& globals, const Case& problem, const Outcome& outcome);
  // Prints the table and the summary, and gives the exit code.
  int finish() const;

  int cases() const { return cases_; }

 private:
  void write_csv(const std::string& path, const Case& problem, const Outcome& outcome);
  void print_times() const;
  int count(Status status) const { return counts_.contains(status) ? counts_.at(status) : 0; }

  int cases_ = 0;
  int filtered_out_ = 0;
  std::map<Status, int> counts_;
  double case_start_ms_ = 0;
  std::string csv_path_;
  std::ofstream csv_;
  std::vector<std::pair<std::string, Outcome>> timed_;
};

// Erases the progress line, so that something else can be printed.
void clear_progress();

}  // namespace bench
