#include "reference_conv.hpp"

#include <algorithm>

#include "parallel.hpp"

namespace bench {
namespace {

using Axis = Geometry::Axis;

// A block of results stays in registers, which makes this quick enough to check a batch of 128.
constexpr int64_t kPixels = 16;
constexpr int64_t kChannels = 3;
using Block = std::array<std::array<double, kPixels>, kChannels>;

#if defined(__x86_64__) && !defined(__clang__)
#define BENCHDNN_FOR_EACH_ISA __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define BENCHDNN_FOR_EACH_ISA
#endif

// `patches` is [depth][kPixels], and `filters` [kChannels][depth].
BENCHDNN_FOR_EACH_ISA Block multiply(const double* patches, const double* filters, int64_t depth) {
  Block sums{};
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t c = 0; c < kChannels; ++c) {
#pragma omp simd
      for (int64_t p = 0; p < kPixels; ++p) sums[c][p] += patches[k * kPixels + p] * filters[c * depth + k];
    }
  }
  return sums;
}

// The inputs under the windows of kPixels outputs from `first` on, which count batch and pixels together.
void gather(const Geometry& g, const Tensors& tensors, int64_t group, int64_t first, std::vector<double>& patches) {
  const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
  const bool has_zero_points = tensors.contains(ANYDNN_ARG_ATTR_ZERO_POINTS | ANYDNN_ARG_SRC);
  const int64_t taps = g.volume(&Axis::taps);
  const int64_t image = g.volume(&Axis::in);
  const int64_t outputs = g.volume(&Axis::out);
  const int64_t channels = g.ic / g.groups;
  std::array<int64_t, kPixels> starts{};
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t p = 0; p < kPixels; ++p) {
      const int64_t n = (first + p) / outputs;
      const int64_t pixel = n < g.mb ? g.input_pixel((first + p) % outputs, tap) : -1;
      starts[p] = pixel < 0 ? -1 : (n * g.ic + group * channels) * image + pixel;
    }
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t p = 0; p < kPixels; ++p) {
        const int64_t i = starts[p] + c * image;
        const float zero =
            has_zero_points && starts[p] >= 0 ? zero_point_of(tensors, ANYDNN_ARG_SRC, src.dims(), i) : 0;
        patches[(c * taps + tap) * kPixels + p] = starts[p] < 0 ? 0 : src[i] - zero;
      }
    }
  }
}

}  // namespace

HostTensor convolve(const Geometry& g, const Tensors& tensors) {
  const HostTensor& weights = tensors.at(ANYDNN_ARG_WEIGHTS);
  const int64_t depth = g.ic / g.groups * g.volume(&Axis::taps);
  const int64_t outputs = g.volume(&Axis::out);
  const int64_t channels = g.oc / g.groups;
  std::vector<double> filters((g.oc + kChannels) * depth);
  parallel_each(weights.size(), [&](int64_t i) {
    // The weights are those of the forward pass, so a transposed geometry has their channels the other way round.
    const int64_t taps = g.volume(&Axis::taps);
    const int64_t pair = i / taps % (channels * depth / taps);
    const int64_t place = g.is_transposed ? i - pair * taps + pair % channels * depth + pair / channels * taps : i;
    filters[place] = weights[i] - zero_point_of(tensors, ANYDNN_ARG_WEIGHTS, weights.dims(), i);
  });

  HostTensor sums({g.mb, g.oc, outputs});
  const int64_t blocks = (g.mb * outputs + kPixels - 1) / kPixels;
  parallel_for(blocks * g.groups, (1 << 20) / std::max<int64_t>(depth * channels, 1), [&](int64_t begin, int64_t end) {
    std::vector<double> patches(depth * kPixels);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t group = task / blocks;
      const int64_t first = task % blocks * kPixels;
      const int64_t count = std::min(kPixels, g.mb * outputs - first);
      std::array<int64_t, kPixels> places{};
      for (int64_t p = 0; p < count; ++p) places[p] = (first + p) / outputs * g.oc * outputs + (first + p) % outputs;
      gather(g, tensors, group, first, patches);
      for (int64_t oc = group * channels; oc < (group + 1) * channels; oc += kChannels) {
        const Block block = multiply(patches.data(), &filters[oc * depth], depth);
        for (int64_t c = 0; c < std::min(kChannels, (group + 1) * channels - oc); ++c) {
          for (int64_t p = 0; p < count; ++p) sums[places[p] + (oc + c) * outputs] = static_cast<float>(block[c][p]);
        }
      }
    }
  });
  return sums;
}

}  // namespace bench
