#include "reference/product.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "check/parallel.hpp"

namespace bench {
namespace {

constexpr int64_t kTileRows = 16 * kBlockRows;
constexpr int64_t kTileColumns = 96 * kBlockColumns;
constexpr int64_t kChunk = 256;  // K is taken in chunks of this length.

int64_t div_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

struct Tile {
  int64_t batch, row, column;
  int64_t rows, columns;
};

// Adds the chunks from `begin` to `end` to `sums`, which is [columns][rows].
void add_chunks(const Tile& t, int64_t begin, int64_t end, int64_t size_k, const Factor& rows, const Factor& columns,
                std::vector<double>& sums) {
  std::vector<double> a(div_up(t.rows, kBlockRows) * kBlockRows * std::min(kChunk, size_k));
  std::vector<double> b((t.columns + kBlockColumns) * std::min(kChunk, size_k));
  std::array<double, kChunk> line{};
  for (int64_t first = begin * kChunk; first < std::min(end * kChunk, size_k); first += kChunk) {
    const int64_t count = std::min(kChunk, size_k - first);
    for (int64_t r = 0; r < t.rows; ++r) {
      rows(t.batch, t.row + r, first, count, line.data());
      for (int64_t k = 0; k < count; ++k) a[(r / kBlockRows * count + k) * kBlockRows + r % kBlockRows] = line[k];
    }
    for (int64_t c = 0; c < t.columns; ++c) columns(t.batch, t.column + c, first, count, &b[c * count]);
    for (int64_t r = 0; r < t.rows; r += kBlockRows) {
      for (int64_t c = 0; c < t.columns; c += kBlockColumns) {
        const Block block = multiply_block(&a[r * count], &b[c * count], count);
        for (int64_t j = 0; j < std::min(kBlockColumns, t.columns - c); ++j) {
          for (int64_t i = 0; i < std::min(kBlockRows, t.rows - r); ++i) sums[(c + j) * t.rows + r + i] += block[j][i];
        }
      }
    }
  }
}

// From a sample of the finite values, which is all of them in a small tensor.
struct Statistics {
  explicit Statistics(const HostTensor& tensor) {
    const int64_t step = tensor.size() >> 20 | 1;
    double squares = 0;
    double count = 0;
    for (int64_t i = 0; i < tensor.size(); i += step) {
      const double value = std::isfinite(tensor[i]) ? tensor[i] : 0;
      squares += value * value;
      largest = std::max(largest, std::fabs(value));
      integral = integral && value == std::rint(value);
      ++count;
    }
    rms = std::sqrt(squares / std::max(count, 1.));
  }
  double rms = 0;
  double largest = 0;
  bool integral = true;
};

}  // namespace

#if defined(__x86_64__) && !defined(__clang__)
__attribute__((target_clones("avx512f", "fma", "default")))
#endif
Block multiply_block(const double* rows, const double* columns, int64_t size_k) {
  Block sums{};
  for (int64_t k = 0; k < size_k; ++k) {
    for (int64_t c = 0; c < kBlockColumns; ++c) {
#pragma omp simd
      for (int64_t r = 0; r < kBlockRows; ++r) sums[c][r] += rows[k * kBlockRows + r] * columns[c * size_k + k];
    }
  }
  return sums;
}

HostTensor multiply(const Dims& dims, int64_t size_k, const Factor& rows, const Factor& columns) {
  HostTensor result(dims);
  if (result.size() == 0) return result;
  const int64_t m = dims[dims.size() - 2];
  const int64_t n = dims.back();
  const int64_t down = div_up(m, kTileRows);
  const int64_t across = div_up(n, kTileColumns);
  parallel_for(result.size() / (m * n) * down * across, 1, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      Tile t{number / across / down, number / across % down * kTileRows, number % across * kTileColumns, 0, 0};
      t.rows = std::min(kTileRows, m - t.row);
      t.columns = std::min(kTileColumns, n - t.column);
      std::vector<double> total(t.rows * t.columns);
      std::mutex mutex;
      parallel_for(div_up(size_k, kChunk), 64, [&](int64_t first, int64_t last) {
        std::vector<double> part(total.size());
        add_chunks(t, first, last, size_k, rows, columns, part);
        const std::lock_guard lock(mutex);
        for (size_t i = 0; i < part.size(); ++i) total[i] += part[i];
      });
      for (int64_t r = 0; r < t.rows; ++r) {
        for (int64_t c = 0; c < t.columns; ++c)
          result[(t.batch * m + t.row + r) * n + t.column + c] = static_cast<float>(total[c * t.rows + r]);
      }
    }
  });
  return result;
}

bool has_short_sums(const anydnn::primitive_desc& chosen) {
  return std::string_view(chosen.impl_info_str()).starts_with("cuda:fp8_");
}

// A sum's error is a share of its largest partial sums, which its own size and four deviations stand for.
// Matrix units truncate, so their errors add up in proportion to K and not to its root.
SumError::SumError(const HostTensor& a, const HostTensor& b, double size_k, DataType type,
                   const anydnn::primitive_desc& chosen) {
  // The library adds longer sums in blocks, so their error stops growing at this length.
  constexpr double kLongestChain = 16384;
  const double chain = std::min(size_k, kLongestChain);
  share_ = 0x1p-23 * (4 + 2 * std::sqrt(chain) + chain / 16);
  const Statistics first(a);
  const Statistics second(b);
  deviation_ = std::sqrt(size_k) * first.rms * second.rms;
  if (type == DataType::f32 && chosen.get_primitive_attr().get_fpmath_mode() != anydnn::fpmath_mode::strict)
    share_ += 0x1p-9;
  const bool small =
      first.largest * second.largest * size_k < 0x1p24 && std::max(first.largest, second.largest) <= 2048;
  if (is_integer(type) || (first.integral && second.integral && small)) share_ = 0;
  // The tensor cores keep 14 bits of each sum of up to 128 fp8 products, which is exact only for very small integers.
  const bool is_tiny =
      first.integral && second.integral && first.largest * second.largest * std::min(size_k, 128.) < 0x1p14;
  if (has_short_sums(chosen) && !is_tiny) share_ += 0x1p-7;
  const anydnn::algorithm alg = chosen.get_algorithm();
  if (alg == anydnn::algorithm::convolution_winograd || alg == anydnn::algorithm::deconvolution_winograd)
    share_ += 1e-4;  // its transforms round, and amplify
}

void scale_factors(Input& a, Input& b, double size_k, DataType dst) {
  size_k = std::max(size_k, 1.);
  a.range = b.range = a.type == DataType::f32 && size_k < 1 << 14 ? 32
                      : a.type == DataType::u8                    ? 8
                      : size_k < 1 << 20                          ? 4
                                                                  : 2;
  if (bits_of(b.type) == 4) b.range = b.type == DataType::u4 ? 15 : 8;
  b.scale = 1 / std::sqrt(size_k);
  b.density = anydnn::memory::data_type_size(dst) == 1 ? 24 / size_k : 1;
}

}  // namespace bench
