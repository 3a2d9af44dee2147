// Eltwise, binary and reorder: element by element, or through a tile where the layouts cross.
#include "common/problems/elementwise.hpp"

#include <bit>

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

// Returns the same work with as few axes as possible, in dst's order. That lengthens vectors, and lets all dense
// tensors of one layout share a kernel.
ElementwiseProblem simplified(ElementwiseProblem p) {
  if (p.is_copy() && p.src.type == DataType::s32) p.src.type = p.dst.type = DataType::f32;  // The bits only move.
  std::vector<Tensor*> tensors{&p.dst, &p.src};
  for (Operand* operand : p.epilogue.operands()) tensors.push_back(&operand->tensor);
  if (!std::all_of(tensors.begin(), tensors.end(), [](const Tensor* t) { return t->is_plain(); })) return p;

  Order order = p.dst.order();
  std::erase_if(order, [&](int d) { return p.dst.size(d) == 1 && d != order.front(); });
  for (Tensor* tensor : tensors) {
    std::vector<Axis> axes;
    for (const int d : order) axes.push_back({tensor->size(d), tensor->size(d), tensor->stride(d)});
    tensor->axes = axes;
  }
  for (int d = p.dst.rank() - 1; d > 0; --d) {
    const auto joins = [&](const Tensor* t) {
      const bool both_broadcast = t->size(d - 1) == 1 && t->size(d) == 1;
      const bool both_whole = t->size(d - 1) == p.dst.size(d - 1) && t->size(d) == p.dst.size(d);
      return both_broadcast || (both_whole && t->stride(d - 1) == t->size(d) * t->stride(d));
    };
    if (!std::all_of(tensors.begin(), tensors.end(), joins)) continue;
    for (Tensor* t : tensors) {
      t->axes[d].size = t->axes[d].padded = t->size(d - 1) * t->size(d);
      t->axes.erase(t->axes.begin() + d - 1);
    }
  }
  return p;
}

// All these kernels take (sizes, src, dst, the epilogue's).
class ElementwiseKernel {
 public:
  using Problem = ElementwiseProblem;
  struct Plan {
    Epilogue epilogue;
    Source source;
    Grid grid;

    const char* entry;
  };

  ElementwiseKernel(const Problem& /*problem*/, const Plan& plan, impl::Device& device)
      : epilogue_(plan.epilogue), kernel_(device, plan.source, plan.entry, plan.grid) {}

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST]);
    add_epilogue_args(values, epilogue_, args);
    kernel_.launch(queue, values);
  }

 protected:
  static Source start_source(const char* file, const Problem& p, int threads, const Walk& walk, int axis,
                             int vector_width) {
    Source source(file);
    source.define("THREADS", threads).pass("count", length_of(walk));
    define_index_type(source, p);
    define_tensor(source, "src", p.src, p.dst);
    define_tensor(source, "dst", p.dst);
    define_padding(source, p.dst);
    define_walk(source, walk);
    emit_epilogue(source, p.epilogue, p.dst, {.axis = axis, .vector_width = vector_width, .aligned = p.aligned});
    return source;
  }

 private:
  Epilogue epilogue_;
  SizedKernel kernel_;
};

// Short vectors leave too few bytes in flight to fill the memory's pipe.
double narrowness(const Tensor& tensor, int vector_width) {
  return std::max(1., 8. / static_cast<double>(vector_width * size_of(tensor.type)));
}

struct Elementwise : ElementwiseKernel {
  using ElementwiseKernel::ElementwiseKernel;

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    if (given.needs_exact_integers()) return decline("it computes in f32, which has fewer digits than s32");
    if (bits_of(given.dst.type) < 8) return decline("dst is {}, and it writes whole bytes", given.dst.type);
    given.settle_layouts();
    const Problem p = simplified(given);
    const int axis = innermost_axis(p.dst);
    const int threads = usual_threads(device);
    // A launch that cannot give each SM one group is bound by its latency, so short vectors are not worth a kernel.
    const bool is_tiny = p.dst.elements() <= int64_t{threads} * device.compute_units;
    const auto width_for = is_tiny ? whole_vector_or_one : vector_length;
    const int both = width_for({&p.src, &p.dst}, axis, p.aligned);
    const int vector_width = both > 1 ? both : width_for({&p.dst}, axis, p.aligned);
    const Walk walk = walk_in_memory_order(p.dst, vector_width);
    Source source = start_source("gpu/common/elementwise/elementwise.cl", p, threads, walk, axis, vector_width);
    source.define("AXIS", axis).define("VEC", vector_width).define("SRC_VECTORS", both > 1);
    constexpr int64_t kMostRepeats = 4;
    const int64_t widest = std::max(bytes_for(p.src.type, vector_width), bytes_for(p.dst.type, vector_width));
    const int64_t repeats = is_tiny ? 1 : std::clamp<int64_t>(kVectorBytes / widest, 1, kMostRepeats);
    source.define("SRC_PER_UNIT", elements_per_address(p.src.type)).define("REPEATS", repeats);

    // A gather uses one element of each 32-byte sector, unless lines are so short that the cache holds the rest.
    const bool gathers = p.src.size(axis) > 1 && innermost_axis(p.src) != axis;
    const double waste = gathers ? std::clamp(static_cast<double>(p.src.size(axis)) / 4, 1., 4.) : 1;
    const double us = roofline_us(device, 0, given.argument_bytes() * waste * narrowness(p.dst, vector_width));

    return Offer<Plan>{
        .plan = {p.epilogue, source, thread_each(div_up(length_of(walk), repeats), device), "elementwise"},
        .us = us,
        .needs_alignment = p.aligned};
  }
};

struct ElementwiseNibbles : ElementwiseKernel {
  using ElementwiseKernel::ElementwiseKernel;

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    if (bits_of(given.dst.type) >= 8) return decline("dst is {}, and it writes only types of 4 bits", given.dst.type);
    given.settle_layouts();
    if (const std::string obstacle = given.obstacle_to_writing(); !obstacle.empty()) return Decline{obstacle};
    const Problem p = simplified(given);
    const Walk walk = walk_in_memory_order(p.dst);
    const Grid grid = thread_each(div_up(length_of(walk), 2), device);
    const Source source = start_source("gpu/common/elementwise/elementwise_nibbles.cl", p, grid.threads, walk, 0, 1);
    return Offer<Plan>{.plan = {p.epilogue, source, grid, "elementwise_nibbles"},
                       .us = roofline_us(device, 0, 2 * given.argument_bytes())};
  }
};

struct Transpose : ElementwiseKernel {
  using ElementwiseKernel::ElementwiseKernel;

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    if (given.needs_exact_integers()) return decline("it computes in f32, which has fewer digits than s32");
    given.settle_layouts();
    const Problem p = simplified(given);
    const int src_axis = innermost_axis(p.src);
    const int dst_axis = innermost_axis(p.dst);
    if (src_axis == dst_axis || p.src.sizes() != p.dst.sizes()) {
      return decline("src {} and dst {} do not cross: it needs equal sizes and other innermost axes", given.src,
                     given.dst);
    }
    const int src_vector_width = vector_length({&p.src}, src_axis, p.aligned);
    const int dst_vector_width = vector_length({&p.dst}, dst_axis, p.aligned);
    const int64_t src_end = p.dst.axes[src_axis].padded;
    const int64_t dst_end = p.dst.axes[dst_axis].padded;
    // The tile is a square, unless one side is shorter: then the other grows.
    const int64_t area = device.shared_per_group >= 48 << 10 ? 4096 : 1024;
    const int64_t side = area == 4096 ? 64 : 32;
    // Sides are powers of two, so that few kernels serve all sizes. That of an image's three colours is exact.
    const auto covering = [](int64_t end) {
      return end == 3 ? end : static_cast<int64_t>(std::bit_ceil<uint64_t>(end));
    };
    const auto other_side = [&](int64_t end, int64_t known) { return std::min(covering(end), area / known / 16 * 16); };
    const int64_t dst_tile = other_side(dst_end, std::min(covering(src_end), side));
    const int64_t src_tile = other_side(src_end, std::min(dst_tile, area / 16));
    if (dst_tile * (src_tile + 1) * 4 > device.shared_per_group) {
      return decline("its tile needs more than the device's {} bytes of shared memory", device.shared_per_group);
    }

    Walk walk;
    for (const int d : p.dst.order()) {
      const int64_t step = d == src_axis ? src_tile : d == dst_axis ? dst_tile : 1;
      walk.push_back({d, div_up(p.dst.axes[d].padded, step), step});
    }
    const int threads = usual_threads(device);
    Source source = start_source("gpu/common/elementwise/transpose.cl", p, threads, walk, dst_axis, dst_vector_width);
    source.define("SRC_AXIS", src_axis)
        .define("SRC_VEC", src_vector_width)
        .define("SRC_TILE", src_tile)
        .pass("src_end", src_end);
    source.define("DST_AXIS", dst_axis)
        .define("DST_VEC", dst_vector_width)
        .define("DST_TILE", dst_tile)
        .pass("dst_end", dst_end);

    const int64_t tiles = length_of(walk);
    const double fill = static_cast<double>(p.dst.padded_elements()) / static_cast<double>(tiles * area);
    const double us = roofline_us(device, 0, given.argument_bytes() * std::max(1.2, 0.3 / fill));
    return Offer<Plan>{
        .plan = {p.epilogue, source, {tiles, threads}, "transpose"}, .us = us, .needs_alignment = p.aligned};
  }
};

// For a layout like CHWN4, returns the axis that lies just outside its one block of four, if that is another axis.
std::optional<int> axis_outside_fours(const Tensor& tensor) {
  if (tensor.blocks.size() != 1 || tensor.blocks[0].size != 4) return std::nullopt;
  for (int d = 0; d < tensor.rank(); ++d) {
    if (d != tensor.blocks[0].axis && tensor.size(d) > 1 && tensor.stride(d) == 4) return d;
  }
  return std::nullopt;
}

struct TransposeFours : ElementwiseKernel {
  using ElementwiseKernel::ElementwiseKernel;

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    if (given.needs_exact_integers()) return decline("it computes in f32, which has fewer digits than s32");
    given.settle_layouts();
    const Problem p = simplified(given);
    const bool src_has_fours = p.dst.is_plain();
    const Tensor& blocked = src_has_fours ? p.src : p.dst;
    const Tensor& plain = src_has_fours ? p.dst : p.src;
    const std::optional<int> outside = axis_outside_fours(blocked);
    if (!outside || !plain.is_plain() || *outside == innermost_axis(plain) || p.src.sizes() != p.dst.sizes())
      return decline("src {} and dst {} are not a layout like CHWN4 and a plain one that crosses it", given.src,
                     given.dst);
    const int channels = blocked.blocks[0].axis;
    const int src_axis = src_has_fours ? *outside : innermost_axis(plain);
    const int dst_axis = src_has_fours ? innermost_axis(plain) : *outside;
    const int side = device.shared_per_group >= 32 << 10 ? 32 : 16;
    Walk walk;
    for (const int d : p.dst.order()) {
      const int64_t step = (d == src_axis || d == dst_axis ? side : 1) * (d == channels ? 4 : 1);
      walk.push_back({d, div_up(p.dst.axes[d].padded, step), step});
    }
    const auto vector_width_of = [&](const Tensor& tensor) {
      return std::min(4, vector_length({&tensor}, channels, p.aligned));
    };
    const int threads = usual_threads(device);
    Source source =
        start_source("gpu/common/elementwise/transpose_fours.cl", p, threads, walk, channels, vector_width_of(p.dst));
    source.define("SIDE", side)
        .define("CHANNEL_AXIS", channels)
        .pass("channels", p.dst.size(channels))
        .pass("padded_channels", p.dst.axes[channels].padded);
    source.define("SRC_AXIS", src_axis)
        .pass("src_end", p.dst.axes[src_axis].padded)
        .define("SRC_VEC", vector_width_of(p.src));
    source.define("DST_AXIS", dst_axis)
        .pass("dst_end", p.dst.axes[dst_axis].padded)
        .define("DST_VEC", vector_width_of(p.dst));

    const int64_t tiles = length_of(walk);
    const double fill = static_cast<double>(p.dst.padded_elements()) / static_cast<double>(tiles * side * side * 4);
    const double us = roofline_us(device, 0, given.argument_bytes() * std::max(1.15, 0.3 / fill));
    return Offer<Plan>{
        .plan = {p.epilogue, source, {tiles, threads}, "transpose_fours"}, .us = us, .needs_alignment = p.aligned};
  }
};

}  // namespace

Implementation elementwise() { return describe<Elementwise>("elementwise").also_taking(kNarrowTypes); }
Implementation elementwise_nibbles() {
  return describe<ElementwiseNibbles>("elementwise_nibbles").also_taking(kNarrowTypes);
}
Implementation transpose() { return describe<Transpose>("transpose"); }
Implementation transpose_fours() { return describe<TransposeFours>("transpose_fours"); }

}  // namespace anydnn::impl::gpu
