#include <cmath>
#include <cstring>

#include "drivers/products.hpp"
#include "peers/cublaslt.hpp"

namespace bench {
namespace {

using anydnn::complex_op;
using anydnn::complex_scalar;

constexpr int kImaginary = ANYDNN_ARG_IMAGINARY;

complex_op parse_op(const std::string& text) {
  return static_cast<complex_op>(parse_choice(text, {"n", "t", "c", "h"}));
}
bool transposes(complex_op op) { return op == complex_op::transpose || op == complex_op::conjugate_transpose; }
double sign_of(complex_op op) { return op >= complex_op::conjugate ? -1 : 1; }
bool parse_on_device(const std::string& text) { return parse_choice(text, {"value", "device"}) == 1; }
bool parse_toward_zero(const std::string& text) { return parse_choice(text, {"nearest", "zero"}) == 1; }

complex_scalar parse_scalar(const std::string& text) {
  const Words parts = split(text, ':');
  if (parts.size() > 2) raise("'{}' is not REAL or REAL:IMAGINARY", text);
  return {parse_real(parts[0]), parts.size() == 2 ? parse_real(parts[1]) : 0};
}

// To a 16-bit type, whose bits count up from zero.
double truncated(DataType type, double value) {
  const double nearest = round_to(type, value);
  if (!(std::fabs(nearest) > std::fabs(value))) return nearest;
  uint16_t bits = 0;
  encode(type, nearest, reinterpret_cast<std::byte*>(&bits));
  --bits;
  return decode(type, reinterpret_cast<const std::byte*>(&bits));
}

class ComplexMatmul final : public Product {
 public:
  explicit ComplexMatmul(const Case& problem)
      : Product(problem),
        options_{parse_op(field_of(problem, "op", 0, 2)), parse_op(field_of(problem, "op", 1, 2)),
                 parse_scalar(problem["alpha"]), parse_scalar(problem["beta"]),
                 parse_toward_zero(problem["rounding"])} {
    const bool on_device = options_.alpha.at_execution = options_.beta.at_execution =
        parse_on_device(problem["scalars"]);
    scale_factors(inputs[0], inputs[1], 2 * size_k(), dst.type);
    flops *= 4;
    for (const int i : {0, 1}) {
      if (transposes(i == 0 ? options_.src_op : options_.weights_op))
        std::swap(inputs[i].dims[rank() - 2], inputs[i].dims.back());
    }
    has_addend_ = on_device || adds();
    if (has_addend_) inputs.push_back({ANYDNN_ARG_SRC_2, dst.dims, dst.type});
    if (has_addend_ && !adds()) inputs.back().choices = {NAN};  // it must not be read
    for (Input plane : std::vector(inputs)) {
      plane.arg |= kImaginary;
      inputs.push_back(plane);
    }
    if (on_device) inputs.insert(inputs.end(), {{ANYDNN_ARG_ALPHA, {2}}, {ANYDNN_ARG_BETA, {2}}});
    more_outputs = {{ANYDNN_ARG_DST | kImaginary, dst.dims, dst.type}};
    in_place = has_addend_ && parse_bool(problem["inplace"]);
    places = {{ANYDNN_ARG_DST, ANYDNN_ARG_SRC_2}, {ANYDNN_ARG_DST | kImaginary, ANYDNN_ARG_SRC_2 | kImaginary}};
  }

  void complete_inputs(Tensors& tensors) const override {
    for (const auto& [arg, scalar] :
         {std::pair(ANYDNN_ARG_ALPHA, options_.alpha), std::pair(ANYDNN_ARG_BETA, options_.beta)}) {
      if (!scalar.at_execution) continue;
      tensors.at(arg)[0] = scalar.real;
      tensors.at(arg)[1] = scalar.imaginary;
    }
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const anydnn::memory::desc result = desc(dst, problem_["dtag"], 2);
    return anydnn::complex_matmul::primitive_desc(
        engine, desc(inputs[0], problem_["stag"], 0), desc(inputs[1], problem_["wtag"], 1),
        has_addend_ ? result : anydnn::memory::desc(), result, options_, attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& chosen) const override {
    for (const int a : {0, 1}) {
      for (const int b : {0, 1}) {
        parts_[a][b] = sums({tensors, ANYDNN_ARG_SRC | a * kImaginary, transposes(options_.src_op)},
                            {tensors, ANYDNN_ARG_WEIGHTS | b * kImaginary, transposes(options_.weights_op)});
      }
    }
    return reference_of(ANYDNN_ARG_DST, tensors, chosen);
  }

  Results reference_of(int arg, const Tensors& tensors, const anydnn::primitive_desc& chosen) const override {
    const SumError error(tensors.at(ANYDNN_ARG_SRC), tensors.at(ANYDNN_ARG_WEIGHTS), 2 * size_k(), inputs[0].type,
                         chosen);
    // What this plane of s * (x + iy) takes of x and of y.
    const auto shares = [arg](const complex_scalar& s) {
      return arg == ANYDNN_ARG_DST ? std::array<double, 2>{s.real, -s.imaginary}
                                   : std::array<double, 2>{s.imaginary, s.real};
    };
    const auto alpha = shares(options_.alpha);
    const auto beta = shares(options_.beta);
    const double a = sign_of(options_.src_op);
    const double b = sign_of(options_.weights_op);
    const auto addend = adds() ? std::array{tensors.at(ANYDNN_ARG_SRC_2), tensors.at(ANYDNN_ARG_SRC_2 | kImaginary)}
                               : std::array<HostTensor, 2>();
    return [=, this](int64_t i) {
      const std::array sum{parts_[0][0][i] - a * b * parts_[1][1][i], b * parts_[0][1][i] + a * parts_[1][0][i]};
      double total = 0;
      double size = 0;
      double slack = 0;
      bool is_exact = true;
      for (const int plane : {0, 1}) {
        slack += std::fabs(alpha[plane]) * error.of(sum[plane]);
        for (const double term : {alpha[plane] * sum[plane], adds() ? beta[plane] * addend[plane][i] : 0}) {
          total += term;
          size += std::fabs(term);
          is_exact = is_exact && term * 16 == std::rint(term * 16) && size < 0x1p20;
        }
      }
      const Interval x = Interval(total).widened(slack + (is_exact ? 0 : 0x1p-22 * size));
      if (!options_.round_toward_zero || anydnn::memory::data_type_size(dst.type) != 2) return x;
      return Interval(truncated(dst.type, x.low), truncated(dst.type, x.high));
    };
  }

  Peer make_peer(const PeerRequest& request) const override {
    if (request.stream.get_engine().get_backend() != "cuda" || problem_["op"] != "n" || problem_["alpha"] != "1" ||
        has_addend_)
      raise<Unsupported>("the peer is set up on CUDA, for the bare product");
    return make_cublaslt_complex(request);
  }

 private:
  bool adds() const { return options_.beta.real != 0 || options_.beta.imaginary != 0; }

  anydnn::complex_options options_;
  bool has_addend_ = false;
  mutable std::array<std::array<HostTensor, 2>, 2> parts_;  // the four real products, from reference()
};

}  // namespace

Driver complex_matmul_driver() {
  std::vector<Option> options = product_options();
  options.insert(options.end(), {{"op", "n"},
                                 {"alpha", "1", parse_scalar},
                                 {"beta", "0", parse_scalar},
                                 {"scalars", "value", parse_on_device},
                                 {"rounding", "nearest", parse_toward_zero},
                                 flag_option("inplace")});
  return {"complex-matmul", options, make_workload<ComplexMatmul>};
}

}  // namespace bench
