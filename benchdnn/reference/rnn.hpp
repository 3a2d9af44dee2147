// The recurrent networks in f64, step by step.
#pragma once

#include "run/attributes.hpp"

namespace bench {

// The key of a gradient is that of its tensor plus this.
constexpr int kGradientOffset = ANYDNN_ARG_DIFF_SRC - ANYDNN_ARG_SRC;

struct RnnDefinition {
  anydnn::algorithm cell, activation;
  float alpha;
  anydnn::rnn_direction direction;
  DataType type;  // The states are rounded to it, as the factors of the products are.
};

// Takes tensors by the library's keys. Returns the three results, or if it finds DIFF_DST_LAYER the gradients of all
// inputs.
std::map<int, std::vector<double>> run_rnn(const RnnDefinition& definition, const Tensors& tensors);

}  // namespace bench
