#pragma once

#include "common/problems/matmul.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {

// Returns a factor's sizes with dst's batch, for offsets that broadcast.
inline Tensor with_batch_of(const Tensor& dst, Tensor factor) {
  std::copy(dst.axes.begin(), dst.axes.end() - 2, factor.axes.begin());
  return factor;
}

// Returns a source that describes a matrix product of sizes.rows, sizes.columns and sizes.size_k, with matmul.h.
// weights1 is the second factor of a dual product, and otherwise the same as weights.
inline Source matmul_source(const char* file, const MatmulProblem& p) {
  Source source(file);
  source.define("ROW_AXIS", p.row_axis()).define("COLUMN_AXIS", p.column_axis());
  source.pass("rows", p.rows()).pass("columns", p.columns()).pass("size_k", p.size_k());
  source.define("IS_DUAL", p.dual.has_value()).define("IS_COMPLEX", p.complex.has_value());
  source.define("SRC_SIGN", p.complex && p.complex->conjugates_src ? -1 : 1);
  source.define("WEIGHTS_SIGN", p.complex && p.complex->conjugates_weights ? -1 : 1);
  define_index_type(source, p, p.size_k());
  define_factor(source, "src", p.src, with_batch_of(p.dst, p.src));
  define_factor(source, "weights", p.weights, with_batch_of(p.dst, p.weights));
  define_factor(source, "weights1", p.dual ? p.dual->weights : p.weights, with_batch_of(p.dst, p.weights));
  define_padding(source, p.dst);
  Walk batches{{0, 1, p.row_axis() > 0 ? 1 : 0}};
  for (int d = 1; d < p.row_axis(); ++d) batches.push_back({d, p.dst.axes[d].padded, 1});
  define_walk(source, batches);
  source.generate("#include \"gpu/common/matmul/matmul.h\"\n");
  return source;
}

// Every matmul kernel puts this in its EpilogueForm. For a plain product it emits nothing.
const EpilogueHead& paired_epilogue();

// These are the buffers of the factors. Where there is no second plane or second matrix, the first stands in.
struct Factors {
  Factors(const MatmulProblem& p, const Args& args)
      : src{args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_SRC | (p.complex ? ANYDNN_ARG_IMAGINARY : 0)]},
        weights{args[ANYDNN_ARG_WEIGHTS],
                args[p.dual ? ANYDNN_ARG_WEIGHTS_1 : ANYDNN_ARG_WEIGHTS | (p.complex ? ANYDNN_ARG_IMAGINARY : 0)]} {}
  std::array<Buffer, 2> src, weights;
};

}  // namespace anydnn::impl::gpu
