// Barriers of warps, blocks and clusters, barriers in shared memory, and shuffles.
#include <cstring>
#include <set>

#include "emulator/machine.hpp"

namespace emulator {
namespace {

uint32_t word(Warp& warp, const Instruction& i, size_t operand, int lane) {
  return static_cast<uint32_t>(warp.address(i.operands.at(operand), lane));
}

MemoryBarrier& barrier_at(Block& block, uint64_t address) {
  locate_shared(block, address, 8);
  const auto found = block.barriers.find(address % (1U << kRankShift));
  if (found == block.barriers.end()) throw Fault("the barrier is not initialised");
  return found->second;
}

void end_phase_if_complete(MemoryBarrier& barrier) {
  if (barrier.pending < 0) throw Fault("a phase of a barrier has too many arrivals");
  if (barrier.pending > 0 || barrier.expected_bytes != 0) return;
  barrier.pending = barrier.count;
  ++barrier.phase;
}

std::optional<Action> decode_memory_barrier(const Instruction& i) {
  if (i.has("init")) {
    return in_each_lane([&i](Warp& warp, int lane) {
      warp.locate(Space::shared, word(warp, i, 0, lane), 8, lane);
      const auto count = static_cast<int>(word(warp, i, 1, lane));
      warp.block->barriers[word(warp, i, 0, lane)] = {count, count};
    });
  }
  if (i.has("arrive")) {
    return in_each_lane([&i, expects = i.has("expect_tx")](Warp& warp, int lane) {
      MemoryBarrier& barrier = barrier_at(warp.owner_of(word(warp, i, 1, lane)), word(warp, i, 1, lane));
      barrier.expected_bytes += expects ? word(warp, i, 2, lane) : 0;
      --barrier.pending;
      end_phase_if_complete(barrier);
    });
  }
  if (!i.has("try_wait")) return std::nullopt;
  return Action{[&i](Warp& warp, Mask lanes) {
    bool has_ended = true;
    for_each_lane(lanes, [&](int lane) {
      MemoryBarrier& barrier = barrier_at(*warp.block, word(warp, i, 1, lane));
      const auto is_open = [&] { return barrier.phase % 2 == word(warp, i, 2, lane); };
      if (is_open()) {
        for (const auto& land : std::exchange(barrier.transfers, {})) land();
      }
      has_ended = has_ended && !is_open();
      warp[i.reg(0)][lane] = 1;
    });
    return has_ended;
  }};
}

Action decode_block_barrier(const Instruction& i) {
  return {[&i, waits = !i.has("arrive")](Warp& warp, Mask) {
            Gate& gate = warp.block->gates.at(word(warp, i, 0, 0));
            if (!warp.awaited_phase) {
              if (waits) warp.awaited_phase = gate.phase;
              gate.wanted = i.operands.size() > 1 ? static_cast<int>(word(warp, i, 1, 0)) / kLanes : 0;
              ++gate.arrived;
              gate.open_if_complete(warp.block->live_warps);
            }
            if (warp.awaited_phase == gate.phase) return false;
            return warp.awaited_phase.reset(), true;
          },
          true};
}

Action decode_cluster_barrier(const Instruction& i) {
  if (i.has("wait"))
    return {[](Warp& warp, Mask) { return warp.block->cluster->gate.phase != warp.cluster_phase; }, true};
  return in_whole_warp([](Warp& warp) {
    Cluster& cluster = *warp.block->cluster;
    warp.cluster_phase = cluster.gate.phase;
    ++cluster.gate.arrived;
    cluster.gate.open_if_complete(cluster.live_warps);
  });
}

Action decode_remote_store(const Instruction& i) {
  return in_each_lane([&i](Warp& warp, int lane) {
    std::vector<uint32_t> values;
    for (const int number : i.operands[1].registers) values.push_back(static_cast<uint32_t>(warp[number][lane]));
    const size_t bytes = 4 * values.size();
    std::byte* to = warp.locate(Space::shared, word(warp, i, 0, lane), bytes, lane);
    std::memset(to, kPoison, bytes);
    transfer(warp.owner_of(word(warp, i, 2, lane)), word(warp, i, 2, lane), bytes,
             [=] { std::memcpy(to, values.data(), bytes); });
  });
}

Action decode_shuffle(const Instruction& i) {
  return in_whole_warp([&i, is_butterfly = i.has("bfly")](Warp& warp) {
    const Register values = warp[i.reg(1)];
    for (int lane = 0; lane < kLanes; ++lane) {
      if ((warp.live >> lane & 1) == 0) continue;
      const uint32_t from = (word(warp, i, 2, lane) ^ (is_butterfly ? lane : 0)) % kLanes;
      warp[i.reg(0)][lane] = (warp.live >> from & 1) != 0 ? values[from] : ~uint64_t{0};
    }
  });
}

Action decode_vote(const Instruction& i) {
  return in_whole_warp([&i, is_ballot = i.has("ballot"), needs_all = i.has("all")](Warp& warp) {
    Mask votes = 0;
    for_each_lane(warp.live, [&](int lane) { votes |= (warp[i.reg(1)][lane] & 1) << lane; });
    warp[i.reg(0)].fill(is_ballot ? votes : static_cast<Mask>(needs_all ? votes == warp.live : votes != 0));
  });
}

}  // namespace

void transfer(Block& block, uint64_t barrier, size_t bytes, std::function<void()> land) {
  MemoryBarrier& counter = barrier_at(block, barrier);
  counter.transfers.emplace_back([&counter, bytes, land = std::move(land)] {
    land();
    counter.expected_bytes -= static_cast<int64_t>(bytes);
    end_phase_if_complete(counter);
  });
}

std::optional<Action> decode_synchronization(const Instruction& i) {
  // Kernels run one after another and memory has no caches, so these have no effect.
  static const std::set<std::string> kHints{"fence",      "membar",       "griddepcontrol",
                                            "setmaxnreg", "createpolicy", "prefetch"};
  if (kHints.contains(i.name()) || i.has("prefetch") || i.has("fence")) return Action{[](Warp&, Mask) { return true; }};
  if (i.name() == "mbarrier") return decode_memory_barrier(i);
  if (i.text == "bar.warp.sync") return in_whole_warp([](Warp&) {});
  if (i.name() == "barrier" && i.has("cluster")) return decode_cluster_barrier(i);
  if ((i.name() == "bar" || i.name() == "barrier") && !i.has("red")) return decode_block_barrier(i);
  if (i.name() == "st" && i.has("async")) return decode_remote_store(i);
  if (i.name() == "shfl" && (i.has("idx") || i.has("bfly"))) return decode_shuffle(i);
  if (i.name() == "vote") return decode_vote(i);
  if (i.name() != "elect") return std::nullopt;
  return in_whole_warp([&i](Warp& warp) { warp[i.reg(0, 1)] = {1}; });
}

}  // namespace emulator
