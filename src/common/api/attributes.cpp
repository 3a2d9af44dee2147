#include "common/core/attributes.hpp"

#include <cmath>

#include "common/util/settings.hpp"

namespace anydnn {

namespace {

using impl::PostOp;
using impl::require;

std::vector<PostOp>& entries(const post_ops& ops) { return impl::unwrap(ops, "post_ops").entries; }
impl::Attributes& state(const primitive_attr& attr) { return impl::unwrap(attr, "primitive_attr"); }

void append(const post_ops& ops, const PostOp& op) {
  require(ops.len() < impl::kMaxPostOps, "post_ops is full: the limit is {} entries", impl::kMaxPostOps);
  entries(ops).push_back(op);
}

const PostOp& entry(const post_ops& ops, int index, primitive::kind kind) {
  require(ops.kind(index) == kind, "post-op {} is of kind {}, not {}", index, to_string(ops.kind(index)),
          to_string(kind));
  return entries(ops)[index];
}

void set_quantization(const primitive_attr& attr, int flag, int arg, int mask, const memory::dims& groups,
                      memory::data_type type) {
  const char* what = flag == ANYDNN_ARG_ATTR_SCALES ? "scales" : "zero points";
  require(arg > 0 && arg < ANYDNN_ARG_ATTR_SCALES, "{} are set for {}, which is not an argument index", what, arg);
  require(mask >= 0, "the mask of the {} is {}; it must not be negative", what, mask);
  require(impl::bits_of(type) > 0 && impl::is_integer(type) == (flag == ANYDNN_ARG_ATTR_ZERO_POINTS),
          "{} cannot have the type {}: scales are floating point and zero points are integers", what, type);
  require(groups.empty() || (groups.size() == 2 && groups[0] > 0 && groups[1] > 0),
          "the groups of the {} are {}; they must be none, or positive sizes for the last 2 dimensions", what, groups);
  state(attr).quantization[flag | arg] = {mask, type, groups.empty() ? memory::dims{1, 1} : groups};
}

}  // namespace

post_ops::post_ops() : handle(std::make_shared<impl::PostOps>()) {}

void post_ops::append_eltwise(algorithm alg, float alpha, float beta) {
  impl::forward_eltwise(alg, alpha, beta);
  append(*this, {.kind = primitive::kind::eltwise, .alg = alg, .alpha = alpha, .beta = beta});
}

void post_ops::append_sum(float scale, int32_t zero_point, memory::data_type type) {
  require(!std::isnan(scale), "the scale of a sum post-op is NaN");
  append(*this, {.kind = primitive::kind::sum, .alpha = scale, .zero_point = zero_point, .sum_type = type});
}

void post_ops::append_binary(algorithm alg, const memory::desc& src1) { append_binary(alg, src1, {}); }

void post_ops::append_binary(algorithm alg, const memory::desc& src1, const memory::desc& src2) {
  require(impl::family_of(alg) == impl::AlgorithmFamily::binary,
          "alg of a binary post-op is {}; it must be a binary algorithm", alg);
  require(!src1.is_zero(), "src1 of a binary post-op is empty");
  require(src2.is_zero() != (alg == algorithm::binary_select), "binary_select, and only it, needs src2; alg is {}",
          alg);
  append(*this, {.kind = primitive::kind::binary, .alg = alg, .src1 = src1.tensor(), .src2 = src2.tensor()});
}

void post_ops::append_prelu(int mask) {
  require(mask >= 0, "the mask of a prelu post-op is {}; it must not be negative", mask);
  append(*this, {.kind = primitive::kind::prelu, .prelu_mask = mask});
}

int post_ops::len() const { return static_cast<int>(entries(*this).size()); }

primitive::kind post_ops::kind(int index) const {
  require(index >= 0 && index < len(), "post-op index {} is outside a chain of {}", index, len());
  return entries(*this)[index].kind;
}

void post_ops::get_params_eltwise(int index, algorithm& alg, float& alpha, float& beta) const {
  const PostOp& op = entry(*this, index, primitive::kind::eltwise);
  alg = op.alg;
  alpha = op.alpha;
  beta = op.beta;
}

void post_ops::get_params_sum(int index, float& scale) const {
  scale = entry(*this, index, primitive::kind::sum).alpha;
}

void post_ops::get_params_sum(int index, float& scale, memory::data_type& type) const {
  int32_t zero_point = 0;
  get_params_sum(index, scale, zero_point, type);
}

void post_ops::get_params_sum(int index, float& scale, int32_t& zero_point, memory::data_type& type) const {
  const PostOp& op = entry(*this, index, primitive::kind::sum);
  scale = op.alpha;
  zero_point = op.zero_point;
  type = op.sum_type;
}

void post_ops::get_params_binary(int index, algorithm& alg, memory::desc& src1) const {
  const PostOp& op = entry(*this, index, primitive::kind::binary);
  alg = op.alg;
  src1 = memory::desc(op.src1);
}

void post_ops::get_params_prelu(int index, int& mask) const {
  mask = entry(*this, index, primitive::kind::prelu).prelu_mask;
}

primitive_attr::primitive_attr() : handle(std::make_shared<impl::Attributes>()) {
  object()->fpmath = static_cast<fpmath_mode>(impl::process_settings.fpmath_mode.load());
}

void primitive_attr::set_post_ops(const post_ops& ops) { state(*this).post_ops.entries = entries(ops); }

post_ops primitive_attr::get_post_ops() const {
  post_ops ops;
  entries(ops) = state(*this).post_ops.entries;
  return ops;
}

void primitive_attr::set_scales_mask(int arg, int mask) { set_scales(arg, mask, {}); }
void primitive_attr::set_zero_points_mask(int arg, int mask) { set_zero_points(arg, mask, {}); }

void primitive_attr::set_scales(int arg, int mask, const memory::dims& groups, memory::data_type type) {
  set_quantization(*this, ANYDNN_ARG_ATTR_SCALES, arg, mask, groups, type);
}

void primitive_attr::set_zero_points(int arg, int mask, const memory::dims& groups, memory::data_type type) {
  set_quantization(*this, ANYDNN_ARG_ATTR_ZERO_POINTS, arg, mask, groups, type);
}

// Any memory of one value serves as a scalar, so it does not matter whether they are on the host.
void primitive_attr::set_dropout(const memory::desc& mask, memory::data_type seed_type, bool use_offset,
                                 bool /*use_host_scalars*/) {
  require(!mask || mask.get_data_type() == memory::data_type::u8, "the mask of dropout is {}; it must be u8",
          mask.tensor());
  require(seed_type == memory::data_type::s32 || seed_type == memory::data_type::s64,
          "the seed of dropout is {}; it must be s32 or s64", seed_type);
  state(*this).dropout = {mask.tensor(), seed_type, use_offset};
}

void primitive_attr::get_dropout(memory::desc& mask) const {
  mask = memory::desc(state(*this).dropout.value_or(impl::Dropout()).mask);
}

void primitive_attr::set_rnn_lengths(bool value) { state(*this).has_rnn_lengths = value; }
bool primitive_attr::get_rnn_lengths() const { return state(*this).has_rnn_lengths; }
void primitive_attr::set_constant_weights(bool value) { state(*this).constant_weights = value; }
bool primitive_attr::get_constant_weights() const { return state(*this).constant_weights; }

void primitive_attr::set_fpmath_mode(fpmath_mode mode, bool apply_to_int) {
  state(*this).fpmath = mode;
  state(*this).fpmath_on_integers = apply_to_int;
}

void primitive_attr::get_fpmath_mode(fpmath_mode& mode, bool& apply_to_int) const {
  mode = state(*this).fpmath;
  apply_to_int = state(*this).fpmath_on_integers;
}

fpmath_mode primitive_attr::get_fpmath_mode() const { return state(*this).fpmath; }
void primitive_attr::set_accumulation_mode(accumulation_mode mode) { state(*this).accumulation = mode; }
accumulation_mode primitive_attr::get_accumulation_mode() const { return state(*this).accumulation; }
void primitive_attr::set_deterministic(bool value) { state(*this).deterministic = value; }
bool primitive_attr::get_deterministic() const { return state(*this).deterministic; }

void primitive_attr::set_split_k(split_k_kind kind, int count) {
  require(kind >= split_k_kind::any && kind <= split_k_kind::parallel,
          "the kind of split-K is not one of split_k_kind");
  require(count >= 0 && count <= impl::SplitK::kMostSlices, "the count of split-K is {}; it must be from 0 to {}",
          count, impl::SplitK::kMostSlices);
  state(*this).split = {kind, count};
}

void primitive_attr::get_split_k(split_k_kind& kind, int& count) const {
  kind = state(*this).split.kind;
  count = state(*this).split.count;
}

void primitive_attr::set_scratchpad_mode(scratchpad_mode mode) { state(*this).scratchpad = mode; }
scratchpad_mode primitive_attr::get_scratchpad_mode() const { return state(*this).scratchpad; }
void primitive_attr::set_scratchpad_limit(size_t bytes) { state(*this).scratchpad_limit = bytes; }
size_t primitive_attr::get_scratchpad_limit() const { return state(*this).scratchpad_limit; }
void primitive_attr::set_tuning(bool value) { state(*this).tuning = value; }
bool primitive_attr::get_tuning() const { return state(*this).tuning.value_or(false); }

}  // namespace anydnn
