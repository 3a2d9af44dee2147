// Sums of products in f64, and how far from them the library's f32 sums may lie.
#pragma once

#include <array>
#include <functional>

#include "check/host_tensor.hpp"
#include "check/interval.hpp"

namespace bench {

// A block of results stays in registers, which makes this quick enough to check problems of benchmark size.
constexpr int64_t kBlockRows = 16;
constexpr int64_t kBlockColumns = 3;
using Block = std::array<std::array<double, kBlockRows>, kBlockColumns>;
// `rows` is [size_k][kBlockRows], and `columns` [kBlockColumns][size_k].
Block multiply_block(const double* rows, const double* columns, int64_t size_k);

// Writes `count` values of one row or column, from k = `first` on. It is called from many threads.
using Factor = std::function<void(int64_t batch, int64_t line, int64_t first, int64_t count, double* to)>;
// `dims` is {batch..., rows, columns}.
HostTensor multiply(const Dims& dims, int64_t size_k, const Factor& rows, const Factor& columns);

// Tells whether the candidate adds fp8 products on the tensor cores, which keep fewer bits.
bool has_short_sums(const anydnn::primitive_desc& chosen);

class SumError {
 public:
  // For sums of `size_k` products of values like those in a and b, which are of `type`.
  SumError(const HostTensor& a, const HostTensor& b, double size_k, DataType type,
           const anydnn::primitive_desc& chosen);
  // 0 wherever the arithmetic is exact.
  double of(double sum) const { return share_ * (std::abs(sum) + 4 * deviation_); }
  Interval around(double sum) const { return Interval(sum).widened(of(sum)); }

 private:
  double share_;
  double deviation_;
};

// Sets how the two factors are filled: integers are small enough for exact sums, and sparse where a byte of dst would
// otherwise nearly always saturate; reals give sums of about 1.
void scale_factors(Input& a, Input& b, double size_k, DataType dst);

}  // namespace bench
