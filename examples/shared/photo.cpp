#include "shared/photo.hpp"

#include <stb/stb_image.h>

#include <libexif/exif-data.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <memory>
#include <numeric>
#include <stdexcept>

namespace example {
namespace {

double bicubic(double x) {
  x = std::fabs(x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

double bilinear(double x) { return std::max(1 - std::fabs(x), 0.); }

// A camera stores the pixels as its sensor saw them, and notes in the EXIF orientation, from 1 to 8, how to turn them.
int read_orientation(const std::string& path) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(exif_data_new_from_file(path.c_str()), exif_data_unref);
  const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  return entry != nullptr && entry->size >= 2 ? exif_get_short(entry->data, exif_data_get_byte_order(exif.get())) : 1;
}

// Turns and mirrors the pixels until they are upright. It may exchange the width and the height.
std::vector<stbi_uc> upright(const stbi_uc* pixels, int& width, int& height, int orientation) {
  const bool transposes = orientation >= 5 && orientation <= 8;
  const bool mirrors_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirrors_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  std::vector<stbi_uc> result(int64_t{width} * height * 3);
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const stbi_uc* from = pixels + ((mirrors_y ? height - 1 - y : y) * width + (mirrors_x ? width - 1 - x : x)) * 3;
      std::copy_n(from, 3, &result[(transposes ? x * height + y : y * width + x) * 3]);
    }
  }
  if (transposes) std::swap(width, height);
  return result;
}

// Resizes each row from `width` to `resized` pixels, keeps the middle kSide of them, and transposes. It filters and
// rounds as Pillow does: a resize that differs by a few levels is enough to reorder the less likely classes.
std::vector<stbi_uc> resize_rows(const stbi_uc* pixels, int64_t width, int64_t rows, double resized, bool is_bicubic) {
  const double scale = static_cast<double>(width) / resized;
  const double reach = std::max(scale, 1.);
  std::vector<stbi_uc> result(kSide * rows * 3);
  for (int64_t x = 0; x < kSide; ++x) {
    const double centre = (static_cast<double>(x) + std::nearbyint((resized - kSide) / 2) + 0.5) * scale;
    const int64_t first = std::max<int64_t>(std::lround(centre - 2 * reach), 0);
    std::vector<double> weights(std::min<int64_t>(std::lround(centre + 2 * reach), width) - first);
    double total = 0;
    for (size_t i = 0; i < weights.size(); ++i)
      total += weights[i] = (is_bicubic ? bicubic : bilinear)((static_cast<double>(first + i) + 0.5 - centre) / reach);
    for (int64_t value = 0; value < rows * 3; ++value) {
      const stbi_uc* from = pixels + (value / 3 * width + first) * 3 + value % 3;
      double sum = 0;
      for (size_t i = 0; i < weights.size(); ++i) sum += weights[i] * from[3 * i];
      result[x * rows * 3 + value] = static_cast<stbi_uc>(std::clamp(std::round(sum / total), 0., 255.));
    }
  }
  return result;
}

}  // namespace

std::vector<float> load_photo(const std::string& path, const Preparation& preparation) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(stbi_load(path.c_str(), &width, &height, nullptr, 3),
                                                         stbi_image_free);
  if (!pixels || width == 0 || height == 0) {
    throw std::runtime_error("cannot read " + path +
                             " as a JPEG or PNG: " + (pixels ? "it is empty" : stbi_failure_reason()));
  }
  const std::vector<stbi_uc> photo = upright(pixels.get(), width, height, read_orientation(path));
  const double shorter = preparation.shorter_side;
  const auto resized = [&](int size) {
    return shorter == 0 ? kSide : std::floor(size * shorter / std::min(width, height));
  };
  const std::vector<stbi_uc> columns = resize_rows(photo.data(), width, height, resized(width), preparation.is_bicubic);
  const std::vector<stbi_uc> crop = resize_rows(columns.data(), height, kSide, resized(height), preparation.is_bicubic);

  std::vector<float> values(crop.size());
  for (size_t i = 0; i < crop.size(); ++i)
    values[i] = (static_cast<float>(crop[i]) / 255 - preparation.mean[i % 3]) / preparation.deviation[i % 3];
  return values;
}

void print_likeliest(const std::vector<float>& probabilities, std::map<size_t, std::string> labels) {
  std::vector<size_t> order(probabilities.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return probabilities[a] > probabilities[b]; });
  order.resize(std::min<size_t>(order.size(), 5));
  for (const size_t i : order) std::printf("%6.2f%%  class %3zu  %s\n", 100 * probabilities[i], i, labels[i].c_str());
}

}  // namespace example
