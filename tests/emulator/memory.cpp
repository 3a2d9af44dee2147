// Loads, stores and cp.async. Every access is checked against its space's bounds and its own alignment.
#include <fmt/format.h>

#include <cstring>

#include "emulator/machine.hpp"
#include "emulator/numbers.hpp"

namespace emulator {
namespace {

// It maps the end of each allocation to its start.
std::map<uint64_t, uint64_t>& allocations() {
  static auto* all = new std::map<uint64_t, uint64_t>;
  return *all;
}

std::byte* within(std::span<std::byte> space, uint64_t address, size_t bytes, const char* name) {
  if (address > space.size() || address + bytes > space.size())
    throw Fault(
        fmt::format("{} bytes at {} lie outside the {} bytes of {} memory", bytes, address, space.size(), name));
  return space.data() + address;
}

Action decode_access(const Instruction& i) {
  const bool is_load = i.name() != "st";
  const Operand& place = i.operands[is_load ? 1 : 0];
  const std::vector<int>& values = i.operands[is_load ? 0 : 1].registers;
  return in_each_lane([&, is_load, space = space_of(i), type = i.types.back()](Warp& warp, int lane) {
    std::byte* memory = warp.locate(space, warp.address(place, lane), values.size() * type.bytes(), lane);
    for (const int number : values) {
      uint64_t& value = warp[number][lane];
      if (is_load) std::memcpy(&value, memory, type.bytes()), value = extended(value, type);
      if (!is_load) std::memcpy(memory, &value, type.bytes());
      memory += type.bytes();
    }
  });
}

Action decode_atomic_addition(const Instruction& i) {
  const size_t first = i.name() == "atom" ? 1 : 0;
  return in_each_lane([&i, first, space = space_of(i), type = i.types.back()](Warp& warp, int lane) {
    std::byte* memory = warp.locate(space, warp.address(i.operands[first], lane), type.bytes(), lane);
    uint64_t before = 0;
    std::memcpy(&before, memory, type.bytes());
    const uint64_t addend = warp[i.reg(first + 1)][lane];
    const uint64_t after = type.is_integer() ? before + addend : as_bits(as_float(before) + as_float(addend));
    std::memcpy(memory, &after, type.bytes());
    if (first > 0) warp[i.reg(0)][lane] = before;
  });
}

// Until a copy is waited for, its destination is poisoned.
Action decode_copy(const Instruction& i) {
  return {[&i](Warp& warp, Mask lanes) {
    const size_t bytes = warp[i.reg(2)][0];
    std::array<std::byte*, kLanes> places{};
    std::array<std::array<std::byte, 16>, kLanes> data{};
    for_each_lane(lanes, [&](int lane) {
      places[lane] = warp.locate(Space::shared, warp.address(i.operands[0], lane), bytes, lane);
      std::memset(places[lane], kPoison, bytes);
      const uint64_t from = warp.address(i.operands[1], lane);
      if (from % bytes != 0) throw Fault("the source of a copy is misaligned");
      const auto read = static_cast<uint32_t>(warp[i.reg(3)][lane]);
      if (read > bytes) throw Fault("a copy reads more than it writes");
      if (read > 0) std::memcpy(data[lane].data(), locate_global(from, read), read);
    });
    warp.copies.add(
        [=] { for_each_lane(lanes, [&](int lane) { std::memcpy(places[lane], data[lane].data(), bytes); }); });
    return true;
  }};
}

}  // namespace

void register_memory(const void* first, size_t bytes) {
  allocations()[reinterpret_cast<uint64_t>(first) + bytes] = reinterpret_cast<uint64_t>(first);
}

void forget_memory(const void* first) {
  allocations().erase(allocations().upper_bound(reinterpret_cast<uint64_t>(first)));
}

std::byte* locate_global(uint64_t address, size_t bytes) {
  const auto found = allocations().upper_bound(address);
  if (found == allocations().end() || address < found->second || address + bytes > found->first)
    throw Fault(fmt::format("{} bytes at {:#x} lie outside every allocation", bytes, address));
  return std::bit_cast<std::byte*>(address);
}

std::byte* locate_shared(Block& block, uint64_t address, size_t bytes) {
  address %= 1U << kRankShift;
  if (address < kFirstSharedAddress) throw Fault("an address lies before the start of shared memory");
  if (block.live_warps == 0) throw Fault("the shared memory belongs to a block that has ended");
  return within(block.shared, address, bytes, "shared");
}

Block& Warp::owner_of(uint64_t shared_address) const {
  const uint32_t tag = static_cast<uint32_t>(shared_address) >> kRankShift;
  if (tag > block->cluster->blocks.size()) throw Fault("an address lies outside the shared memory of the cluster");
  return tag == 0 ? *block : block->cluster->blocks[tag - 1];
}

std::byte* Warp::locate(Space space, uint64_t address, size_t bytes, int lane) {
  if ((address & (bytes - 1)) != 0) throw Fault(fmt::format("{} bytes at {:#x} are misaligned", bytes, address));
  if (space == Space::generic) {
    space = static_cast<Space>(address >> kSpaceShift);
    address %= uint64_t{1} << kSpaceShift;
  }
  const size_t frame = local.size() / kLanes;
  if (space == Space::shared) return locate_shared(owner_of(address), address, bytes);
  if (space == Space::local) return within(std::span(local).subspan(lane * frame, frame), address, bytes, "local");
  if (space == Space::parameter) return within(block->cluster->parameters, address, bytes, "parameter");
  return locate_global(address, bytes);
}

Space space_of(const Instruction& i) {
  if (i.has("shared") || i.has("shared::cta") || i.has("shared::cluster")) return Space::shared;
  if (i.has("global") || i.has("const")) return Space::global;
  return i.has("local") ? Space::local : i.has("param") ? Space::parameter : Space::generic;
}

std::optional<Action> decode_memory(const Instruction& i) {
  if (i.name() == "ld" || i.name() == "ldu" || i.name() == "st") return decode_access(i);
  if ((i.name() == "atom" || i.name() == "red") && i.has("add")) return decode_atomic_addition(i);
  if (i.name() == "cvta") {
    const uint64_t tag = space_of(i) == Space::global ? 0 : static_cast<uint64_t>(space_of(i)) << kSpaceShift;
    return in_each_lane([&i, change = i.has("to") ? -tag : tag](Warp& warp, int lane) {
      warp[i.reg(0)][lane] = warp.address(i.operands[1], lane) + change;
    });
  }
  if (i.name() == "mapa") {
    return in_each_lane([&i](Warp& warp, int lane) {
      warp[i.reg(0)][lane] = warp[i.reg(1)][lane] % (1U << kRankShift) | (warp[i.reg(2)][lane] + 1) << kRankShift;
    });
  }
  if (i.name() != "cp") return std::nullopt;
  if (i.has("commit_group")) return in_whole_warp([](Warp& warp) { warp.copies.commit(); });
  if (i.has("wait_group")) return in_whole_warp([&i](Warp& warp) { warp.copies.wait(warp[i.reg(0)][0]); });
  return decode_copy(i);
}

}  // namespace emulator
