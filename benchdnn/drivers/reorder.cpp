// --reorder
#include "run/workload.hpp"

namespace bench {
namespace {

class Reorder final : public Workload {
 public:
  explicit Reorder(const Case& problem) : problem_(problem) {
    dst.dims = parse_shape(problem);
    dst.type = parse_type(problem["ddt"]);
    inputs = {
        {.arg = ANYDNN_ARG_SRC, .dims = dst.dims, .type = parse_type(problem["sdt"]), .range = 300, .scale = 100}};
    const size_t crossing = parse_crossing(problem["cross-engine"]);
    if (crossing > 0) host_arg = crossing == 1 ? ANYDNN_ARG_SRC : ANYDNN_ARG_DST;
    if (open_mask() == 0) return;
    inputs[0].own_desc = desc(0, dst.dims);
    dst.own_desc = desc(1, dst.dims);
  }

  static size_t parse_crossing(const std::string& text) { return parse_choice(text, {"none", "cpu2gpu", "gpu2cpu"}); }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const Dims dims = opened(dst.dims, open_mask());
    return anydnn::reorder::primitive_desc(engine_for(ANYDNN_ARG_SRC, engine), desc(0, dims),
                                           engine_for(ANYDNN_ARG_DST, engine), desc(1, dims), attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, &tensors, src = tensors.at(ANYDNN_ARG_SRC)](int64_t i) {
      const Interval x =
          binary(anydnn::algorithm::binary_sub, src[i], zero_point_of(tensors, ANYDNN_ARG_SRC, dst.dims, i));
      return binary(anydnn::algorithm::binary_mul, x, scale_of(tensors, ANYDNN_ARG_SRC, dst.dims, i));
    };
  }

 private:
  int open_mask() const { return static_cast<int>(parse_integer(problem_["runtime-dim-mask"])); }
  anydnn::memory::desc desc(size_t side, const Dims& dims) const {
    return make_desc(dims, side == 0 ? inputs[0].type : dst.type, problem_[side == 0 ? "stag" : "dtag"],
                     field_of(problem_, "strides", side, 2));
  }

  Case problem_;
};

}  // namespace

Driver reorder_driver() {
  return {"reorder",
          {types_option("sdt"),
           types_option("ddt"),
           tags_option("stag", "abx"),
           tags_option("dtag", "abx"),
           {"strides", ""},
           lacking_option("oflag", "compensation in reordered weights"),
           integer_option("runtime-dim-mask", "0"),
           {"cross-engine", "none", Reorder::parse_crossing}},
          make_workload<Reorder>};
}

}  // namespace bench
