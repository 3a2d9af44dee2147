// Values on the host, row-major in logical order whatever the layout under test, and the ways to fill them.
#pragma once

#include <memory>

#include "check/codec.hpp"

namespace bench {

int64_t product(const Dims& dims);

class HostTensor {
 public:
  HostTensor() = default;
  // Not initialised. Copies share the values.
  explicit HostTensor(Dims dims);

  const Dims& dims() const { return dims_; }
  int64_t size() const { return size_; }
  float& operator[](int64_t i) const { return values_.get()[i]; }
  // The value that element i of a tensor of sizes `whole` meets, where each index of a shorter axis serves a group.
  float broadcast(const Dims& whole, int64_t i) const;

 private:
  Dims dims_;
  int64_t size_ = 0;
  std::shared_ptr<float> values_;
};

// These convert between a row-major number and an index for each dimension.
Dims index_of(const Dims& dims, int64_t number);
// Dimensions of size 1 broadcast.
int64_t number_of(const Dims& dims, const Dims& index);

// The sizes of `dims` where `mask` has a bit, and 1 elsewhere.
Dims masked(const Dims& dims, int mask);
// With ANYDNN_RUNTIME_DIM_VAL where `mask` has a bit.
Dims opened(Dims dims, int mask);

enum class Fill { integers, uniform, gaussian, identity, sequential, zeros, ones, special };
// "auto" is integers in mode C, where results can then be exact, and gaussian where speed is measured.
Fill parse_fill(const std::string& text, char mode);

// One tensor that a primitive reads.
struct Input {
  int arg = 0;
  Dims dims = {};
  DataType type = DataType::f32;
  int range = 8;                       // integers go from -range to range
  double scale = 1;                    // reals have about this size
  double density = 1;                  // the share of integers that are not forced to 0
  std::vector<float> choices = {};     // if there are any, they are the values whatever the fill
  anydnn::memory::desc own_desc = {};  // for arguments that the primitive descriptor does not describe
};

HostTensor fill(const Input& input, Fill kind, uint64_t seed);

}  // namespace bench
