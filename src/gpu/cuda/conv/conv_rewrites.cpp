#include "gpu/cuda/conv/conv_rewrites.hpp"

#include "gpu/common/conv/conv_source.hpp"

namespace anydnn::impl::cuda {
namespace {

constexpr int kThreads = 256;

bool has_few_channels(const ConvProblem& layer) {
  return layer.groups() == 1 && layer.group_ic() * size_of(layer.src.type) < 32;
}

// Records the user's convolution in the OWN_ macros, before a rewrite changes it.
void begin_rewrite(ConvGemm& gemm, const char* suffix, const char* macro, int64_t value = 1) {
  gemm.suffix = suffix;
  gemm.constants = {{macro, value}, {"OWN_IC", gemm.layer.group_ic()}, {"OWN_OC", gemm.layer.group_oc()}};
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& a = gemm.layer.window[i];
    for (const auto& [name, size] : {std::pair("TAPS", a.taps), {"STRIDE", a.stride}, {"STEP", a.step}, {"PAD", a.pad}})
      gemm.constants[fmt::format("OWN_{}_{}", name, "DHW"[i])] = size;
    gemm.sizes[fmt::format("own_in_{}", "DHW"[i])] = a.in;
  }
}

// Adds the step that builds the rewritten weights, with these groups and channels. The layer's window must already be
// rewritten.
void set_weights(ConvGemm& gemm, Dims sizes, const DeviceInfo& device) {
  ConvProblem& layer = gemm.layer;
  for (const WindowAxis& axis : layer.window.axes) sizes.push_back(axis.taps);
  const Tensor own = std::exchange(
      layer.weights, in_aligned_lines(Tensor::undecided(sizes, layer.weights.type), weights_channels_last_order()));
  if (gemm.pass == ConvGemm::Pass::weights) return;

  const Slot slot = gemm.staging.ledger.book(layer.weights);
  const auto build = [own, layer, constants = gemm.constants, passed = gemm.sizes](const Problem& /*problem*/,
                                                                                   Device& built_on) {
    ConvProblem widest = layer;  // The indices must be wide enough for both sets of weights.
    widest.dst = own;
    gpu::Source source = gpu::conv_source("gpu/cuda/conv/rewrite_weights.cu", widest);
    for (const auto& [name, value] : constants) source.define(name, value);
    for (const auto& [name, value] : passed) source.pass(name, value);
    gpu::define_tensor(source.define("THREADS", kThreads).pass("count", layer.weights.elements()), "own", own);
    gpu::define_walk(source, gpu::walk_in_memory_order(layer.weights));
    const gpu::SizedKernel kernel(built_on, source, "rewrite_weights",
                                  {div_up(layer.weights.elements(), kThreads), kThreads});
    return make_executable([kernel](const Args& args, Queue& queue) {
      kernel.launch(queue, gpu::KernelArgs(kernel.sizes, args[ANYDNN_ARG_WEIGHTS], args[ANYDNN_ARG_DST]));
    });
  };
  gemm.staging.prepare({.plan = NestedPlan{gemm.results, build}.route(ANYDNN_ARG_DST, slot),
                        .us = roofline_us(device, 0, 4 * bytes_of(layer.weights))},
                       {{ANYDNN_ARG_WEIGHTS, slot}});
}

bool is_stem(const ConvProblem& p) {
  const Window& w = p.window;
  const auto suits = [](const WindowAxis& a) { return a.step == 1 && a.stride <= a.taps && a.taps <= 32; };
  // The kernel counts its threads in 32 bits, and has at most two for each pixel of the padded image.
  const auto padded = [](const WindowAxis& a) { return static_cast<double>(a.out * a.stride + a.taps); };
  const double pixels = static_cast<double>(p.batch()) * padded(w[1]) * padded(w[2]);
  return has_few_channels(p) && w.taps() > 1 && w[0] == WindowAxis() && suits(w[1]) && suits(w[2]) &&
         2 * pixels < kMaxInt32;
}

}  // namespace

bool pack_stem(ConvGemm& gemm, const DeviceInfo& device) {
  ConvProblem& layer = gemm.layer;
  if (!is_stem(layer)) return false;
  const ConvProblem own = layer;
  const WindowAxis& h = own.window[1];
  const WindowAxis& w = own.window[2];
  const DataType type = own.src.type;
  const int64_t pixel = round_up(h.stride * w.stride * own.group_ic(), kVectorBytes / size_of(type));
  const int64_t taps_h = div_up(h.taps, h.stride);
  const int64_t taps_w = div_up(w.taps, w.stride);
  const int64_t height = h.out + taps_h - 1;
  const int64_t width = w.out + taps_w - 1;
  const bool is_gradient = gemm.pass == ConvGemm::Pass::weights;

  gemm.suffix = ":stem";
  if (is_gradient) begin_rewrite(gemm, ":stem", "STEM_GRADIENT", pixel);
  layer.window.axes[1] = {.in = height, .out = h.out, .taps = taps_h};
  layer.window.axes[2] = {.in = w.out, .out = w.out};
  layer.src = Tensor::strided({own.batch(), taps_w * pixel, 1, height, w.out}, type,
                              {height * width * pixel, 1, 0, width * pixel, pixel});
  layer.weights = Tensor::undecided({1, own.group_oc(), taps_w * pixel, 1, taps_h, 1}, own.weights.type)
                      .laid_out(weights_channels_last_order());

  std::vector<Staging::Replacement> slots{{ANYDNN_ARG_SRC, gemm.staging.ledger.book(layer.src)}};
  if (!is_gradient) slots.push_back({ANYDNN_ARG_WEIGHTS, gemm.staging.ledger.book(layer.weights)});
  const auto build = [=](const Problem& /*problem*/, Device& built_on) {
    // A thread takes a whole small pixel, whose places are then constants, or else 16 bytes of it.
    const int64_t parts = pixel <= 32 ? 1 : pixel * size_of(type) / kVectorBytes;
    const int64_t pixels = own.batch() * height * width;
    const int64_t filter_pixels = is_gradient ? 0 : own.group_oc() * taps_h * taps_w;
    gpu::Source source = gpu::conv_source("gpu/cuda/conv/stem_pack.cu", own);
    source.define("THREADS", kThreads).define("PARTS", parts).define("PACKED", pixel).define("IC", own.group_ic());
    source.pass("pixels", pixels).pass("filter_pixels", filter_pixels);
    source.pass_divisor("packed_H", height).pass_divisor("packed_W", width);
    source.define("PACKED_TAPS_H", taps_h).define("PACKED_TAPS_W", taps_w);
    const gpu::SizedKernel kernel(built_on, source, "stem_pack",
                                  {div_up((pixels + filter_pixels) * parts, kThreads), kThreads});
    return make_executable([kernel, weights = slots.back().id](const Args& args, Queue& queue) {
      kernel.launch(queue, gpu::KernelArgs(kernel.sizes, args[ANYDNN_ARG_SRC], args[weights], args[ANYDNN_ARG_DST],
                                           args[ANYDNN_ARG_DST_1]));
    });
  };
  NestedPlan packing{gemm.results, build};
  packing.route(ANYDNN_ARG_DST, slots.front().slot).route(ANYDNN_ARG_DST_1, slots.back().slot);
  gemm.staging.prepare({.plan = packing, .us = roofline_us(device, 0, 1.2 * (bytes_of(own.src) + bytes_of(layer.src)))},
                       slots);
  return true;
}

bool merge_groups(ConvGemm& gemm, const DeviceInfo& device) {
  const ConvProblem& layer = gemm.layer;
  const int64_t widest = std::max(layer.group_ic(), layer.group_oc());
  int64_t merged = std::min(layer.groups(), 128 / (widest * size_of(layer.src.type)));
  while (merged > 1 && layer.groups() % merged != 0) --merged;
  if (merged <= 1 || layer.group_ic() == 1) return false;  // Depthwise convolutions have their own kernel.
  begin_rewrite(gemm, ":merged", gemm.pass == ConvGemm::Pass::weights ? "MERGED_GRADIENT" : "MERGED_WEIGHTS", merged);
  set_weights(gemm, {layer.groups() / merged, layer.group_oc() * merged, layer.group_ic() * merged}, device);
  return true;
}

bool phases_as_channels(ConvGemm& gemm, const DeviceInfo& device) {
  constexpr int64_t kMostChannels = 4096;  // This admits a vision transformer's patches, up to 32 x 32 pixels.
  ConvProblem& layer = gemm.layer;
  int64_t channels = layer.group_ic();
  for (const WindowAxis& axis : layer.window.axes) channels *= std::min(axis.stride, kMostChannels);
  if (!has_few_channels(layer) || channels == layer.group_ic() || channels >= kMostChannels) return false;
  const Window window = window_of_phases(layer.window);
  if (window.taps() > layer.window.taps()) return false;  // The filter is dilated.
  begin_rewrite(gemm, ":all_phases", "PHASES_AS_CHANNELS");
  gemm.pass = ConvGemm::Pass::forward;
  layer.window = window;
  set_weights(gemm, {1, channels, layer.group_oc()}, device);
  return true;
}

bool shift_taps(ConvGemm& gemm) {
  constexpr int64_t kMostShifts = 12;
  constexpr int64_t kMostExtraRows = 64;
  constexpr int64_t kMostBoxTaps = 4;  // One wgmma has up to 256 columns.
  const bool is_gradient = gemm.pass == ConvGemm::Pass::weights;
  WindowAxis& w = gemm.layer.window.axes[2];
  int64_t shifts = std::min({w.taps, is_gradient ? kMostBoxTaps : kMostShifts, 1 + kMostExtraRows / w.step});
  while (w.taps % shifts != 0) --shifts;
  if (gemm.pass == ConvGemm::Pass::phases || w.stride != 1 || shifts == 1) return false;
  // The zeros at the start of a row also serve as those at the end of the one before.
  const int64_t reach = (shifts - 1) * w.step;
  const int64_t right_pad = w.out + w.extent() - 1 - w.pad - w.in;
  const int64_t extra = reach - (shifts == w.taps ? std::clamp<int64_t>(std::min(w.pad, right_pad), 0, reach) : 0);
  if (3 * extra > w.out) return false;

  GemmShape& s = gemm.shape;
  gemm.suffix += ":shifted";
  s.shift_rows = static_cast<int>(w.step);
  gemm.sizes["unshifted_out_W"] = w.out;
  w = {.in = w.in, .out = w.out + extra, .taps = w.taps / shifts, .step = w.step * shifts, .pad = w.pad};
  if (is_gradient) {
    s.box_taps = static_cast<int>(shifts);
    s.channels = gemm.layer.pixels();
    return true;
  }
  gemm.constants["SHIFTED_TAPS"] = 1;
  s.shifts = static_cast<int>(shifts);
  s.taps /= s.shifts;
  s.is_matrix = false;
  s.rows = gemm.layer.pixels();
  return true;
}

}  // namespace anydnn::impl::cuda
