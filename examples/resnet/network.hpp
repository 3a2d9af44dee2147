// A ResNet of any depth as a list of primitives. The weights' names and shapes tell which.
#pragma once

#include <anydnn/anydnn.hpp>
#include <unordered_map>
#include <vector>

#include "shared/graph.hpp"
#include "shared/model_files.hpp"

namespace example {

using Values = std::vector<float>;
// The largest magnitude in each channel of the input, and then of each step's result.
using Ranges = std::vector<Values>;

class Network {
 public:
  // With the type s8, `ranges` are those that a floating-point network has calibrated.
  Network(const anydnn::engine& engine, const Weights& weights, anydnn::memory::data_type type,
          anydnn::memory::dim batch, Ranges ranges = {});

  // Gives every image of the batch this photo.
  void set_input(const std::vector<float>& photo);
  // Returns when the result is complete.
  void run(int times = 1);
  bool is_one_graph() const { return static_cast<bool>(graph_); }
  // Runs an f32 network, and widens `ranges` to what it meets.
  void calibrate(Ranges& ranges);
  // Of the first image.
  std::vector<float> probabilities() const;

 private:
  using memory = anydnn::memory;
  using Arguments = std::unordered_map<int, memory>;

  // A tensor whose values, if they are integers, have a scale for each channel.
  struct Image {
    memory data = {};
    Values scales = {};
  };
  struct ConvOptions {
    memory::dim stride = 1;
    bool relu = true;
    Image residual = {};  // added before the ReLU, and overwritten with the result
  };
  bool is_quantized() const { return type_ == memory::data_type::s8; }
  // For the tensor whose ranges have this index.
  Values scales_for(size_t index, memory::data_type type) const;

  Image conv(const Image& src, const std::string& name, const std::string& norm, const ConvOptions& options);
  Image block(const Image& src, const std::string& name, memory::dim stride);
  Image max_pool(const Image& src);
  memory average(const Image& src);
  memory classify(const memory& features);

  memory upload(const memory::desc& layout, const std::vector<float>& row_major);
  memory upload(const std::vector<float>& values);
  // Appends a step, and returns its dst, which it allocates unless the arguments have one.
  memory append(const anydnn::primitive_desc& descriptor, Arguments arguments);
  void enqueue_steps() const;

  anydnn::engine engine_;
  anydnn::stream stream_;
  const Weights& weights_;
  memory::data_type type_;
  Ranges ranges_;
  Image input_;
  memory output_;
  std::vector<std::pair<anydnn::primitive, Arguments>> steps_;
  Launch graph_;
};

}  // namespace example
