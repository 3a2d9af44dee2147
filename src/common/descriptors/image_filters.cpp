// The primitive descriptors of resampling and LRN.
#include "common/problems/image_filters.hpp"

#include <cmath>

#include "anydnn/lrn.hpp"
#include "anydnn/resampling.hpp"
#include "common/api/runtime_dims.hpp"
#include "common/problems/product.hpp"

namespace anydnn {
namespace impl {
namespace {

// Kernels multiply an input's number by an output's.
constexpr int64_t kLargestSide = 1 << 30;

Tensor scaled_by(const Tensor& src, const std::vector<float>& factors) {
  require(std::ssize(factors) == src.rank() - 2,
          "dst is empty, so factors needs an entry for each spatial axis of src {}, but has {}", src.sizes(),
          factors.size());
  Dims sizes = src.sizes();
  for (size_t i = 0; i < factors.size(); ++i) {
    const float size = static_cast<float>(sizes[i + 2]) * factors[i];
    require(factors[i] > 0 && size <= kLargestSide, "factor {} is {}; it must be above 0, and give at most 2^30 pixels",
            i, factors[i]);
    sizes[i + 2] = static_cast<int64_t>(size);
  }
  return Tensor::undecided(sizes, src.type);
}

ResamplingProblem make_resampling(ResamplingProblem p, const Tensor& from, const char* from_name, const Tensor& to,
                                  const char* to_name) {
  p.require_family(AlgorithmFamily::resampling);
  p.src = given_image(from, from_name, 3);
  require(to.rank() == from.rank() && to.size(0) == from.size(0) && to.size(1) == from.size(1),
          "{} {} must have the rank, batch and channels of {} {}", to_name, to.sizes(), from_name, from.sizes());
  p.dst = given_image(to.any ? to.laid_out_like(from) : to, to_name, 3);
  for (int d = 7 - from.rank(); d < 5; ++d) {
    require((p.inputs_along(d) == 0) == (p.outputs_along(d) == 0) &&
                std::max(p.inputs_along(d), p.outputs_along(d)) <= kLargestSide,
            "{} {} and {} {} must both be empty or both have 1 to 2^30 pixels on each axis", from_name, from.sizes(),
            to_name, to.sizes());
    p.parameters.factors.push_back(
        p.inputs_along(d) == 0 ? 1 : static_cast<float>(p.outputs_along(d)) / static_cast<float>(p.inputs_along(d)));
  }
  p.require_quantization_among({kDstScales});
  p.append_attributes();
  return p;
}

LrnProblem start_lrn(prop_kind prop, algorithm alg, const Parameters& given, const Tensor& data,
                     const primitive_attr& attr) {
  auto p = start_problem<LrnProblem>(primitive::kind::lrn, prop, alg, attr);
  p.require_family(AlgorithmFamily::lrn);
  require(given.local_size >= 1 && given.local_size <= kLargestSide, "local_size is {}; it must be from 1 to 2^30",
          given.local_size);
  require(std::isfinite(given.alpha) && std::isfinite(given.beta) && std::isfinite(given.k),
          "alpha is {}, beta {} and k {}; each must be finite", given.alpha, given.beta, given.k);
  p.parameters = given;
  p.radius = (given.local_size - 1) / 2;
  p.weight = static_cast<float>(given.alpha / std::pow(given.local_size, p.is_across_channels() ? 1 : data.rank() - 2));
  p.beta = given.beta;
  p.k = given.k;
  p.require_quantization_among({kDstScales});
  return p;
}

}  // namespace
}  // namespace impl

resampling_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                                   const std::vector<float>& factors, const memory::desc& src,
                                                   const memory::desc& dst, const primitive_attr& attr,
                                                   bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::ResamplingProblem>(kind::resampling, prop, alg, attr);
        p.require_forward();
        const impl::Tensor& from = impl::given_tensor(src, "src", false);
        return impl::make_resampling(std::move(p), from, "src", dst ? dst.tensor() : impl::scaled_by(from, factors),
                                     "dst");
      })) {}

resampling_backward::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src,
                                                    const memory::desc& diff_dst,
                                                    const resampling_forward::primitive_desc& hint,
                                                    const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::ResamplingProblem>(kind::resampling, prop_kind::backward_data, alg, attr);
        p.flow_backward();
        return impl::make_resampling(std::move(p), impl::given_beside_hint(diff_dst, "diff_dst", impl::dst_of(hint)),
                                     "diff_dst", impl::given_tensor(diff_src, "diff_src", true), "diff_src");
      })) {}

lrn_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg, const memory::desc& src,
                                            const memory::desc& dst, memory::dim local_size, float alpha, float beta,
                                            float k, const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        const impl::Tensor& data = impl::given_tensor(src, "src", false);
        impl::LrnProblem p =
            impl::start_lrn(prop, alg, {.alpha = alpha, .beta = beta, .k = k, .local_size = local_size}, data, attr);
        p.require_forward();
        p.src = impl::given_image(data, "src", 2);
        p.dst = impl::given_image(impl::given_like(dst, "dst", data, "src"), "dst", 2);
        p.append_attributes();
        return p;
      })) {}

lrn_backward::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src,
                                             const memory::desc& diff_dst, const memory::desc& src,
                                             memory::dim local_size, float alpha, float beta, float k,
                                             const lrn_forward::primitive_desc& /*hint*/, const primitive_attr& attr,
                                             bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        const impl::Tensor& data = impl::given_tensor(src, "src", false);
        impl::LrnProblem p =
            impl::start_lrn(prop_kind::backward_data, alg,
                            {.alpha = alpha, .beta = beta, .k = k, .local_size = local_size}, data, attr);
        p.flow_backward();
        p.aliases[impl::kArgSaved].key = ANYDNN_ARG_SRC;
        const impl::Tensor gradient = impl::given_like(diff_dst, "diff_dst", data, "src");
        p.input = impl::given_image(data, "src", 2);
        p.src = impl::given_image(gradient, "diff_dst", 2);
        p.dst = impl::given_image(impl::given_like(diff_src, "diff_src", gradient, "diff_dst"), "diff_src", 2);
        p.append_attributes();
        return p;
      })) {}

}  // namespace anydnn
