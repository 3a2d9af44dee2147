// Brings each lane's channel of the state to all warps of its block or cluster. Every thread calls send and receive in
// turn, and all blocks of a cluster run at the same time, so no wait depends on what else the card is doing.
//
// Two buffers take turns, and need no signal that one is free. A warp sends only after it has read the last state, and
// after it has received that state from all warps, which had by then read the one before.
#pragma once
#include "gpu/cuda/ptx/barrier.cuh"
#include "gpu/cuda/ptx/warp.cuh"
#include "gpu/cuda/rnn/operands.h"

constexpr int STATE_ELEMENTS = TILES * K_BLOCKS * kTileSequences * kBlockOfK;

// Returns a place in a state of {TILES, K_BLOCKS, kTileSequences, kBlockOfK}.
FUNC u32 state_index(u32 tile, u32 sequence, u32 channel) {
  return ((tile * K_BLOCKS + channel / kBlockOfK) * kTileSequences + sequence) * kBlockOfK + channel % kBlockOfK;
}

#if CLUSTER == 1

struct Exchange {
  struct Shared {
    SRC_T states[2][STATE_ELEMENTS];
  };
  Shared& shared;
  u32 place;
  u32 round = 0;

  FUNC Exchange(Shared& memory, u32 channel)
      : shared(memory), place(state_index(0, lane_id() % kTileSequences, channel)) {}

  FUNC void send(const SRC_T (&values)[TILES]) {
    UNROLL
    for (int tile = 0; tile < TILES; ++tile) shared.states[round % 2][place + state_index(tile, 0, 0)] = values[tile];
  }
  FUNC const SRC_T* receive() {
    __syncthreads();
    return shared.states[round++ % 2];
  }
  FUNC void finish() {}
};

#else

// A warp's channels of one sequence are 16 bytes. Lane l stores those of sequence l % 4 into block l / 4 with st.async,
// which counts them on a barrier in that block.
struct Exchange {
  struct Shared {
    SRC_T states[2][STATE_ELEMENTS];
    SRC_T outgoing[THREADS / WARP][TILES][kTileSequences][kWarpChannels];
    u64 barriers[2];
  };
  Shared& shared;
  u32 place;
  u32 round = 0;

  FUNC Barrier barrier(u32 turn) const { return {shared_address(&shared.barriers[turn])}; }

  FUNC Exchange(Shared& memory, u32 channel)
      : shared(memory), place(state_index(0, lane_id() % kTileSequences, channel - channel % kWarpChannels)) {
    if (threadIdx.x == 0) {
      barrier(0).init(1);
      barrier(1).init(1);
      publish_barriers();
    }
    __syncthreads();
    cluster_sync();
  }

  FUNC void send(const SRC_T (&values)[TILES]) {
    const u32 turn = round % 2;
    const u32 sequence = lane_id() % kTileSequences;
    const u32 channel_in_warp = lane_id() / kTileSequences;
    const u32 receiver = channel_in_warp;
    auto& outgoing = shared.outgoing[threadIdx.x / WARP];
    UNROLL
    for (int tile = 0; tile < TILES; ++tile) outgoing[tile][sequence][channel_in_warp] = values[tile];
    __syncwarp();
    UNROLL
    for (int tile = 0; tile < TILES; ++tile) {
      const float4 channels = load_shared_four(shared_address(outgoing[tile][sequence]));
      const u32 to = shared_address(&shared.states[turn][place + state_index(tile, 0, 0)]);
      if (receiver < CLUSTER) send_four(receiver, to, channels, barrier(turn));
    }
    // Bytes may land before they are expected, since the phase cannot end without this arrival.
    if (threadIdx.x == 0) barrier(turn).arrive_and_expect(sizeof(shared.states[0]));
    __syncwarp();
  }
  FUNC const SRC_T* receive() {
    barrier(round % 2).wait(round / 2 % 2);
    __syncwarp();
    return shared.states[round++ % 2];
  }
  // No block may end while a store from it or to it is under way.
  FUNC void finish() {
    receive();
    cluster_sync();
  }
};

#endif
