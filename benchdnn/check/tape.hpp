// Matrices of doubles that remember how they were made, so that a reference gets its gradients without a second
// formula.
#pragma once

#include <functional>
#include <memory>
#include <vector>

namespace bench {

class Tape {
 public:
  struct Node {
    int64_t rows, columns;
    std::vector<double> values, gradients;
  };
  using Matrix = std::shared_ptr<Node>;

  // Without `is_recording`, nothing is remembered, and matrices have no gradients.
  explicit Tape(bool is_recording) : is_recording_(is_recording) {}

  Matrix zeros(int64_t rows, int64_t columns) const;
  Matrix product(const Matrix& a, const Matrix& b);
  Matrix columns(const Matrix& a, int64_t first, int64_t count);
  // In these two, sizes of 1 in `b` broadcast.
  Matrix plus(const Matrix& a, const Matrix& b);
  Matrix times(const Matrix& a, const Matrix& b);
  // The function returns a value and its derivative.
  Matrix apply(const Matrix& a, const std::function<std::pair<double, double>(double)>& function);

  // Passes the gradients that results have been given on to all that they were made of.
  void go_back();

 private:
  void record(std::function<void()> step);

  bool is_recording_;
  std::vector<std::function<void()>> steps_;
};

}  // namespace bench
