#include "run/runner.hpp"

#include "check/turns.hpp"
#include "cli/interpreter.hpp"
#include "run/trial.hpp"

namespace bench {
namespace {

// Runs `step`, and records why it stopped if it did. Bad input ends the whole run, and passes through.
template <class Step>
bool attempt(Outcome& outcome, Step step) {
  try {
    step();
    return true;
  } catch (const BadInput&) {
    throw;
  } catch (const Unsupported& missing) {
    outcome.status = Status::skipped;
    outcome.reason = missing.what();
  } catch (const std::exception& failure) {
    const auto* ours = dynamic_cast<const anydnn::error*>(&failure);
    const anydnn_status_t code = ours != nullptr ? ours->status : anydnn_runtime_error;
    // The library says so at once if it lacks a feature. Otherwise every implementation has declined, which is a fault.
    if (code == anydnn_unimplemented && !std::string_view(failure.what()).starts_with("no implementation takes")) {
      outcome.status = Status::skipped;
      outcome.reason = failure.what();
      return false;
    }
    outcome.status = code == anydnn_unimplemented       ? Status::unimplemented
                     : code == anydnn_invalid_arguments ? Status::invalid_arguments
                                                        : Status::failed;
    outcome.details.emplace_back(dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? "the host is out of memory"
                                                                                          : failure.what());
  }
  return false;
}

void explain(const anydnn::primitive_desc& descriptor) {
  clear_progress();
  for (const anydnn::candidate& c : descriptor.candidates()) {
    if (c.reason.empty()) {
      fmt::print("  {:<40} {:>12.2f} us {:>12} bytes of scratchpad\n", c.name, c.score_us, c.scratchpad_bytes);
    } else {
      fmt::print("  {:<40} declined: {}\n", c.name, c.reason);
    }
  }
}

bool uses_f64(const Workload& workload) {
  return workload.dst.type == DataType::f64 || workload.inputs[0].type == DataType::f64;
}

using Emit = std::function<void(const Outcome&)>;

// `number` is that of the first outcome.
void run_implementations(const Globals& globals, const Case& problem, const Workload& workload,
                         const anydnn::stream& stream, int number, const Emit& emit) {
  const anydnn::engine engine = stream.get_engine();
  if (engine.get_kind() == anydnn::engine::kind::gpu && uses_f64(workload))
    raise<Unsupported>("only the CPU takes f64");
  const Attributes attributes(problem, workload.inputs, workload.dst, workload.weights_oc_mask);
  anydnn::primitive_desc descriptor = workload.describe(engine, attributes.attr());
  if (globals.explain) explain(descriptor);

  std::optional<Trial> trial;
  std::optional<double> first_score;
  for (const anydnn::candidate& candidate : descriptor.candidates()) {
    if (!candidate.reason.empty() || (first_score && !globals.all_impls)) break;
    const bool is_far = first_score && globals.within > 0 && candidate.score_us > globals.within * *first_score;
    if (problem.filter.admits(candidate.name) && !is_far) {
      if (!first_score) first_score = candidate.score_us;
      Outcome outcome{.impl = candidate.name,
                      .score_us = candidate.score_us,
                      .scratchpad_bytes = candidate.scratchpad_bytes,
                      .flops = workload.flops};
      attempt(outcome, [&] {
        if (globals.mode == 'I') {
          anydnn::primitive(descriptor).wait_until_compiled();
          outcome.status = Status::initialized;
          return;
        }
        if (!trial) trial.emplace(globals, problem, workload, attributes, stream);
        trial->run(descriptor, number, outcome);
      });
      emit(outcome);
      ++number;
    }
    descriptor.next_impl();
  }
  if (first_score) return;
  Outcome outcome{Status::skipped};
  outcome.reason =
      fmt::format("no implementation that takes it passes --{}", problem.filter.skips ? "skip-impl" : "impl");
  outcome.is_filtered_out = true;
  emit(outcome);
}

// Null if it is skipped or only listed, and has been emitted.
std::unique_ptr<Workload> prepare(const Globals& globals, const Case& problem, const Emit& emit) {
  std::unique_ptr<Workload> workload;
  Outcome outcome{Status::listed};
  attempt(outcome, [&] {
    for (const Option& option : problem.driver->options) {
      if (option.lacking != nullptr && !problem[option.name].empty())
        raise<Unsupported>("{} is not supported", option.lacking);
    }
    workload = problem.driver->make(problem);
  });
  if (workload && globals.mode != 'L') return workload;
  emit(outcome);
  return nullptr;
}

void run_case(const Globals& globals, const Case& problem, const Workload& workload, const anydnn::stream& stream,
              int number, const Emit& emit) {
  const DeviceTurn turn(globals.mode == 'I' ? "" : globals.turns);
  Outcome outcome;
  if (!attempt(outcome, [&] { run_implementations(globals, problem, workload, stream, number, emit); })) emit(outcome);
}

}  // namespace

const anydnn::stream& Runner::stream_on(const std::string& engine) {
  if (engine == engine_name_) return stream_;
  try {
    stream_ = anydnn::stream(make_engine(engine));
  } catch (const anydnn::error& failure) {
    raise("--engine={}: {}", engine, failure.what());
  }
  engine_name_ = engine;
  return stream_;
}

void Runner::run(const Globals& globals, const Case& problem) {
  const bool is_job = globals.mode == 'I' && globals.jobs > 1 && !globals.explain;
  finish(is_job ? globals.jobs - 1 : 0);
  report_.start(problem);
  const Emit emit = [&](const Outcome& outcome) {
    finish();
    report_.add(globals, problem, outcome);
  };
  const std::shared_ptr<Workload> workload = prepare(globals, problem, emit);
  if (!workload) return;
  const anydnn::stream stream = stream_on(globals.engine);
  if (!is_job) return run_case(globals, problem, *workload, stream, report_.cases(), emit);
  jobs_.push_back({globals, problem, std::async(std::launch::async, [=] {
                     std::vector<Outcome> all;
                     run_case(globals, problem, *workload, stream, 0, [&](const Outcome& o) { all.push_back(o); });
                     return all;
                   })});
}

void Runner::finish(size_t left) {
  for (; jobs_.size() > left; jobs_.pop_front()) {
    Job& job = jobs_.front();
    for (const Outcome& outcome : job.outcomes.get()) report_.add(job.globals, job.problem, outcome);
  }
}

}  // namespace bench
