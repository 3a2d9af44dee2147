// Finds the direction of a wave that meets a line of antennas: beams = samples * conj(steering), in one complex
// product.
#include <algorithm>
#include <anydnn/anydnn.hpp>
#include <cmath>
#include <cstdio>
#include <numbers>

using namespace anydnn;

namespace {

constexpr memory::dim kSamples = 128, kAntennas = 64, kBeams = 121;  // a beam for each degree from -60 to 60
constexpr int kTrueDegrees = 23;

// The two planes of a complex matrix, in one buffer.
struct Planar {
  Planar(memory::dim rows, memory::dim columns, const engine& eng)
      : plane({rows, columns}, memory::data_type::f32, memory::format_tag::ab),
        both({{2, rows, columns}, memory::data_type::f32, memory::format_tag::abc}, eng) {}

  // Sets each element to exp(i * phase(row, column)).
  template <class Phase>
  void fill(Phase phase) const {
    const memory::dim columns = plane.get_dims()[1];
    const memory::dim count = plane.get_dims()[0] * columns;
    auto* values = both.map_data<float>();
    for (memory::dim i = 0; i < count; ++i) {
      const double angle = phase(static_cast<int>(i / columns), static_cast<int>(i % columns));
      values[i] = static_cast<float>(std::cos(angle));
      values[count + i] = static_cast<float>(std::sin(angle));
    }
    both.unmap_data(values);
  }

  void pass_as(int arg, std::unordered_map<int, memory>& args) const {
    args[arg] = both.view(plane);
    args[arg | ANYDNN_ARG_IMAGINARY] = both.view(plane, plane.get_size());
  }

  memory::desc plane;
  memory both;
};

// The antennas are half a wavelength apart.
double delay(int antenna, int degrees) {
  return std::numbers::pi * antenna * std::sin(degrees * std::numbers::pi / 180);
}

}  // namespace

int main() try {
  const engine eng(engine::kind::any, 0);
  stream queue(eng);
  const Planar samples(kSamples, kAntennas, eng), steering(kAntennas, kBeams, eng), beams(kSamples, kBeams, eng);
  samples.fill([](int time, int antenna) { return 0.3 * time + delay(antenna, kTrueDegrees); });
  steering.fill([](int antenna, int beam) { return delay(antenna, beam - 60); });

  const complex_matmul::primitive_desc descriptor(eng, samples.plane, steering.plane, {}, beams.plane,
                                                  {.weights_op = complex_op::conjugate, .alpha = {1.F / kAntennas}});
  std::unordered_map<int, memory> args;
  samples.pass_as(ANYDNN_ARG_SRC, args);
  steering.pass_as(ANYDNN_ARG_WEIGHTS, args);
  beams.pass_as(ANYDNN_ARG_DST, args);
  complex_matmul(descriptor).execute(queue, args);
  queue.wait();

  std::vector<double> power(kBeams);
  auto* values = beams.both.map_data<float>();
  for (memory::dim i = 0; i < 2 * kSamples * kBeams; ++i) power[i % kBeams] += values[i] * values[i] / kSamples;
  beams.both.unmap_data(values);
  const auto best = std::max_element(power.begin(), power.end());
  const auto degrees = static_cast<int>(best - power.begin() - 60);
  std::printf("%s: the wave comes from %d degrees, with a power of %.3f\n", descriptor.impl_info_str(), degrees, *best);
  return degrees == kTrueDegrees && std::abs(*best - 1) < 1e-3 ? 0 : 1;
} catch (const error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
