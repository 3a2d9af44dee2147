// The transforms of F(M, 3), which makes M outputs from SPAN inputs with SPAN multiplications.
//
// They evaluate and interpolate polynomials at 0, at pairs of points +-p, and for an even M at infinity, in that order.
// A pair shares its even and odd parts. The 1-D transforms work in place, on values that are `step` apart.

#define SPAN (M + 2)
#define POSITIONS (SPAN * SPAN)
#define PAIRS ((M + 1) / 2)
#define HAS_INFINITY (M % 2 == 0)

// For M = 4, the points 5/8 and 3/2 have half the error of the usual 1 and 2.
FUNC float point(int pair) {
  const int i = pair % PAIRS;
  if (M == 2) return 1;
  if (M == 4) return i == 0 ? 0.625f : 1.5f;
  if (M == 5) return i == 0 ? 0.625f : i == 1 ? 1.125f : 4;
  return i == 0 ? 0.5f : i == 1 ? 1 : 2;
}

FUNC float square(int pair) { return point(pair) * point(pair); }

// Returns the sum of q[j] * d[j * step], where the polynomial q(y) is the product of y - p^2 over all pairs but one.
FUNC float through_other_pairs(const float* d, int step, int pair) {
  const float a = square(pair + 1);
  const float b = square(pair + 2);
  if (M == 2) return d[0];
  if (M == 4) return d[step] - a * d[0];
  return d[2 * step] - (a + b) * d[step] + a * b * d[0];
}

// Returns the same over all pairs.
FUNC float through_all_pairs(const float* d, int step) {
  const float a = square(0);
  const float b = square(1);
  const float c = square(2);
  if (M == 2) return d[step] - a * d[0];
  if (M == 4) return d[2 * step] - (a + b) * d[step] + a * b * d[0];
  return d[3 * step] - (a + b + c) * d[2 * step] + (a * b + a * c + b * c) * d[step] - a * b * c * d[0];
}

// These are the denominators of the interpolation, which the weights carry.
FUNC float norm_of_pair(int pair) {
  const float s = square(pair);
  return 2 * s * (M > 2 ? s - square(pair + 1) : 1) * (M > 4 ? s - square(pair + 2) : 1);
}

FUNC float norm_of_zero() { return -square(0) * (M > 2 ? -square(1) : 1) * (M > 4 ? -square(2) : 1); }

// Transforms SPAN values to SPAN.
FUNC void transform_input(float* d, int step) {
  float result[SPAN];
  result[0] = through_all_pairs(d, 2 * step);
  if (HAS_INFINITY) result[SPAN - 1] = through_all_pairs(d + step, 2 * step);
  UNROLL
  for (int pair = 0; pair < PAIRS; ++pair) {
    const float even = through_other_pairs(d + 2 * step, 2 * step, pair);
    const float odd = through_other_pairs(d + step, 2 * step, pair);
    result[2 * pair + 1] = even + point(pair) * odd;
    result[2 * pair + 2] = even - point(pair) * odd;
  }
  UNROLL
  for (int i = 0; i < SPAN; ++i) d[i * step] = result[i];
}

// Transforms 3 values to SPAN.
FUNC void transform_filter(float* g, int step) {
  const float g0 = g[0];
  const float g1 = g[step];
  const float g2 = g[2 * step];
  g[0] = g0 * (1 / norm_of_zero());
  UNROLL
  for (int pair = 0; pair < PAIRS; ++pair) {
    const float even = g0 + square(pair) * g2;
    g[(2 * pair + 1) * step] = (even + point(pair) * g1) * (1 / norm_of_pair(pair));
    g[(2 * pair + 2) * step] = (even - point(pair) * g1) * (1 / norm_of_pair(pair));
  }
  if (HAS_INFINITY) g[(SPAN - 1) * step] = g2;
}

// This is the inverse of transform_filter.
FUNC void restore_filter(float* g, int step) {
  const float even = (g[step] + g[2 * step]) * (norm_of_pair(0) / 2);
  g[0] *= norm_of_zero();
  g[step] = (g[step] - g[2 * step]) * (norm_of_pair(0) / (2 * point(0)));
  g[2 * step] = HAS_INFINITY ? g[(SPAN - 1) * step] : (even - g[0]) * (1 / square(0));
}

// Transforms SPAN values to M.
FUNC void transform_output(float* z, int step) {
  float result[M];
  UNROLL
  for (int pair = 0; pair < PAIRS; ++pair) {
    const float even = z[(2 * pair + 1) * step] + z[(2 * pair + 2) * step];
    const float odd = z[(2 * pair + 1) * step] - z[(2 * pair + 2) * step];
    float power = 1;
    UNROLL
    for (int i = 0; i < M; ++i, power *= point(pair)) {
      const float term = i % 2 == 0 ? even : odd;
      result[i] = pair == 0 ? power * term : result[i] + power * term;
    }
  }
  result[0] += z[0];
  if (HAS_INFINITY) result[M - 1] += z[(SPAN - 1) * step];
  UNROLL
  for (int i = 0; i < M; ++i) z[i * step] = result[i];
}

// Transforms SPAN x SPAN values to M x M, whose rows stay SPAN apart.
FUNC void transform_output_tile(float* z) {
  UNROLL
  for (int row = 0; row < SPAN; ++row) transform_output(z + row * SPAN, 1);
  UNROLL
  for (int column = 0; column < M; ++column) transform_output(z + column, SPAN);
}
