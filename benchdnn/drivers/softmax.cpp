// --softmax
#include <algorithm>
#include <cmath>

#include "parallel.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;

algorithm parse_alg(const std::string& text) {
  return parse_choice(text, {"softmax", "logsoftmax", "softmax_accurate", "softmax_log"}) % 2 == 0
             ? algorithm::softmax_accurate
             : algorithm::softmax_log;
}

class Softmax final : public Workload {
 public:
  explicit Softmax(const Case& problem)
      : problem_(problem),
        prop_(parse_direction(problem["dir"]).prop),
        alg_(parse_alg(problem["alg"])),
        axis_(parse_integer(problem["axis"])) {
    dst.dims = parse_shape(problem);
    dst.type = parse_type(problem["ddt"]);
    if (axis_ >= std::ssize(dst.dims)) raise<Unsupported>("the shape has no axis {}", axis_);
    inputs = {{.arg = ANYDNN_ARG_SRC, .dims = dst.dims, .type = parse_type(problem["sdt"]), .scale = 3}};
    in_place = parse_bool(problem["inplace"]);
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    return anydnn::softmax_forward::primitive_desc(
        engine, prop_, alg_, make_desc(dst.dims, inputs[0].type, problem_["stag"]),
        make_desc(dst.dims, dst.type, problem_["dtag"]), static_cast<int>(axis_), attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
    const int64_t length = dst.dims[axis_];
    const int64_t inner = product(Dims(dst.dims.begin() + axis_ + 1, dst.dims.end()));
    struct Row {
      double peak = -HUGE_VAL;
      double sum = 0;
    };
    std::vector<Row> rows(src.size() / std::max<int64_t>(length, 1));
    parallel_each(std::ssize(rows), [&](int64_t r) {
      const int64_t first = r / inner * inner * length + r % inner;
      for (int64_t j = 0; j < length; ++j) rows[r].peak = std::max<double>(rows[r].peak, src[first + j * inner]);
      for (int64_t j = 0; j < length; ++j) rows[r].sum += std::exp(src[first + j * inner] - rows[r].peak);
    });
    return [=, this, &tensors](int64_t i) {
      const Row& row = rows[i / (inner * length) * inner + i % inner];
      const double logarithm = src[i] - row.peak - std::log(row.sum);
      // The error of the logarithm, which is also the relative error of its exponential.
      const double error = 0x1p-23 * (16 + std::sqrt(static_cast<double>(length)) + 2 * std::fabs(logarithm));
      const double value = std::exp(logarithm);
      const Interval x = alg_ == algorithm::softmax_log
                             ? Interval(logarithm).widened(error)
                             : Interval(value).widened((value > 0 ? value * error : 0) + 1e-37);
      return binary(algorithm::binary_mul, x, scale_of(tensors, ANYDNN_ARG_SRC, dst.dims, i));
    };
  }

 private:
  Case problem_;
  anydnn::prop_kind prop_;
  algorithm alg_;
  int64_t axis_;
};

}  // namespace

Driver softmax_driver() {
  return {"softmax",
          {direction_option("FWD_D"),
           types_option("sdt"),
           types_option("ddt"),
           {"stag", "abx"},
           {"dtag", "any"},
           {"alg", "softmax", parse_alg},
           integer_option("axis", "1"),
           flag_option("inplace"),
           integer_option("mb", "0")},
          make_workload<Softmax>};
}

}  // namespace bench
