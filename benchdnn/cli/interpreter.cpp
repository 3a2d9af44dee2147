#include "cli/interpreter.hpp"

#include <oneapi/tbb/info.h>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace bench {
namespace {

constexpr size_t kMaxBatchDepth = 32;
constexpr size_t kMaxPatternBytes = 1024;
constexpr int kMaxJobs = 256;

ImplFilter parse_filter(const std::string& value, bool skips) {
  Words parts = split(value, ',');
  std::erase(parts, "");
  return {parts, skips};
}

std::pair<anydnn::engine::kind, size_t> parse_engine(const std::string& text) {
  const Words parts = split(text, ':');
  if (parts.size() > 2) raise("'{}' is not KIND or KIND:INDEX", text);
  return {static_cast<anydnn::engine::kind>(parse_choice(parts[0], {"any", "cpu", "gpu"})),
          parts.size() == 2 ? parse_integer(parts[1]) : 0};
}

// std::regex would overflow the stack on a long line.
std::shared_ptr<regex_t> parse_pattern(const std::string& text) {
  if (text.empty()) return nullptr;
  if (text.size() > kMaxPatternBytes) raise("it has {} bytes; the limit is {}", text.size(), kMaxPatternBytes);
  auto pattern = std::make_unique<regex_t>();
  if (regcomp(pattern.get(), text.c_str(), REG_NOSUB) != 0) raise("'{}' is not a POSIX basic regular expression", text);
  return {pattern.release(), [](regex_t* compiled) {
            regfree(compiled);
            delete compiled;
          }};
}

int parse_jobs(const std::string& text) {
  const int64_t jobs = text.empty() ? 1 : parse_integer(text);
  if (jobs < 0 || jobs > kMaxJobs) raise("{} is not from 0 to {}", jobs, kMaxJobs);
  return jobs > 0 ? static_cast<int>(jobs) : tbb::info::default_concurrency();
}

std::pair<int64_t, int64_t> parse_shard(const std::string& text) {
  const Words parts = split(text.empty() ? "0:1" : text, ':');
  if (parts.size() != 2) raise("'{}' is not INDEX:COUNT", text);
  const std::pair shard{parse_integer(parts[0]), parse_integer(parts[1])};
  if (shard.first < 0 || shard.first >= shard.second)
    raise("the index {} is not from 0 to below {}", shard.first, shard.second);
  return shard;
}

double parse_factor(const std::string& text) {
  const double factor = text.empty() ? 0 : parse_real(text);
  if (!text.empty() && (factor < 1 || std::isnan(factor))) raise("{} is not at least 1", text);
  return factor;
}

// Runs `action`, and puts `context` before the message of any bad input that it meets.
template <class Action>
void within(const std::string& context, Action action) {
  try {
    action();
  } catch (const UnknownOption& bad) {
    throw UnknownOption(context + bad.what());
  } catch (const BadInput& bad) {
    throw BadInput(context + bad.what());
  }
}

}  // namespace

anydnn::engine make_engine(const std::string& text) {
  const auto [kind, index] = parse_engine(text);
  return open_engine(kind, index);
}

std::map<std::string, Interpreter::Setter> Interpreter::make_setters() {
  const auto flag = [](bool& target) {
    return [&target](const std::string& v) { target = v.empty() || parse_bool(v); };
  };
  const Words modes{"C", "P", "F", "L", "I", "R", "B"};
  std::map<std::string, Setter> all{
      {"engine", [this](auto& v) { parse_engine(globals_.engine = v.empty() ? "cpu" : v); }},
      {"mode", [this, modes](auto& v) { globals_.mode = v.empty() ? 'C' : modes[parse_choice(v, modes)][0]; }},
      {"peer", flag(globals_.peer)},
      {"peer-keeps-layout", flag(globals_.peer_keeps_layout)},
      {"turns", [this](auto& v) { globals_.turns = v; }},
      {"explain", flag(globals_.explain)},
      {"all-impls", flag(globals_.all_impls)},
      {"within", [this](auto& v) { globals_.within = parse_factor(v); }},
      {"csv", [this](auto& v) { globals_.csv = v; }},
      {"dump", [this](auto& v) { globals_.dump = v; }},
      {"verbose", [this](auto& v) { globals_.verbosity = static_cast<int>(parse_integer(v)); }},
      {"max-ms-per-prb", [this](auto& v) { globals_.max_ms = v.empty() ? Globals().max_ms : parse_real(v); }},
      {"fix-times-per-prb", [this](auto& v) { globals_.fixed_rounds = v.empty() ? 0 : parse_integer(v); }},
      {"repeats-per-prb", [this](auto& v) { repeats_ = v.empty() ? 1 : parse_integer(v); }},
      {"global-impl", [this](auto& v) { global_filter_ = parse_filter(v, false); }},
      {"global-skip-impl", [this](auto& v) { global_filter_ = parse_filter(v, true); }},
      {"impl", [this](auto& v) { filter_ = parse_filter(v, false); }},
      {"skip-impl", [this](auto& v) { filter_ = parse_filter(v, true); }},
      {"match", [this](auto& v) { match_ = parse_pattern(v); }},
      {"reset", [this](auto&) { reset(); }},
      {"jobs", [this](auto& v) { globals_.jobs = parse_jobs(v); }},
      {"shard", [this](auto& v) { std::tie(shard_, shards_) = parse_shard(v); }},
      {"start", [this](auto& v) { start_ = v.empty() ? 0 : parse_integer(v); }},
  };
  // These steer oneDNN's own driver or kernels, and change no result.
  for (const char* name :
       {"allow-enum-tags-only", "attr-same-pd-check", "canonical", "check-alg", "check-ref-impl", "cold-cache",
        "cpu-isa-hints", "ctx-exe", "ctx-init", "debug-check-ws", "execution-mode", "fast-ref", "mem-check",
        "memory-kind", "mode-modifier", "num-streams", "perf-template", "stream-kind", "summary"}) {
    all[name] = [](const std::string&) {};
  }
  return all;
}

void Interpreter::feed(const std::string& token) {
  if (token.starts_with("-v")) return set_option("verbose", token.substr(2));
  if (token.starts_with("--")) {
    const size_t equals = std::min(token.find('='), token.size());
    return set_option(token.substr(2, equals - 2), token.substr(std::min(equals + 1, token.size())));
  }
  if (token.starts_with('-')) raise<UnknownOption>("unknown option '{}'; see --help", token);
  if (driver_ == nullptr) raise("'{}' comes before any driver, such as --conv", token);
  Case problem{driver_, {}, token, global_filter_.parts.empty() ? filter_ : global_filter_};
  within(token + ": ", [&] { expand(problem, 0); });
}

void Interpreter::set_option(const std::string& name, const std::string& value) {
  if (name == "batch") return read_batch(value);
  Words known{"batch"};
  for (const Driver& driver : drivers()) {
    known.push_back(driver.name);
    if (driver.name != name) continue;
    const ImplFilter early = driver_ == nullptr ? filter_ : ImplFilter();  // given before the first driver
    driver_ = &driver;
    reset();
    filter_ = early;
    return;
  }
  for (const auto& [each, setter] : setters_) {
    known.push_back(each);
    if (each == name) return within("--" + name + ": ", [&, &set = setter] { set(value); });
  }
  for (size_t i = 0; driver_ != nullptr && i < driver_->options.size(); ++i) {
    const Option& option = driver_->options[i];
    known.push_back(option.name);
    if (option.name != (name == "bia_dt" ? "bia-dt" : name)) continue;
    Words& list = lists_[option.name] = split(value, ',');
    for (std::string& item : list) {
      if (item.empty()) item = option.initial;
      try {
        if (option.check) within("--" + name + ": ", [&] { option.check(item); });
      } catch (const Unsupported&) {  // each case that uses it says so
        continue;
      }
    }
    return;
  }
  if (driver_ != nullptr) {
    raise<UnknownOption>("unknown option '--{}' for --{}; the nearest is '--{}'", name, driver_->name,
                         nearest(name, known));
  }
  raise<UnknownOption>(
      "unknown option '--{}'; the nearest is '--{}'. A driver's options go after it, and the drivers are {}", name,
      nearest(name, known), join(Words(known.begin() + 1, known.begin() + 1 + std::ssize(drivers())), ", "));
}

void Interpreter::reset() {
  lists_.clear();
  for (size_t i = 0; driver_ != nullptr && i < driver_->options.size(); ++i) {
    lists_[driver_->options[i].name] = {driver_->options[i].initial};
  }
  filter_ = {};
  match_.reset();
}

void Interpreter::read_batch(const std::string& name) {
  const std::filesystem::path path = finder_.find(name, driver_ == nullptr ? "" : driver_->name);
  std::error_code ignored;
  for (const std::filesystem::path& outer : open_files_) {
    if (equivalent(outer, path, ignored)) raise("the batch file '{}' would include itself", name);
  }
  if (open_files_.size() == kMaxBatchDepth)
    raise("'{}' is nested too deep: the limit is {} files", name, kMaxBatchDepth);
  open_files_.push_back(path);
  for (const Token& token : read_batch_file(path)) {
    within(fmt::format("{}:{}: ", path.string(), token.line), [&] { feed(token.text); });
  }
  open_files_.pop_back();
}

void Interpreter::expand(Case& problem, size_t option) {
  if (option == driver_->options.size()) {
    if (match_ && regexec(match_.get(), join(problem.words(), " ").c_str(), 0, nullptr, 0) != 0) return;
    for (int64_t i = 0; i < repeats_; ++i, ++cases_) {
      if (cases_ >= start_ && cases_ % shards_ == shard_) run_(globals_, problem);
    }
    return;
  }
  const std::string& name = driver_->options[option].name;
  for (const std::string& value : lists_.at(name)) {
    problem.values[name] = value;
    expand(problem, option + 1);
  }
}

}  // namespace bench
