#include "common/arguments.hpp"

namespace anydnn::impl {

std::string argument_name(int id) {
  std::string name;
  if (id >= ANYDNN_ARG_ATTR_MULTIPLE_POST_OP_BASE) {
    name = fmt::format("ANYDNN_ARG_ATTR_MULTIPLE_POST_OP({})|", id / ANYDNN_ARG_ATTR_MULTIPLE_POST_OP_BASE - 1);
  }
  if ((id & ANYDNN_ARG_ATTR_SCALES) != 0) name += "ANYDNN_ARG_ATTR_SCALES|";
  if ((id & ANYDNN_ARG_ATTR_ZERO_POINTS) != 0) name += "ANYDNN_ARG_ATTR_ZERO_POINTS|";
#define ANYDNN_CASE(arg) \
  case arg: return name + #arg
  switch (const int plain = id % ANYDNN_ARG_ATTR_SCALES) {
    ANYDNN_CASE(ANYDNN_ARG_SRC);
    ANYDNN_CASE(ANYDNN_ARG_SRC_1);
    ANYDNN_CASE(ANYDNN_ARG_SRC_2);
    ANYDNN_CASE(ANYDNN_ARG_DST);
    ANYDNN_CASE(ANYDNN_ARG_WEIGHTS);
    ANYDNN_CASE(ANYDNN_ARG_BIAS);
    ANYDNN_CASE(ANYDNN_ARG_DIFF_SRC);
    ANYDNN_CASE(ANYDNN_ARG_DIFF_DST);
    ANYDNN_CASE(ANYDNN_ARG_WORKSPACE);
    ANYDNN_CASE(ANYDNN_ARG_SCRATCHPAD);
    default: return name + fmt::format("argument {}", plain);
  }
}

Buffer Args::operator[](int id) const {
  for (size_t i = 0; i < count_; ++i) {
    if (entries_[i].id == id) return entries_[i].buffer;
  }
  fail(anydnn_runtime_error, "an implementation asked for {}, which its problem does not have", argument_name(id));
}

void Args::set(int id, Buffer buffer) {
  size_t i = 0;
  while (i < count_ && entries_[i].id != id) ++i;
  entries_.at(i) = {id, buffer};
  if (i == count_) ++count_;
}

}  // namespace anydnn::impl
