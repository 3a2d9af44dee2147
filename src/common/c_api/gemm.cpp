// The matrix products on host pointers. They are matmuls on one CPU engine.
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "common/c_api/handles.hpp"
#include "common/tensor/data_type.hpp"
#include "common/util/cache.hpp"

using namespace anydnn;
using namespace anydnn::impl::c_api;

namespace {

using impl::require;
using Type = memory::data_type;

const stream& host_stream() {
  static impl::Immortal<impl::Once<stream>> one;
  return one->get([] { return stream(engine(engine::kind::cpu, 0)); });
}

// This is the logical `rows` by `columns` matrix of one of the arguments a, b and c.
template <class T>
memory matrix(char name, char transposition, int64_t rows, int64_t columns, const T* data, int64_t leading) {
  const bool is_transposed = transposition == 'T' || transposition == 't';
  require(is_transposed || transposition == 'N' || transposition == 'n', "trans{} has the code {}; it must be N or T",
          name, int{transposition});
  const int64_t least = std::max<int64_t>(is_transposed ? rows : columns, 1);
  require(leading >= least, "ld{} is {}; it must be at least {}", name, leading, least);
  require(data != nullptr || rows == 0 || columns == 0, "{} is null", name);
  return {
      {{rows, columns}, data_type_of<T>::value, is_transposed ? memory::dims{1, leading} : memory::dims{leading, 1}},
      host_stream().get_engine(),
      const_cast<T*>(data)};
}

void check_sizes(int64_t m, int64_t n, int64_t k, float alpha, float beta) {
  require(m >= 0 && n >= 0 && k >= 0, "m is {}, n {} and k {}; none may be negative", m, n, k);
  require(!std::isunordered(alpha, beta), "alpha is {} and beta {}; neither may be NaN", alpha, beta);
}

// A Signature is all that decides a call's primitive: A's type, the transpositions, the sizes and strides, and two
// words for the attributes.
using Signature = std::array<int64_t, 11>;
struct SignatureHash {
  size_t operator()(const Signature& words) const {
    return std::accumulate(words.begin(), words.end(), size_t{0},
                           [](size_t hash, int64_t word) { return 1021 * hash + word; });
  }
};

// Even the engine's own cache would take as long as a small product, so recent primitives are kept by their signature.
template <class MakeAttributes>
void multiply(const std::unordered_map<int, memory>& args, const Signature& signature, MakeAttributes make_attributes) {
  constexpr size_t kKeptPrimitives = 256;
  static impl::Immortal<impl::LruCache<Signature, primitive, SignatureHash>> recent;
  const auto desc = [&](int arg) { return args.at(arg).get_desc(); };
  const primitive product = recent->get(signature, kKeptPrimitives, [&] {
    return matmul({host_stream().get_engine(), desc(ANYDNN_ARG_SRC), desc(ANYDNN_ARG_WEIGHTS), desc(ANYDNN_ARG_DST),
                   make_attributes()});
  });
  product.execute(host_stream(), args);
}

// This is what follows the exact product of integers.
struct IntegerEpilogue {
  float alpha, beta;
  char offset_kind;
  const int32_t* offsets;

  void apply(int64_t m, int64_t n, const int32_t* products, int64_t stride, int32_t* c, int64_t ldc) const {
    const int64_t column_step = offset_kind == 'R' ? 1 : 0;
    if (alpha == 1 && beta == 0 && offset_kind == 'F' && offsets[0] == 0) return;
    for (int64_t i = 0; i < m; ++i) {
      const int32_t* offset = offsets + (offset_kind == 'C' ? i : 0);
      for (int64_t j = 0; j < n; ++j) {
        const double old = beta == 0 ? 0 : double{beta} * c[i * ldc + j];
        const double sum = double{alpha} * products[i * stride + j] + old + offset[j * column_step];
        c[i * ldc + j] =
            std::isnan(sum) ? 0 : static_cast<int32_t>(std::lrint(std::clamp<double>(sum, INT32_MIN, INT32_MAX)));
      }
    }
  }
};

template <class A>
anydnn_status_t integer_gemm(char transa, char transb, char offsetc, int64_t m, int64_t n, int64_t k, float alpha,
                             const A* a, int64_t lda, int32_t ao, const int8_t* b, int64_t ldb, int32_t bo, float beta,
                             int32_t* c, int64_t ldc, const int32_t* co) {
  return call([&] {
    const impl::DefaultFloatMode mode;
    check_sizes(m, n, k, alpha, beta);
    const char offset_kind = static_cast<char>(offsetc & ~('a' - 'A'));
    require(offset_kind == 'F' || offset_kind == 'C' || offset_kind == 'R',
            "offsetc has the code {}; it must be F, C or R", int{offsetc});
    const memory result = matrix('c', 'N', m, n, c, ldc);
    std::unordered_map<int, memory> args{{ANYDNN_ARG_SRC, matrix('a', transa, m, k, a, lda)},
                                         {ANYDNN_ARG_WEIGHTS, matrix('b', transb, k, n, b, ldb)}};
    if (m == 0 || n == 0) return;
    const IntegerEpilogue epilogue{alpha, beta, offset_kind, &pointee(co, "co")};

    std::vector<int> with_zero_points;
    for (const auto& [arg, zero_point] : {std::pair(ANYDNN_ARG_SRC, &ao), std::pair(ANYDNN_ARG_WEIGHTS, &bo)}) {
      if (*zero_point == 0) continue;
      with_zero_points.push_back(arg);
      args[ANYDNN_ARG_ATTR_ZERO_POINTS | arg] =
          memory({{1}, Type::s32, memory::dims()}, result.get_engine(), zero_point);
    }
    const memory products = args[ANYDNN_ARG_DST] =
        beta == 0 ? result : memory({{m, n}, Type::s32, memory::dims()}, result.get_engine());
    const int64_t stride = beta == 0 ? ldc : n;
    const auto type = static_cast<int64_t>(data_type_of<A>::value);
    multiply(args, {type, transa, transb, m, n, k, lda, ldb, stride, ao != 0 ? 1 : 0, bo != 0 ? 1 : 0}, [&] {
      primitive_attr attr;
      for (const int arg : with_zero_points) attr.set_zero_points_mask(arg, 0);
      return attr;
    });
    epilogue.apply(m, n, static_cast<int32_t*>(products.get_data_handle()), stride, c, ldc);
  });
}

}  // namespace

anydnn_status_t anydnn_sgemm(char transa, char transb, anydnn_dim_t m, anydnn_dim_t n, anydnn_dim_t k, float alpha,
                             const float* a, anydnn_dim_t lda, const float* b, anydnn_dim_t ldb, float beta, float* c,
                             anydnn_dim_t ldc) {
  return call([&] {
    check_sizes(m, n, k, alpha, beta);
    const auto make_attributes = [&] {
      post_ops ops;
      if (alpha != 1) ops.append_eltwise(algorithm::eltwise_linear, alpha, 0);
      if (beta != 0) ops.append_sum(beta);
      primitive_attr attr;
      attr.set_post_ops(ops);
      return attr;
    };
    const int64_t terms = alpha == 0 ? 0 : k;  // As in BLAS, an alpha of 0 leaves A and B unread.
    multiply({{ANYDNN_ARG_SRC, matrix('a', transa, m, terms, a, lda)},
              {ANYDNN_ARG_WEIGHTS, matrix('b', transb, terms, n, b, ldb)},
              {ANYDNN_ARG_DST, matrix('c', 'N', m, n, c, ldc)}},
             {static_cast<int64_t>(Type::f32), transa, transb, m, n, terms, lda, ldb, ldc,
              std::bit_cast<int32_t>(alpha), std::bit_cast<int32_t>(beta)},
             make_attributes);
  });
}

anydnn_status_t anydnn_gemm_u8s8s32(char transa, char transb, char offsetc, anydnn_dim_t m, anydnn_dim_t n,
                                    anydnn_dim_t k, float alpha, const uint8_t* a, anydnn_dim_t lda, uint8_t ao,
                                    const int8_t* b, anydnn_dim_t ldb, int8_t bo, float beta, int32_t* c,
                                    anydnn_dim_t ldc, const int32_t* co) {
  return integer_gemm(transa, transb, offsetc, m, n, k, alpha, a, lda, ao, b, ldb, bo, beta, c, ldc, co);
}

anydnn_status_t anydnn_gemm_s8s8s32(char transa, char transb, char offsetc, anydnn_dim_t m, anydnn_dim_t n,
                                    anydnn_dim_t k, float alpha, const int8_t* a, anydnn_dim_t lda, int8_t ao,
                                    const int8_t* b, anydnn_dim_t ldb, int8_t bo, float beta, int32_t* c,
                                    anydnn_dim_t ldc, const int32_t* co) {
  return integer_gemm(transa, transb, offsetc, m, n, k, alpha, a, lda, ao, b, ldb, bo, beta, c, ldc, co);
}
