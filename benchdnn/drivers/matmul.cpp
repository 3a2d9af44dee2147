
#include "drivers/products.hpp"
#include "peers/cublaslt.hpp"
#include "peers/ocl_matmul_peer.hpp"
#include "peers/onednn.hpp"

namespace bench {

using anydnn::algorithm;
using anydnn::memory;

Product::Product(const Case& problem, size_t most) : problem_(problem) {
  for (const std::string& shape : split(without_name(problem.descriptor), ':')) shapes_.push_back(parse_dims(shape));
  if (shapes_.size() < 2 || shapes_.size() > most)
    raise("it has {} shapes; it needs those of src and weights, as in 16x64:64x32", shapes_.size());
  dst.dims = shapes_[0];
  for (const Dims& shape : shapes_) {
    if (shape.size() < 2 || shape.size() != rank()) raise("the shapes must have one rank, of at least 2");
    for (size_t d = 0; d + 2 < rank(); ++d) dst.dims[d] = dst.dims[d] == 1 ? shape[d] : dst.dims[d];
  }
  dst.dims.back() = shapes_[1].back();
  const auto type = [&](size_t i) { return parse_type(field_of(problem, "dt", i, 3)); };
  dst.type = type(2);
  inputs = {{ANYDNN_ARG_SRC, shapes_[0], type(0)}, {ANYDNN_ARG_WEIGHTS, shapes_[1], type(1)}};
  scale_factors(inputs[0], inputs[1], size_k(), dst.type);
  weights_oc_mask = kLastAxis;
  flops = 2 * static_cast<double>(product(dst.dims)) * size_k();
}

memory::desc Product::desc(const Input& tensor, const std::string& tag, size_t field, size_t fields) const {
  return make_desc(tensor.dims, tensor.type, tag, field_of(problem_, "strides", field, fields));
}

HostTensor Product::sums(const Matrix& a, const Matrix& b) const {
  const auto factor = [this](const Matrix& matrix, bool depth_is_last) -> Factor {
    const HostTensor& values = matrix.tensors.at(matrix.arg);
    const Dims& dims = values.dims();
    const bool has_zero_points = matrix.tensors.contains(ANYDNN_ARG_ATTR_ZERO_POINTS | matrix.arg);
    return [=, this, &values, &dims](int64_t batch, int64_t line, int64_t first, int64_t count, double* to) {
      const int64_t width = dims.back();
      int64_t start = depth_is_last ? line % dims[rank() - 2] * width : line % width;
      int64_t stride = width * dims[rank() - 2];
      for (size_t d = rank() - 2; d-- > 0; batch /= dst.dims[d], stride *= dims[d]) start += batch % dims[d] * stride;
      for (int64_t k = 0; k < count; ++k) {
        const int64_t i = start + (first + k) * (depth_is_last ? 1 : width);
        to[k] = values[i] - (has_zero_points ? zero_point_of(matrix.tensors, matrix.arg, dims, i) : 0);
      }
    };
  };
  return multiply(dst.dims, shapes_[0].back(), factor(a, !a.is_transposed), factor(b, b.is_transposed));
}

std::vector<Option> product_options() {
  return {types_option("dt"),
          tags_option("stag", "any"),
          tags_option("wtag", "any"),
          tags_option("dtag", "any"),
          {"strides", ""}};
}

namespace {

class Matmul final : public Product {
 public:
  explicit Matmul(const Case& problem) : Product(problem) {
    const DataType bias = parse_type(problem["bia-dt"]);
    if (bias != DataType::undef)
      inputs.push_back({ANYDNN_ARG_BIAS, masked(dst.dims, static_cast<int>(parse_integer(problem["bia_mask"]))), bias});
    for (const size_t i : {0, 1})
      open_[i] = static_cast<int>(parse_integer(field_of(problem, "runtime_dims_masks", i, 2)));
    const int columns = 1 << (rank() - 1);
    open_[2] = (open_[0] & ~columns) | (open_[1] & ~(columns / 2));
    if (open_[0] == 0 && open_[1] == 0) return;
    for (const size_t i : {0, 1, 2}) {
      Input& tensor = i < 2 ? inputs[i] : dst;
      if (open_[i] != 0) tensor.own_desc = desc(tensor, tag(i), i);
    }
    if (inputs.size() > 2) inputs[2].own_desc = make_desc(inputs[2].dims, bias, "abx");
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const auto main = [&](Input tensor, size_t i) {
      tensor.dims = opened(tensor.dims, open_[i]);
      return desc(tensor, tag(i), i);
    };
    memory::desc bias;
    if (inputs.size() > 2)
      bias = make_desc(opened(inputs[2].dims, open_[2] & static_cast<int>(parse_integer(problem_["bia_mask"]))),
                       inputs[2].type, "abx");
    return anydnn::matmul::primitive_desc(engine, main(inputs[0], 0), main(inputs[1], 1), bias, main(dst, 2), attr);
  }

  Results reference(const Tensors& given, const anydnn::primitive_desc& chosen) const override {
    Tensors tensors = given;
    const DataType type = dequantize(tensors);
    const SumError error(tensors.at(ANYDNN_ARG_SRC), tensors.at(ANYDNN_ARG_WEIGHTS), size_k(), type, chosen);
    std::vector<std::pair<algorithm, HostTensor>> steps;
    for (const int arg :
         {ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_SRC, ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_BIAS}) {
      if (tensors.contains(arg))
        steps.emplace_back(arg == ANYDNN_ARG_BIAS ? algorithm::binary_add : algorithm::binary_mul, tensors.at(arg));
    }
    return [=, this, all = sums({tensors, ANYDNN_ARG_SRC}, {tensors, ANYDNN_ARG_WEIGHTS})](int64_t i) {
      Interval x = error.around(all[i]);
      for (const auto& [alg, operand] : steps) x = binary(alg, x, operand.broadcast(dst.dims, i));
      return x;
    };
  }

  Peer make_peer(const PeerRequest& request) const override {
    const std::string backend = request.stream.get_engine().get_backend();
    if (backend == "cuda") return make_cublaslt_matmul(request);
    if (backend == "ocl") return make_clblast_matmul(request);
    if (backend == "cpu") return make_onednn_matmul(tag(1) == "any", request);
    raise<Unsupported>("matmul has no peer on {}", backend);
  }

 private:
  // Applies the scales that vary along K to their factors, and gives the type that the factors then have.
  DataType dequantize(Tensors& tensors) const {
    const DataType src = inputs[0].type;
    const DataType type = !is_integer(src) && !is_small_float(src) && inputs[1].type != src ? src : DataType::f32;
    const bool scales_src = apply_scales_along(rank() - 1, ANYDNN_ARG_SRC, type, tensors);
    const bool scales_weights = apply_scales_along(rank() - 2, ANYDNN_ARG_WEIGHTS, type, tensors);
    return scales_src || scales_weights ? type : src;
  }

  // A tensor with run-time dimensions has its memory before the primitive knows of it, so it needs a layout.
  std::string tag(size_t i) const {
    const std::string& given = problem_[std::array{"stag", "wtag", "dtag"}.at(i)];
    return open_.at(i) != 0 && given == "any" ? "abx" : given;
  }

  std::array<int, 3> open_{};  // the masks of the run-time dimensions
};

}  // namespace

Driver matmul_driver() {
  std::vector<Option> options = product_options();
  options.insert(options.end(), {types_option("bia-dt", "undef"),
                                 integer_option("bia_mask", "2"),
                                 {"runtime_dims_masks", "0"},
                                 lacking_option("encoding", "a sparse tensor"),
                                 lacking_option("grouped", "a grouped matmul")});
  return {"matmul", options, make_workload<Matmul>};
}

}  // namespace bench
