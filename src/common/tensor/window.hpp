// The geometry that convolution and pooling share. Problems of fewer dimensions get leading axes of size 1, so that
// every implementation sees tensors as N, C, D, H, W.
#pragma once

#include <array>
#include <string>

#include "common/tensor/tensor.hpp"

namespace anydnn::impl {

// Output o reads the inputs o * stride - pad + t * step, for t below `taps`.
struct WindowAxis {
  int64_t in = 1;
  int64_t out = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t step = 1;  // This is the API's dilation plus 1.
  int64_t pad = 0;

  int64_t extent() const { return (taps - 1) * step + 1; }
  bool operator==(const WindowAxis&) const = default;
};

struct Window {
  std::array<WindowAxis, 3> axes;  // The axes are d, H, W.

  // A tensor as the user knows it.
  struct Side {
    const char* name;
    Dims sizes;
  };
  // Validates the geometry against the tensor that the windows lie in, and the one that has a value for each.
  static Window make(const Side& in, const Side& out, const Dims& kernel, const Dims& strides, const Dims& dilations,
                     const Dims& pad_left, const Dims& pad_right);

  const WindowAxis& operator[](int axis) const { return axes[axis]; }
  int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  int64_t in_pixels() const { return axes[0].in * axes[1].in * axes[2].in; }
  int64_t out_pixels() const { return axes[0].out * axes[1].out * axes[2].out; }
  bool operator==(const Window&) const = default;
};

// Gives the run-time image sizes of both tensors stand-ins that Window::make accepts. It ignores a malformed geometry,
// which Window::make reports.
void agree_on_stand_ins(Tensor& in, Tensor& out, const Dims& kernel, const Dims& strides, const Dims& dilations,
                        const Dims& pad_left, const Dims& pad_right);

// Views {N, C, spatial...} as {N, C, D, H, W}.
inline Tensor as_ncdhw(const Tensor& tensor) { return tensor.with_implied_axes(2, 5 - tensor.rank()); }

// Returns the window in benchdnn's notation: "kh3sh2dh0ph1_kw3sw2dw0pw1".
std::string to_string(const Window& window);

}  // namespace anydnn::impl
