#include "check/guarded_memory.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "check/parallel.hpp"
#include "check/turns.hpp"

namespace bench {
namespace {

using anydnn::memory;

constexpr size_t kGuardBytes = 4096;

class Mapping {
 public:
  explicit Mapping(const memory& target)
      : memory_(target), bytes_(target.map_data<std::byte>(), target.get_desc().get_size()) {}
  // Not in a destructor, because it can fail.
  void close() const { memory_.unmap_data(bytes_.data()); }
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  memory memory_;
  std::span<std::byte> bytes_;
};

// Elements of 4 bits are worked on as a byte each.
std::vector<std::byte> spread_nibbles(std::span<const std::byte> bytes) {
  std::vector<std::byte> nibbles(2 * bytes.size());
  for (size_t i = 0; i < nibbles.size(); ++i) nibbles[i] = bytes[i / 2] >> (i % 2 * 4) & std::byte{15};
  return nibbles;
}

void pack_nibbles(std::span<const std::byte> nibbles, std::span<std::byte> bytes) {
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = nibbles[2 * i] | nibbles[2 * i + 1] << 4;
}

// Calls visit(element's index in a HostTensor or -1 for padding, its offset in elements), from public queries alone.
template <class Visit>
void for_each_place(const memory::desc& desc, Visit visit) {
  const Dims dims = desc.get_dims();
  const Dims padded = desc.get_padded_dims();
  const Dims strides = desc.get_strides();
  const Dims blocks = desc.get_inner_blks();
  const Dims block_axes = desc.get_inner_idxs();
  if (product(padded) == 0) return;
  std::vector<Dims> offsets(dims.size());
  for (size_t d = 0; d < dims.size(); ++d) {
    for (int64_t i = 0; i < padded[d]; ++i) {
      int64_t rest = i;
      int64_t offset = 0;
      int64_t inner = 1;
      for (size_t b = blocks.size(); b-- > 0; inner *= blocks[b]) {
        if (block_axes[b] != static_cast<int64_t>(d)) continue;
        offset += rest % blocks[b] * inner;
        rest /= blocks[b];
      }
      offsets[d].push_back(offset + rest * strides[d]);
    }
  }

  // Pieces are long, so that threads seldom share a cache line when the channels are innermost.
  const size_t last = dims.size() - 1;
  parallel_for(product(padded) / padded[last], (1 << 18) / padded[last], [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      int64_t offset = 0;
      int64_t index = 0;
      int64_t stride = dims[last];
      bool inside = true;
      int64_t rest = row;
      for (size_t d = last; d-- > 0; stride *= dims[d], rest /= padded[d]) {
        const int64_t i = rest % padded[d];
        offset += offsets[d][i];
        index += i * stride;
        inside = inside && i < dims[d];
      }
      for (int64_t i = 0; i < padded[last]; ++i)
        visit(inside && i < dims[last] ? index + i : -1, offset + offsets[last][i]);
    }
  });
}

void encode_all(const HostTensor& values, const memory::desc& desc, std::span<std::byte> bytes) {
  const DataType type = desc.get_data_type();
  const size_t element = memory::data_type_size(type);
  std::vector<std::byte> nibbles = bits_of(type) == 4 ? spread_nibbles(bytes) : std::vector<std::byte>();
  std::byte* first = nibbles.empty() ? bytes.data() : nibbles.data();
  for_each_place(desc, [&](int64_t index, int64_t offset) {
    encode(type, index < 0 ? 0 : values[index], first + offset * element);
  });
  if (!nibbles.empty()) pack_nibbles(nibbles, bytes);
}

memory::desc byte_desc(size_t count) { return {{static_cast<int64_t>(count)}, DataType::u8, memory::format_tag::a}; }

}  // namespace

std::vector<int64_t> offsets_in(const memory::desc& desc) {
  std::vector<int64_t> offsets(product(desc.get_dims()));
  for_each_place(desc, [&](int64_t index, int64_t offset) {
    if (index >= 0) offsets[index] = offset;
  });
  return offsets;
}

GuardedMemory::GuardedMemory(const anydnn::engine& engine, const memory::desc& desc, int64_t offset)
    : desc_(desc),
      start_(kGuardBytes + offset * memory::data_type_size(desc.get_data_type())),
      whole_(byte_desc(start_ + desc.get_size() + kGuardBytes), engine),
      view_(whole_.view(desc, start_)) {
  const bool is_strided = desc.get_format_kind() == memory::format_kind::blocked;
  if (is_strided && std::cmp_less(8 * desc.get_size(), product(desc.get_dims()) * bits_of(desc.get_data_type()))) {
    raise<Unsupported>("{} cannot be filled: its strides put two elements in one place", to_string(desc));
  }
}

std::byte GuardedMemory::poison() const {
  if (bits_of(desc_.get_data_type()) == 4) return std::byte{0xbb};
  return is_integer(desc_.get_data_type()) ? std::byte{0x5b} : std::byte{0xff};
}

void GuardedMemory::reset(const HostTensor* values) const {
  if (values != nullptr && desc_.get_format_kind() == memory::format_kind::opaque) {
    const anydnn::engine engine = view_.get_engine();
    const GuardedMemory plain(engine, {desc_.get_dims(), desc_.get_data_type(), Dims()}, 0);
    plain.reset(values);
    reset();
    anydnn::stream stream(engine);
    anydnn::reorder(plain.view_, view_).execute(stream, plain.view_, view_);
    stream.wait();
    return;
  }
  const Mapping mapping(whole_);
  {
    const HostWork encoding;
    std::memset(mapping.bytes().data(), static_cast<int>(poison()), mapping.bytes().size());
    if (values != nullptr) encode_all(*values, desc_, mapping.bytes().subspan(start_, desc_.get_size()));
  }
  mapping.close();
}

std::vector<std::byte> GuardedMemory::bytes() const {
  const Mapping mapping(whole_);
  std::vector<std::byte> copy;
  {
    const HostWork copying;
    copy.assign(mapping.bytes().begin(), mapping.bytes().end());
  }
  mapping.close();
  return copy;
}

GuardedMemory::Contents GuardedMemory::read() const {
  const DataType type = desc_.get_data_type();
  const bool has_nibbles = bits_of(type) == 4;
  std::vector<std::byte> copy = has_nibbles ? spread_nibbles(bytes()) : bytes();
  const HostWork decoding;
  const size_t start = has_nibbles ? 2 * start_ : start_;
  const size_t element = memory::data_type_size(type);
  const std::byte mark = has_nibbles ? poison() >> 4 : poison();
  // The half byte that follows an odd number of elements belongs to the tensor.
  if (const int64_t count = product(desc_.get_padded_dims());
      has_nibbles && count % 2 == 1 && std::cmp_equal(count + 1, 2 * desc_.get_size()))
    copy[start + count] = mark;
  Contents contents{HostTensor(desc_.get_dims()), {}};
  std::atomic<bool> dirty_padding = false;
  // Each place is poisoned again once read; whatever is then not poison was written astray.
  for_each_place(desc_, [&](int64_t index, int64_t offset) {
    std::byte* place = &copy[start + offset * element];
    const double value = decode(type, place);
    if (index >= 0) contents.values[index] = static_cast<float>(value);
    if (index < 0 && value != round_to(type, 0)) dirty_padding = true;
    std::fill_n(place, element, mark);
  });
  const auto stray = std::find_if(copy.begin(), copy.end(), [&](std::byte b) { return b != mark; });
  if (dirty_padding) contents.damage = "the padding is not zero";
  if (stray != copy.end()) {
    contents.damage = fmt::format("byte {} was written, which is in a guard zone or a gap",
                                  (stray - copy.begin() - static_cast<int64_t>(start)) / (has_nibbles ? 2 : 1));
  }
  return contents;
}

bool GuardedMemory::has_intact_guards() const {
  const auto is_intact = [&](size_t offset) {
    const Mapping guard(whole_.view(byte_desc(kGuardBytes), offset));
    const bool intact =
        std::all_of(guard.bytes().begin(), guard.bytes().end(), [&](std::byte b) { return b == poison(); });
    guard.close();
    return intact;
  };
  return is_intact(start_ - kGuardBytes) && is_intact(start_ + desc_.get_size());
}

}  // namespace bench
