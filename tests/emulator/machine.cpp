// Runs clusters one after another. Each warp runs until it must wait, so that a missing barrier shows.
#include "emulator/machine.hpp"

#include <fmt/format.h>

#include <cstring>

namespace emulator {
namespace {

Action decode(const Instruction& instruction) {
  if (instruction.name() == "bra" || instruction.name() == "ret" || instruction.name() == "exit") return {};
  if (instruction.name() == "trap") return {[](Warp&, Mask) -> bool { throw Fault("the kernel trapped"); }};
  for (const auto family : {decode_synchronization, decode_tma, decode_matrices, decode_memory, decode_arithmetic}) {
    if (const std::optional<Action> action = family(instruction)) return *action;
  }
  throw Fault("the emulator does not know " + instruction.text);
}

Mask guarded(Warp& warp, const Instruction& instruction, Mask lanes) {
  if (instruction.guard < 0) return lanes;
  Mask holds = 0;
  for (int lane = 0; lane < kLanes; ++lane) holds |= (warp[instruction.guard][lane] & 1) << lane;
  return lanes & (instruction.is_guard_negated ? ~holds : holds);
}

// Sorts the paths by their next instruction, and joins those that have met.
void join_paths(Warp& warp) {
  std::erase_if(warp.paths, [](const Warp::Path& path) { return path.lanes == 0; });
  std::ranges::sort(warp.paths, {}, &Warp::Path::next);
  for (size_t i = warp.paths.size(); i-- > 1;) {
    if (warp.paths[i].next != warp.paths[i - 1].next) continue;
    warp.paths[i - 1].lanes |= warp.paths[i].lanes;
    warp.paths.erase(warp.paths.begin() + static_cast<ptrdiff_t>(i));
  }
}

void end_warp(Warp& warp) {
  if (!warp.stores.is_idle()) throw Fault("a warp ended while TMA could still read its shared memory");
  Block& block = *warp.block;
  --block.live_warps;
  for (Gate& gate : block.gates) gate.open_if_complete(block.live_warps);
  block.cluster->gate.open_if_complete(--block.cluster->live_warps);
}

}  // namespace

Executable::Executable(const Kernel& kernel) : kernel_(kernel) {
  for (const Instruction& instruction : kernel.instructions) actions_.push_back(decode(instruction));
}

// Runs a path until it branches, waits or reaches the next path, and tells whether it moved.
bool Executable::follow(Warp& warp, size_t path) const {
  auto& [lanes, next] = warp.paths[path];
  const int first = next;
  const int meeting = path + 1 < warp.paths.size() ? warp.paths[path + 1].next : -1;
  try {
    for (; next != meeting && actions_[next].run; ++next) {
      if (actions_[next].needs_whole_warp && lanes != warp.live) return next != first;
      const Mask active = guarded(warp, kernel_.instructions[next], lanes);
      if (active != 0 && !actions_[next].run(warp, active)) return next != first;
    }
  } catch (const Fault& fault) {
    throw Fault(fmt::format("{}, in {} (instruction {}) of warp {} in block {}", fault.what(),
                            kernel_.instructions[next].text, next, warp.index, warp[kBlockId][0]));
  }
  if (next == meeting) return true;
  const Instruction& branch = kernel_.instructions[next++];
  const Mask taken = guarded(warp, branch, lanes);
  lanes &= ~taken;
  if (branch.target >= 0) warp.paths.push_back({taken, branch.target});
  if (branch.target < 0) warp.live &= ~taken;
  return true;
}

bool Executable::advance(Warp& warp) const {
  bool has_moved = false;
  for (size_t path = 0; path < warp.paths.size();) {
    if (!follow(warp, path++)) continue;
    join_paths(warp);
    has_moved = true;
    path = 0;
  }
  if (has_moved && warp.live == 0) end_warp(warp);
  return has_moved;
}

void Executable::start(Warp& warp, const Launch& launch, unsigned block) const {
  const unsigned lanes = std::min<unsigned>(kLanes, launch.threads - warp.index * kLanes);
  warp.live = ~Mask{0} >> (kLanes - lanes);
  warp.paths = {{warp.live, 0}};
  warp.local.assign(kLanes * kernel_.local_bytes, std::byte{kPoison});
  warp.copies = warp.stores = warp.products = {};
  warp.awaited_phase.reset();
  if (warp.registers.size() < static_cast<size_t>(kernel_.registers)) warp.registers.resize(kernel_.registers);
  if (block < launch.cluster) {
    for (const auto& [value, number] : kernel_.constants) warp[number].fill(value);
  }
  for (int lane = 0; lane < kLanes; ++lane)
    warp[kLaneId][lane] = lane, warp[kThreadId][lane] = warp.index * kLanes + lane;
  warp[kBlockThreads].fill(launch.threads);
  warp[kBlockId].fill(block);
  warp[kGridBlocks].fill(launch.blocks);
}

void Executable::launch(const Launch& launch, void* const* parameters) const {
  Cluster cluster;
  for (const auto& [offset, bytes] : kernel_.parameters) {
    cluster.parameters.resize(offset + bytes);
    std::memcpy(&cluster.parameters[offset], *parameters++, bytes);
  }
  const size_t shared_end = launch.shared_bytes == 0
                                ? kernel_.static_shared_end
                                : aligned(kernel_.static_shared_end, kDynamicSharedAlignment) + launch.shared_bytes;
  const int block_warps = static_cast<int>(launch.threads + kLanes - 1) / kLanes;
  static std::deque<Warp> warps;  // Their registers are many, so they are kept from launch to launch.
  const int count = block_warps * static_cast<int>(launch.cluster);
  while (std::ssize(warps) < count) warps.emplace_back();

  for (unsigned first = 0; first < launch.blocks; first += launch.cluster) {
    cluster.blocks.assign(launch.cluster, {&cluster, std::vector(shared_end, std::byte{kPoison}), {}, {}, block_warps});
    cluster.live_warps = count;
    for (int i = 0; i < count; ++i) {
      warps[i].block = &cluster.blocks[i / block_warps];
      warps[i].index = i % block_warps;
      start(warps[i], launch, first + i / block_warps);
    }
    // A round without a move may still have completed a barrier, so only the second one means a deadlock. Every other
    // cluster runs its warps in the opposite order.
    for (int idle_rounds = 0; cluster.live_warps > 0; ++idle_rounds) {
      if (idle_rounds > 2) throw Fault(fmt::format("the warps of block {} wait for each other for ever", first));
      for (int i = 0; i < count; ++i) {
        if (advance(warps[first / launch.cluster % 2 == 0 ? i : count - 1 - i])) idle_rounds = 0;
      }
    }
  }
}

}  // namespace emulator
