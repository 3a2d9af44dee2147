// What the normalizations share. A tensor that the problem lacks has no NAME_T, and its buffer is never touched.

#define NORMALIZATION_PARAMETERS                                                                             \
  const Sizes sizes, BUFFER(src), BUFFER(dst), BUFFER(input), BUFFER(mean), BUFFER(variance), BUFFER(scale), \
      BUFFER(shift), BUFFER(addend), BUFFER(workspace), BUFFER(sums), float epsilon

// Reads one value of a tensor.
#define VALUE_AT(T, name, at) WIDEN(T, ADDRESS(T, name)[name##_offset(at)])

#ifdef MEAN_T
#define GIVEN_MEAN(at) VALUE_AT(f32, mean, at)
#else
#define GIVEN_MEAN(at) 0
#endif

// Returns 1 over the standard deviation.
FUNC float inverse_root(float variance, float epsilon) { return rsqrt(variance + epsilon); }
