#include "cpu/gemm/panels.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/gemm/zero_points.hpp"

namespace anydnn::impl::cpu {
namespace {

bool has_whole_words(const ConvProblem& p, Isa isa) { return p.group_ic() % values_per_word(p, isa) == 0; }

bool has_column_zero_points(const ConvProblem& p) { return p.weights_zero_point.tensor.elements() > 1; }

bool splits(const ConvProblem& p, Isa isa) { return isa == Isa::avx2 && values_per_word(p, isa) == 4; }

// A backward pass takes the taps of packed weights in another order, and so finds them packed one by one.
int64_t packed_run(const ConvProblem& p, Isa isa) {
  const Tensor packed = Panels::packed_layout(p, isa);
  const auto agrees = [&](int axis) {
    return p.weights.stride(axis) == packed.stride(axis) || packed.size(axis) == packed.block_size(axis);
  };
  if (!has_whole_words(p, isa) || has_column_zero_points(p) || p.weights.blocks != packed.blocks || !agrees(2))
    return 0;
  return p.group_ic() * (agrees(3) && agrees(4) && agrees(5) ? p.window.taps() : 1);
}

}  // namespace

int64_t Panels::width(const ConvProblem& p, Isa isa) {
  const int64_t vectors = div_up(p.group_oc(), lanes_of(isa));
  // Winograd keeps a panel for each position of a tile in the cache, and so wants them narrow.
  const int64_t most = p.alg == algorithm::convolution_winograd && isa >= Isa::avx512 ? 2 : tile_vectors_of(isa);
  return lanes_of(isa) * div_up(vectors, div_up(vectors, most));
}

Tensor Panels::packed_layout(const ConvProblem& p, Isa isa) {
  std::vector<impl::Block> blocks;
  if (width(p, isa) > 1) blocks.push_back({1, width(p, isa)});
  if (values_per_word(p, isa) > 1 && has_whole_words(p, isa)) blocks.push_back({2, values_per_word(p, isa)});
  return p.weights.laid_out(weights_channels_last_order(), blocks);
}

double Panels::cost(const ConvProblem& p, Isa isa) {
  if (packed_run(p, isa) > 0)
    return (p.weights.type == DataType::f32 || multiplies_bfloats(p, isa) ? 1. : 2.5) / lanes_of(isa);
  if (reads_rows(p, isa)) {
    // Beyond the last cache, the processor cannot foresee so many rows at once.
    constexpr int64_t kCachedBytes = 16 << 20;
    return (p.weights.span_bytes() <= kCachedBytes ? 3. : 8.) / lanes_of(isa);
  }
  return stages_blocks(p, isa) ? 6. / lanes_of(isa) : p.is_integer() ? 4 : 1.5;
}

bool Panels::stages_blocks(const ConvProblem& p, Isa isa) {
  return values_per_word(p, isa) == 1 && p.weights.is_plain() && p.weights.stride(1) == 1 && packed_run(p, isa) == 0;
}

bool Panels::reads_rows(const ConvProblem& p, Isa isa) {
  constexpr int64_t kMostPixels = 64;
  return stages_blocks(p, isa) && p.pixels() <= kMostPixels && p.weights.type == DataType::f32 &&
         joint_stride(p.weights, {3, 4, 5, 2}).has_value();
}

int64_t Panels::room(const ConvProblem& p, Isa isa, const KBlocking& k_blocking, int64_t columns) {
  // The room holds the split panel, the list of its repeated words, and the panel as it was.
  if (splits(p, isa)) return k_blocking.chunk_words() * (3 * width(p, isa) + 2);
  return k_blocking.chunk_words() * (stages_blocks(p, isa) ? columns : width(p, isa));
}

Panels::Panels(const ConvProblem& p, Isa isa)
    : p_(p),
      kernels_(kernels_for(isa)),
      width_(width(p, isa)),
      per_word_(values_per_word(p, isa)),
      splits_(splits(p, isa)),
      run_(packed_run(p, isa)),
      stages_blocks_(stages_blocks(p, isa)),
      view_(p.weights, {{3, 4, 5, 2}, {0, 1}}),
      reads_rows_(reads_rows(p, isa)) {}

void Panels::copy(const Args& args, int64_t group, int64_t column, int64_t first, int64_t count, float* to) const {
  const Buffer weights = args[ANYDNN_ARG_WEIGHTS];
  const int64_t channel = group * p_.group_oc() + column;
  const int64_t columns = std::min(width_, p_.group_oc() - column);
  const auto zero = static_cast<int16_t>(zero_point(p_.weights_zero_point, args));
  if (run_ > 0) {
    for (int64_t done = 0, part = 0; done < count; done += part) {
      part = packed_from(first + done, count - done);
      const Strided from{view_.type, find(weights, group, column, first + done), 0, 1};
      if (in_place()) {
        std::memcpy(to + done / per_word_ * width_, from.data, part * width_ * size_of(view_.type));
      } else if (per_word_ == 2) {
        kernels_.widen(from, &zero, 0, {reinterpret_cast<int16_t*>(to) + done * width_, 0, 1, part * width_});
      } else {
        kernels_.load(from, {to + done * width_, 0, 1, part * width_});
      }
    }
    return;
  }
  if (per_word_ == 1) {
    if (columns < width_) std::fill_n(to, count * width_, 0.F);
    return view_.load(kernels_, weights, first, channel, {to, width_, count, columns});
  }
  constexpr int64_t kRows = 32;
  constexpr int64_t kWidest = kMostLanes * tile_vectors_of(Isa::avx512);
  float values[kRows * kWidest];
  float zeros[kWidest];
  for (int64_t c = 0; c < columns; ++c)
    zeros[c] = static_cast<float>(zero_point(p_.weights_zero_point, args, channel + c));
  for (int64_t done = 0; done < count; done += kRows) {
    const Floats part{values, width_, std::min(kRows, count - done), columns};
    view_.load(kernels_, weights, first + done, channel, part);
    if (p_.weights_zero_point) kernels_.combine(algorithm::binary_sub, part, {zeros, 0, 1, columns});
    const Floats words{to + done / per_word_ * width_, width_, 0, 0};
    p_.is_integer() ? kernels_.interleave(part, per_word_, words) : kernels_.interleave_bfloats(part, words);
  }
}

void Panels::Block::fetch(const KBlocking::Chunk& chunk, int64_t column, MicrokernelArgs& product) const {
  const int64_t width = owner_.width_;
  product.b_stride = width;
  if (owner_.reads_rows_ && column + width <= columns_) {
    product.b = reinterpret_cast<const float*>(owner_.find(weights_, group_, first_ + column, chunk.start));
    product.b_stride = owner_.view_.rows.stride();
    return;
  }
  if (!owner_.splits_) {
    product.b = words(chunk, column, room_);
    return;
  }
  const int64_t size = product.segments * product.size_k * width;
  const float* from = words(chunk, column, room_ + 2 * size);
  auto* repeated = reinterpret_cast<int32_t*>(room_ + 3 * size);
  product.b = room_;
  product.repeated = repeated;
  Floats to{room_, width, product.size_k, width};
  for (int64_t s = 0; s < product.segments; ++s) {
    const int64_t count = owner_.kernels_.split_quads(from + s * product.size_k * width, to, repeated);
    to.data = to.row(product.size_k + count);
    repeated += count + 1;
  }
}

const float* Panels::Block::words(const KBlocking::Chunk& chunk, int64_t column, float* room) const {
  const int64_t count = chunk.strips * chunk.values;
  if (owner_.in_place() && owner_.packed_from(chunk.start, count) == count) {
    return reinterpret_cast<const float*>(owner_.find(weights_, group_, first_ + column, chunk.start));
  }
  if (is_staged_) return room;
  float* to = room;
  if (owner_.stages_blocks_ && !owner_.reads_rows_) {
    if (column == 0) stage_all(chunk);
    to += column * count;
    if (column + owner_.width_ <= columns_) return to;
  }
  // Strips follow one another in the weights, unless each ends in a part of a word.
  const int64_t parts = chunk.values % owner_.per_word_ != 0 ? chunk.strips : 1;
  for (int64_t part = 0; part < parts; ++part) {
    owner_.copy(args_, group_, first_ + column, chunk.start + part * chunk.values, count / parts,
                to + part * chunk.words * owner_.width_);
  }
  return to;
}

// Copies each row of the weights to the whole panels.
void Panels::Block::stage_all(const KBlocking::Chunk& chunk) const {
  const int64_t count = chunk.strips * chunk.values;
  const int64_t width = owner_.width_;
  const int64_t bytes = columns_ * size_of(owner_.view_.type);
  const int64_t ahead = std::max<int64_t>(4096 / bytes, 1) * owner_.view_.rows.stride() * size_of(owner_.view_.type);
  for (int64_t i = 0; i < count && columns_ >= width; ++i) {
    std::byte* row = owner_.find(weights_, group_, first_, chunk.start + i);
    for (int64_t b = 0; b < bytes; b += 64) __builtin_prefetch(row + ahead + b, 0, 2);
    owner_.kernels_.load({owner_.view_.type, row, width, 1},
                         {room_ + i * width, count * width, columns_ / width, width});
  }
}

Prefetch Panels::Block::source(const KBlocking::Chunk& chunk, int64_t column) const {
  if (owner_.run_ == 0) return {};
  return {owner_.find(weights_, group_, first_ + column, chunk.start),
          owner_.packed_from(chunk.start, chunk.strips * chunk.values) * owner_.width_ * size_of(owner_.view_.type)};
}

}  // namespace anydnn::impl::cpu
