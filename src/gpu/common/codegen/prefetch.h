// A prefetch reads nothing that could go stale, so a kernel may ask for its inputs before await_previous_kernel.
#pragma once

#ifdef __CUDACC_RTC__
FUNC void prefetch_to_l2(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }
#else
#define prefetch_to_l2(address)
#endif
