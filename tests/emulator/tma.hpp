// What the emulator keeps in the 128 bytes of a CUtensorMap.
#pragma once

#include <array>
#include <cstdint>

namespace emulator {

struct TensorMap {
  uint64_t address;
  uint64_t reserved;                // The library clears a bit here, for the sake of NVIDIA's drivers.
  std::array<uint64_t, 5> strides;  // They are in bytes.
  std::array<uint32_t, 5> sizes;
  std::array<uint16_t, 5> box;  // For im2col, it is channels by pixels.
  std::array<int16_t, 3> lower_corner, upper_corner;
  std::array<uint8_t, 5> steps;
  uint8_t rank, element_bytes, swizzle_bytes;
  bool is_im2col, rounds_to_tf32;
};
static_assert(sizeof(TensorMap) <= 128);

}  // namespace emulator
