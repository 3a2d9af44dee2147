#include "gpu/cuda/stem.hpp"

#include "gpu/common/conv_source.hpp"

namespace anydnn::impl::cuda {
namespace {

constexpr int kThreads = 256;

// A thread takes a whole small pixel, whose places are then constants, or else 16 bytes of it.
int64_t threads_per_pixel(int64_t elements, DataType type) {
  return elements <= 32 ? 1 : elements * size_of(type) / kVectorBytes;
}

}  // namespace

bool Stem::applies_to(const ConvProblem& p) {
  const Window& w = p.window;
  const auto suits = [](const WindowAxis& a) { return a.step == 1 && a.stride <= a.taps && a.taps <= 32; };
  // The kernel counts its threads in 32 bits, and has at most two for each pixel of the padded image.
  const auto padded = [](const WindowAxis& a) { return static_cast<double>(a.out * a.stride + a.taps); };
  const double pixels = static_cast<double>(p.batch()) * padded(w[1]) * padded(w[2]);
  return p.groups() == 1 && p.group_ic() * size_of(p.src.type) < 32 && w.taps() > 1 && w[0] == WindowAxis() &&
         suits(w[1]) && suits(w[2]) && 2 * pixels < kMaxInt32;
}

Stem::Stem(const ConvProblem& p, const DeviceInfo& device) : packed_(p) {
  const WindowAxis& h = p.window[1];
  const WindowAxis& w = p.window[2];
  const DataType type = p.src.type;
  pixel_ = round_up(h.stride * w.stride * p.group_ic(), kVectorBytes / size_of(type));
  taps_h_ = div_up(h.taps, h.stride);
  taps_w_ = div_up(w.taps, w.stride);
  height_ = h.out + taps_h_ - 1;
  width_ = w.out + taps_w_ - 1;

  const int64_t channels = taps_w_ * pixel_;
  packed_.window.axes[1] = {.in = height_, .out = h.out, .taps = taps_h_};
  packed_.window.axes[2] = {.in = w.out, .out = w.out};
  packed_.src = Tensor::strided({p.batch(), channels, 1, height_, w.out}, type,
                                {height_ * width_ * pixel_, 1, 0, width_ * pixel_, pixel_});
  packed_.weights =
      Tensor::undecided({1, p.group_oc(), channels, 1, taps_h_, 1}, type).laid_out(weights_channels_last_order());
  src_ = ledger_.book(packed_.src);
  weights_ = ledger_.book(packed_.weights);
  us_ = roofline_us(device, 0, 1.2 * static_cast<double>(p.src.span_bytes() + packed_.src.span_bytes()));
}

gpu::KernelPtr Stem::build(const ConvProblem& p, impl::Device& device) const {
  gpu::Source source = gpu::conv_source("gpu/cuda/kernels/stem_pack.cu", p);
  source.define("THREADS", kThreads).define("PACKED", pixel_).define("PACKED_H", height_).define("PACKED_W", width_);
  source.define("PARTS", threads_per_pixel(pixel_, p.src.type));
  source.define("PACKED_TAPS_H", taps_h_).define("PACKED_TAPS_W", taps_w_);
  return gpu::build(device, source, "stem_pack");
}

gpu::ConvStaging::Buffers Stem::pack(const gpu::Kernel& kernel, const Args& args, impl::Queue& queue) const {
  const int64_t pixels = packed_.batch() * height_ * width_;
  const int64_t filter_pixels = packed_.group_oc() * taps_h_ * taps_w_;
  const gpu::Grid grid{div_up((pixels + filter_pixels) * threads_per_pixel(pixel_, packed_.src.type), kThreads),
                       kThreads};
  kernel.launch(queue, grid,
                gpu::KernelArgs(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_WEIGHTS], args[src_], args[weights_],
                                static_cast<uint32_t>(pixels)));
  return {args[src_], args[weights_], args[ANYDNN_ARG_DST]};
}

}  // namespace anydnn::impl::cuda
