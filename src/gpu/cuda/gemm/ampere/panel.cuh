// A panel is one K slice of an operand in shared memory. All threads copy it there, and each warp reads its part.
#pragma once
#include "gpu/cuda/ptx/mma.cuh"
#include "gpu/cuda/ptx/warp.cuh"

constexpr int THREADS = 32 * WARPS_M * WARPS_N;
constexpr u32 SLICE_BYTES = 64;
constexpr u32 SLICE = SLICE_BYTES / sizeof(SRC_T);
constexpr u32 CHUNK = 16 / sizeof(SRC_T);  // A chunk is 16 bytes.

struct Element {
  const SRC_T* tensor;
  index_t offset;
  bool exists;  // An element that does not exist counts as 0.
};

// Hides how a value was made, so that the compiler keeps it whole instead of merging its terms with others.
template <class Word>
FUNC Word invariant(Word x) {
  if constexpr (sizeof(Word) == 4) asm("" : "+r"(x));
  return x;
}
FUNC index_t sum_of_parts(uindex_t of_line, uindex_t of_k) { return invariant(of_line) + invariant(of_k); }

// In global memory the operand is K-major or MN_MAJOR, and comes in vectors of VEC elements.
template <u32 LINES, bool MN_MAJOR, int VEC>
struct Panel {
  static constexpr u32 BYTES = LINES * SLICE_BYTES;
  static constexpr u32 CHUNKS = MN_MAJOR ? LINES / CHUNK : 4;  // A row has this many chunks.

  // This many threads copy a row. Where a row is one k, a thread takes several chunks of few rows, since finding a k
  // may take divisions.
  static constexpr u32 FEWEST_ROW_THREADS = THREADS / SLICE > 8 ? THREADS / SLICE : 8;
  static constexpr u32 ROW_THREADS = CHUNKS < FEWEST_ROW_THREADS ? CHUNKS : FEWEST_ROW_THREADS;

  u32 base;

  // The chunks of a row are permuted, so that what a warp reads at once covers all banks.
  FUNC u32 address(u32 row, u32 chunk) const {
    const u32 mask = CHUNKS == 4 ? row / 2 % 4 : sizeof(SRC_T) == 2 ? row % 8 : row % 4 * 2;
    return base + (row * CHUNKS + (chunk ^ mask)) * 16;
  }

  // Starts the copies of the elements that find(line, k) names, from k = `first` on.
  template <class Find>
  FUNC void copy(u32 first, Find find) const {
    UNROLL
    for (u32 done = 0; done < BYTES / 16; done += THREADS) {
      if (BYTES / 16 % THREADS != 0 && done + threadIdx.x >= BYTES / 16) break;
      constexpr u32 OWN_CHUNKS = CHUNKS / ROW_THREADS;
      const u32 row = done / THREADS / OWN_CHUNKS * (THREADS / ROW_THREADS) + threadIdx.x / ROW_THREADS;
      const u32 chunk = done / THREADS % OWN_CHUNKS * ROW_THREADS + threadIdx.x % ROW_THREADS;
      Pack pack;
      UNROLL
      for (int i = 0; i < CHUNK; i += VEC) {
        const Element e = MN_MAJOR ? find(chunk * CHUNK + i, first + row) : find(row, first + chunk * CHUNK + i);
        if constexpr (VEC * sizeof(SRC_T) >= 4) {
          copy_async<VEC * sizeof(SRC_T)>(address(row, chunk) + i * sizeof(SRC_T), e.tensor + e.offset, e.exists);
        } else {
          pack.JOIN(as_, SRC_T)[i] = e.exists ? e.tensor[e.offset] : 0;  // This is too small for cp.async.
        }
      }
      if constexpr (VEC * sizeof(SRC_T) < 4) store_shared_chunk(address(row, chunk), pack.bytes16);
    }
  }

  // Reads 16 lines of one half of the slice, in the order of mma's fragments. For A the line changes first, and for B,
  // k.
  template <bool IS_B>
  FUNC void read(u32 (&x)[4], u32 first, int half) const {
    const u32 lane = lane_id();
    const auto line = [&](u32 quarter) { return first + 8 * (IS_B ? quarter / 2 : quarter % 2); };
    const auto chunk = [&](u32 quarter) { return 2 * half + (IS_B ? quarter % 2 : quarter / 2); };
    if constexpr (!MN_MAJOR) {
      load_matrices(x, address(line(lane / 8) + lane % 8, chunk(lane / 8)));
    } else if constexpr (sizeof(SRC_T) == 2) {
      load_transposed_matrices(x, address(8 * chunk(lane / 8) + lane % 8, line(lane / 8) / 8));
    } else {
      UNROLL
      for (int i = 0; i < 4; ++i)
        x[i] = load_shared_word(address(4 * chunk(i) + lane % 4, line(i) / 4 + lane / 16) + lane / 4 % 4 * 4);
    }
    round_operands(x);
  }
};
