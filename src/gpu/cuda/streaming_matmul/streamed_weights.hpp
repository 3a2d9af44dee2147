// The weights of the streaming matmul, with their scales and zero points: which it takes, and how it finds them.
#pragma once

#include <array>
#include <optional>

#include "common/core/implementation.hpp"
#include "common/problems/matmul.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::cuda {

class StreamedWeights {
 public:
  // Decides the layouts of weights that are `any`.
  static void choose_layouts(MatmulProblem& p);

  // The problem's layouts must be settled.
  explicit StreamedWeights(const MatmulProblem& p);

  std::optional<Decline> check() const;
  // Returns how many neighbours along K share their scale and zero point, as far as a step reaches.
  int group_k() const;
  // Counts the tables that a matrix has: those of scales and of zero points.
  int tables() const;
  // Tells whether the tables have the layout that dense_tables.cuh reads.
  bool has_dense_tables() const;
  // Tells whether an execution's tables start at multiples of kTablePieceBytes, which that kernel also needs.
  bool has_aligned_tables(const Args& args, const impl::Device& device) const;

  // Adds the constants and sizes that streams.cuh, tables.cuh and expansion.cuh need.
  void define(gpu::Source& source) const;
  // Appends the weights, the scales and the zero points of each matrix.
  void add_args(gpu::KernelArgs& values, const Args& args) const;

 private:
  const StoredWeights& first() const { return matrices_[0]; }
  bool has_layout() const;
  void define_table(gpu::Source& source, const std::string& name, const Operand& operand) const;

  std::array<StoredWeights, 2> matrices_;  // A plain product has the same one twice.
  Tensor dst_;
  int k_axis_, n_axis_;
};

}  // namespace anydnn::impl::cuda
