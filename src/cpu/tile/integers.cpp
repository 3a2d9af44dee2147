#include "cpu/tile/integers.hpp"

namespace anydnn::impl::cpu {
namespace {

using s64 = int64_t;
#define FUNC inline
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "common/formulas/integer_steps.h"
#pragma GCC diagnostic pop

}  // namespace

void apply_exactly(const Step& step, int64_t* x, const int64_t* y, const int64_t* z, int64_t count) {
#define ANYDNN_CASE(name)                                                \
  case algorithm::name:                                                  \
    for (int64_t i = 0; i < count; ++i) x[i] = exact_##name(x[i], y[i]); \
    return;
  // clang-format off
  switch (step.kind == Step::Kind::sum ? algorithm::binary_add : step.alg) {
    ANYDNN_CASE(eltwise_relu) ANYDNN_CASE(eltwise_abs) ANYDNN_CASE(binary_add) ANYDNN_CASE(binary_sub)
    ANYDNN_CASE(binary_mul) ANYDNN_CASE(binary_min) ANYDNN_CASE(binary_max) ANYDNN_CASE(binary_ge) ANYDNN_CASE(binary_gt)
    ANYDNN_CASE(binary_le) ANYDNN_CASE(binary_lt) ANYDNN_CASE(binary_eq) ANYDNN_CASE(binary_ne)
    default: for (int64_t i = 0; i < count; ++i) x[i] = z[i] != 0 ? x[i] : y[i];  // It is binary_select.
  }
  // clang-format on
}

}  // namespace anydnn::impl::cpu
