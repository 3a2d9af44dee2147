// Forward convolution as a matrix product: rows are output pixels, columns one group's output channels, and the depth
// runs over taps and, within each, input channels.
#pragma once
#include "gpu/common/kernels/window.h"

#define COLUMNS OC

FUNC Position result_at(u32 row, u32 group, u32 column) { return output_at(row, group * OC + column); }
