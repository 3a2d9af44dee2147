// The part of SlidingWindow that hands whole lines to the kernels for the usual depthwise filters.
#include <algorithm>

#include "cpu/tile/sliding_window.hpp"

namespace anydnn::impl::cpu {

// Describes as many output lines from `line` on as the kernel takes, with the task's own room for their values.
DepthwiseLines SlidingWindow::describe_lines(const Args& args, const Task& task, int64_t line, const Floats& taps,
                                             float* zero_points) const {
  constexpr int64_t kAheadFloats = 512;  // The prefetch runs ahead by whole tiles, and by at least this much.
  const auto& [d, h, w] = window_.axes;
  auto* const inputs = plan_.inputs.of<DepthwiseLines::Input>(args, task.worker);
  const auto* const found = plan_.lines.of<Windows::Line>(args, task.worker);
  const int64_t windows_ahead = plan_.prefetches ? round_up(div_up(kAheadFloats, task.channels), kFilterWindows) : 0;
  DepthwiseLines lines{.inputs = inputs,
                       .input_count = 0,
                       .pixels = plan_.ring_width,
                       .pixel_stride = pixel_stride(),
                       .first_pixel = task.x * w.stride - w.pad - first_input(task),
                       .taps = w.taps,
                       .tap_stride = taps.stride,
                       .windows = task.pixels,
                       .window_stride = w.stride,
                       .columns = task.channels,
                       .outputs = {},
                       .output_count = std::min<int64_t>(
                           {filter_lines_of(kernels_.isa), task.line + task.lines - line, h.out - line % h.out}),
                       .output_stride = epilogue_.is_bypassed() ? epilogue_.dst().rows.stride() : plan_.channels,
                       .outputs_ahead = epilogue_.is_bypassed() ? windows_ahead * epilogue_.dst().rows.stride() : 0};
  for (int64_t n = 0; n < lines.output_count; ++n) {
    lines.outputs[n].data = plan_.results.of(args, task.worker) + n * plan_.span * plan_.channels;
    const int64_t count = find_lines(args, task, zero_points, line + n);
    for (int64_t i = 0; i < count; ++i) {
      DepthwiseLines::Input* const end = inputs + lines.input_count;
      // In a tensor that broadcasts, several lines under one window have the same place.
      DepthwiseLines::Input* const input = std::find_if(inputs, end, [&](const DepthwiseLines::Input& earlier) {
        return earlier.pixels == found[i].pixels && earlier.taps[n] == nullptr;
      });
      if (input == end) inputs[lines.input_count++] = {found[i].pixels, {}, 0};
      input->taps[n] = taps.row(found[i].tap);
      // The last lines under a window are those that no earlier output line has read.
      if (plan_.in_place && i >= count - h.stride) input->ahead = windows_ahead * w.stride * pixel_stride();
    }
  }
  return lines;
}

void SlidingWindow::convolve_lines(const Args& args, const Task& task, const Job& job,
                                   const FusedEpilogue& fused) const {
  start(args, task);
  const Floats weights{const_cast<float*>(job.weights), job.weights_stride, window_.taps(), task.channels};
  for (int64_t line = task.line; line < task.line + task.lines;) {
    DepthwiseLines lines = describe_lines(args, task, line, weights, job.zero_points);
    const auto first_pixel = [&](int64_t n) { return (line + n) * window_[2].out + task.x; };
    for (int64_t n = 0; n < lines.output_count; ++n) {
      const int64_t offset = epilogue_.is_bypassed() ? epilogue_.dst().offset(first_pixel(n), task.channel) : 0;
      if (epilogue_.is_bypassed()) lines.outputs[n].data = args[ANYDNN_ARG_DST].as<float>() + offset;
      lines.outputs[n].fused = fused.shifted(offset, task.channel);
    }
    if (lines.output_count == 1) lines.outputs[1] = lines.outputs[0];
    kernels_.convolve_lines(lines);
    for (int64_t n = 0; n < lines.output_count && !epilogue_.is_bypassed(); ++n) {
      epilogue_.finish(args, {lines.outputs[n].data, lines.output_stride, task.pixels, task.channels}, first_pixel(n),
                       task.channel);
    }
    line += lines.output_count;
  }
}

void SlidingWindow::correlate_lines(const Args& args, const Task& task, Buffer gradients, const Floats& sums) const {
  start(args, task);
  const MatrixView& dst = epilogue_.dst();
  for (int64_t line = task.line; line < task.line + task.lines;) {
    DepthwiseLines lines = describe_lines(args, task, line, sums, nullptr);
    for (int64_t n = 0; n < lines.output_count; ++n) {
      const int64_t pixel = (line + n) * window_[2].out + task.x;
      float*& data = lines.outputs[n].data;
      if (epilogue_.is_bypassed()) {
        data = gradients.as<float>() + dst.offset(pixel, task.channel);
      } else {
        dst.load(kernels_, gradients, pixel, task.channel, {data, lines.output_stride, task.pixels, task.channels});
      }
    }
    if (lines.output_count == 1) lines.outputs[1] = lines.outputs[0];
    kernels_.correlate_lines(lines);
    line += lines.output_count;
  }
}

}  // namespace anydnn::impl::cpu
