// The weights of a linear layer, which may be quantized while they are loaded.
#pragma once

#include "shared/program.hpp"

namespace example {

class LinearWeights {
 public:
  LinearWeights() = default;
  // Shares a matrix of {outputs, inputs}.
  explicit LinearWeights(const anydnn::memory& stored);
  // s8 has a scale for each output. u4 has a scale and a zero point for each group of up to 128 of an output's inputs.
  LinearWeights(const anydnn::stream& queue, const Weights& file, const std::vector<Weights::Part>& parts,
                anydnn::memory::data_type type, anydnn::memory::data_type activations);

  // It is {inputs, outputs}, as a matmul takes it.
  anydnn::memory::desc desc() const { return values_.get_desc(); }
  // Makes these the argument `arg` of a product.
  void attach(int arg, anydnn::primitive_attr& attr, Program::Arguments& arguments) const;

 private:
  void pack(const anydnn::stream& queue, anydnn::memory::data_type activations);

  anydnn::memory values_, scales_, zero_points_;
  anydnn::memory::dim group_ = 0;
};

}  // namespace example
