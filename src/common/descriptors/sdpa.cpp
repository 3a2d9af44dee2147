// The options and the primitive descriptors of attention.
#include "common/problems/sdpa.hpp"

#include <cmath>

#include "common/problems/product.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

constexpr int kBatch = Attention::kBatch;
constexpr int kHead = Attention::kHead;
constexpr int kToken = Attention::kToken;
constexpr int kChannel = Attention::kChannel;

Tensor given_heads(const memory::desc& descriptor, const char* name) {
  Tensor tensor = given_plain(descriptor, name, true);
  require(tensor.rank() == 4, "{} {} has {} dimensions; it must be {{batch, heads, tokens, head size}}", name,
          tensor.sizes(), tensor.rank());
  return tensor;
}

Tensor given_real_heads(const memory::desc& descriptor, const char* name) {
  Tensor tensor = given_heads(descriptor, name);
  if (!is_real(tensor.type)) fail(anydnn_unimplemented, "{} is {}; it must have a floating-point type", name, tensor);
  return tensor;
}

Tensor given_gradient(const memory::desc& descriptor, const char* name, const Tensor& like, const char* like_name) {
  return given_real_heads(memory::desc(given_like(descriptor, name, like, like_name)), name);
}

// Returns lengths, offsets or a page table. The empty descriptor takes the option away.
Tensor given_table(const memory::desc& descriptor, const char* name, int rank) {
  if (!descriptor) return {};
  Tensor tensor = given_plain(descriptor, name, true);
  require(tensor.type == DataType::s32 && tensor.rank() == rank &&
              same_layout(tensor, tensor.laid_out(row_major_order(rank))),
          "{} is {}; it must be row-major s32 with {} dimension{}", name, tensor, rank, rank == 1 ? "" : "s");
  return tensor;
}

void check_heads(const Attention& p) {
  require(p.keys.size(kChannel) == p.head_size(), "keys {} must have the head size of queries {}", p.keys.sizes(),
          p.src.sizes());
  for (const int axis : {kBatch, kHead, kToken}) {
    require(p.values.size(axis) == p.keys.size(axis), "values {} must have the batch, heads and tokens of keys {}",
            p.values.sizes(), p.keys.sizes());
  }
  require(p.key_heads() > 0 && p.heads() % p.key_heads() == 0,
          "queries has {} heads and keys has {}; the heads of keys must divide those of queries", p.heads(),
          p.key_heads());
  for (const auto& [name, size] : {std::pair("queries", p.head_size()), std::pair("values", p.value_size())}) {
    require(size >= 1 && size <= Attention::kLargestHead, "{} has the head size {}; it must be from 1 to {}", name,
            size, Attention::kLargestHead);
  }
}

void check_sequences(const Attention& p) {
  const SdpaOptions& o = p.options;
  require(!o.query_offsets || o.query_offsets.size(0) > 0,
          "query offsets is empty; it needs an entry more than the batch");
  const int64_t batch = p.sequence_count();
  const auto require_batch = [&](const Tensor& table, const char* name, int64_t more) {
    require(!table || table.size(0) == batch + more, "{} is {}, but a batch of {} needs {} in its first dimension",
            name, table.sizes(), batch, batch + more);
  };
  require_batch(o.query_lengths, "query lengths", 0);
  require_batch(o.key_lengths, "key lengths", 0);
  require_batch(o.key_offsets, "key offsets", 1);
  require_batch(o.page_table, "the page table", 0);
  require(!o.key_offsets || !o.page_table,
          "the options have key offsets and a page table; keys can have only one of them");
  require(!o.query_offsets || p.src.size(kBatch) == 1, "queries {} is packed, so its batch must be 1", p.src.sizes());
  require(!o.key_offsets || p.keys.size(kBatch) == 1, "keys {} is packed, so its batch must be 1", p.keys.sizes());
  require(o.key_offsets || o.page_table || p.keys.size(kBatch) == batch, "keys {} must have the batch of queries, {}",
          p.keys.sizes(), batch);
  for (const auto& [name, length] :
       {std::pair("queries", p.query_side().capacity), std::pair("keys", p.key_side().capacity)}) {
    require(length <= Attention::kLongestSequence, "{} has room for {} tokens; the limit is 2^28", name, length);
  }
}

void check_mask(const Attention& p) {
  const Tensor& mask = p.options.mask;
  if (!mask) return;
  if (p.options.query_offsets || p.options.key_offsets)
    fail(anydnn_unimplemented, "the options have a mask and offsets, but packed sequences take no mask");
  const Dims scores{p.sequence_count(), p.heads(), p.query_side().capacity, p.key_side().capacity};
  for (int d = 0; d < mask.rank(); ++d) {
    require(mask.size(d) == 1 || mask.size(d) == scores[d],
            "mask {} does not broadcast to the scores {}: dimension {} must be 1 or {}", mask.sizes(), scores, d,
            scores[d]);
  }
}

SdpaProblem make_forward(SdpaProblem p, const memory::desc& dst) {
  p.require_forward();
  check_heads(p);
  check_sequences(p);
  check_mask(p);
  const Dims rows{p.src.size(kBatch), p.heads(), p.src.size(kToken)};
  p.dst = given_heads(dst, "dst");
  const Dims expected{rows[0], rows[1], rows[2], p.value_size()};
  require(p.dst.sizes() == expected, "dst is {}, but queries {} and values {} give {}", p.dst.sizes(), p.src.sizes(),
          p.values.sizes(), expected);
  if (dst.tensor().any) p.dst = p.dst.laid_out_like(p.src);
  if (p.prop == prop_kind::forward_training) p.log_sum_exp = Tensor::row_major(rows, DataType::f32);
  p.require_quantization_among({kDstScales, kDstZeroPoints});
  p.append_attributes();
  return p;
}

SdpaBackwardProblem start_backward(const primitive_desc& forward_desc, const primitive_attr& attr) {
  const auto* found =
      dynamic_cast<const SdpaProblem*>(unwrap(forward_desc, "forward descriptor").current().problem.get());
  require(found != nullptr, "the forward descriptor is not one of sdpa_forward");
  const SdpaProblem& forward = *found;
  require(forward.prop == prop_kind::forward_training,
          "the forward descriptor is for {}; it must be for forward_training", forward.prop);
  const SdpaOptions& o = forward.options;
  if (o.query_offsets || o.key_offsets || o.page_table || !forward.epilogue.steps.empty())
    fail(anydnn_unimplemented,
         "the forward descriptor has offsets, pages, post-ops or scales, which have no backward pass");

  auto p = start_problem<SdpaBackwardProblem>(primitive::kind::sdpa, prop_kind::backward_data, algorithm::undef, attr);
  p.require_no_post_ops();
  p.require_quantization_among({});
  p.aliases[ANYDNN_ARG_DST].key = ANYDNN_ARG_DIFF_QUERIES;
  p.aliases[kArgSaved].key = ANYDNN_ARG_DST;
  p.options = o;
  p.src = forward.src;
  p.keys = forward.keys;
  p.values = forward.values;
  p.result = forward.dst;
  p.log_sum_exp = forward.log_sum_exp;
  return p;
}

template <class Change>
sdpa_options& change(sdpa_options& options, Change apply) {
  guarded([&] { apply(unwrap(options, "sdpa_options")); });
  return options;
}

}  // namespace
}  // namespace impl

using impl::require;
using impl::SdpaOptions;

sdpa_options::sdpa_options() : handle(impl::guarded([] { return std::make_shared<SdpaOptions>(); })) {}

sdpa_options& sdpa_options::set_scale(float scale) {
  require(std::isfinite(scale), "scale is {}; it must be finite", scale);
  return impl::change(*this, [&](SdpaOptions& o) { o.scale = scale; });
}

sdpa_options& sdpa_options::set_soft_cap(float cap) {
  require(cap == 0 || (std::isnormal(cap) && cap > 0), "cap is {}; it must be finite and above 0, or 0 for none", cap);
  return impl::change(*this, [&](SdpaOptions& o) { o.soft_cap = cap; });
}

sdpa_options& sdpa_options::set_window(diagonal corner, memory::dim left, memory::dim right) {
  require(corner == diagonal::top_left || corner == diagonal::bottom_right, "corner is not one of diagonal");
  require(left >= -1 && right >= -1, "the window has left = {} and right = {}; each must be 0 or more, or -1 for open",
          left, right);
  return impl::change(*this,
                      [&](SdpaOptions& o) { std::tie(o.corner, o.left, o.right) = std::tuple(corner, left, right); });
}

sdpa_options& sdpa_options::set_mask(const memory::desc& mask) {
  require(mask.get_data_type() != memory::data_type::s32, "mask is s32; it must be floating-point, s8 or u8");
  return impl::change(*this, [&](SdpaOptions& o) { o.mask = mask ? impl::given_heads(mask, "mask") : impl::Tensor(); });
}

sdpa_options& sdpa_options::set_query_lengths(const memory::desc& lengths) {
  return impl::change(*this, [&](SdpaOptions& o) { o.query_lengths = impl::given_table(lengths, "query lengths", 1); });
}

sdpa_options& sdpa_options::set_key_lengths(const memory::desc& lengths) {
  return impl::change(*this, [&](SdpaOptions& o) { o.key_lengths = impl::given_table(lengths, "key lengths", 1); });
}

sdpa_options& sdpa_options::set_query_offsets(const memory::desc& offsets) {
  return impl::change(*this, [&](SdpaOptions& o) { o.query_offsets = impl::given_table(offsets, "query offsets", 1); });
}

sdpa_options& sdpa_options::set_key_offsets(const memory::desc& offsets) {
  return impl::change(*this, [&](SdpaOptions& o) { o.key_offsets = impl::given_table(offsets, "key offsets", 1); });
}

sdpa_options& sdpa_options::set_page_table(const memory::desc& table) {
  return impl::change(*this, [&](SdpaOptions& o) { o.page_table = impl::given_table(table, "the page table", 2); });
}

sdpa_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, const memory::desc& queries,
                                             const memory::desc& keys, const memory::desc& values,
                                             const memory::desc& dst, const sdpa_options& options,
                                             const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::SdpaProblem>(kind::sdpa, prop, algorithm::undef, attr);
        p.options = impl::unwrap(options, "sdpa_options");
        p.src = impl::given_real_heads(queries, "queries");
        p.keys = impl::given_real_heads(keys, "keys");
        p.values = impl::given_real_heads(values, "values");
        return impl::make_forward(std::move(p), dst);
      })) {}

sdpa_backward::primitive_desc::primitive_desc(const engine& owner, const memory::desc& diff_queries,
                                              const memory::desc& diff_keys, const memory::desc& diff_values,
                                              const memory::desc& diff_dst, const sdpa_forward::primitive_desc& forward,
                                              const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        impl::SdpaBackwardProblem p = impl::start_backward(forward, attr);
        p.dst = impl::given_gradient(diff_queries, "diff_queries", p.src, "queries");
        p.diff_keys = impl::given_gradient(diff_keys, "diff_keys", p.keys, "keys");
        p.diff_values = impl::given_gradient(diff_values, "diff_values", p.values, "values");
        p.diff_result = impl::given_gradient(diff_dst, "diff_dst", p.result, "dst");
        return p;
      })) {}

}  // namespace anydnn
