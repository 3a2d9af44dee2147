// benchdnn checks and times anyDNN's primitives. docs/benchdnn.md is its manual.
#include <malloc.h>

#include <algorithm>

#include "cli/interpreter.hpp"
#include "run/runner.hpp"

namespace {

constexpr const char* kUsage = R"(usage: benchdnn [GLOBAL OPTION...] --DRIVER [OPTION | PROBLEM]...
   as: benchdnn --engine=any --conv --dt=f16 --attr-post-ops=relu mb8ic64ih56oc64kh3ph1

  --engine=cpu|gpu|any[:INDEX]
  --mode=C   check (default)      --mode=P   check and time     --mode=F   only time, briefly
  --mode=B   two runs must agree  --mode=L   list               --mode=I   only create     --mode=R   only run
  --peer                 time another library on the same work
  --peer-keeps-layout    give cuDNN our layout of the images instead of its best
  --csv=FILE             write a row for each case
  --dump=FOLDER          write the tensors of each failing case
  --explain              show each candidate's score, or its reason for declining
  --all-impls            run every candidate, not only the best
  --within=FACTOR        with --all-impls, only those whose score is at most FACTOR times the first one's
  --impl=A,B             only implementations whose name contains A or B; --skip-impl: only the others
  --batch=FILE           read options and problems from a file
  --match=REGEX  --reset  --max-ms-per-prb=MS  --fix-times-per-prb=N  --repeats-per-prb=N  -v1
  --jobs=N               in mode I, compile N cases at a time into the kernel cache; 0 uses every core
  --shard=INDEX:COUNT    run every COUNTth case, from number INDEX on
  --turns=FILE           use the device in turns with the other processes that name this lock file
  --list-devices         show each device, and why a backend is absent

Drivers, and their options with the defaults. A comma list of values runs each.
)";

void print_help() {
  fmt::print("{}", kUsage);
  for (const bench::Driver& driver : bench::drivers()) {
    std::string line = fmt::format("  --{:<8}", driver.name);
    for (const bench::Option& option : driver.options) {
      if (option.lacking != nullptr) continue;
      if (line.size() > 90) {
        fmt::print("{}\n", line);
        line.assign(12, ' ');
      }
      line += fmt::format(" --{}={}", option.name, option.initial);
    }
    fmt::print("{}\n", line);
  }
}

void list_devices() {
  for (const anydnn::backend_report& report : anydnn::list_backends()) {
    if (report.devices.empty()) fmt::print("{}: absent: {}\n", report.backend, report.absence);
    for (size_t i = 0; i < report.devices.size(); ++i) fmt::print("{} {}: {}\n", report.backend, i, report.devices[i]);
  }
}

int run(const bench::Words& words) {
  if (words.empty() ||
      std::any_of(words.begin(), words.end(), [](auto& word) { return word == "--help" || word == "-h"; })) {
    print_help();
    return 0;
  }
  bench::Report report;
  bench::Runner runner(report);
  bench::Interpreter interpreter([&](auto& globals, auto& problem) { runner.run(globals, problem); });
  // An option applies to the problems after it, so one that follows the last problem would be lost without a word.
  std::string unused_option;
  for (const std::string& word : words) {
    if (word == "--list-devices") {
      list_devices();
      continue;
    }
    interpreter.feed(word);
    const bool brings_problems = !word.starts_with('-') || word.starts_with("--batch=");
    if (brings_problems || unused_option.empty()) unused_option = brings_problems ? "" : word;
  }
  runner.finish();
  if (words.back() == "--list-devices" && report.cases() == 0) return 0;
  const int code = report.finish();
  if (!unused_option.empty()) bench::raise("'{}' comes after the last problem, and so has no effect", unused_option);
  return code;
}

}  // namespace

int main(int argc, char** argv) {
  // Freed memory is kept for the next case, because the page faults of large tensors take longer than filling them.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  try {
    const int code = run(bench::Words(argv + 1, argv + argc));
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) bench::raise("cannot write the standard output");
    return code;
  } catch (const std::exception& failure) {
    bench::clear_progress();
    std::fprintf(stderr, "benchdnn: %s\n", failure.what());
    return dynamic_cast<const bench::UnknownOption*>(&failure) != nullptr ? 2 : 1;
  }
}
