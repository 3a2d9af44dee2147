#include "trial.hpp"

#include <cmath>

namespace bench {

using anydnn::memory;

Trial::Trial(const Globals& globals, const Case& problem, const Workload& workload, const Attributes& attributes,
             anydnn::stream stream)
    : globals_(globals),
      workload_(workload),
      attributes_(attributes),
      stream_(std::move(stream)),
      offset_(parse_integer(problem["offset"])),
      fill_(parse_fill(problem["fill"], globals.mode)),
      inputs_(workload.inputs) {
  inputs_.insert(inputs_.end(), attributes.inputs().begin(), attributes.inputs().end());
  for (const Input& input : inputs_) tensors_[input.arg] = fill(input, fill_, parse_integer(problem["seed"]));
  if (workload.in_place && tensors_.contains(ANYDNN_ARG_DST)) tensors_[ANYDNN_ARG_DST] = tensors_[ANYDNN_ARG_SRC];
}

const GuardedMemory& Trial::place(int arg, const memory::desc& desc, bool& is_new) {
  const auto known = memories_.find(arg);
  is_new = known == memories_.end() || known->second.memory().get_desc() != desc;
  if (!is_new) return known->second;
  if (arg != ANYDNN_ARG_SCRATCHPAD) sets_.clear();
  return memories_.insert_or_assign(arg, GuardedMemory(workload_.engine_for(arg, stream_.get_engine()), desc, offset_))
      .first->second;
}

const GuardedMemory& Trial::result() const {
  return memories_.at(workload_.in_place ? ANYDNN_ARG_SRC : ANYDNN_ARG_DST);
}

Arguments Trial::prepare(const anydnn::primitive_desc& chosen) {
  if (workload_.in_place && chosen.src_desc() != chosen.dst_desc())
    raise<Unsupported>("in place, src and dst must be alike");
  const bool is_judged = globals_.mode != 'F';
  Arguments arguments;
  bool is_new = false;
  for (const Input& input : inputs_) {
    if (input.arg == ANYDNN_ARG_DST && workload_.in_place) continue;
    const GuardedMemory& guarded =
        place(input.arg, input.own_desc ? input.own_desc : chosen.arg_desc(workload_.library_arg(input.arg)), is_new);
    const bool is_written = input.arg == (workload_.in_place ? ANYDNN_ARG_SRC : ANYDNN_ARG_DST);
    if (is_new || (is_written && is_judged)) guarded.reset(&tensors_.at(input.arg));
    arguments[input.arg] = guarded.memory();
  }
  if (workload_.in_place) arguments[ANYDNN_ARG_DST] = arguments.at(ANYDNN_ARG_SRC);
  for (const int arg : {ANYDNN_ARG_DST, ANYDNN_ARG_WORKSPACE, ANYDNN_ARG_SCRATCHPAD}) {
    const memory::desc desc = chosen.arg_desc(workload_.library_arg(arg));
    if (arguments.contains(arg) || desc.is_zero()) continue;
    // As f32, the scratchpad's poison is NaN.
    const GuardedMemory& guarded =
        place(arg, arg == ANYDNN_ARG_SCRATCHPAD ? make_desc({(desc.get_dims()[0] + 3) / 4}, DataType::f32, "a") : desc,
              is_new);
    if (is_judged) guarded.reset();
    arguments[arg] = guarded.memory();
  }
  return arguments;
}

Arguments Trial::for_library(const Arguments& arguments) const {
  Arguments renamed;
  for (const auto& [arg, buffer] : arguments) renamed[workload_.library_arg(arg)] = buffer;
  return renamed;
}

void Trial::run(const anydnn::primitive_desc& chosen, int number, Outcome& outcome) {
  const anydnn::primitive primitive(chosen);
  const Arguments arguments = prepare(chosen);
  primitive.execute(stream_, for_library(arguments));
  stream_.wait();
  const char mode = globals_.mode;
  if (mode == 'R' || mode == 'F') outcome.status = Status::executed;
  if (mode == 'C' || mode == 'P') check(chosen, number, outcome);
  if (mode == 'B') check_repeatable(chosen, primitive, outcome);
  if ((mode == 'P' || mode == 'F') && outcome.status != Status::failed && product(workload_.dst.dims) > 0)
    measure(primitive, arguments, outcome);
}

void Trial::check(const anydnn::primitive_desc& chosen, int number, Outcome& outcome) {
  const auto damaged = [&](const std::string& name, const std::string& damage) {
    if (damage.empty()) return;
    outcome.status = Status::failed;
    outcome.reason = name + ": " + damage;
  };
  if (!bounds_.contains(chosen.get_algorithm()))
    bounds_[chosen.get_algorithm()] = expect(workload_, attributes_, tensors_, chosen);
  const Bounds& bounds = bounds_.at(chosen.get_algorithm());
  const GuardedMemory::Contents dst = result().read();
  compare("dst", dst.values, bounds, outcome);
  damaged("dst", dst.damage);
  if (chosen.workspace_desc()) {
    const GuardedMemory::Contents workspace = memories_.at(ANYDNN_ARG_WORKSPACE).read();
    const HostTensor expected = workload_.reference_workspace(tensors_);
    compare("workspace", workspace.values, {expected, expected}, outcome);
    damaged("workspace", workspace.damage);
  }
  if (chosen.scratchpad_desc() && !memories_.at(ANYDNN_ARG_SCRATCHPAD).has_intact_guards())
    damaged("scratchpad", "a guard zone was written");

  if (outcome.status == Status::passed && fill_ != Fill::zeros && is_all_zero(dst.values)) {
    outcome.status = Status::mistrusted;
    outcome.reason = "every result is 0";
  }
  if (outcome.status != Status::failed || globals_.dump.empty()) return;
  const std::string folder = fmt::format("{}/{}", globals_.dump, number);
  const std::map<int, std::string> names{{ANYDNN_ARG_SRC, "src"},
                                         {ANYDNN_ARG_SRC_1, "src1"},
                                         {ANYDNN_ARG_WEIGHTS, "weights"},
                                         {ANYDNN_ARG_BIAS, "bias"},
                                         {ANYDNN_ARG_DST, "old_dst"}};
  for (const auto& [arg, tensor] : tensors_)
    dump(folder, names.contains(arg) ? names.at(arg) : fmt::format("arg{}", arg), tensor);
  dump(folder, "dst", dst.values);
  dump(folder, "expected_low", bounds.low);
  dump(folder, "expected_high", bounds.high);
  outcome.details.push_back("the tensors are in " + folder);
}

void Trial::check_repeatable(const anydnn::primitive_desc& chosen, const anydnn::primitive& primitive,
                             Outcome& outcome) {
  const std::vector<std::byte> first = result().bytes();
  primitive.execute(stream_, for_library(prepare(chosen)));
  stream_.wait();
  if (result().bytes() == first) return;
  outcome.status = Status::failed;
  outcome.reason = "two runs differ";
}

void Trial::measure(const anydnn::primitive& primitive, const Arguments& arguments, Outcome& outcome) {
  double bytes = 0;
  for (const auto& [arg, buffer] : arguments) {
    if (arg == ANYDNN_ARG_SCRATCHPAD || (arg == ANYDNN_ARG_DST && workload_.in_place)) continue;
    bytes += static_cast<double>(buffer.get_desc().get_size()) * (arg == ANYDNN_ARG_SRC ? workload_.touched_share : 1);
  }
  if (sets_.empty()) sets_ = replicate(stream_, arguments, rotation_length(stream_.get_engine(), bytes));
  std::vector<Arguments> renamed;
  for (Arguments& set : sets_) {
    if (arguments.contains(ANYDNN_ARG_SCRATCHPAD)) set[ANYDNN_ARG_SCRATCHPAD] = arguments.at(ANYDNN_ARG_SCRATCHPAD);
    renamed.push_back(for_library(set));
  }
  const auto ours = make_stopwatch(
      stream_, [&](size_t set) { primitive.execute(stream_, renamed[set]); }, sets_.size());

  Peer peer;
  try {
    if (globals_.peer) peer = workload_.make_peer({stream_, arguments, attributes_, sets_.size()});
  } catch (const Unsupported& absent) {
    peer.name = absent.what();
  }
  std::vector<Stopwatch*> watches{ours.get()};
  if (peer.stopwatch) watches.push_back(peer.stopwatch.get());
  const std::vector<double> times = race(watches, globals_);
  outcome.us = times[0];
  outcome.peer = peer.name;
  if (!peer.stopwatch) return;
  check_peer(peer);
  outcome.peer_us = times[1];
}

// A peer that computed something else would make its time meaningless. The first image tells.
void Trial::check_peer(const Peer& peer) const {
  if (bounds_.empty() || tensors_.contains(ANYDNN_ARG_DST)) return;  // a sum has been added many times over by now
  Dims image = workload_.dst.dims;
  image[0] = 1;
  const memory first = peer.result.view(peer.result.get_desc().submemory_desc(image, Dims(image.size())));
  const memory plain = reordered(stream_, first, make_desc(image, DataType::f32, "abx"));
  auto* values = plain.map_data<float>();
  const HostTensor& expected = bounds_.begin()->second.high;
  double error = 0;
  double size = 0;
  for (int64_t i = 0; i < product(image); ++i) {
    error += std::pow(values[i] - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  plain.unmap_data(values);
  if (!(error <= 1e-3 * size))
    raise<std::runtime_error>("{} gave another result: its relative error is {:.2g}", peer.name,
                              std::sqrt(error / size));
}

}  // namespace bench
