// The descriptors of conv, deconv, ip and pool, such as "mb2ic64ih56oc64kh3ph1".
#pragma once

#include <array>
#include <optional>

#include "cli/options.hpp"

namespace bench {

struct Geometry {
  struct Axis {
    int64_t in = 1, out = 1, taps = 1, stride = 1, dilation = 0, pad = 0;

    int64_t extent() const { return (taps - 1) * (dilation + 1) + 1; }
    int64_t pad_right() const { return (out - 1) * stride + extent() - in - pad; }
  };

  int64_t mb = 2, groups = 1, ic = 0, oc = 0;
  bool has_groups = false;
  bool is_transposed = false;
  int spatial = 0;
  std::array<Axis, 3> axes;  // D, H, W; the last `spatial` of them are in use

  // `leading`, followed by one field of each axis in use.
  Dims dims(Dims leading, int64_t Axis::*field) const;
  Dims pads_right() const;
  int64_t volume(int64_t Axis::*field) const { return axes[0].*field * axes[1].*field * axes[2].*field; }

  // That of backward data: in and out change places, as do ic and oc.
  Geometry transposed() const;

  // The pixel of the image under a tap of an output pixel, or -1 in the padding. All are counted row-major.
  int64_t input_pixel(int64_t output, int64_t tap) const;

  // The outputs whose windows cover a pixel of the image, each with the tap that lies over it.
  struct Reader {
    int64_t output, tap;
  };
  std::vector<Reader> readers_of(int64_t pixel) const;
};

enum class GeometryKind { conv, deconv, ip, pool };
// For a deconvolution: the convolution that leads from its dst to its src.
Geometry parse_geometry(const Case& problem, GeometryKind kind);

// The descriptor of a primitive without a window: an image's keys, and a few of its own.
class ImageDescriptor {
 public:
  explicit ImageDescriptor(Case problem);
  // Takes a key out of the descriptor, and returns its text.
  std::optional<std::string> take(const std::string& key);
  // Returns {mb, ic, spatial...}, once the other keys are taken.
  Dims dims() const;

 private:
  Case rest_;
};

}  // namespace bench
