// The dialect's words in CUDA.

typedef long long s64;
typedef unsigned long long u64;

#define FUNC __device__ __forceinline__
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
// This kind leaves registers for so many groups in an SM.
#define KERNEL_SHARING(threads, groups) extern "C" __global__ void __launch_bounds__(threads, groups)
#define GLOBAL
#define SHARED __shared__ __align__(16)
#define IN_SHARED  // This qualifies a pointer to SHARED memory.
// A buffer is never __restrict__, which would let the compiler move loads ahead of await_previous_kernel.
#define BUFFER(name) char* name##_base
#define ADDRESS(T, name) ((T*)name##_base)
#define INFINITY __int_as_float(0x7f800000)

FUNC u32 local_id() { return threadIdx.x; }
FUNC u32 group_id() { return blockIdx.x; }
FUNC u32 group_size() { return blockDim.x; }
FUNC void group_barrier() { __syncthreads(); }

// Only CUDA has these. All threads of a warp swap together, each with the one whose number differs in these bits.
#define WARP 32
FUNC float swap_in_warp(float x, const int bits) { return __shfl_xor_sync(0xffffffff, x, bits); }

// From sm_90 on, a kernel is started while the one before it still runs. Every thread calls this before it first
// reads or writes global memory. It also lets the next kernel start.
FUNC void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Lets the next kernel start while this one has not yet waited.
FUNC void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A short kernel calls this before it waits. If its groups are few, it lets the next kernel start at once, so that a
// matmul behind it can load its weights meanwhile. With many groups, the next kernel's would take their places on the
// SMs.
constexpr u32 FEW_GROUPS = 128;
FUNC void admit_next_if_short() {
  if (gridDim.x <= FEW_GROUPS) admit_next_kernel();
}
FUNC void admit_next_and_await_previous() { admit_next_if_short(), await_previous_kernel(); }

// These return the upper half of the product.
FUNC u32 high_product(u32 a, u32 b) { return __umulhi(a, b); }
FUNC u64 high_product(u64 a, u64 b) { return __umul64hi(a, b); }

FUNC float float_from_bits(u32 bits) { return __uint_as_float(bits); }
FUNC u32 bits_of(float x) { return __float_as_uint(x); }
#if __CUDA_ARCH__ >= 800
// This is a ReLU that keeps NaN.
FUNC float rectify(float x) {
  asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(x));
  return x;
}
#else
FUNC float rectify(float x) { return x < 0 ? 0 : x; }
#endif

// The reciprocal is within 1 unit in the last place; results that would be subnormal may be 0. A division has a branch,
// which keeps an epilogue from overlapping its elements.
#define RECIPROCAL quick_inverse
FUNC float quick_inverse(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Computes x / scale without that branch, for a scale that is not subnormal. The correction makes exact quotients
// exact.
FUNC float divide_by_scale(float x, float scale) {
  float inverse;
  asm("rcp.approx.f32 %0, %1;" : "=f"(inverse) : "f"(scale));
  const float guess = x * inverse;
  const float corrected = fma(fma(-scale, guess, x), inverse, guess);
  return corrected == corrected ? corrected : guess;  // Infinities have no remainder.
}

FUNC float quick_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
