#include "common/core/arguments.hpp"

// clang-format off
#define ANYDNN_PLAIN_ARGS(X) \
  X(SRC) X(SRC_1) X(SRC_2) X(DST) X(BRANCH_0) X(BRANCH_1) X(WEIGHTS) X(WEIGHTS_1) X(BIAS) X(BIAS_1) X(MEAN) \
  X(VARIANCE) X(SCALE) X(SHIFT) X(ALPHA) X(BETA) X(WORKSPACE) X(SCRATCHPAD) X(DIFF_SRC) X(DIFF_SRC_1) X(DIFF_DST) \
  X(DIFF_WEIGHTS) X(DIFF_BIAS) X(DIFF_SCALE) X(DIFF_SHIFT) X(DIFF_SRC_2) X(ATTN_MASK) X(LOG_SUM_EXP) \
  X(QUERY_LENGTHS) X(KEY_LENGTHS) X(QUERY_OFFSETS) X(KEY_OFFSETS) X(PAGE_TABLE) X(COS) X(SIN) X(POSITIONS) X(INDICES) \
  X(ATTR_DROPOUT_PROBABILITY) X(ATTR_DROPOUT_SEED) X(ATTR_DROPOUT_OFFSET) X(ATTR_DROPOUT_MASK) \
  X(AUGRU_ATTENTION) X(WEIGHTS_PEEPHOLE) X(WEIGHTS_PROJECTION) X(LENGTHS) X(DIFF_AUGRU_ATTENTION) X(DIFF_DST_ITER) \
  X(DIFF_DST_ITER_C) X(DIFF_WEIGHTS_ITER) X(DIFF_WEIGHTS_PEEPHOLE) X(DIFF_WEIGHTS_PROJECTION)
// clang-format on

namespace anydnn::impl {

std::string argument_name(int id) {
  std::string name;
  if (id >= ANYDNN_ARG_ATTR_MULTIPLE_POST_OP_BASE) {
    name = fmt::format("ANYDNN_ARG_ATTR_MULTIPLE_POST_OP({})|", id / ANYDNN_ARG_ATTR_MULTIPLE_POST_OP_BASE - 1);
  }
  if ((id & ANYDNN_ARG_ATTR_SCALES) != 0) name += "ANYDNN_ARG_ATTR_SCALES|";
  if ((id & ANYDNN_ARG_ATTR_ZERO_POINTS) != 0) name += "ANYDNN_ARG_ATTR_ZERO_POINTS|";
  const char* plane = plane_of(id) != 0 ? "|ANYDNN_ARG_IMAGINARY" : "";
#define ANYDNN_CASE(arg) \
  case ANYDNN_ARG_##arg: return name + "ANYDNN_ARG_" #arg + plane;
  switch (const int plain = id % ANYDNN_ARG_ATTR_SCALES & ~plane_of(id)) {
    ANYDNN_PLAIN_ARGS(ANYDNN_CASE)
    default:
      return name + (plain >= ANYDNN_ARG_MULTIPLE_SRC
                         ? fmt::format("(ANYDNN_ARG_MULTIPLE_SRC + {})", plain - ANYDNN_ARG_MULTIPLE_SRC)
                         : fmt::format("argument {}", plain));
  }
}

std::vector<Argument> arguments_of(const Dropout& dropout) {
  const auto scalar = [](int id, DataType type) {
    return Argument{.id = id, .tensor = Tensor::row_major({1}, type), .flat = true, .streamed = false};
  };
  std::vector<Argument> all{scalar(ANYDNN_ARG_ATTR_DROPOUT_PROBABILITY, DataType::f32),
                            scalar(ANYDNN_ARG_ATTR_DROPOUT_SEED, dropout.seed_type)};
  if (dropout.has_offset) all.push_back(scalar(ANYDNN_ARG_ATTR_DROPOUT_OFFSET, DataType::s64));
  if (dropout.mask) all.push_back(output(ANYDNN_ARG_ATTR_DROPOUT_MASK, dropout.mask));
  return all;
}

Buffer Args::operator[](int id) const {
  for (const Entry& entry : entries_) {
    if (entry.id == id) return entry.buffer;
  }
  fail(anydnn_runtime_error, "an implementation asked for {}, which its problem does not have", argument_name(id));
}

void Args::set(int id, Buffer buffer) {
  Entry* const found =
      std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.id == id; });
  if (found == entries_.end()) return entries_.push_back({id, buffer});
  found->buffer = buffer;
}

}  // namespace anydnn::impl
