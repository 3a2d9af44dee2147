// --reorder
#include "workload.hpp"

namespace bench {
namespace {

class Reorder final : public Workload {
 public:
  explicit Reorder(const Case& problem) : problem_(problem) {
    if (!problem["oflag"].empty()) raise<Unsupported>("compensation in reordered weights is not supported");
    if (parse_integer(problem["runtime-dim-mask"]) != 0) raise<Unsupported>("run-time dimensions are not supported");
    dst.dims = parse_shape(problem);
    dst.type = parse_type(problem["ddt"]);
    inputs = {
        {.arg = ANYDNN_ARG_SRC, .dims = dst.dims, .type = parse_type(problem["sdt"]), .range = 300, .scale = 100}};
    const size_t crossing = parse_crossing(problem["cross-engine"]);
    if (crossing > 0) host_arg = crossing == 1 ? ANYDNN_ARG_SRC : ANYDNN_ARG_DST;
  }

  static size_t parse_crossing(const std::string& text) { return parse_choice(text, {"none", "cpu2gpu", "gpu2cpu"}); }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    return anydnn::reorder::primitive_desc(
        engine_for(ANYDNN_ARG_SRC, engine),
        make_desc(dst.dims, inputs[0].type, problem_["stag"], field_of(problem_, "strides", 0, 2)),
        engine_for(ANYDNN_ARG_DST, engine),
        make_desc(dst.dims, dst.type, problem_["dtag"], field_of(problem_, "strides", 1, 2)), attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, &tensors, src = tensors.at(ANYDNN_ARG_SRC)](int64_t i) {
      const Interval x =
          binary(anydnn::algorithm::binary_sub, src[i], zero_point_of(tensors, ANYDNN_ARG_SRC, dst.dims, i));
      return binary(anydnn::algorithm::binary_mul, x, scale_of(tensors, ANYDNN_ARG_SRC, dst.dims, i));
    };
  }

 private:
  Case problem_;
};

}  // namespace

Driver reorder_driver() {
  return {"reorder",
          {types_option("sdt"),
           types_option("ddt"),
           {"stag", "abx"},
           {"dtag", "abx"},
           {"strides", ""},
           {"oflag", ""},
           integer_option("runtime-dim-mask", "0"),
           {"cross-engine", "none", Reorder::parse_crossing}},
          make_workload<Reorder>};
}

}  // namespace bench
