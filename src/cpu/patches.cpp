#include "cpu/patches.hpp"

#include <cstring>
#include <utility>

#include "cpu/zero_points.hpp"

namespace anydnn::impl::cpu {

Patches::Plan::Plan(const ConvProblem& p, const Depth& depth, int64_t rows, const Workers& workers,
                    ScratchLedger& ledger)
    // An odd number of cache lines, so that the rows spread over all sets.
    : pitch(depth.piece_words < 16 ? depth.piece_words : (div_up(depth.piece_words, 16) | 1) * 16),
      origins(workers.book<Origin>(ledger, rows)),
      pointers(workers.book<const float*>(ledger, depth.chunk_strips * rows)),
      places(workers.book<int32_t>(ledger, rows)),
      stage(workers.book(ledger, reads_in_place(p) && depth.strip_taps == 1 ? 0 : depth.chunk_strips * rows * pitch)),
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
    const bool is_interior = fits(z, d) && fits(y, h);
    for (int64_t column = (first + r) % w.out; column < w.out && r < rows; ++column, ++r) {
      const int64_t x = column * w.stride - w.pad;
      origins_[r] = {start + x * p.src.stride(4), {z, y, x}, is_interior && fits(x, w)};
    }
  }
  if (!p.is_integer()) return;
  for (int64_t c = 0; c < (p.src_zero_point.tensor.elements() > 1 ? p.group_ic() : 1); ++c) {
    zero_points_[c] = static_cast<int16_t>(zero_point(p.src_zero_point, args, first_channel_ + c));
  }
}

void Patches::Block::point(const Depth::Chunk& chunk, bool may_skip, Product& product) {
  const ConvProblem& p = owner_.p_;
  const auto [d, h, w] = p.window.axes;
  const int64_t taps = owner_.depth_.strip_taps;
  const int64_t pitch = owner_.plan_.pitch;
  const bool skips = may_skip && chunk.strips == 1 && p.window.taps() > 1;
  const bool in_place = owner_.in_place_;
  const float* floats = in_place ? reinterpret_cast<const float*>(src_) + first_channel_ + chunk.first_value : nullptr;
  const auto is_inside = [](int64_t i, const WindowAxis& axis) { return i >= 0 && i < axis.in; };

  int64_t count = 0;
  for (int64_t strip = chunk.first_strip; strip < chunk.first_strip + chunk.strips; ++strip) {
    const int64_t tap = strip * taps;
    const std::array shift{tap / w.taps / h.taps * d.step, tap / w.taps % h.taps * h.step, tap % w.taps * w.step};
    const int64_t distance = shift[0] * p.src.stride(2) + shift[1] * p.src.stride(3) + shift[2] * p.src.stride(4);
    for (int32_t r = 0; r < rows_; ++r) {
      if (in_place && !skips) {  // the usual case, in a loop that is short enough to keep its registers
        for (; r < rows_ && origins_[r].is_interior; ++r) pointers_[count++] = floats + (origins_[r].offset + distance);
        if (r == rows_) break;
      }
      const Origin& origin = origins_[r];
      const int64_t offset = origin.offset + distance;
      const int64_t x = origin.pixel[2] + shift[2];
      const int64_t begin = std::max<int64_t>(-x, 0);  // the strip's taps inside the image
      const int64_t end = std::min(w.in - x, taps);
      if (begin >= end || !is_inside(origin.pixel[0] + shift[0], d) || !is_inside(origin.pixel[1] + shift[1], h)) {
        if (!skips) pointers_[count++] = owner_.zeros_.data();
        continue;
      }
      if (skips) places_[count] = r;
      if (in_place && end - begin == taps) {
        pointers_[count++] = floats + offset;
        continue;
      }
      float* staged = stage_ + count * pitch;
      pointers_[count++] = staged;
      if (end - begin == taps) {
        enqueue(offset, staged, chunk);
      } else {
        std::memset(staged, 0, chunk.words * sizeof(float));
        stage({offset + begin * p.group_ic(), 0, 1, staged}, 0, (end - begin) * p.group_ic(), begin * p.group_ic());
      }
    }
  }
  stage(std::exchange(pending_, {}), chunk.first_value, chunk.values, 0);

  product.a = pointers_;
  product.rows = count / chunk.strips;
  product.segments = chunk.strips;
  product.depth = chunk.words;
  product.places = product.rows < rows_ ? places_ : nullptr;
}

void Patches::Block::enqueue(int64_t offset, float* to, const Depth::Chunk& chunk) {
  Run& run = pending_;
  if (run.rows == 1) run.stride = offset - run.offset;
  if (run.rows > 0 && offset == run.offset + run.rows * run.stride && to == run.to + run.rows * owner_.plan_.pitch) {
    ++run.rows;
  } else {
    stage(std::exchange(run, {offset, 0, 1, to}), chunk.first_value, chunk.values, 0);
  }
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
