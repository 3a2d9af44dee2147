#include "gpu/common/jit/source.hpp"

#include <bit>
#include <cstring>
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

// Returns the multiplier of a Divisor in sizes.h: 1 + floor(2^bits * (2^shift - divisor) / divisor).
uint64_t multiplier_for(uint64_t divisor, int shift, int bits) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<uint64_t>((Wide{(uint64_t{1} << shift) - divisor} << bits) / divisor) + 1;
}

}  // namespace

Source& Source::define(std::string_view name, int64_t value) {
  constants_.append("#define ").append(name).append(" (").append(fmt::format_int(value).c_str()).append(")\n");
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

Source& Source::use_wide_index(bool is_wide) {
  has_wide_index_ = is_wide;
  return define("WIDE_INDEX", is_wide);
}

Source& Source::pass(std::string name, int64_t value) {
  fields_.push_back({std::move(name), value, false});
  return *this;
}

Source& Source::pass_divisor(std::string name, int64_t value) {
  // A size of 0 is never divided by, because a launch then has nothing to number.
  fields_.push_back({std::move(name), std::max<int64_t>(value, 1), true});
  return *this;
}

std::string Source::size(int64_t value) {
  pass(fmt::format("n{}", fields_.size()), value);
  return "sizes." + fields_.back().name;
}

std::string Source::take_digit(int64_t divisor) {
  pass_divisor(fmt::format("n{}", fields_.size()), divisor);
  return fmt::format("take_digit(&number, sizes.{})", fields_.back().name);
}

Source& Source::generate_function(std::string_view type, std::string_view name, std::string_view parameter,
                                  std::string_view body) {
  return generate(
      fmt::format("FUNC {0} {1}_with(const Sizes sizes, {2}) {{ {3} }}\n#define {1}(x) {1}_with(sizes, x)\n", type,
                  name, parameter, body));
}

std::string Source::sizes_struct() const {
  const auto declaration = [](const Field& f) {
    return fmt::format("{} {};", f.is_divisor ? "Divisor" : "index_t", f.name);
  };
  return fmt::format("#include \"gpu/common/codegen/sizes.h\"\ntypedef struct {{ {} index_t unused; }} Sizes;\n",
                     join(fields_, " ", declaration));
}

LaunchSizes Source::launch_sizes() const {
  const int word_bytes = has_wide_index_ ? 8 : 4;
  LaunchSizes sizes;
  const auto append = [&](uint64_t word) {
    sizes.bytes.resize(sizes.bytes.size() + word_bytes);
    std::memcpy(&sizes.bytes[sizes.bytes.size() - word_bytes], &word, word_bytes);
  };
  for (const Field& field : fields_) {
    append(field.value);
    if (!field.is_divisor) continue;
    const auto shift = static_cast<int>(std::bit_width(static_cast<uint64_t>(field.value) - 1));
    append(multiplier_for(field.value, shift, 8 * word_bytes));
    append(shift);
  }
  append(0);
  return sizes;
}

std::string Source::outline() const {
  return fmt::format("{}#include \"gpu/common/codegen/dialect.h\"\n{}{}#include \"{}\"\n", constants_, sizes_struct(),
                     generated_, file_);
}

std::string Source::text() const {
  std::set<std::string_view> seen;
  std::string out;
  expand("generated", outline(), seen, out);
  return out;
}

}  // namespace anydnn::impl::gpu
