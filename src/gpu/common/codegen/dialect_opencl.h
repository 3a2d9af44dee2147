// The dialect's words in OpenCL C 1.2, with no extension.

#ifdef __clang__  // Kernels are full of conditions on constants.
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#endif

typedef long s64;
typedef unsigned long u64;

#ifdef ON_CPU  // On a CPU, unrolling gains nothing and doubles the time to compile.
#undef UNROLL
#define UNROLL NO_UNROLL
#endif

#define FUNC static inline __attribute__((always_inline))
#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define KERNEL_SHARING(threads, groups) KERNEL(threads)
#define GLOBAL __global
#define SHARED __local __attribute__((aligned(16)))
#define IN_SHARED __local
#define BUFFER(name) __global char *name##_base, s64 name##_start
#define ADDRESS(T, name) ((__global T*)(name##_base + name##_start))

FUNC u32 local_id() { return get_local_id(0); }
FUNC u32 group_id() { return get_group_id(0); }
FUNC u32 group_size() { return get_local_size(0); }
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define await_previous_kernel()
#define admit_next_kernel()
#define admit_next_if_short()
#define admit_next_and_await_previous()
#define high_product mul_hi

FUNC float float_from_bits(u32 bits) { return as_float(bits); }
FUNC u32 bits_of(float x) { return as_uint(x); }
// This is a ReLU that keeps NaN.
FUNC float rectify(float x) { return x < 0 ? 0 : x; }

// The native functions promise no accuracy.
FUNC float quick_inverse(float x) { return 1 / x; }
FUNC float divide_by_scale(float x, float scale) { return x / scale; }
FUNC float quick_exp2(float x) { return exp2(x); }
