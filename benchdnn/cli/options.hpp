// The settings of a run, and the options of one case.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/text.hpp"

namespace bench {

// These outlast --reset.
struct Globals {
  std::string engine = "cpu";
  char mode = 'C';
  bool peer = false;
  bool peer_keeps_layout = false;
  std::string turns;  // This is the path of a lock file.
  bool explain = false;
  bool all_impls = false;
  double within = 0;  // of the first score, for all_impls; 0: any
  std::string csv;
  std::string dump;  // a folder for the tensors of failing cases
  double max_ms = 3000;
  int64_t fixed_rounds = 0;
  int verbosity = 0;
  int jobs = 1;  // cases at a time, in mode I
};

// Which of a descriptor's candidates may run.
struct ImplFilter {
  Words parts;
  bool skips = false;

  bool admits(const std::string& name) const;
};

struct Option {
  std::string name;
  std::string initial;
  std::function<void(const std::string&)> check = nullptr;  // throws BadInput for a value that is not valid
  const char* lacking = nullptr;
};

struct Driver;

// One problem, with one value for each of its driver's options.
struct Case {
  const Driver* driver = nullptr;
  std::map<std::string, std::string> values;
  std::string descriptor;
  ImplFilter filter;

  const std::string& operator[](const std::string& option) const { return values.at(option); }
  // The driver, the options that differ from their defaults, and the descriptor.
  Words words() const;
};

class Workload;

struct Driver {
  std::string name;
  std::vector<Option> options;
  std::unique_ptr<Workload> (*make)(const Case&);
};

// Each has its own options and those that all share.
const std::vector<Driver>& drivers();

// Options that several drivers have.
Option direction_option(const char* initial);
Option types_option(const char* name, const char* initial = "f32");
Option tags_option(const char* name, const char* initial);
Option integer_option(const char* name, const char* initial);
Option real_option(const char* name, const char* initial);
// The first choice is the default.
Option choice_option(const char* name, const Words& choices);
Option flag_option(const char* name);
// For a feature of oneDNN's that anyDNN lacks: a case that gives it any value is skipped.
Option lacking_option(const char* name, const char* feature);

}  // namespace bench
