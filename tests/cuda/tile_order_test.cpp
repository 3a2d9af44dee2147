// The mapping of blocks to tiles, which the kernels share with this test.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace {

using u32 = uint32_t;
using u64 = uint64_t;
#define FUNC inline
#include "gpu/cuda/gemm/tile_order.h"

// How often each tile is taken, where workers stop at their first number past the end.
std::vector<int> visits(const TileOrder& order, u32 workers) {
  std::vector<int> counts(order.count);
  for (u32 worker = 0; worker < workers; ++worker) {
    for (u32 round = 0;; ++round) {
      const u32 number = tile_number(worker, workers, round, order.stripe < order.down);
      if (number >= order.count) break;
      const TileIndex tile = order.at(number);
      if (tile.layer >= order.count / order.down / order.across || tile.row >= order.down ||
          tile.column >= order.across)
        return {};
      ++counts[(tile.layer * order.down + tile.row) * order.across + tile.column];
    }
  }
  return counts;
}

TEST(TileOrder, CoversEveryTileExactlyOnce) {
  for (u32 shape = 0; shape < 4 * 9 * 9; ++shape) {
    const u32 layers = shape / 81 + 1, down = shape / 9 % 9 + 1, across = shape % 9 + 1;
    for (u32 band = 1; band <= across; ++band) {
      for (u32 stripe = 0; stripe <= 10; ++stripe) {
        const TileOrder order = TileOrder::of(layers, down, across, band, stripe);
        for (const u32 workers : {1U, 6U, order.count}) {
          ASSERT_EQ(visits(order, workers), std::vector<int>(order.count, 1))
              << layers << "x" << down << "x" << across << ", band " << band << ", stripe " << stripe << ", " << workers
              << " workers";
        }
      }
    }
  }
}

// The first tiles, each as the digits of its layer, row and column.
std::vector<u32> start_of(const TileOrder& order) {
  std::vector<u32> tiles(8);
  std::generate(tiles.begin(), tiles.end(), [&, number = 0U]() mutable {
    const TileIndex tile = order.at(number++);
    return 100 * tile.layer + 10 * tile.row + tile.column;
  });
  return tiles;
}

TEST(TileOrder, WalksRowsColumnsBandsAndStripes) {
  EXPECT_EQ(start_of(TileOrder::of(2, 2, 3, 3, 0)), (std::vector<u32>{0, 1, 2, 10, 11, 12, 100, 101}));
  EXPECT_EQ(start_of(TileOrder::of(2, 2, 3, 1, 0)), (std::vector<u32>{0, 10, 1, 11, 2, 12, 100, 110}));
  EXPECT_EQ(start_of(TileOrder::of(2, 2, 3, 2, 0)), (std::vector<u32>{0, 1, 10, 11, 2, 12, 100, 101}));
  EXPECT_EQ(start_of(TileOrder::of(2, 2, 3, 3, 1)), (std::vector<u32>{0, 1, 2, 100, 101, 102, 10, 11}));
}

}  // namespace
