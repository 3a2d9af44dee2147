#include "common/api/runtime_dims.hpp"

namespace anydnn::impl {
namespace {

bool is_instance(const Tensor& given, const Tensor& open) {
  if (given.type != open.type || given.rank() != open.rank() || given.blocks != open.blocks || given.opaque)
    return false;
  for (int d = 0; d < open.rank(); ++d) {
    const Axis& axis = open.axes[d];
    if (!axis.open_size && given.size(d) != axis.size) return false;
    if (!axis.open_stride && given.stride(d) != axis.stride && given.size(d) > 1 && given.elements() > 0) return false;
  }
  return true;
}

primitive_desc describe_again(const Choice& open, const std::unordered_map<int, memory>& given) {
  const Problem& p = *open.current().problem;
  std::map<int, memory::desc> known;
  for (const Argument& argument : p.arguments()) {
    known[argument.key] = memory::desc(argument.tensor);
    if (argument.flat || !argument.tensor.is_open()) continue;
    const auto found = given.find(argument.key);
    require(found != given.end() && found->second, "{} is missing from the arguments of execute",
            argument_name(argument.key));
    const memory::desc& actual = known[argument.key] = found->second.get_desc();
    require(is_instance(actual.tensor(), argument.tensor), "{} is {}, but the primitive was made for {}",
            argument_name(argument.key), actual.tensor(), argument.tensor);
  }

  primitive_attr attr;
  Attributes& state = *attr.object() = p.attr;
  state.scratchpad = scratchpad_mode::library;  // the user could not know its size
  state.tuning = false;                         // an execution must not wait for the device
  for (int i = 0; i < std::ssize(state.post_ops.entries); ++i) {
    state.post_ops.entries[i].src1 = known[ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(i) | ANYDNN_ARG_SRC_1].tensor();
    state.post_ops.entries[i].src2 = known[ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(i) | ANYDNN_ARG_SRC_2].tensor();
  }
  KnownDims dims{open, std::move(known), attr};
  return p.with_dims(dims);
}

}  // namespace

Choice with_sizes_of(const Choice& open, const std::unordered_map<int, memory>& given) {
  Choice choice = *describe_again(open, given).object();
  // A user who moved on from the best implementation keeps it for the sizes that it takes.
  const std::vector<Candidate>& all = choice.decision->ranking().candidates;
  for (size_t i = 0; i < all.size() && open.index > 0; ++i) {
    if (all[i].name == open.current().name) choice.index = i;
  }
  return choice;
}

}  // namespace anydnn::impl
