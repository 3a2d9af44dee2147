// The dialect's words in CUDA.

typedef long long s64;
typedef unsigned long long u64;

#define FUNC __device__ __forceinline__
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define GLOBAL
#define SHARED __shared__ __align__(16)
#define IN_SHARED  // qualifies a pointer to SHARED memory
// Never __restrict__: that would let the compiler move loads ahead of await_previous_kernel.
#define BUFFER(name) char* name##_base
#define ADDRESS(T, name) ((T*)name##_base)
#define INFINITY __int_as_float(0x7f800000)

FUNC u32 local_id() { return threadIdx.x; }
FUNC u32 group_id() { return blockIdx.x; }
FUNC u32 group_size() { return blockDim.x; }
FUNC void group_barrier() { __syncthreads(); }

// From sm_90 on, a kernel is started while the one before it still runs. Every thread calls this before it first
// reads or writes global memory. It also lets the next kernel start.
FUNC void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

FUNC float float_from_bits(u32 bits) { return __uint_as_float(bits); }
FUNC s32 narrow_s32(float x) { return __float2int_rn(x); }

FUNC float widen_f16(f16 x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
}

FUNC f16 narrow_f16(float x) {
  f16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}

#if __CUDA_ARCH__ >= 800
FUNC bf16 narrow_bf16(float x) {
  bf16 narrow;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}

// ReLU that keeps NaN.
FUNC float rectify(float x) {
  asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(x));
  return x;
}
#else
FUNC bf16 narrow_bf16(float x) {
  const u32 bits = __float_as_uint(x);
  return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

FUNC float rectify(float x) { return x < 0 ? 0 : x; }
#endif
