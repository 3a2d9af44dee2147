// From the name of an operation, its options and its arrays to a primitive descriptor.
#pragma once

#include <anydnn/anydnn.hpp>
#include <map>
#include <variant>

namespace binding {

struct Request {
  std::string kind;
  std::map<std::string, std::variant<std::string, double, anydnn::memory::dims>> options;
  // Each has the name of its algorithm, alpha and beta. A binary one reads the array "operand" + its index.
  std::vector<std::tuple<std::string, float, float>> post_ops;
};

using Descriptors = std::map<std::string, anydnn::memory::desc>;

// Returns the key by which a primitive knows the array with this name.
int key_of(const std::string& name);
// Returns the weights as the primitive counts their axes, which is not always as the array does.
anydnn::memory::desc weights_of(const Request& request, const Descriptors& tensors);
// If it `chooses_weights`, they have the layout that the best implementation prefers.
anydnn::primitive_desc describe(const Request& request, const Descriptors& tensors, const anydnn::engine& engine,
                                bool chooses_weights = false);

}  // namespace binding
