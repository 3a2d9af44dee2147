// The zero points and scales of compressed weights, for a kernel that applies them itself. It uses them like this:
//
//   KERNEL(THREADS) name(const Sizes sizes, BUFFER(weights) TABLE_PARAMETERS) {
//     const Tables tables = TABLES_FROM_PARAMETERS;
//     const float w = (stored - zero_points0_at(&tables, at)) * scales0_at(&tables, at);
//
// `at` is a Position in the weights, and the digit is the number of the matrix. TABLES is 0 if there are none at all.
#pragma once

#include "common/problems/matmul.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {

class WeightTables {
 public:
  explicit WeightTables(const MatmulProblem& p);

  // Tells whether each `count` rows of the weights, from a multiple of that on, have the same values.
  bool are_shared_by(int64_t count) const;
  void define(Source& source) const;
  void add_args(KernelArgs& values, const Args& args) const;

 private:
  struct Table {
    std::string name;
    Operand operand;
    int otherwise;  // This is every value of a table that is absent.
  };
  Tensor weights_;
  std::vector<Table> tables_;
};

}  // namespace anydnn::impl::gpu
