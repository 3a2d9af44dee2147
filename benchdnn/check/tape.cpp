#include "check/tape.hpp"

#include "check/parallel.hpp"

namespace bench {
namespace {

int64_t broadcast(const Tape::Node& part, const Tape::Node& whole, size_t i) {
  const auto number = static_cast<int64_t>(i);
  return number / whole.columns % part.rows * part.columns + number % whole.columns % part.columns;
}

}  // namespace

Tape::Matrix Tape::zeros(int64_t rows, int64_t columns) const {
  return std::make_shared<Node>(Node{rows, columns, std::vector<double>(rows * columns),
                                     std::vector<double>(is_recording_ ? rows * columns : 0)});
}

void Tape::record(std::function<void()> step) {
  if (is_recording_) steps_.push_back(std::move(step));
}

Tape::Matrix Tape::product(const Matrix& a, const Matrix& b) {
  const int64_t size_k = a->columns;
  const int64_t n = b->columns;
  Matrix c = zeros(a->rows, n);
  parallel_for(a->rows, 8, [&](int64_t begin, int64_t end) {
    for (int64_t k = 0; k < size_k; ++k) {
      for (int64_t i = begin; i < end; ++i) {
        const double factor = a->values[i * size_k + k];
        for (int64_t j = 0; j < n; ++j) c->values[i * n + j] += factor * b->values[k * n + j];
      }
    }
  });
  record([=] {
    for (int64_t i = 0; i < a->rows * size_k; ++i) {
      for (int64_t j = 0; j < n; ++j) {
        a->gradients[i] += c->gradients[i / size_k * n + j] * b->values[i % size_k * n + j];
        b->gradients[i % size_k * n + j] += c->gradients[i / size_k * n + j] * a->values[i];
      }
    }
  });
  return c;
}

Tape::Matrix Tape::columns(const Matrix& a, int64_t first, int64_t count) {
  Matrix c = zeros(a->rows, count);
  const auto source = [=](int64_t i) { return i / count * a->columns + first + i % count; };
  for (int64_t i = 0; i < a->rows * count; ++i) c->values[i] = a->values[source(i)];
  record([=] {
    for (int64_t i = 0; i < a->rows * count; ++i) a->gradients[source(i)] += c->gradients[i];
  });
  return c;
}

Tape::Matrix Tape::plus(const Matrix& a, const Matrix& b) {
  Matrix c = zeros(a->rows, a->columns);
  for (size_t i = 0; i < c->values.size(); ++i) c->values[i] = a->values[i] + b->values[broadcast(*b, *a, i)];
  record([=] {
    for (size_t i = 0; i < c->values.size(); ++i) {
      a->gradients[i] += c->gradients[i];
      b->gradients[broadcast(*b, *a, i)] += c->gradients[i];
    }
  });
  return c;
}

Tape::Matrix Tape::times(const Matrix& a, const Matrix& b) {
  Matrix c = zeros(a->rows, a->columns);
  for (size_t i = 0; i < c->values.size(); ++i) c->values[i] = a->values[i] * b->values[broadcast(*b, *a, i)];
  record([=] {
    for (size_t i = 0; i < c->values.size(); ++i) {
      a->gradients[i] += c->gradients[i] * b->values[broadcast(*b, *a, i)];
      b->gradients[broadcast(*b, *a, i)] += c->gradients[i] * a->values[i];
    }
  });
  return c;
}

Tape::Matrix Tape::apply(const Matrix& a, const std::function<std::pair<double, double>(double)>& function) {
  Matrix c = zeros(a->rows, a->columns);
  for (size_t i = 0; i < c->values.size(); ++i) c->values[i] = function(a->values[i]).first;
  record([=] {
    for (size_t i = 0; i < c->values.size(); ++i) a->gradients[i] += c->gradients[i] * function(a->values[i]).second;
  });
  return c;
}

void Tape::go_back() {
  for (; !steps_.empty(); steps_.pop_back()) steps_.back()();
}

}  // namespace bench
