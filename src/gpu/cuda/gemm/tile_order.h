// The order in which blocks take the tiles of a result. It is plain C++: the host makes a TileOrder and passes it to
// the kernel. Its includer defines FUNC, u32 and u64.
#pragma once

// This is the Divisor of sizes.h in 32 bits, which is all that tiles need. It is exact for numbers below 2^31.
struct TileDivisor {
  u32 value, multiplier, shift;

  FUNC static TileDivisor of(u32 value) {
    u32 shift = 0;
    while (u64{1} << shift < value) ++shift;
    return {value, static_cast<u32>((((u64{1} << shift) - value) << 32) / value + 1), shift};
  }
  FUNC u32 quotient(u32 number) const { return (static_cast<u32>(u64{number} * multiplier >> 32) + number) >> shift; }
  // Returns the quotient, and leaves the remainder.
  FUNC u32 take_quotient(u32& number) const {
    const u32 result = quotient(number);
    number -= result * value;
    return result;
  }
};

struct TileIndex {
  u32 layer, row, column;
};

// The result has `layers` layers (matrices of a batch, phases or slices of K) of `down` x `across` tiles.
//
// Within a layer, `band` columns are walked together from top to bottom: all of them is row order, 1 is column order,
// and a few keep their part of B in the L2 cache. Layers follow one another, or with a `stripe` take turns after that
// many rows, so that they can share those rows of A.
struct TileOrder {
  // These count the tiles of one stripe in a layer, and in a band.
  struct Stripe {
    TileDivisor layer_tiles, band_tiles;
  };

  u32 count, down, across, stripe;
  TileDivisor stripe_tiles, band, last_band;
  Stripe whole_stripe, last_stripe;

  FUNC static TileOrder of(u32 layers, u32 down, u32 across, u32 band, u32 stripe) {
    if (stripe == 0 || stripe > down) stripe = down;
    const auto stripe_of = [&](u32 rows) {
      return Stripe{TileDivisor::of(rows * across), TileDivisor::of(rows * band)};
    };
    return {.count = layers * down * across,
            .down = down,
            .across = across,
            .stripe = stripe,
            .stripe_tiles = TileDivisor::of(layers * stripe * across),
            .band = TileDivisor::of(band),
            .last_band = TileDivisor::of((across - 1) % band + 1),
            .whole_stripe = stripe_of(stripe),
            .last_stripe = stripe_of((down - 1) % stripe + 1)};
  }

  // A kernel that knows that it has one layer, or no stripes, saves a division by saying so.
  FUNC TileIndex at(u32 number, bool has_layers = true, bool has_stripes = true) const {
    const u32 row = has_stripes ? stripe_tiles.take_quotient(number) * stripe : 0;
    const Stripe own = has_stripes && row + stripe < down ? whole_stripe : last_stripe;
    const u32 layer = has_layers ? own.layer_tiles.take_quotient(number) : 0;
    const u32 column = own.band_tiles.take_quotient(number) * band.value;
    const TileDivisor width = column + band.value < across ? band : last_band;
    const u32 row_in_band = width.take_quotient(number);
    return {layer, row + row_in_band, column + number};
  }
};

// These are the sizes that the scheduler and the main loops read.
struct Extent {
  u32 rows, columns;        // The columns are those of one group.
  u32 size_k;               // In a convolution it counts one tap's channels.
  TileDivisor k_blocks;     // size_k makes this many K blocks.
  TileDivisor group_tiles;  // A group's columns make this many tiles.
  TileOrder order;
};

// Returns the tile that a persistent worker takes in a wave. Reversing every other wave evens out tiles whose costs
// fall.
FUNC u32 tile_number(u32 worker, u32 workers, u32 wave, bool to_and_fro) {
  return wave * workers + (to_and_fro && wave % 2 == 1 ? workers - 1 - worker : worker);
}
