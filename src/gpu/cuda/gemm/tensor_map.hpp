// Describes tensors to Hopper's TMA. A map holds the address, so it is encoded for each launch.
#pragma once

#include <array>
#include <optional>

#include "common/core/device.hpp"
#include "common/core/implementation.hpp"
#include "common/tensor/window.hpp"
#include "gpu/cuda/runtime/driver.hpp"

namespace anydnn::impl::cuda {

// Tells whether TMA can read the tensor. It must be plain, with the channels inside and every other stride a multiple
// of 16 bytes.
bool suits_tma(const Tensor& tensor, int channel_axis);

// Returns how many of the window's axes an im2col map needs.
int spatial_rank(const Window& window);
std::optional<Decline> check_for_im2col(const Window& window);

class TensorMapper {
 public:
  struct Dimension {
    int64_t size;
    int64_t stride;  // The stride is in elements.
    int box;
  };
  // Maps boxes of three dimensions, innermost first. The first has stride 1, and its box is 32, 64 or 128 bytes,
  // swizzled.
  static TensorMapper boxes(DataType type, const std::array<Dimension, 3>& dimensions);
  // Maps a {batch, heads, tokens, channels} tensor that suits TMA. A box is `tokens` lines of 128 bytes of one head,
  // and its coordinates are the channel, the token, the head and the batch.
  static TensorMapper heads(const Tensor& tensor, int tokens);
  // Maps the windows of `pixels` outputs of an {N, C, D, H, W} tensor, `channels` at a time.
  static TensorMapper windows(const Tensor& image, const Window& window, int channels, int pixels);

  // Returns the map for an operand of wgmma, which rounds f32 to tf32 as it is loaded.
  TensorMapper for_multiplying() const;
  // The device's context must be current.
  CUtensorMap encode(Buffer buffer) const;

 private:
  TensorMapper(DataType type, int inner_box);
  void add_dimension(int64_t size, int64_t stride);

  CUtensorMapDataType type_;
  CUtensorMapSwizzle swizzle_;
  int64_t element_bytes_;
  bool is_im2col_ = false;
  unsigned rank_ = 0;
  std::array<cuuint64_t, 5> sizes_{};
  std::array<cuuint64_t, 5> strides_{};  // The strides are in bytes.
  std::array<cuuint32_t, 5> box_{};      // For im2col, the box is channels by pixels.
  std::array<cuuint32_t, 5> steps_{1, 1, 1, 1, 1};
  std::array<int, 3> lower_{};
  std::array<int, 3> upper_{};
  uint64_t span_bytes_ = 0;
};

// Drivers up to CUDA 13.1 set a bit that is not safe for tensors under 128 KiB. This clears it, as CUTLASS does.
void repair_if_small(CUtensorMap& map, uint64_t tensor_bytes);

}  // namespace anydnn::impl::cuda
