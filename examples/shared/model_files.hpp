// Reads weights in the safetensors format, settings in JSON, and the names of classes. A file that is not valid throws
// std::runtime_error, which names it and the fault.
#pragma once

#include <anydnn/anydnn.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace example {

struct Parameter {
  anydnn::memory::dims dims;
  std::vector<float> values;  // row-major
};

class Weights {
 public:
  // Takes the floating-point tensors. `model` says in errors what the file should hold, such as "a ViT".
  Weights(const std::string& path, std::string model);
  // These weights have no file: load draws values for whatever it is asked.
  Weights() = default;

  bool has(const std::string& name) const { return tensors_.contains(name); }
  // Throws unless the tensor exists and has that many dimensions.
  const Parameter& get(const std::string& name, size_t rank) const;

  struct Part {
    std::string name;
    anydnn::memory::dims dims;
  };
  // Returns the values of tensors that each have the given sizes, one tensor after the other.
  std::vector<float> values_of(const std::vector<Part>& parts) const;
  // Fills a memory with those, in its logical order.
  void load(const anydnn::stream& queue, const anydnn::memory& to, const std::vector<Part>& parts) const;
  // Does so for a new row-major memory, which has the first part's sizes, with their first ones added up.
  anydnn::memory load(const anydnn::stream& queue, anydnn::memory::data_type type,
                      const std::vector<Part>& parts) const;

 private:
  std::string path_;
  std::string model_;
  std::map<std::string, Parameter> tensors_;
};

std::string read_file(const std::string& path);

// This is a model's config.json. A key that is absent gives `otherwise`, or without that an error.
class Config {
 public:
  explicit Config(const std::string& path);

  // A size is a whole number from 1 to 2^24.
  anydnn::memory::dim size(const std::string& key, anydnn::memory::dim otherwise = 0) const;
  double number(const std::string& key, double otherwise) const;
  // Returns a number, or a list of them, as a list.
  std::vector<int32_t> integers(const std::string& key) const;
  // Fails if the key has another value than this JSON text.
  void require(const std::string& key, const std::string& supported) const;

 private:
  [[noreturn]] void reject(const std::string& key, const std::string& needed) const;

  std::string path_;
  std::map<std::string, std::string> values_;  // Each is JSON text.
};

// From a config.json with "id2label", or a text file with a name on each line.
std::map<size_t, std::string> read_labels(const std::string& path);

}  // namespace example
