// From format tags to layouts.
#include <algorithm>
#include <array>
#include <charconv>

#include "common/tensor/tensor.hpp"
#include "common/util/settings.hpp"

namespace anydnn::impl {

std::string_view spelling_of(memory::format_tag tag) {
#define ANYDNN_CASE(name) \
  case memory::format_tag::name: return #name;
  switch (tag) {
    ANYDNN_CASE(any)
    ANYDNN_FORMAT_TAGS(ANYDNN_CASE)
    case memory::format_tag::undef: break;
  }
  fail(anydnn_invalid_arguments, "the format tag is undef or not a member of format_tag");
}

std::string spelling_of(std::string_view name) {
#define ANYDNN_ALIAS(alias, meaning) std::pair<std::string_view, std::string_view>(#alias, #meaning),
  static constexpr std::array kAliases{ANYDNN_FORMAT_TAG_ALIASES(ANYDNN_ALIAS)};
  for (const auto& [alias, meaning] : kAliases) {
    if (alias == name) return std::string(meaning);
  }
  // oneDNN has hundreds more, which name the dimensions of weights or of images in the same way.
  const std::string small = lower_case(std::string(name));
  const auto has = [&](char letter) { return small.find(letter) != std::string::npos; };
  std::string axes = has('o') ? "goidhw" : has('n') ? "ncdhw" : "";
  std::erase_if(axes, [&](char letter) { return !has(letter); });
  std::string spelling(name);
  if (small.find_first_not_of(axes + "0123456789") != std::string::npos) return spelling;
  for (size_t i = 0; i < small.size(); ++i) {
    if (const size_t axis = axes.find(small[i]); axis != std::string::npos)
      spelling[i] = static_cast<char>((name[i] == small[i] ? 'a' : 'A') + axis);
  }
  return spelling;
}

Tensor Tensor::tagged(const Dims& sizes, DataType type, std::string_view tag) {
  Tensor tensor = undecided(sizes, type);
  if (tag == "any" || !tensor) return tensor;
  const auto check = [&](bool condition) {
    require(condition,
            "format tag '{}' does not fit dims {}: it must name each of the {} dimensions once, in capitals "
            "those that have blocks, and then the blocks, as in aBcd16b",
            tag, sizes, sizes.size());
  };

  const size_t letters = std::min(tag.find_first_of("0123456789"), tag.size());
  Order order;
  for (const char letter : tag.substr(0, letters)) order.push_back(letter >= 'a' ? letter - 'a' : letter - 'A');
  const Order all = row_major_order(tensor.rank());
  check(std::is_permutation(order.begin(), order.end(), all.begin(), all.end()));

  std::vector<Block> blocks;
  const char* end = tag.data() + tag.size();
  for (const char* next = tag.data() + letters; next != end;) {
    int size = 0;
    const auto [letter, status] = std::from_chars(next, end, size);
    check(status == std::errc() && size > 0 && letter != end && *letter >= 'a' && *letter < 'a' + tensor.rank());
    blocks.push_back({*letter - 'a', size});
    next = letter + 1;
  }
  require(blocks.size() <= ANYDNN_MAX_NDIMS, "format tag '{}' has more than {} blocks", tag, ANYDNN_MAX_NDIMS);
  for (size_t i = 0; i < letters; ++i) {
    const bool blocked = std::any_of(blocks.begin(), blocks.end(), [&](const Block& b) { return b.axis == order[i]; });
    check(blocked == (tag[i] < 'a'));
  }
  std::erase_if(blocks, [](const Block& block) { return block.size == 1; });
  return tensor.laid_out(order, blocks);
}

}  // namespace anydnn::impl
