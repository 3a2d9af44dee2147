// benchdnn's own knowledge of the data types: how each rounds, and its bytes.
#pragma once

#include "cli/text.hpp"

namespace bench {

bool is_integer(DataType type);
// Tells whether it is a floating-point type of 8 bits or fewer.
bool is_small_float(DataType type);
int bits_of(DataType type);

// Rounds to nearest even. Integers saturate and take NaN as 0, and docs/quantization.md has the rules of the small
// floats. The others overflow to infinity.
double round_to(DataType type, double value);
// These convert between a value that the type holds exactly and its bytes. One of 4 bits is the low half of a byte.
void encode(DataType type, double value, std::byte* to);
double decode(DataType type, const std::byte* from);

}  // namespace bench
