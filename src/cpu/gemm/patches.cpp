#include "cpu/gemm/patches.hpp"

#include <cstring>
#include <numeric>
#include <utility>

#include "cpu/gemm/zero_points.hpp"

namespace anydnn::impl::cpu {

namespace {

// Tells whether every pixel has one window, which is that pixel.
bool is_pointwise(const Window& window) {
  return std::ranges::all_of(window.axes, [](const WindowAxis& a) { return a == WindowAxis{a.in, a.in}; });
}

// Only a matmul has such zero points. Its rows are the batch here, and its window is a single tap.
bool has_row_zero_points(const ConvProblem& p) { return p.src_zero_point && p.src_zero_point.tensor.size(0) > 1; }

}  // namespace

Patches::Plan::Plan(const ConvProblem& p, const KBlocking& k_blocking, int64_t rows, bool must_stage,
                    const Workers& workers, ScratchLedger& ledger)
    : in_place(!must_stage && reads_in_place(p, k_blocking)),
      pitch(in_place ? k_blocking.piece_words : spread(k_blocking.chunk_words())),
      spans(workers.book<Span>(ledger, rows)),
      pointers(workers.book<const float*>(ledger, k_blocking.chunk_strips * rows)),
      places(workers.book<int32_t>(ledger, rows)),
      stage(workers.book(ledger, !in_place                   ? rows * pitch
                                 : k_blocking.strip_taps > 1 ? k_blocking.chunk_strips * rows * pitch
                                                             : 0)),
      zero_points(workers.book<int16_t>(ledger, has_row_zero_points(p) ? rows
                                                : p.is_integer()       ? p.group_ic()
                                                                       : 0)) {}

bool Patches::reads_in_place(const ConvProblem& p, const KBlocking& k_blocking) {
  const bool stays_as_it_is = k_blocking.per_word * size_of(p.src.type) == sizeof(float);
  return stays_as_it_is && (k_blocking.strip_values % k_blocking.per_word == 0 || k_blocking.strip_taps > 1) &&
         IndexMap(p.src, p.src.sizes(), {1}).is_contiguous();
}

bool Patches::are_evenly_spaced(const ConvProblem& p) {
  return is_pointwise(p.window) && IndexMap(p.src, p.src.sizes(), pixels_by_channels().rows).is_linear();
}

Patches::Patches(const ConvProblem& p, const KBlocking& k_blocking, const Plan& plan, const Kernels& kernels)
    : p_(p),
      k_blocking_(k_blocking),
      plan_(plan),
      kernels_(kernels),
      is_pointwise_(is_pointwise(p.window)),
      images_(p.src, p.src.sizes(), is_pointwise_ ? pixels_by_channels().rows : Order{0}),
      window_stride_(is_pointwise_ || p.window.out_pixels() == 1 ? images_.stride()
                                                                 : p.window[2].stride * p.src.stride(4)),
      channels_(p.src, p.src.sizes(), {1}),
      zeros_(k_blocking.piece_words),
      overhang_(plan.in_place ? round_up(k_blocking.strip_values, k_blocking.per_word) - k_blocking.strip_values : 0),
      overhung_pixels_(div_up(overhang_, p.group_ic())) {}

Patches::Block::Block(const Patches& patches, const Args& args, int worker, int64_t group, int64_t first, int64_t rows)
    : owner_(patches),
      src_(args[ANYDNN_ARG_SRC].as()),
      first_channel_(group * patches.p_.group_ic()),
      rows_(rows),
      spans_(patches.plan_.spans.of<Span>(args, worker)),
      pointers_(patches.plan_.pointers.of<const float*>(args, worker)),
      places_(patches.plan_.places.of<int32_t>(args, worker)),
      stage_(patches.plan_.stage.of(args, worker)),
      zero_points_(patches.plan_.zero_points.of<int16_t>(args, worker)) {
  const ConvProblem& p = patches.p_;
  find_spans(first);
  if (!p.is_integer()) return;
  if (has_row_zero_points(p)) {
    for (int64_t r = 0; r < rows; ++r)
      zero_points_[r] = static_cast<int16_t>(zero_point(p.src_zero_point, args, first + r));
    return;
  }
  for (int64_t c = 0; c < (p.src_zero_point.tensor.elements() > 1 ? p.group_ic() : 1); ++c) {
    zero_points_[c] = static_cast<int16_t>(zero_point(p.src_zero_point, args, first_channel_ + c));
  }
}

void Patches::Block::find_spans(int64_t first) {
  const ConvProblem& p = owner_.p_;
  const IndexMap& images = owner_.images_;
  const auto [d, h, w] = p.window.axes;
  for (int64_t at = first, end = first + rows_; at < end;) {
    if (owner_.is_pointwise_) {
      at += (spans_[span_count_++] = {images.offset(at), {}, std::min(images.run(at), end - at)}).rows;
      continue;
    }
    const int64_t line = at / w.out;
    const int64_t image = line / h.out / d.out;
    const int64_t z = line / h.out % d.out * d.stride - d.pad;
    const int64_t y = line % h.out * h.stride - h.pad;
    const int64_t start = images.offset(image) + z * p.src.stride(2) + y * p.src.stride(3);
    for (int64_t i = at % w.out, rows = 0; i < w.out && at < end; i += rows, at += rows) {
      const int64_t x = i * w.stride - w.pad;
      const int64_t room = w.in - w.extent() - owner_.overhung_pixels_ - x;
      rows = p.window.out_pixels() == 1 ? images.run(image)
             : x < 0 || room < 0        ? 1
                                        : std::min(room / w.stride + 1, w.out - i);
      rows = std::min(rows, end - at);
      spans_[span_count_++] = {start + x * p.src.stride(4), {z, y, x}, rows};
    }
  }
}

void Patches::Block::point(const KBlocking::Chunk& chunk, bool may_skip, MicrokernelArgs& product) {
  const bool in_place = owner_.plan_.in_place;
  product.a = pointers_;
  product.rows = in_place ? point_into_src(chunk, may_skip) : stage_all(chunk, may_skip);
  for (int64_t r = 0; r < product.rows && !in_place; ++r) pointers_[r] = stage_ + r * owner_.plan_.pitch;
  product.segments = in_place ? chunk.strips : 1;
  product.size_k = chunk.words * chunk.strips / product.segments;
  product.ends_in_half_word = owner_.overhang_ > 0 && !owner_.p_.is_integer();
  product.places = product.rows < rows_ ? places_ : nullptr;
}

Prefetch Patches::Block::successor() const {
  constexpr int64_t kMostBytes = 128 << 10;
  const int64_t size = size_of(owner_.p_.src.type);
  const int64_t bytes = rows_ * owner_.window_stride_ * size;
  if (!owner_.is_pointwise_ || owner_.window_stride_ != owner_.p_.group_ic() || bytes > kMostBytes) return {};
  return {src_ + spans_[0].offset * size + bytes, bytes};
}

Prefetch Patches::Block::successor(const KBlocking::Chunk& chunk) const {
  const ConvProblem& p = owner_.p_;
  const bool skips_lines = p.window[1].stride > p.window[1].taps;
  if (!owner_.channels_.is_contiguous() || chunk.values < p.src.size(1) || skips_lines) return {};
  const Span& last = spans_[span_count_ - 1];
  const int64_t end = last.offset + last.rows * owner_.window_stride_;
  const int64_t size = size_of(p.src.type);
  return {src_ + (end + strip_at(chunk.first_strip + chunk.strips - 1).distance) * size,
          (end - spans_[0].offset) * size};
}

Patches::Block::Strip Patches::Block::strip_at(int64_t index) const {
  const Tensor& src = owner_.p_.src;
  const auto& [d, h, w] = owner_.p_.window.axes;
  const int64_t tap = index * owner_.k_blocking_.strip_taps;
  const std::array shift{tap / w.taps / h.taps * d.step, tap / w.taps % h.taps * h.step, tap % w.taps * w.step};
  return {shift, shift[0] * src.stride(2) + shift[1] * src.stride(3) + shift[2] * src.stride(4)};
}

inline Patches::Block::Taps Patches::Block::taps_inside(const Span& span, const Strip& strip) const {
  const Window& window = owner_.p_.window;
  for (const int axis : {0, 1}) {
    const int64_t i = span.pixel[axis] + strip.shift[axis];
    if (i < 0 || i >= window[axis].in) return {0, 0, false};
  }
  const int64_t x = span.pixel[2] + strip.shift[2];
  const int64_t taps = owner_.k_blocking_.strip_taps;
  return {std::max<int64_t>(-x, 0), std::min(window[2].in - x, taps),
          x >= 0 && x + taps + owner_.overhung_pixels_ <= window[2].in};
}

// Calls visit(offset of the strip in src, its taps, first row of A, rows), and returns the number of rows.
template <class Visit>
int64_t Patches::Block::for_each_span(int64_t strip_index, bool skips, const Visit& visit) {
  const Strip strip = strip_at(strip_index);
  int64_t count = 0;
  for (int64_t i = 0, row = 0; i < span_count_; row += spans_[i++].rows) {
    const Span& span = spans_[i];
    const Taps taps = taps_inside(span, strip);
    if (skips && taps.begin >= taps.end) continue;
    if (skips) std::iota(places_ + count, places_ + count + span.rows, row);
    visit(span.offset + strip.distance, taps, count, span.rows);
    count += span.rows;
  }
  return count;
}

// Each strip is a segment. Both ways return the number of rows.
int64_t Patches::Block::point_into_src(const KBlocking::Chunk& chunk, bool skips) {
  const int64_t bytes = size_of(owner_.p_.src.type);
  const int64_t stride = owner_.window_stride_ * bytes;
  const int64_t pitch = owner_.plan_.pitch;
  int64_t count = 0;
  for (int64_t s = 0; s < chunk.strips; ++s) {
    count =
        for_each_span(chunk.first_strip + s, skips, [&](int64_t offset, const Taps& taps, int64_t row, int64_t rows) {
          const float** pointers = pointers_ + s * rows_ + row;
          if (taps.are_whole) {
            const std::byte* first = src_ + (offset + first_channel_ + chunk.first_value) * bytes;
#pragma GCC unroll 4
            for (int64_t i = 0; i < rows; ++i) pointers[i] = reinterpret_cast<const float*>(first + i * stride);
          } else if (taps.begin >= taps.end) {
            std::fill_n(pointers, rows, owner_.zeros_.data());
          } else {
            float* to = stage_ + (s * rows_ + row) * pitch;
            stage_cut({offset, rows, to}, taps, chunk);
            for (int64_t i = 0; i < rows; ++i) pointers[i] = to + i * pitch;
          }
        });
  }
  return count;
}

// The strips of a row are staged side by side, as one segment.
int64_t Patches::Block::stage_all(const KBlocking::Chunk& chunk, bool skips) {
  const int64_t stride = owner_.window_stride_;
  const int64_t pitch = owner_.plan_.pitch;
  int64_t count = 0;
  for (int64_t s = 0; s < chunk.strips; ++s) {
    Run run;
    count =
        for_each_span(chunk.first_strip + s, skips, [&](int64_t offset, const Taps& taps, int64_t row, int64_t rows) {
          float* to = stage_ + row * pitch + s * chunk.words;
          if (!taps.are_whole) {
            stage_cut({offset, rows, to}, taps, chunk);
          } else if (run.rows > 0 && offset == run.offset + run.rows * stride && to == run.to + run.rows * pitch) {
            run.rows += rows;
          } else {
            copy(std::exchange(run, {offset, rows, to}), chunk.first_value, chunk.values, 0);
          }
        });
    copy(run, chunk.first_value, chunk.values, 0);
  }
  return count;
}

// Stages strips that lie partly or wholly in the padding.
void Patches::Block::stage_cut(const Run& run, const Taps& taps, const KBlocking::Chunk& chunk) const {
  for (int64_t r = 0; r < run.rows; ++r) std::memset(run.to + r * owner_.plan_.pitch, 0, chunk.words * sizeof(float));
  if (taps.begin >= taps.end) return;
  const int64_t channels = owner_.p_.group_ic();
  copy({run.offset + taps.begin * channels, run.rows, run.to}, 0, (taps.end - taps.begin) * channels,
       taps.begin * channels);
}

// Each staged row gets its values after `skipped` others.
void Patches::Block::copy(const Run& run, int64_t first_value, int64_t values, int64_t skipped) const {
  if (run.rows == 0) return;
  const ConvProblem& p = owner_.p_;
  const IndexMap& channels = owner_.channels_;
  const int64_t pitch = owner_.plan_.pitch;
  const int64_t bytes = size_of(p.src.type);
  const int64_t zero_stride = p.is_integer() && p.src_zero_point.tensor.elements() > 1 ? 1 : 0;
  for (int64_t done = 0, count = 0; done < values; done += count) {
    const int64_t channel = first_channel_ + first_value + done;
    const int64_t stride = channels.is_contiguous() ? 1 : channels.stride();
    count = channels.is_linear() ? values : std::min(channels.run(channel), values - done);
    std::byte* from = src_ + (run.offset + channels.offset(channel)) * bytes;
    if (owner_.k_blocking_.per_word == 1) {
      owner_.kernels_.load({p.src.type, from, owner_.window_stride_, stride},
                           {run.to + skipped + done, pitch, run.rows, count});
      continue;
    }
    if (owner_.k_blocking_.per_word * bytes == sizeof(float)) {
      owner_.kernels_.copy_words({from, owner_.window_stride_ * bytes, run.rows, count * bytes},
                                 {reinterpret_cast<std::byte*>(run.to) + skipped * bytes, pitch * 4, run.rows, 0});
      continue;
    }
    int16_t* const to = reinterpret_cast<int16_t*>(run.to) + skipped + done;
    if (!has_row_zero_points(p)) {
      owner_.kernels_.widen({p.src.type, from, owner_.window_stride_, stride},
                            zero_points_ + (first_value + done) * zero_stride, zero_stride,
                            {to, 2 * pitch, run.rows, count});
      continue;
    }
    const int16_t* zeros = zero_points_ + (run.to - stage_) / pitch;
    for (int64_t r = 0; r < run.rows; ++r) {
      owner_.kernels_.widen({p.src.type, from + r * owner_.window_stride_, 0, stride}, zeros + r, 0,
                            {to + 2 * r * pitch, 0, 1, count});
    }
  }
}

}  // namespace anydnn::impl::cpu
