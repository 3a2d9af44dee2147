#include "reference/dropout.hpp"

#include <array>

#include "check/guarded_memory.hpp"
#include "check/parallel.hpp"

namespace bench {
namespace {

using Four = std::array<uint32_t, 4>;

Four philox(Four counter, std::array<uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const std::array products{uint64_t{0xd2511f53} * counter[0], uint64_t{0xcd9e8d57} * counter[2]};
    const Four before = counter;
    for (const size_t half : {0, 1}) {
      counter[2 * half] = static_cast<uint32_t>(products[1 - half] >> 32) ^ before[2 * half + 1] ^ key[half];
      counter[2 * half + 1] = static_cast<uint32_t>(products[1 - half]);
    }
    key = {key[0] + 0x9e3779b9, key[1] + 0xbb67ae85};
  }
  return counter;
}

uint32_t low(int64_t x) { return static_cast<uint32_t>(x); }
uint32_t high(int64_t x) { return static_cast<uint32_t>(x >> 32); }

}  // namespace

Dropout::Dropout(const std::string& text) {
  const Words fields = split(text, ':');
  if (fields.size() > 5) raise("'{}' is not P[:SEED[:TAG[:OFFSET[:HOST]]]]", text);
  const auto field = [&](size_t i, const char* otherwise) { return i < fields.size() ? fields[i] : otherwise; };
  const auto integer = [&](size_t i) { return static_cast<float>(parse_integer(field(i, "0")) % (int64_t{1} << 62)); };
  probability = parse_real(fields[0]);
  if (!(probability >= 0 && probability <= 1)) raise("the probability is {}; it must be from 0 to 1", probability);
  seed = integer(1);
  tag = field(2, "any");
  check_tag(tag);
  offset = integer(3);
  parse_bool(field(4, "false"));
}

HostTensor Dropout::kept(const anydnn::memory::desc& layout) const {
  const std::vector<int64_t> offsets = offsets_in(layout);
  const auto key = static_cast<int64_t>(seed);
  const auto shift = static_cast<int64_t>(offset);
  HostTensor mask(layout.get_dims());
  parallel_each(mask.size(), [&](int64_t i) {
    const int64_t x = offsets[i] / 4 * 4;
    const Four words = shift == 0 ? philox({low(x), low(x + 1), low(x + 2), low(x + 3)}, {low(key), low(key)})
                                  : philox({low(shift), high(shift), low(x), high(x)}, {low(key), high(key)});
    mask[i] = words.at(offsets[i] % 4) > probability * 4294967295.L ? 1 : 0;
  });
  return mask;
}

}  // namespace bench
