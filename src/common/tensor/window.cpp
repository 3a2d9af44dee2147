#include "common/tensor/window.hpp"

#include "common/util/arithmetic.hpp"

namespace anydnn::impl {

Window Window::make(const Side& in, const Side& out, const Dims& kernel, const Dims& strides, const Dims& dilations,
                    const Dims& pad_left, const Dims& pad_right) {
  const int spatial = static_cast<int>(in.sizes.size()) - 2;
  require(spatial >= 1 && spatial <= 3, "{} {} has {} dimensions; it must have 3, 4 or 5", in.name, in.sizes,
          in.sizes.size());
  require(out.sizes.size() == in.sizes.size() && out.sizes[0] == in.sizes[0],
          "{} {} must have the rank and batch of {} {}", out.name, out.sizes, in.name, in.sizes);
  const auto check = [&](const Dims& values, const char* name, int64_t least) {
    require(std::ssize(values) == spatial, "{} has {} entries, but {} {} has {} spatial dimensions", name,
            values.size(), in.name, in.sizes, spatial);
    for (const int64_t value : values) {
      require(value >= least && value <= kMaxInt32, "{} has the entry {}; each must be from {} to 2^31 - 1", name,
              value, least);
    }
  };
  check(kernel, "the kernel", 1);
  check(strides, "strides", 1);
  check(dilations, "the dilation", 0);
  check(pad_left, "padding_l", 0);
  check(pad_right, "padding_r", -kMaxInt32);

  Window window;
  int64_t taps = 1;
  for (int i = 0; i < spatial; ++i) {
    const WindowAxis axis{in.sizes[i + 2], out.sizes[i + 2], kernel[i], strides[i], dilations[i] + 1, pad_left[i]};
    const int64_t padded = axis.in + axis.pad + pad_right[i];
    require(pad_right[i] >= -axis.stride,
            "padding_r is {} on spatial axis {}; it must not be below minus the stride, {}", pad_right[i], i,
            axis.stride);
    const bool is_empty = axis.in == 0 && axis.out == 0;  // As in oneDNN, an empty image gives an empty result.
    require(is_empty || padded >= axis.extent(), "on spatial axis {} the window spans {}, but the padded input only {}",
            i, axis.extent(), padded);
    require(axis.in + axis.pad + std::max<int64_t>(pad_right[i], 0) <= kMaxInt32,
            "on spatial axis {} the padded input spans {}; the limit is 2^31 - 1", i, padded);
    const int64_t expected = (padded - axis.extent()) / axis.stride + 1;
    require(is_empty || axis.out == expected,
            "{} {} has {} on spatial axis {}, but {} {}, the window and the padding give {}", out.name, out.sizes,
            axis.out, i, in.name, in.sizes, expected);
    taps *= axis.taps;
    require(taps <= kMaxInt32, "the kernel {} has more than 2^31 - 1 taps", kernel);
    window.axes[3 - spatial + i] = axis;
  }
  return window;
}

void agree_on_stand_ins(Tensor& in, Tensor& out, const Dims& kernel, const Dims& strides, const Dims& dilations,
                        const Dims& pad_left, const Dims& pad_right) {
  // Layouts and algorithms are chosen for an image of about this size.
  constexpr int64_t kUsualPixels = 56;
  for (int d = 2; d < std::min(in.rank(), out.rank()); ++d) {
    require(in.axes[d].runtime_size == out.axes[d].runtime_size,
            "spatial axis {} must have a run-time size in both {} and {}, or in neither", d - 2, in, out);
    if (!in.axes[d].runtime_size) continue;
    const auto entry = [&](const Dims& values, int64_t least) {
      return d - 2 < std::ssize(values) ? std::clamp(values[d - 2], least, kMaxInt32) : least;
    };
    const int64_t extent = (entry(kernel, 1) - 1) * (entry(dilations, 0) + 1) + 1;
    const int64_t padding = entry(pad_left, 0) + entry(pad_right, -kMaxInt32);
    const int64_t size = std::clamp(extent - padding, kUsualPixels, kMaxInt32);
    in = in.with_stand_in(d, size);
    out = out.with_stand_in(d, std::max<int64_t>(size + padding - extent, 0) / entry(strides, 1) + 1);
  }
}

std::string to_string(const Window& window) {
  std::string text;
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& a = window[i];
    if (a == WindowAxis()) continue;
    text += fmt::format("{0}k{1}{2}s{1}{3}d{1}{4}p{1}{5}", text.empty() ? "" : "_", "dhw"[i], a.taps, a.stride,
                        a.step - 1, a.pad);
  }
  return text;
}

}  // namespace anydnn::impl
