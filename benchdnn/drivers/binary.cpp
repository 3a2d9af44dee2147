// --binary
#include "run/workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;

class Binary final : public Workload {
 public:
  explicit Binary(const Case& problem) : problem_(problem), alg_(parse_binary(problem["alg"])) {
    const Words shapes = split(without_name(problem.descriptor), ':');
    if (shapes.size() != 2) raise("it needs two shapes, as in 2x3:1x3");
    const Dims first = parse_dims(shapes[0]);
    Dims second = parse_dims(shapes[1]);
    if (second.size() > first.size()) raise("the second shape has more dimensions than the first");
    second.resize(first.size(), 1);
    for (size_t d = 0; d < first.size(); ++d) dst.dims.push_back(first[d] == 1 ? second[d] : first[d]);
    dst.type = parse_type(problem["ddt"]);
    inputs = {{ANYDNN_ARG_SRC_0, first, parse_type(field_of(problem, "sdt", 0, 2))},
              {ANYDNN_ARG_SRC_1, second, parse_type(field_of(problem, "sdt", 1, 2))}};
    if (alg_ == algorithm::binary_select)
      inputs.push_back({.arg = ANYDNN_ARG_SRC_2, .dims = dst.dims, .type = DataType::s8, .choices = {0, 1}});
    in_place = parse_bool(problem["inplace"]);
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const auto desc = [&](const Input& tensor, const std::string& tag, size_t i) {
      return make_desc(tensor.dims, tensor.type, tag, field_of(problem_, "strides", i, 3));
    };
    return anydnn::binary::primitive_desc(
        engine, alg_, desc(inputs[0], field_of(problem_, "stag", 0, 2), 0),
        desc(inputs[1], field_of(problem_, "stag", 1, 2), 1),
        inputs.size() > 2 ? make_desc(dst.dims, DataType::s8, "any") : anydnn::memory::desc(),
        desc(dst, problem_["dtag"], 2), attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, &tensors](int64_t i) {
      const auto value = [&](int arg) { return tensors.at(arg).broadcast(dst.dims, i); };
      const Interval x =
          binary(algorithm::binary_mul, value(ANYDNN_ARG_SRC_0), scale_of(tensors, ANYDNN_ARG_SRC_0, dst.dims, i));
      const Interval y =
          binary(algorithm::binary_mul, value(ANYDNN_ARG_SRC_1), scale_of(tensors, ANYDNN_ARG_SRC_1, dst.dims, i));
      if (alg_ == algorithm::binary_select) return value(ANYDNN_ARG_SRC_2) != 0 ? x : y;
      const Interval one = binary(alg_, x, y.low);
      const Interval other = binary(alg_, x, y.high);
      return Interval(std::min(one.low, other.low), std::max(one.high, other.high));
    };
  }

 private:
  Case problem_;
  algorithm alg_;
};

}  // namespace

Driver binary_driver() {
  return {"binary",
          {types_option("sdt"),
           types_option("ddt"),
           tags_option("stag", "abx:any"),
           tags_option("dtag", "any"),
           {"strides", ""},
           {"alg", "add", parse_binary},
           flag_option("inplace")},
          make_workload<Binary>};
}

}  // namespace bench
