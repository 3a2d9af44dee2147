// Any tensor, plain, strided, blocked or broadcast, as a matrix: some of its axes count the rows and the others the
// columns. This is the only place where the vectorised implementations meet layouts.
#pragma once

#include <optional>
#include <vector>

#include "common/tensor/tensor.hpp"
#include "cpu/simd/kernels.hpp"

namespace anydnn::impl::cpu {

// Maps from an index that counts through several axes to an offset in a tensor.
class IndexMap {
 public:
  IndexMap() = default;
  // `sizes` are those of the index space, to which the tensor's axes of size 1 broadcast.
  IndexMap(const Tensor& tensor, const Dims& sizes, const Order& axes);

  int64_t length() const { return length_; }
  // Tells whether the offset is index * stride().
  bool is_linear() const { return digits_.size() <= 1; }
  int64_t stride() const { return digits_.empty() ? 0 : digits_[0].stride; }
  bool is_contiguous() const { return is_linear() && (stride() == 1 || length_ == 1); }
  int64_t offset(int64_t index) const { return is_linear() ? index * stride() : sum_of_digits(index); }
  // Returns how many indices from this one on lie stride() apart.
  int64_t run(int64_t index) const;
  // Tells whether `count` indices lie stride() apart, from each multiple of `count` on.
  bool has_runs_of(int64_t count) const {
    return is_linear() || (digits_[0].count % count == 0 && digits_[0].period % count == 0);
  }

 private:
  struct Digit {
    int64_t period;  // The digit is index % period / unit % count.
    int64_t unit;
    int64_t count;
    int64_t stride;
  };
  void append(const Digit& digit);
  int64_t sum_of_digits(int64_t index) const;

  std::vector<Digit> digits_;  // The fastest digit comes first.
  int64_t length_ = 1;
};

// These are the axes that count the rows and the columns, each from the outside in.
struct MatrixAxes {
  Order rows;
  Order columns;
};

// Returns the axes of pixels by channels, for {N, C, D, H, W}.
inline MatrixAxes pixels_by_channels() { return {{0, 2, 3, 4}, {1}}; }

struct MatrixView {
  MatrixView() = default;
  MatrixView(const Tensor& tensor, const MatrixAxes& axes) : MatrixView(tensor, tensor.sizes(), axes) {}
  MatrixView(const Tensor& tensor, const Dims& sizes, const MatrixAxes& axes)
      : type(tensor.type),
        rows(tensor, sizes, tensor ? axes.rows : Order()),
        columns(tensor, sizes, tensor ? axes.columns : Order()) {}

  // Tells whether its tensor is not the empty one.
  explicit operator bool() const { return type != DataType::undef; }

  // Tells whether kernels can use it where it lies.
  bool holds_floats() const { return type == DataType::f32 && rows.is_linear() && columns.is_contiguous(); }
  int64_t offset(int64_t row, int64_t column) const { return rows.offset(row) + columns.offset(column); }

  // Returns a part where it lies, if it is rows of floats there. Nothing may be read beyond its columns.
  std::optional<Floats> in_place(Buffer buffer, int64_t row, int64_t column, int64_t height, int64_t width) const {
    if (type != DataType::f32 || columns.stride() != 1 || columns.run(column) < width || rows.run(row) < height)
      return std::nullopt;
    return Floats{buffer.as<float>() + offset(row, column), rows.stride(), height, width};
  }

  // These move the part whose top left is at `row` and `column`.
  void load(const Kernels& kernels, Buffer buffer, int64_t row, int64_t column, const Floats& to) const;
  void store(const Kernels& kernels, const Floats& from, Buffer buffer, int64_t row, int64_t column) const;

  DataType type = DataType::undef;
  IndexMap rows;
  IndexMap columns;
};

// Padding clears the elements that only fill up a tensor's blocks.
class Padding {
 public:
  explicit Padding(const Tensor& tensor);
  void clear(Buffer buffer) const;

 private:
  struct Margin {
    MatrixView view;  // Its columns follow one padded axis.
    int64_t first_column;
  };
  std::vector<Margin> margins_;
};

}  // namespace anydnn::impl::cpu
