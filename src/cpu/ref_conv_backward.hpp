#pragma once

#include "common/conv_backward.hpp"

namespace anydnn::impl::cpu {

// For with_backward_data.
std::unique_ptr<Executable> build_flip(const ConvBackwardDataProblem& problem, Device& device);

}  // namespace anydnn::impl::cpu
