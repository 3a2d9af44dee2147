// What a driver makes of a case: the primitive to create, the data to give it and the results to expect.
#pragma once

#include <functional>

#include "run/attributes.hpp"
#include "run/timing.hpp"

namespace bench {

// Result i before the post-ops. It is called from many threads.
using Results = std::function<Interval(int64_t)>;

// What a peer needs in order to do the same work on the same data.
struct PeerRequest {
  anydnn::stream stream;
  Arguments arguments;
  const Attributes& attributes;
  size_t sets;
  bool keeps_layout = false;  // The peer must take our layout, instead of its best.
};

// Another library's best way to do the work.
struct Peer {
  std::string name;
  std::unique_ptr<Stopwatch> stopwatch;
  anydnn::memory result;  // of one execution
};

class Workload {
 public:
  virtual ~Workload() = default;

  virtual anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const = 0;
  // `chosen` tells which algorithm and precision the bounds must allow for.
  virtual Results reference(const Tensors& tensors, const anydnn::primitive_desc& chosen) const = 0;
  // The same for one of more_outputs, to which no post-op applies.
  virtual Results reference_of(int arg, const Tensors& /*tensors*/, const anydnn::primitive_desc& /*chosen*/) const {
    raise<std::logic_error>("the driver has no reference for argument {}", arg);
  }
  // Changes inputs that cannot be drawn at random, such as what a forward pass would have left.
  virtual void complete_inputs(Tensors& /*tensors*/) const {}
  // The same for a run that is only timed, where plausible values will do.
  virtual void complete_unchecked_inputs(Tensors& tensors) const { complete_inputs(tensors); }
  // The exact contents of the workspace, for a primitive that writes one and documents them.
  virtual HostTensor reference_workspace(const Tensors& /*tensors*/) const { return {}; }
  // benchdnn knows the main input and the result as ANYDNN_ARG_SRC and ANYDNN_ARG_DST; a backward pass does not.
  virtual int library_arg(int arg) const { return arg; }
  virtual Peer make_peer(const PeerRequest& /*request*/) const { raise<Unsupported>("this driver has no peer"); }
  // For a fused primitive: the same work done with the library's other primitives. By default there is none.
  virtual Peer make_unfused(const PeerRequest& /*request*/) const { return {}; }

  // Where an argument lives when the case runs on `engine`.
  anydnn::engine engine_for(int arg, const anydnn::engine& engine) const {
    return arg == host_arg ? anydnn::engine(anydnn::engine::kind::cpu, 0) : engine;
  }

  std::vector<Input> inputs;
  Input dst{ANYDNN_ARG_DST};
  std::vector<Input> more_outputs;
  bool in_place = false;
  std::map<int, int> places{{ANYDNN_ARG_DST, ANYDNN_ARG_SRC}};  // in place: the input whose memory an output has
  int host_arg = 0;         // the side of a reorder between engines that is on the CPU
  int weights_oc_mask = 1;  // or kLastAxis
  double flops = 0;
  double touched_share = 1;  // of the first input: a strided window may skip most of it
};

// For Driver::make.
template <class Concrete, auto... kValues>
std::unique_ptr<Workload> make_workload(const Case& problem) {
  return std::make_unique<Concrete>(problem, kValues...);
}

struct Direction {
  anydnn::prop_kind prop;
  bool has_bias;

  bool is_forward() const { return prop < anydnn::prop_kind::backward; }
};
Direction parse_direction(const std::string& text);

// This is library_arg for a backward pass whose main input is diff_dst, and whose result is diff_src.
inline int as_gradient(int arg) {
  return arg == ANYDNN_ARG_SRC ? ANYDNN_ARG_DIFF_DST : arg == ANYDNN_ARG_DST ? ANYDNN_ARG_DIFF_SRC : arg;
}

// Cuts "_nNAME" or "nNAME" off a descriptor.
std::string without_name(const std::string& descriptor);
// That name without its quotes, or else the whole descriptor.
std::string name_of(const std::string& descriptor);

// The sizes of a descriptor such as "8x3x224x224", with --mb applied if the driver has it.
Dims parse_shape(const Case& problem);
// Returns the sizes of a descriptor such as "2x3:2x1". `form` says in an error what is needed, and has as many shapes.
// An empty one takes any number.
std::vector<Dims> parse_shapes(const Case& problem, const std::string& form);
// Looks the results up in a table.
inline Results results_of(std::vector<Interval> table) {
  return [shared = std::make_shared<std::vector<Interval>>(std::move(table))](int64_t i) { return (*shared)[i]; };
}

// Field i of a colon list that has either `count` fields or one for all.
std::string field_of(const Case& problem, const std::string& option, size_t i, size_t count);

}  // namespace bench
