/// Every number of the public API, in a header that is both C and C++. The C++ enumerations take their values from
/// here.
///
/// Programs that are already built rely on these numbers, so none ever changes. A new member takes the next free one.
#ifndef ANYDNN_TYPES_H
#define ANYDNN_TYPES_H

#include <stddef.h>
#include <stdint.h>

#include "anydnn/format_tags.hpp"

#define ANYDNN_API __attribute__((visibility("default")))

// Keys of the map that primitive::execute takes.
#define ANYDNN_ARG_SRC_0 1
#define ANYDNN_ARG_SRC ANYDNN_ARG_SRC_0
#define ANYDNN_ARG_FROM ANYDNN_ARG_SRC_0
#define ANYDNN_ARG_SRC_1 2
#define ANYDNN_ARG_SRC_2 3
#define ANYDNN_ARG_DST_0 17
#define ANYDNN_ARG_DST ANYDNN_ARG_DST_0
#define ANYDNN_ARG_TO ANYDNN_ARG_DST
#define ANYDNN_ARG_DST_1 18
#define ANYDNN_ARG_DST_2 19
#define ANYDNN_ARG_BRANCH_0 ANYDNN_ARG_DST_1
#define ANYDNN_ARG_BRANCH_1 ANYDNN_ARG_DST_2
#define ANYDNN_ARG_WEIGHTS_0 33
#define ANYDNN_ARG_WEIGHTS ANYDNN_ARG_WEIGHTS_0
#define ANYDNN_ARG_WEIGHTS_1 34
#define ANYDNN_ARG_BIAS_0 41
#define ANYDNN_ARG_BIAS ANYDNN_ARG_BIAS_0
#define ANYDNN_ARG_BIAS_1 42
#define ANYDNN_ARG_MEAN 49
#define ANYDNN_ARG_VARIANCE 50
#define ANYDNN_ARG_SCALE 51
#define ANYDNN_ARG_SHIFT 52
#define ANYDNN_ARG_ALPHA 53
#define ANYDNN_ARG_BETA 54
#define ANYDNN_ARG_WORKSPACE 64
#define ANYDNN_ARG_SCRATCHPAD 80
#define ANYDNN_ARG_DIFF_SRC_0 129
#define ANYDNN_ARG_DIFF_SRC ANYDNN_ARG_DIFF_SRC_0
#define ANYDNN_ARG_DIFF_SRC_1 130
#define ANYDNN_ARG_DIFF_SRC_2 131
#define ANYDNN_ARG_DIFF_DST_0 145
#define ANYDNN_ARG_DIFF_DST ANYDNN_ARG_DIFF_DST_0
#define ANYDNN_ARG_DIFF_WEIGHTS_0 161
#define ANYDNN_ARG_DIFF_WEIGHTS ANYDNN_ARG_DIFF_WEIGHTS_0
#define ANYDNN_ARG_DIFF_BIAS 169
#define ANYDNN_ARG_DIFF_SCALE 255
#define ANYDNN_ARG_DIFF_SHIFT 256
// These are the keys of attention.
#define ANYDNN_ARG_QUERIES ANYDNN_ARG_SRC_0
#define ANYDNN_ARG_KEYS ANYDNN_ARG_SRC_1
#define ANYDNN_ARG_VALUES ANYDNN_ARG_SRC_2
#define ANYDNN_ARG_DIFF_QUERIES ANYDNN_ARG_DIFF_SRC_0
#define ANYDNN_ARG_DIFF_KEYS ANYDNN_ARG_DIFF_SRC_1
#define ANYDNN_ARG_DIFF_VALUES ANYDNN_ARG_DIFF_SRC_2
#define ANYDNN_ARG_ATTN_MASK 90
#define ANYDNN_ARG_LOG_SUM_EXP 91
#define ANYDNN_ARG_QUERY_LENGTHS 92
#define ANYDNN_ARG_KEY_LENGTHS 93
#define ANYDNN_ARG_QUERY_OFFSETS 94
#define ANYDNN_ARG_KEY_OFFSETS 95
#define ANYDNN_ARG_PAGE_TABLE 96

// These are the keys of rotary embedding, and of gather, scatter and top_k.
#define ANYDNN_ARG_COS 97
#define ANYDNN_ARG_SIN 98
#define ANYDNN_ARG_POSITIONS 99
#define ANYDNN_ARG_INDICES 100

// These are the keys of the recurrent primitives.
#define ANYDNN_ARG_SRC_LAYER ANYDNN_ARG_SRC_0
#define ANYDNN_ARG_SRC_ITER ANYDNN_ARG_SRC_1
#define ANYDNN_ARG_SRC_ITER_C ANYDNN_ARG_SRC_2
#define ANYDNN_ARG_AUGRU_ATTENTION 4
#define ANYDNN_ARG_DST_LAYER ANYDNN_ARG_DST_0
#define ANYDNN_ARG_DST_ITER ANYDNN_ARG_DST_1
#define ANYDNN_ARG_DST_ITER_C ANYDNN_ARG_DST_2
#define ANYDNN_ARG_WEIGHTS_LAYER ANYDNN_ARG_WEIGHTS_0
#define ANYDNN_ARG_WEIGHTS_ITER ANYDNN_ARG_WEIGHTS_1
#define ANYDNN_ARG_WEIGHTS_PEEPHOLE 35
#define ANYDNN_ARG_WEIGHTS_PROJECTION 36
#define ANYDNN_ARG_LENGTHS 105
#define ANYDNN_ARG_DIFF_SRC_LAYER ANYDNN_ARG_DIFF_SRC_0
#define ANYDNN_ARG_DIFF_SRC_ITER ANYDNN_ARG_DIFF_SRC_1
#define ANYDNN_ARG_DIFF_SRC_ITER_C ANYDNN_ARG_DIFF_SRC_2
#define ANYDNN_ARG_DIFF_AUGRU_ATTENTION 132
#define ANYDNN_ARG_DIFF_DST_LAYER ANYDNN_ARG_DIFF_DST_0
#define ANYDNN_ARG_DIFF_DST_ITER 146
#define ANYDNN_ARG_DIFF_DST_ITER_C 147
#define ANYDNN_ARG_DIFF_WEIGHTS_LAYER ANYDNN_ARG_DIFF_WEIGHTS_0
#define ANYDNN_ARG_DIFF_WEIGHTS_ITER 162
#define ANYDNN_ARG_DIFF_WEIGHTS_PEEPHOLE 163
#define ANYDNN_ARG_DIFF_WEIGHTS_PROJECTION 164

// These are the keys of dropout.
#define ANYDNN_ARG_ATTR_DROPOUT_PROBABILITY 101
#define ANYDNN_ARG_ATTR_DROPOUT_SEED 102
#define ANYDNN_ARG_ATTR_DROPOUT_OFFSET 103
#define ANYDNN_ARG_ATTR_DROPOUT_MASK 104

// The keys from 1024 to 4095 are reserved for primitives that take a list of tensors.
/// Source i of a concat or a sum is ANYDNN_ARG_MULTIPLE_SRC + i.
#define ANYDNN_ARG_MULTIPLE_SRC 1024
// These are combined with one of the above: ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS.
#define ANYDNN_ARG_IMAGINARY 512
#define ANYDNN_ARG_ATTR_SCALES 4096
#define ANYDNN_ARG_ATTR_ZERO_POINTS 8192
#define ANYDNN_ARG_ATTR_MULTIPLE_POST_OP_BASE 32768
/// `index` is the position in the whole post-op chain.
#define ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(index) (ANYDNN_ARG_ATTR_MULTIPLE_POST_OP_BASE * ((index) + 1))

/// The most dimensions that a tensor may have.
#define ANYDNN_MAX_NDIMS 12
/// As a size or a stride of a tensor: it is known only at execution.
#define ANYDNN_RUNTIME_DIM_VAL INT64_MIN
/// What get_size gives for such a tensor.
#define ANYDNN_RUNTIME_SIZE_VAL ((size_t)ANYDNN_RUNTIME_DIM_VAL)

typedef int64_t anydnn_dim_t;
typedef anydnn_dim_t anydnn_dims_t[ANYDNN_MAX_NDIMS];

/// As the pointer of a memory: no storage yet, or storage that the library allocates.
#ifdef __cplusplus
#define ANYDNN_MEMORY_NONE nullptr
#define ANYDNN_MEMORY_ALLOCATE (reinterpret_cast<void*>(-1))
#else
#define ANYDNN_MEMORY_NONE NULL
#define ANYDNN_MEMORY_ALLOCATE ((void*)(intptr_t)-1)
#endif

/// These are the handles of the C API. Each NAME has the types anydnn_NAME_t and const_anydnn_NAME_t.
#define ANYDNN_C_HANDLE(name)                      \
  typedef struct anydnn_##name* anydnn_##name##_t; \
  typedef const struct anydnn_##name* const_anydnn_##name##_t
ANYDNN_C_HANDLE(engine);
ANYDNN_C_HANDLE(stream);
ANYDNN_C_HANDLE(memory);
ANYDNN_C_HANDLE(memory_desc);
ANYDNN_C_HANDLE(primitive);
ANYDNN_C_HANDLE(primitive_desc);
ANYDNN_C_HANDLE(primitive_attr);
ANYDNN_C_HANDLE(post_ops);
ANYDNN_C_HANDLE(sdpa_options);
#undef ANYDNN_C_HANDLE

/// One argument of an execution.
typedef struct {
  int arg;
  anydnn_memory_t memory;
} anydnn_exec_arg_t;

/// The version of oneDNN's API that the library follows, and what it was built for.
typedef struct {
  int major, minor, patch;
  const char* hash;  ///< This is anyDNN's own version.
  unsigned cpu_runtime, gpu_runtime;
} anydnn_version_t;

/// The instruction sets of x86, by oneDNN's names. A later one includes those before it, but for avx2_vnni.
typedef enum {
  anydnn_cpu_isa_default = 0,
  anydnn_cpu_isa_sse41 = 1,
  anydnn_cpu_isa_avx = 2,
  anydnn_cpu_isa_avx2 = 3,
  anydnn_cpu_isa_avx2_vnni = 4,
  anydnn_cpu_isa_avx512_core = 5,
  anydnn_cpu_isa_avx512_core_vnni = 6,
  anydnn_cpu_isa_avx512_core_bf16 = 7,
  anydnn_cpu_isa_avx512_core_fp16 = 8,
  anydnn_cpu_isa_avx512_core_amx = 9,
} anydnn_cpu_isa_t;

typedef enum {
  anydnn_cpu_isa_no_hints = 0,
  anydnn_cpu_isa_prefer_ymm = 1,  ///< Keep to vectors of 256 bits.
} anydnn_cpu_isa_hints_t;

/// Why a call failed.
typedef enum anydnn_status_t {
  anydnn_success = 0,
  anydnn_out_of_memory = 1,      ///< The host or the device is out of memory.
  anydnn_invalid_arguments = 2,  ///< The request contradicts itself or passes a limit.
  anydnn_unimplemented = 3,      ///< The request is valid, but no implementation takes it.
  anydnn_runtime_error = 4,      ///< A driver or a compiler failed.
  anydnn_last_impl_reached = 5,  ///< Only the C API returns this, when a descriptor has no next implementation.
} anydnn_status_t;

#ifdef __cplusplus
extern "C"
#endif
    /// Returns a name such as "unimplemented".
    ANYDNN_API const char*
    anydnn_status2str(anydnn_status_t status);

/// Which devices an engine runs on.
typedef enum {
  anydnn_any_engine = 0,
  anydnn_cpu = 1,
  anydnn_gpu = 2,
} anydnn_engine_kind_t;

/// The order in which a stream may run its work.
typedef enum {
  anydnn_stream_in_order = 1,
  anydnn_stream_out_of_order = 2,
  anydnn_stream_default_flags = 1,
} anydnn_stream_flags_t;

/// The type of a tensor's elements.
typedef enum {
  anydnn_data_type_undef = 0,
  anydnn_f16 = 1,
  anydnn_bf16 = 2,
  anydnn_f32 = 3,
  anydnn_f64 = 4,
  anydnn_s32 = 5,
  anydnn_s8 = 6,
  anydnn_u8 = 7,
  anydnn_f8_e5m2 = 8,
  anydnn_f8_e4m3 = 9,
  anydnn_e8m0 = 10,
  anydnn_f4_e2m1 = 11,
  anydnn_s4 = 12,
  anydnn_u4 = 13,
  anydnn_s64 = 14,
} anydnn_data_type_t;

/// The kind of a layout.
typedef enum {
  anydnn_format_kind_undef = 0,
  anydnn_format_kind_any = 1,
  anydnn_blocked = 2,
  anydnn_format_kind_opaque = 3,
  anydnn_format_kind_host_scalar = 4,
} anydnn_format_kind_t;

/// Which pass a descriptor is for.
typedef enum {
  anydnn_prop_kind_undef = 0,
  anydnn_forward_training = 1,
  anydnn_forward_inference = 2,
  anydnn_backward = 3,
  anydnn_backward_data = 4,
  anydnn_backward_weights = 5,
  anydnn_forward = 1,
} anydnn_prop_kind_t;

/// The kinds of primitives, and of post-ops.
typedef enum {
  anydnn_undefined_primitive = 0,
  anydnn_reorder = 1,
  anydnn_sum = 2,
  anydnn_convolution = 3,
  anydnn_eltwise = 4,
  anydnn_pooling = 5,
  anydnn_inner_product = 6,
  anydnn_binary = 7,
  anydnn_softmax = 8,
  anydnn_prelu = 9,
  anydnn_deconvolution = 10,
  anydnn_matmul = 11,
  anydnn_dual_matmul = 12,
  anydnn_complex_matmul = 13,
  anydnn_batch_normalization = 14,
  anydnn_layer_normalization = 15,
  anydnn_sdpa = 16,
  anydnn_rotary = 17,
  anydnn_gather = 18,
  anydnn_scatter = 19,
  anydnn_top_k = 20,
  anydnn_concat = 21,
  anydnn_shuffle = 22,
  anydnn_reduction = 23,
  anydnn_resampling = 24,
  anydnn_lrn = 25,
  anydnn_group_normalization = 26,
  anydnn_rnn = 27,
} anydnn_primitive_kind_t;

/// What a primitive computes. The members of one family need not have neighbouring numbers.
typedef enum {
  anydnn_alg_kind_undef = 0,
  anydnn_convolution_auto = 1,
  anydnn_convolution_direct = 2,
  anydnn_convolution_winograd = 3,
  anydnn_deconvolution_direct = 4,
  anydnn_deconvolution_winograd = 5,
  anydnn_eltwise_relu = 6,
  anydnn_eltwise_tanh = 7,
  anydnn_eltwise_elu = 8,
  anydnn_eltwise_square = 9,
  anydnn_eltwise_abs = 10,
  anydnn_eltwise_sqrt = 11,
  anydnn_eltwise_linear = 12,
  anydnn_eltwise_soft_relu = 13,
  anydnn_eltwise_logistic = 14,
  anydnn_eltwise_exp = 15,
  anydnn_eltwise_log = 16,
  anydnn_eltwise_gelu_tanh = 17,
  anydnn_eltwise_gelu_erf = 18,
  anydnn_eltwise_swish = 19,
  anydnn_eltwise_mish = 20,
  anydnn_eltwise_clip = 21,
  anydnn_eltwise_clip_v2 = 22,
  anydnn_eltwise_pow = 23,
  anydnn_eltwise_round = 24,
  anydnn_eltwise_hardswish = 25,
  anydnn_eltwise_hardsigmoid = 26,
  anydnn_eltwise_relu_use_dst_for_bwd = 27,
  anydnn_eltwise_tanh_use_dst_for_bwd = 28,
  anydnn_eltwise_elu_use_dst_for_bwd = 29,
  anydnn_eltwise_sqrt_use_dst_for_bwd = 30,
  anydnn_eltwise_logistic_use_dst_for_bwd = 31,
  anydnn_eltwise_exp_use_dst_for_bwd = 32,
  anydnn_eltwise_clip_v2_use_dst_for_bwd = 33,
  anydnn_binary_add = 34,
  anydnn_binary_sub = 35,
  anydnn_binary_mul = 36,
  anydnn_binary_div = 37,
  anydnn_binary_min = 38,
  anydnn_binary_max = 39,
  anydnn_binary_ge = 40,
  anydnn_binary_gt = 41,
  anydnn_binary_le = 42,
  anydnn_binary_lt = 43,
  anydnn_binary_eq = 44,
  anydnn_binary_ne = 45,
  anydnn_binary_select = 46,
  anydnn_pooling_max = 47,
  anydnn_pooling_avg_include_padding = 48,
  anydnn_pooling_avg_exclude_padding = 49,
  anydnn_softmax_accurate = 50,
  anydnn_softmax_log = 51,
  anydnn_eltwise_sin = 52,
  anydnn_eltwise_cos = 53,
  anydnn_rotary_halves = 54,
  anydnn_rotary_pairs = 55,
  anydnn_scatter_overwrite = 56,
  anydnn_scatter_add = 57,
  anydnn_top_k_largest = 58,
  anydnn_top_k_smallest = 59,
  anydnn_reduction_max = 60,
  anydnn_reduction_min = 61,
  anydnn_reduction_sum = 62,
  anydnn_reduction_mul = 63,
  anydnn_reduction_mean = 64,
  anydnn_reduction_norm_lp_max = 65,
  anydnn_reduction_norm_lp_sum = 66,
  anydnn_reduction_norm_lp_power_p_max = 67,
  anydnn_reduction_norm_lp_power_p_sum = 68,
  anydnn_resampling_nearest = 69,
  anydnn_resampling_linear = 70,
  anydnn_lrn_across_channels = 71,
  anydnn_lrn_within_channel = 72,
  anydnn_vanilla_rnn = 73,
  anydnn_vanilla_lstm = 74,
  anydnn_vanilla_gru = 75,
  anydnn_lbr_gru = 76,
  anydnn_vanilla_augru = 77,
  anydnn_lbr_augru = 78,
} anydnn_alg_kind_t;

/// Which way a recurrent primitive goes through time, and how two directions are joined.
typedef enum {
  anydnn_rnn_direction_undef = 0,
  anydnn_unidirectional_left2right = 1,
  anydnn_unidirectional_right2left = 2,
  anydnn_bidirectional_concat = 3,
  anydnn_bidirectional_sum = 4,
} anydnn_rnn_direction_t;

/// The options of a recurrent primitive.
typedef enum {
  anydnn_rnn_flags_undef = 0,
  anydnn_rnn_flags_diff_weights_overwrite = 1,
} anydnn_rnn_flags_t;

/// The corner of attention's scores from which a causal mask or a window is measured.
typedef enum {
  anydnn_diagonal_top_left = 0,
  anydnn_diagonal_bottom_right = 1,
} anydnn_diagonal_t;

/// The options of a normalization, which combine with |.
typedef enum {
  anydnn_normalization_flags_none = 0,
  anydnn_use_global_stats = 1,
  anydnn_use_scale = 2,
  anydnn_use_shift = 4,
  anydnn_fuse_norm_relu = 8,
  anydnn_fuse_norm_add_relu = 16,
  anydnn_rms_norm = 32,
} anydnn_normalization_flags_t;

/// Who owns a primitive's temporary memory.
typedef enum {
  anydnn_scratchpad_mode_library = 0,
  anydnn_scratchpad_mode_user = 1,
} anydnn_scratchpad_mode_t;

/// The narrowest type in which an f32 product may be computed.
typedef enum {
  anydnn_fpmath_mode_strict = 0,
  anydnn_fpmath_mode_bf16 = 1,
  anydnn_fpmath_mode_f16 = 2,
  anydnn_fpmath_mode_tf32 = 3,
  anydnn_fpmath_mode_any = 4,
} anydnn_fpmath_mode_t;

/// The narrowest type in which a sum may be kept.
typedef enum {
  anydnn_accumulation_mode_strict = 0,
  anydnn_accumulation_mode_relaxed = 1,
  anydnn_accumulation_mode_any = 2,
  anydnn_accumulation_mode_s32 = 3,
  anydnn_accumulation_mode_f32 = 4,
  anydnn_accumulation_mode_f16 = 5,
} anydnn_accumulation_mode_t;

/// How the slices of a split-K product are joined.
typedef enum {
  anydnn_split_k_any = 0,
  anydnn_split_k_serial = 1,
  anydnn_split_k_parallel = 2,
} anydnn_split_k_kind_t;

/// What is done to a factor of a complex product.
typedef enum {
  anydnn_complex_op_none = 0,
  anydnn_complex_op_transpose = 1,
  anydnn_complex_op_conjugate = 2,
  anydnn_complex_op_conjugate_transpose = 3,
} anydnn_complex_op_t;

/// What a primitive descriptor is asked for. anydnn.h has the types of the answers that are no memory descriptors.
typedef enum {
  anydnn_query_src_md = 0,
  anydnn_query_diff_src_md = 1,
  anydnn_query_weights_md = 2,
  anydnn_query_diff_weights_md = 3,
  anydnn_query_dst_md = 4,
  anydnn_query_diff_dst_md = 5,
  anydnn_query_workspace_md = 6,
  anydnn_query_scratchpad_md = 7,
  anydnn_query_exec_arg_md = 8,
  anydnn_query_engine = 9,
  anydnn_query_primitive_kind = 10,
  anydnn_query_prop_kind = 11,
  anydnn_query_alg_kind = 12,
  anydnn_query_impl_info_str = 13,
  // A memory descriptor answers these.
  anydnn_query_ndims_s32 = 14,
  anydnn_query_dims = 15,
  anydnn_query_data_type = 16,
  anydnn_query_format_kind = 17,
  anydnn_query_strides = 18,
  anydnn_query_padded_dims = 19,
  anydnn_query_submemory_offset_s64 = 20,
  anydnn_query_inner_nblks_s32 = 21,
  anydnn_query_inner_blks = 22,
  anydnn_query_inner_idxs = 23,
} anydnn_query_t;

/// The layouts that have a name. format_tags.hpp explains the letters, and gives the aliases such as nhwc.
typedef enum {
  anydnn_format_tag_undef = 0,
  anydnn_format_tag_any = 1,
  anydnn_a = 2,
  anydnn_ab = 3,
  anydnn_ba = 4,
  anydnn_abc = 5,
  anydnn_acb = 6,
  anydnn_bac = 7,
  anydnn_bca = 8,
  anydnn_cab = 9,
  anydnn_cba = 10,
  anydnn_abcd = 11,
  anydnn_abdc = 12,
  anydnn_acbd = 13,
  anydnn_acdb = 14,
  anydnn_adbc = 15,
  anydnn_adcb = 16,
  anydnn_bacd = 17,
  anydnn_bcda = 18,
  anydnn_cdab = 19,
  anydnn_cdba = 20,
  anydnn_dabc = 21,
  anydnn_dcab = 22,
  anydnn_badc = 23,
  anydnn_bcad = 24,
  anydnn_bdac = 25,
  anydnn_bdca = 26,
  anydnn_cabd = 27,
  anydnn_cadb = 28,
  anydnn_cbad = 29,
  anydnn_cbda = 30,
  anydnn_dacb = 31,
  anydnn_dbac = 32,
  anydnn_dbca = 33,
  anydnn_dcba = 34,
  anydnn_abdfce = 35,
  anydnn_adefcb = 36,
  anydnn_abcde = 37,
  anydnn_abced = 38,
  anydnn_abdec = 39,
  anydnn_acbde = 40,
  anydnn_acdeb = 41,
  anydnn_adecb = 42,
  anydnn_bacde = 43,
  anydnn_bcdea = 44,
  anydnn_cdeab = 45,
  anydnn_cdeba = 46,
  anydnn_decab = 47,
  anydnn_eabcd = 48,
  anydnn_abcdef = 49,
  anydnn_abcdfe = 50,
  anydnn_abdefc = 51,
  anydnn_acbdef = 52,
  anydnn_defcab = 53,
  anydnn_abcdefg = 54,
  anydnn_abcdegf = 55,
  anydnn_abcdefgh = 56,
  anydnn_abcdefhg = 57,
  anydnn_abcdefghi = 58,
  anydnn_abcdefgih = 59,
  anydnn_abcdefghij = 60,
  anydnn_abcdefghji = 61,
  anydnn_abcdefghijk = 62,
  anydnn_abcdefghikj = 63,
  anydnn_abcdefghijkl = 64,
  anydnn_abcdefghijlk = 65,
  anydnn_aBc4b = 66,
  anydnn_aBc8b = 67,
  anydnn_aBc16b = 68,
  anydnn_aBc32b = 69,
  anydnn_aBcd4b = 70,
  anydnn_aBcd8b = 71,
  anydnn_aBcd16b = 72,
  anydnn_aBcd32b = 73,
  anydnn_aBcde4b = 74,
  anydnn_aBcde8b = 75,
  anydnn_aBcde16b = 76,
  anydnn_aBcde32b = 77,
  anydnn_ABc16a16b = 78,
  anydnn_ABcd16a16b = 79,
  anydnn_ABcde16a16b = 80,
  anydnn_ABcd32a32b = 81,
  anydnn_ABcd8a8b = 82,
  anydnn_ABc8b8a = 83,
  anydnn_ABcd8b8a = 84,
  anydnn_ABcde8b8a = 85,
  anydnn_ABc16b16a = 86,
  anydnn_ABcd16b16a = 87,
  anydnn_ABcde16b16a = 88,
  anydnn_ABcd4b16a4b = 89,
  anydnn_Acdb8a = 90,
  anydnn_Acdb16a = 91,
  anydnn_Abcd16a = 92,
  anydnn_Abcde8a = 93,
  anydnn_Abcde16a = 94,
  anydnn_aBCd16c16b = 95,
  anydnn_aBCde8c8b = 96,
  anydnn_aBCde16c16b = 97,
  anydnn_aBCde16b16c = 98,
  anydnn_aBCdef16c16b = 99,
  anydnn_Bcda4b = 100,
  anydnn_AB16b16a = 101,
  anydnn_AB16b32a = 102,
  anydnn_AB16b48a = 103,
  anydnn_AB16b64a = 104,
  anydnn_AB8b8a = 105,
  anydnn_AB16b16a2b = 106,
  anydnn_AB16b32a2b = 107,
  anydnn_AB16b64a2b = 108,
  anydnn_AB16b16a4b = 109,
  anydnn_AB16b32a4b = 110,
  anydnn_AB16b64a4b = 111,
  anydnn_AB4b16a4b = 112,
  anydnn_Acb8a = 113,
  anydnn_Acb16a = 114,
  anydnn_Acdeb8a = 115,
  anydnn_Acdeb16a = 116,
  anydnn_Acdb32a = 117,
  anydnn_Acdb48a = 118,
  anydnn_Acdb64a = 119,
  anydnn_AcdB16a2b = 120,
  anydnn_AcdB16a4b = 121,
  anydnn_ABcd4b4a = 122,
  anydnn_ABcd2b8a4b = 123,
  anydnn_ABcd8b16a2b = 124,
  anydnn_ABcd16b32a = 125,
  anydnn_ABcd16b64a = 126,
  anydnn_ABc4b16a4b = 127,
  anydnn_ABcde4b16a4b = 128,
  anydnn_BAcd16a16b = 129,
  anydnn_BAcd16b16a = 130,
  anydnn_Abcd8a = 131,
  anydnn_Abcdef16a = 132,
  anydnn_aBdec8b = 133,
  anydnn_aBdec16b = 134,
  anydnn_aBCde4c4b = 135,
  anydnn_aBCde4c16b4c = 136,
  anydnn_aBCde2c8b4c = 137,
  anydnn_aBCde8c16b2c = 138,
  anydnn_aBCde8b8c = 139,
  anydnn_aBCdef8c8b = 140,
  anydnn_ABc32a32b = 141,
  anydnn_ABcde32a32b = 142,
  anydnn_ABcd32a16b = 143,
  anydnn_AB16a16b = 144,
  anydnn_BA16a16b = 145,
  anydnn_BA16a32b = 146,
  anydnn_BA16a48b = 147,
  anydnn_BA16a64b = 148,
  anydnn_BA16a16b2a = 149,
  anydnn_BA16a32b2a = 150,
  anydnn_BA16a48b2a = 151,
  anydnn_BA16a64b2a = 152,
  anydnn_BA16a16b4a = 153,
  anydnn_BA16a32b4a = 154,
  anydnn_BA16a48b4a = 155,
  anydnn_BA16a64b4a = 156,
  anydnn_aCB16b64c = 157,
  anydnn_aCB16b64c2b = 158,
  anydnn_aCB16b64c4b = 159,
#define ANYDNN_C_ALIAS(name, meaning) anydnn_##name = anydnn_##meaning,
  ANYDNN_FORMAT_TAG_ALIASES(ANYDNN_C_ALIAS)
#undef ANYDNN_C_ALIAS
} anydnn_format_tag_t;

#endif
