// The exact arithmetic of an elementwise problem on integers, for the reference and for the tiled implementation.
#pragma once

#include "common/core/epilogue.hpp"

namespace anydnn::impl::cpu {

// Applies one step to `count` values in x. y and z hold the values of its operands, where it has them.
void apply_exactly(const Step& step, int64_t* x, const int64_t* y, const int64_t* z, int64_t count);

}  // namespace anydnn::impl::cpu
