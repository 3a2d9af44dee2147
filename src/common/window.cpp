#include "common/window.hpp"

#include "common/arithmetic.hpp"

namespace anydnn::impl {

Window Window::make(const Tensor& src, const Tensor& dst, const Dims& kernel, const Dims& strides,
                    const Dims& dilations, const Dims& pad_left, const Dims& pad_right) {
  require(src.rank() >= 3 && src.rank() <= 5, "src {} has {} dimensions; it must have 3, 4 or 5", src.sizes(),
          src.rank());
  require(dst.rank() == src.rank() && dst.size(0) == src.size(0), "dst {} must have the rank and batch of src {}",
          dst.sizes(), src.sizes());
  const int spatial = src.rank() - 2;
  const auto check = [&](const Dims& values, const char* name, int64_t least) {
    require(std::ssize(values) == spatial, "{} has {} entries, but src {} has {} spatial dimensions", name,
            values.size(), src.sizes(), spatial);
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
    const WindowAxis axis{src.size(i + 2), dst.size(i + 2), kernel[i], strides[i], dilations[i] + 1, pad_left[i]};
    const int64_t padded = axis.in + axis.pad + pad_right[i];
    require(pad_right[i] >= -axis.stride,
            "padding_r is {} on spatial axis {}; it must not be below minus the stride, {}", pad_right[i], i,
            axis.stride);
    require(padded >= axis.extent(), "on spatial axis {} the window spans {}, but the padded input only {}", i,
            axis.extent(), padded);
    require(axis.in + axis.pad + std::max<int64_t>(pad_right[i], 0) <= kMaxInt32,
            "on spatial axis {} the padded input spans {}; the limit is 2^31 - 1", i, padded);
    const int64_t expected = (padded - axis.extent()) / axis.stride + 1;
    require(axis.out == expected, "dst {} has {} on spatial axis {}, but src {}, the window and the padding give {}",
            dst.sizes(), axis.out, i, src.sizes(), expected);
    taps *= axis.taps;
    require(taps <= kMaxInt32, "the kernel {} has more than 2^31 - 1 taps", kernel);
    window.axes[3 - spatial + i] = axis;
  }
  return window;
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
