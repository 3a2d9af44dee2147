#include "cpu/patches.hpp"

#include <cstring>
#include <numeric>
#include <utility>

#include "cpu/zero_points.hpp"

namespace anydnn::impl::cpu {

Patches::Plan::Plan(const ConvProblem& p, const Depth& depth, int64_t rows, const Workers& workers,
                    ScratchLedger& ledger)
    : pitch(reads_in_place(p) ? depth.piece_words : spread(depth.chunk_words())),
      origins(workers.book<Origin>(ledger, rows)),
      pointers(workers.book<const float*>(ledger, depth.chunk_strips * rows)),
      places(workers.book<int32_t>(ledger, rows)),
      stage(workers.book(ledger, !reads_in_place(p)     ? rows * pitch
                                 : depth.strip_taps > 1 ? depth.chunk_strips * rows * pitch
                                                        : 0)),
      zero_points(workers.book<int16_t>(ledger, p.is_integer() ? p.group_ic() : 0)) {}

bool Patches::reads_in_place(const ConvProblem& p) {
  return p.src.type == DataType::f32 && Ruler(p.src, p.src.sizes(), {1}).is_contiguous();
}

Patches::Patches(const ConvProblem& p, const Depth& depth, const Plan& plan, const Kernels& kernels)
    : p_(p),
      depth_(depth),
      plan_(plan),
      kernels_(kernels),
      images_(p.src, p.src.sizes(), {0}),
      channels_(p.src, p.src.sizes(), {1}),
      in_place_(reads_in_place(p)),
      zeros_(depth.piece_words) {}

Patches::Block::Block(const Patches& patches, const Args& args, int worker, int64_t group, int64_t first, int64_t rows)
    : owner_(patches),
      src_(args[ANYDNN_ARG_SRC].as()),
      first_channel_(group * patches.p_.group_ic()),
      rows_(rows),
      origins_(patches.plan_.origins.of<Origin>(args, worker)),
      pointers_(patches.plan_.pointers.of<const float*>(args, worker)),
      places_(patches.plan_.places.of<int32_t>(args, worker)),
      stage_(patches.plan_.stage.of(args, worker)),
      zero_points_(patches.plan_.zero_points.of<int16_t>(args, worker)) {
  const ConvProblem& p = patches.p_;
  const auto [d, h, w] = p.window.axes;
  const auto fits = [](int64_t i, const WindowAxis& axis) { return i >= 0 && i + axis.extent() <= axis.in; };
  for (int64_t r = 0; r < rows;) {
    const int64_t line = (first + r) / w.out;
    const int64_t z = line / h.out % d.out * d.stride - d.pad;
    const int64_t y = line % h.out * h.stride - h.pad;
    const int64_t start = patches.images_.offset(line / h.out / d.out) + z * p.src.stride(2) + y * p.src.stride(3);
    const int64_t left = (first + r) % w.out;
    const int64_t count = std::min(w.out - left, rows - r);
    const bool line_fits = fits(z, d) && fits(y, h);
    for (int64_t i = count - 1, interior = 0; i >= 0; --i) {
      const int64_t x = (left + i) * w.stride - w.pad;
      interior = line_fits && fits(x, w) ? interior + 1 : 0;
      origins_[r + i] = {start + x * p.src.stride(4), {z, y, x}, interior};
    }
    r += count;
  }
  if (!p.is_integer()) return;
  for (int64_t c = 0; c < (p.src_zero_point.tensor.elements() > 1 ? p.group_ic() : 1); ++c) {
    zero_points_[c] = static_cast<int16_t>(zero_point(p.src_zero_point, args, first_channel_ + c));
  }
}

void Patches::Block::point(const Depth::Chunk& chunk, bool may_skip, Product& product) {
  const bool skips = may_skip && chunk.strips == 1 && owner_.p_.window.taps() > 1;
  product.a = pointers_;
  product.rows = owner_.in_place_ ? point_into_src(chunk, skips) : stage_all(chunk, skips);
  product.segments = owner_.in_place_ ? chunk.strips : 1;
  product.depth = chunk.words * chunk.strips / product.segments;
  product.places = product.rows < rows_ ? places_ : nullptr;
}

Patches::Block::Strip Patches::Block::strip_at(int64_t index) const {
  const Tensor& src = owner_.p_.src;
  const auto& [d, h, w] = owner_.p_.window.axes;
  const int64_t tap = index * owner_.depth_.strip_taps;
  const std::array shift{tap / w.taps / h.taps * d.step, tap / w.taps % h.taps * h.step, tap % w.taps * w.step};
  return {shift, shift[0] * src.stride(2) + shift[1] * src.stride(3) + shift[2] * src.stride(4)};
}

inline Patches::Block::Taps Patches::Block::taps_inside(const Origin& origin, const Strip& strip) const {
  const Window& window = owner_.p_.window;
  for (const int axis : {0, 1}) {
    const int64_t i = origin.pixel[axis] + strip.shift[axis];
    if (i < 0 || i >= window[axis].in) return {0, 0};
  }
  const int64_t x = origin.pixel[2] + strip.shift[2];
  return {std::max<int64_t>(-x, 0), std::min(window[2].in - x, owner_.depth_.strip_taps)};
}

// Each strip is a segment. Both ways return the number of rows.
int64_t Patches::Block::point_into_src(const Depth::Chunk& chunk, bool skips) {
  const float* floats = reinterpret_cast<const float*>(src_) + first_channel_ + chunk.first_value;
  const int64_t window_stride = owner_.p_.window[2].stride * owner_.p_.src.stride(4);
  int64_t count = 0;
  for (int64_t s = 0; s < chunk.strips; ++s) {
    const Strip strip = strip_at(chunk.first_strip + s);
    for (int64_t r = 0, rows = 0; r < rows_; r += rows) {
      const Origin& origin = origins_[r];
      const int64_t offset = origin.offset + strip.distance;
      const Taps taps = taps_inside(origin, strip);
      rows = std::max<int64_t>(origin.interior, 1);
      if (skips && taps.begin >= taps.end) continue;
      if (skips) std::iota(places_ + count, places_ + count + rows, r);
      if (taps.end - taps.begin == owner_.depth_.strip_taps) {
        for (int64_t i = 0; i < rows; ++i) pointers_[count + i] = floats + offset + i * window_stride;
      } else if (taps.begin >= taps.end) {
        pointers_[count] = owner_.zeros_.data();
      } else {
        pointers_[count] = stage_ + count * owner_.plan_.pitch;
        stage_cut(offset, taps, chunk, stage_ + count * owner_.plan_.pitch);
      }
      count += rows;
    }
  }
  return count / chunk.strips;
}

// The strips of a row are staged side by side, as one segment.
int64_t Patches::Block::stage_all(const Depth::Chunk& chunk, bool skips) {
  const int64_t pitch = owner_.plan_.pitch;
  const int64_t window_stride = owner_.p_.window[2].stride * owner_.p_.src.stride(4);
  int64_t count = 0;
  for (int64_t s = 0; s < chunk.strips; ++s) {
    const Strip strip = strip_at(chunk.first_strip + s);
    Run run{.stride = window_stride};
    count = 0;
    for (int64_t r = 0, rows = 0; r < rows_; r += rows) {
      const Origin& origin = origins_[r];
      const int64_t offset = origin.offset + strip.distance;
      const Taps taps = taps_inside(origin, strip);
      rows = std::max<int64_t>(origin.interior, 1);
      if (skips && taps.begin >= taps.end) continue;
      if (skips) std::iota(places_ + count, places_ + count + rows, r);
      float* to = stage_ + count * pitch + s * chunk.words;
      count += rows;
      if (taps.end - taps.begin < owner_.depth_.strip_taps) {
        stage_cut(offset, taps, chunk, to);
      } else if (run.rows > 0 && offset == run.offset + run.rows * run.stride && to == run.to + run.rows * pitch) {
        run.rows += rows;
      } else {
        stage(std::exchange(run, {offset, window_stride, rows, to}), chunk.first_value, chunk.values, 0);
      }
    }
    stage(run, chunk.first_value, chunk.values, 0);
  }
  for (int64_t r = 0; r < count; ++r) pointers_[r] = stage_ + r * pitch;
  return count;
}

// A strip that lies partly or wholly in the padding.
void Patches::Block::stage_cut(int64_t offset, Taps taps, const Depth::Chunk& chunk, float* to) const {
  std::memset(to, 0, chunk.words * sizeof(float));
  if (taps.begin >= taps.end) return;
  const int64_t channels = owner_.p_.group_ic();
  stage({offset + taps.begin * channels, 0, 1, to}, 0, (taps.end - taps.begin) * channels, taps.begin * channels);
}

// Each staged row gets its values after `skipped` others.
void Patches::Block::stage(const Run& run, int64_t first_value, int64_t values, int64_t skipped) const {
  if (run.rows == 0) return;
  const ConvProblem& p = owner_.p_;
  const Ruler& channels = owner_.channels_;
  const int64_t pitch = owner_.plan_.pitch;
  const int64_t bytes = size_of(p.src.type);
  const bool is_integer = bytes == 1;
  const int64_t zero_stride = is_integer && p.src_zero_point.tensor.elements() > 1 ? 1 : 0;
  for (int64_t done = 0, count = 0; done < values; done += count) {
    const int64_t channel = first_channel_ + first_value + done;
    const int64_t stride = channels.is_contiguous() ? 1 : channels.stride();
    count = channels.is_linear() ? values : std::min(channels.run(channel), values - done);
    std::byte* from = src_ + (run.offset + channels.offset(channel)) * bytes;
    if (!is_integer) {
      owner_.kernels_.load({p.src.type, from, run.stride, stride}, {run.to + skipped + done, pitch, run.rows, count});
      continue;
    }
    // A last odd value needs no partner: the weight beside it is 0.
    owner_.kernels_.widen({p.src.type, from, run.stride, stride}, zero_points_ + (first_value + done) * zero_stride,
                          zero_stride,
                          {reinterpret_cast<int16_t*>(run.to) + skipped + done, 2 * pitch, run.rows, count});
  }
}

}  // namespace anydnn::impl::cpu
