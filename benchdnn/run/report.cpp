#include "run/report.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "run/workload.hpp"

namespace bench {
namespace {

const char* to_string(Status status) {
  constexpr std::array kNames{"PASSED", "SKIPPED", "MISTRUSTED",  "UNIMPLEMENTED", "INVALID_ARGUMENTS",
                              "FAILED", "LISTED",  "INITIALIZED", "EXECUTED"};
  return kNames.at(static_cast<size_t>(status));
}

// Quoted, and with a mark before what a spreadsheet would take for a formula.
std::string csv_text(const std::string& text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char c : text) cell += c == '"' ? "\"\"" : std::string(1, c);
  return cell + "\"";
}

std::string csv_number(double value) { return value > 0 ? fmt::format("{:.6g}", value) : ""; }

std::string reproducer(const Globals& globals, const Case& problem, const Outcome& outcome) {
  Words words = problem.words();
  const bool is_chosen = globals.all_impls || !problem.filter.parts.empty();
  if (is_chosen && !outcome.impl.empty()) words.insert(words.end() - 1, "--impl=" + outcome.impl);
  if (globals.mode != 'C' && globals.mode != 'L') words.insert(words.begin(), fmt::format("--mode={}", globals.mode));
  if (globals.engine != "cpu") words.insert(words.begin(), "--engine=" + globals.engine);
  return join(words, " ");
}

}  // namespace

void clear_progress() {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\033[K");
}

void Report::start(const Case& problem) {
  case_start_ms_ = now_ms();
  clear_progress();
  if (isatty(STDERR_FILENO) != 0)
    fmt::print(stderr, "[{} done, {} failed] {:.50}", cases_, count(Status::failed), problem.descriptor);
}

void Report::add(const Globals& globals, const Case& problem, const Outcome& outcome) {
  clear_progress();
  for (const std::string& line : outcome.details) fmt::print("{}\n", line);
  if (globals.verbosity > 0 && !outcome.impl.empty()) fmt::print("implementation: {}\n", outcome.impl);
  fmt::print("{}:{}{} ({:.0f} ms) __REPRO: {}\n", cases_++, to_string(outcome.status),
             outcome.reason.empty() ? "" : " (" + outcome.reason + ")", now_ms() - case_start_ms_,
             reproducer(globals, problem, outcome));
  std::fflush(stdout);
  ++counts_[outcome.status];
  if (outcome.is_filtered_out) ++filtered_out_;
  if (outcome.us > 0) timed_.emplace_back(name_of(problem.descriptor), outcome);
  if (!globals.csv.empty()) write_csv(globals.csv, problem, outcome);
  start(problem);
}

void Report::write_csv(const std::string& path, const Case& problem, const Outcome& o) {
  if (path != csv_path_) {
    csv_ = std::ofstream(csv_path_ = path);
    csv_ << "driver,options,problem,status,impl,us,peer_us,ratio,gflops,score_us,scratchpad_bytes,peer,unfused_us,min_"
            "bytes\n";
  }
  Words options = problem.words();
  options = Words(options.begin() + 1, options.end() - 1);
  for (std::string& option : options) option.erase(0, 2);
  const double per_us = o.us > 0 ? 1 / o.us : 0;
  csv_ << join({problem.driver->name, csv_text(join(options, " ")), csv_text(problem.descriptor), to_string(o.status),
                csv_text(o.impl), csv_number(o.us), csv_number(o.peer_us), csv_number(o.peer_us * per_us),
                csv_number(o.flops * per_us / 1e3), csv_number(o.score_us), std::to_string(o.scratchpad_bytes),
                csv_text(o.peer), csv_number(o.unfused_us), csv_number(o.min_bytes)},
               ",")
       << '\n'
       << std::flush;
  if (!csv_) raise("cannot write the CSV file '{}'", path);
}

void Report::print_times() const {
  size_t name_width = 7;
  size_t impl_width = 14;
  bool has_peer = false;
  for (const auto& [name, outcome] : timed_) {
    name_width = std::max(name_width, name.size());
    impl_width = std::max(impl_width, outcome.impl.size());
    has_peer = has_peer || outcome.peer_us > 0;
  }
  fmt::print("\n{:<{}}  {:<{}}  {:>11} {:>10}{}\n", "problem", name_width, "implementation", impl_width, "us",
             "GFLOP/s", has_peer ? "     peer us   ratio" : "");
  std::vector<std::pair<double, std::string>> ratios;
  double logarithms = 0;
  for (const auto& [name, o] : timed_) {
    fmt::print("{:<{}}  {:<{}}  {:>11.2f} {:>10.1f}", name, name_width, o.impl, impl_width, o.us, o.flops / o.us / 1e3);
    if (o.peer_us > 0) {
      fmt::print(" {:>11.2f} {:>7.2f}", o.peer_us, o.peer_us / o.us);
      logarithms += std::log(ratios.emplace_back(o.peer_us / o.us, name).first);
    }
    if (o.unfused_us > 0) fmt::print("  unfused: {:.2f} us", o.unfused_us);
    fmt::print("{}\n", o.peer_us > 0 || o.peer.empty() ? "" : "  no peer: " + o.peer);
  }
  if (!has_peer) return;
  const auto& [worst, name] = *std::min_element(ratios.begin(), ratios.end());
  fmt::print("ratio to the peer: geometric mean {:.3f} over {} lines, worst {:.3f} ({})\n",
             std::exp(logarithms / static_cast<double>(ratios.size())), ratios.size(), worst, name);
}

int Report::finish() const {
  clear_progress();
  if (!timed_.empty()) print_times();
  const int failed = count(Status::failed) + count(Status::unimplemented) + count(Status::invalid_arguments);
  fmt::print("tests:{} passed:{} skipped:{} mistrusted:{} unimplemented:{} invalid_arguments:{} failed:{} listed:{}\n",
             cases_, count(Status::passed) + count(Status::initialized) + count(Status::executed),
             count(Status::skipped), count(Status::mistrusted), count(Status::unimplemented),
             count(Status::invalid_arguments), failed, count(Status::listed));
  if (cases_ == 0) raise("nothing ran: there was no problem, or --match or --start left none");
  if (filtered_out_ == cases_) raise("nothing ran: no implementation passes --impl or --skip-impl");
  return failed > 0 ? 1 : 0;
}

}  // namespace bench
