#include "cpu/tile/sliding_window.hpp"

#include <algorithm>
#include <utility>

#include "cpu/runtime/cost.hpp"

namespace anydnn::impl::cpu {

std::optional<Decline> decline_wide_groups(const Tensor& weights) {
  if (weights.size(1) == 1 && weights.size(2) == 1) return {};
  return decline("a group has {} input and {} output channels; it must have 1 of each", weights.size(2),
                 weights.size(1));
}

std::optional<Decline> decline_deep_overlap(const Window& window) {
  int64_t terms = 1;
  for (const WindowAxis& a : window.axes) terms *= std::min({a.out, a.taps, div_up(a.extent(), a.stride)});
  if (terms <= kLongestChain) return {};
  return decline("{} windows cover one pixel; its sums are accurate for {}", terms, kLongestChain);
}

Answer<SlidingWindow::Plan> SlidingWindow::plan(const Problem& p, const Window& window, bool must_stage,
                                                const DeviceInfo& device, int64_t group) {
  constexpr int64_t kMostPixels = 128;
  constexpr int64_t kCachedFloats = 6 << 10;  // The weights, or the staged lines, should stay in L1.
  constexpr int64_t kLargestRing = 16 << 20;
  constexpr double kShortestTaskCycles = 10e3;
  constexpr double kCachedBytesPerCore = 1 << 20;  // Prefetching only slows down tensors that stay near the cores.
  const auto& [d, h, w] = window.axes;
  const int64_t lanes = lanes_of(isa_of(device));
  const int64_t channels = p.src.size(1);
  const int64_t lines = p.dst.size(0) * d.out * h.out;

  Plan plan{};
  plan.in_place = !must_stage && MatrixView(p.src, pixels_by_channels()).holds_floats() && channels % lanes == 0;
  plan.prefetches =
      static_cast<double>(p.src.span_bytes() + p.dst.span_bytes()) > kCachedBytesPerCore * device.compute_units;
  plan.by_lines =
      group == 1 && w.step == 1 && DepthwiseLines::has_kernel(w.taps, w.stride) && window.taps() <= kLongestChain;
  const int64_t at_once = plan.by_lines ? filter_lines_of(isa_of(device)) : 1;  // This many output lines go together.
  plan.span = div_up(w.out, div_up(w.out, kMostPixels));
  plan.spans = div_up(w.out, plan.span);
  plan.ring_depth = std::min(d.extent(), d.in);
  plan.ring_height = std::min(h.extent() + (at_once - 1) * h.stride, h.in);
  plan.ring_width = std::min((plan.span - 1) * w.stride + w.extent(), w.in);
  const int64_t ring_pixels = plan.ring_depth * plan.ring_height * plan.ring_width;
  const int64_t most_channels = std::clamp<int64_t>(
      kCachedFloats / (plan.in_place ? window.taps() * std::max<int64_t>(group, 1) : ring_pixels + 1), 2 * kMostLanes,
      512);
  plan.channels =
      round_up(div_up(channels, div_up(channels, most_channels)), channels > kMostLanes ? 2 * kMostLanes : lanes);
  plan.channel_blocks = div_up(channels, plan.channels);
  if (!plan.in_place && ring_pixels > kLargestRing / plan.channels) {
    return decline("a window spans {} pixels; it stages at most {}", ring_pixels, kLargestRing / plan.channels);
  }

  const double staging = plan.in_place ? 0 : 6. * plan.ring_width * h.stride;
  const double tap_cycles = group <= 1 ? 0.75 : 1.1 * group;  // In a group, each multiplication needs a permutation.
  const double line_cycles = 200 + (staging + (3 + tap_cycles * window.taps()) * plan.span) * plan.channels / lanes;
  const int64_t columns = plan.spans * plan.channel_blocks;
  const int64_t even_band = div_up(lines, div_up(4 * device.compute_units, columns));
  plan.band =
      std::min(lines, round_up(std::max<int64_t>(even_band, std::lround(kShortestTaskCycles / line_cycles)), at_once));
  plan.bands = div_up(lines, plan.band);
  plan.workers = Workers(device, plan.bands * columns);

  ScratchLedger ledger;
  const int64_t ring_lines = plan.in_place ? 0 : plan.ring_depth * plan.ring_height;
  const int64_t lines_under = std::min(d.taps, d.in) * std::min(h.taps, h.in);
  plan.lines = plan.workers.book<Windows::Line>(ledger, lines_under);
  plan.inputs = plan.workers.book<DepthwiseLines::Input>(ledger, plan.by_lines ? at_once * lines_under : 0);
  plan.ring = plan.workers.book(ledger, ring_lines * plan.ring_width * plan.channels);
  plan.tags = plan.workers.book<int64_t>(ledger, ring_lines);
  plan.results = plan.workers.book(ledger, at_once * plan.span * plan.channels);
  plan.argmax = plan.workers.book(ledger, plan.span * plan.channels);
  const double us = estimate_us(device, plan.workers, line_cycles * plan.band);
  return Offer<Plan>{.plan = plan, .us = us, .scratch = ledger, .variant = name_of(isa_of(device))};
}

SlidingWindow::SlidingWindow(const Problem& p, const Window& window, const Plan& plan, bool has_workspace,
                             const Device& device)
    : window_(window),
      plan_(plan),
      kernels_(kernels_for(device)),
      lines_(p.dst.size(0) * window[0].out * window[1].out),
      lowest_(static_cast<float>(lowest_value(p.dst.type))),
      src_(p.src, pixels_by_channels()),
      // The argmax taps are addressed like the results, which therefore cannot go straight to dst.
      epilogue_(p, pixels_by_channels(), kernels_,
                !has_workspace && p.src.size(1) % lanes_of(isa_of(device.info())) == 0 ? TileEpilogue::Fusing::from_bias
                                                                                       : TileEpilogue::Fusing::nothing,
                window[2].out) {}

SlidingWindow::Task SlidingWindow::task_at(int64_t index, int worker) const {
  const int64_t channel = index % plan_.channel_blocks * plan_.channels;
  const int64_t x = index / plan_.channel_blocks % plan_.spans * plan_.span;
  const int64_t line = index / plan_.channel_blocks / plan_.spans * plan_.band;
  return {worker,
          channel,
          std::min(plan_.channels, src_.columns.length() - channel),
          x,
          std::min(plan_.span, window_[2].out - x),
          line,
          std::min(plan_.band, lines_ - line)};
}

int64_t SlidingWindow::first_input(const Task& task) const {
  const WindowAxis& w = window_[2];
  return std::clamp<int64_t>(task.x * w.stride - w.pad, 0, w.in - plan_.ring_width);
}

Windows SlidingWindow::start(const Args& args, const Task& task) const {
  if (!plan_.in_place) std::fill_n(plan_.tags.of<int64_t>(args, task.worker), plan_.ring_depth * plan_.ring_height, -1);
  Windows windows{};
  windows.lines = plan_.lines.of<Windows::Line>(args, task.worker);
  windows.if_empty = lowest_;
  windows.to = {plan_.results.of(args, task.worker), plan_.channels, task.pixels, task.channels};
  windows.argmax = plan_.argmax.of(args, task.worker);
  return windows;
}

// The windows that lie wholly inside the line go to the kernel together, and the others one by one.
void SlidingWindow::slide(const Task& task, const Job& job, const Windows& whole) const {
  const WindowAxis& w = window_[2];
  Windows part = whole;
  part.tap_stride = w.step * pixel_stride();
  part.window_stride = w.stride * pixel_stride();
  for (int64_t i = 0; i < task.pixels; i += part.to.rows) {
    const Taps taps(w, task.x + i);
    part.first_tap = taps.begin;
    part.taps = taps.count();
    part.offset = part.taps == 0 ? 0 : (taps.origin + taps.begin * w.step - first_input(task)) * pixel_stride();
    part.to.data = whole.to.row(i);
    part.to.rows = part.taps < w.taps ? 1 : std::min((w.in - w.extent() - taps.origin) / w.stride + 1, task.pixels - i);
    part.argmax = whole.argmax + i * plan_.channels;
    part.fused = whole.fused.shifted(i * whole.to.stride, 0);
    part.divisor = static_cast<float>(job.counts_padding ? window_.taps() : part.taps * part.line_count);
    if (plan_.prefetches) find_streams(part);
    kernels_.reduce(job.reduction, part);
  }
}

// Lists for prefetching the input lines that the last output line did not have, and dst, where whole pixels follow one
// another.
void SlidingWindow::find_streams(Windows& windows) const {
  constexpr int64_t kAhead = 8;  // The prefetch runs ahead by this many windows.
  const auto& [d, h, w] = window_.axes;
  const Floats& to = windows.to;
  windows.stream_count = 0;
  if (plan_.in_place && pixel_stride() == to.columns && w.stride <= 2) {
    for (int64_t i = 1; i <= std::min({h.stride, windows.line_count, int64_t{2}}); ++i) {
      const float* pixels = windows.lines[windows.line_count - i].pixels + windows.offset;
      windows.streams[windows.stream_count++] = {pixels + kAhead * windows.window_stride, w.stride};
    }
  }
  if (epilogue_.is_bypassed() && to.stride == to.columns) windows.streams[windows.stream_count++] = {to.row(kAhead), 1};
  windows.rows_ahead = epilogue_.is_bypassed() && to.stride != to.columns ? kAhead : 0;
}

void SlidingWindow::run_task(const Args& args, const Task& task, const Job& job, const FusedEpilogue& fused) const {
  Windows windows = start(args, task);
  windows.weights = job.weights;
  windows.weights_stride = job.weights_stride;
  windows.group = job.group;
  windows.fused = fused.shifted(0, task.channel);
  for (int64_t line = task.line; line < task.line + task.lines; ++line) {
    const int64_t pixel = line * window_[2].out + task.x;
    windows.line_count = find_lines(args, task, job.zero_points, line);
    if (epilogue_.is_bypassed()) {
      const int64_t offset = epilogue_.dst().offset(pixel, task.channel);
      windows.to.data = args[ANYDNN_ARG_DST].as<float>() + offset;
      windows.to.stride = epilogue_.dst().rows.stride();
      windows.fused = fused.shifted(offset, task.channel);
    }
    slide(task, job, windows);
    if (!epilogue_.is_bypassed()) epilogue_.finish(args, windows.to, pixel, task.channel);
    if (job.workspace == nullptr) continue;
    job.workspace->store(kernels_, {windows.argmax, plan_.channels, task.pixels, task.channels},
                         args[ANYDNN_ARG_WORKSPACE], pixel, task.channel);
  }
}

void SlidingWindow::correlate(const Args& args, Buffer gradients, const Floats& first) const {
  plan_.workers.run([&](int64_t index, int worker) {
    const Task task = task_at(index, worker);
    const Floats sums{first.row(index / plan_.channel_blocks * first.rows) + task.channel, first.stride, first.rows,
                      task.channels};
    for (int64_t tap = 0; tap < sums.rows; ++tap) std::fill_n(sums.row(tap), sums.columns, 0.F);
    plan_.by_lines ? correlate_lines(args, task, gradients, sums) : correlate_task(args, task, gradients, sums);
  });
}

void SlidingWindow::correlate_task(const Args& args, const Task& task, Buffer gradients, const Floats& sums) const {
  const MatrixView& dst = epilogue_.dst();
  const WindowAxis& w = window_[2];
  Windows windows = start(args, task);
  for (int64_t line = task.line; line < task.line + task.lines; ++line) {
    const int64_t pixel = line * window_[2].out + task.x;
    windows.line_count = find_lines(args, task, nullptr, line);
    if (epilogue_.is_bypassed()) {
      windows.to.data = gradients.as<float>() + dst.offset(pixel, task.channel);
      windows.to.stride = dst.rows.stride();
    } else {
      dst.load(kernels_, gradients, pixel, task.channel, windows.to);
    }
    for (int64_t i = 0; i < windows.line_count; ++i) {
      const auto [pixels, tap] = windows.lines[i];
      const Floats under{const_cast<float*>(pixels), pixel_stride(), plan_.ring_width, task.channels};
      // The first fetches the next line of gradients, and each of the others what takes its place then.
      const float* next = i == 0 ? windows.to.row(task.pixels) : under.row(window_[1].stride * w.in);
      kernels_.correlate({windows.to,
                          under,
                          task.x * w.stride - w.pad - first_input(task),
                          w.stride,
                          w.step,
                          {sums.row(tap), sums.stride, w.taps, sums.columns},
                          next});
    }
  }
}

// Finds the input lines under an output line, each from first_input() on. Returns their number.
int64_t SlidingWindow::find_lines(const Args& args, const Task& task, float* zero_points, int64_t line) const {
  auto* lines = plan_.lines.of<Windows::Line>(args, task.worker);
  const auto& [d, h, w] = window_.axes;
  const Buffer src = args[ANYDNN_ARG_SRC];
  const int64_t image = line / h.out / d.out;
  const Taps deep(d, line / h.out % d.out);
  const Taps high(h, line % h.out);
  int64_t count = 0;
  for (int64_t i = deep.begin; i < deep.end; ++i) {
    for (int64_t j = high.begin; j < high.end; ++j) {
      const int64_t z = deep.origin + i * d.step;
      const int64_t y = high.origin + j * h.step;
      const int64_t pixel = ((image * d.in + z) * h.in + y) * w.in + first_input(task);
      const int64_t tap = (i * h.taps + j) * w.taps;
      if (plan_.in_place) {
        lines[count++] = {src.as<float>() + src_.offset(pixel, task.channel), tap};
        continue;
      }
      const int64_t slot = z % plan_.ring_depth * plan_.ring_height + y % plan_.ring_height;
      const Floats staged{plan_.ring.of(args, task.worker) + slot * plan_.ring_width * plan_.channels, plan_.channels,
                          plan_.ring_width, task.channels};
      lines[count++] = {staged.data, tap};
      if (std::exchange(plan_.tags.of<int64_t>(args, task.worker)[slot], pixel) == pixel) continue;
      src_.load(kernels_, src, pixel, task.channel, staged);
      if (zero_points != nullptr) kernels_.combine(algorithm::binary_sub, staged, {zero_points, 0, 1, task.channels});
    }
  }
  return count;
}

}  // namespace anydnn::impl::cpu
