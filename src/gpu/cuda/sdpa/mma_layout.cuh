// Lays out a block of sdpa_mma.cu: its warps and its shared memory. sdpa_mma.cpp mirrors the sizes, and defines these
// macros beside those of attention_source:
//
//   ROW_WARPS, KEY_WARPS  The warps form a grid. Those that share rows take different keys, and are joined at the end.
//   ROW_TILES             A warp has this many tiles of 16 rows.
//   WARP_KEYS             A warp takes this many keys in a step.
//   STAGES                There are this many buffers of K, and as many of V.
//   MIN_BLOCKS            An SM has registers for this many blocks.
//   SCALES_FIRST          The scores are scaled before the softmax, which otherwise folds in the positive scale.
//   HAS_WINDOW            A row may not see the first keys.
//   IN_CLUSTER            The blocks that split the keys are a cluster. Its inboxes start at INBOX_AT.
//   DST_VEC               A thread stores this many channels at once.
#pragma once
#include "gpu/cuda/sdpa/quads.cuh"

constexpr int THREADS = 32 * ROW_WARPS * KEY_WARPS;
constexpr int WARP_ROWS = 16 * ROW_TILES;
constexpr int TILE_ROWS = ROW_WARPS * WARP_ROWS;
constexpr int BLOCK_KEYS = KEY_WARPS * WARP_KEYS;

// A Panel is LINES rows or keys in shared memory. It consists of boxes of 64 channels, whose lines have 8 swizzled
// chunks of 16 bytes. The channels are padded with zeros to a multiple of 16.
template <int LINES, int CHANNELS>
struct Panel {
  static constexpr int STEPS = (CHANNELS + 15) / 16;
  static constexpr int BOXES = (CHANNELS + 63) / 64;
  static constexpr u32 BYTES = BOXES * LINES * 128;
  // Eight threads copy a line of a box.
  static constexpr int LINES_AT_ONCE = THREADS / 8;
  static constexpr int LINES_EACH = LINES / LINES_AT_ONCE;
  static_assert(LINES % LINES_AT_ONCE == 0);

  u32 address;

  FUNC static u32 copied_line(int i) { return threadIdx.x / 8 + i * LINES_AT_ONCE; }

  // Starts to copy this thread's chunks of copied_line(i), or fills them with zeros if the line does not exist.
  FUNC void copy_line(int i, const SRC_T* from, bool exists) const {
    const u32 chunk = threadIdx.x % 8;
    const u32 to = address + copied_line(0) * 128 + (chunk ^ copied_line(0) % 8) * 16 + i * LINES_AT_ONCE * 128;
    UNROLL
    for (int box = 0; box < BOXES; ++box) {
      const u32 channel = 64 * box + 8 * chunk;
      if (channel < 16 * STEPS) copy_async<16>(to + box * LINES * 128, from + channel, exists && channel < CHANNELS);
    }
  }

  // Returns the address of half `half` of the 16 channels from 16 * step on. The line is `own_line` + `more_lines`,
  // where the latter is a constant multiple of 8.
  FUNC u32 chunk_at(u32 own_line, int more_lines, int step, u32 half) const {
    const u32 place = own_line * 128 + (half ^ own_line % 8) * 16;
    return address + (place ^ step % 4 * 32) + (step / 4 * LINES + more_lines) * 128;
  }
};
using QueryPanel = Panel<TILE_ROWS, HEAD_SIZE>;
using KeyPanel = Panel<BLOCK_KEYS, HEAD_SIZE>;
using ValuePanel = Panel<BLOCK_KEYS, VALUE_SIZE>;

struct SharedMemory {
  static constexpr u32 KEYS_AT = QueryPanel::BYTES;
  static constexpr u32 VALUES_AT = KEYS_AT + STAGES * KeyPanel::BYTES;
  static constexpr u32 BIASES_AT = VALUES_AT + STAGES * ValuePanel::BYTES;

  char* bytes;

  FUNC QueryPanel queries() const { return {shared_address(bytes)}; }
  FUNC KeyPanel keys(u32 stage) const { return {shared_address(bytes) + KEYS_AT + stage * KeyPanel::BYTES}; }
  FUNC ValuePanel values(u32 stage) const { return {shared_address(bytes) + VALUES_AT + stage * ValuePanel::BYTES}; }
  // In a paged cache, a key's bias is 0, or -infinity if the table names no page for it.
  FUNC float* key_biases(u32 stage) const { return (float*)(bytes + BIASES_AT) + stage * BLOCK_KEYS; }

  // At the end, the same memory takes 16 rows of each warp: the sums of the channels, and then the row's peak and
  // total.
  static constexpr int RESULT_PITCH = 16 * ValuePanel::STEPS + 8;
  FUNC float* results(u32 warp, u32 row) const { return (float*)bytes + (16 * warp + row) * RESULT_PITCH; }
};

// A WarpPlace says where a warp's rows and keys start in the block's.
struct WarpPlace {
  u32 warp;
  FUNC u32 first_row() const { return warp / KEY_WARPS * WARP_ROWS; }
  FUNC u32 first_key() const { return warp % KEY_WARPS * WARP_KEYS; }
  // Returns this thread's row h in the warp's tile m.
  FUNC u32 row(int m, int h) const { return first_row() + 16 * m + 8 * h + lane_id() / 4; }
};
