#include "common/problems/reduction.hpp"

#include <cmath>

#include "anydnn/reduction.hpp"
#include "common/problems/product.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

// The terms are scaled by a power of 2, which is exact, so that their sum cannot overflow where their mean would not.
void make_mean(ReductionProblem& p) {
  const auto bound = static_cast<double>(std::bit_ceil(static_cast<uint64_t>(p.terms())));
  p.factor = static_cast<float>(1 / bound);
  p.epilogue.steps.push_back(
      {.alg = algorithm::eltwise_linear, .alpha = static_cast<float>(bound / static_cast<double>(p.terms()))});
}

void make_norm(ReductionProblem& p, float power, float eps) {
  using enum algorithm;
  require(std::isfinite(power) && power >= 1, "p is {}; it must be finite and at least 1", power);
  require(!std::isnan(eps), "eps is NaN");
  p.power = power;
  const bool adds_eps = p.alg == reduction_norm_lp_sum || p.alg == reduction_norm_lp_power_p_sum;
  p.epilogue.steps.push_back(adds_eps ? Step{.alg = eltwise_linear, .alpha = 1, .beta = eps}
                                      : Step{.alg = eltwise_clip, .alpha = eps, .beta = HUGE_VALF});
  if (power == 1 || (p.alg != reduction_norm_lp_sum && p.alg != reduction_norm_lp_max)) return;
  p.epilogue.steps.push_back(power == 2 ? Step{.alg = eltwise_sqrt}
                                        : Step{.alg = eltwise_pow, .alpha = 1, .beta = 1 / power});
}

ReductionProblem make_reduction(ReductionProblem p, float power, float eps) {
  p.require_family(AlgorithmFamily::reduction);
  require(p.dst.rank() == p.src.rank(), "dst {} must have the rank of src {}", p.dst.sizes(), p.src.sizes());
  for (int d = 0; d < p.src.rank(); ++d) {
    require(!p.reduces(d) || p.dst.size(d) == 1, "dst {} must have the size of src {} or 1 in dimension {}",
            p.dst.sizes(), p.src.sizes(), d);
  }
  require(p.dst.sizes() != p.src.sizes(), "dst has the sizes of src, {}; it must reduce at least one dimension",
          p.src.sizes());
  if (p.dst.any) {
    const bool keeps_blocks =
        std::ranges::none_of(p.src.blocks, [&](const Block& block) { return p.reduces(block.axis); });
    p.dst = keeps_blocks ? p.dst.laid_out_like(p.src) : p.dst.laid_out(p.src.order());
  }
  switch (p.alg) {
    case algorithm::reduction_sum: break;
    case algorithm::reduction_mul: p.fold = algorithm::binary_mul; break;
    case algorithm::reduction_min: p.fold = algorithm::binary_min; break;
    case algorithm::reduction_max: p.fold = algorithm::binary_max; break;
    case algorithm::reduction_mean: make_mean(p); break;
    default: make_norm(p, power, eps);
  }
  // The other algorithms ignore these, and a NaN would make the problem unequal to itself.
  if (!std::isunordered(power, eps)) p.parameters = {.epsilon = eps, .p = power};
  p.require_quantization_among({kDstScales});
  p.append_attributes();
  return p;
}

}  // namespace
}  // namespace impl

reduction::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& src,
                                          const memory::desc& dst, float p, float eps, const primitive_attr& attr,
                                          bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto problem = impl::start_problem<impl::ReductionProblem>(kind::reduction, prop_kind::undef, alg, attr);
        problem.src = impl::given_tensor(src, "src", false);
        problem.dst = impl::given_tensor(dst, "dst", true);
        impl::refuse_runtime_dims(problem.src, "src");
        return impl::make_reduction(std::move(problem), p, eps);
      })) {}

}  // namespace anydnn
