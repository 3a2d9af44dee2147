#include "shared/model_files.hpp"

#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <sstream>

namespace example {
namespace {

using anydnn::memory;
using nlohmann::json;

// Matrices keep the size of what they multiply, and vectors lie near 1, as the scales of a normalization do.
void append_random(std::vector<float>& values, const Weights::Part& part) {
  const memory::dim count = std::accumulate(part.dims.begin(), part.dims.end(), memory::dim{1}, std::multiplies());
  const bool is_vector = part.dims.size() == 1;
  const float centre = is_vector && !part.name.ends_with("bias") ? 1 : 0;
  const float reach = is_vector ? 0.1F : std::sqrt(3.F * static_cast<float>(part.dims[0]) / static_cast<float>(count));
  uint64_t state = std::hash<std::string>()(part.name);
  values.reserve(values.size() + count);
  for (memory::dim i = 0; i < count; ++i) {
    state = state * 6364136223846793005 + 1;  // This is Knuth's generator, whose upper bits are good.
    values.push_back(centre + reach * 0x1p-31F * static_cast<float>(static_cast<int32_t>(state >> 32)));
  }
}

std::string to_text(const memory::dims& dims) { return json(dims).dump(); }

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

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::ostringstream bytes;
  if (!file || !(bytes << file.rdbuf())) throw std::runtime_error("cannot read " + path + ", or it is empty");
  return std::move(bytes).str();
}

// The file is the length of a JSON header in 8 bytes, the header, and the data.
Weights::Weights(const std::string& path, std::string model) : path_(path), model_(std::move(model)) {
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
                             "': it is not " + model_);
  }
  return found->second;
}

std::vector<float> Weights::values_of(const std::vector<Part>& parts) const {
  std::vector<float> values;
  for (const Part& part : parts) {
    if (path_.empty()) {
      append_random(values, part);
      continue;
    }
    const Parameter& stored = get(part.name, part.dims.size());
    if (stored.dims != part.dims) {
      throw std::runtime_error(path_ + ": tensor '" + part.name + "' is " + to_text(stored.dims) +
                               ", but the model needs " + to_text(part.dims));
    }
    values.insert(values.end(), stored.values.begin(), stored.values.end());
  }
  return values;
}

void Weights::load(const anydnn::stream& queue, const memory& to, const std::vector<Part>& parts) const {
  anydnn::copy_from_host(queue, to, values_of(parts));
}

memory Weights::load(const anydnn::stream& queue, memory::data_type type, const std::vector<Part>& parts) const {
  memory::dims dims = parts.front().dims;
  for (size_t i = 1; i < parts.size(); ++i) dims[0] += parts[i].dims[0];
  memory result({dims, type, memory::dims()}, queue.get_engine());
  load(queue, result, parts);
  return result;
}

Config::Config(const std::string& path) : path_(path) {
  const json config = json::parse(read_file(path), nullptr, false);
  if (!config.is_object()) throw std::runtime_error(path + " is not a JSON object, or is damaged");
  for (const auto& [key, value] : config.get_ref<const json::object_t&>()) {
    if (!value.is_null()) values_[key] = value.dump();
  }
}

void Config::reject(const std::string& key, const std::string& needed) const {
  throw std::runtime_error(path_ + ": \"" + key + "\" is " + (values_.contains(key) ? values_.at(key) : "missing") +
                           "; it must be " + needed);
}

double Config::number(const std::string& key, double otherwise) const {
  if (!values_.contains(key)) return otherwise;
  const json value = json::parse(values_.at(key));
  if (!value.is_number()) reject(key, "a number");
  return value;
}

memory::dim Config::size(const std::string& key, memory::dim otherwise) const {
  const double value = number(key, static_cast<double>(otherwise));
  if (value < 1 || value > 0x1p24 || value != std::floor(value)) reject(key, "a whole number from 1 to 2^24");
  return static_cast<memory::dim>(value);
}

std::vector<int32_t> Config::integers(const std::string& key) const {
  std::vector<int32_t> list;
  for (const json& value : values_.contains(key) ? json::parse(values_.at(key)) : json()) {
    if (!value.is_number_integer()) reject(key, "a whole number, or a list of them");
    list.push_back(value);
  }
  return list;
}

void Config::require(const std::string& key, const std::string& supported) const {
  if (values_.contains(key) && values_.at(key) != supported) reject(key, supported + " for this example");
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

}  // namespace example
