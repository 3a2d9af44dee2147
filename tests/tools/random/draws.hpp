// The seeded draws that random problems are made of.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace random_problems {

using Text = std::string;

inline Text line(const std::vector<Text>& words) {
  Text text;
  for (const Text& word : words) text += " " + word;
  return text;
}

inline Text shape_text(const std::vector<int>& sizes) {
  Text text;
  for (const int size : sizes) text += (text.empty() ? "" : "x") + std::to_string(size);
  return text;
}

// Each draw is a statement of its own or in a braced list, so that every compiler draws in the same order.
class Draws {
 public:
  explicit Draws(unsigned seed) : random_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  Text number(int low, int high) { return std::to_string(between(low, high)); }
  template <class T = Text>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  Text real_type() { return pick({"f16", "f16", "bf16", "f32"}); }
  Text any_type() { return pick({"f32", "f32", "f16", "f16", "bf16", "s32", "s8", "u8"}); }
  Text layout() { return pick({"axb", "axb", "axb", "axb", "abx", "abx", "aBx16b", "aBx8b", "ABx16a16b", "bxa"}); }
  int channels() { return pick<int>({1, 3, 4, 7, 8, 16, 17, 24, 32, 40, 64, 64, 72, 96, 128, 136, 256}); }

 private:
  std::mt19937 random_;
};

// These return a driver's options and its problem. An option that is given again replaces the common one.
Text transformer_problem(Draws& draws, const Text& kind);
Text small_problem(Draws& draws, const Text& kind);
Text narrow_problem(Draws& draws, const Text& kind);
Text rnn_problem(Draws& draws);

}  // namespace random_problems
