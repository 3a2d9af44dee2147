#include "photo.hpp"

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <stdexcept>

namespace resnet {

std::vector<float> load_photo(const std::string& path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(stbi_load(path.c_str(), &width, &height, nullptr, 3),
                                                         stbi_image_free);
  if (!pixels) throw std::runtime_error("cannot read " + path + " as a JPEG or PNG: " + stbi_failure_reason());

  // The crop's two edges on one axis, as shares of the whole.
  constexpr double kShorterSide = 235;  // kSide / 0.95
  const auto edges = [&](int size) {
    const double resized = std::floor(size * kShorterSide / std::min(width, height));
    const double first = std::nearbyint((resized - kSide) / 2);
    return std::pair(static_cast<float>(first / resized), static_cast<float>((first + kSide) / resized));
  };
  const auto [left, right] = edges(width);
  const auto [top, bottom] = edges(height);
  std::vector<stbi_uc> crop(kSide * kSide * 3);
  // Catmull-Rom is what Pillow calls bicubic.
  if (stbir_resize_region(pixels.get(), width, height, 0, crop.data(), kSide, kSide, 0, STBIR_TYPE_UINT8, 3,
                          STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_EDGE_CLAMP, STBIR_FILTER_CATMULLROM,
                          STBIR_FILTER_CATMULLROM, STBIR_COLORSPACE_LINEAR, nullptr, left, top, right, bottom) == 0) {
    throw std::runtime_error("cannot resize " + path);
  }

  constexpr std::array kMean{0.485F, 0.456F, 0.406F};
  constexpr std::array kDeviation{0.229F, 0.224F, 0.225F};
  std::vector<float> values(crop.size());
  for (size_t i = 0; i < crop.size(); ++i)
    values[i] = (static_cast<float>(crop[i]) / 255 - kMean[i % 3]) / kDeviation[i % 3];
  return values;
}

}  // namespace resnet
