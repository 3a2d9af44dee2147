#pragma once

struct Tile {
  u32 layer;
  u32 slice;  // of the depth
  u32 row;
  u32 group;
  u32 column;  // within the group
};
