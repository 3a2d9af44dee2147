#include "common/problems/channel_sum.hpp"

namespace anydnn::impl {

std::vector<Argument> ChannelSumProblem::main_arguments() const {
  std::vector<Argument> result{{.id = ANYDNN_ARG_SRC, .tensor = src}, output(ANYDNN_ARG_DST, dst)};
  result.back().streamed = false;
  return result;
}

}  // namespace anydnn::impl
