// --eltwise
#include "workload.hpp"

namespace bench {
namespace {

class Eltwise final : public Workload {
 public:
  explicit Eltwise(const Case& problem)
      : tag_(problem["tag"]),
        prop_(parse_direction(problem["dir"]).prop),
        alg_(parse_eltwise(problem["alg"])),
        alpha_(parse_real(problem["alpha"])),
        beta_(parse_real(problem["beta"])) {
    dst.dims = parse_shape(problem);
    dst.type = parse_type(problem["dt"]);
    inputs = {{.arg = ANYDNN_ARG_SRC, .dims = dst.dims, .type = dst.type, .scale = 3}};
    in_place = parse_bool(problem["inplace"]);
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const anydnn::memory::desc desc = make_desc(dst.dims, dst.type, tag_);
    return anydnn::eltwise_forward::primitive_desc(engine, prop_, alg_, desc, desc, alpha_, beta_, attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, src = tensors.at(ANYDNN_ARG_SRC)](int64_t i) { return eltwise(alg_, src[i], alpha_, beta_); };
  }

 private:
  std::string tag_;
  anydnn::prop_kind prop_;
  anydnn::algorithm alg_;
  float alpha_;
  float beta_;
};

}  // namespace

Driver eltwise_driver() {
  return {"eltwise",
          {direction_option("FWD_D"),
           types_option("dt"),
           {"tag", "abx"},
           {"alg", "relu", parse_eltwise},
           {"alpha", "0", parse_real},
           {"beta", "0", parse_real},
           flag_option("inplace"),
           integer_option("mb", "0")},
          make_workload<Eltwise>};
}

}  // namespace bench
