#include "common/problems/rotary.hpp"

#include "anydnn/attention.hpp"
#include "common/problems/product.hpp"
#include "common/runtime/primitive_desc.hpp"

namespace anydnn {
namespace impl {
namespace {

struct Named {
  const memory::desc& desc;
  const char* name;
};

RotaryProblem make_rotary(RotaryProblem p, const Named& from, const Named& to, const memory::desc& table,
                          const memory::desc& positions) {
  p.require_family(AlgorithmFamily::rotary);
  p.src = given_plain(from.desc, from.name);
  require(p.src.rank() == 4, "{} {} has {} dimensions; it must be {{batch, heads, tokens, head size}}", from.name,
          p.src.sizes(), p.src.rank());
  p.dst = given_plain(memory::desc(given_like(to.desc, to.name, p.src, from.name)), to.name);

  p.angles = given_plain(table, "table", true);
  const int64_t head_size = p.src.size(RotaryProblem::kChannel);
  require(p.angles.rank() == 2 && is_real(p.angles.type), "table is {}; it must be floating-point {{positions, pairs}}",
          p.angles);
  require(p.pairs() >= 1 && 2 * p.pairs() <= head_size, "table has {} pairs; a head size of {} takes from 1 to {}",
          p.pairs(), head_size, head_size / 2);

  const int64_t batch = p.src.size(RotaryProblem::kBatch);
  const int64_t tokens = p.src.size(RotaryProblem::kToken);
  if (positions) {
    const Tensor given = given_plain(positions, "positions", true);
    require(given.type == DataType::s32 && (given.sizes() == Dims{batch, tokens} || given.sizes() == Dims{1, tokens}),
            "positions is {}; it must be s32 {{{} or 1, {}}}", given, batch, tokens);
    p.positions = given.with_implied_axes(RotaryProblem::kHead, 1).with_implied_axes(RotaryProblem::kChannel, 1);
  } else {
    require(p.angles.size(0) >= tokens, "table has {} positions, but {} has {} tokens", p.angles.size(0), from.name,
            tokens);
  }
  p.require_quantization_among({kDstScales, kDstZeroPoints});
  p.append_attributes();
  return p;
}

}  // namespace
}  // namespace impl

rotary_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, algorithm alg,
                                               const memory::desc& src, const memory::desc& dst,
                                               const memory::desc& table, const memory::desc& positions,
                                               const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::RotaryProblem>(kind::rotary, prop, alg, attr);
        p.require_forward();
        return impl::make_rotary(std::move(p), {src, "src"}, {dst, "dst"}, table, positions);
      })) {}

rotary_backward::primitive_desc::primitive_desc(const engine& owner, algorithm alg, const memory::desc& diff_src,
                                                const memory::desc& diff_dst, const memory::desc& table,
                                                const memory::desc& positions, const primitive_attr& attr,
                                                bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::RotaryProblem>(kind::rotary, prop_kind::backward_data, alg, attr);
        p.flow_backward();
        p.require_quantization_among({});
        return impl::make_rotary(std::move(p), {diff_dst, "diff_dst"}, {diff_src, "diff_src"}, table, positions);
      })) {}

}  // namespace anydnn
