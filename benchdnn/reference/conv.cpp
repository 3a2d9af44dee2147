#include "reference/conv.hpp"

#include <algorithm>

#include "check/parallel.hpp"
#include "reference/product.hpp"

namespace bench {
namespace {

using Axis = Geometry::Axis;

// The inputs under the windows of kBlockRows outputs from `first` on, which count batch and pixels together.
void gather(const Geometry& g, const Tensors& tensors, int64_t group, int64_t first, std::vector<double>& patches) {
  const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
  const bool has_zero_points = tensors.contains(ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_SRC);
  const int64_t taps = g.volume(&Axis::taps);
  const int64_t image = g.volume(&Axis::in);
  const int64_t outputs = g.volume(&Axis::out);
  const int64_t channels = g.ic / g.groups;
  std::array<int64_t, kBlockRows> starts{};
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t p = 0; p < kBlockRows; ++p) {
      const int64_t n = (first + p) / outputs;
      const int64_t pixel = n < g.mb ? g.input_pixel((first + p) % outputs, tap) : -1;
      starts[p] = pixel < 0 ? -1 : (n * g.ic + group * channels) * image + pixel;
    }
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t p = 0; p < kBlockRows; ++p) {
        const int64_t i = starts[p] + c * image;
        const float zero =
            has_zero_points && starts[p] >= 0 ? zero_point_of(tensors, ANYDNN_ARG_SRC, src.dims(), i) : 0;
        patches[(c * taps + tap) * kBlockRows + p] = starts[p] < 0 ? 0 : src[i] - zero;
      }
    }
  }
}

}  // namespace

HostTensor convolve(const Geometry& g, const Tensors& tensors, bool swapped) {
  const HostTensor& weights = tensors.at(ANYDNN_ARG_WEIGHTS);
  const int64_t size_k = g.ic / g.groups * g.volume(&Axis::taps);
  const int64_t outputs = g.volume(&Axis::out);
  const int64_t channels = g.oc / g.groups;
  std::vector<double> filters((g.oc + kBlockColumns) * size_k);
  parallel_each(weights.size(), [&](int64_t i) {
    const int64_t taps = g.volume(&Axis::taps);
    const int64_t pair = i / taps % (channels * size_k / taps);
    const int64_t place = swapped ? i - pair * taps + pair % channels * size_k + pair / channels * taps : i;
    filters[place] = weights[i] - zero_point_of(tensors, ANYDNN_ARG_WEIGHTS, weights.dims(), i);
  });

  HostTensor sums({g.mb, g.oc, outputs});
  const int64_t blocks = (g.mb * outputs + kBlockRows - 1) / kBlockRows;
  parallel_for(blocks * g.groups, (1 << 20) / std::max<int64_t>(size_k * channels, 1), [&](int64_t begin, int64_t end) {
    std::vector<double> patches(size_k * kBlockRows);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t group = task / blocks;
      const int64_t first = task % blocks * kBlockRows;
      const int64_t count = std::min(kBlockRows, g.mb * outputs - first);
      std::array<int64_t, kBlockRows> places{};
      for (int64_t p = 0; p < count; ++p) places[p] = (first + p) / outputs * g.oc * outputs + (first + p) % outputs;
      gather(g, tensors, group, first, patches);
      for (int64_t oc = group * channels; oc < (group + 1) * channels; oc += kBlockColumns) {
        const Block block = multiply_block(patches.data(), &filters[oc * size_k], size_k);
        for (int64_t c = 0; c < std::min(kBlockColumns, (group + 1) * channels - oc); ++c) {
          for (int64_t p = 0; p < count; ++p) sums[places[p] + (oc + c) * outputs] = static_cast<float>(block[c][p]);
        }
      }
    }
  });
  return sums;
}

HostTensor weights_gradient(const Geometry& g, const HostTensor& image, const HostTensor& gradient) {
  const int64_t taps = g.volume(&Axis::taps);
  const int64_t pixels = g.volume(&Axis::in);
  const int64_t outputs = g.volume(&Axis::out);
  std::vector<int64_t> under(taps * outputs);
  parallel_each(taps * outputs, [&](int64_t i) { under[i] = g.input_pixel(i % outputs, i / outputs); });

  const int64_t ic = g.ic / g.groups;
  const int64_t oc = g.oc / g.groups;
  // K counts images and their outputs.
  const auto line = [outputs](int64_t first, int64_t count, double* to, auto value) {
    int64_t n = first / outputs;
    for (int64_t k = 0, output = first % outputs; k < count; ++k, ++output) {
      if (output == outputs) output = 0, ++n;
      to[k] = value(n, output);
    }
  };
  const Factor rows = [&](int64_t group, int64_t row, int64_t first, int64_t count, double* to) {
    line(first, count, to,
         [&](int64_t n, int64_t output) { return gradient[(n * g.oc + group * oc + row) * outputs + output]; });
  };
  const Factor columns = [&](int64_t group, int64_t column, int64_t first, int64_t count, double* to) {
    const int64_t* places = &under[column % taps * outputs];
    const int64_t channel = group * ic + column / taps;
    line(first, count, to, [&](int64_t n, int64_t output) {
      return places[output] < 0 ? 0 : image[(n * g.ic + channel) * pixels + places[output]];
    });
  };
  return multiply({g.groups, oc, ic * taps}, g.mb * outputs, rows, columns);
}

}  // namespace bench
