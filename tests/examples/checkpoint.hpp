// Makes small safetensors files, and has the plain arithmetic with which the tests work out what a model should give.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace anydnn::test {

using Vector = std::vector<double>;
using Matrix = std::vector<Vector>;

class Checkpoint {
 public:
  // Returns the tensor's values, which are drawn around `mean` at its first use.
  const Vector& tensor(const std::string& name, const std::vector<size_t>& shape, double mean = 0) {
    Vector& values = tensors_[name];
    if (!values.empty()) return values;
    const size_t begin = data_.size();
    for (size_t left = std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies()); left > 0; --left) {
      const auto value = static_cast<float>(mean + static_cast<double>(random_() % 2001) / 2000 - 0.5);
      values.push_back(value);
      data_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
    header_[name] = {{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {begin, data_.size()}}};
    return values;
  }

  Vector linear(const std::string& name, const Vector& x, size_t outputs, bool has_bias) {
    const Vector& weights = tensor(name + ".weight", {outputs, x.size()});
    Vector y = has_bias ? tensor(name + ".bias", {outputs}) : Vector(outputs);
    for (size_t i = 0; i < weights.size(); ++i) y[i / x.size()] += weights[i] * x[i % x.size()];
    return y;
  }

  // Without a bias it is RMS normalization.
  Vector normalized(const std::string& name, Vector x, bool has_bias) {
    const auto count = static_cast<double>(x.size());
    const double mean = has_bias ? std::accumulate(x.begin(), x.end(), 0.) / count : 0;
    for (double& value : x) value -= mean;
    const double deviation = std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.) / count + kEpsilon);
    for (size_t i = 0; i < x.size(); ++i)
      x[i] = x[i] / deviation * tensor(name + ".weight", {x.size()}, 1)[i] +
             (has_bias ? tensor(name + ".bias", {x.size()})[i] : 0);
    return x;
  }

  std::string file() const {
    const std::string header = header_.dump();
    const uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data_;
  }

  static constexpr double kEpsilon = 1e-6;

 private:
  std::mt19937 random_{5};
  std::map<std::string, Vector> tensors_;
  nlohmann::json header_;
  std::string data_;
};

inline void add_to(Vector& x, const Vector& y) {
  for (size_t i = 0; i < x.size(); ++i) x[i] += y[i];
}

inline Vector softmax_of(Vector x) {
  const double peak = *std::max_element(x.begin(), x.end());
  double total = 0;
  for (double& value : x) total += value = std::exp(value - peak);
  for (double& value : x) value /= total;
  return x;
}

// The heads lie side by side in each vector.
inline Vector attend(const Vector& query, const Matrix& keys, const Matrix& values, size_t head_size) {
  Vector result(query.size());
  for (size_t first = 0; first < query.size(); first += head_size) {
    const size_t shared = first / head_size / (query.size() / keys[0].size()) * head_size;
    Vector scores;
    for (const Vector& key : keys)
      scores.push_back(std::inner_product(&query[first], &query[first] + head_size, &key[shared], 0.) /
                       std::sqrt(head_size));
    scores = softmax_of(scores);
    for (size_t i = 0; i < keys.size() * head_size; ++i)
      result[first + i % head_size] += scores[i / head_size] * values[i / head_size][shared + i % head_size];
  }
  return result;
}

}  // namespace anydnn::test
