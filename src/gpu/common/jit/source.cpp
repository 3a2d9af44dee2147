#include "gpu/common/jit/source.hpp"

#include <set>

namespace anydnn::impl::gpu {
namespace {

void expand(std::string_view name, std::string_view text, std::set<std::string_view>& seen, std::string& out) {
  constexpr std::string_view kInclude = "#include \"";
  out += fmt::format("#line 1 \"{}\"\n", name);
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (!line.starts_with(kInclude)) {
      out.append(line == "#pragma once" ? "" : line).push_back('\n');
      continue;
    }
    const std::string_view path = line.substr(kInclude.size(), line.rfind('"') - kInclude.size());
    const auto file = embedded_files().find(path);
    if (file == embedded_files().end()) fail(anydnn_runtime_error, "{} includes {}, which is not embedded", name, path);
    if (seen.insert(file->first).second) expand(file->first, file->second, seen, out);
    out += fmt::format("#line {} \"{}\"\n", number + 1, name);
  }
}

}  // namespace

Source& Source::define(std::string_view name, int64_t value) {
  constants_ += fmt::format("#define {} ({})\n", name, value);
  return *this;
}

Source& Source::define(std::string_view name, DataType type) {
  constants_ += fmt::format("#define {} {}\n", name, type);
  return *this;
}

Source& Source::generate(std::string_view code) {
  generated_ += code;
  return *this;
}

std::string Source::text() const {
  const std::string top =
      fmt::format("{}#include \"gpu/common/codegen/dialect.h\"\n{}#include \"{}\"\n", constants_, generated_, file_);
  std::set<std::string_view> seen;
  std::string out;
  expand("generated", top, seen, out);
  return out;
}

}  // namespace anydnn::impl::gpu
