// The state of a running cluster of blocks, and the actions that instructions become.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "emulator/ptx.hpp"

namespace emulator {

constexpr int kLanes = 32;
using Mask = uint32_t;  // It has a bit for each lane.
// A register has 64 bits in each lane. Those beyond the type of an instruction are ignored when it is read.
using Register = std::array<uint64_t, kLanes>;

template <class Visit>
void for_each_lane(Mask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

// Asynchronous work takes effect as late as it may, when it is waited for, so that a missing wait gives wrong results.
class Groups {
 public:
  void add(std::function<void()> work) { open_.push_back(std::move(work)); }
  void commit() { committed_.push_back(std::exchange(open_, {})); }
  void wait(size_t pending) {
    for (; committed_.size() > pending; committed_.pop_front()) {
      for (const auto& work : committed_.front()) work();
    }
  }
  bool is_idle() const {
    return open_.empty() && std::ranges::all_of(committed_, [](const auto& group) { return group.empty(); });
  }

 private:
  std::vector<std::function<void()>> open_;
  std::deque<std::vector<std::function<void()>>> committed_;
};

// This is a barrier of bar.sync or barrier.cluster, which counts warps.
struct Gate {
  int arrived = 0;
  int wanted = 0;  // With 0, it waits for all warps that have not ended.
  uint64_t phase = 0;

  void open_if_complete(int live_warps) {
    if (arrived > 0 && arrived >= (wanted > 0 ? wanted : live_warps)) arrived = 0, ++phase;
  }
};

struct MemoryBarrier {
  int count = 0, pending = 0;
  int64_t expected_bytes = 0;
  uint64_t phase = 0;
  std::vector<std::function<void()>> transfers = {};  // They land when a thread waits for the barrier.
};

struct Cluster;

struct Block {
  Cluster* cluster = nullptr;
  std::vector<std::byte> shared;
  std::map<uint32_t, MemoryBarrier> barriers;
  std::array<Gate, 16> gates;
  int live_warps = 0;
};

struct Cluster {
  std::vector<Block> blocks;
  std::vector<std::byte> parameters;
  Gate gate;
  int live_warps = 0;
};

enum class Space { generic, global, shared, local, parameter };
Space space_of(const Instruction& instruction);
// A generic address has its Space from this bit on, unless it is global.
constexpr int kSpaceShift = 56;
// A shared address has 1 more than its block's rank from this bit on, or 0 for the thread's own block.
constexpr int kRankShift = 24;
// Memory that nothing has written holds this byte, which makes a NaN of every floating-point type.
constexpr int kPoison = 0xff;

struct Warp {
  // Lanes that branch apart become paths, which join again where they meet.
  struct Path {
    Mask lanes;
    int next;
  };

  Block* block = nullptr;
  int index = 0;
  std::vector<Register> registers;
  std::vector<std::byte> local;
  std::vector<Path> paths;
  Mask live = 0;
  std::optional<uint64_t> awaited_phase;
  uint64_t cluster_phase = 0;
  Groups copies, stores, products;

  Register& operator[](int number) { return registers[number]; }
  uint64_t address(const Operand& operand, int lane) { return registers[operand.registers[0]][lane] + operand.offset; }
  Block& owner_of(uint64_t shared_address) const;
  // Returns the memory of an access, which must be within bounds and aligned to its size.
  std::byte* locate(Space space, uint64_t address, size_t bytes, int lane);
};

// These keep the list of the global memory that kernels may touch.
void register_memory(const void* first, size_t bytes);
void forget_memory(const void* first);
std::byte* locate_global(uint64_t address, size_t bytes);
std::byte* locate_shared(Block& block, uint64_t address, size_t bytes);

struct Action {
  // It returns false if it must wait, and is then called again.
  std::function<bool(Warp&, Mask)> run;
  bool needs_whole_warp = false;
};

// Makes an Action of visit(warp, lane), or of visit(warp) for the whole warp at once.
template <class Visit>
Action in_each_lane(Visit visit) {
  return {[visit](Warp& warp, Mask lanes) {
    for_each_lane(lanes, [&](int lane) { visit(warp, lane); });
    return true;
  }};
}
template <class Visit>
Action in_whole_warp(Visit visit) {
  return {[visit](Warp& warp, Mask) { return visit(warp), true; }, true};
}

// Each of these knows a family of instructions, and returns nothing for the others. The instruction must outlive the
// action.
std::optional<Action> decode_arithmetic(const Instruction& instruction);
std::optional<Action> decode_memory(const Instruction& instruction);
std::optional<Action> decode_synchronization(const Instruction& instruction);
std::optional<Action> decode_matrices(const Instruction& instruction);
std::optional<Action> decode_tma(const Instruction& instruction);

// Lets `land` happen, and counts its bytes on the barrier, when a thread next waits there.
void transfer(Block& block, uint64_t barrier, size_t bytes, std::function<void()> land);

// TMA and wgmma permute the 16-byte chunks of rows of 32, 64 or 128 bytes by the address.
inline uint64_t swizzled(uint64_t address, uint64_t row_bytes) {
  return address ^ (address / 128 % (row_bytes / 16) * 16);
}

struct Launch {
  unsigned blocks, threads, cluster, shared_bytes;
};

// An Executable is a kernel with an action for each instruction.
class Executable {
 public:
  explicit Executable(const Kernel& kernel);
  const Kernel& kernel() const { return kernel_; }
  void launch(const Launch& launch, void* const* parameters) const;

 private:
  void start(Warp& warp, const Launch& launch, unsigned block) const;
  bool advance(Warp& warp) const;
  bool follow(Warp& warp, size_t path) const;

  const Kernel& kernel_;
  std::vector<Action> actions_;  // Branches and returns have none.
};

}  // namespace emulator
