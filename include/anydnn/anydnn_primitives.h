/// The C functions that create a primitive descriptor. Include anydnn.h, and not this file.
///
/// The arguments are those of the C++ constructors. Null stands for an empty descriptor or hint, for default attributes
/// and options, for no dilation, and as `padding_r` for `padding_l`. Such lists have an entry for each spatial
/// dimension.
#ifndef ANYDNN_PRIMITIVES_H
#define ANYDNN_PRIMITIVES_H

#include "anydnn/anydnn_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// These structs are the twins of those in matmul.hpp. Their layouts are frozen.
typedef struct {
  anydnn_alg_kind_t alg;
  float alpha, beta;
} anydnn_activation_t;

typedef struct {
  const_anydnn_memory_desc_t weights, bias, dst;
  float alpha, beta;
  anydnn_activation_t act;
} anydnn_dual_branch_t;

typedef struct {
  float real, imaginary;
  int at_execution;
} anydnn_complex_scalar_t;

typedef struct {
  anydnn_complex_op_t src_op, weights_op;
  anydnn_complex_scalar_t alpha, beta;
  int round_toward_zero;
} anydnn_complex_options_t;

ANYDNN_API anydnn_status_t anydnn_sdpa_options_create(anydnn_sdpa_options_t* options);
ANYDNN_API anydnn_status_t anydnn_sdpa_options_set_scale(anydnn_sdpa_options_t options, float scale);
ANYDNN_API anydnn_status_t anydnn_sdpa_options_set_soft_cap(anydnn_sdpa_options_t options, float cap);
ANYDNN_API anydnn_status_t anydnn_sdpa_options_set_window(anydnn_sdpa_options_t options, anydnn_diagonal_t corner,
                                                          anydnn_dim_t left, anydnn_dim_t right);
/// Describes the mask, lengths, offsets or the page table, by its key such as ANYDNN_ARG_KEY_LENGTHS.
ANYDNN_API anydnn_status_t anydnn_sdpa_options_set_argument(anydnn_sdpa_options_t options, int arg,
                                                            const_anydnn_memory_desc_t desc);
ANYDNN_API anydnn_status_t anydnn_sdpa_options_destroy(anydnn_sdpa_options_t options);

ANYDNN_API anydnn_status_t anydnn_convolution_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst, const anydnn_dim_t* strides, const anydnn_dim_t* dilates,
    const anydnn_dim_t* padding_l, const anydnn_dim_t* padding_r, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_convolution_backward_data_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t diff_dst,
    const anydnn_dim_t* strides, const anydnn_dim_t* dilates, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_convolution_backward_weights_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t diff_weights, const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst,
    const anydnn_dim_t* strides, const anydnn_dim_t* dilates, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_deconvolution_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst, const anydnn_dim_t* strides, const anydnn_dim_t* dilates,
    const anydnn_dim_t* padding_l, const anydnn_dim_t* padding_r, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_deconvolution_backward_data_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t diff_dst,
    const anydnn_dim_t* strides, const anydnn_dim_t* dilates, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_deconvolution_backward_weights_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t diff_weights, const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst,
    const anydnn_dim_t* strides, const anydnn_dim_t* dilates, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_inner_product_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_inner_product_backward_data_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t diff_src,
    const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t diff_dst, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_inner_product_backward_weights_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t diff_weights, const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst,
    const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_matmul_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t bias, const_anydnn_memory_desc_t dst,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_eltwise_forward_primitive_desc_create(anydnn_primitive_desc_t* desc,
                                                                        const_anydnn_engine_t engine,
                                                                        anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
                                                                        const_anydnn_memory_desc_t src,
                                                                        const_anydnn_memory_desc_t dst, float alpha,
                                                                        float beta, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_eltwise_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t data,
    float alpha, float beta, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_binary_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src0,
    const_anydnn_memory_desc_t src1, const_anydnn_memory_desc_t dst, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_binary_primitive_desc_create_v2(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src0,
    const_anydnn_memory_desc_t src1, const_anydnn_memory_desc_t src2, const_anydnn_memory_desc_t dst,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_prelu_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t dst,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_prelu_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_weights,
    const_anydnn_memory_desc_t diff_dst, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_softmax_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, int axis, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_softmax_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t dst, int axis,
    const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_pooling_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, const anydnn_dim_t* strides,
    const anydnn_dim_t* kernel, const anydnn_dim_t* dilation, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_pooling_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const anydnn_dim_t* strides,
    const anydnn_dim_t* kernel, const anydnn_dim_t* dilation, const anydnn_dim_t* padding_l,
    const anydnn_dim_t* padding_r, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_batch_normalization_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, float epsilon, unsigned flags,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_batch_normalization_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t src,
    float epsilon, unsigned flags, const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_group_normalization_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, anydnn_dim_t groups, float epsilon, unsigned flags,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_group_normalization_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t src,
    anydnn_dim_t groups, float epsilon, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_layer_normalization_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, const_anydnn_memory_desc_t statistics,
    float epsilon, unsigned flags, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_layer_normalization_forward_primitive_desc_create_v2(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, const_anydnn_memory_desc_t statistics,
    anydnn_data_type_t scale_shift_type, float epsilon, unsigned flags, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_layer_normalization_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t statistics, float epsilon, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_layer_normalization_backward_primitive_desc_create_v2(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t statistics, anydnn_data_type_t diff_scale_shift_type,
    anydnn_data_type_t scale_shift_type, float epsilon, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_lrn_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, anydnn_dim_t local_size, float alpha, float beta,
    float k, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_lrn_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t src,
    anydnn_dim_t local_size, float alpha, float beta, float k, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_reduction_primitive_desc_create(anydnn_primitive_desc_t* desc,
                                                                  const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
                                                                  const_anydnn_memory_desc_t src,
                                                                  const_anydnn_memory_desc_t dst, float p, float eps,
                                                                  const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_shuffle_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, int axis, int group_size,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_shuffle_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t diff_src,
    const_anydnn_memory_desc_t diff_dst, int axis, int group_size, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_sdpa_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t diff_queries,
    const_anydnn_memory_desc_t diff_keys, const_anydnn_memory_desc_t diff_values, const_anydnn_memory_desc_t diff_dst,
    const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_rotary_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst, const_anydnn_memory_desc_t table,
    const_anydnn_memory_desc_t positions, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_rotary_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_memory_desc_t table,
    const_anydnn_memory_desc_t positions, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_gather_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t indices, const_anydnn_memory_desc_t dst, int axis, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_scatter_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t indices, const_anydnn_memory_desc_t dst, int axis, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_top_k_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t dst, const_anydnn_memory_desc_t indices, int axis, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_resampling_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t alg,
    const float* factors, const_anydnn_memory_desc_t src, const_anydnn_memory_desc_t dst,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_resampling_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_alg_kind_t alg, const float* factors,
    const_anydnn_memory_desc_t diff_src, const_anydnn_memory_desc_t diff_dst, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_concat_primitive_desc_create(anydnn_primitive_desc_t* desc,
                                                               const_anydnn_engine_t engine,
                                                               const_anydnn_memory_desc_t dst, int n, int axis,
                                                               const const_anydnn_memory_desc_t* sources,
                                                               const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_sum_primitive_desc_create(anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine,
                                                            const_anydnn_memory_desc_t dst, int n, const float* scales,
                                                            const const_anydnn_memory_desc_t* sources,
                                                            const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_sdpa_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    const_anydnn_memory_desc_t queries, const_anydnn_memory_desc_t keys, const_anydnn_memory_desc_t values,
    const_anydnn_memory_desc_t dst, const_anydnn_sdpa_options_t options, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_dual_matmul_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t src,
    const anydnn_dual_branch_t* first, const anydnn_dual_branch_t* second, const_anydnn_memory_desc_t dst,
    const anydnn_activation_t* gate, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_complex_matmul_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, const_anydnn_memory_desc_t src,
    const_anydnn_memory_desc_t weights, const_anydnn_memory_desc_t addend, const_anydnn_memory_desc_t dst,
    const anydnn_complex_options_t* options, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_reorder_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_memory_desc_t src, const_anydnn_engine_t src_engine,
    const_anydnn_memory_desc_t dst, const_anydnn_engine_t dst_engine, const_anydnn_primitive_attr_t attr);

ANYDNN_API anydnn_status_t anydnn_vanilla_rnn_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t activation,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter, unsigned flags, float alpha, float beta,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_vanilla_rnn_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop, anydnn_alg_kind_t activation,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter,
    const_anydnn_memory_desc_t diff_src_layer, const_anydnn_memory_desc_t diff_src_iter,
    const_anydnn_memory_desc_t diff_weights_layer, const_anydnn_memory_desc_t diff_weights_iter,
    const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst_layer,
    const_anydnn_memory_desc_t diff_dst_iter, unsigned flags, float alpha, float beta,
    const_anydnn_primitive_desc_t hint, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_lstm_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t src_iter_c, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t weights_peephole,
    const_anydnn_memory_desc_t weights_projection, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter, const_anydnn_memory_desc_t dst_iter_c,
    unsigned flags, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_lstm_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t src_iter_c, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t weights_peephole,
    const_anydnn_memory_desc_t weights_projection, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter, const_anydnn_memory_desc_t dst_iter_c,
    const_anydnn_memory_desc_t diff_src_layer, const_anydnn_memory_desc_t diff_src_iter,
    const_anydnn_memory_desc_t diff_src_iter_c, const_anydnn_memory_desc_t diff_weights_layer,
    const_anydnn_memory_desc_t diff_weights_iter, const_anydnn_memory_desc_t diff_weights_peephole,
    const_anydnn_memory_desc_t diff_weights_projection, const_anydnn_memory_desc_t diff_bias,
    const_anydnn_memory_desc_t diff_dst_layer, const_anydnn_memory_desc_t diff_dst_iter,
    const_anydnn_memory_desc_t diff_dst_iter_c, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_gru_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter, unsigned flags,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_gru_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter,
    const_anydnn_memory_desc_t diff_src_layer, const_anydnn_memory_desc_t diff_src_iter,
    const_anydnn_memory_desc_t diff_weights_layer, const_anydnn_memory_desc_t diff_weights_iter,
    const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst_layer,
    const_anydnn_memory_desc_t diff_dst_iter, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_lbr_gru_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter, unsigned flags,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_lbr_gru_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t weights_layer, const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias,
    const_anydnn_memory_desc_t dst_layer, const_anydnn_memory_desc_t dst_iter,
    const_anydnn_memory_desc_t diff_src_layer, const_anydnn_memory_desc_t diff_src_iter,
    const_anydnn_memory_desc_t diff_weights_layer, const_anydnn_memory_desc_t diff_weights_iter,
    const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst_layer,
    const_anydnn_memory_desc_t diff_dst_iter, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_augru_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t attention, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias, const_anydnn_memory_desc_t dst_layer,
    const_anydnn_memory_desc_t dst_iter, unsigned flags, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_augru_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t attention, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias, const_anydnn_memory_desc_t dst_layer,
    const_anydnn_memory_desc_t dst_iter, const_anydnn_memory_desc_t diff_src_layer,
    const_anydnn_memory_desc_t diff_src_iter, const_anydnn_memory_desc_t diff_attention,
    const_anydnn_memory_desc_t diff_weights_layer, const_anydnn_memory_desc_t diff_weights_iter,
    const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst_layer,
    const_anydnn_memory_desc_t diff_dst_iter, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_lbr_augru_forward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t attention, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias, const_anydnn_memory_desc_t dst_layer,
    const_anydnn_memory_desc_t dst_iter, unsigned flags, const_anydnn_primitive_attr_t attr);
ANYDNN_API anydnn_status_t anydnn_lbr_augru_backward_primitive_desc_create(
    anydnn_primitive_desc_t* desc, const_anydnn_engine_t engine, anydnn_prop_kind_t prop,
    anydnn_rnn_direction_t direction, const_anydnn_memory_desc_t src_layer, const_anydnn_memory_desc_t src_iter,
    const_anydnn_memory_desc_t attention, const_anydnn_memory_desc_t weights_layer,
    const_anydnn_memory_desc_t weights_iter, const_anydnn_memory_desc_t bias, const_anydnn_memory_desc_t dst_layer,
    const_anydnn_memory_desc_t dst_iter, const_anydnn_memory_desc_t diff_src_layer,
    const_anydnn_memory_desc_t diff_src_iter, const_anydnn_memory_desc_t diff_attention,
    const_anydnn_memory_desc_t diff_weights_layer, const_anydnn_memory_desc_t diff_weights_iter,
    const_anydnn_memory_desc_t diff_bias, const_anydnn_memory_desc_t diff_dst_layer,
    const_anydnn_memory_desc_t diff_dst_iter, unsigned flags, const_anydnn_primitive_desc_t hint,
    const_anydnn_primitive_attr_t attr);

#ifdef __cplusplus
}
#endif

#endif
