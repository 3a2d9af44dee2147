// A classifier's input and output.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

namespace example {

constexpr int kSide = 224;

// Describes how a model's photos were prepared in training.
struct Preparation {
  // The shorter side is resized to this, and the middle is cut out. With 0 the whole photo is squeezed into the square.
  int shorter_side;
  bool is_bicubic;  // If not, the filter is bilinear.
  std::array<float, 3> mean, deviation;
};
constexpr Preparation kLikeTimm{
    .shorter_side = 235, .is_bicubic = true, .mean = {0.485F, 0.456F, 0.406F}, .deviation = {0.229F, 0.224F, 0.225F}};

// Reads a JPEG or PNG. The values are kSide x kSide x 3.
std::vector<float> load_photo(const std::string& path, const Preparation& preparation = kLikeTimm);

// Prints the five likeliest classes.
void print_likeliest(const std::vector<float>& probabilities, std::map<size_t, std::string> labels);

}  // namespace example
