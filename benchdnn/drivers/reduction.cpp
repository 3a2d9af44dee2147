// --reduction, and --prelu, whose gradient of the weights is one
#include <algorithm>

#include "check/estimate.hpp"
#include "peers/onednn.hpp"
#include "run/workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using anydnn::memory;

algorithm parse_reduction(const std::string& text) {
#define LIST_ALGORITHM(name) algorithm::name,
  const std::vector<algorithm> all{ANYDNN_REDUCTION_ALGORITHMS(LIST_ALGORITHM)};
  Words names;
  for (const algorithm alg : all)
    names.push_back(std::string(to_string(alg)).substr(std::string_view("reduction_").size()));
  return all[parse_choice(text, names)];
}

// Calls visit(element of `whole`, element of `part` that it broadcasts from), in order.
template <class Visit>
void for_each_pair(const Dims& whole, const Dims& part, Visit visit) {
  Dims at(whole.size());
  for (int64_t i = 0, count = product(whole); i < count; ++i) {
    visit(i, number_of(part, at));
    for (int64_t d = std::ssize(whole) - 1; d >= 0; --d) {
      at[d] = (at[d] + 1) % whole[d];
      if (at[d] != 0) break;
    }
  }
}

class Reduction final : public Workload {
 public:
  explicit Reduction(const Case& problem)
      : problem_(problem),
        alg_(parse_reduction(problem["alg"])),
        power_(parse_real(problem["p"])),
        eps_(parse_real(problem["eps"])) {
    const std::vector<Dims> shapes = parse_shapes(problem, "SRC:DST");
    inputs = {{ANYDNN_ARG_SRC, shapes[0], parse_type(problem["sdt"])}};
    dst = {ANYDNN_ARG_DST, shapes[1], parse_type(problem["ddt"])};
    if (alg_ == algorithm::reduction_mul) inputs[0].choices = {1, 1, inputs[0].type == DataType::u8 ? 1.F : -1.F};
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    return anydnn::reduction::primitive_desc(engine, alg_, make_desc(inputs[0].dims, inputs[0].type, problem_["stag"]),
                                             make_desc(dst.dims, dst.type, problem_["dtag"]), power_, eps_, attr);
  }

  // A long product would overflow, so each has only a few factors whose size is not 1.
  void complete_inputs(Tensors& tensors) const override {
    if (alg_ != algorithm::reduction_mul) return;
    const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
    const int64_t spacing = src.size() / std::max<int64_t>(product(dst.dims), 1) / 4 + 1;
    std::vector<int64_t> seen(product(dst.dims));
    for_each_pair(src.dims(), dst.dims,
                  [&](int64_t i, int64_t result) { src[i] *= (++seen[result] + result) % spacing == 0 ? 2 : 1; });
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
    const algorithm exact = alg_ == algorithm::reduction_max   ? algorithm::binary_max
                            : alg_ == algorithm::reduction_min ? algorithm::binary_min
                            : alg_ == algorithm::reduction_mul ? algorithm::binary_mul
                                                               : algorithm::undef;
    std::vector<Interval> results(product(dst.dims), exact == algorithm::binary_mul   ? 1
                                                     : exact == algorithm::binary_max ? -HUGE_VAL
                                                                                      : HUGE_VAL);
    std::vector<Sum> sums(results.size());
    const bool is_norm =
        exact == algorithm::undef && alg_ != algorithm::reduction_sum && alg_ != algorithm::reduction_mean;
    for_each_pair(src.dims(), dst.dims, [&](int64_t i, int64_t result) {
      if (exact != algorithm::undef) {
        results[result] = binary(exact, results[result], src[i]);
      } else {
        const double term = is_norm ? std::pow(std::fabs(double{src[i]}), power_) : src[i];
        sums[result].add({term, is_norm ? 3e-6 * term : 0});
      }
    });
    for (size_t i = 0; i < sums.size() && exact == algorithm::undef; ++i) {
      results[i] = (alg_ == algorithm::reduction_mean ? sums[i].mean() : sums[i].total()).interval();
      if (is_norm) results[i] = norm_of(results[i]);
    }
    return results_of(std::move(results));
  }

  Peer make_peer(const PeerRequest& request) const override { return make_onednn_twin(*this, request); }

 private:
  Interval norm_of(Interval sum) const {
    const bool adds = alg_ == algorithm::reduction_norm_lp_sum || alg_ == algorithm::reduction_norm_lp_power_p_sum;
    const bool has_root = alg_ == algorithm::reduction_norm_lp_sum || alg_ == algorithm::reduction_norm_lp_max;
    const Interval bounded = binary(adds ? algorithm::binary_add : algorithm::binary_max, sum, eps_);
    return has_root ? eltwise(algorithm::eltwise_pow, bounded, 1, 1. / power_) : bounded;
  }

  Case problem_;
  algorithm alg_;
  float power_, eps_;
};

class Prelu final : public Workload {
 public:
  explicit Prelu(const Case& problem) : problem_(problem), direction_(parse_direction(problem["dir"])) {
    const std::vector<Dims> shapes = parse_shapes(problem, "SRC:WEIGHTS");
    inputs = {
        {ANYDNN_ARG_SRC, shapes[0], parse_type(field_of(problem, "sdt", 0, 2))},
        {.arg = ANYDNN_ARG_WEIGHTS, .dims = shapes[1], .type = parse_type(field_of(problem, "sdt", 1, 2)), .range = 2}};
    dst = {ANYDNN_ARG_DST, shapes[0], inputs[0].type};
    if (direction_.is_forward()) return;
    inputs.push_back({ANYDNN_ARG_DIFF_DST, dst.dims, dst.type});
    more_outputs = {{ANYDNN_ARG_DIFF_WEIGHTS, shapes[1], inputs[1].type}};
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const memory::desc data = make_desc(dst.dims, dst.type, field_of(problem_, "stag", 0, 2));
    const memory::desc weights = make_desc(inputs[1].dims, inputs[1].type, field_of(problem_, "stag", 1, 2));
    if (direction_.is_forward())
      return anydnn::prelu_forward::primitive_desc(engine, direction_.prop, data, weights, data, attr);
    return anydnn::prelu_backward::primitive_desc(engine, data, weights, data, weights, data, {}, attr);
  }

  int library_arg(int arg) const override {
    return arg == ANYDNN_ARG_DST && !direction_.is_forward() ? ANYDNN_ARG_DIFF_SRC : arg;
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, &tensors](int64_t i) {
      const float x = tensors.at(ANYDNN_ARG_SRC)[i];
      const float slope = tensors.at(ANYDNN_ARG_WEIGHTS).broadcast(dst.dims, i);
      if (direction_.is_forward()) return eltwise(algorithm::eltwise_relu, x, slope, 0);
      return binary(algorithm::binary_mul, tensors.at(ANYDNN_ARG_DIFF_DST)[i], x > 0 ? 1 : slope);
    };
  }

  Results reference_of(int /*arg*/, const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
    const HostTensor& diff_dst = tensors.at(ANYDNN_ARG_DIFF_DST);
    std::vector<Sum> sums(product(inputs[1].dims));
    for_each_pair(dst.dims, inputs[1].dims,
                  [&](int64_t i, int64_t weight) { sums[weight].add({std::min<double>(src[i], 0) * diff_dst[i]}); });
    return [sums](int64_t i) { return sums[i].total().interval(); };
  }

  Peer make_peer(const PeerRequest& request) const override { return make_onednn_twin(*this, request); }

 private:
  Case problem_;
  Direction direction_;
};

}  // namespace

Driver reduction_driver() {
  return {"reduction",
          {types_option("sdt"),
           types_option("ddt"),
           tags_option("stag", "abx"),
           tags_option("dtag", "any"),
           {"alg", "sum", parse_reduction},
           real_option("p", "1"),
           real_option("eps", "0")},
          make_workload<Reduction>};
}

Driver prelu_driver() {
  return {
      "prelu", {direction_option("FWD_D"), types_option("sdt"), tags_option("stag", "abx:any")}, make_workload<Prelu>};
}

}  // namespace bench
