#include "cpu/sdpa/blocks.hpp"

namespace anydnn::impl::cpu {
namespace {

// Returns the matrix of tokens by channels that starts at this token.
Strided tokens_in(const Tensor& t, Buffer buffer, int64_t batch, int64_t head, int64_t token) {
  const int64_t offset =
      batch * t.stride(Attention::kBatch) + head * t.stride(Attention::kHead) + token * t.stride(Attention::kToken);
  return {t.type, (buffer + offset * size_of(t.type)).as(), t.stride(Attention::kToken), t.stride(Attention::kChannel)};
}

Strided transposed(const Strided& x) { return {x.type, x.data, x.column_stride, x.row_stride}; }

}  // namespace

void fill(const Floats& x, float value) {
  for (int64_t r = 0; r < x.rows; ++r) std::fill_n(x.row(r), round_up(x.columns, kMostLanes), value);
}

AttentionHead::AttentionHead(const Attention& p, const Kernels& kernels, const Args& args, int64_t sequence,
                             int64_t key_head)
    : p_(p),
      kernels_(kernels),
      args_(args),
      sequence_(sequence),
      key_head_(key_head),
      group_(p.group()),
      queries_(span_of(p.query_side(&args), sequence)),
      keys_(span_of(p.key_side(&args), sequence)),
      band_(p.band()) {}

sequences::Range AttentionHead::keys_seen(int64_t first_row, int64_t rows) const {
  return sequences::keys_seen(band_, queries_, keys_, first_row / group_, (first_row + rows - 1) / group_);
}

int64_t AttentionHead::flat_index(int64_t row) const {
  const int64_t head = key_head_ * group_ + row % group_;
  return (queries_.batch * p_.heads() + head) * p_.src.size(Attention::kToken) + queries_.first + row / group_;
}

Strided AttentionHead::row_in(const Tensor& tensor, int id, int64_t row) const {
  return tokens_in(tensor, args_[id], queries_.batch, key_head_ * group_ + row % group_, queries_.first + row / group_);
}

void AttentionHead::load_rows(const Tensor& tensor, int id, int64_t first_row, const Floats& to) const {
  const int64_t present = std::clamp<int64_t>(queries_.length * group_ - first_row, 0, to.rows);
  for (int64_t r = 0; r < std::min(group_, present); ++r)
    kernels_.load(row_in(tensor, id, first_row + r),
                  {to.row(r), to.stride * group_, div_up(present - r, group_), to.columns});
  fill(rows_of(to, present, to.rows - present), 0);
}

void AttentionHead::store_rows(const Floats& from, const Tensor& tensor, int id, int64_t first_row) const {
  for (int64_t r = 0; r < std::min(group_, from.rows); ++r)
    kernels_.store({from.row(r), from.stride * group_, div_up(from.rows - r, group_), from.columns},
                   row_in(tensor, id, first_row + r));
}

template <class Visit>
void AttentionHead::for_each_stretch(int64_t first_key, int64_t count, Visit visit) const {
  const Tensor& table = p_.options.page_table;
  if (!table) return visit(keys_.batch, keys_.first + first_key, 0, count);
  const int32_t* pages = args_[ANYDNN_ARG_PAGE_TABLE].as<int32_t>() + sequence_ * table.size(1);
  for (int64_t done = 0; done < count;) {
    const int64_t page = pages[(first_key + done) / p_.page_size()];
    const int64_t token = (first_key + done) % p_.page_size();
    const int64_t stretch = std::min(p_.page_size() - token, count - done);
    visit(page >= 0 && page < p_.keys.size(Attention::kBatch) ? page : -1, token, done, stretch);
    done += stretch;
  }
}

void AttentionHead::load_keys(const Tensor& tensor, int id, int64_t first_key, Tokens form, const Floats& to) const {
  const bool as_rows = form == Tokens::as_rows;
  for_each_stretch(first_key, as_rows ? to.rows : to.columns,
                   [&](int64_t page, int64_t token, int64_t done, int64_t count) {
                     const Floats part = as_rows ? rows_of(to, done, count) : columns_of(to, done, count);
                     if (page < 0) {
                       for (int64_t r = 0; r < part.rows; ++r) std::fill_n(part.row(r), part.columns, 0.F);
                       return;
                     }
                     const Strided from = tokens_in(tensor, args_[id], page, key_head_, token);
                     kernels_.load(as_rows ? from : transposed(from), part);
                   });
}

void AttentionHead::store_keys(const Floats& columns, const Tensor& tensor, int id) const {
  kernels_.store(columns, transposed(tokens_in(tensor, args_[id], keys_.batch, key_head_, 0)));
}

void AttentionHead::multiply(const Floats& a, const Floats& b, const Floats& c, bool adds) const {
  const float* rows[std::max(kScoreRows, Attention::kLargestHead)];
  for (int64_t r = 0; r < a.rows; ++r) rows[r] = a.row(r);
  const int64_t lanes = lanes_of(kernels_.isa);
  const int64_t width = lanes * tile_vectors_of(kernels_.isa);
  for (int64_t column = 0; column < c.columns; column += width) {
    kernels_.multiply_floats({.a = rows,
                              .rows = a.rows,
                              .size_k = a.columns,
                              .b = b.data + column,
                              .b_stride = b.stride,
                              .vectors = div_up(std::min(width, c.columns - column), lanes),
                              .from = adds ? c.data + column : nullptr,
                              .from_stride = c.stride,
                              .to = c.data + column,
                              .to_stride = c.stride});
  }
}

bool AttentionHead::can_stream(int64_t rows) const {
  const auto has_channels_inside = [](const Tensor& t) {
    return t.stride(Attention::kChannel) == 1 && t.stride(Attention::kToken) > 1;
  };
  // The ends of rows that are no whole vectors would each be copied.
  const bool has_whole_vectors = p_.head_size() % kMostLanes == 0 && p_.value_size() >= kMostLanes;
  return rows <= StreamedProduct::kMostRows && has_whole_vectors && has_channels_inside(p_.keys) &&
         has_channels_inside(p_.values);
}

void AttentionHead::add_streamed(const Floats& x, const Strided& matrix, const Floats& sums) const {
  kernels_.multiply_streamed({.x = x,
                              .weights = matrix,
                              .group = round_up(x.columns, kMostLanes),
                              .skipped = 0,
                              .zero_points = nullptr,
                              .scales = nullptr,
                              .sums = sums});
}

void AttentionHead::stream_keys(const Floats& queries, int64_t first_key, const Floats& scores) const {
  fill(scores, 0);
  for_each_stretch(first_key, scores.columns, [&](int64_t page, int64_t token, int64_t done, int64_t count) {
    if (page < 0) return;
    const Strided keys = tokens_in(p_.keys, args_[ANYDNN_ARG_KEYS], page, key_head_, token);
    add_streamed(queries, transposed(keys), columns_of(scores, done, count));
  });
}

void AttentionHead::stream_values(const Floats& probabilities, int64_t first_key, const Floats& product) const {
  fill(product, 0);
  for_each_stretch(first_key, probabilities.columns, [&](int64_t page, int64_t token, int64_t done, int64_t count) {
    if (page < 0) return;
    const Strided values = tokens_in(p_.values, args_[ANYDNN_ARG_VALUES], page, key_head_, token);
    add_streamed(columns_of(probabilities, done, count), values, product);
  });
}

void AttentionHead::scale_queries(const Floats& rows) const {
  const float cap = p_.options.soft_cap;
  kernels_.apply({.alg = algorithm::eltwise_linear, .alpha = cap != 0 ? p_.scale() / cap : p_.scale()}, rows, {}, {});
}

void AttentionHead::apply_mask(const Floats& scores, int64_t row, int64_t first_key) const {
  const Tensor& mask = p_.options.mask;
  const std::array<int64_t, 4> at{sequence_, key_head_ * group_ + row % group_, row / group_, first_key};
  const auto stride = [&](int d) { return mask.size(d) == 1 ? 0 : mask.stride(d); };
  int64_t offset = 0;
  for (int d = 0; d < mask.rank(); ++d) offset += at[d] * stride(d);
  alignas(64) float values[kScoreKeys];
  const Floats loaded{values, 0, 1, scores.columns};
  kernels_.load({mask.type, (args_[ANYDNN_ARG_ATTN_MASK] + offset * size_of(mask.type)).as(), 0, stride(3)}, loaded);
  if (is_real(mask.type)) return kernels_.combine(algorithm::binary_add, scores, loaded);
  alignas(64) float hidden[kScoreKeys];
  std::fill_n(hidden, kScoreKeys, -HUGE_VALF);
  kernels_.apply({.kind = Step::Kind::select}, scores, {hidden, 0, 1, scores.columns}, loaded);
}

void AttentionHead::finish_scores(const Floats& scores, int64_t first_row, int64_t first_key,
                                  const Floats* slopes) const {
  if (const float cap = p_.options.soft_cap; cap != 0) {
    kernels_.apply({.alg = algorithm::eltwise_tanh}, scores, {}, {});
    if (slopes != nullptr) {
      fill(*slopes, 1);
      kernels_.apply({.kind = Step::Kind::derivative, .alg = algorithm::eltwise_tanh_use_dst_for_bwd}, *slopes, scores,
                     {});
    }
    kernels_.apply({.alg = algorithm::eltwise_linear, .alpha = cap}, scores, {}, {});
  }
  for (int64_t r = 0; r < scores.rows; ++r) {
    float* row = scores.row(r);
    if (p_.options.mask) apply_mask(rows_of(scores, r, 1), first_row + r, first_key);
    const sequences::Range seen = keys_seen(first_row + r, 1);
    std::fill(row, row + sequences::within(seen.begin - first_key, scores.columns), -HUGE_VALF);
    std::fill(row + sequences::within(seen.end - first_key, scores.columns), row + scores.columns, -HUGE_VALF);
  }
  for_each_stretch(first_key, scores.columns, [&](int64_t page, int64_t /*token*/, int64_t done, int64_t count) {
    for (int64_t r = 0; page < 0 && r < scores.rows; ++r) std::fill_n(scores.row(r) + done, count, -HUGE_VALF);
  });
}

}  // namespace anydnn::impl::cpu
