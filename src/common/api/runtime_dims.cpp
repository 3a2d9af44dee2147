#include "common/api/runtime_dims.hpp"

namespace anydnn::impl {
namespace {

bool is_instance(const Tensor& given, const Tensor& described) {
  if (given.type != described.type || given.rank() != described.rank() || given.blocks != described.blocks ||
      given.opaque)
    return false;
  for (int d = 0; d < described.rank(); ++d) {
    const Axis& axis = described.axes[d];
    if (!axis.runtime_size && given.size(d) != axis.size) return false;
    if (!axis.runtime_stride && given.stride(d) != axis.stride && given.size(d) > 1 && given.elements() > 0)
      return false;
  }
  return true;
}

std::shared_ptr<const CacheEntry> describe_again(const PrimitiveDesc& described,
                                                 const std::unordered_map<int, memory>& given) {
  const Problem& p = *described.current().problem;
  std::vector<Description::Entry> tensors;
  for (const Argument& argument : p.arguments()) {
    if (argument.flat || !argument.tensor.has_runtime_dims()) {
      tensors.push_back({argument.key, memory::desc(argument.tensor)});
      continue;
    }
    const auto found = given.find(argument.key);
    require(found != given.end() && found->second, "{} is missing from the arguments of execute",
            argument_name(argument.key));
    const memory::desc actual = found->second.get_desc();
    require(is_instance(actual.tensor(), argument.tensor), "{} is {}, but the primitive was made for {}",
            argument_name(argument.key), actual.tensor(), argument.tensor);
    tensors.push_back({argument.key, actual});
  }

  primitive_attr attr;
  Attributes& state = *attr.object() = p.attr;
  state.scratchpad = scratchpad_mode::library;  // The user could not know its size.
  state.tuning = false;                         // An execution must not wait for the device.
  const Description known(tensors, attr);
  for (int i = 0; i < std::ssize(state.post_ops.entries); ++i) {
    state.post_ops.entries[i].src1 = known[ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(i) | ANYDNN_ARG_SRC_1].tensor();
    state.post_ops.entries[i].src2 = known[ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(i) | ANYDNN_ARG_SRC_2].tensor();
  }
  return described.describe_again(*described.engine, known);
}

}  // namespace

const memory::desc& Description::operator[](int key) const {
  static Immortal<memory::desc> empty;
  const auto found = std::ranges::find(tensors_, key, &Entry::key);
  return found != tensors_.end() ? found->desc : *empty;
}

PrimitiveDesc with_sizes_of(const PrimitiveDesc& described, const std::unordered_map<int, memory>& given) {
  PrimitiveDesc pd{.engine = described.engine, .entry = describe_again(described, given), .guest = described.guest};
  // A user who moved on from the best implementation keeps it for the sizes that it takes.
  const std::vector<Candidate>& all = pd.entry->ranking().candidates;
  for (size_t i = 0; i < all.size() && described.index > 0; ++i) {
    if (all[i].name == described.current().name) pd.index = i;
  }
  return pd;
}

}  // namespace anydnn::impl
