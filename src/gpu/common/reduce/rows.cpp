#include "gpu/common/reduce/rows.hpp"

#include <bit>

#include "common/core/implementation.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {

namespace {

constexpr int64_t kFewRowsPerUnit = 2;

}  // namespace

RowTiling RowTiling::choose(const Problem& p, int axis, std::vector<const Tensor*> inputs, const DeviceInfo& device,
                            int most_lanes) {
  const auto count = static_cast<int64_t>(inputs.size());
  inputs.push_back(&p.dst);
  const int vector_width = vector_length(inputs, axis, p.aligned);
  const int64_t length = p.dst.axes[axis].padded;
  const int64_t rows = p.dst.padded_elements() / length;
  const int64_t chunks = div_up(length, vector_width);
  const auto power_within = [&](int64_t wanted, int64_t most) {
    most = std::min<int64_t>(most, std::bit_floor<unsigned>(device.max_group_size));
    return static_cast<int>(std::min<int64_t>(std::bit_ceil<uint64_t>(wanted), most));
  };

  // Each thread has enough loads under way to hide their latency, and a row's threads read whole lines of memory.
  constexpr int64_t kMostValues = 32;
  const int64_t each = std::min<int64_t>(kMostValues / count / vector_width, 8);
  int lanes =
      power_within(std::max(div_up(chunks, std::max<int64_t>(each, 1)), std::min<int64_t>(chunks, 8)), most_lanes);
  // If the rows lie side by side in memory, one thread for each row reads whole lines too, provided that they fill the
  // device.
  if (innermost_axis(p.src) != axis && rows >= int64_t{device.compute_units} * usual_threads(device)) lanes = 1;
  const bool in_registers = div_up(chunks, lanes) * vector_width * count <= kMostValues;
  return {axis,
          vector_width,
          lanes,
          std::max(lanes, power_within(128, 128)),
          in_registers,
          rows,
          div_up(chunks, lanes),
          (p.dst.size(axis) - 1) / (lanes * vector_width)};
}

RowTiling RowTiling::for_changing_lengths(const Problem& p, const DeviceInfo& device) const {
  // With a few short rows the launch takes most of the time, so one kernel serves them all.
  constexpr int kLanes = 256;
  constexpr int kChunks = 8;
  if (device.max_group_size >= kLanes && p.dst.axes[axis].padded <= kLanes * kChunks &&
      rows <= kFewRowsPerUnit * device.compute_units) {
    return {.axis = axis,
            .vector_width = 1,
            .lanes = kLanes,
            .threads = kLanes,
            .in_registers = true,
            .rows = rows,
            .chunks = kChunks,
            .whole_chunks = 0};
  }
  // Rows of whole vectors keep their exact number of chunks, because rounding it up would cost them up to a tenth.
  RowTiling t = *this;
  if (bytes_for(p.src.type, vector_width) == kVectorBytes || !in_registers) return t;
  t.chunks = static_cast<int64_t>(std::bit_ceil<uint64_t>(chunks));
  t.whole_chunks = std::min(whole_chunks, t.chunks / 2);
  return t;
}

bool RowTiling::has_few_rows(const DeviceInfo& device) const {
  return in_registers && rows <= kFewRowsPerUnit * device.compute_units && threads <= usual_threads(device);
}

RowTiling RowTiling::with_more_lanes(const Problem& p, const DeviceInfo& device) const {
  RowTiling t = *this;
  while (t.chunks > 1 && 2 * t.lanes <= usual_threads(device)) t.lanes *= 2, t.chunks = div_up(t.chunks, 2);
  t.threads = std::max(t.threads, t.lanes);
  t.whole_chunks = (p.dst.size(axis) - 1) / (t.lanes * vector_width);
  return t;
}

double RowTiling::us(const Problem& p, const DeviceInfo& device) const {
  return roofline_us(device, 0, (in_registers ? 1.1 : 1.5) * p.argument_bytes());
}

Source RowTiling::source(const char* file, const Problem& p) const {
  const Walk walk = without_axis(walk_in_memory_order(p.dst), axis);

  Source source(file);
  source.define("THREADS", threads).define("LANES", lanes).define("VEC", vector_width).define("AXIS", axis);
  const auto [length, padded_length] = std::pair(p.dst.size(axis), p.dst.axes[axis].padded);

  source.pass("rows", rows).pass("length", length).pass("padded_length", padded_length).pass("chunks", chunks);
  source.define("IN_REGISTERS", in_registers).define("HAS_PADDING", padded_length > length);
  if (in_registers) source.define("CHUNKS", chunks);
  source.define("WHOLE_CHUNKS", in_registers ? whole_chunks : 0);
  source.define("LONG_ROWS", chunks * vector_width > kLongestChain);
  define_index_type(source, p);
  define_tensor(source, "src", p.src);
  define_tensor(source, "dst", p.dst);
  define_padding(source, p.dst);
  define_walk(source, walk);
  emit_epilogue(source, p.epilogue, p.dst, {.axis = axis, .vector_width = vector_width, .aligned = p.aligned});
  return source;
}

}  // namespace anydnn::impl::gpu
