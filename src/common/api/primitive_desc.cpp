#include "common/runtime/primitive_desc.hpp"
#include "anydnn/attributes.hpp"

namespace anydnn {
namespace {

impl::PrimitiveDesc& primitive_desc_of(const primitive_desc& descriptor) {
  return impl::unwrap(descriptor, "primitive descriptor");
}
const impl::Problem& problem_of(const primitive_desc& descriptor) {
  return *primitive_desc_of(descriptor).current().problem;
}

}  // namespace

const char* primitive_desc::impl_info_str() const { return primitive_desc_of(*this).current().name.c_str(); }
bool primitive_desc::is_impl_optimal() const { return primitive_desc_of(*this).current().is_optimal; }

bool primitive_desc::next_impl() {
  impl::PrimitiveDesc& pd = primitive_desc_of(*this);
  if (pd.index + 1 == pd.entry->ranking().candidates.size()) return false;
  ++pd.index;
  return true;
}

std::vector<candidate> primitive_desc::candidates() const {
  const impl::Ranking& ranking = primitive_desc_of(*this).entry->ranking();
  std::vector<candidate> result;
  result.reserve(ranking.candidates.size() + ranking.refusals.size());
  for (const impl::Candidate& c : ranking.candidates) {
    result.push_back({c.name, c.us, static_cast<size_t>(c.scratch_bytes), {}});
  }
  for (const impl::Refusal& refusal : ranking.refusals) result.push_back({refusal.name, 0, 0, refusal.reason});
  return result;
}

engine primitive_desc::get_engine() const { return engine(primitive_desc_of(*this).engine); }
primitive::kind primitive_desc::get_kind() const { return problem_of(*this).kind; }
prop_kind primitive_desc::get_prop_kind() const { return problem_of(*this).prop; }
algorithm primitive_desc::get_algorithm() const { return problem_of(*this).alg; }

primitive_attr primitive_desc::get_primitive_attr() const {
  primitive_attr attr;
  *attr.object() = problem_of(*this).attr;
  return attr;
}

memory::dims primitive_desc::get_strides() const { return problem_of(*this).parameters.strides; }
memory::dims primitive_desc::get_dilations() const { return problem_of(*this).parameters.dilations; }
memory::dims primitive_desc::get_padding_l() const { return problem_of(*this).parameters.padding_l; }
memory::dims primitive_desc::get_padding_r() const { return problem_of(*this).parameters.padding_r; }
memory::dims primitive_desc::get_kernel() const { return problem_of(*this).parameters.kernel; }
float primitive_desc::get_epsilon() const { return problem_of(*this).parameters.epsilon; }
float primitive_desc::get_alpha() const { return problem_of(*this).parameters.alpha; }
float primitive_desc::get_beta() const { return problem_of(*this).parameters.beta; }
float primitive_desc::get_k() const { return problem_of(*this).parameters.k; }
float primitive_desc::get_p() const { return problem_of(*this).parameters.p; }
int primitive_desc::get_axis() const { return problem_of(*this).parameters.axis; }
memory::dim primitive_desc::get_local_size() const { return problem_of(*this).parameters.local_size; }
memory::dim primitive_desc::get_group_size() const { return problem_of(*this).parameters.group_size; }
std::vector<float> primitive_desc::get_factors() const { return problem_of(*this).parameters.factors; }
normalization_flags primitive_desc::get_flags() const { return problem_of(*this).parameters.flags; }

algorithm primitive_desc::get_activation_kind() const { return problem_of(*this).parameters.activation; }
rnn_direction primitive_desc::get_direction() const { return problem_of(*this).parameters.direction; }

memory::desc primitive_desc::query_md(query what, int index) const {
  impl::require(what >= query::src_md && what <= query::exec_arg_md, "what query_md is asked for is not one of query");
  return arg_desc(problem_of(*this).key_for(what, index));
}

memory::desc primitive_desc::src_desc(int index) const { return query_md(query::src_md, index); }
memory::desc primitive_desc::dst_desc(int index) const { return query_md(query::dst_md, index); }
memory::desc primitive_desc::weights_desc(int index) const { return query_md(query::weights_md, index); }
memory::desc primitive_desc::diff_src_desc(int index) const { return query_md(query::diff_src_md, index); }
memory::desc primitive_desc::diff_weights_desc(int index) const { return query_md(query::diff_weights_md, index); }
memory::desc primitive_desc::diff_dst_desc(int index) const { return query_md(query::diff_dst_md, index); }

memory::desc primitive_desc::arg_desc(int arg) const {
  const impl::Candidate& current = primitive_desc_of(*this).current();
  if (arg == ANYDNN_ARG_SCRATCHPAD && current.problem->attr.scratchpad == scratchpad_mode::user &&
      current.scratch_bytes > 0 && !current.problem->has_runtime_dims()) {
    return {{current.scratch_bytes}, memory::data_type::u8, memory::format_tag::a};
  }
  for (const impl::Argument& argument : current.problem->arguments()) {
    if (argument.key == arg) return memory::desc(argument.tensor);
  }
  return {};
}

}  // namespace anydnn
