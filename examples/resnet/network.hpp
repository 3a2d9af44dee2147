// A ResNet of any depth as a list of primitives. The weights' names and shapes tell which.
#pragma once

#include <anydnn/anydnn.hpp>
#include <unordered_map>
#include <vector>

#include "model_files.hpp"

namespace resnet {

class Network {
 public:
  Network(const anydnn::engine& engine, const Weights& weights, anydnn::memory::data_type type,
          anydnn::memory::dim batch);

  // Gives every image of the batch this photo.
  void set_input(const std::vector<float>& photo);
  // Returns when the result is complete.
  void run(int times = 1);
  // Of the first image.
  std::vector<float> probabilities() const;

 private:
  using memory = anydnn::memory;
  using Arguments = std::unordered_map<int, memory>;

  struct ConvOptions {
    memory::dim stride = 1;
    bool relu = true;
    memory residual = {};  // added before the ReLU, and overwritten with the result
  };
  memory conv(const memory& src, const std::string& name, const std::string& norm, const ConvOptions& options);
  memory block(const memory& src, const std::string& name, memory::dim stride);
  memory pool(const memory& src, anydnn::algorithm alg, memory::dim kernel, memory::dim stride, memory::dim pad);
  memory classify(const memory& features);

  memory upload(const memory::desc& layout, const std::vector<float>& row_major);
  // Appends a step, and returns its dst, which it allocates unless the arguments have one.
  memory append(const anydnn::primitive_desc& descriptor, Arguments arguments);

  anydnn::engine engine_;
  anydnn::stream stream_;
  const Weights& weights_;
  memory::data_type type_;
  memory input_;
  memory output_;
  std::vector<std::pair<anydnn::primitive, Arguments>> steps_;
};

}  // namespace resnet
