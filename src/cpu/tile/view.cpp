#include "cpu/tile/view.hpp"

#include <algorithm>
#include <cstring>

#include "common/util/arithmetic.hpp"
#include "cpu/runtime/narrow.hpp"

namespace anydnn::impl::cpu {
namespace {

// Calls visit(in the tensor, in working memory) for each part of a matrix that has one stride in each direction.
template <class Visit>
void for_each_patch(const MatrixView& view, Buffer buffer, int64_t row, int64_t column, const Floats& floats,
                    Visit visit) {
  const int64_t bits = bits_of(view.type);
  for (int64_t r = 0, rows = 0; r < floats.rows; r += rows) {
    rows = std::min(view.rows.run(row + r), floats.rows - r);
    const int64_t start = view.rows.offset(row + r);
    for (int64_t c = 0, columns = 0; c < floats.columns; c += columns) {
      columns = std::min(view.columns.run(column + c), floats.columns - c);
      const int64_t first_bit = (start + view.columns.offset(column + c)) * bits;
      visit(Strided{view.type, buffer.as() + (first_bit >> 3), view.rows.stride(), view.columns.stride(),
                    first_bit >> 2 & 1},
            Floats{floats.row(r) + c, floats.stride, rows, columns});
    }
  }
}

}  // namespace

IndexMap::IndexMap(const Tensor& tensor, const Dims& sizes, const Order& axes) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const int64_t size = sizes[*axis];
    const int64_t period = length_ * size;
    const bool broadcasts = tensor.size(*axis) == 1;
    int64_t covered = 1;
    int64_t stride = 1;
    for (auto block = tensor.blocks.rbegin(); block != tensor.blocks.rend() && !broadcasts; ++block) {
      if (block->axis == *axis) {
        append({period, length_ * covered, std::min(block->size, div_up(size, covered)), stride});
        covered *= block->size;
      }
      stride *= block->size;
    }
    append({period, length_ * covered, div_up(size, covered), broadcasts ? 0 : tensor.stride(*axis)});
    length_ = period;
  }
}

void IndexMap::append(const Digit& digit) {
  if (digit.count == 1) return;
  if (!digits_.empty()) {
    Digit& last = digits_.back();
    const int64_t reach = last.unit * last.count;
    const bool carries = digit.unit == reach && (last.period == digit.period || last.period == reach);
    if (carries && digit.stride == last.stride * last.count) {
      last = {digit.period, last.unit, last.count * digit.count, last.stride};
      return;
    }
  }
  digits_.push_back(digit);
}

int64_t IndexMap::sum_of_digits(int64_t index) const {
  int64_t sum = 0;
  for (const Digit& digit : digits_) sum += index % digit.period / digit.unit % digit.count * digit.stride;
  return sum;
}

int64_t IndexMap::run(int64_t index) const {
  if (is_linear()) return length_ - index;
  const Digit& digit = digits_[0];
  const int64_t phase = index % digit.period;
  return std::min(digit.count - phase % digit.count, digit.period - phase);
}

void MatrixView::load(const Kernels& kernels, Buffer buffer, int64_t row, int64_t column, const Floats& to) const {
  for_each_patch(*this, buffer, row, column, to, kernels.load);
}

void MatrixView::store(const Kernels& kernels, const Floats& from, Buffer buffer, int64_t row, int64_t column) const {
  for_each_patch(*this, buffer, row, column, from,
                 [&](const Strided& patch, const Floats& part) { kernels.store(part, patch); });
}

Padding::Padding(const Tensor& tensor) {
  Tensor whole = tensor;
  for (Axis& axis : whole.axes) axis.size = axis.padded;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.size(axis) == whole.size(axis)) continue;
    Order others = tensor.order();
    std::erase(others, axis);
    margins_.push_back({MatrixView(whole, {others, {axis}}), tensor.size(axis)});
  }
}

void Padding::clear(Buffer buffer) const {
  for (const auto& [view, first_column] : margins_) {
    if (bits_of(view.type) < 8) {
      for (int64_t row = 0; row < view.rows.length(); ++row) {
        for (int64_t column = first_column; column < view.columns.length(); ++column)
          store_narrow(view.type, buffer.as(), view.offset(row, column), 0);
      }
      continue;
    }
    const int64_t bytes = size_of(view.type);
    for (int64_t column = first_column, count = 0; column < view.columns.length(); column += count) {
      count = view.columns.stride() == 1 ? view.columns.run(column) : 1;
      std::byte* start = buffer.as() + view.columns.offset(column) * bytes;
      for (int64_t row = 0; row < view.rows.length(); ++row) {
        std::memset(start + view.rows.offset(row) * bytes, 0, count * bytes);
      }
    }
  }
}

}  // namespace anydnn::impl::cpu
