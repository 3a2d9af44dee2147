/// The primitives in which each result depends on one position of the sources: eltwise, binary and reorder.
#pragma once

#include "anydnn/attributes.hpp"
#include "anydnn/primitive.hpp"

namespace anydnn {

/// dst = f(src). Arguments: SRC and DST, which may be the same memory.
struct ANYDNN_API eltwise_forward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& dst,
                   float alpha, float beta, const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& dst,
                   float alpha, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, alg, src, dst, alpha, 0.F, attr, allow_empty) {}
    primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& dst,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, prop, alg, src, dst, 0.F, 0.F, attr, allow_empty) {}
  };

  eltwise_forward() = default;
  eltwise_forward(const primitive_desc& descriptor) : primitive(descriptor) {}
  eltwise_forward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// diff_src = diff_dst * f'(src). Arguments: DIFF_DST and DIFF_SRC, which may be the same memory, and `data` as SRC,
/// or as DST for the algorithms that end in use_dst_for_bwd. The hint may be empty.
struct ANYDNN_API eltwise_backward : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& data, float alpha, float beta, const eltwise_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& data, float alpha, const eltwise_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, alg, diff_src, diff_dst, data, alpha, 0.F, hint, attr, allow_empty) {}
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src, const memory::desc& diff_dst,
                   const memory::desc& data, const eltwise_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, alg, diff_src, diff_dst, data, 0.F, 0.F, hint, attr, allow_empty) {}
  };

  eltwise_backward() = default;
  eltwise_backward(const primitive_desc& descriptor) : primitive(descriptor) {}
  eltwise_backward(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// dst = op(src0, src1), or src2 ? src0 : src1 for binary_select. Dimensions of size 1 broadcast in any source.
/// Arguments: SRC_0, SRC_1, SRC_2 and DST, which may be the same memory as a source of its layout.
struct ANYDNN_API binary : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src0, const memory::desc& src1,
                   const memory::desc& src2, const memory::desc& dst, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& owner, algorithm alg, const memory::desc& src0, const memory::desc& src1,
                   const memory::desc& dst, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(owner, alg, src0, src1, memory::desc(), dst, attr, allow_empty) {}

    memory::desc src0_desc() const { return src_desc(0); }
    memory::desc src1_desc() const { return src_desc(1); }
    memory::desc src2_desc() const { return src_desc(2); }
  };

  binary() = default;
  binary(const primitive_desc& descriptor) : primitive(descriptor) {}
  binary(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
};

/// Copies a tensor into another layout, type or engine. Arguments: FROM and TO.
/// Between engines it runs on a stream of the GPU's (of dst's, if both are GPUs), and waits for it.
struct ANYDNN_API reorder : primitive {
  struct ANYDNN_API primitive_desc : anydnn::primitive_desc {
    primitive_desc() = default;
    primitive_desc(const engine& src_engine, const memory::desc& src, const engine& dst_engine, const memory::desc& dst,
                   const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const memory& src, const memory& dst, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(src.get_engine(), src.get_desc(), dst.get_engine(), dst.get_desc(), attr, allow_empty) {}
  };

  reorder() = default;
  reorder(const primitive_desc& descriptor) : primitive(descriptor) {}
  reorder(const primitive_desc& descriptor, const std::vector<uint8_t>& cache_blob)
      : primitive(descriptor, cache_blob) {}
  reorder(const memory& src, const memory& dst, const primitive_attr& attr = {})
      : primitive(primitive_desc(src, dst, attr)) {}

  using primitive::execute;
  void execute(const stream& queue, const memory& src, const memory& dst) const {
    execute(queue, {{ANYDNN_ARG_FROM, src}, {ANYDNN_ARG_TO, dst}});
  }
};

}  // namespace anydnn
