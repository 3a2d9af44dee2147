// Reads weights in the safetensors format, and the names of classes.
#pragma once

#include <anydnn/anydnn.hpp>
#include <map>
#include <string>
#include <vector>

namespace resnet {

struct Parameter {
  anydnn::memory::dims dims;
  std::vector<float> values;  // row-major
};

class Weights {
 public:
  // Takes the floating-point tensors. Throws std::runtime_error, naming the file and the fault, if it is not valid.
  explicit Weights(const std::string& path);

  bool has(const std::string& name) const { return tensors_.contains(name); }
  // Throws unless the tensor exists and has that many dimensions.
  const Parameter& get(const std::string& name, size_t rank) const;

 private:
  std::string path_;
  std::map<std::string, Parameter> tensors_;
};

// From a config.json with "id2label", or a text file with a name on each line.
std::map<size_t, std::string> read_labels(const std::string& path);

}  // namespace resnet
