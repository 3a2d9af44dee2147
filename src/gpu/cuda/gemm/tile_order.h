// The order in which blocks take the tiles of a result. It is plain C++, so that the host's tests can walk it. Its
// includer defines FUNC and u32.
#pragma once

struct TileIndex {
  u32 layer, row, column;
};

// The result has `layers` layers (matrices of a batch, phases or slices of K) of `down` x `across` tiles.
//
// Within a layer, `band` columns are walked together from top to bottom: all of them is row order, 1 is column order,
// and a few keep their part of B in the L2 cache. Layers follow one another, or with a `stripe` take turns after that
// many rows, so that they can share those rows of A.
struct TileOrder {
  u32 layers, down, across;
  u32 band;
  u32 stripe;

  FUNC u32 count() const { return layers * down * across; }

  FUNC TileIndex at(u32 number) const {
    TileIndex index{0, 0, 0};
    u32 height = down;
    if (stripe > 0) {
      index.row = number / (layers * stripe * across) * stripe;
      number %= layers * stripe * across;
      height = down - index.row < stripe ? down - index.row : stripe;
    }
    if (layers > 1) {
      index.layer = number / (height * across);
      number %= height * across;
    }
    u32 width = band;
    if (band < across) {
      index.column = number / (height * band) * band;
      number %= height * band;
      if (across % band != 0 && across - index.column < band) width = across % band;
    }
    return {index.layer, index.row + number / width, index.column + number % width};
  }
};

// Returns the tile that a persistent worker takes in a wave. Reversing every other wave evens out tiles whose costs
// fall.
FUNC u32 tile_number(u32 worker, u32 workers, u32 wave, bool to_and_fro) {
  return wave * workers + (to_and_fro && wave % 2 == 1 ? workers - 1 - worker : worker);
}
