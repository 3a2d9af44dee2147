#include "gpu/common/winograd/winograd.hpp"

#include <numeric>

#include "common/util/text.hpp"
#include "gpu/common/codegen/epilogue.hpp"

namespace anydnn::impl::gpu {
namespace {

constexpr int kWidthAxis = 4;

// The error grows with the root of the channels. Up to here it stays under 1e-5, relative and in the L2 norm.
int64_t most_channels_in_f32(int m) { return m == 6 ? 384 : m == 5 ? 2048 : m == 4 ? 8192 : 65536; }

std::optional<Decline> check_shape(const ConvProblem& p) {
  if (!p.src.axes[2].implied || p.src.axes[3].implied) {
    return decline("src {} has {} spatial dimensions; it needs 2", p.src, p.src.without_implied_axes().rank() - 2);
  }
  const WindowAxis& h = p.window[1];
  const WindowAxis& w = p.window[2];
  if (h.taps != 3 || w.taps != 3) return decline("the filter is {}x{}; it needs 3x3", h.taps, w.taps);
  if (h.stride != 1 || w.stride != 1) return decline("the strides are {}x{}; it needs 1x1", h.stride, w.stride);
  if (h.step != 1 || w.step != 1) return decline("the dilations are {}x{}; it needs 0x0", h.step - 1, w.step - 1);
  if (std::min(h.pad, w.pad) < 0 || std::max(h.pad, w.pad) > 2) {
    return decline("the left padding is {}x{}; it needs 0, 1 or 2", h.pad, w.pad);
  }
  if (p.groups() != 1) return decline("there are {} groups; it needs 1", p.groups());
  if (p.is_integer()) return decline("src is {}; it takes floating-point types", p.src.type);
  return {};
}

bool has_spatial_blocks(const Tensor& tensor) {
  return std::any_of(tensor.blocks.begin(), tensor.blocks.end(), [](const Block& block) { return block.axis > 1; });
}

// Defines NAME_BY_PIXEL, NAME_VEC and the spatial strides, and returns the vector width.
int define_image(Source& source, const std::string& name, const Tensor& image, int m, bool aligned) {
  const int vector_width = std::gcd(m, vector_length({&image}, kWidthAxis, aligned));
  const std::string macro = upper_case(name);
  source.define(macro + "_BY_PIXEL", innermost_axis(image) != 1).define(macro + "_VEC", vector_width);
  source.pass(name + "_stride_H", image.stride(3)).define(macro + "_STRIDE_W", image.stride(kWidthAxis));
  return vector_width;
}

}  // namespace

std::optional<Decline> admit_to_winograd(ConvProblem& p, int m, const DeviceInfo& device) {
  if (auto refusal = check_shape(p)) return refusal;
  if (p.src.type == DataType::f32 && p.group_ic() > most_channels_in_f32(m)) {
    return decline("src has {} channels; beyond {}, its error in f32 may pass 1e-5", p.group_ic(),
                   most_channels_in_f32(m));
  }
  const FilterLayout filters = FilterLayout::of(p.weights, m);
  if (filters.bytes() > kMaxInt32) {
    return decline("the transformed weights have {} bytes; the limit is 2^31 - 1", filters.bytes());
  }
  if (p.weights.any && p.prop == prop_kind::forward_inference)
    p.weights = p.weights.made_opaque(filters.opaque(device));
  p.settle_layouts();
  for (const Argument& argument : p.arguments()) {
    const Opaque& layout = argument.tensor.opaque;
    if (layout && (argument.id != ANYDNN_ARG_WEIGHTS || layout != filters.opaque(device))) {
      return decline("{} is {}, a layout that it does not know", argument_name(argument.id), argument.tensor);
    }
  }
  for (const Tensor* image : {&p.src, &p.dst}) {
    if (has_spatial_blocks(*image)) return decline("{} has blocks on a spatial axis", *image);
  }
  return {};
}

int64_t count_tiles(const ConvProblem& p, int m) {
  return p.batch() * div_up(p.window[1].out, m) * div_up(p.window[2].out, m);
}

Source winograd_source(const char* file, const ConvProblem& p, int m, int slice) {
  Source source(file);
  FilterLayout::of(p.weights, m).define(source, p.aligned || !p.weights.opaque);
  source.define("SLICE", slice).define("SIZE_K", round_up(p.group_ic(), slice));
  define_index_type(source, p);
  const WindowAxis& h = p.window[1];
  const WindowAxis& w = p.window[2];
  const bool has_whole_tiles = h.out % m == 0 && w.out % m == 0;
  source.define("PAD_H", h.pad).define("PAD_W", w.pad).define("WHOLE_TILES", has_whole_tiles);
  source.define("INSIDE_COLUMNS", has_whole_tiles ? w.in + w.pad - (w.out - m) : 0);
  source.pass("in_H", h.in).pass("in_W", w.in).pass("out_H", h.out).pass("out_W", w.out);
  source.pass_divisor("tiles_H", div_up(h.out, m))
      .pass_divisor("tiles_W", div_up(w.out, m))
      .pass("tiles", count_tiles(p, m));
  define_tensor(source, "src", p.src);
  define_tensor(source, "dst", p.dst);
  define_image(source, "src", p.src, m, p.aligned);
  const int vector_width = define_image(source, "dst", p.dst, m, p.aligned);
  emit_epilogue(source, p.epilogue, p.dst, {.axis = kWidthAxis, .vector_width = vector_width, .aligned = p.aligned});
  return source;
}

WinogradSideKernels::Plan WinogradSideKernels::plan(const ConvProblem& p, int m, const DeviceInfo& device) {
  Plan plan{.m = m, .us = PaddingEraser::estimate_us(p, device)};
  if (!p.weights.opaque) {
    const FilterLayout filters = FilterLayout::of(p.weights, m);
    plan.filters = plan.scratch.book<std::byte>(filters.bytes());
    plan.us += FilterTransform::estimate_us(filters, device);
  }
  return plan;
}

WinogradSideKernels::WinogradSideKernels(const ConvProblem& p, const Plan& plan, impl::Device& device)
    : filters_(plan.filters), padding_(p, device) {
  if (p.weights.opaque) return;
  transform_.emplace(p.weights, p.weights.made_opaque(FilterLayout::of(p.weights, plan.m).opaque(device.info())), true,
                     device);
}

Buffer WinogradSideKernels::run(const Args& args, Queue& queue) const {
  padding_.run(args, queue);
  if (!transform_) return args[ANYDNN_ARG_WEIGHTS];
  transform_->run(args[ANYDNN_ARG_WEIGHTS], args[filters_], queue);
  return args[filters_];
}

}  // namespace anydnn::impl::gpu
