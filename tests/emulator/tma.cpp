// The tensor memory accelerator's loads and stores.
#include "emulator/tma.hpp"

#include <cstring>

#include "emulator/machine.hpp"
#include "emulator/numbers.hpp"

namespace emulator {
namespace {

using Coordinates = std::array<int64_t, 5>;

// A box is made of lines along the innermost dimension.
class Box {
 public:
  // `tensor` has the map and the coordinates, and `tap` the offsets within a window of im2col.
  Box(Warp& warp, int lane, const Operand& tensor, const Operand* tap) {
    std::memcpy(&map_, warp.locate(Space::generic, warp.address(tensor, lane), 64, lane), sizeof map_);
    if (tensor.registers.size() != map_.rank + 1U || map_.is_im2col != (tap != nullptr))
      throw Fault("the tensor map is of another kind");
    Coordinates first{}, offsets{};
    for (int d = 0; d < map_.rank; ++d) first.at(d) = static_cast<int32_t>(warp[tensor.registers[d + 1]][lane]);
    for (size_t d = 0; tap != nullptr && d < tap->registers.size(); ++d)
      offsets.at(d + 1) = static_cast<uint16_t>(warp[tap->registers[d]][lane]);
    if (first[0] * map_.element_bytes % 16 != 0) throw Fault("a box starts at no multiple of 16 bytes");
    map_.is_im2col ? walk_windows(first, offsets) : walk_box(first);
  }

  size_t bytes() const { return lines_.size() * line_bytes(); }

  std::vector<std::byte> load(uint64_t to) const {
    std::vector<std::byte> data(bytes());
    for_each_chunk(to, [&](size_t place, uint64_t address, size_t count) {
      std::memcpy(&data.at(place), locate_global(address, count), count);
    });
    for (size_t at = 0; map_.rounds_to_tf32 && at < data.size(); at += 4) {
      uint32_t bits = 0;
      std::memcpy(&bits, &data[at], 4);
      bits = std::isnan(as_float(bits)) ? 0x7fffffff : (bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU;
      std::memcpy(&data[at], &bits, 4);
    }
    return data;
  }

  // Like the H100, it stores whole chunks of 16 bytes, even past the map's last column.
  void store(Block& block, uint64_t from) const {
    for_each_chunk(from, [&](size_t place, uint64_t address, size_t) {
      std::memcpy(locate_global(address, 16), locate_shared(block, from + place, 16), 16);
    });
  }

 private:
  size_t line_bytes() const { return size_t{map_.box[0]} * map_.element_bytes; }

  void walk_box(const Coordinates& first) {
    Coordinates at = first;
    for (int d = 0; d < map_.rank;) {
      lines_.push_back(at);
      for (d = 1; d < map_.rank && ++at.at(d) == first.at(d) + map_.box.at(d); ++d) at.at(d) = first.at(d);
    }
  }

  void walk_windows(Coordinates corner, const Coordinates& tap) {
    const int batch = map_.rank - 1;
    const auto end = [&](int d) { return int64_t{map_.sizes.at(d)} + map_.upper_corner.at(d - 1); };
    for (int d = 1; d < batch; ++d) {
      if (corner.at(d) < map_.lower_corner.at(d - 1) || corner.at(d) >= end(d))
        throw Fault("a window starts outside the map's corners");
    }
    while (lines_.size() < map_.box[1]) {
      std::ranges::transform(corner, tap, lines_.emplace_back().begin(), std::plus());
      int d = 1;
      for (; d < batch && (corner.at(d) += map_.steps.at(d)) >= end(d); ++d) corner.at(d) = map_.lower_corner.at(d - 1);
      if (d == batch) ++corner.at(batch);
    }
  }

  // Calls visit(place in the box, global address, bytes) for each 16 bytes that start inside the tensor.
  template <class Visit>
  void for_each_chunk(uint64_t shared, Visit visit) const {
    if (shared % 128 != 0) throw Fault("a box in shared memory starts at no multiple of 128 bytes");
    for (size_t n = 0; n < lines_.size(); ++n) {
      uint64_t line = map_.address;
      bool exists = true;
      for (int d = 1; d < map_.rank; ++d) {
        exists = exists && static_cast<uint64_t>(lines_[n].at(d)) < map_.sizes.at(d);
        line += lines_[n].at(d) * map_.strides.at(d);
      }
      const int64_t length = int64_t{map_.sizes[0]} * map_.element_bytes;
      for (size_t byte = 0; exists && byte < line_bytes(); byte += 16) {
        const int64_t along = lines_[n][0] * map_.element_bytes + static_cast<int64_t>(byte);
        const uint64_t place = swizzled(shared + n * line_bytes() + byte, map_.swizzle_bytes) - shared;
        if (along >= 0 && along < length) visit(place, line + along, std::min<size_t>(16, length - along));
      }
    }
  }

  TensorMap map_{};
  std::vector<Coordinates> lines_;
};

// Until the barrier is waited for, the destination is poisoned.
void land_later(Block& block, uint64_t to, uint64_t barrier, const std::vector<std::byte>& data) {
  std::byte* place = locate_shared(block, to, data.size());
  std::memset(place, kPoison, data.size());
  transfer(block, barrier, data.size(), [=] { std::ranges::copy(data, place); });
}

Action decode_load(const Instruction& i) {
  return in_each_lane([&i, is_im2col = i.has("im2col"), is_multicast = i.has("multicast::cluster")](Warp& warp,
                                                                                                    int lane) {
    const auto to = static_cast<uint32_t>(warp.address(i.operands[0], lane));
    const uint64_t barrier = warp.address(i.operands[2], lane);
    const std::vector<std::byte> data = Box(warp, lane, i.operands[1], is_im2col ? &i.operands[3] : nullptr).load(to);
    if (!is_multicast) return land_later(*warp.block, to, barrier, data);
    for_each_lane(static_cast<uint16_t>(warp[i.reg(is_im2col ? 4 : 3)][lane]),
                  [&](int rank) { land_later(warp.block->cluster->blocks.at(rank), to, barrier, data); });
  });
}

}  // namespace

std::optional<Action> decode_tma(const Instruction& i) {
  if (i.name() != "cp" || !i.has("bulk")) return std::nullopt;
  if (i.has("commit_group")) return Action{[](Warp& warp, Mask) { return warp.stores.commit(), true; }};
  if (i.has("wait_group")) return Action{[&i](Warp& warp, Mask) { return warp.stores.wait(warp[i.reg(0)][0]), true; }};
  if (!i.has("tensor")) throw Fault("the emulator does not know " + i.text);
  if (!i.has("bulk_group")) return decode_load(i);
  return in_each_lane([&i](Warp& warp, int lane) {
    const auto from = static_cast<uint32_t>(warp.address(i.operands[1], lane));
    warp.stores.add(
        [box = Box(warp, lane, i.operands[0], nullptr), block = warp.block, from] { box.store(*block, from); });
  });
}

}  // namespace emulator
