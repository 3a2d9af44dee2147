// The C API's post-ops, attributes and options of attention.
#include "common/core/attributes.hpp"

#include "common/c_api/handles.hpp"

using namespace anydnn;
using namespace anydnn::impl::c_api;

namespace {

template <class Twin>
Twin copy_of(const Twin& original) {
  Twin copy;
  *copy.object() = *original.object();
  return copy;
}

// The caller passes null for a parameter that it does not want.
template <class Result, class Value>
void store_if_wanted(Result* result, Value value) {
  if (result != nullptr) *result = static_cast<Result>(value);
}

}  // namespace

anydnn_status_t anydnn_post_ops_create(anydnn_post_ops_t* ops) {
  return create(ops, [] { return post_ops(); });
}
anydnn_status_t anydnn_post_ops_clone(anydnn_post_ops_t* ops, const_anydnn_post_ops_t from) {
  return create(ops, [&] { return copy_of(cpp(from)); });
}
anydnn_status_t anydnn_post_ops_destroy(anydnn_post_ops_t ops) { return destroy(ops); }

anydnn_status_t anydnn_post_ops_append_eltwise(anydnn_post_ops_t ops, anydnn_alg_kind_t alg, float alpha, float beta) {
  return with(ops, [&](post_ops&& o) { o.append_eltwise(cpp(alg), alpha, beta); });
}

anydnn_status_t anydnn_post_ops_append_sum(anydnn_post_ops_t ops, float scale, int32_t zero_point,
                                           anydnn_data_type_t type) {
  return with(ops, [&](post_ops&& o) { o.append_sum(scale, zero_point, cpp(type)); });
}

anydnn_status_t anydnn_post_ops_append_binary(anydnn_post_ops_t ops, anydnn_alg_kind_t alg,
                                              const_anydnn_memory_desc_t src1) {
  return with(ops, [&](post_ops&& o) { o.append_binary(cpp(alg), cpp(src1)); });
}

anydnn_status_t anydnn_post_ops_append_binary_v2(anydnn_post_ops_t ops, anydnn_alg_kind_t alg,
                                                 const_anydnn_memory_desc_t src1, const_anydnn_memory_desc_t src2) {
  return with(ops, [&](post_ops&& o) { o.append_binary(cpp(alg), cpp(src1), cpp(src2)); });
}

anydnn_status_t anydnn_post_ops_append_prelu(anydnn_post_ops_t ops, int mask) {
  return with(ops, [&](post_ops&& o) { o.append_prelu(mask); });
}

int anydnn_post_ops_len(const_anydnn_post_ops_t ops) {
  return value_or(-1, [&] { return cpp(ops).len(); });
}

anydnn_primitive_kind_t anydnn_post_ops_get_kind(const_anydnn_post_ops_t ops, int index) {
  return value_or(anydnn_undefined_primitive,
                  [&] { return static_cast<anydnn_primitive_kind_t>(cpp(ops).kind(index)); });
}

anydnn_status_t anydnn_post_ops_get_params_eltwise(const_anydnn_post_ops_t ops, int index, anydnn_alg_kind_t* alg,
                                                   float* alpha, float* beta) {
  return with(ops, [&](const post_ops& o) {
    impl::PostOp op;
    o.get_params_eltwise(index, op.alg, op.alpha, op.beta);
    store_if_wanted(alg, op.alg);
    store_if_wanted(alpha, op.alpha);
    store_if_wanted(beta, op.beta);
  });
}

anydnn_status_t anydnn_post_ops_get_params_sum(const_anydnn_post_ops_t ops, int index, float* scale,
                                               int32_t* zero_point, anydnn_data_type_t* type) {
  return with(ops, [&](const post_ops& o) {
    impl::PostOp op;
    o.get_params_sum(index, op.alpha, op.zero_point, op.sum_type);
    store_if_wanted(scale, op.alpha);
    store_if_wanted(zero_point, op.zero_point);
    store_if_wanted(type, op.sum_type);
  });
}

anydnn_status_t anydnn_post_ops_get_params_prelu(const_anydnn_post_ops_t ops, int index, int* mask) {
  return with(ops, [&](const post_ops& o) { o.get_params_prelu(index, pointee(mask, "mask")); });
}

anydnn_status_t anydnn_primitive_attr_create(anydnn_primitive_attr_t* attr) {
  return create(attr, [] { return primitive_attr(); });
}
anydnn_status_t anydnn_primitive_attr_clone(anydnn_primitive_attr_t* attr, const_anydnn_primitive_attr_t from) {
  return create(attr, [&] { return copy_of(cpp(from)); });
}
anydnn_status_t anydnn_primitive_attr_destroy(anydnn_primitive_attr_t attr) { return destroy(attr); }

anydnn_status_t anydnn_primitive_attr_set_post_ops(anydnn_primitive_attr_t attr, const_anydnn_post_ops_t ops) {
  return with(attr, [&](primitive_attr&& a) { a.set_post_ops(cpp(ops)); });
}

anydnn_status_t anydnn_primitive_attr_get_post_ops(const_anydnn_primitive_attr_t attr, const_anydnn_post_ops_t* ops) {
  return read(attr, ops, [](const primitive_attr& a) {
    return detail::to_c<impl::PostOps>({a.object(), &a.object()->post_ops});
  });
}

anydnn_status_t anydnn_primitive_attr_set_scales_mask(anydnn_primitive_attr_t attr, int arg, int mask) {
  return with(attr, [&](primitive_attr&& a) { a.set_scales_mask(arg, mask); });
}

anydnn_status_t anydnn_primitive_attr_set_zero_points_mask(anydnn_primitive_attr_t attr, int arg, int mask) {
  return with(attr, [&](primitive_attr&& a) { a.set_zero_points_mask(arg, mask); });
}

anydnn_status_t anydnn_primitive_attr_set_scales(anydnn_primitive_attr_t attr, int arg, int mask, int ngroups,
                                                 const anydnn_dim_t* groups, anydnn_data_type_t type) {
  return with(attr, [&](primitive_attr&& a) { a.set_scales(arg, mask, list(groups, ngroups, "groups"), cpp(type)); });
}

anydnn_status_t anydnn_primitive_attr_set_zero_points(anydnn_primitive_attr_t attr, int arg, int mask, int ngroups,
                                                      const anydnn_dim_t* groups, anydnn_data_type_t type) {
  return with(attr,
              [&](primitive_attr&& a) { a.set_zero_points(arg, mask, list(groups, ngroups, "groups"), cpp(type)); });
}

anydnn_status_t anydnn_primitive_attr_set_fpmath_mode(anydnn_primitive_attr_t attr, anydnn_fpmath_mode_t mode) {
  return anydnn_primitive_attr_set_fpmath_mode_v2(attr, mode, 0);
}

anydnn_status_t anydnn_primitive_attr_set_fpmath_mode_v2(anydnn_primitive_attr_t attr, anydnn_fpmath_mode_t mode,
                                                         int apply_to_int) {
  return with(attr, [&](primitive_attr&& a) { a.set_fpmath_mode(static_cast<fpmath_mode>(mode), apply_to_int != 0); });
}

anydnn_status_t anydnn_primitive_attr_get_fpmath_mode(const_anydnn_primitive_attr_t attr, anydnn_fpmath_mode_t* mode) {
  return read(attr, mode, [](const primitive_attr& a) { return a.get_fpmath_mode(); });
}

anydnn_status_t anydnn_primitive_attr_set_accumulation_mode(anydnn_primitive_attr_t attr,
                                                            anydnn_accumulation_mode_t mode) {
  return with(attr, [&](primitive_attr&& a) { a.set_accumulation_mode(static_cast<accumulation_mode>(mode)); });
}

anydnn_status_t anydnn_primitive_attr_set_deterministic(anydnn_primitive_attr_t attr, int value) {
  return with(attr, [&](primitive_attr&& a) { a.set_deterministic(value != 0); });
}

anydnn_status_t anydnn_primitive_attr_set_split_k(anydnn_primitive_attr_t attr, anydnn_split_k_kind_t kind, int count) {
  return with(attr, [&](primitive_attr&& a) { a.set_split_k(static_cast<split_k_kind>(kind), count); });
}

anydnn_status_t anydnn_primitive_attr_set_scratchpad_mode(anydnn_primitive_attr_t attr, anydnn_scratchpad_mode_t mode) {
  return with(attr, [&](primitive_attr&& a) { a.set_scratchpad_mode(static_cast<scratchpad_mode>(mode)); });
}

anydnn_status_t anydnn_primitive_attr_get_scratchpad_mode(const_anydnn_primitive_attr_t attr,
                                                          anydnn_scratchpad_mode_t* mode) {
  return read(attr, mode, [](const primitive_attr& a) { return a.get_scratchpad_mode(); });
}

anydnn_status_t anydnn_primitive_attr_set_scratchpad_limit(anydnn_primitive_attr_t attr, size_t bytes) {
  return with(attr, [&](primitive_attr&& a) { a.set_scratchpad_limit(bytes); });
}

anydnn_status_t anydnn_primitive_attr_set_tuning(anydnn_primitive_attr_t attr, int value) {
  return with(attr, [&](primitive_attr&& a) { a.set_tuning(value != 0); });
}

anydnn_status_t anydnn_primitive_attr_set_constant_weights(anydnn_primitive_attr_t attr, int value) {
  return with(attr, [&](primitive_attr&& a) { a.set_constant_weights(value != 0); });
}

anydnn_status_t anydnn_primitive_attr_set_dropout(anydnn_primitive_attr_t attr, const_anydnn_memory_desc_t mask) {
  return anydnn_primitive_attr_set_dropout_v2(attr, mask, anydnn_s32, 0, 0);
}

anydnn_status_t anydnn_primitive_attr_set_dropout_v2(anydnn_primitive_attr_t attr, const_anydnn_memory_desc_t mask,
                                                     anydnn_data_type_t seed_type, int use_offset,
                                                     int use_host_scalars) {
  return with(attr, [&](primitive_attr&& a) {
    a.set_dropout(cpp(mask), cpp(seed_type), use_offset != 0, use_host_scalars != 0);
  });
}

anydnn_status_t anydnn_primitive_attr_set_rnn_lengths(anydnn_primitive_attr_t attr, int value) {
  return with(attr, [&](primitive_attr&& a) { a.set_rnn_lengths(value != 0); });
}

anydnn_status_t anydnn_sdpa_options_create(anydnn_sdpa_options_t* options) {
  return create(options, [] { return sdpa_options(); });
}
anydnn_status_t anydnn_sdpa_options_destroy(anydnn_sdpa_options_t options) { return destroy(options); }

anydnn_status_t anydnn_sdpa_options_set_scale(anydnn_sdpa_options_t options, float scale) {
  return with(options, [&](sdpa_options&& o) { o.set_scale(scale); });
}

anydnn_status_t anydnn_sdpa_options_set_soft_cap(anydnn_sdpa_options_t options, float cap) {
  return with(options, [&](sdpa_options&& o) { o.set_soft_cap(cap); });
}

anydnn_status_t anydnn_sdpa_options_set_window(anydnn_sdpa_options_t options, anydnn_diagonal_t corner,
                                               anydnn_dim_t left, anydnn_dim_t right) {
  return with(options, [&](sdpa_options&& o) { o.set_window(static_cast<diagonal>(corner), left, right); });
}

anydnn_status_t anydnn_sdpa_options_set_argument(anydnn_sdpa_options_t options, int arg,
                                                 const_anydnn_memory_desc_t desc) {
  return with(options, [&](sdpa_options&& o) {
    switch (arg) {
      case ANYDNN_ARG_ATTN_MASK: o.set_mask(cpp(desc)); break;
      case ANYDNN_ARG_QUERY_LENGTHS: o.set_query_lengths(cpp(desc)); break;
      case ANYDNN_ARG_KEY_LENGTHS: o.set_key_lengths(cpp(desc)); break;
      case ANYDNN_ARG_QUERY_OFFSETS: o.set_query_offsets(cpp(desc)); break;
      case ANYDNN_ARG_KEY_OFFSETS: o.set_key_offsets(cpp(desc)); break;
      case ANYDNN_ARG_PAGE_TABLE: o.set_page_table(cpp(desc)); break;
      default:
        impl::fail(anydnn_invalid_arguments, "arg is {}; it must be the mask, lengths, offsets or the page table", arg);
    }
  });
}
