#include "run/attributes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "check/parallel.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using Kind = anydnn::primitive::kind;

constexpr const char* kNoFusedDepthwise = "a fused depthwise convolution is not supported";

using Family = std::vector<algorithm>;

#define LIST_ALGORITHM(name) algorithm::name,
Family eltwise_family() {
  return {ANYDNN_ELTWISE_ALGORITHMS(LIST_ALGORITHM) ANYDNN_USE_DST_ALGORITHMS(LIST_ALGORITHM)};
}
Family binary_family() { return {ANYDNN_BINARY_ALGORITHMS(LIST_ALGORITHM) algorithm::binary_select}; }

// The names without their family's prefix, and with "_dst" for "_use_dst_for_bwd".
Words short_names(const Family& family) {
  Words names;
  for (const algorithm alg : family) {
    const std::string name = to_string(alg);
    const size_t suffix = name.find("_use_dst_for_bwd");
    names.push_back((suffix == std::string::npos ? name : name.substr(0, suffix) + "_dst").substr(name.find('_') + 1));
  }
  return names;
}

algorithm parse_algorithm(const std::string& text, const Family& family) {
  for (const algorithm alg : family) {
    if (lower(text) == to_string(alg)) return alg;
  }
  return family[parse_choice(text, short_names(family))];
}

int parse_mask(const std::string& policy) {
  constexpr int kAll = (1 << ANYDNN_MAX_NDIMS) - 1;
  if (!policy.empty() && policy.find_first_not_of("0123456789") == std::string::npos) {
    return static_cast<int>(parse_integer(policy) & kAll);
  }
  if (lower(policy) == "mx" || lower(policy) == "dynamic_fp")
    raise<Unsupported>("scales that the primitive computes are not supported");
  constexpr std::array kMasks{0, 0, 2, 3, 1, 2, 3, 4, 8, kAll};
  return kMasks.at(parse_choice(policy, {"common", "host_scalar", "per_oc", "per_ocic", "per_dim_0", "per_dim_1",
                                         "per_dim_01", "per_dim_2", "per_dim_3", "per_tensor"}));
}

std::vector<PostOp> parse_post_ops(const std::string& text) {
  std::vector<PostOp> ops;
  for (const std::string& entry : text.empty() ? Words() : split(text, '+')) ops.push_back(parse_post_op(entry));
  return ops;
}

std::vector<Quantization> parse_quantization(const std::string& text, int flag) {
  constexpr std::array kArgs{ANYDNN_ARG_SRC,     ANYDNN_ARG_SRC,       ANYDNN_ARG_SRC_1,
                             ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_WEIGHTS_1, ANYDNN_ARG_DST};
  std::vector<Quantization> list;
  for (const std::string& entry : text.empty() ? Words() : split(text, '+')) {
    const Words fields = split(entry, ':');
    if (fields.size() < 2) raise("'{}' is not ARG:POLICY[:VALUE][:TYPE[:GROUPS]]", entry);
    if (fields[0].starts_with("attr_post_op_dw")) raise<Unsupported>("{}", kNoFusedDepthwise);
    const int64_t source = fields[0].starts_with("msrc") ? parse_integer(fields[0].substr(4)) : 0;
    if (source < 0 || source >= ANYDNN_ARG_MULTIPLE_SRC) raise("'{}' is not from msrc0 to msrc1023", fields[0]);
    const int arg = fields[0].starts_with("msrc")
                        ? ANYDNN_ARG_MULTIPLE_SRC + static_cast<int>(source)
                        : kArgs.at(parse_choice(fields[0], {"src", "src0", "src1", "wei", "wei1", "dst"}));
    Quantization q{flag | arg, parse_mask(fields[1]), lower(fields[1])};
    size_t next = 2;
    if (q.mask == 0 && fields.size() < 3) raise("'{}' needs a value, as in {}:2", entry, entry);
    if (q.mask == 0) q.value = parse_real(fields[next++]);
    q.type = next < fields.size()             ? parse_type(fields[next++])
             : flag == ANYDNN_ARG_ATTR_SCALES ? DataType::f32
                                              : DataType::s32;
    if (next < fields.size()) q.groups = parse_dims(fields[next++]);
    if (next < fields.size()) raise("'{}' has more than {} fields", entry, next);
    list.push_back(q);
  }
  return list;
}

// The mode, and whether it applies to integers.
std::pair<anydnn::fpmath_mode, bool> parse_fpmath(const std::string& text) {
  const Words fields = split(text, ':');
  if (fields.size() > 2) raise("'{}' is not MODE or MODE:true", text);
  return {static_cast<anydnn::fpmath_mode>(parse_choice(fields[0], {"strict", "bf16", "f16", "tf32", "any"})),
          fields.size() == 2 && parse_bool(fields[1])};
}

int mask_of(const Quantization& q, size_t rank, int weights_oc_mask) {
  const bool is_weights = q.arg % ANYDNN_ARG_ATTR_SCALES == ANYDNN_ARG_WEIGHTS;
  int mask = q.mask;
  if (weights_oc_mask == kLastAxis) {
    if (q.policy == "per_oc" || q.policy == "per_dim_1") mask = 1 << (rank - 1);
    if (q.policy == "per_ocic") mask = 3 << (rank - 2);
  } else if (is_weights && q.policy == "per_oc") {
    mask = weights_oc_mask;
  }
  return mask & ((1 << rank) - 1);
}

anydnn::scratchpad_mode parse_scratchpad(const std::string& text) {
  return static_cast<anydnn::scratchpad_mode>(parse_choice(text, {"library", "user"}));
}

anydnn::accumulation_mode parse_accumulation(const std::string& text) {
  return static_cast<anydnn::accumulation_mode>(parse_choice(text, {"strict", "relaxed", "any", "s32", "f32", "f16"}));
}

std::pair<anydnn::split_k_kind, int> parse_split(const std::string& text) {
  const Words fields = split(text, ':');
  if (fields.size() > 2) raise("'{}' is not KIND or KIND:COUNT", text);
  return {
      static_cast<anydnn::split_k_kind>(parse_choice(fields[0], {"any", "serial", "parallel"})),
      fields.size() == 2 ? static_cast<int>(std::clamp<int64_t>(parse_integer(fields[1]), INT32_MIN, INT32_MAX)) : 0};
}

float lookup(const Tensors& tensors, int arg, const Dims& dims, int64_t i, float otherwise) {
  const auto found = tensors.find(arg);
  return found == tensors.end() ? otherwise : found->second.broadcast(dims, i);
}

// The old dst's bytes read as `type`.
double reinterpreted(double value, DataType stored, DataType type) {
  std::array<std::byte, 8> bytes{};
  encode(stored, value, bytes.data());
  return decode(type == DataType::undef ? stored : type, bytes.data());
}

}  // namespace

PostOp parse_post_op(const std::string& entry) {
  const Words fields = split(entry, ':');
  const auto field = [&](size_t i, const char* otherwise) { return i < fields.size() ? fields[i] : otherwise; };
  const auto at_most = [&](size_t count) {
    if (fields.size() > count) raise("'{}' has more than {} fields", entry, count);
  };
  std::string name = lower(fields[0]);
  if (name.starts_with("binary_")) name.erase(0, 7);
  const Words binaries = short_names(binary_family());
  if (name == "dw" || name.starts_with("dw_")) raise<Unsupported>("{}", kNoFusedDepthwise);
  if (name == "sum") {
    at_most(4);
    return {.kind = Kind::sum,
            .alpha = parse_real(field(1, "1")),
            .beta = static_cast<float>(std::clamp<int64_t>(parse_integer(field(2, "0")), INT32_MIN, INT32_MAX - 127)),
            .type = parse_type(field(3, "undef"))};
  }
  if (name == "prelu") {
    at_most(2);
    return {.kind = Kind::prelu, .mask = parse_mask(field(1, "common"))};
  }
  if (name == "select" && fields.size() > 1) {  // select:TYPE[.POLICY[.TAG]][:POLICY[.TAG]]
    at_most(3);
    const Words first = split(fields[1], '.');
    const Words second = split(field(2, "per_tensor"), '.');
    if (first.size() > 3 || second.size() > 2) raise("'{}' is not select:TYPE[.POLICY[.TAG]][:POLICY[.TAG]]", entry);
    return {.kind = Kind::binary,
            .alg = algorithm::binary_select,
            .type = parse_type(first[0]),
            .mask = first.size() > 1 ? parse_mask(first[1]) : 0,
            .tag = first.size() > 2 ? first[2] : "any",
            .condition_mask = parse_mask(second[0]),
            .condition_tag = second.size() > 1 ? second[1] : "any"};
  }
  if (std::find(binaries.begin(), binaries.end(), name) != binaries.end()) {
    at_most(4);
    if (fields.size() < 2) raise("'{}' needs a type, as in {}:f32", entry, name);
    return {.kind = Kind::binary,
            .alg = parse_binary(name),
            .type = parse_type(fields[1]),
            .mask = parse_mask(field(2, "common")),
            .tag = field(3, "any")};
  }
  at_most(4);
  parse_real(field(3, "1"));  // a scale, which oneDNN 3 reads and ignores
  return {.alg = parse_eltwise(name), .alpha = parse_real(field(1, "0")), .beta = parse_real(field(2, "0"))};
}

algorithm parse_eltwise(const std::string& text) { return parse_algorithm(text, eltwise_family()); }

algorithm parse_binary(const std::string& text) { return parse_algorithm(text, binary_family()); }

std::vector<Option> attribute_options() {
  return {{"attr-scales", "", [](auto& text) { parse_quantization(text, ANYDNN_ARG_ATTR_SCALES); }},
          {"attr-zero-points", "", [](auto& text) { parse_quantization(text, ANYDNN_ARG_ATTR_ZERO_POINTS); }},
          {"attr-post-ops", "", parse_post_ops},
          {"attr-scratchpad", "user", parse_scratchpad},  // the user's can be poisoned and guarded
          {"attr-scratchpad-limit", "-1", parse_integer},
          {"attr-fpmath", "strict", parse_fpmath},
          {"attr-acc-mode", "strict", parse_accumulation},
          {"attr-split-k", "any", parse_split},
          flag_option("attr-deterministic"),
          lacking_option("attr-rounding-mode", "stochastic rounding"),
          {"attr-dropout", "", [](auto& text) { static_cast<void>(Dropout(text.empty() ? "0" : text)); }},
          flag_option("attr-constant-weights"),
          lacking_option("attr-precomputed-reductions", "a precomputed reduction")};
}

Attributes::Attributes(const Case& problem, const std::vector<Input>& inputs, const Input& dst, int weights_oc_mask)
    : dst_(dst), post_ops_(parse_post_ops(problem["attr-post-ops"])) {
  attr_.set_scratchpad_mode(parse_scratchpad(problem["attr-scratchpad"]));
  attr_.set_scratchpad_limit(parse_integer(problem["attr-scratchpad-limit"]));
  const auto [fpmath, applies_to_integers] = parse_fpmath(problem["attr-fpmath"]);
  attr_.set_fpmath_mode(fpmath, applies_to_integers);
  attr_.set_accumulation_mode(parse_accumulation(problem["attr-acc-mode"]));
  attr_.set_deterministic(parse_bool(problem["attr-deterministic"]));
  const auto [split_kind, slices] = parse_split(problem["attr-split-k"]);
  attr_.set_split_k(split_kind, slices);

  attr_.set_constant_weights(parse_bool(problem["attr-constant-weights"]));
  if (!problem["attr-dropout"].empty()) add_dropout(dropout_.emplace(problem["attr-dropout"]));

  anydnn::post_ops chain;
  for (size_t i = 0; i < post_ops_.size(); ++i) add_post_op(post_ops_[i], static_cast<int>(i), chain);
  attr_.set_post_ops(chain);

  for (const int flag : {ANYDNN_ARG_ATTR_SCALES, ANYDNN_ARG_ATTR_ZERO_POINTS}) {
    const bool scales = flag == ANYDNN_ARG_ATTR_SCALES;
    for (const Quantization& q : parse_quantization(problem[scales ? "attr-scales" : "attr-zero-points"], flag)) {
      const int arg = q.arg ^ flag;
      const auto owner =
          std::find_if(inputs.begin(), inputs.end(), [&](const Input& input) { return input.arg == arg; });
      const Dims& whole = owner == inputs.end() ? dst.dims : owner->dims;
      const int mask = mask_of(q, whole.size(), weights_oc_mask);
      scales ? attr_.set_scales(arg, mask, q.groups, q.type) : attr_.set_zero_points(arg, mask, q.groups, q.type);
      Input input{q.arg, masked(whole, mask), q.type};
      for (size_t i = 0; i < q.groups.size() && whole.size() >= 2; ++i) {
        int64_t& size = input.dims[whole.size() - 2 + i];
        if (size > 1) size /= q.groups[i];
      }
      input.choices = scales ? std::vector{0.0625F, 0.125F, 0.25F} : std::vector{-2.F, -1.F, 0.F, 1.F, 2.F};
      if (q.type == DataType::u4 || q.type == DataType::u8) input.choices = {0, 1, 3, 8};
      if (q.mask == 0) input.choices = {q.value};
      input.own_desc = make_desc({product(input.dims)}, q.type, "a");
      inputs_.push_back(input);
    }
  }
}

void Attributes::add_dropout(const Dropout& dropout) {
  const DataType seed_type = std::abs(dropout.seed) < 0x1p31 ? DataType::s32 : DataType::s64;
  attr_.set_dropout(dropout.tag == "undef" ? anydnn::memory::desc() : make_desc(dst_.dims, DataType::u8, dropout.tag),
                    seed_type, dropout.offset != 0);
  inputs_.push_back({.arg = ANYDNN_ARG_ATTR_DROPOUT_PROBABILITY, .dims = {1}, .choices = {dropout.probability}});
  inputs_.push_back({.arg = ANYDNN_ARG_ATTR_DROPOUT_SEED, .dims = {1}, .type = seed_type, .choices = {dropout.seed}});
  if (dropout.offset != 0)
    inputs_.push_back(
        {.arg = ANYDNN_ARG_ATTR_DROPOUT_OFFSET, .dims = {1}, .type = DataType::s64, .choices = {dropout.offset}});
}

void Attributes::add_post_op(const PostOp& op, int index, anydnn::post_ops& chain) {
  const int base = ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(index);
  const Dims dims = masked(dst_.dims, op.mask);
  if (op.kind == Kind::eltwise) {
    chain.append_eltwise(op.alg, op.alpha, op.beta);
  } else if (op.kind == Kind::sum) {
    if (op.type != DataType::undef &&
        anydnn::memory::data_type_size(op.type) != anydnn::memory::data_type_size(dst_.type))
      raise<Unsupported>("a sum cannot read dst as a type of another size");
    chain.append_sum(op.alpha, static_cast<int32_t>(op.beta), op.type);
    if (op.alpha != 0) inputs_.push_back(dst_);  // with a scale of 0, dst stays poisoned
  } else if (op.kind == Kind::prelu) {
    chain.append_prelu(op.mask & ((1 << dims.size()) - 1));
    inputs_.push_back({.arg = base | ANYDNN_ARG_WEIGHTS,
                       .dims = dims,
                       .range = 2,
                       .own_desc = make_desc(dims, DataType::f32, "axb")});
  } else {
    const bool selects = op.alg == algorithm::binary_select;
    const Dims conditions = masked(dst_.dims, op.condition_mask);
    chain.append_binary(op.alg, make_desc(dims, op.type, op.tag),
                        selects ? make_desc(conditions, DataType::s8, op.condition_tag) : anydnn::memory::desc());
    inputs_.push_back({base | ANYDNN_ARG_SRC_1, dims, op.type});
    if (op.alg == algorithm::binary_div) inputs_.back().choices = {-3, -0.5F, 1, 2, 7};
    if (selects)
      inputs_.push_back({.arg = base | ANYDNN_ARG_SRC_2, .dims = conditions, .type = DataType::s8, .choices = {0, 1}});
  }
}

Interval Attributes::finish(Interval x, const Tensors& tensors, int64_t i) const {
  if (dropout_)
    x = tensors.at(ANYDNN_ARG_ATTR_DROPOUT_MASK)[i] == 0
            ? 0
            : binary(algorithm::binary_div, x, 1 - dropout_->probability)
                  .widened(0x1p-21 * std::abs(x.high) / (1 - dropout_->probability));
  for (size_t n = 0; n < post_ops_.size(); ++n) {
    const PostOp& op = post_ops_[n];
    const int base = ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(static_cast<int>(n));
    const auto operand = [&](int arg) { return tensors.at(base | arg).broadcast(dst_.dims, i); };
    if (op.kind == Kind::eltwise) {
      x = eltwise(op.alg, x, op.alpha, op.beta);
    } else if (op.kind == Kind::prelu) {
      x = eltwise(algorithm::eltwise_relu, x, operand(ANYDNN_ARG_WEIGHTS), 0);
    } else if (op.alg == algorithm::binary_select) {
      if (operand(ANYDNN_ARG_SRC_2) == 0) x = operand(ANYDNN_ARG_SRC_1);
    } else if (op.kind == Kind::binary) {
      x = binary(op.alg, x, operand(ANYDNN_ARG_SRC_1));
    } else if (op.alpha != 0) {
      const auto old = static_cast<float>(reinterpreted(tensors.at(ANYDNN_ARG_DST)[i], dst_.type, op.type) - op.beta);
      x = binary(algorithm::binary_add, x, double{op.alpha} * old);
    }
  }
  const float scale = scale_of(tensors, ANYDNN_ARG_DST, dst_.dims, i);
  const float zero_point = zero_point_of(tensors, ANYDNN_ARG_DST, dst_.dims, i);
  if (scale != 1) x = binary(algorithm::binary_div, x, scale);
  return zero_point == 0 ? x : binary(algorithm::binary_add, x, zero_point);
}

bool apply_scales_along(size_t k_axis, int arg, DataType type, Tensors& tensors) {
  const auto scales = tensors.find(ANYDNN_ARG_ATTR_SCALES | arg);
  if (scales == tensors.end() || scales->second.dims()[k_axis] == 1) return false;
  const HostTensor stored = tensors.at(arg);
  const HostTensor real(stored.dims());
  parallel_each(real.size(), [&](int64_t at) {
    const float centred = stored[at] - zero_point_of(tensors, arg, stored.dims(), at);
    real[at] = static_cast<float>(round_to(type, centred * scale_of(tensors, arg, stored.dims(), at)));
  });
  tensors[arg] = real;
  tensors.erase(scales);
  tensors.erase(ANYDNN_ARG_ATTR_ZERO_POINTS | arg);
  return true;
}

float scale_of(const Tensors& tensors, int arg, const Dims& dims, int64_t i) {
  return lookup(tensors, ANYDNN_ARG_ATTR_SCALES | arg, dims, i, 1);
}

float zero_point_of(const Tensors& tensors, int arg, const Dims& dims, int64_t i) {
  return lookup(tensors, ANYDNN_ARG_ATTR_ZERO_POINTS | arg, dims, i, 0);
}

}  // namespace bench
