// The winners that tuning has found, in a text file. docs/choosing.md gives its format, which later releases must read.
// A file that is damaged or is none of ours is reported once on the standard error, and never written.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace anydnn::impl {

struct TuningQuestion {
  std::string path;  // If it is empty, nothing is kept.
  std::string device;
  std::string problem;
  std::vector<std::string> candidates;  // A winner that is not among them does not count.
};

// Returns the index of the candidate that the file names last for this device and problem.
std::optional<size_t> find_winner(const TuningQuestion& question);
// Adds a line, unless another writer has been first. Gives the winner that then stands.
size_t record_winner(const TuningQuestion& question, size_t winner, double us);

}  // namespace anydnn::impl
