#pragma once

struct Tile {
  u32 layer;
  u32 slice;  // With split-K, this is the slice of K.
  u32 row;
  u32 group;
  u32 column;  // The column counts within the group.
};
