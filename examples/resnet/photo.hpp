#pragma once

#include <string>
#include <vector>

namespace resnet {

constexpr int kSide = 224;

// A JPEG or PNG as timm prepares it: the shorter side resized to 235, the middle cut out, and the colours normalised.
// The values are kSide x kSide x 3.
std::vector<float> load_photo(const std::string& path);

}  // namespace resnet
