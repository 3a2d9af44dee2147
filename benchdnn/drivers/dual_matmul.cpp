#include <algorithm>
#include <cmath>

#include "drivers/products.hpp"
#include "peers/cublaslt.hpp"

namespace bench {
namespace {

using anydnn::activation;
using anydnn::algorithm;
using anydnn::memory;

activation parse_activation(const std::string& text) {
  if (lower(text) == "none") return {};
  const PostOp op = parse_post_op(text);
  if (op.kind != anydnn::primitive::kind::eltwise) raise("'{}' is not an eltwise algorithm, or none", text);
  return {op.alg, op.alpha, op.beta};
}

// A bit for each branch.
size_t parse_stored(const std::string& text) { return parse_choice(text, {"none", "d0", "d1", "both"}); }

Interval activated(Interval x, const activation& act) {
  return act.alg == algorithm::undef ? x : eltwise(act.alg, x, act.alpha, act.beta);
}

Interval times(Interval x, Interval y) {
  const Interval a = binary(algorithm::binary_mul, x, y.low);
  const Interval b = binary(algorithm::binary_mul, x, y.high);
  const int nans = static_cast<int>(std::isnan(a.low)) + static_cast<int>(std::isnan(a.high)) +
                   static_cast<int>(std::isnan(b.low)) + static_cast<int>(std::isnan(b.high));
  if (nans > 0) return {NAN, nans == 4 ? NAN : 0.};
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

class DualMatmul final : public Product {
 public:
  explicit DualMatmul(const Case& problem) : Product(problem, 3), gate_(parse_activation(problem["gate"])) {
    // The product of two sums must stay inside f16.
    inputs[0].range = inputs[1].range = 2;
    inputs[1].density = std::min(inputs[1].density, 64 / size_k());
    inputs.push_back(inputs[1]);
    inputs[2].arg = ANYDNN_ARG_WEIGHTS_1;
    inputs[2].dims = shapes_.back();
    flops *= 2;
    Dims row = dst.dims;
    row[rank() - 2] = 1;
    for (const int b : {0, 1}) {
      anydnn::dual_branch& branch = branches_[b];
      branch.weights = desc(inputs[1 + b], field_of(problem, "wtag", b, 2), 1 + b, 4);
      branch.alpha = parse_real(field_of(problem, "alpha", b, 2));
      branch.beta = parse_real(field_of(problem, "beta", b, 2));
      branch.act = parse_activation(problem[b == 0 ? "act0" : "act1"]);
      const DataType bias = parse_type(field_of(problem, "bia-dt", b, 2));
      if (bias != DataType::undef) branch.bias = make_desc(row, bias, "abx");
      if (branch.bias && branch.beta != 0) inputs.push_back({ANYDNN_ARG_BIAS_0 + b, row, bias});
      if ((parse_stored(problem["store"]) >> b & 1) == 0) continue;
      more_outputs.push_back({ANYDNN_ARG_BRANCH_0 + b, dst.dims, dst.type});
      branch.dst = desc(dst, problem["dtag"], 3, 4);
    }
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    return anydnn::dual_matmul::primitive_desc(engine, desc(inputs[0], problem_["stag"], 0, 4), branches_[0],
                                               branches_[1], desc(dst, problem_["dtag"], 3, 4), gate_, attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& chosen) const override {
    return [this, first = reference_of(ANYDNN_ARG_BRANCH_0, tensors, chosen),
            second = reference_of(ANYDNN_ARG_BRANCH_1, tensors, chosen)](int64_t i) {
      return times(activated(first(i), gate_), second(i));
    };
  }

  Results reference_of(int arg, const Tensors& given, const anydnn::primitive_desc& chosen) const override {
    const int b = arg - ANYDNN_ARG_BRANCH_0;
    Tensors tensors = given;
    apply_scales_along(rank() - 2, ANYDNN_ARG_WEIGHTS_0 + b, inputs[0].type, tensors);
    const SumError error(tensors.at(ANYDNN_ARG_SRC), tensors.at(ANYDNN_ARG_WEIGHTS_0 + b), size_k(), inputs[0].type,
                         chosen);
    const HostTensor bias = tensors.contains(ANYDNN_ARG_BIAS_0 + b) ? tensors.at(ANYDNN_ARG_BIAS_0 + b) : HostTensor();
    return [=, this, all = sums({tensors, ANYDNN_ARG_SRC}, {tensors, ANYDNN_ARG_WEIGHTS_0 + b})](int64_t i) {
      const anydnn::dual_branch& branch = branches_[b];
      Interval x = error.around(all[i]);
      if (const float scale = scale_of(tensors, ANYDNN_ARG_WEIGHTS_0 + b, dst.dims, i); scale != 1)
        x = binary(algorithm::binary_mul, x, scale);
      if (branch.alpha != 1) x = binary(algorithm::binary_mul, x, branch.alpha);
      if (bias.size() > 0) x = binary(algorithm::binary_add, x, double{branch.beta} * bias.broadcast(dst.dims, i));
      return activated(x, branch.act);
    };
  }

  Peer make_peer(const PeerRequest& request) const override {
    if (request.stream.get_engine().get_backend() != "cuda" || !is_bare(request) || inputs.size() > 3 ||
        shapes_[1] != shapes_.back())
      raise<Unsupported>("the peer is set up on CUDA, for two like weights and a gate alone");
    return make_cublaslt_dual(request, gate_);
  }

  // One matmul with the gate, and another that multiplies by its result.
  Peer make_unfused(const PeerRequest& request) const override {
    if (!is_bare(request) || shapes_[1] != shapes_.back()) return {};
    constexpr int kFirst = ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(0) | ANYDNN_ARG_SRC_1;
    const anydnn::engine engine = request.stream.get_engine();
    const memory::desc result = request.arguments.at(ANYDNN_ARG_DST).get_desc();
    Arguments own = request.arguments;
    for (const int arg : {kFirst, ANYDNN_ARG_DST}) own[arg] = memory(result, engine);
    const std::vector<Arguments> sets = replicate(request.stream, own, request.sets);

    std::array<anydnn::matmul, 2> products;
    std::array<std::vector<Arguments>, 2> arguments{sets, sets};
    for (const int b : {0, 1}) {
      anydnn::post_ops chain;
      b == 0 ? chain.append_eltwise(gate_.alg, gate_.alpha, gate_.beta)
             : chain.append_binary(algorithm::binary_mul, result);
      anydnn::primitive_attr attr;
      attr.set_post_ops(chain);
      attr.set_fpmath_mode(request.attributes.attr().get_fpmath_mode());
      products[b] = anydnn::matmul({engine, own.at(ANYDNN_ARG_SRC).get_desc(),
                                    own.at(ANYDNN_ARG_WEIGHTS_0 + b).get_desc(), branches_[b].bias, result, attr});
      for (Arguments& set : arguments[b]) {
        set[ANYDNN_ARG_WEIGHTS] = set.at(ANYDNN_ARG_WEIGHTS_0 + b);
        if (branches_[b].bias) set[ANYDNN_ARG_BIAS] = set.at(ANYDNN_ARG_BIAS_0 + b);
        if (b == 0) set[ANYDNN_ARG_DST] = set.at(kFirst);
      }
    }
    const Launch launch = [=, stream = request.stream](size_t set) {
      for (const int b : {0, 1}) products[b].execute(stream, arguments[b][set]);
    };
    return {"unfused", make_stopwatch(request.stream, launch, sets.size()), own.at(ANYDNN_ARG_DST)};
  }

 private:
  // Nothing but the gate and the biases.
  bool is_bare(const PeerRequest& request) const {
    const auto is_plain = [](const anydnn::dual_branch& b) {
      return b.alpha == 1 && b.beta == 1 && b.act.alg == algorithm::undef && !b.dst;
    };
    return is_plain(branches_[0]) && is_plain(branches_[1]) && gate_.alg != algorithm::undef &&
           request.attributes.post_ops().empty() && request.attributes.inputs().empty();
  }

  activation gate_;
  std::array<anydnn::dual_branch, 2> branches_;
};

}  // namespace

Driver dual_matmul_driver() {
  std::vector<Option> options = product_options();
  options.insert(options.end(), {types_option("bia-dt", "undef"),
                                 {"alpha", "1"},
                                 {"beta", "1"},
                                 {"act0", "none", parse_activation},
                                 {"act1", "none", parse_activation},
                                 {"gate", "swish:1", parse_activation},
                                 {"store", "none", parse_stored}});
  return {"dual-matmul", options, make_workload<DualMatmul>};
}

}  // namespace bench
