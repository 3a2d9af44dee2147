// The primitive descriptors of concat, sum and shuffle.
#include "anydnn/rearranging.hpp"

#include <cmath>

#include "common/api/runtime_dims.hpp"
#include "common/problems/composite.hpp"
#include "common/problems/product.hpp"

namespace anydnn {
namespace impl {
namespace {

constexpr size_t kMostSources = 1024;

std::string source_name(size_t i) { return fmt::format("source {}", i); }

template <class Concrete>
Concrete start(primitive::kind kind, const std::vector<memory::desc>& sources, const primitive_attr& attr) {
  auto p = start_problem<Concrete>(kind, prop_kind::undef, algorithm::undef, attr);
  require(!sources.empty() && sources.size() <= kMostSources, "there are {} sources; there must be 1 to {}",
          sources.size(), kMostSources);
  for (size_t i = 0; i < sources.size(); ++i) {
    p.sources.push_back(given_tensor(sources[i], source_name(i).c_str(), false));
    refuse_runtime_dims(p.sources.back(), source_name(i));
  }
  p.src = p.sources[0];
  return p;
}

// Returns dst, whose layout may still be `any`.
Tensor given_result(const memory::desc& dst, const Dims& sizes, DataType usual) {
  require(!dst || dst.tensor().sizes() == sizes, "dst is {}, but the sources give {}", dst.tensor().sizes(), sizes);
  return dst ? dst.tensor() : Tensor::undecided(sizes, usual);
}

ConcatProblem make_concat(ConcatProblem p, const memory::desc& dst, int axis) {
  p.parameters.axis = p.axis = given_axis(axis, p.src, "source 0");
  Dims sizes = p.src.sizes();
  int64_t length = 0;
  for (size_t i = 0; i < p.sources.size(); ++i) {
    const Tensor& source = p.sources[i];
    if (source.rank() == p.src.rank()) length += sizes[axis] = source.size(axis);
    require(source.sizes() == sizes, "{} is {}; it must have the sizes of source 0, {}, except on axis {}",
            source_name(i), source.sizes(), p.src.sizes(), axis);
    p.scalings.emplace_back().combine(algorithm::binary_mul,
                                      quantization_operand(p.attr, ANYDNN_ARG_ATTR_SCALES | p.id_of(i), source));
  }
  sizes[axis] = length;
  p.dst = given_result(dst, sizes, p.src.type);
  // The largest source is the least likely to have axes of size 1, which say nothing of the order.
  const Tensor& largest = *std::ranges::max_element(p.sources, {}, &Tensor::elements);
  if (p.dst.any) p.dst = p.has_whole_blocks(largest) ? p.dst.laid_out_like(largest) : p.dst.laid_out(largest.order());

  for (const auto& [arg, values] : p.attr.quantization) {
    const int source = arg - (ANYDNN_ARG_ATTR_SCALES | p.id_of(0));
    const bool is_known = (source >= 0 && source < std::ssize(p.sources)) || arg == kDstScales;
    if (!is_known || values.mask != 0)
      fail(anydnn_unimplemented,
           "the attributes set {} with mask {}, but concat takes one scale for each source and for dst",
           argument_name(arg), values.mask);
  }
  p.append_attributes();
  return p;
}

SumProblem make_sum(SumProblem p, const memory::desc& dst, const std::vector<float>& scales) {
  require(scales.size() == p.sources.size(), "there are {} scales for {} sources", scales.size(), p.sources.size());
  for (size_t i = 0; i < scales.size(); ++i) {
    require(!std::isnan(scales[i]), "scale {} is NaN", i);
    require(p.sources[i].sizes() == p.src.sizes(), "{} is {}; it must have the sizes of source 0, {}", source_name(i),
            p.sources[i].sizes(), p.src.sizes());
  }
  p.scales = scales;
  p.dst = given_result(dst, p.src.sizes(), p.src.type);
  p.require_quantization_among({kDstScales});
  p.append_attributes();
  return p;
}

ShuffleProblem make_shuffle(ShuffleProblem p, const char* name, int axis, int group_size) {
  p.parameters = {.axis = given_axis(axis, p.src, name), .group_size = group_size};
  p.axis = axis;
  require(group_size > 0 && p.src.size(axis) % group_size == 0,
          "group_size is {}; it must divide the size {} of axis {}", group_size, p.src.size(axis), axis);
  if (p.src.rank() == ANYDNN_MAX_NDIMS)
    fail(anydnn_unimplemented, "{} has {} dimensions; shuffle takes one fewer", name, p.src.rank());
  p.group_size = p.prop == prop_kind::backward_data ? p.src.size(axis) / group_size : group_size;
  p.require_quantization_among({kDstScales});
  p.append_attributes();
  return p;
}

}  // namespace
}  // namespace impl

concat::primitive_desc::primitive_desc(const engine& owner, const memory::desc& dst, int axis,
                                       const std::vector<memory::desc>& sources, const primitive_attr& attr,
                                       bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::make_concat(impl::start<impl::ConcatProblem>(kind::concat, sources, attr), dst, axis);
      })) {}

sum::primitive_desc::primitive_desc(const engine& owner, const memory::desc& dst, const std::vector<float>& scales,
                                    const std::vector<memory::desc>& sources, const primitive_attr& attr,
                                    bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        return impl::make_sum(impl::start<impl::SumProblem>(kind::sum, sources, attr), dst, scales);
      })) {}

shuffle_forward::primitive_desc::primitive_desc(const engine& owner, prop_kind prop, const memory::desc& src,
                                                const memory::desc& dst, int axis, int group_size,
                                                const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p = impl::start_problem<impl::ShuffleProblem>(kind::shuffle, prop, algorithm::undef, attr);
        p.require_forward();
        p.src = impl::given_tensor(src, "src", false);
        p.dst = impl::given_like(dst, "dst", p.src, "src");
        return impl::make_shuffle(std::move(p), "src", axis, group_size);
      })) {}

shuffle_backward::primitive_desc::primitive_desc(const engine& owner, const memory::desc& diff_src,
                                                 const memory::desc& diff_dst, int axis, int group_size,
                                                 const shuffle_forward::primitive_desc& hint,
                                                 const primitive_attr& attr, bool allow_empty)
    : anydnn::primitive_desc(impl::choose(owner, allow_empty, [&] {
        auto p =
            impl::start_problem<impl::ShuffleProblem>(kind::shuffle, prop_kind::backward_data, algorithm::undef, attr);
        p.flow_backward();
        p.src = impl::given_beside_hint(diff_dst, "diff_dst", impl::dst_of(hint));
        p.dst = impl::given_like(diff_src, "diff_src", p.src, "diff_dst");
        return impl::make_shuffle(std::move(p), "diff_dst", axis, group_size);
      })) {}

}  // namespace anydnn
