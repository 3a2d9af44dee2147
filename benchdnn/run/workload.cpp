#include "run/workload.hpp"

#include <array>

namespace bench {

Direction parse_direction(const std::string& text) {
  const size_t index = parse_choice(text, {"FWD_B", "FWD_D", "FWD_I", "BWD_D", "BWD_W", "BWD_WB", "BWD_DW"});
  using enum anydnn::prop_kind;
  constexpr std::array<Direction, 7> kDirections{{{forward_training, true},
                                                  {forward_training, false},
                                                  {forward_inference, false},
                                                  {backward_data, false},
                                                  {backward_weights, false},
                                                  {backward_weights, true},
                                                  {backward, false}}};
  return kDirections.at(index);
}

std::string without_name(const std::string& descriptor) {
  std::string text = descriptor.substr(0, descriptor.find('n'));
  if (text.ends_with('_')) text.pop_back();
  return text;
}

std::string name_of(const std::string& descriptor) {
  std::string name = descriptor.substr(descriptor.find('n') + 1);
  std::erase(name, '"');
  return name;
}

Dims parse_shape(const Case& problem) {
  Dims dims = parse_dims(without_name(problem.descriptor));
  if (problem.values.contains("mb") && parse_integer(problem["mb"]) > 0) dims[0] = parse_integer(problem["mb"]);
  return dims;
}

std::vector<Dims> parse_shapes(const Case& problem, const std::string& form) {
  const Words texts = split(without_name(problem.descriptor), ':');
  if (!form.empty() && texts.size() != split(form, ':').size())
    raise("it has {} shapes; it needs {}", texts.size(), form);
  std::vector<Dims> shapes;
  shapes.reserve(texts.size());
  for (const std::string& text : texts) shapes.push_back(parse_dims(text));
  return shapes;
}

std::string field_of(const Case& problem, const std::string& option, size_t i, size_t count) {
  const Words fields = split(problem[option], ':');
  if (fields.size() != 1 && fields.size() != count) {
    raise("--{}={} has {} fields; it needs 1 or {}", option, problem[option], fields.size(), count);
  }
  return fields[fields.size() == 1 ? 0 : i];
}

}  // namespace bench
