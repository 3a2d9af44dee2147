/// The C API, which follows oneDNN's dnnl.h. Each function does what its C++ namesake does; the C++ headers explain
/// that.
///
/// A function that returns a status writes its results only on success. A handle that a create or clone function gives
/// must be destroyed. Any other is borrowed, and lasts as long as the object that it came from. Objects keep alive what
/// they need, so they may be destroyed in any order. Destroying null does nothing.
#ifndef ANYDNN_H
#define ANYDNN_H

#include "anydnn/anydnn_config.h"
#include "anydnn/anydnn_primitives.h"
#include "anydnn/anydnn_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Returns the message of the last call that failed on this thread. It lasts until the next one fails.
ANYDNN_API const char* anydnn_last_error(void);

/// @name Names of enumerators
ANYDNN_API const char* anydnn_dt2str(anydnn_data_type_t type);
ANYDNN_API const char* anydnn_fmt_kind2str(anydnn_format_kind_t kind);
ANYDNN_API const char* anydnn_fmt_tag2str(anydnn_format_tag_t tag);
ANYDNN_API const char* anydnn_prop_kind2str(anydnn_prop_kind_t prop);
ANYDNN_API const char* anydnn_prim_kind2str(anydnn_primitive_kind_t kind);
ANYDNN_API const char* anydnn_alg_kind2str(anydnn_alg_kind_t alg);
ANYDNN_API const char* anydnn_engine_kind2str(anydnn_engine_kind_t kind);
ANYDNN_API const char* anydnn_scratchpad_mode2str(anydnn_scratchpad_mode_t mode);
ANYDNN_API const char* anydnn_fpmath_mode2str(anydnn_fpmath_mode_t mode);
ANYDNN_API const char* anydnn_cpu_isa2str(anydnn_cpu_isa_t isa);

/// @name Settings of the whole process
ANYDNN_API const anydnn_version_t* anydnn_version(void);
/// 0 prints nothing, 1 executions, and 2 everything. It takes effect at once, in the place of ANYDNN_VERBOSE.
ANYDNN_API anydnn_status_t anydnn_set_verbose(int level);
/// Limits the threads of oneTBB, at once and for the program's own use of it too. 0 lifts the limit. Results stay the
/// same.
ANYDNN_API anydnn_status_t anydnn_set_num_threads(int threads);
/// Attributes that are made afterwards start with this mode.
ANYDNN_API anydnn_status_t anydnn_set_default_fpmath_mode(anydnn_fpmath_mode_t mode);
ANYDNN_API anydnn_status_t anydnn_get_default_fpmath_mode(anydnn_fpmath_mode_t* mode);
/// Caps the engines that are made afterwards, in the place of ANYDNN_MAX_CPU_ISA. Every AVX-512 value allows all of
/// AVX-512, and only the last allows AMX.
ANYDNN_API anydnn_status_t anydnn_set_max_cpu_isa(anydnn_cpu_isa_t isa);
/// Returns what a new engine's kernels would use. It is anydnn_cpu_isa_default for those of Arm and the scalar ones.
ANYDNN_API anydnn_cpu_isa_t anydnn_get_effective_cpu_isa(void);
/// With anydnn_cpu_isa_prefer_ymm, engines that are made afterwards run the AVX2 kernels in the place of AVX-512's.
ANYDNN_API anydnn_status_t anydnn_set_cpu_isa_hints(anydnn_cpu_isa_hints_t hints);
ANYDNN_API anydnn_cpu_isa_hints_t anydnn_get_cpu_isa_hints(void);
/// Unless `enable` is 0, the source of each GPU kernel that a device loads afterwards is written to
/// anydnn_dump_HASH.txt in the working directory. The CPU generates no code.
ANYDNN_API anydnn_status_t anydnn_set_jit_dump(int enable);
/// Takes only 0. Profilers see the CPU's kernels as ordinary functions, and need no help.
ANYDNN_API anydnn_status_t anydnn_set_jit_profiling_flags(unsigned flags);
ANYDNN_API anydnn_status_t anydnn_set_primitive_cache_capacity(int capacity);
ANYDNN_API anydnn_status_t anydnn_get_primitive_cache_capacity(int* capacity);

/// @name Engines and streams
ANYDNN_API size_t anydnn_engine_get_count(anydnn_engine_kind_t kind);
ANYDNN_API anydnn_status_t anydnn_engine_create(anydnn_engine_t* engine, anydnn_engine_kind_t kind, size_t index);
ANYDNN_API anydnn_status_t anydnn_engine_get_kind(const_anydnn_engine_t engine, anydnn_engine_kind_t* kind);
ANYDNN_API anydnn_status_t anydnn_engine_destroy(anydnn_engine_t engine);
ANYDNN_API anydnn_status_t anydnn_stream_create(anydnn_stream_t* stream, const_anydnn_engine_t engine, unsigned flags);
ANYDNN_API anydnn_status_t anydnn_stream_get_engine(const_anydnn_stream_t stream, anydnn_engine_t* engine);
ANYDNN_API anydnn_status_t anydnn_stream_wait(const_anydnn_stream_t stream);
ANYDNN_API anydnn_status_t anydnn_stream_destroy(anydnn_stream_t stream);

/// @name Memory descriptors
/// Null stands for the empty descriptor, and null strides for row-major ones.
ANYDNN_API anydnn_status_t anydnn_memory_desc_create_with_tag(anydnn_memory_desc_t* desc, int ndims,
                                                              const anydnn_dim_t* dims, anydnn_data_type_t type,
                                                              anydnn_format_tag_t tag);
ANYDNN_API anydnn_status_t anydnn_memory_desc_create_with_strides(anydnn_memory_desc_t* desc, int ndims,
                                                                  const anydnn_dim_t* dims, anydnn_data_type_t type,
                                                                  const anydnn_dim_t* strides);
ANYDNN_API anydnn_status_t anydnn_memory_desc_create_submemory(anydnn_memory_desc_t* desc,
                                                               const_anydnn_memory_desc_t whole,
                                                               const anydnn_dim_t* dims, const anydnn_dim_t* offsets);
ANYDNN_API anydnn_status_t anydnn_memory_desc_reshape(anydnn_memory_desc_t* desc, const_anydnn_memory_desc_t from,
                                                      int ndims, const anydnn_dim_t* dims);
ANYDNN_API anydnn_status_t anydnn_memory_desc_permute_axes(anydnn_memory_desc_t* desc, const_anydnn_memory_desc_t from,
                                                           const int* permutation);
ANYDNN_API anydnn_status_t anydnn_memory_desc_create_host_scalar(anydnn_memory_desc_t* desc, anydnn_data_type_t type);
ANYDNN_API anydnn_status_t anydnn_memory_desc_clone(anydnn_memory_desc_t* desc, const_anydnn_memory_desc_t from);
/// `result` points to an int for the queries that end in s32, and an int64_t for s64. For lists it points to a pointer
/// to anydnn_dims_t, which is borrowed. Otherwise it points to the enumeration.
ANYDNN_API anydnn_status_t anydnn_memory_desc_query(const_anydnn_memory_desc_t desc, anydnn_query_t what, void* result);
ANYDNN_API int anydnn_memory_desc_equal(const_anydnn_memory_desc_t a, const_anydnn_memory_desc_t b);
ANYDNN_API size_t anydnn_memory_desc_get_size(const_anydnn_memory_desc_t desc);
ANYDNN_API size_t anydnn_data_type_size(anydnn_data_type_t type);
ANYDNN_API anydnn_status_t anydnn_memory_desc_destroy(anydnn_memory_desc_t desc);

/// @name Memories
ANYDNN_API anydnn_status_t anydnn_memory_create(anydnn_memory_t* memory, const_anydnn_memory_desc_t desc,
                                                const_anydnn_engine_t engine, void* pointer);
ANYDNN_API anydnn_status_t anydnn_memory_create_host_scalar(anydnn_memory_t* memory, const_anydnn_memory_desc_t desc,
                                                            const void* value);
ANYDNN_API anydnn_status_t anydnn_memory_create_view(anydnn_memory_t* memory, const_anydnn_memory_t whole,
                                                     const_anydnn_memory_desc_t desc, size_t offset);
ANYDNN_API anydnn_status_t anydnn_memory_get_memory_desc(const_anydnn_memory_t memory,
                                                         const_anydnn_memory_desc_t* desc);
ANYDNN_API anydnn_status_t anydnn_memory_get_engine(const_anydnn_memory_t memory, anydnn_engine_t* engine);
ANYDNN_API anydnn_status_t anydnn_memory_get_data_handle(const_anydnn_memory_t memory, void** pointer);
ANYDNN_API anydnn_status_t anydnn_memory_set_data_handle(anydnn_memory_t memory, void* pointer);
ANYDNN_API anydnn_status_t anydnn_memory_map_data(const_anydnn_memory_t memory, void** mapped);
ANYDNN_API anydnn_status_t anydnn_memory_unmap_data(const_anydnn_memory_t memory, void* mapped);
ANYDNN_API anydnn_status_t anydnn_memory_fill(const_anydnn_stream_t stream, anydnn_memory_t memory, float value);
ANYDNN_API anydnn_status_t anydnn_memory_copy_from_host(const_anydnn_stream_t stream, anydnn_memory_t memory,
                                                        const void* values, size_t count, anydnn_data_type_t type);
ANYDNN_API anydnn_status_t anydnn_memory_copy_to_host(const_anydnn_stream_t stream, const_anydnn_memory_t memory,
                                                      void* values, size_t count, anydnn_data_type_t type);
ANYDNN_API anydnn_status_t anydnn_memory_destroy(anydnn_memory_t memory);

/// @name Post-ops
ANYDNN_API anydnn_status_t anydnn_post_ops_create(anydnn_post_ops_t* ops);
ANYDNN_API anydnn_status_t anydnn_post_ops_clone(anydnn_post_ops_t* ops, const_anydnn_post_ops_t from);
ANYDNN_API anydnn_status_t anydnn_post_ops_append_eltwise(anydnn_post_ops_t ops, anydnn_alg_kind_t alg, float alpha,
                                                          float beta);
ANYDNN_API anydnn_status_t anydnn_post_ops_append_sum(anydnn_post_ops_t ops, float scale, int32_t zero_point,
                                                      anydnn_data_type_t type);
ANYDNN_API anydnn_status_t anydnn_post_ops_append_binary(anydnn_post_ops_t ops, anydnn_alg_kind_t alg,
                                                         const_anydnn_memory_desc_t src1);
ANYDNN_API anydnn_status_t anydnn_post_ops_append_binary_v2(anydnn_post_ops_t ops, anydnn_alg_kind_t alg,
                                                            const_anydnn_memory_desc_t src1,
                                                            const_anydnn_memory_desc_t src2);
ANYDNN_API anydnn_status_t anydnn_post_ops_append_prelu(anydnn_post_ops_t ops, int mask);
/// These give -1 and anydnn_undefined_primitive if they fail.
ANYDNN_API int anydnn_post_ops_len(const_anydnn_post_ops_t ops);
ANYDNN_API anydnn_primitive_kind_t anydnn_post_ops_get_kind(const_anydnn_post_ops_t ops, int index);
ANYDNN_API anydnn_status_t anydnn_post_ops_get_params_eltwise(const_anydnn_post_ops_t ops, int index,
                                                              anydnn_alg_kind_t* alg, float* alpha, float* beta);
ANYDNN_API anydnn_status_t anydnn_post_ops_get_params_sum(const_anydnn_post_ops_t ops, int index, float* scale,
                                                          int32_t* zero_point, anydnn_data_type_t* type);
ANYDNN_API anydnn_status_t anydnn_post_ops_get_params_prelu(const_anydnn_post_ops_t ops, int index, int* mask);
ANYDNN_API anydnn_status_t anydnn_post_ops_destroy(anydnn_post_ops_t ops);

/// @name Attributes
ANYDNN_API anydnn_status_t anydnn_primitive_attr_create(anydnn_primitive_attr_t* attr);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_clone(anydnn_primitive_attr_t* attr,
                                                       const_anydnn_primitive_attr_t from);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_post_ops(anydnn_primitive_attr_t attr,
                                                              const_anydnn_post_ops_t ops);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_get_post_ops(const_anydnn_primitive_attr_t attr,
                                                              const_anydnn_post_ops_t* ops);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_scales_mask(anydnn_primitive_attr_t attr, int arg, int mask);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_zero_points_mask(anydnn_primitive_attr_t attr, int arg, int mask);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_scales(anydnn_primitive_attr_t attr, int arg, int mask,
                                                            int ngroups, const anydnn_dim_t* groups,
                                                            anydnn_data_type_t type);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_zero_points(anydnn_primitive_attr_t attr, int arg, int mask,
                                                                 int ngroups, const anydnn_dim_t* groups,
                                                                 anydnn_data_type_t type);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_fpmath_mode(anydnn_primitive_attr_t attr,
                                                                 anydnn_fpmath_mode_t mode);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_fpmath_mode_v2(anydnn_primitive_attr_t attr,
                                                                    anydnn_fpmath_mode_t mode, int apply_to_int);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_get_fpmath_mode(const_anydnn_primitive_attr_t attr,
                                                                 anydnn_fpmath_mode_t* mode);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_accumulation_mode(anydnn_primitive_attr_t attr,
                                                                       anydnn_accumulation_mode_t mode);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_deterministic(anydnn_primitive_attr_t attr, int value);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_split_k(anydnn_primitive_attr_t attr, anydnn_split_k_kind_t kind,
                                                             int count);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_scratchpad_mode(anydnn_primitive_attr_t attr,
                                                                     anydnn_scratchpad_mode_t mode);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_get_scratchpad_mode(const_anydnn_primitive_attr_t attr,
                                                                     anydnn_scratchpad_mode_t* mode);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_scratchpad_limit(anydnn_primitive_attr_t attr, size_t bytes);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_tuning(anydnn_primitive_attr_t attr, int value);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_constant_weights(anydnn_primitive_attr_t attr, int value);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_dropout(anydnn_primitive_attr_t attr,
                                                             const_anydnn_memory_desc_t mask);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_dropout_v2(anydnn_primitive_attr_t attr,
                                                                const_anydnn_memory_desc_t mask,
                                                                anydnn_data_type_t seed_type, int use_offset,
                                                                int use_host_scalars);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_set_rnn_lengths(anydnn_primitive_attr_t attr, int value);
ANYDNN_API anydnn_status_t anydnn_primitive_attr_destroy(anydnn_primitive_attr_t attr);

/// @name Primitive descriptors and primitives
/// anydnn_primitives.h has the functions that create a descriptor.
ANYDNN_API anydnn_status_t anydnn_primitive_desc_clone(anydnn_primitive_desc_t* desc,
                                                       const_anydnn_primitive_desc_t from);
/// After the last implementation it returns anydnn_last_impl_reached.
ANYDNN_API anydnn_status_t anydnn_primitive_desc_next_impl(anydnn_primitive_desc_t desc);
/// `result` points to a const_anydnn_memory_desc_t, an anydnn_engine_t, a const char* or the enumeration.
ANYDNN_API anydnn_status_t anydnn_primitive_desc_query(const_anydnn_primitive_desc_t desc, anydnn_query_t what,
                                                       int index, void* result);
/// It gives null for an argument that the primitive does not have, and if it fails.
ANYDNN_API const_anydnn_memory_desc_t anydnn_primitive_desc_query_md(const_anydnn_primitive_desc_t desc,
                                                                     anydnn_query_t what, int index);
ANYDNN_API anydnn_status_t anydnn_primitive_desc_destroy(anydnn_primitive_desc_t desc);
ANYDNN_API anydnn_status_t anydnn_primitive_create(anydnn_primitive_t* primitive, const_anydnn_primitive_desc_t desc);
ANYDNN_API anydnn_status_t anydnn_primitive_wait_until_compiled(const_anydnn_primitive_t primitive);
ANYDNN_API anydnn_status_t anydnn_primitive_execute(const_anydnn_primitive_t primitive, const_anydnn_stream_t stream,
                                                    int nargs, const anydnn_exec_arg_t* args);
ANYDNN_API anydnn_status_t anydnn_primitive_destroy(anydnn_primitive_t primitive);

/// @name Matrix products on host pointers
/// The matrices are row-major. `transa` and `transb` are N, or T for a matrix that is stored transposed, in either
/// case. C = alpha * A * B + beta * C. With a beta of 0, C is not read.
ANYDNN_API anydnn_status_t anydnn_sgemm(char transa, char transb, anydnn_dim_t m, anydnn_dim_t n, anydnn_dim_t k,
                                        float alpha, const float* a, anydnn_dim_t lda, const float* b, anydnn_dim_t ldb,
                                        float beta, float* c, anydnn_dim_t ldc);
/// C = alpha * (A - ao) * (B - bo) + beta * C + co, which is rounded once and saturates. `co` has one value if
/// `offsetc` is F, m values if it is C, and n values if it is R.
ANYDNN_API anydnn_status_t anydnn_gemm_u8s8s32(char transa, char transb, char offsetc, anydnn_dim_t m, anydnn_dim_t n,
                                               anydnn_dim_t k, float alpha, const uint8_t* a, anydnn_dim_t lda,
                                               uint8_t ao, const int8_t* b, anydnn_dim_t ldb, int8_t bo, float beta,
                                               int32_t* c, anydnn_dim_t ldc, const int32_t* co);
ANYDNN_API anydnn_status_t anydnn_gemm_s8s8s32(char transa, char transb, char offsetc, anydnn_dim_t m, anydnn_dim_t n,
                                               anydnn_dim_t k, float alpha, const int8_t* a, anydnn_dim_t lda,
                                               int8_t ao, const int8_t* b, anydnn_dim_t ldb, int8_t bo, float beta,
                                               int32_t* c, anydnn_dim_t ldc, const int32_t* co);

#ifdef __cplusplus
}
#endif

#endif
