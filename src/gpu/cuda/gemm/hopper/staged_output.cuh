// Stores results, or the partial sums of a parallel split, in whole lines by way of shared memory. Each warp works
// alone, on pieces of 16 rows of 64 or 128 bytes. Where dst is a matrix TMA stores them (TMA_STORE), and
// otherwise the lanes do.
//
// With TILE_OPERAND (a residual, say) there is a buffer for every piece. The operand is loaded into them during the
// main loop, and the results replace it.
#pragma once
#include "gpu/cuda/gemm/hopper/tile_epilogue.cuh"
#include "gpu/cuda/ptx/tma.cuh"

struct StagedOutput {
  static constexpr int PLANES = IS_PARALLEL ? ACCUMULATOR_SETS : OUTPUTS;
  static constexpr int BUFFERS = PIECES / PLANES;  // Each plane has this many.
  static constexpr int PIECE_COLUMNS = PIECE_ROW_BYTES / STORED_BYTES;
  static constexpr int PIECES_ACROSS = TILE_N / PIECE_COLUMNS;
  static constexpr int CHUNKS = PIECE_ROW_BYTES / 16;  // A row has this many.
  static constexpr int CHUNK_COLUMNS = 16 / STORED_BYTES;
  static_assert(TILE_OPERAND ? BUFFERS == SLABS * PIECES_ACROSS : SLABS * PIECES_ACROSS % BUFFERS == 0);

  SharedMemory shared;
  ConsumerWarp consumer;
  // The outputs come first, then the tile operand. Their dimensions are columns, groups or layers, and rows.
  const TensorMap* maps;
  u64 policy;
  u32 parity = 0;  // This is the phase of the warp's reduce barrier.

  FUNC u32 buffer(int slab, int across) const {
    return shared.exchange() +
           (consumer.warp * PIECES + (slab * PIECES_ACROSS + across) % BUFFERS * PLANES) * PIECE_BYTES;
  }
  // Applies TMA's swizzle: 16-byte chunks are permuted by the number of the 128 bytes that they lie in.
  FUNC static u32 swizzled(u32 piece, u32 row, u32 byte) {
    return piece + row * PIECE_ROW_BYTES + (byte ^ row * PIECE_ROW_BYTES / 128 % CHUNKS * 16);
  }

  // Calls visit(i, address, at, exists) for each of the 16-byte chunks of a piece that this lane moves.
  template <class Visit>
  FUNC void for_each_chunk(const TileEpilogue& epilogue, int slab, int across, Visit visit) const {
    UNROLL
    for (int i = 0; i < CHUNKS / 2; ++i) {
      const u32 row = lane_id() / CHUNKS + i * 32 / CHUNKS;
      const u32 chunk = lane_id() % CHUNKS;
      Position at;
      const bool exists =
          epilogue.locate(consumer.row(slab) + row, across * PIECE_COLUMNS + chunk * CHUNK_COLUMNS, CHUNK_COLUMNS, at);
      visit(i, swizzled(buffer(slab, across), row, 16 * chunk), at, exists);
    }
  }

  FUNC void begin(const TileEpilogue& epilogue) const {
    if (!TILE_OPERAND || (TMA_STORE && !elect_one())) return;
    const Tile tile = epilogue.tile;
    const Barrier reduce_barrier = shared.reduce_barrier(consumer.warp);
    if (TMA_STORE) wait_for_stores<0>(), reduce_barrier.arrive_and_expect(PIECES * PIECE_BYTES);
    UNROLL
    for (int piece = 0; piece < PIECES; ++piece) {
      const int slab = piece / PIECES_ACROSS;
      const int across = piece % PIECES_ACROSS;
      if constexpr (TMA_STORE) {
        load_box(ToShared{buffer(slab, across), reduce_barrier}, maps[OUTPUTS], tile.column + across * PIECE_COLUMNS,
                 tile.group + tile.layer, tile.row + consumer.row(slab));
      } else {
        for_each_chunk(epilogue, slab, across, [&](int, u32 to, Position at, bool) {
          copy_async<16>(to, held_address(&epilogue.results.epilogue, COLUMN_OPERANDS, at), true);
        });
      }
    }
    if (!TMA_STORE) copy_async_commit();
  }

  // Finishes the 16 x 16 results from column 16 * block on, and puts them in their piece.
  FUNC void stage(const TileEpilogue& epilogue, const Accumulator* accumulators, int slab, int block, u32 piece) const {
    const u32 lane = lane_id();
    const u32 byte = 16 * block % PIECE_COLUMNS * STORED_BYTES;
    const u32 matrix_row = swizzled(piece, lane % 16, byte + lane / 16 * 16);
    u32 words[PLANES][4];
    if (TILE_OPERAND && STORED_BYTES == 2) load_matrices(words[0], matrix_row);
    UNROLL
    for (int j = 0; j < 2; ++j) {
      TileEpilogue::Held held = epilogue.held_for(2 * block + j);
      float* own = held.values[COLUMN_OPERANDS];
      UNROLL
      for (int h = 0; h < 2; ++h) {
        Pair pair;
        pair.take(accumulators, 2 * block + j, h);
        const u32 row = lane / 4 + 8 * h;
        const u32 column = 8 * j + 2 * (lane % 4);
#if STORED_BYTES == 2
        if (TILE_OPERAND)
          own[0] = WIDEN(OUT0_T, words[0][2 * j + h] & 0xffff), own[1] = WIDEN(OUT0_T, words[0][2 * j + h] >> 16);
        epilogue.apply(pair, consumer.row(slab) + row, 16 * block + column, held);
        UNROLL
        for (int n = 0; n < PLANES; ++n)
          words[n][2 * j + h] = JOIN(pack_, OUT0_T)<RELU_IN_PACK>(pair.at(n, 0), pair.at(n, 1));
#elif STORED_BYTES == 1
        const u32 place = swizzled(piece, row, byte + column);
        if (TILE_OPERAND) {
          const u32 bytes = load_shared_half(place);
          own[0] = TILE_OPERAND_T(bytes), own[1] = TILE_OPERAND_T(bytes >> 8);
        }
        epilogue.apply(pair, consumer.row(slab) + row, 16 * block + column, held);
        UNROLL
        for (int n = 0; n < PLANES; ++n)
          store_shared_half(place + n * PIECE_BYTES, JOIN(pack_, OUT0_T)(pair.at(n, 0), pair.at(n, 1)));
#else
        const u32 place = swizzled(piece, row, byte + 4 * column);
        if (TILE_OPERAND) {
          const float2 values = load_shared_pair(place);
          own[0] = values.x, own[1] = values.y;
        }
        if (!IS_PARALLEL) epilogue.apply(pair, consumer.row(slab) + row, 16 * block + column, held);
        UNROLL
        for (int n = 0; n < PLANES; ++n) store_shared_pair(place + n * PIECE_BYTES, pair.at(n, 0), pair.at(n, 1));
#endif
      }
    }
    UNROLL
    for (int n = 0; n < PLANES && STORED_BYTES == 2; ++n) store_matrices(matrix_row + n * PIECE_BYTES, words[n]);
  }

  FUNC void store_by_tma(const TileEpilogue& epilogue, int slab, int across) const {
    const Tile tile = epilogue.tile;
    const bool has_chunks =
        !RAGGED_END || tile.column + across * PIECE_COLUMNS + CHUNK_COLUMNS <= epilogue.extent.columns;
    UNROLL
    for (int n = 0; n < PLANES && has_chunks; ++n)
      store_box(maps[n], policy, buffer(slab, across) + n * PIECE_BYTES, tile.column + across * PIECE_COLUMNS,
                tile.group + tile.layer, tile.row + consumer.row(slab));
    commit_stores();
  }

  // Stores the columns that follow the last whole chunk of a row, if they lie in this piece.
  FUNC void store_ragged_end(const TileEpilogue& epilogue, int slab, int across) const {
    const Sizes& sizes = epilogue.results.epilogue.sizes;
    const u32 whole = epilogue.extent.columns / CHUNK_COLUMNS * CHUNK_COLUMNS;
    const u32 first = whole - epilogue.tile.column - across * PIECE_COLUMNS;
    if (first >= PIECE_COLUMNS) return;
    NO_UNROLL
    for (u32 n = lane_id(); n < 16 * CHUNK_COLUMNS; n += 32) {
      const u32 row = n / CHUNK_COLUMNS;
      const u32 column = first + n % CHUNK_COLUMNS;
      const u32 byte = column * STORED_BYTES;
      const Pack value{{load_shared_word(swizzled(buffer(slab, across), row, byte / 4 * 4)) >> byte % 4 * 8}};
      if (Position at; epilogue.locate(consumer.row(slab) + row, across * PIECE_COLUMNS + column, 1, at))
        store_pack(epilogue.results.out0 + out0_offset(at), value, STORED_BYTES);
    }
  }

  FUNC void store_by_lanes(const TileEpilogue& epilogue, int slab, int across) const {
    const Results& r = epilogue.results;
    const Sizes& sizes = r.epilogue.sizes;
    UNROLL
    for (int n = 0; n < PLANES; ++n) {
      float4 chunks[CHUNKS / 2];
      for_each_chunk(epilogue, slab, across,
                     [&](int i, u32 from, Position, bool) { chunks[i] = load_shared_four(from + n * PIECE_BYTES); });
      for_each_chunk(epilogue, slab, across, [&](int i, u32, Position at, bool exists) {
        OUT0_T* result = n == 0   ? r.out0 + out0_offset(at)
                         : n == 1 ? (OUT0_T*)r.out1 + out1_offset(at)
                                  : (OUT0_T*)r.out2 + out2_offset(at);
        if (exists)
          store_global_four(IS_PARALLEL ? partial_at(&r, at, epilogue.tile.slice, n) : (void*)result, chunks[i],
                            policy);
      });
    }
  }

  // Where the rows of dst are not made of aligned chunks, the lanes take neighbouring words of STORE_BYTES instead.
  // A warp's store then still fills whole sectors, unlike one straight from the accumulators.
  FUNC void store_words_by_lanes(const TileEpilogue& epilogue, int slab, int across) const {
    constexpr int WORDS = PIECE_ROW_BYTES / STORE_BYTES;  // A row has this many.
    constexpr int WORD_COLUMNS = STORE_BYTES / STORED_BYTES;
    const Sizes& sizes = epilogue.results.epilogue.sizes;
#pragma unroll 8
    for (u32 n = lane_id(); n < 16 * WORDS; n += 32) {
      const u32 from = swizzled(buffer(slab, across), n / WORDS, n % WORDS * STORE_BYTES);
      const Pack word{{STORE_BYTES == 2 ? load_shared_half(from) : load_shared_word(from)}};
      if (Position at; epilogue.locate(consumer.row(slab) + n / WORDS,
                                       across * PIECE_COLUMNS + n % WORDS * WORD_COLUMNS, WORD_COLUMNS, at))
        store_pack(epilogue.results.out0 + out0_offset(at), word, STORE_BYTES);
    }
  }

  FUNC void finish(const TileEpilogue& epilogue, Accumulators& accumulators) {
    if (TILE_OPERAND) TMA_STORE ? shared.reduce_barrier(consumer.warp).wait(parity) : copy_async_wait<0>();
    parity ^= 1;
    epilogue.fill_table();
    UNROLL
    for (int slab = 0; slab < SLABS; ++slab) {
      UNROLL
      for (int across = 0; across < PIECES_ACROSS; ++across) {
        if (TMA_STORE && !TILE_OPERAND) wait_for_stores<BUFFERS - 1>();
        __syncwarp();
        UNROLL
        for (int b = 0; b < PIECE_COLUMNS / 16; ++b)
          stage(epilogue, accumulators[slab], slab, across * PIECE_COLUMNS / 16 + b, buffer(slab, across));
        if (TMA_STORE) publish_to_tma();
        __syncwarp();
        if constexpr (STORE_BYTES < 16) {
          store_words_by_lanes(epilogue, slab, across);
        } else if constexpr (!TMA_STORE) {
          store_by_lanes(epilogue, slab, across);
        } else if (elect_one()) {
          store_by_tma(epilogue, slab, across);
        }
        if constexpr (RAGGED_END) store_ragged_end(epilogue, slab, across);
      }
    }
  }
};
