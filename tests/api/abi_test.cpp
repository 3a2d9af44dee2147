// What has been released must not change: the numbers, the layouts of open structs, and the exported symbols.
// A release that adds any of these adds them here.
#include <fstream>
#include <set>

#include "support/program.hpp"

namespace anydnn::test {
namespace {

// Whether the values count up from 0 in this order.
template <class Enum>
constexpr bool count_from_zero(std::initializer_list<Enum> values) {
  int expected = 0;
  for (const Enum value : values) {
    if (static_cast<int>(value) != expected++) return false;
  }
  return true;
}

// clang-format off
// NOLINTBEGIN(misc-redundant-expression): two names of one number expand to the same comparison.
static_assert(ANYDNN_ARG_SRC_0 == 1 && ANYDNN_ARG_SRC == 1 && ANYDNN_ARG_FROM == 1 && ANYDNN_ARG_SRC_1 == 2 &&
    ANYDNN_ARG_SRC_2 == 3 && ANYDNN_ARG_DST_0 == 17 && ANYDNN_ARG_DST == 17 && ANYDNN_ARG_TO == 17 &&
    ANYDNN_ARG_BRANCH_0 == 18 && ANYDNN_ARG_BRANCH_1 == 19 && ANYDNN_ARG_WEIGHTS_0 == 33 && ANYDNN_ARG_WEIGHTS == 33
    && ANYDNN_ARG_WEIGHTS_1 == 34 && ANYDNN_ARG_BIAS_0 == 41 && ANYDNN_ARG_BIAS == 41 && ANYDNN_ARG_BIAS_1 == 42 &&
    ANYDNN_ARG_MEAN == 49 && ANYDNN_ARG_VARIANCE == 50 && ANYDNN_ARG_SCALE == 51 && ANYDNN_ARG_SHIFT == 52 &&
    ANYDNN_ARG_ALPHA == 53 && ANYDNN_ARG_BETA == 54 && ANYDNN_ARG_WORKSPACE == 64 && ANYDNN_ARG_SCRATCHPAD == 80 &&
    ANYDNN_ARG_DIFF_SRC_0 == 129 && ANYDNN_ARG_DIFF_SRC == 129 && ANYDNN_ARG_DIFF_SRC_1 == 130 &&
    ANYDNN_ARG_DIFF_DST_0 == 145 && ANYDNN_ARG_DIFF_DST == 145 && ANYDNN_ARG_DIFF_WEIGHTS_0 == 161 &&
    ANYDNN_ARG_DIFF_WEIGHTS == 161 && ANYDNN_ARG_DIFF_BIAS == 169 && ANYDNN_ARG_DIFF_SCALE == 255 &&
    ANYDNN_ARG_DIFF_SHIFT == 256 && ANYDNN_ARG_IMAGINARY == 512 && ANYDNN_ARG_ATTR_SCALES == 4096 &&
    ANYDNN_ARG_ATTR_ZERO_POINTS == 8192 && ANYDNN_ARG_ATTR_MULTIPLE_POST_OP_BASE == 32768 && ANYDNN_MAX_NDIMS == 12);
static_assert(ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(2) == 98304 && ANYDNN_RUNTIME_DIM_VAL == INT64_MIN &&
    ANYDNN_RUNTIME_SIZE_VAL == size_t{1} << 63);
static_assert(count_from_zero({anydnn_success, anydnn_out_of_memory, anydnn_invalid_arguments, anydnn_unimplemented,
    anydnn_runtime_error, anydnn_last_impl_reached}));
static_assert([] {
  using enum engine::kind;
  return count_from_zero({any, cpu, gpu});
}());
static_assert([] {
  using enum stream::flags;
  return static_cast<int>(in_order) == 1 && static_cast<int>(out_of_order) == 2 &&
      static_cast<int>(default_flags) == 1;
}());
static_assert([] {
  using enum memory::data_type;
  return count_from_zero({undef, f16, bf16, f32, f64, s32, s8, u8, f8_e5m2, f8_e4m3, e8m0, f4_e2m1, s4, u4, s64});
}());
static_assert([] {
  using enum memory::format_kind;
  return count_from_zero({undef, any, blocked, opaque, host_scalar});
}());
static_assert([] {
  using enum prop_kind;
  return count_from_zero({undef, forward_training, forward_inference, backward, backward_data, backward_weights}) &&
      static_cast<int>(forward) == 1;
}());
static_assert([] {
  using enum primitive::kind;
  return count_from_zero({undef, reorder, sum, convolution, eltwise, pooling, inner_product, binary, softmax, prelu,
      deconvolution, matmul, dual_matmul, complex_matmul, batch_normalization, layer_normalization,
      sdpa, rotary, gather, scatter, top_k, concat, shuffle, reduction, resampling, lrn, group_normalization, rnn});
}());
static_assert([] {
  using enum algorithm;
  return count_from_zero({undef, convolution_auto, convolution_direct, convolution_winograd, deconvolution_direct,
      deconvolution_winograd, eltwise_relu, eltwise_tanh, eltwise_elu, eltwise_square, eltwise_abs, eltwise_sqrt,
      eltwise_linear, eltwise_soft_relu, eltwise_logistic, eltwise_exp, eltwise_log, eltwise_gelu_tanh,
      eltwise_gelu_erf, eltwise_swish, eltwise_mish, eltwise_clip, eltwise_clip_v2, eltwise_pow, eltwise_round,
      eltwise_hardswish, eltwise_hardsigmoid, eltwise_relu_use_dst_for_bwd, eltwise_tanh_use_dst_for_bwd,
      eltwise_elu_use_dst_for_bwd, eltwise_sqrt_use_dst_for_bwd, eltwise_logistic_use_dst_for_bwd,
      eltwise_exp_use_dst_for_bwd, eltwise_clip_v2_use_dst_for_bwd, binary_add, binary_sub, binary_mul, binary_div,
      binary_min, binary_max, binary_ge, binary_gt, binary_le, binary_lt, binary_eq, binary_ne, binary_select,
      pooling_max, pooling_avg_include_padding, pooling_avg_exclude_padding, softmax_accurate, softmax_log,
      eltwise_sin, eltwise_cos, rotary_halves, rotary_pairs, scatter_overwrite, scatter_add, top_k_largest,
      top_k_smallest, reduction_max, reduction_min, reduction_sum, reduction_mul, reduction_mean,
      reduction_norm_lp_max, reduction_norm_lp_sum, reduction_norm_lp_power_p_max, reduction_norm_lp_power_p_sum,
      resampling_nearest, resampling_linear, lrn_across_channels, lrn_within_channel, vanilla_rnn, vanilla_lstm,
      vanilla_gru, lbr_gru, vanilla_augru, lbr_augru});
}());
static_assert([] {
  using enum normalization_flags;
  return static_cast<int>(none) == 0 && static_cast<int>(use_global_stats) == 1 && static_cast<int>(use_scale) == 2 &&
      static_cast<int>(use_shift) == 4 && static_cast<int>(fuse_norm_relu) == 8 &&
      static_cast<int>(fuse_norm_add_relu) == 16 && static_cast<int>(rms_norm) == 32;
}());
static_assert([] {
  using enum scratchpad_mode;
  return count_from_zero({library, user});
}());
static_assert([] {
  using enum fpmath_mode;
  return count_from_zero({strict, bf16, f16, tf32, any});
}());
static_assert([] {
  using enum accumulation_mode;
  return count_from_zero({strict, relaxed, any, s32, f32, f16});
}());
static_assert([] {
  using enum split_k_kind;
  return count_from_zero({any, serial, parallel});
}());
static_assert([] {
  using enum complex_op;
  return count_from_zero({none, transpose, conjugate, conjugate_transpose});
}());
static_assert([] {
  using enum query;
  return count_from_zero({src_md, diff_src_md, weights_md, diff_weights_md, dst_md, diff_dst_md, workspace_md,
      scratchpad_md, exec_arg_md});
}());
static_assert([] {
  using enum memory::format_tag;
  return count_from_zero({undef, any, a, ab, ba, abc, acb, bac, bca, cab, cba, abcd, abdc, acbd, acdb, adbc, adcb,
      bacd, bcda, cdab, cdba, dabc, dcab, badc, bcad, bdac, bdca, cabd, cadb, cbad, cbda, dacb, dbac, dbca, dcba,
      abdfce, adefcb, abcde, abced, abdec, acbde, acdeb, adecb, bacde, bcdea, cdeab, cdeba, decab, eabcd, abcdef,
      abcdfe, abdefc, acbdef, defcab, abcdefg, abcdegf, abcdefgh, abcdefhg, abcdefghi, abcdefgih, abcdefghij,
      abcdefghji, abcdefghijk, abcdefghikj, abcdefghijkl, abcdefghijlk, aBc4b, aBc8b, aBc16b, aBc32b, aBcd4b, aBcd8b,
      aBcd16b, aBcd32b, aBcde4b, aBcde8b, aBcde16b, aBcde32b, ABc16a16b, ABcd16a16b, ABcde16a16b, ABcd32a32b,
      ABcd8a8b, ABc8b8a, ABcd8b8a, ABcde8b8a, ABc16b16a, ABcd16b16a, ABcde16b16a, ABcd4b16a4b, Acdb8a, Acdb16a,
      Abcd16a, Abcde8a, Abcde16a, aBCd16c16b, aBCde8c8b, aBCde16c16b, aBCde16b16c, aBCdef16c16b, Bcda4b,
      AB16b16a, AB16b32a, AB16b48a, AB16b64a, AB8b8a, AB16b16a2b, AB16b32a2b, AB16b64a2b, AB16b16a4b, AB16b32a4b,
      AB16b64a4b, AB4b16a4b, Acb8a, Acb16a, Acdeb8a, Acdeb16a, Acdb32a, Acdb48a, Acdb64a, AcdB16a2b, AcdB16a4b,
      ABcd4b4a, ABcd2b8a4b, ABcd8b16a2b, ABcd16b32a, ABcd16b64a, ABc4b16a4b, ABcde4b16a4b, BAcd16a16b, BAcd16b16a,
      Abcd8a, Abcdef16a, aBdec8b, aBdec16b, aBCde4c4b, aBCde4c16b4c, aBCde2c8b4c, aBCde8c16b2c, aBCde8b8c, aBCdef8c8b,
      ABc32a32b, ABcde32a32b, ABcd32a16b, AB16a16b, BA16a16b, BA16a32b, BA16a48b, BA16a64b, BA16a16b2a, BA16a32b2a,
      BA16a48b2a, BA16a64b2a, BA16a16b4a, BA16a32b4a, BA16a48b4a, BA16a64b4a, aCB16b64c, aCB16b64c2b, aCB16b64c4b}) &&
      x == a &&
      nc == ab && cn == ba && tn == ab && nt == ba && tnc == abc && ntc == bac && ncw == abc && nwc == acb &&
      nchw == abcd && nhwc == acdb && chwn == bcda && ncdhw == abcde && ndhwc == acdeb && oi == ab && io == ba &&
      oiw == abc && owi == acb && wio == cba && iwo == bca && oihw == abcd && ohwi == acdb && hwio == cdba &&
      ihwo == bcda && iohw == bacd && oidhw == abcde && odhwi == acdeb && dhwio == cdeba && iodhw == bacde &&
      idhwo == bcdea && goiw == abcd && gowi == abdc && wigo == dcab && goihw == abcde && gohwi == abdec &&
      hwigo == decab && giohw == acbde && goidhw == abcdef && godhwi == abdefc && giodhw == acbdef && dhwigo == defcab
      && nCw4c == aBc4b && nCw8c == aBc8b && nCw16c == aBc16b && nCw32c == aBc32b && nChw4c == aBcd4b &&
      nChw8c == aBcd8b && nChw16c == aBcd16b && nChw32c == aBcd32b && nCdhw4c == aBcde4b && nCdhw8c == aBcde8b &&
      nCdhw16c == aBcde16b && nCdhw32c == aBcde32b && NCw16n16c == ABc16a16b && NChw16n16c == ABcd16a16b &&
      NCdhw16n16c == ABcde16a16b && NChw32n32c == ABcd32a32b && OIw8i8o == ABc8b8a && OIhw8i8o == ABcd8b8a &&
      OIdhw8i8o == ABcde8b8a && OIhw8o8i == ABcd8a8b && OIw16i16o == ABc16b16a && OIhw16i16o == ABcd16b16a &&
      OIdhw16i16o == ABcde16b16a && OIhw16o16i == ABcd16a16b && OIhw4i16o4i == ABcd4b16a4b && Ohwi8o == Acdb8a &&
      Ohwi16o == Acdb16a && Oihw16o == Abcd16a && Goihw8g == Abcde8a && Goihw16g == Abcde16a &&
      gOIw16i16o == aBCd16c16b && gOIhw8i8o == aBCde8c8b && gOIhw16i16o == aBCde16c16b && gOIhw16o16i == aBCde16b16c
      && gOIdhw16i16o == aBCdef16c16b && CHWN4 == Bcda4b && Chwn4c == Bcda4b && Ihwo4i == Bcda4b &&
      ldnc == abcd && ldigo == abcde && ldgoi == abdec && ldio == abcd && ldoi == abdc && ldgo == abcd &&
      OI16i16o == AB16b16a && OI16i32o == AB16b32a && OI16i48o == AB16b48a && OI16i64o == AB16b64a && OI8i8o == AB8b8a
      && OI16i16o2i == AB16b16a2b && OI16i32o2i == AB16b32a2b && OI16i64o2i == AB16b64a2b && OI16i16o4i == AB16b16a4b
      && OI16i32o4i == AB16b32a4b && OI16i64o4i == AB16b64a4b && OI4i16o4i == AB4b16a4b && Owi8o == Acb8a &&
      Owi16o == Acb16a && Odhwi8o == Acdeb8a && Odhwi16o == Acdeb16a && Ohwi32o == Acdb32a && Ohwi48o == Acdb48a &&
      Ohwi64o == Acdb64a && OhwI16o2i == AcdB16a2b && OhwI16o4i == AcdB16a4b && OIhw4i4o == ABcd4b4a &&
      OIhw2i8o4i == ABcd2b8a4b && OIhw8i16o2i == ABcd8b16a2b && OIhw16i32o == ABcd16b32a && OIhw16i64o == ABcd16b64a
      && OIw4i16o4i == ABc4b16a4b && OIdhw4i16o4i == ABcde4b16a4b && OIw16o16i == ABc16a16b &&
      OIdhw16o16i == ABcde16a16b && IOhw16o16i == BAcd16a16b && IOhw16i16o == BAcd16b16a && Goiw8g == Abcd8a &&
      Goiw16g == Abcd16a && Goidhw16g == Abcdef16a && gOhwi8o == aBdec8b && gOhwi16o == aBdec16b &&
      gOIhw4i4o == aBCde4c4b && gOIhw4i16o4i == aBCde4c16b4c && gOIhw2i8o4i == aBCde2c8b4c &&
      gOIhw8i16o2i == aBCde8c16b2c && gOIhw8o8i == aBCde8b8c && gOIdhw8i8o == aBCdef8c8b && NCw32n32c == ABc32a32b &&
      NCdhw32n32c == ABcde32a32b && NChw32n16c == ABcd32a16b && NC16n16c == AB16a16b;
}());
static_assert(ANYDNN_ARG_DST_1 == 18 && ANYDNN_ARG_DST_2 == 19 && ANYDNN_ARG_DIFF_SRC_2 == 131 &&
    ANYDNN_ARG_QUERIES == 1 && ANYDNN_ARG_KEYS == 2 && ANYDNN_ARG_VALUES == 3 && ANYDNN_ARG_DIFF_QUERIES == 129 &&
    ANYDNN_ARG_DIFF_KEYS == 130 && ANYDNN_ARG_DIFF_VALUES == 131 && ANYDNN_ARG_ATTN_MASK == 90 &&
    ANYDNN_ARG_LOG_SUM_EXP == 91 && ANYDNN_ARG_QUERY_LENGTHS == 92 && ANYDNN_ARG_KEY_LENGTHS == 93 &&
    ANYDNN_ARG_QUERY_OFFSETS == 94 && ANYDNN_ARG_KEY_OFFSETS == 95 && ANYDNN_ARG_PAGE_TABLE == 96 &&
    ANYDNN_ARG_COS == 97 && ANYDNN_ARG_SIN == 98 && ANYDNN_ARG_POSITIONS == 99 && ANYDNN_ARG_INDICES == 100 &&
    ANYDNN_ARG_SRC_LAYER == 1 && ANYDNN_ARG_SRC_ITER == 2 && ANYDNN_ARG_SRC_ITER_C == 3 &&
    ANYDNN_ARG_AUGRU_ATTENTION == 4 && ANYDNN_ARG_DST_LAYER == 17 && ANYDNN_ARG_DST_ITER == 18 &&
    ANYDNN_ARG_DST_ITER_C == 19 && ANYDNN_ARG_WEIGHTS_LAYER == 33 && ANYDNN_ARG_WEIGHTS_ITER == 34 &&
    ANYDNN_ARG_WEIGHTS_PEEPHOLE == 35 && ANYDNN_ARG_WEIGHTS_PROJECTION == 36 && ANYDNN_ARG_LENGTHS == 105 &&
    ANYDNN_ARG_DIFF_SRC_LAYER == 129 && ANYDNN_ARG_DIFF_SRC_ITER == 130 && ANYDNN_ARG_DIFF_SRC_ITER_C == 131 &&
    ANYDNN_ARG_DIFF_AUGRU_ATTENTION == 132 && ANYDNN_ARG_DIFF_DST_LAYER == 145 && ANYDNN_ARG_DIFF_DST_ITER == 146 &&
    ANYDNN_ARG_DIFF_DST_ITER_C == 147 && ANYDNN_ARG_DIFF_WEIGHTS_LAYER == 161 && ANYDNN_ARG_DIFF_WEIGHTS_ITER == 162
    && ANYDNN_ARG_DIFF_WEIGHTS_PEEPHOLE == 163 && ANYDNN_ARG_DIFF_WEIGHTS_PROJECTION == 164 &&
    ANYDNN_ARG_ATTR_DROPOUT_PROBABILITY == 101 && ANYDNN_ARG_ATTR_DROPOUT_SEED == 102 &&
    ANYDNN_ARG_ATTR_DROPOUT_OFFSET == 103 && ANYDNN_ARG_ATTR_DROPOUT_MASK == 104 && ANYDNN_ARG_MULTIPLE_SRC == 1024);
static_assert(count_from_zero({anydnn_query_src_md, anydnn_query_diff_src_md, anydnn_query_weights_md,
    anydnn_query_diff_weights_md, anydnn_query_dst_md, anydnn_query_diff_dst_md, anydnn_query_workspace_md,
    anydnn_query_scratchpad_md, anydnn_query_exec_arg_md, anydnn_query_engine, anydnn_query_primitive_kind,
    anydnn_query_prop_kind, anydnn_query_alg_kind, anydnn_query_impl_info_str, anydnn_query_ndims_s32,
    anydnn_query_dims, anydnn_query_data_type, anydnn_query_format_kind, anydnn_query_strides,
    anydnn_query_padded_dims, anydnn_query_submemory_offset_s64, anydnn_query_inner_nblks_s32,
    anydnn_query_inner_blks, anydnn_query_inner_idxs}));
static_assert([] {
  using enum rnn_direction;
  return count_from_zero({undef, unidirectional_left2right, unidirectional_right2left, bidirectional_concat,
      bidirectional_sum});
}());
static_assert([] {
  using enum rnn_flags;
  return count_from_zero({undef, diff_weights_overwrite});
}());
static_assert([] {
  using enum diagonal;
  return count_from_zero({top_left, bottom_right});
}());
static_assert([] {
  using enum status;
  return count_from_zero({success, out_of_memory, invalid_arguments, unimplemented, runtime_error,
      last_impl_reached});
}());
static_assert([] {
  using enum cpu_isa;
  return count_from_zero({isa_default, sse41, avx, avx2, avx2_vnni, avx512_core, avx512_core_vnni, avx512_core_bf16,
      avx512_core_fp16, avx512_core_amx});
}());
static_assert(count_from_zero({cpu_isa_hints::no_hints, cpu_isa_hints::prefer_ymm}));
// NOLINTEND(misc-redundant-expression)
// clang-format on

// These cross the library's boundary by value, so their layouts are frozen. The figures are those of 64-bit Linux.
static_assert(sizeof(candidate) == 80 && offsetof(candidate, score_us) == 32 &&
              offsetof(candidate, scratchpad_bytes) == 40 && offsetof(candidate, reason) == 48);
static_assert(sizeof(backend_report) == 88 && offsetof(backend_report, devices) == 32 &&
              offsetof(backend_report, absence) == 56);
static_assert(sizeof(activation) == 12 && offsetof(activation, alpha) == 4 && offsetof(activation, beta) == 8);
static_assert(sizeof(dual_branch) == 72 && offsetof(dual_branch, bias) == 16 && offsetof(dual_branch, dst) == 32 &&
              offsetof(dual_branch, alpha) == 48 && offsetof(dual_branch, beta) == 52 &&
              offsetof(dual_branch, act) == 56);
static_assert(sizeof(complex_scalar) == 12 && offsetof(complex_scalar, imaginary) == 4 &&
              offsetof(complex_scalar, at_execution) == 8);
static_assert(sizeof(complex_options) == 36 && offsetof(complex_options, weights_op) == 4 &&
              offsetof(complex_options, alpha) == 8 && offsetof(complex_options, beta) == 20 &&
              offsetof(complex_options, round_toward_zero) == 32);
static_assert(sizeof(error) == 40);
static_assert(sizeof(anydnn_exec_arg_t) == 16 && offsetof(anydnn_exec_arg_t, memory) == 8);
static_assert(sizeof(version_t) == 32 && offsetof(version_t, hash) == 16 && offsetof(version_t, gpu_runtime) == 28);

template <class... Handles>
constexpr bool kAreOneSharedPointer = ((sizeof(Handles) == 16 && !std::is_polymorphic_v<Handles>)&&...);
static_assert(kAreOneSharedPointer<engine, stream, memory, memory::desc, post_ops, primitive_attr, primitive,
                                   primitive_desc, matmul, matmul::primitive_desc, normalization_desc, sdpa_options>);

TEST(Abi, ThePublicListsStillExpand) {
  enum class Own { ANYDNN_ALGORITHMS(ANYDNN_ENUMERATOR) };
  EXPECT_EQ(static_cast<int>(Own::undef), 0);
#define EXPECT_NAME(name) EXPECT_STREQ(to_string(Enum::name), #name);
  {
    using Enum = algorithm;
    ANYDNN_ALGORITHMS(EXPECT_NAME)
  }
  using Enum = primitive::kind;
  ANYDNN_PRIMITIVE_KINDS(EXPECT_NAME)
}

using AbiOfLibrary = ProgramTest;

TEST_F(AbiOfLibrary, ExportsExactlyTheListedSymbols) {
  const std::string library = path_of("../lib/libanydnn.so");
  if (!std::filesystem::exists(library)) GTEST_SKIP() << "the library is static";
  std::istringstream table(run("/usr/bin/env", "nm -D --defined-only --format=posix '" + library + "'").output);
  std::set<std::string> exported;
  std::set<std::string> strong;  // Weak symbols are inline functions, which a compiler may or may not emit.
  for (std::string line; std::getline(table, line);) {
    const size_t space = line.find(' ');
    exported.insert(line.substr(0, space));
    if (line.at(space + 1) == 'T') strong.insert(line.substr(0, space));
  }
  std::ifstream list(SOURCE_DIR "/tests/data/exported_symbols.txt");
  int listed = 0;
  for (std::string symbol; std::getline(list, symbol); ++listed) {
    EXPECT_TRUE(exported.contains(symbol)) << symbol << " was released, and built programs need it";
    strong.erase(symbol);
  }
  EXPECT_GT(listed, 100);
  EXPECT_THAT(strong, testing::IsEmpty()) << "add new symbols to tests/data/exported_symbols.txt";
}

}  // namespace
}  // namespace anydnn::test
