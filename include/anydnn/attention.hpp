/// Scaled dot-product attention, and rotary embedding. docs/primitives/attention.md explains them.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

namespace impl {
struct SdpaOptions;
}  // namespace impl

/// Query i has key i on its diagonal, or from the bottom right key i + keys - queries, by its own sequence's lengths.
enum class diagonal { top_left = anydnn_diagonal_top_left, bottom_right = anydnn_diagonal_bottom_right };

/// All that attention takes besides its four tensors. A descriptor copies them. Each setter returns the handle.
///
/// The setters that take a descriptor add an argument, which is read at every execution. Lengths, offsets and the page
/// table are dense s32.
struct ANYDNN_API sdpa_options : handle<impl::SdpaOptions> {
  using handle::handle;
  sdpa_options();

  /// The scores are multiplied by this. By default it is 1 / sqrt(head size).
  sdpa_options& set_scale(float scale);
  /// The scaled score s becomes cap * tanh(s / cap). 0 turns that off.
  sdpa_options& set_soft_cap(float cap);
  /// A query sees the keys from `left` before its diagonal to `right` after it. -1 leaves a side open.
  sdpa_options& set_window(diagonal corner, memory::dim left, memory::dim right);
  sdpa_options& set_causal(diagonal corner) { return set_window(corner, -1, 0); }
  /// ATTN_MASK is {batch, heads, queries, keys}, where sizes of 1 broadcast. A floating-point mask is added to the
  /// scores. An 8-bit one hides the keys where it is 0.
  sdpa_options& set_mask(const memory::desc& mask);

  /// QUERY_LENGTHS and KEY_LENGTHS are {batch}. What lies past a sequence's length never matters.
  sdpa_options& set_query_lengths(const memory::desc& lengths);
  sdpa_options& set_key_lengths(const memory::desc& lengths);
  /// QUERY_OFFSETS and KEY_OFFSETS are {batch + 1}. With them the tensors have a batch of 1, in which sequence b takes
  /// the rows from offsets[b] up to offsets[b + 1]. They are for the forward pass only.
  sdpa_options& set_query_offsets(const memory::desc& offsets);
  sdpa_options& set_key_offsets(const memory::desc& offsets);
  /// PAGE_TABLE is {batch, most pages}. With it the keys and values are {pages, key heads, page size, head size}. It is
  /// for the forward pass only.
  sdpa_options& set_page_table(const memory::desc& table);
};

/// dst = softmax(scale * queries x keys^T) x values, in memory that is linear in the lengths.
///
/// QUERIES and DST are {batch, heads, queries, head size}, and KEYS and VALUES {batch, key heads, keys, head size}, in
/// any strides. VALUES and DST may have another head size than the others. The key heads must divide the heads.
/// forward_training also writes LOG_SUM_EXP. A query that sees no key gives zeros, and a log-sum-exp of -infinity.
struct ANYDNN_API sdpa_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, const memory::desc& queries, const memory::desc& keys,
                   const memory::desc& values, const memory::desc& dst, const sdpa_options& options = {},
                   const primitive_attr& attr = {}, bool allow_empty = false);

    /// It is f32 {batch, heads, queries}.
    memory::desc log_sum_exp_desc() const { return arg_desc(ANYDNN_ARG_LOG_SUM_EXP); }
  };

  sdpa_forward() = default;
  sdpa_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  sdpa_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// It reads DIFF_DST and all arguments of the forward pass, and writes DIFF_QUERIES, DIFF_KEYS and DIFF_VALUES.
/// `forward` is a forward_training descriptor, which supplies the other tensors and the options.
struct ANYDNN_API sdpa_backward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, const memory::desc& diff_queries, const memory::desc& diff_keys,
                   const memory::desc& diff_values, const memory::desc& diff_dst,
                   const sdpa_forward::primitive_desc& forward, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  sdpa_backward() = default;
  sdpa_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  sdpa_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Turns pairs of channels by angles that depend on a token's position: (x, y) becomes (x cos - y sin, y cos + x sin).
///
/// SRC and DST are {batch, heads, tokens, head size}, and may be the same memory. COS and SIN both have the descriptor
/// `table`, {positions, pairs}. Pair i is the channels i and i + pairs under rotary_halves, and 2i and 2i + 1 under
/// rotary_pairs. The channels from 2 * pairs on are copied.
///
/// POSITIONS is s32 {batch or 1, tokens}. If `positions` is empty, token t has position t. A position that is not in
/// the table has a cosine and a sine of 0.
struct ANYDNN_API rotary_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& dst,
                   const memory::desc& table, const memory::desc& positions = {}, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  rotary_forward() = default;
  rotary_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  rotary_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Turns DIFF_DST back into DIFF_SRC, which may be the same memory. COS, SIN and POSITIONS are the forward pass's.
struct ANYDNN_API rotary_backward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& table, const memory::desc& positions = {}, const primitive_attr& attr = {},
                   bool allow_empty = false);
  };

  rotary_backward() = default;
  rotary_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  rotary_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

}  // namespace anydnn
