#include "run/trial.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "check/turns.hpp"
#include "reference/attention.hpp"
#include "reference/product.hpp"

namespace bench {

using anydnn::memory;

namespace {

std::string name_of_argument(int arg) {
  const std::map<int, std::string> names{{ANYDNN_ARG_SRC, "src"},
                                         {ANYDNN_ARG_SRC_1, "src1"},
                                         {ANYDNN_ARG_SRC_2, "src2"},
                                         {ANYDNN_ARG_WEIGHTS, "weights"},
                                         {ANYDNN_ARG_WEIGHTS_1, "weights1"},
                                         {ANYDNN_ARG_BIAS, "bias"},
                                         {ANYDNN_ARG_DST, "dst"},
                                         {ANYDNN_ARG_BRANCH_0, "d0"},
                                         {ANYDNN_ARG_BRANCH_1, "d1"},
                                         {ANYDNN_ARG_MEAN, "mean"},
                                         {ANYDNN_ARG_ATTR_DROPOUT_MASK, "dropout_mask"},
                                         {ANYDNN_ARG_INDICES, "indices"},
                                         {ANYDNN_ARG_LOG_SUM_EXP, "log_sum_exp"},
                                         {ANYDNN_ARG_DIFF_KEYS, "diff_src1"},
                                         {ANYDNN_ARG_DIFF_VALUES, "diff_src2"},
                                         {ANYDNN_ARG_DIFF_WEIGHTS, "diff_weights"},
                                         {ANYDNN_ARG_VARIANCE, "variance"},
                                         {ANYDNN_ARG_DIFF_BIAS, "diff_bias"},
                                         {ANYDNN_ARG_DIFF_SCALE, "diff_scale"},
                                         {ANYDNN_ARG_DIFF_SHIFT, "diff_shift"}};
  const auto found = names.find(arg & ~ANYDNN_ARG_IMAGINARY);
  return found == names.end() ? fmt::format("arg{}", arg) : found->second + (found->first == arg ? "" : "_imaginary");
}

}  // namespace

Trial::Trial(const Globals& globals, const Case& problem, const Workload& workload, const Attributes& attributes,
             anydnn::stream stream)
    : globals_(globals),
      workload_(workload),
      attributes_(attributes),
      stream_(std::move(stream)),
      offset_(parse_integer(problem["offset"])),
      workspace_offset_(problem.driver->name == "rnn" ? 4 * offset_ : offset_),
      fill_(parse_fill(problem["fill"], globals.mode)),
      inputs_(workload.inputs),
      outputs_(workload.more_outputs) {
  const HostWork filling;
  outputs_.insert(outputs_.begin(), workload.dst);
  if (attributes.dropout() && attributes.dropout()->tag != "undef")
    outputs_.push_back({ANYDNN_ARG_ATTR_DROPOUT_MASK, workload.dst.dims, DataType::u8});
  inputs_.insert(inputs_.end(), attributes.inputs().begin(), attributes.inputs().end());
  for (const Input& input : inputs_) tensors_[input.arg] = fill(input, fill_, parse_integer(problem["seed"]));
  globals.mode == 'F' ? workload.complete_unchecked_inputs(tensors_) : workload.complete_inputs(tensors_);
  if (tensors_.contains(ANYDNN_ARG_DST)) tensors_[ANYDNN_ARG_DST] = tensors_[place_of(ANYDNN_ARG_DST)];
}

const GuardedMemory& Trial::place(int arg, const memory::desc& desc, bool& is_new) {
  const auto known = memories_.find(arg);
  is_new = known == memories_.end() || known->second.memory().get_desc() != desc;
  if (!is_new) return known->second;
  if (arg != ANYDNN_ARG_SCRATCHPAD) sets_.clear();
  const int64_t offset = arg == ANYDNN_ARG_WORKSPACE ? workspace_offset_ : offset_;
  return memories_.insert_or_assign(arg, GuardedMemory(workload_.engine_for(arg, stream_.get_engine()), desc, offset))
      .first->second;
}

int Trial::place_of(int output) const {
  return workload_.in_place && workload_.places.contains(output) ? workload_.places.at(output) : output;
}

Arguments Trial::prepare(const anydnn::primitive_desc& chosen) {
  const auto desc_of = [&](const Input& tensor) {
    return tensor.own_desc ? tensor.own_desc : chosen.arg_desc(workload_.library_arg(tensor.arg));
  };
  const bool is_judged = globals_.mode != 'F';
  Arguments arguments;
  bool is_new = false;
  for (const Input& input : inputs_) {
    if (place_of(input.arg) != input.arg) continue;
    const GuardedMemory& guarded = place(input.arg, desc_of(input), is_new);
    const bool is_written =
        std::any_of(outputs_.begin(), outputs_.end(), [&](auto& o) { return place_of(o.arg) == input.arg; });
    if (is_new || (is_written && is_judged)) guarded.reset(&tensors_.at(input.arg));
    arguments[input.arg] = guarded.memory();
  }
  std::vector<Input> written = outputs_;
  written.insert(written.end(), {{ANYDNN_ARG_WORKSPACE}, {ANYDNN_ARG_SCRATCHPAD}});
  for (const Input& output : written) {
    const int arg = output.arg;
    const memory::desc desc = desc_of(output);
    if (place_of(arg) != arg) {
      const memory shared = arguments.at(place_of(arg));
      if (shared.get_desc() != desc) raise<Unsupported>("in place, src and dst must be alike");
      arguments[arg] = shared;
    }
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
  primitive.wait_until_compiled();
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
  std::map<int, Bounds>& bounds =
      bounds_[{chosen.get_algorithm(), rounds_probabilities(chosen) || has_short_sums(chosen)}];
  if (const std::optional<Dropout>& dropout = attributes_.dropout()) {
    const memory::desc mask = chosen.arg_desc(ANYDNN_ARG_ATTR_DROPOUT_MASK);
    tensors_[ANYDNN_ARG_ATTR_DROPOUT_MASK] = dropout->kept(mask ? mask : chosen.dst_desc());
  }
  Tensors got;
  for (const Input& output : outputs_) {
    const std::string name = name_of_argument(output.arg);
    const GuardedMemory::Contents contents = memories_.at(place_of(output.arg)).read();
    const HostWork comparing;
    if (!bounds.contains(output.arg)) bounds[output.arg] = expect(output, workload_, attributes_, tensors_, chosen);
    compare(name.c_str(), contents.values, bounds.at(output.arg), outcome);
    damaged(name, contents.damage);
    got[output.arg] = contents.values;
  }
  if (chosen.workspace_desc() && !tensors_.contains(ANYDNN_ARG_WORKSPACE) && !got.contains(ANYDNN_ARG_WORKSPACE)) {
    const GuardedMemory::Contents workspace = memories_.at(ANYDNN_ARG_WORKSPACE).read();
    const HostTensor expected = workload_.reference_workspace(tensors_);
    if (expected.size() > 0) compare("workspace", workspace.values, {expected, expected}, outcome);
    damaged("workspace", workspace.damage);
  }
  if (chosen.scratchpad_desc() && !memories_.at(ANYDNN_ARG_SCRATCHPAD).has_intact_guards())
    damaged("scratchpad", "a guard zone was written");

  if (outcome.status == Status::passed && fill_ != Fill::zeros && is_all_zero(got.at(ANYDNN_ARG_DST))) {
    outcome.status = Status::mistrusted;
    outcome.reason = "every result is 0";
  }
  if (outcome.status != Status::failed || globals_.dump.empty()) return;
  const std::string folder = fmt::format("{}/{}", globals_.dump, number);
  for (const auto& [arg, tensor] : tensors_)
    dump(folder, arg == ANYDNN_ARG_DST ? "old_dst" : name_of_argument(arg), tensor);
  for (const auto& [arg, tensor] : got) {
    const std::string prefix = arg == ANYDNN_ARG_DST ? "" : name_of_argument(arg) + "_";
    dump(folder, name_of_argument(arg), tensor);
    dump(folder, prefix + "expected_low", bounds.at(arg).low);
    dump(folder, prefix + "expected_high", bounds.at(arg).high);
  }
  outcome.details.push_back("the tensors are in " + folder);
}

void Trial::check_repeatable(const anydnn::primitive_desc& chosen, const anydnn::primitive& primitive,
                             Outcome& outcome) {
  const auto results = [&] {
    std::vector<std::vector<std::byte>> all;
    all.reserve(outputs_.size());
    for (const Input& output : outputs_) all.push_back(memories_.at(place_of(output.arg)).bytes());
    return all;
  };
  const auto first = results();
  primitive.execute(stream_, for_library(prepare(chosen)));
  stream_.wait();
  if (results() == first) return;
  outcome.status = Status::failed;
  outcome.reason = "two runs differ";
}

void Trial::measure(const anydnn::primitive& primitive, const Arguments& arguments, Outcome& outcome) {
  double bytes = 0;
  for (const auto& [arg, buffer] : arguments) {
    if (arg == ANYDNN_ARG_SCRATCHPAD || place_of(arg) != arg) continue;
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

  const PeerRequest request{stream_, arguments, attributes_, sets_.size(), globals_.peer_keeps_layout};
  Peer peer;
  try {
    if (globals_.peer) peer = workload_.make_peer(request);
  } catch (const Unsupported& absent) {
    peer.name = absent.what();
  }
  const Peer unfused = globals_.mode == 'P' ? workload_.make_unfused(request) : Peer();
  std::vector<Stopwatch*> watches{ours.get()};
  for (const Peer* other : {&std::as_const(peer), &unfused}) {
    if (other->stopwatch) watches.push_back(other->stopwatch.get());
  }
  const std::vector<double> times = race(watches, globals_);
  outcome.us = times[0];
  outcome.min_bytes = bytes;
  outcome.peer = peer.name;
  if (unfused.stopwatch && agrees(unfused, outcome)) outcome.unfused_us = times.back();
  if (peer.stopwatch && agrees(peer, outcome)) outcome.peer_us = times[1];
}

// A peer that computed something else would make its time meaningless. The first image tells. It is compared with our
// own result, which mode P has checked.
bool Trial::agrees(const Peer& peer, Outcome& outcome) const {
  if (tensors_.contains(ANYDNN_ARG_DST) || workload_.in_place) return true;  // a sum has been added many times over
  Dims image = workload_.dst.dims;
  image[0] = 1;
  const auto first_image = [&](const memory& whole) {
    const memory first = whole.view(whole.get_desc().submemory_desc(image, Dims(image.size())));
    const bool is_ours = whole.get_engine() == stream_.get_engine();
    return anydnn::copy_to_host(is_ours ? stream_ : anydnn::stream(whole.get_engine()), first);
  };
  const std::vector<float> values = first_image(peer.result);
  const std::vector<float> expected = first_image(sets_[0].at(ANYDNN_ARG_DST));
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    error += std::pow(values[i] - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  if (error <= 1e-3 * size) return true;
  outcome.peer =
      fmt::format("{} gave another result: its relative error is {:.2g}", peer.name, std::sqrt(error / size));
  return false;
}

}  // namespace bench
