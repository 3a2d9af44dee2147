// Slides a window over each channel by itself: what depthwise convolution and pooling share.
//
// A task is a band of output lines, a span of their pixels and a block of channels. Channels-last floats are read where
// they lie; other inputs are staged line by line in a ring, so that overlapping windows convert each line once.
#pragma once

#include "common/tensor/window.hpp"
#include "cpu/runtime/workers.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {

// These are the taps of an output that lie inside the image.
struct Taps {
  Taps(const WindowAxis& axis, int64_t output) : origin(output * axis.stride - axis.pad) {
    if (origin < 0) begin = div_up(-origin, axis.step);
    end = origin + axis.extent() <= axis.in ? axis.taps : div_up(std::max<int64_t>(axis.in - origin, 0), axis.step);
    end = std::max(begin, end);
  }
  int64_t count() const { return end - begin; }

  int64_t origin;
  int64_t begin = 0;
  int64_t end;
};

// Returns the range of the windows that start between `reach` before input `first` and input `last`.
inline std::pair<int64_t, int64_t> readers_of(const WindowAxis& a, int64_t first, int64_t last, int64_t reach) {
  const int64_t end = last + a.pad < 0 ? 0 : std::min((last + a.pad) / a.stride + 1, a.out);
  return {div_up(std::max<int64_t>(first + a.pad - reach, 0), a.stride), end};
}

// A Cover is a line of windows that has a line of taps on a given line of the input.
struct Cover {
  int64_t first_window;  // It counts through one image.
  int64_t first_tap;
  int64_t lines_inside;  // The windows have this many lines of taps inside the image.
};
// Calls visit(cover) for the input line at depth `z` and height `y`.
template <class Visit>
void for_each_cover(const Window& window, int64_t z, int64_t y, const Visit& visit) {
  const auto& [d, h, w] = window.axes;
  const auto deep = readers_of(d, z, z, d.extent() - 1);
  const auto high = readers_of(h, y, y, h.extent() - 1);
  for (int64_t i = deep.first; i < deep.second; ++i) {
    for (int64_t j = high.first; j < high.second; ++j) {
      const Taps in_depth(d, i);
      const Taps in_height(h, j);
      if ((z - in_depth.origin) % d.step != 0 || (y - in_height.origin) % h.step != 0) continue;
      const int64_t tap = ((z - in_depth.origin) / d.step * h.taps + (y - in_height.origin) / h.step) * w.taps;
      visit(Cover{(i * h.out + j) * w.out, tap, in_depth.count() * in_height.count()});
    }
  }
}
// A gradient adds a term for each window that covers a pixel. This declines if those are too many for one chain.
std::optional<Decline> decline_deep_overlap(const Window& window);

// The first tells why these weights are not depthwise, and the second gives the layout that has a channel in each lane.
std::optional<Decline> decline_wide_groups(const Tensor& weights);
inline Tensor groups_innermost(const Tensor& weights) {
  return weights.laid_out(weights.size(1) == 1 ? Order{3, 4, 5, 2, 1, 0} : Order{3, 4, 5, 2, 0, 1});
}

class SlidingWindow {
 public:
  struct Plan {
    bool in_place;
    bool prefetches;
    bool by_lines;                 // The kernels for DepthwiseLines take the filter.
    int64_t channels, span, band;  // These are the sizes of a task.
    int64_t channel_blocks, spans, bands;
    int64_t ring_depth, ring_height, ring_width;
    Workers workers;
    Workers::Share lines, inputs, ring, tags, results, argmax;
  };
  // Pass `must_stage` if Job::zero_points will be given. `group` is Job::group, or 0 if the windows have no weights.
  static Answer<Plan> plan(const Problem& p, const Window& window, bool must_stage, const DeviceInfo& device,
                           int64_t group = 0);

  SlidingWindow(const Problem& p, const Window& window, const Plan& plan, bool has_workspace, const Device& device);

  struct Task {
    int worker;
    int64_t channel, channels;
    int64_t x, pixels;
    int64_t line, lines;  // Lines are counted through batch, depth and height.
  };
  struct Job {
    Windows::Reduction reduction;
    const float* weights = nullptr;  // [tap][weights_stride], from the task's first channel on
    int64_t weights_stride = 0;
    float* zero_points = nullptr;           // These start there too, and are subtracted from the inputs.
    bool counts_padding = false;            // A mean counts the padding among its terms.
    const MatrixView* workspace = nullptr;  // It receives the argmax taps.
    int64_t group = 1;                      // Windows::group explains it.
  };

  // make_job(task) tells what to do with that task's windows.
  template <class MakeJob>
  void run(const Args& args, const MakeJob& make_job) const {
    const FusedEpilogue fused = epilogue_.fused(args);
    plan_.workers.run([&](int64_t index, int worker) {
      const Task task = task_at(index, worker);
      const Job job = make_job(task);
      plan_.by_lines ? convolve_lines(args, task, job, fused) : run_task(args, task, job, fused);
    });
    epilogue_.clear_padding(args);
  }

  // Computes the gradient of the weights, for `gradients` of dst. Each band of each span gets sums of its own: `first`
  // is taps by channels, and the others follow it.
  void correlate(const Args& args, Buffer gradients, const Floats& first) const;

 private:
  Task task_at(int64_t index, int worker) const;
  void run_task(const Args& args, const Task& task, const Job& job, const FusedEpilogue& fused) const;
  DepthwiseLines describe_lines(const Args& args, const Task& task, int64_t line, const Floats& taps,
                                float* zero_points) const;
  void convolve_lines(const Args& args, const Task& task, const Job& job, const FusedEpilogue& fused) const;
  void correlate_lines(const Args& args, const Task& task, Buffer gradients, const Floats& sums) const;
  void correlate_task(const Args& args, const Task& task, Buffer gradients, const Floats& sums) const;
  int64_t find_lines(const Args& args, const Task& task, float* zero_points, int64_t line) const;
  Windows start(const Args& args, const Task& task) const;
  void slide(const Task& task, const Job& job, const Windows& whole) const;
  void find_streams(Windows& windows) const;
  int64_t pixel_stride() const { return plan_.in_place ? src_.rows.stride() : plan_.channels; }
  int64_t first_input(const Task& task) const;

  const Window window_;
  const Plan plan_;
  const Kernels& kernels_;
  const int64_t lines_;
  const float lowest_;
  const MatrixView src_;
  const TileEpilogue epilogue_;
};

}  // namespace anydnn::impl::cpu
