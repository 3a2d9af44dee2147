// The end of a complex product.

typedef struct {
  float real_part, imaginary_part;
} Complex;

// Computes (x, y) += factor * (a, b).
FUNC void add_complex(float* x, float* y, Complex factor, float a, float b) {
  *x = fma(factor.real_part, a, fma(-factor.imaginary_part, b, *x));
  *y = fma(factor.real_part, b, fma(factor.imaginary_part, a, *y));
}

FUNC void scale_complex(float* x, float* y, Complex factor) {
  const float a = *x;
  *x = fma(factor.real_part, a, -factor.imaginary_part * *y);
  *y = fma(factor.real_part, *y, factor.imaginary_part * a);
}

// Rounding toward zero takes the nearest value, or its neighbour on the side of zero. That also turns an overflow into
// the largest finite value. The store's own rounding then changes nothing.
#define DEFINE_TRUNCATION(T)                                                      \
  FUNC float truncate_to_##T(float x) {                                           \
    const T nearest = narrow_##T(x);                                              \
    return widen_##T(fabs(widen_##T(nearest)) > fabs(x) ? nearest - 1 : nearest); \
  }
DEFINE_TRUNCATION(f16)
DEFINE_TRUNCATION(bf16)
