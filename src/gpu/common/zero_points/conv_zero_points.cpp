#include "gpu/common/zero_points/conv_zero_points.hpp"

#include <bit>
#include <numeric>

#include "gpu/common/codegen/emitter.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

// These are the arguments of border_class in zero_points.h, and the number of classes.
struct Borders {
  Borders(const WindowAxis& a, bool is_backward) : period(is_backward ? a.stride : 1) {
    const auto windows_before = [&](int64_t pixel) { return div_up(std::max<int64_t>(pixel, 0), a.stride); };
    const int64_t pixels = is_backward ? a.in : a.out;
    first = std::clamp<int64_t>(is_backward ? a.extent() - 1 - a.pad : windows_before(a.pad), 0, pixels);
    end = std::clamp(is_backward ? a.out * a.stride - a.pad : windows_before(a.in + a.pad - a.extent() + 1), first,
                     pixels);
    classes = first + period + pixels - end;
  }
  int64_t period, first, end, classes;
};

// A Pass is what the corrections need to know of a convolution in either direction.
struct Pass {
  static Pass of(const Problem& problem) {
    if (const auto* forward = dynamic_cast<const ConvProblem*>(&problem)) return {*forward, false};
    return {static_cast<const ConvBackwardDataProblem&>(problem), true};
  }
  template <class Convolution>
  Pass(const Convolution& p, bool backward)
      : is_backward(backward),
        window(p.window),
        weights(p.weights),
        src_zero_point(p.src_zero_point),
        weights_zero_point(p.weights_zero_point),
        src_channels(backward ? p.group_oc() : p.group_ic()),
        dst_channels(backward ? p.group_ic() : p.group_oc()) {}

  Borders borders(int axis) const { return {window[axis], is_backward}; }
  int64_t classes() const { return borders(0).classes * borders(1).classes * borders(2).classes; }
  // Returns the layout of the window sums: one for each pixel of dst and each group.
  Tensor window_sums(const Tensor& dst) const {
    Dims sizes = dst.sizes();
    sizes[1] = weights.size(0);
    return Tensor::undecided(sizes, DataType::s32).laid_out(channels_last_order(5));
  }
  Source source(const char* file, const Problem& problem, int64_t largest_index = 0) const {
    Source result(file);
    result.define("BACKWARD", is_backward).pass("src_channels", src_channels);
    if (weights_zero_point) result.define("WEIGHTS_ZERO_T", weights_zero_point.tensor.type);
    define_index_type(result, problem, largest_index);
    define_window(result, window);
    return result;
  }

  bool is_backward;
  const Window& window;
  const Tensor& weights;
  const Operand& src_zero_point;
  const Operand& weights_zero_point;
  int64_t src_channels, dst_channels;  // A group has this many.
};

// The first term is a table of s64, with the channels for each class of pixels. Their lower halves follow it as s32.
std::string emit_table(EpilogueEmitter& e, const Pass& pass, const Tensor& dst) {
  Source& source = e.source();
  std::string offset = "at.d[1]";
  int64_t stride = dst.size(1);
  for (int i = 2; i >= 0; --i) {
    const Borders borders = pass.borders(i);
    if (borders.classes == 1) continue;
    const std::string first = source.size(borders.first);
    const std::string end = source.size(borders.end);
    offset += fmt::format(" + border_class(at.d[{}], {}, {}, {}) * {}", 2 + i, first, end, borders.period,
                          source.size(stride));
    stride *= borders.classes;
  }
  source.generate("#include \"gpu/common/zero_points/zero_points.h\"\n").pass("corrections", stride);
  source.generate_function("index_t", "corrections_offset", "Position at", fmt::format("return {};", offset));
  e.add_buffer(DataType::s32, "corrections");
  e.add_buffer(pass.src_zero_point.tensor.type, "src_zero");
  return "((GLOBAL const s64*)e->corrections)[corrections_offset(at) + i]";
}

// The second term is an s64 for each window sum.
std::string emit_window_sums(EpilogueEmitter& e, const Pass& pass, const Tensor& dst) {
  Source& source = e.source();
  const Tensor sums = pass.window_sums(dst);
  const std::string to_group = sums.size(1) > 1 ? fmt::format("uindex_t number = at.d[1]; (void){}; at.d[1] = number; ",
                                                              source.take_digit(pass.dst_channels))
                                                : "";
  source.generate_function("index_t", "window_sums_offset", "Position at",
                           fmt::format("{}return {};", to_group, offset_expression(source, sums, sums)));
  e.add_buffer(DataType::s32, "window_sums");
  return "((GLOBAL const s64*)e->window_sums)[window_sums_offset(moved(at, 1, i))]";
}

void emit(EpilogueEmitter& e, const Problem& problem) {
  const Pass pass = Pass::of(problem);
  const std::string table = pass.src_zero_point ? emit_table(e, pass, problem.dst) : "0";
  const std::string sums = pass.weights_zero_point ? emit_window_sums(e, pass, problem.dst) : "0";
  e.write("#if !CORRECTS_TILE\n");
  emit_correction(e, table + " + " + sums);
  e.write("#endif\n");
}

void add_args(KernelArgs& values, const Problem& problem, const Args& args) {
  const Pass pass = Pass::of(problem);
  if (pass.src_zero_point) values.add(args[kArgWeightsSums]), values.add(args[pass.src_zero_point.arg]);
  if (pass.weights_zero_point) values.add(args[kArgSrcSums]);
}

std::unique_ptr<Executable> build_table(const Problem& problem, impl::Device& device) {
  const Pass pass = Pass::of(problem);
  const auto taps = static_cast<int>(pass.window.taps());
  const int64_t filters = problem.dst.size(1);
  // Weights that share their zero point of src are summed in vectors.
  const int k_axis = pass.is_backward ? 1 : 2;
  const int vector_width =
      pass.src_zero_point.tensor.elements() == 1 ? vector_length({&pass.weights}, k_axis, problem.aligned) : 1;
  constexpr int64_t kMostLanes = 16;
  const int threads = usual_threads(device.info());
  const auto lanes = static_cast<int>(
      std::bit_floor<uint64_t>(std::min<int64_t>({threads / taps, pass.src_channels / vector_width, kMostLanes})));
  const int own_filters = std::min(threads / (lanes * taps), 32);
  Source source = pass.source("gpu/common/zero_points/zero_point_corrections.cl", problem);
  source.pass_divisor("dst_channels", pass.dst_channels).pass("filters", filters).pass("classes", pass.classes());
  source.define("LANES", lanes).define("FILTERS", own_filters).define("VEC", vector_width);
  define_tensor(source, "weights", pass.weights);
  define_tensor(source, "src_zero", pass.src_zero_point.tensor, problem.src);
  for (int i = 0; i < 3; ++i) {
    const Borders borders = pass.borders(i);
    const auto named = [&](const char* name) { return fmt::format("{}_{}", name, "DHW"[i]); };
    source.pass(named("first"), borders.first)
        .pass(named("end"), borders.end)
        .pass_divisor(named("classes"), borders.classes);
  }
  const SizedKernel kernel(device, source, "zero_point_corrections",
                           {div_up(filters, own_filters), own_filters * lanes * taps});
  const int src_zero = pass.src_zero_point.arg;
  const int weights_zero = pass.weights_zero_point ? pass.weights_zero_point.arg : src_zero;  // It may go unread.
  return make_executable([=](const Args& args, Queue& queue) {
    kernel.launch(queue, KernelArgs(kernel.sizes, args[ANYDNN_ARG_WEIGHTS], args[src_zero], args[weights_zero],
                                    args[ANYDNN_ARG_DST]));
  });
}

std::unique_ptr<Executable> build_window_sums(const Problem& problem, impl::Device& device) {
  constexpr int64_t kMostLanes = 16;
  const Pass pass = Pass::of(problem);
  const Tensor sums = pass.window_sums(problem.dst);
  const int64_t vector_width = std::gcd<int64_t>(vector_length({&problem.src}, 1, problem.aligned), pass.src_channels);
  // Where the pixels of src are innermost, neighbouring threads rather take neighbouring pixels.
  const int64_t sharers = innermost_axis(problem.src) == 1 ? pass.src_channels / vector_width : 1;
  const auto lanes = static_cast<int64_t>(std::bit_floor<uint64_t>(std::min(sharers, kMostLanes)));
  const Grid grid = thread_each(sums.elements() * lanes, device.info());
  Source source = pass.source("gpu/common/zero_points/window_sums.cl", problem, sums.elements() * lanes);
  source.define("THREADS", grid.threads).define("LANES", lanes).define("VEC", vector_width);
  source.pass("count", sums.elements());
  define_tensor(source, "src", problem.src);
  define_walk(source, walk_in_memory_order(sums));
  const SizedKernel kernel(device, source, "window_sums", grid);
  return make_executable([kernel, zero_point = pass.weights_zero_point.arg](const Args& args, Queue& queue) {
    kernel.launch(queue, KernelArgs(kernel.sizes, args[ANYDNN_ARG_SRC], args[zero_point], args[ANYDNN_ARG_DST]));
  });
}

}  // namespace

std::optional<Decline> check_conv_zero_points(const Problem& problem, const DeviceInfo& device) {
  const Pass pass = Pass::of(problem);
  const int64_t taps = pass.window.taps();
  if (pass.src_zero_point && taps > usual_threads(device))
    return decline("the filter has {} taps; with zero points of src the limit is {}", taps, usual_threads(device));
  // The table has a class of pixels for each phase, however small the image is.
  constexpr double kMostPhases = 4096;
  double phases = 1;
  for (int i = 0; i < 3; ++i) phases *= static_cast<double>(pass.borders(i).period);
  if (pass.src_zero_point && phases > kMostPhases)
    return decline("the strides make {} phases; with zero points of src the limit is {}", phases, kMostPhases);
  return check_corrected_terms(pass.src_channels * taps);
}

bool has_row_of_corrections(const Problem& problem) {
  const auto* p = dynamic_cast<const ConvProblem*>(&problem);
  return p != nullptr && p->src_zero_point && p->src_zero_point.tensor.elements() == 1 && !p->weights_zero_point;
}

ZeroPointPlan plan_conv_zero_points(const Problem& problem, const PlanContext& context, ScratchLedger& ledger) {
  static constexpr EpilogueHead kHead{.emit = emit, .add_args = add_args};
  const Pass pass = Pass::of(problem);
  ZeroPointPlan plan{{}, &kHead};
  const auto prepare = [&](int id, int64_t count, const KernelFactory& build, double us) {
    const Slot slot = ledger.book<int64_t>(count);
    plan.preparations.push_back(
        {{.plan = NestedPlan{problem.clone(), build}.route(ANYDNN_ARG_DST, slot), .us = us}, id, slot});
  };
  if (pass.src_zero_point) {
    const int64_t entries = pass.classes() * problem.dst.size(1);
    prepare(kArgWeightsSums, entries + div_up(entries, 2) + kCorrectionsSlack, build_table,
            roofline_us(context, 0, 2 * static_cast<double>(pass.weights.elements())));
  }
  if (pass.weights_zero_point) {
    constexpr double kOperationsPerByte = 6;  // Unpacking a byte and adding it takes three instructions.
    const int64_t count = pass.window_sums(problem.dst).elements();
    const auto added = static_cast<double>(count * pass.src_channels * pass.window.taps());
    prepare(kArgSrcSums, count, build_window_sums,
            roofline_us(context, kOperationsPerByte * added / context.f32_rate,
                        static_cast<double>(problem.src.elements() + 2 * count * int64_t{sizeof(int64_t)})));
  }
  return plan;
}

}  // namespace anydnn::impl::gpu
