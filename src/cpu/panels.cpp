#include "cpu/panels.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/zero_points.hpp"

namespace anydnn::impl::cpu {
namespace {

bool has_pairs(const ConvProblem& p) { return p.is_integer() && p.group_ic() % 2 == 0; }

bool is_packed(const ConvProblem& p, Isa isa) {
  const Tensor packed = Panels::packed_layout(p, isa);
  return (has_pairs(p) || !p.is_integer()) && same_layout(p.weights, packed) && p.weights.span() == packed.span();
}

}  // namespace

int64_t Panels::width(const ConvProblem& p, Isa isa) {
  const int64_t vectors = div_up(p.group_oc(), lanes_of(isa));
  // Winograd keeps a panel for each position of a tile in the cache, and so wants them narrow.
  const int64_t most = p.alg == algorithm::convolution_winograd && isa >= Isa::avx512 ? 2 : tile_vectors_of(isa);
  return lanes_of(isa) * div_up(vectors, div_up(vectors, most));
}

Tensor Panels::packed_layout(const ConvProblem& p, Isa isa) {
  std::vector<Block> blocks;
  if (width(p, isa) > 1) blocks.push_back({1, width(p, isa)});
  if (has_pairs(p)) blocks.push_back({2, 2});
  return p.weights.laid_out(weights_channels_last_order(), blocks);
}

double Panels::cost(const ConvProblem& p, Isa isa) {
  if (is_packed(p, isa)) return (p.weights.type == DataType::f32 ? 1. : 2.5) / lanes_of(isa);
  return p.is_integer() ? 4 : 1.5;
}

Panels::Panels(const ConvProblem& p, Isa isa)
    : p_(p),
      kernels_(kernels_for(isa)),
      width_(width(p, isa)),
      is_packed_(is_packed(p, isa)),
      view_(p.weights, {{3, 4, 5, 2}, {0, 1}}) {}

void Panels::copy(const Args& args, int64_t group, int64_t column, int64_t first, int64_t count, float* to) const {
  const Buffer weights = args[ANYDNN_ARG_WEIGHTS];
  const int64_t channel = group * p_.group_oc() + column;
  const int64_t columns = std::min(width_, p_.group_oc() - column);
  const auto zero = static_cast<int16_t>(zero_point(p_.weights_zero_point, args));
  auto* shorts = reinterpret_cast<int16_t*>(to);
  if (is_packed_) {
    const Strided from{view_.type, weights.as() + view_.offset(first, channel) * size_of(view_.type), 0, 1};
    if (p_.is_integer()) return kernels_.widen(from, &zero, 0, {shorts, 0, 1, count * width_});
    return kernels_.load(from, {to, 0, 1, count * width_});
  }
  if (!p_.is_integer()) {
    if (columns < width_) std::fill_n(to, count * width_, 0.F);
    return view_.load(kernels_, weights, first, channel, {to, width_, count, columns});
  }
  constexpr int64_t kRows = 16;
  float values[kRows * kMostLanes * tile_vectors_of(Isa::avx512)];
  std::memset(to, 0, div_up(count, 2) * width_ * sizeof(float));
  for (int64_t done = 0; done < count; done += kRows) {
    const Floats part{values, width_, std::min(kRows, count - done), columns};
    view_.load(kernels_, weights, first + done, channel, part);
    for (int64_t r = 0; r < part.rows; ++r) {
      int16_t* row = shorts + (done + r) / 2 * 2 * width_ + r % 2;
      for (int64_t c = 0; c < columns; ++c) row[2 * c] = static_cast<int16_t>(static_cast<int>(part.row(r)[c]) - zero);
    }
  }
}

}  // namespace anydnn::impl::cpu
