#pragma once

#include "common/core/implementation.hpp"

namespace anydnn::impl::cpu {

// Backward data and deconvolution by an implementation of forward convolution, under the same name.
Implementation by_phases(const Implementation& forward);

}  // namespace anydnn::impl::cpu
