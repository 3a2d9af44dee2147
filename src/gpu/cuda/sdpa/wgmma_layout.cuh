// Lays out the shared memory of sdpa_wgmma.cu. wgmma_tiling.cpp mirrors the sizes. These are the kernel's macros:
//
//   HEAD_SIZE, VALUE_SIZE  These count channels. TMA pads them with zeros, and clips the result.
//   WARPGROUPS             This many warpgroups take 64 rows of a tile each.
//   BLOCK_KEYS             A step takes this many keys,
//   NARROW_KEYS            or, if it is the last and they suffice, this many. With 0 there is no such step.
//   STAGES, QUERY_STAGES   There are this many buffers of K and of V, and this many of Q.
//   OUTPUT_BOXES           Each warp stages this many boxes of its result at once.
//   IS_CAUSAL              Query q sees only keys before q + sizes.reach,
//   HAS_WINDOW             and of those only the last sizes.window.
//   HAS_LOG_SUM_EXP
#pragma once
#include "gpu/cuda/ptx/tma.cuh"
#include "gpu/cuda/ptx/wgmma_chained.cuh"
#include "gpu/cuda/sdpa/quads.cuh"

constexpr int TILE_ROWS = 64 * WARPGROUPS;
// A box has 64 channels, in lines of 128 bytes.
constexpr int HEAD_BOXES = (HEAD_SIZE + 63) / 64;
constexpr int VALUE_BOXES = (VALUE_SIZE + 63) / 64;
constexpr u32 OUTPUT_BOX_BYTES = 16 * 128;

constexpr u32 QUERY_BYTES = HEAD_BOXES * TILE_ROWS * 128;
constexpr u32 KEY_BYTES = HEAD_BOXES * BLOCK_KEYS * 128;
constexpr u32 VALUE_BYTES = VALUE_BOXES * BLOCK_KEYS * 128;
// These are more than QUERY_STAGES, since a tile is read again when its result is stored.
constexpr u32 TILE_SLOTS = 8;

constexpr u32 KEYS_AT = QUERY_STAGES * QUERY_BYTES;
constexpr u32 VALUES_AT = KEYS_AT + STAGES * KEY_BYTES;
constexpr u32 OUTPUT_AT = VALUES_AT + STAGES * VALUE_BYTES;
constexpr u32 TILES_AT = OUTPUT_AT + 4 * WARPGROUPS * OUTPUT_BOXES * OUTPUT_BOX_BYTES;
constexpr u32 BARRIERS_AT = TILES_AT + TILE_SLOTS * 16;

extern __shared__ __align__(1024) char shared_bytes[];
FUNC u32 shared_at(u32 offset) { return shared_address(shared_bytes) + offset; }

// The coordinates of these are the channel, the token, the head and the batch.
struct Maps {
  TensorMap queries, keys, values, dst;
};

// A Ring is a position in a ring of buffers. A producer fills them, and every consumer warp releases them.
template <u32 AT, int BOXES, int BOX_LINES, u32 SIZE, u32 FIRST_BARRIER>
struct Ring {
  static constexpr u32 BYTES = BOXES * BOX_LINES * 128;
  u32 stage = 0;
  u32 phase = 0;

  FUNC u32 buffer() const { return shared_at(AT + stage * BYTES); }
  FUNC Barrier full() const { return {shared_at(BARRIERS_AT + 16 * (FIRST_BARRIER + stage))}; }
  FUNC Barrier empty() const { return {full().address + 8}; }
  FUNC void wait_until_full() const { full().wait(phase); }
  FUNC void wait_until_empty() const { empty().wait(phase ^ 1); }

  FUNC void init_barriers() {
    for (stage = 0; stage < SIZE; ++stage) full().init(1), empty().init(4 * WARPGROUPS);
  }
  FUNC void advance() {
    if (++stage < SIZE) return;
    stage = 0;
    phase ^= 1;
  }
  // Fills the buffer, which must be empty, with the lines from `token` on.
  FUNC void fill(const TensorMap& map, int token, int head, int batch) {
    full().arrive_and_expect(BYTES);
    UNROLL
    for (int box = 0; box < BOXES; ++box)
      load_box(ToShared{buffer() + box * BOX_LINES * 128, full()}, map, 64 * box, token, head, batch);
    advance();
  }
  FUNC void release() {
    if (elect_one()) empty().arrive();
    advance();
  }
};
using QueryRing = Ring<0, HEAD_BOXES, TILE_ROWS, QUERY_STAGES, 0>;
using KeyRing = Ring<KEYS_AT, HEAD_BOXES, BLOCK_KEYS, STAGES, QUERY_STAGES>;
using ValueRing = Ring<VALUES_AT, VALUE_BOXES, BLOCK_KEYS, STAGES, QUERY_STAGES + STAGES>;
