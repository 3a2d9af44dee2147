// Compares the functions of gemm.hpp with plain loops, on seeded random problems.
#include <cmath>
#include <random>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

// A Matrix has a gap after each stored row.
template <class T>
struct Matrix {
  Matrix(int64_t rows, int64_t columns, bool transposed, std::mt19937& random)
      : is_transposed(transposed),
        leading((transposed ? rows : columns) + 1 + static_cast<int64_t>(random() % 3)),
        values(static_cast<size_t>((transposed ? columns : rows) * leading + 1)) {
    for (T& value : values) value = static_cast<T>(static_cast<int>(random() % 256) - (std::is_signed_v<T> ? 128 : 0));
  }
  T& at(int64_t row, int64_t column) { return values[is_transposed ? column * leading + row : row * leading + column]; }
  char letter() const { return is_transposed ? 't' : 'N'; }

  bool is_transposed;
  int64_t leading;
  std::vector<T> values;
};

// All values are small integers, so every sum is exact.
template <class A, class B, class C>
void check_random_products() {
  constexpr bool kIsReal = std::is_same_v<C, float>;
  std::mt19937 random(7);
  const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
  for (int round = 0; round < 60; ++round) {
    const int64_t m = below(round % 2 == 0 ? 5 : 40);
    const int64_t n = below(70);
    const int64_t k = below(50);
    Matrix<A> a(m, k, below(2) == 1, random);
    Matrix<B> b(k, n, below(2) == 1, random);
    Matrix<C> c(m, n, false, random);
    Matrix<int32_t> offsets(1, m + n, false, random);
    const auto alpha = static_cast<float>(below(3));
    const auto beta = static_cast<float>(below(3));
    const char offset_kind = "FCR"[below(3)];
    const auto a_zero = static_cast<A>(kIsReal ? 0 : below(3));
    const auto b_zero = static_cast<B>(kIsReal ? 0 : -below(3));

    Matrix<C> expected = c;
    for (int64_t i = 0; i < m; ++i) {
      for (int64_t j = 0; j < n; ++j) {
        double total = 0;
        for (int64_t x = 0; x < k; ++x) total += (a.at(i, x) - a_zero) * (b.at(x, j) - b_zero);
        const int32_t offset = offsets.at(0, offset_kind == 'C' ? i : (offset_kind == 'R' ? j : 0));
        expected.at(i, j) =
            static_cast<C>(alpha * total + beta * static_cast<double>(c.at(i, j)) + (kIsReal ? 0 : offset));
        if constexpr (kIsReal) c.at(i, j) = beta == 0 ? NAN : c.at(i, j);
      }
    }
    const auto in_integers = [&](auto gemm) {
      return gemm(a.letter(), b.letter(), offset_kind, m, n, k, alpha, a.values.data(), a.leading, a_zero,
                  b.values.data(), b.leading, b_zero, beta, c.values.data(), c.leading, offsets.values.data());
    };
    status result{};
    if constexpr (kIsReal) {
      result = sgemm(a.letter(), b.letter(), m, n, k, alpha, a.values.data(), a.leading, b.values.data(), b.leading,
                     beta, c.values.data(), c.leading);
    } else if constexpr (std::is_signed_v<A>) {
      result = in_integers(gemm_s8s8s32);
    } else {
      result = in_integers(gemm_u8s8s32);
    }
    ASSERT_EQ(result, status::success) << anydnn_last_error();
    ASSERT_EQ(c.values, expected.values) << "round " << round;
  }
}

TEST(Gemm, OfFloats) { check_random_products<float, float, float>(); }
TEST(Gemm, OfUnsignedBySignedBytes) { check_random_products<uint8_t, int8_t, int32_t>(); }
TEST(Gemm, OfSignedBytes) { check_random_products<int8_t, int8_t, int32_t>(); }

TEST(Gemm, CallsOfTheSameSizesKeepTheirOwnScalarsAndStrides) {
  const auto result = [](char transb, float alpha, memory::dim ldb, float beta) {
    const std::array<float, 2> a{1, 10};
    const std::array<float, 4> b{1, 2, 3, 4};
    float c = 100;
    EXPECT_EQ(anydnn_sgemm('N', transb, 1, 1, 2, alpha, a.data(), 2, b.data(), ldb, beta, &c, 1), anydnn_success);
    return c;
  };
  EXPECT_EQ(result('N', 1, 2, 0), 31);
  EXPECT_EQ(result('T', 1, 2, 0), 21);
  EXPECT_EQ(result('N', 2, 2, 0), 62);
  EXPECT_EQ(result('N', 1, 3, 0), 41);
  EXPECT_EQ(result('N', 1, 2, 3), 331);
}

TEST(Gemm, NamesTheArgumentAtFault) {
  std::array<float, 4> a{};
  std::array<float, 4> c{};
  EXPECT_EQ(sgemm('X', 'N', 2, 2, 2, 1, a.data(), 2, a.data(), 2, 0, c.data(), 2), status::invalid_arguments);
  EXPECT_THAT(anydnn_last_error(), testing::HasSubstr("transa"));
  EXPECT_EQ(sgemm('N', 'N', 2, 2, 2, 1, a.data(), 2, a.data(), 1, 0, c.data(), 2), status::invalid_arguments);
  EXPECT_THAT(anydnn_last_error(), testing::HasSubstr("ldb"));
  EXPECT_EQ(sgemm('N', 'N', 2, 2, 2, 1, nullptr, 2, a.data(), 2, 0, c.data(), 2), status::invalid_arguments);
  EXPECT_THAT(anydnn_last_error(), testing::HasSubstr("null"));
}

}  // namespace
}  // namespace anydnn::test
