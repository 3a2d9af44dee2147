// Every kernel, for the instruction set ANYDNN_ISA.
#pragma once

#include "cpu/simd/amx.hpp"
#include "cpu/simd/conversion.hpp"
#include "cpu/simd/depthwise.hpp"
#include "cpu/simd/folds.hpp"
#include "cpu/simd/gemm.hpp"
#include "cpu/simd/local_response.hpp"
#include "cpu/simd/rnn_cell.hpp"
#include "cpu/simd/softmax.hpp"
#include "cpu/simd/statistics.hpp"
#include "cpu/simd/steps.hpp"
#include "cpu/simd/streaming.hpp"
#include "cpu/simd/windows.hpp"
#include "cpu/simd/winograd.hpp"
#include "cpu/simd/words.hpp"

namespace anydnn::impl::cpu::ANYDNN_ISA {

const Kernels& kernels() {  // NOLINT(misc-definitions-in-headers): each includer has a namespace of its own
  static constexpr Kernels kTable{
      .isa = Isa::ANYDNN_ISA,
      .load = load_matrix,
      .store = store_matrix,
      .widen = widen,
      .copy_words = copy_words,
      .interleave = interleave,
      .interleave_bfloats = interleave_bfloats,
      .split_quads = split_quads,
      .apply_into = apply_into,
      .multiply_floats = multiply<FloatArithmetic>,
      .multiply_transposed = multiply<TransposedFloats>,
      .multiply_pairs = multiply<PairArithmetic>,
      .multiply_pairs_vnni = multiply<VnniArithmetic>,
      .multiply_quads = multiply<QuadArithmetic>,
      .multiply_bfloats = multiply<BFloatArithmetic>,
      .multiply_quads_amx = multiply_with_amx<QuadArithmetic>,
      .multiply_bfloats_amx = multiply_with_amx<BFloatArithmetic>,
      .multiply_streamed = multiply_streamed,
      .winograd4 = Transforms<Winograd4>::kKernels,
      .winograd6 = Transforms<Winograd6>::kKernels,
      .reduce = reduce,
      .correlate = correlate,
      .convolve_lines = slide_filter<false>,
      .correlate_lines = slide_filter<true>,
      .add_moments = add_moments,
      .rescale = rescale,
      .carry = carry_matrix,
      .add_where = add_where,
      .softmax_of_rows = softmax_of_rows,
      .softmax_of_columns = softmax_of_columns,
      .update_softmax = update_softmax,
      .fold = fold,
      .add_dot_products = add_dot_products,
      .blend = blend,
      .spread = spread,
      .interpolate = interpolate,
      .normalize_response = normalize_response,
      .copy_piece = copy_piece,
      .run_cells = run_cells,
  };
  return kTable;
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
