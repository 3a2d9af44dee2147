// The primitive descriptors of gather, scatter and top_k.
#include "common/problems/indexing.hpp"

#include "anydnn/indexing.hpp"
#include "common/problems/product.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

template <class Concrete>
Concrete start(primitive::kind kind, algorithm alg, const memory::desc& src, const memory::desc& dst,
               const memory::desc& indices, int axis, const primitive_attr& attr) {
  auto p = start_problem<Concrete>(kind, prop_kind::undef, alg, attr);
  p.src = given_plain(src, "src");
  p.dst = given_plain(dst, "dst", true);
  p.indices = given_plain(indices, "indices", true);
  p.parameters.axis = p.axis = given_axis(axis, p.src, "src");
  Dims expected = p.src.sizes();
  if (p.dst.rank() == p.src.rank()) expected[axis] = p.dst.size(axis);
  require(p.dst.sizes() == expected, "dst {} must have the sizes of src {}, except on axis {}", p.dst.sizes(),
          p.src.sizes(), axis);
  require(p.indices.type == DataType::s32, "indices is {}; it must be s32", p.indices);
  require(std::max(p.src.size(axis), p.dst.size(axis)) <= kMaxInt32,
          "src {} or dst {} is longer on axis {} than the limit of 2^31 - 1", p.src.sizes(), p.dst.sizes(), axis);
  return p;
}

// `counted` is the tensor that has a row for each index.
void broadcast_indices(IndexedProblem& p, const Tensor& counted, const char* name) {
  const Dims given = p.indices.sizes();
  if (p.indices.rank() == 1)
    p.indices = p.indices.with_implied_axes(0, p.axis).with_implied_axes(p.axis + 1, counted.rank() - p.axis - 1);
  bool fits = p.indices.rank() == counted.rank();
  for (int d = 0; fits && d < counted.rank(); ++d)
    fits = p.indices.size(d) == counted.size(d) || (d != p.axis && p.indices.size(d) == 1);
  require(fits, "indices is {}; it must be {{{}}}, or have the sizes of {} {} with 1 allowed on any axis but {}", given,
          counted.size(p.axis), name, counted.sizes(), p.axis);
}

}  // namespace
}  // namespace impl

gather::primitive_desc::primitive_desc(const engine& owner, const memory::desc& src, const memory::desc& indices,
                                       const memory::desc& dst, int axis, const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start<impl::GatherProblem>(kind::gather, algorithm::undef, src, dst, indices, axis, attr);
        impl::broadcast_indices(p, p.dst, "dst");
        p.require_quantization_among({impl::kDstScales, impl::kDstZeroPoints});
        p.append_attributes();
        return p;
      })) {}

scatter::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& src,
                                        const memory::desc& indices, const memory::desc& dst, int axis,
                                        const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start<impl::ScatterProblem>(kind::scatter, alg, src, dst, indices, axis, attr);
        p.require_family(impl::AlgorithmFamily::scatter);
        impl::broadcast_indices(p, p.src, "src");
        if (alg == algorithm::scatter_add && !impl::is_real(p.dst.type))
          impl::fail(anydnn_unimplemented, "dst is {}; scatter_add needs a floating-point type", p.dst);
        p.require_quantization_among({});
        p.require_no_post_ops();
        return p;
      })) {}

top_k::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& src,
                                      const memory::desc& dst, const memory::desc& indices, int axis,
                                      const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start<impl::TopKProblem>(kind::top_k, alg, src, dst, indices, axis, attr);
        p.require_family(impl::AlgorithmFamily::top_k);
        impl::require(p.k() <= p.length(), "dst asks for {} values on axis {}, but src has only {}", p.k(), axis,
                      p.length());
        impl::require(p.indices.sizes() == p.dst.sizes(), "indices {} must have the sizes of dst {}", p.indices.sizes(),
                      p.dst.sizes());
        if (p.src.type == memory::data_type::s32)
          impl::fail(anydnn_unimplemented, "src is {}, but top_k compares in f32, which has fewer digits", p.src);
        p.require_quantization_among({});
        p.epilogue.append_post_ops(p.attr.post_ops, p.dst);
        return p;
      })) {}

}  // namespace anydnn
