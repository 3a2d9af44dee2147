// --softmax
#include <algorithm>
#include <cmath>

#include "check/parallel.hpp"
#include "run/workload.hpp"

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
        direction_(parse_direction(problem["dir"])),
        alg_(parse_alg(problem["alg"])),
        axis_(parse_integer(problem["axis"])) {
    dst.dims = parse_shape(problem);
    dst.type = parse_type(problem["ddt"]);
    if (axis_ >= std::ssize(dst.dims)) raise<Unsupported>("the shape has no axis {}", axis_);
    inputs = {{.arg = ANYDNN_ARG_SRC, .dims = dst.dims, .type = parse_type(problem["sdt"]), .scale = 3}};
    in_place = parse_bool(problem["inplace"]);
    if (direction_.is_forward()) return;
    // The first input is then the result of the forward pass.
    std::swap(inputs[0].type, dst.type);
    inputs.push_back({ANYDNN_ARG_DIFF_DST, dst.dims, inputs[0].type});
    places = {{ANYDNN_ARG_DST, ANYDNN_ARG_DIFF_DST}};
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const anydnn::memory::desc from = make_desc(dst.dims, parse_type(problem_["sdt"]), problem_["stag"]);
    const anydnn::memory::desc to = make_desc(dst.dims, parse_type(problem_["ddt"]), problem_["dtag"]);
    const auto axis = static_cast<int>(axis_);
    if (direction_.is_forward())
      return anydnn::softmax_forward::primitive_desc(engine, direction_.prop, alg_, from, to, axis, attr);
    const anydnn::softmax_forward::primitive_desc hint(engine, anydnn::prop_kind::forward_training, alg_, from, to,
                                                       axis);
    return anydnn::softmax_backward::primitive_desc(engine, alg_, from, to, to, axis, hint, attr);
  }

  int library_arg(int arg) const override {
    if (direction_.is_forward()) return arg;
    return arg == ANYDNN_ARG_SRC ? ANYDNN_ARG_DST : arg == ANYDNN_ARG_DST ? ANYDNN_ARG_DIFF_SRC : arg;
  }

  void complete_inputs(Tensors& tensors) const override {
    if (direction_.is_forward()) return;
    const Results results = forward(tensors);
    const HostTensor saved(dst.dims);
    parallel_each(saved.size(),
                  [&](int64_t i) { saved[i] = static_cast<float>(round_to(inputs[0].type, results(i).high)); });
    tensors[ANYDNN_ARG_SRC] = saved;
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return direction_.is_forward() ? forward(tensors) : backward(tensors);
  }

 private:
  int64_t inner_size() const { return product(Dims(dst.dims.begin() + axis_ + 1, dst.dims.end())); }

  Results backward(const Tensors& tensors) const {
    const HostTensor& y = tensors.at(ANYDNN_ARG_SRC);
    const HostTensor& diff_dst = tensors.at(ANYDNN_ARG_DIFF_DST);
    const bool is_logarithm = alg_ == algorithm::softmax_log;
    const int64_t length = dst.dims[axis_];
    const int64_t inner = inner_size();
    const auto row_of = [=](int64_t i) { return i / (inner * length) * inner + i % inner; };
    std::vector<double> sums(y.size() / std::max<int64_t>(length, 1));
    std::vector<double> squares(sums.size());
    for (int64_t i = 0; i < y.size(); ++i) {
      const double term = is_logarithm ? diff_dst[i] : double{diff_dst[i]} * y[i];
      sums[row_of(i)] += term;
      squares[row_of(i)] += term * term;
    }
    return [=](int64_t i) {
      const double sum = sums[row_of(i)];
      const double own = is_logarithm ? diff_dst[i] : double{diff_dst[i]} * y[i];
      const double share = is_logarithm ? std::exp(y[i]) : y[i];
      const double sum_error =
          0x1p-23 * (16 + std::sqrt(length)) * (std::fabs(sum) + 4 * std::sqrt(squares[row_of(i)]));
      return Interval(own - share * sum).widened(0x1p-22 * std::fabs(own) + share * sum_error + 1e-30);
    };
  }

  Results forward(const Tensors& tensors) const {
    const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
    const int64_t length = dst.dims[axis_];
    const int64_t inner = inner_size();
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

  Case problem_;
  Direction direction_;
  algorithm alg_;
  int64_t axis_;
};

}  // namespace

Driver softmax_driver() {
  return {"softmax",
          {direction_option("FWD_D"),
           types_option("sdt"),
           types_option("ddt"),
           tags_option("stag", "abx"),
           tags_option("dtag", "any"),
           {"alg", "softmax", parse_alg},
           integer_option("axis", "1"),
           flag_option("inplace"),
           integer_option("mb", "0")},
          make_workload<Softmax>};
}

}  // namespace bench
