#include "peers/cublaslt.hpp"

#include <cublasLt.h>

#include <anydnn/cuda_interop.hpp>

#include "run/cuda_driver.hpp"

#define BENCHDNN_TEXT(x) #x
#define BENCHDNN_LT_LIBRARY(major) "libcublasLt.so." BENCHDNN_TEXT(major)
#define BENCHDNN_LT_UNCHECKED(function) BENCHDNN_LATE(BENCHDNN_LT_LIBRARY(CUBLAS_VER_MAJOR), function)
#define BENCHDNN_LT(function, ...) check(BENCHDNN_LT_UNCHECKED(function)(__VA_ARGS__), #function)

namespace bench {
namespace {

using anydnn::memory;

constexpr int kMostAlgorithms = 16;
constexpr int64_t kWorkspaceBytes = 128 << 20;

void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) raise<Unsupported>("{} failed with status {}", call, static_cast<int>(status));
}

template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

// cuBLASLt is column-major, so it computes the transposed product, and sees a row-major matrix as its transpose.
struct Matrix {
  Matrix(const memory::desc& desc, int64_t batches) {
    const Dims dims = desc.get_dims();
    const Dims strides = desc.get_strides();
    const size_t n = dims.size() - 1;
    const bool is_row_major = strides[n] == 1;
    const DataType type = desc.get_data_type();
    if (is_integer(type) || n > 2 || desc.get_inner_nblks() > 0 || (!is_row_major && strides[n - 1] != 1))
      raise<Unsupported>("the peer is not set up for {}", to_string(desc));
    op = is_row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
    const size_t inner = is_row_major ? n : n - 1;
    const size_t outer = is_row_major ? n - 1 : n;
    cublasLtMatrixLayout_t made = nullptr;
    BENCHDNN_LT(cublasLtMatrixLayoutCreate, &made,
                type == DataType::f16    ? CUDA_R_16F
                : type == DataType::bf16 ? CUDA_R_16BF
                                         : CUDA_R_32F,
                dims[inner], dims[outer], std::max(strides[outer], dims[inner]));
    layout = {made, BENCHDNN_LT_UNCHECKED(cublasLtMatrixLayoutDestroy)};
    const auto count = static_cast<int32_t>(batches);
    const int64_t step = n == 2 && dims[0] > 1 ? strides[0] : 0;
    BENCHDNN_LT(cublasLtMatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count);
    BENCHDNN_LT(cublasLtMatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &step,
                sizeof step);
  }

  Shared<cublasLtMatrixLayout_t> layout;
  cublasOperation_t op;
};

// dst = alpha * src * weights + beta * dst, and then the bias and the ReLU. It names its buffers by their arguments.
struct Call {
  int src = ANYDNN_ARG_SRC;
  int weights = ANYDNN_ARG_WEIGHTS;
  int dst = ANYDNN_ARG_DST;
  float alpha = 1;
  float beta = 0;
  bool has_bias = false;
  bool has_relu = false;
  bool weights_transposed = false;
};

class Tuner {
 public:
  Tuner(const PeerRequest& request, std::vector<Arguments> sets)
      : stream_(request.stream),
        sets_(std::make_shared<const std::vector<Arguments>>(std::move(sets))),
        workspace_(make_desc({kWorkspaceBytes}, DataType::u8, "a"), stream_.get_engine()),
        permits_tf32_(request.attributes.attr().get_fpmath_mode() != anydnn::fpmath_mode::strict) {
    if (!request.attributes.inputs().empty())
      raise<Unsupported>("the peer is not set up for attributes that have inputs");
    BENCHDNN_CUDA(cuCtxSetCurrent, anydnn::cuda_interop::get_context(stream_.get_engine()));
    cublasLtHandle_t made = nullptr;
    BENCHDNN_LT(cublasLtCreate, &made);
    handle_ = {made, BENCHDNN_LT_UNCHECKED(cublasLtDestroy)};
  }

  const std::vector<Arguments>& sets() const { return *sets_; }

  Launch fastest(const Call& call) {
    const auto desc = [&](int arg) { return sets()[0].at(arg).get_desc(); };
    const int64_t batches = desc(call.dst).get_ndims() == 3 ? desc(call.dst).get_dims()[0] : 1;
    const Matrix a(call.weights_transposed ? desc(call.weights).permute_axes({1, 0}) : desc(call.weights), batches);
    const Matrix b(desc(call.src), batches);
    const Matrix d(desc(call.dst), batches);
    if (d.op != CUBLAS_OP_N) raise<Unsupported>("the peer is set up for a row-major dst");
    std::vector<Shared<cublasLtMatmulDesc_t>> operations;
    for (const Arguments& set : sets()) operations.push_back(describe(call, a, b, set));

    cublasLtMatmulPreference_t made = nullptr;
    BENCHDNN_LT(cublasLtMatmulPreferenceCreate, &made);
    const Shared<cublasLtMatmulPreference_t> preference(made, BENCHDNN_LT_UNCHECKED(cublasLtMatmulPreferenceDestroy));
    BENCHDNN_LT(cublasLtMatmulPreferenceSetAttribute, made, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kWorkspaceBytes,
                sizeof kWorkspaceBytes);
    std::array<cublasLtMatmulHeuristicResult_t, kMostAlgorithms> offered{};
    int count = 0;
    BENCHDNN_LT(cublasLtMatmulAlgoGetHeuristic, handle_.get(), operations[0].get(), a.layout.get(), b.layout.get(),
                d.layout.get(), d.layout.get(), made, kMostAlgorithms, offered.data(), &count);
    if (count == 0) raise<Unsupported>("cuBLASLt offers no algorithm");

    std::vector<Launch> launches;
    std::vector<std::unique_ptr<Stopwatch>> owners;
    std::vector<Stopwatch*> watches;
    for (int i = 0; i < count; ++i) {
      launches.emplace_back([=, *this, algorithm = offered.at(i).algo](size_t set) {
        const auto at = [&](int arg) { return sets()[set].at(arg).get_data_handle(); };
        BENCHDNN_LT(cublasLtMatmul, handle_.get(), operations[set].get(), &call.alpha, at(call.weights), a.layout.get(),
                    at(call.src), b.layout.get(), &call.beta, at(call.dst), d.layout.get(), at(call.dst),
                    d.layout.get(), &algorithm, workspace_.get_data_handle(), kWorkspaceBytes,
                    anydnn::cuda_interop::get_stream(stream_));
      });
      watches.push_back(owners.emplace_back(make_stopwatch(stream_, launches.back(), sets().size())).get());
    }
    tried_ = count;
    return launches[fastest_of(watches)];
  }

  Peer in_turn(const std::vector<Launch>& launches, const char* what) const {
    const Launch all = [launches](size_t set) {
      for (const Launch& launch : launches) launch(set);
    };
    return {fmt::format("cublaslt{}:best_of_{}", what, tried_), make_stopwatch(stream_, all, sets().size()),
            sets()[0].at(ANYDNN_ARG_DST)};
  }

 private:
  Shared<cublasLtMatmulDesc_t> describe(const Call& call, const Matrix& a, const Matrix& b,
                                        const Arguments& set) const {
    const bool is_f32 = set.at(call.src).get_desc().get_data_type() == DataType::f32;
    cublasLtMatmulDesc_t made = nullptr;
    BENCHDNN_LT(cublasLtMatmulDescCreate, &made,
                is_f32 && permits_tf32_ ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F);
    Shared<cublasLtMatmulDesc_t> operation(made, BENCHDNN_LT_UNCHECKED(cublasLtMatmulDescDestroy));
    const auto give = [&](cublasLtMatmulDescAttributes_t name, const auto& value) {
      BENCHDNN_LT(cublasLtMatmulDescSetAttribute, made, name, &value, sizeof value);
    };
    give(CUBLASLT_MATMUL_DESC_TRANSA, a.op);
    give(CUBLASLT_MATMUL_DESC_TRANSB, b.op);
    give(CUBLASLT_MATMUL_DESC_EPILOGUE, call.has_bias
                                            ? (call.has_relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS)
                                            : (call.has_relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT));
    if (call.has_bias) give(CUBLASLT_MATMUL_DESC_BIAS_POINTER, set.at(ANYDNN_ARG_BIAS).get_data_handle());
    return operation;
  }

  anydnn::stream stream_;
  std::shared_ptr<const std::vector<Arguments>> sets_;
  memory workspace_;
  bool permits_tf32_;
  Shared<cublasLtHandle_t> handle_;
  int tried_ = 0;
};

// With results of its own.
std::vector<Arguments> copies(const PeerRequest& request, Arguments own) {
  for (const int arg : {ANYDNN_ARG_DST, ANYDNN_ARG_DST | ANYDNN_ARG_IMAGINARY}) {
    if (own.contains(arg)) own[arg] = memory(own[arg].get_desc(), request.stream.get_engine());
  }
  return replicate(request.stream, own, request.sets);
}

}  // namespace

Peer make_cublaslt_matmul(const PeerRequest& request, bool weights_transposed) {
  Call call{.has_bias = request.arguments.contains(ANYDNN_ARG_BIAS), .weights_transposed = weights_transposed};
  for (const PostOp& op : request.attributes.post_ops()) {
    call.has_relu = op.alg == anydnn::algorithm::eltwise_relu && op.alpha == 0;
    if (!call.has_relu) raise<Unsupported>("the peer is set up only for the post-op relu");
  }
  if (call.has_bias) {
    const memory::desc bias = request.arguments.at(ANYDNN_ARG_BIAS).get_desc();
    const memory::desc dst = request.arguments.at(ANYDNN_ARG_DST).get_desc();
    if (bias.get_data_type() != dst.get_data_type() || product(bias.get_dims()) != dst.get_dims().back() ||
        bias.get_dims().back() != dst.get_dims().back())
      raise<Unsupported>("the peer is set up for a bias that is one row of dst's type");
  }
  Tuner tuner(request, copies(request, request.arguments));
  return tuner.in_turn({tuner.fastest(call)}, "");
}

Peer make_cublaslt_dual(const PeerRequest& request, const anydnn::activation& gate) {
  constexpr int kBoth = ANYDNN_ARG_BRANCH_0;
  const anydnn::engine engine = request.stream.get_engine();
  const memory::desc dst = request.arguments.at(ANYDNN_ARG_DST).get_desc();
  const auto doubled = [&](const memory::desc& desc) {
    Dims dims = desc.get_dims();
    dims.back() *= 2;
    return memory(make_desc(dims, desc.get_data_type(), "abx"), engine);
  };
  const auto half = [](const memory& whole, int index) {
    Dims dims = whole.get_desc().get_dims();
    Dims offsets(dims.size());
    offsets.back() = index * (dims.back() /= 2);
    return whole.view(whole.get_desc().submemory_desc(dims, offsets));
  };
  const memory weights = doubled(request.arguments.at(ANYDNN_ARG_WEIGHTS).get_desc());
  for (const int index : {0, 1}) {
    const memory& given = request.arguments.at(ANYDNN_ARG_WEIGHTS + index);
    anydnn::reorder(given, half(weights, index)).execute(request.stream, given, half(weights, index));
  }
  Tuner tuner(request, copies(request, {{ANYDNN_ARG_SRC, request.arguments.at(ANYDNN_ARG_SRC)},
                                        {ANYDNN_ARG_WEIGHTS, weights},
                                        {kBoth, doubled(dst)},
                                        {ANYDNN_ARG_DST, request.arguments.at(ANYDNN_ARG_DST)}}));

  constexpr int kSecond = ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(0) | ANYDNN_ARG_SRC_1;
  std::vector<Arguments> gates;
  for (const Arguments& set : tuner.sets())
    gates.push_back({{ANYDNN_ARG_SRC, half(set.at(kBoth), 0)},
                     {kSecond, half(set.at(kBoth), 1)},
                     {ANYDNN_ARG_DST, set.at(ANYDNN_ARG_DST)}});
  anydnn::post_ops chain;
  chain.append_binary(anydnn::algorithm::binary_mul, gates[0].at(kSecond).get_desc());
  anydnn::primitive_attr attr;
  attr.set_post_ops(chain);
  const anydnn::eltwise_forward kernel({engine, anydnn::prop_kind::forward_inference, gate.alg,
                                        gates[0].at(ANYDNN_ARG_SRC).get_desc(), dst, gate.alpha, gate.beta, attr});
  return tuner.in_turn(
      {tuner.fastest({.dst = kBoth}), [=, stream = request.stream](size_t set) { kernel.execute(stream, gates[set]); }},
      "+gate");
}

Peer make_cublaslt_complex(const PeerRequest& request) {
  constexpr int kI = ANYDNN_ARG_IMAGINARY;
  constexpr int kA = ANYDNN_ARG_SRC;
  constexpr int kB = ANYDNN_ARG_WEIGHTS;
  constexpr int kD = ANYDNN_ARG_DST;
  Tuner tuner(request, copies(request, request.arguments));
  return tuner.in_turn({tuner.fastest({kA, kB, kD}), tuner.fastest({kA | kI, kB | kI, kD, -1, 1}),
                        tuner.fastest({kA, kB | kI, kD | kI}), tuner.fastest({kA | kI, kB, kD | kI, 1, 1})},
                       "*4");
}

}  // namespace bench
