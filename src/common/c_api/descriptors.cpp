// The C functions that create a primitive descriptor.
#include "common/c_api/handles.hpp"

using namespace anydnn;
using namespace anydnn::impl::c_api;

namespace {

int spatial_rank(const_anydnn_memory_desc_t image) { return std::max(cpp(image).get_ndims() - 2, 0); }

memory::dims spatial(const anydnn_dim_t* values, const_anydnn_memory_desc_t image, const char* name) {
  return list(values, spatial_rank(image), name);
}

memory::dims spatial_or_zeros(const anydnn_dim_t* values, const_anydnn_memory_desc_t image, const char* name) {
  return values != nullptr ? spatial(values, image, name) : memory::dims(spatial_rank(image));
}

template <class Forward>
typename Forward::primitive_desc hint_of(const_anydnn_primitive_desc_t given) {
  typename Forward::primitive_desc hint;
  static_cast<primitive_desc&>(hint) = cpp(given);
  return hint;
}

std::vector<memory::desc> sources_of(const const_anydnn_memory_desc_t* sources, int count) {
  std::vector<memory::desc> all;
  for (const_anydnn_memory_desc_t source : list(sources, count, "sources", INT32_MAX)) all.push_back(cpp(source));
  return all;
}

activation activation_of(const anydnn_activation_t& given) { return {cpp(given.alg), given.alpha, given.beta}; }

dual_branch branch_of(const anydnn_dual_branch_t& given) {
  dual_branch branch{cpp(given.weights)};
  branch.bias = cpp(given.bias);
  branch.dst = cpp(given.dst);
  branch.alpha = given.alpha;
  branch.beta = given.beta;
  branch.act = activation_of(given.act);
  return branch;
}

complex_options options_of(const anydnn_complex_options_t& given) {
  complex_options options;
  options.src_op = static_cast<complex_op>(given.src_op);
  options.weights_op = static_cast<complex_op>(given.weights_op);
  options.alpha = {given.alpha.real, given.alpha.imaginary, given.alpha.at_execution != 0};
  options.beta = {given.beta.real, given.beta.imaginary, given.beta.at_execution != 0};
  options.round_toward_zero = given.round_toward_zero != 0;
  return options;
}

}  // namespace

anydnn_status_t anydnn_convolution_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst, const anydnn_dim_t* strides, const anydnn_dim_t* dilates,
    const anydnn_dim_t* padding_l, const anydnn_dim_t* padding_r, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return convolution_forward::primitive_desc(
        cpp(engine), cpp(prop), cpp(alg), cpp(src), cpp(weights), cpp(bias), cpp(dst), spatial(strides, src, "strides"),
        spatial_or_zeros(dilates, src, "dilates"), spatial(padding_l, src, "padding_l"),
        spatial(padding_r != nullptr ? padding_r : padding_l, src, "padding_r"), cpp(attr));
  });
}

anydnn_status_t anydnn_convolution_backward_data_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t diff_dst,
    const anydnn_dim_t* strides, const anydnn_dim_t* dilates, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return convolution_backward_data::primitive_desc(
        cpp(engine), cpp(alg), cpp(diff_src), cpp(weights), cpp(diff_dst), spatial(strides, diff_src, "strides"),
        spatial_or_zeros(dilates, diff_src, "dilates"), spatial(padding_l, diff_src, "padding_l"),
        spatial(padding_r != nullptr ? padding_r : padding_l, diff_src, "padding_r"),
        hint_of<convolution_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_convolution_backward_weights_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t diff_weights, const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst,
    const anydnn_dim_t* strides, const anydnn_dim_t* dilates, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return convolution_backward_weights::primitive_desc(
        cpp(engine), cpp(alg), cpp(src), cpp(diff_weights), cpp(diff_bias), cpp(diff_dst),
        spatial(strides, src, "strides"), spatial_or_zeros(dilates, src, "dilates"),
        spatial(padding_l, src, "padding_l"), spatial(padding_r != nullptr ? padding_r : padding_l, src, "padding_r"),
        hint_of<convolution_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_deconvolution_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst, const anydnn_dim_t* strides, const anydnn_dim_t* dilates,
    const anydnn_dim_t* padding_l, const anydnn_dim_t* padding_r, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return deconvolution_forward::primitive_desc(
        cpp(engine), cpp(prop), cpp(alg), cpp(src), cpp(weights), cpp(bias), cpp(dst), spatial(strides, src, "strides"),
        spatial_or_zeros(dilates, src, "dilates"), spatial(padding_l, src, "padding_l"),
        spatial(padding_r != nullptr ? padding_r : padding_l, src, "padding_r"), cpp(attr));
  });
}

anydnn_status_t anydnn_deconvolution_backward_data_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t diff_dst,
    const anydnn_dim_t* strides, const anydnn_dim_t* dilates, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return deconvolution_backward_data::primitive_desc(
        cpp(engine), cpp(alg), cpp(diff_src), cpp(weights), cpp(diff_dst), spatial(strides, diff_src, "strides"),
        spatial_or_zeros(dilates, diff_src, "dilates"), spatial(padding_l, diff_src, "padding_l"),
        spatial(padding_r != nullptr ? padding_r : padding_l, diff_src, "padding_r"),
        hint_of<deconvolution_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_deconvolution_backward_weights_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t diff_weights, const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst,
    const anydnn_dim_t* strides, const anydnn_dim_t* dilates, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return deconvolution_backward_weights::primitive_desc(
        cpp(engine), cpp(alg), cpp(src), cpp(diff_weights), cpp(diff_bias), cpp(diff_dst),
        spatial(strides, src, "strides"), spatial_or_zeros(dilates, src, "dilates"),
        spatial(padding_l, src, "padding_l"), spatial(padding_r != nullptr ? padding_r : padding_l, src, "padding_r"),
        hint_of<deconvolution_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_inner_product_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return inner_product_forward::primitive_desc(cpp(engine), cpp(prop), cpp(src), cpp(weights), cpp(bias), cpp(dst),
                                                 cpp(attr));
  });
}

anydnn_status_t anydnn_inner_product_backward_data_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t diff_src,
    const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t diff_dst, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return inner_product_backward_data::primitive_desc(cpp(engine), cpp(diff_src), cpp(weights), cpp(diff_dst),
                                                       hint_of<inner_product_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_inner_product_backward_weights_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t diff_weights, const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst,
    const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return inner_product_backward_weights::primitive_desc(cpp(engine), cpp(src), cpp(diff_weights), cpp(diff_bias),
                                                          cpp(diff_dst), hint_of<inner_product_forward>(hint),
                                                          cpp(attr));
  });
}

anydnn_status_t anydnn_matmul_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t weights,
                                                    const_anydnn_memory_desc_t bias, const_anydnn_memory_desc_t dst,
                                                    const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return matmul::primitive_desc(cpp(engine), cpp(src), cpp(weights), cpp(bias), cpp(dst), cpp(attr));
  });
}

anydnn_status_t anydnn_eltwise_forward_primitive_desc_create(anydnn_primitive_desc_t* desc,
                                                             const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
                                                             anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
                                                             const_anydnn_memory_desc_t dst, float alpha, float beta,
                                                             const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return eltwise_forward::primitive_desc(cpp(engine), cpp(prop), cpp(alg), cpp(src), cpp(dst), alpha, beta,
                                           cpp(attr));
  });
}

anydnn_status_t anydnn_eltwise_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t data,
    float alpha, float beta, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return eltwise_backward::primitive_desc(cpp(engine), cpp(alg), cpp(diff_src), cpp(diff_dst), cpp(data), alpha, beta,
                                            hint_of<eltwise_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_binary_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                    anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src0,
                                                    const_anydnn_memory_desc_t src1, const_anydnn_memory_desc_t dst,
                                                    const_anydnn_primitive_attr_t attr) {
  return create(
      desc, [&] { return binary::primitive_desc(cpp(engine), cpp(alg), cpp(src0), cpp(src1), cpp(dst), cpp(attr)); });
}

anydnn_status_t anydnn_binary_primitive_desc_create_v2(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                       anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src0,
                                                       const_anydnn_memory_desc_t src1, const_anydnn_memory_desc_t src2,
                                                       const_anydnn_memory_desc_t dst,
                                                       const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return binary::primitive_desc(cpp(engine), cpp(alg), cpp(src0), cpp(src1), cpp(src2), cpp(dst), cpp(attr));
  });
}

anydnn_status_t anydnn_prelu_forward_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                           anydnn_prop_kind_t prop, const_anydnn_memory_desc_t src,
                                                           const_anydnn_memory_desc_t weights,
                                                           const_anydnn_memory_desc_t dst,
                                                           const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return prelu_forward::primitive_desc(cpp(engine), cpp(prop), cpp(src), cpp(weights), cpp(dst), cpp(attr));
  });
}

anydnn_status_t anydnn_prelu_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_weights,
    const_anydnn_memory_desc_t diff_dst, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return prelu_backward::primitive_desc(cpp(engine), cpp(src), cpp(weights), cpp(diff_src), cpp(diff_weights),
                                          cpp(diff_dst), hint_of<prelu_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_softmax_forward_primitive_desc_create(anydnn_primitive_desc_t* desc,
                                                             const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
                                                             anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
                                                             const_anydnn_memory_desc_t dst, int axis,
                                                             const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return softmax_forward::primitive_desc(cpp(engine), cpp(prop), cpp(alg), cpp(src), cpp(dst), axis, cpp(attr));
  });
}

anydnn_status_t anydnn_softmax_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t dst, int axis,
    const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return softmax_backward::primitive_desc(cpp(engine), cpp(alg), cpp(diff_src), cpp(diff_dst), cpp(dst), axis,
                                            hint_of<softmax_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_pooling_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, const anydnn_dim_t* strides,
    const anydnn_dim_t* kernel, const anydnn_dim_t* dilation, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return pooling_forward::primitive_desc(
        cpp(engine), cpp(prop), cpp(alg), cpp(src), cpp(dst), spatial(strides, src, "strides"),
        spatial(kernel, src, "kernel"), spatial_or_zeros(dilation, src, "dilation"),
        spatial(padding_l, src, "padding_l"), spatial(padding_r != nullptr ? padding_r : padding_l, src, "padding_r"),
        cpp(attr));
  });
}

anydnn_status_t anydnn_pooling_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const anydnn_dim_t* strides,
    const anydnn_dim_t* kernel, const anydnn_dim_t* dilation, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return pooling_backward::primitive_desc(
        cpp(engine), cpp(alg), cpp(diff_src), cpp(diff_dst), spatial(strides, diff_src, "strides"),
        spatial(kernel, diff_src, "kernel"), spatial_or_zeros(dilation, diff_src, "dilation"),
        spatial(padding_l, diff_src, "padding_l"),
        spatial(padding_r != nullptr ? padding_r : padding_l, diff_src, "padding_r"), hint_of<pooling_forward>(hint),
        cpp(attr));
  });
}

anydnn_status_t anydnn_batch_normalization_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, float epsilon, unsigned flags,
    const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return batch_normalization_forward::primitive_desc(cpp(engine), cpp(prop), cpp(src), cpp(dst), epsilon,
                                                       static_cast<normalization_flags>(flags), cpp(attr));
  });
}

anydnn_status_t anydnn_batch_normalization_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t src,
    float epsilon, unsigned flags, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return batch_normalization_backward::primitive_desc(cpp(engine), cpp(prop), cpp(diff_src), cpp(diff_dst), cpp(src),
                                                        epsilon, static_cast<normalization_flags>(flags),
                                                        hint_of<batch_normalization_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_group_normalization_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, anydnn_dim_t groups, float epsilon, unsigned flags,
    const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return group_normalization_forward::primitive_desc(cpp(engine), cpp(prop), cpp(src), cpp(dst), groups, epsilon,
                                                       static_cast<normalization_flags>(flags), cpp(attr));
  });
}

anydnn_status_t anydnn_group_normalization_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t src,
    anydnn_dim_t groups, float epsilon, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return group_normalization_backward::primitive_desc(cpp(engine), cpp(prop), cpp(diff_src), cpp(diff_dst), cpp(src),
                                                        groups, epsilon, static_cast<normalization_flags>(flags),
                                                        hint_of<group_normalization_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_layer_normalization_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, const_anydnn_memory_desc_t statistics,
    float epsilon, unsigned flags, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return layer_normalization_forward::primitive_desc(cpp(engine), cpp(prop), cpp(src), cpp(dst), cpp(statistics),
                                                       epsilon, static_cast<normalization_flags>(flags), cpp(attr));
  });
}

anydnn_status_t anydnn_layer_normalization_forward_primitive_desc_create_v2(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, const_anydnn_memory_desc_t statistics,
    anydnn_data_type_t scale_shift_type, float epsilon, unsigned flags, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return layer_normalization_forward::primitive_desc(cpp(engine), cpp(prop), cpp(src), cpp(dst), cpp(statistics),
                                                       cpp(scale_shift_type), epsilon,
                                                       static_cast<normalization_flags>(flags), cpp(attr));
  });
}

anydnn_status_t anydnn_layer_normalization_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t statistics, float epsilon, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return layer_normalization_backward::primitive_desc(
        cpp(engine), cpp(prop), cpp(diff_src), cpp(diff_dst), cpp(src), cpp(statistics), epsilon,
        static_cast<normalization_flags>(flags), hint_of<layer_normalization_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_layer_normalization_backward_primitive_desc_create_v2(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t statistics, anydnn_data_type_t diff_scale_shift_type,
    anydnn_data_type_t scale_shift_type, float epsilon, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return layer_normalization_backward::primitive_desc(
        cpp(engine), cpp(prop), cpp(diff_src), cpp(diff_dst), cpp(src), cpp(statistics), cpp(diff_scale_shift_type),
        cpp(scale_shift_type), epsilon, static_cast<normalization_flags>(flags),
        hint_of<layer_normalization_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_lrn_forward_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                         anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
                                                         const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst,
                                                         anydnn_dim_t local_size, float alpha, float beta, float k,
                                                         const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return lrn_forward::primitive_desc(cpp(engine), cpp(prop), cpp(alg), cpp(src), cpp(dst), local_size, alpha, beta, k,
                                       cpp(attr));
  });
}

anydnn_status_t anydnn_lrn_backward_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                          anydnn_alg_kind_t alg, const_anydnn_memory_desc_t diff_src,
                                                          const_anydnn_memory_desc_t diff_dst,
                                                          const_anydnn_memory_desc_t src, anydnn_dim_t local_size,
                                                          float alpha, float beta, float k,
                                                          const_anydnn_primitive_desc_t hint,
                                                          const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return lrn_backward::primitive_desc(cpp(engine), cpp(alg), cpp(diff_src), cpp(diff_dst), cpp(src), local_size,
                                        alpha, beta, k, hint_of<lrn_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_reduction_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                       anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
                                                       const_anydnn_memory_desc_t dst, float p, float eps,
                                                       const_anydnn_primitive_attr_t attr) {
  return create(
      desc, [&] { return reduction::primitive_desc(cpp(engine), cpp(alg), cpp(src), cpp(dst), p, eps, cpp(attr)); });
}

anydnn_status_t anydnn_shuffle_forward_primitive_desc_create(anydnn_primitive_desc_t* desc,
                                                             const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
                                                             const_anydnn_memory_desc_t src,
                                                             const_anydnn_memory_desc_t dst, int axis, int group_size,
                                                             const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return shuffle_forward::primitive_desc(cpp(engine), cpp(prop), cpp(src), cpp(dst), axis, group_size, cpp(attr));
  });
}

anydnn_status_t anydnn_shuffle_backward_primitive_desc_create(anydnn_primitive_desc_t* desc,
                                                              const_anydnn_engine_t engine,
                                                              const_anydnn_memory_desc_t diff_src,
                                                              const_anydnn_memory_desc_t diff_dst, int axis,
                                                              int group_size, const_anydnn_primitive_desc_t hint,
                                                              const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return shuffle_backward::primitive_desc(cpp(engine), cpp(diff_src), cpp(diff_dst), axis, group_size,
                                            hint_of<shuffle_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_sdpa_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t diff_queries,
    const_anydnn_memory_desc_t diff_keys, const_anydnn_memory_desc_t diff_values, const_anydnn_memory_desc_t diff_dst,
    const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return sdpa_backward::primitive_desc(cpp(engine), cpp(diff_queries), cpp(diff_keys), cpp(diff_values),
                                         cpp(diff_dst), hint_of<sdpa_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_rotary_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, const_anydnn_memory_desc_t table,
    const_anydnn_memory_desc_t positions, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return rotary_forward::primitive_desc(cpp(engine), cpp(prop), cpp(alg), cpp(src), cpp(dst), cpp(table),
                                          cpp(positions), cpp(attr));
  });
}

anydnn_status_t anydnn_rotary_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t table,
    const_anydnn_memory_desc_t positions, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return rotary_backward::primitive_desc(cpp(engine), cpp(alg), cpp(diff_src), cpp(diff_dst), cpp(table),
                                           cpp(positions), cpp(attr));
  });
}

anydnn_status_t anydnn_gather_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t indices,
                                                    const_anydnn_memory_desc_t dst, int axis,
                                                    const_anydnn_primitive_attr_t attr) {
  return create(desc,
                [&] { return gather::primitive_desc(cpp(engine), cpp(src), cpp(indices), cpp(dst), axis, cpp(attr)); });
}

anydnn_status_t anydnn_scatter_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                     anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
                                                     const_anydnn_memory_desc_t indices, const_anydnn_memory_desc_t dst,
                                                     int axis, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return scatter::primitive_desc(cpp(engine), cpp(alg), cpp(src), cpp(indices), cpp(dst), axis, cpp(attr));
  });
}

anydnn_status_t anydnn_top_k_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                   anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
                                                   const_anydnn_memory_desc_t dst, const_anydnn_memory_desc_t indices,
                                                   int axis, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return top_k::primitive_desc(cpp(engine), cpp(alg), cpp(src), cpp(dst), cpp(indices), axis, cpp(attr));
  });
}

anydnn_status_t anydnn_resampling_forward_primitive_desc_create(anydnn_primitive_desc_t* desc,
                                                                const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
                                                                anydnn_alg_kind_t alg, const float* factors,
                                                                const_anydnn_memory_desc_t src,
                                                                const_anydnn_memory_desc_t dst,
                                                                const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return resampling_forward::primitive_desc(cpp(engine), cpp(prop), cpp(alg),
                                              list(factors, factors != nullptr ? spatial_rank(src) : 0, "factors"),
                                              cpp(src), cpp(dst), cpp(attr));
  });
}

anydnn_status_t anydnn_resampling_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg, const float* factors,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return resampling_backward::primitive_desc(cpp(engine), cpp(alg), list(factors, 0, "factors"), cpp(diff_src),
                                               cpp(diff_dst), hint_of<resampling_forward>(hint), cpp(attr));
  });
}

anydnn_status_t anydnn_concat_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                    const_anydnn_memory_desc_t dst, int n, int axis,
                                                    const const_anydnn_memory_desc_t* sources,
                                                    const_anydnn_primitive_attr_t attr) {
  return create(desc,
                [&] { return concat::primitive_desc(cpp(engine), cpp(dst), axis, sources_of(sources, n), cpp(attr)); });
}

anydnn_status_t anydnn_sum_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                 const_anydnn_memory_desc_t dst, int n, const float* scales,
                                                 const const_anydnn_memory_desc_t* sources,
                                                 const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return sum::primitive_desc(cpp(engine), cpp(dst), list(scales, n, "scales", INT32_MAX), sources_of(sources, n),
                               cpp(attr));
  });
}

anydnn_status_t anydnn_sdpa_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t queries, const_anydnn_memory_desc_t keys, const_anydnn_memory_desc_t values,
    const_anydnn_memory_desc_t dst, const_anydnn_sdpa_options_t options, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return sdpa_forward::primitive_desc(cpp(engine), cpp(prop), cpp(queries), cpp(keys), cpp(values), cpp(dst),
                                        cpp(options), cpp(attr));
  });
}

anydnn_status_t anydnn_dual_matmul_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t src,
    const anydnn_dual_branch_t* first, const anydnn_dual_branch_t* second, const_anydnn_memory_desc_t dst,
    const anydnn_activation_t* gate, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return dual_matmul::primitive_desc(cpp(engine), cpp(src), branch_of(pointee(first, "first")),
                                       branch_of(pointee(second, "second")), cpp(dst),
                                       gate != nullptr ? activation_of(*gate) : activation(), cpp(attr));
  });
}

anydnn_status_t anydnn_complex_matmul_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t addend, const_anydnn_memory_desc_t dst,
    const anydnn_complex_options_t* options, const_anydnn_primitive_attr_t attr) {
  return create(desc, [&] {
    return complex_matmul::primitive_desc(cpp(engine), cpp(src), cpp(weights), cpp(addend), cpp(dst),
                                          options != nullptr ? options_of(*options) : complex_options(), cpp(attr));
  });
}

anydnn_status_t anydnn_reorder_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_memory_desc_t src,
                                                     const_anydnn_engine_t src_engine, const_anydnn_memory_desc_t dst,
                                                     const_anydnn_engine_t dst_engine,
                                                     const_anydnn_primitive_attr_t attr) {
  return create(
      desc, [&] { return reorder::primitive_desc(cpp(src_engine), cpp(src), cpp(dst_engine), cpp(dst), cpp(attr)); });
}
