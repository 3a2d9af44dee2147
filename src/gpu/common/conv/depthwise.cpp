#include "gpu/common/conv/depthwise.hpp"

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

// Loops over these are unrolled.
constexpr int64_t kMostStride = 8;
constexpr int64_t kMostExtent = 128;
constexpr int64_t kMostTapsInRow = 64;

int64_t pitch_of(const Tensor& image) { return image.size(4) > 1 ? image.stride(4) : 0; }

// Estimates what one thread does with a tiling.
struct Work {
  Work(const DepthwisePass& pass, const DepthwiseTiling& t) {
    const WindowAxis& h = pass.window[1];
    const WindowAxis& w = pass.window[2];
    const int64_t held = t.rolling ? h.taps : 1;
    const int64_t open = std::max((held - 1) * h.step / h.stride + 1, t.rolling ? pass.up[1] : 1);
    const int64_t span = std::min(((t.strip - 1) * w.stride + w.extent() - 1) / pass.up[2] + 1, t.strip * w.taps);
    const int64_t loads = std::min(h.stride, held) * span + (pass.makes_gradient ? t.strip : 0);
    const int64_t words = div_up(t.vector_width * size_of(pass.src.type), 4);
    constexpr int64_t kForAddresses = 24;
    registers = t.vector_width * (held * w.taps + open * t.strip + loads) + t.ahead * loads * words + kForAddresses;
    warm_up = (open - 1) / pass.up[1];

    // An access costs as much as this many multiplications.
    const int64_t access = 4 + t.vector_width;
    constexpr int64_t kLoop = 20;
    instructions = t.vector_width * held * w.taps * t.strip / pass.up[2] + loads * access + kLoop;
    if (pass.makes_gradient) return;
    const int64_t rows = pass.window[0].taps * h.taps * (pass.sums_filters ? pass.weights.size(1) : 1);
    if (!t.rolling) instructions = (instructions + w.taps * access) * div_up(rows, pass.up[0]);
    instructions += pass.up[1] * t.strip * access;
  }

  int64_t registers;
  int64_t warm_up;  // This counts iterations.
  int64_t instructions;
};

// Tells whether multiplying takes longer than moving the data.
bool is_heavy(const DepthwisePass& pass) {
  return pass.window.taps() >= 16 * pass.window[1].stride * pass.up[1] * pass.window[2].stride * pass.up[2];
}

// Returns the strip that loads and multiplies least in a row.
int best_strip(const DepthwisePass& pass, int64_t longest) {
  const WindowAxis& w = pass.window[2];
  const auto cost = [&](int64_t strip) { return div_up(w.out, strip) * (4 * strip + w.taps); };
  int64_t best = pass.up[2];
  for (int64_t strip = best; strip <= longest; strip += pass.up[2]) {
    if (cost(strip) < cost(best)) best = strip;
  }
  return static_cast<int>(best);
}

// Returns the strip that is one vector of pixels.
int short_strip(const DepthwisePass& pass) { return static_cast<int>(round_up(pass.pixels_in_vector(), pass.up[2])); }

// Returns how many times as long as a copy the tiling takes to move the images. For long strips in NCHW, that was
// measured on one 5x5 layer. For short ones it is assumed.
double memory_factor(const DepthwisePass& pass, const DepthwiseTiling& t) {
  if (pass.has_pixels_inside()) return t.strip <= short_strip(pass) ? 1.5 : 7.5;
  return innermost_axis(pass.out) == 1 ? 1.15 : 2.5;
}

// Chooses what a thread holds: the first choice that its registers have room for.
DepthwiseTiling shape_threads(const DepthwisePass& pass, bool has_short_strips) {
  const WindowAxis& d = pass.window[0];
  const bool can_roll = d.in == 1 && d.out == 1 && d.taps == 1 && d.pad == 0 && !pass.sums_filters;
  const int longest = pass.weights.size(1) > 1 ? 1 : vector_length({&pass.src, &pass.out}, 1, pass.aligned);
  std::vector<DepthwiseTiling> choices;
  const auto add = [&](int vector_width, int64_t strip, bool rolling, int ahead) {
    const int width = has_short_strips ? short_strip(pass) : best_strip(pass, round_up(strip, pass.up[2]));
    choices.push_back({std::min(vector_width, longest), width, rolling, ahead});
  };
  // Wider vectors were measured to lose: their filters take the registers of loads that are under way.
  const int vector_width = is_heavy(pass) ? 1 : size_of(pass.src.type) == 1 ? 4 : 2;
  if (can_roll) {
    const int most_ahead = pass.window[1].out == 1 ? 1 : !is_heavy(pass) ? 3 : pass.makes_gradient ? 1 : 2;
    // Neighbouring windows share little here, so long strips save little.
    if (pass.window[2].taps < 2 * pass.window[2].stride * pass.up[2] && longest >= 4) add(4, 2, true, most_ahead);
    for (const int strip : {7, 4}) {
      for (int ahead = most_ahead; ahead > 0; --ahead) add(vector_width, strip, true, ahead);
    }
  }
  for (const int strip : {16, 8}) add(vector_width, strip, false, 1);
  add(1, 4, false, 1);
  constexpr int64_t kMostRegisters = 240;
  return *std::find_if(choices.begin(), choices.end() - 1,
                       [&](const DepthwiseTiling& t) { return Work(pass, t).registers <= kMostRegisters; });
}

void shape_grid(DepthwiseTiling& t, const DepthwisePass& pass, const DeviceInfo& device) {
  const WindowAxis& h = pass.window[1];
  const Work work(pass, t);
  t.map = map_channels(pass.out, pass.channels(), t.vector_width, std::min(128, device.max_group_size),
                       pass.makes_gradient ? 4 : 3);
  t.parts = pass.makes_gradient && !t.rolling ? pass.window[0].taps * h.taps : 1;

  // Short bands keep what runs at one time close together in memory, and tall ones repeat less work at their seams.
  const int64_t reach = (t.rolling ? h.extent() - 1 : 0) - h.pad;
  const int64_t all_iterations = div_up(h.out + (reach % pass.up[1] + pass.up[1]) % pass.up[1], pass.up[1]);
  const int64_t in_band = (pass.makes_gradient ? pass.out.size(0) : pass.out.axes[0].padded) * pass.window[0].out *
                          div_up(pass.window[2].out, t.strip);
  // A compute unit has registers for this many.
  const int64_t warps = work.registers <= 128 ? 16 : work.registers <= 168 ? 12 : 8;
  const int64_t resident = device.compute_units * (warps / div_up(grid_of(t.map).threads, 32));
  const int64_t filling = std::max<int64_t>(resident / (t.parts * t.map.columns), 1);
  const int64_t light = pass.makes_gradient ? 14 : div_up(8, h.stride * pass.up[1]);
  const int64_t tallest = work.warm_up > 2 || is_heavy(pass) ? 64 : light;
  const int64_t bands = std::max(div_up(all_iterations, tallest), filling * t.map.places / in_band);
  t.iterations = div_up(all_iterations, bands);
  t.bands = div_up(all_iterations, t.iterations);
  t.patches = in_band * t.bands;

  // A group visits several tiles where they are small. The weights' gradient has partial sums for each group.
  const int64_t tiles = t.tiles();
  const int64_t most = pass.makes_gradient ? filling : std::max(4 * filling, div_up(tiles, div_up(4, t.iterations)));
  t.map.height = div_up(tiles, div_up(tiles, std::min(most, kMaxInt32 / t.map.columns + 1)));

  t.patch_instructions = static_cast<double>((t.iterations + (t.bands > 1 ? work.warm_up : 0)) * work.instructions);
  t.bytes = memory_factor(pass, t) * static_cast<double>(pass.src.span_bytes() + pass.out.span_bytes());
}

}  // namespace

DepthwisePass DepthwisePass::backward(const Tensor& diff_dst, const Tensor& diff_src, const Tensor& weights,
                                      const Window& window, bool aligned) {
  DepthwisePass pass{diff_dst, diff_src, weights, window};
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& a = window[i];
    pass.window.axes[i] = {a.out, a.in, a.taps, 1, a.step, a.extent() - 1 - a.pad};
    pass.up[i] = a.stride;
  }
  pass.aligned = aligned;
  pass.sums_filters = weights.size(1) > 1;
  return pass;
}

bool DepthwisePass::has_pixels_inside() const { return pitch_of(src) == 1 && pitch_of(out) == 1; }

int DepthwisePass::pixels_in_vector() const {
  constexpr int kMostPixels = 4;  // With longer strips, each load of a warp would touch too many cache lines.
  return has_pixels_inside() ? std::min(vector_length({&out}, 4, aligned), kMostPixels) : 1;
}

std::string DepthwisePass::obstacle() const {
  if (weights.size(0) == 1 || weights.size(2) != 1) {
    return fmt::format("it has {} groups of {} input channels; it needs several of 1", weights.size(0),
                       weights.size(2));
  }
  if (out.elements() == 0) return "the batch is empty";
  if (makes_gradient && has_padding_from(weights, 1))
    return fmt::format("diff_weights {} has padding within a group", weights);
  for (const Tensor* image : {&src, &out}) {
    if (std::any_of(image->blocks.begin(), image->blocks.end(), [](const Block& b) { return b.axis > 1; })) {
      return fmt::format("{} has blocks on a spatial axis", *image);
    }
  }
  for (int i = 1; i < 3; ++i) {
    const int64_t stride = window[i].stride * up[i];
    if (stride > kMostStride) return fmt::format("the stride is {}; the limit is {}", stride, kMostStride);
  }
  if (window[2].taps > kMostTapsInRow || window[2].extent() > kMostExtent) {
    return fmt::format("a row of the filter has {} taps over {} pixels; the limits are {} and {}", window[2].taps,
                       window[2].extent(), kMostTapsInRow, kMostExtent);
  }
  return obstacle_to_mapping(channels());
}

double DepthwiseTiling::us(const DeviceInfo& device) const {
  constexpr double kUsPerInstruction = 0.002;  // This is the time in a thread that runs alone.
  const double each = patch_instructions * static_cast<double>(div_up(tiles(), map.height));
  const double all = each * static_cast<double>(grid().groups * grid().threads);
  return roofline_us(device, std::max(each * kUsPerInstruction, 2 * all / device.f32_rate), bytes);
}

std::string DepthwiseTiling::name() const {
  return fmt::format("{}x{}{}", strip, vector_width, rolling ? ":rolling" : "");
}

void settle_depthwise_weights(Tensor& weights) {
  if (weights.any) weights = weights.laid_out({2, 3, 4, 5, 0, 1});
}

std::vector<DepthwiseTiling> depthwise_tilings(const DepthwisePass& pass, const DeviceInfo& device) {
  std::vector<DepthwiseTiling> tilings{shape_threads(pass, false)};
  if (pass.has_pixels_inside() && short_strip(pass) != tilings[0].strip) tilings.push_back(shape_threads(pass, true));
  for (DepthwiseTiling& t : tilings) shape_grid(t, pass, device);
  return tilings;
}

Source depthwise_source(const char* file, const Problem& problem, const DepthwisePass& pass, const DepthwiseTiling& t) {
  Source source(file);
  source.define("GROUPS", pass.weights.size(0)).define("OC", pass.weights.size(1));
  source.define("VEC", t.vector_width).define("STRIP", t.strip).define("AHEAD", t.ahead);
  source.define("ROLLING", t.rolling).define("HELD_H", t.rolling ? pass.window[1].taps : 1);
  source.define("CHANNELS", pass.channels());
  define_columns(source.define("COLUMNS", t.map.columns), t.map);
  source.define("WHOLE_STRIPS", pass.window[2].out % t.strip == 0);
  source.pass_divisor("strips", div_up(pass.window[2].out, t.strip)).pass_divisor("bands", t.bands);
  source.pass("iterations", t.iterations).pass("patches", t.patches);
  source.define("UP_D", pass.up[0]).define("UP_H", pass.up[1]).define("UP_W", pass.up[2]);
  source.define("SRC_PITCH", pitch_of(pass.src)).define("DST_PITCH", pitch_of(pass.out));
  define_index_type(source, problem);
  define_window(source, pass.window);
  define_tensor(source, "src", pass.src);
  define_tensor(source, "dst", pass.out);
  define_padding(source, problem.dst);
  return source;
}

}  // namespace anydnn::impl::gpu
