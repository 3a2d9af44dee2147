#include "model_files.hpp"

#include <charconv>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

namespace resnet {
namespace {

using anydnn::memory;
using nlohmann::json;

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::ostringstream bytes;
  if (!file || !(bytes << file.rdbuf())) throw std::runtime_error("cannot read " + path + ", or it is empty");
  return std::move(bytes).str();
}

Parameter read_tensor(const json& entry, memory::data_type type, std::string_view data) {
  Parameter tensor{entry.at("shape").get<memory::dims>(), {}};
  if (tensor.dims.empty()) tensor.dims = {1};
  const memory::desc stored(tensor.dims, type, memory::dims());
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
  if (begin > end || end > data.size()) throw std::runtime_error("its data lies past the end of the file");
  if (end - begin != stored.get_size()) throw std::runtime_error("its shape does not match the size of its data");
  if (begin == end) return tensor;

  // The library widens the values. The copy gives them an aligned address.
  static const anydnn::engine cpu(anydnn::engine::kind::cpu, 0);
  const memory from(stored, cpu);
  std::memcpy(from.get_data_handle(), &data[begin], end - begin);
  tensor.values.resize((end - begin) / memory::data_type_size(type));
  const memory to({tensor.dims, memory::data_type::f32, memory::dims()}, cpu, tensor.values.data());
  anydnn::reorder(from, to).execute(anydnn::stream(cpu), from, to);
  return tensor;
}

}  // namespace

// The file is the length of a JSON header in 8 bytes, the header, and the data.
Weights::Weights(const std::string& path) : path_(path) {
  const std::string file = read_file(path);
  uint64_t length = 0;
  if (file.size() >= sizeof length) std::memcpy(&length, file.data(), sizeof length);
  const std::string_view rest = std::string_view(file).substr(std::min(file.size(), sizeof length));
  const json header = length <= rest.size() ? json::parse(rest.substr(0, length), nullptr, false) : json();
  if (!header.is_object()) throw std::runtime_error(path + " is not a safetensors file: it has no valid header");

  const std::map<std::string, memory::data_type> types{{"F64", memory::data_type::f64},
                                                       {"F32", memory::data_type::f32},
                                                       {"F16", memory::data_type::f16},
                                                       {"BF16", memory::data_type::bf16}};
  for (const auto& [name, entry] : header.get_ref<const json::object_t&>()) {
    try {
      const auto type = name == "__metadata__" ? types.end() : types.find(entry.at("dtype").get<std::string>());
      if (type != types.end()) tensors_[name] = read_tensor(entry, type->second, rest.substr(length));
    } catch (const std::exception& fault) {
      throw std::runtime_error((std::ostringstream() << path << ": tensor '" << name << "': " << fault.what()).str());
    }
  }
}

const Parameter& Weights::get(const std::string& name, size_t rank) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end() || found->second.dims.size() != rank || found->second.values.empty()) {
    throw std::runtime_error(path_ + " has no " + std::to_string(rank) + "-dimensional tensor '" + name +
                             "': it is not a ResNet with timm's names");
  }
  return found->second;
}

std::map<size_t, std::string> read_labels(const std::string& path) {
  const std::string text = read_file(path);
  std::map<size_t, std::string> labels;
  const json config = json::parse(text, nullptr, false);
  if (config.is_array()) {
    for (const json& name : config) {
      if (!name.is_string())
        throw std::runtime_error(path + ": entry " + std::to_string(labels.size()) + " of the array must be a string");
      labels.emplace(labels.size(), name);
    }
    return labels;
  }
  const size_t first = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (config.is_discarded() && first != std::string::npos && (text[first] == '{' || text[first] == '['))
    throw std::runtime_error(path + " starts like JSON, but is damaged or cut short");
  if (config.is_object()) {
    const auto names = config.find("id2label");
    if (names == config.end() || !names->is_object()) throw std::runtime_error(path + " has no object \"id2label\"");
    for (const auto& [key, name] : names->get_ref<const json::object_t&>()) {
      size_t number = 0;
      const auto [end, failure] = std::from_chars(key.data(), key.data() + key.size(), number);
      if (failure != std::errc() || end != key.data() + key.size() || !name.is_string()) {
        throw std::runtime_error(
            (std::ostringstream() << path << ": label '" << key << "' must map a class number to a string").str());
      }
      labels[number] = name;
    }
    return labels;
  }
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) labels.emplace(labels.size(), line.substr(0, line.find('\r')));
  return labels;
}

}  // namespace resnet
