#include "shared/command_line.hpp"

#include <charconv>
#include <cstdio>
#include <filesystem>

namespace example {

using Type = anydnn::memory::data_type;

CommandLine::CommandLine(const std::vector<std::string>& words, Options defaults) : options_(std::move(defaults)) {
  options_.emplace("engine", "any");
  bool has_only_operands = false;
  for (const std::string& word : words) {
    if (has_only_operands || !word.starts_with("--")) {
      operands_.push_back(word);
    } else if (word == "--") {
      has_only_operands = true;
    } else {
      const size_t equals = std::min(word.find('='), word.size());
      const auto found = options_.find(word.substr(2, equals - 2));
      if (found == options_.end()) throw std::invalid_argument("unknown option " + word);
      found->second = equals == word.size() ? "true" : word.substr(equals + 1);
    }
  }
}

anydnn::memory::dim CommandLine::count(const std::string& name) const {
  const std::string& text = (*this)[name];
  int32_t value = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value < 1)
    throw std::invalid_argument("--" + name + " is '" + text + "'; it must be 1 or more, and below 2^31");
  return value;
}

anydnn::engine CommandLine::engine() const {
  using Kind = anydnn::engine::kind;
  return {choice<Kind>("engine", {{"any", Kind::any}, {"gpu", Kind::gpu}, {"cpu", Kind::cpu}}), 0};
}

Type CommandLine::real_type(const std::string& name, const anydnn::engine& eng, Type on_cuda) const {
  const Type usual = eng.get_backend() == "cuda" ? on_cuda : Type::f32;
  return choice<Type>(name, {{"", usual}, {"f16", Type::f16}, {"bf16", Type::bf16}, {"f32", Type::f32}});
}

int run_main(int argc, char** argv, const char* usage, const CommandLine::Options& defaults,
             const std::function<void(const CommandLine&)>& body) {
  const std::string name = std::filesystem::path(argv[0]).filename();
  try {
    body(CommandLine({argv + 1, argv + argc}, defaults));
    return 0;
  } catch (const std::invalid_argument& misuse) {
    std::fprintf(stderr, "%s: %s\n%s", name.c_str(), misuse.what(), usage);
    return 2;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s: %s\n", name.c_str(), failure.what());
    return 1;
  }
}

}  // namespace example
