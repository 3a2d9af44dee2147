// Hopper's barriers in shared memory, and its clusters.
#pragma once

// A phase ends when all arrivals are in and all expected bytes have landed.
struct Barrier {
  u32 address;

  FUNC void init(u32 arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals));
  }
  FUNC void arrive() const { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory"); }
  FUNC void arrive_and_expect(u32 bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes) : "memory");
  }
  // Waits until the phase of this parity has ended. On a new barrier, parity 1 counts as ended.
  FUNC void wait(u32 parity) const {
    asm volatile(
        "{ .reg .pred done;\n"
        "AGAIN: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra AGAIN; }" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

// Call this after initialising barriers, and before the block or cluster next synchronises.
FUNC void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }
FUNC void cluster_sync() { asm volatile("barrier.cluster.arrive.relaxed;\n barrier.cluster.wait;" ::: "memory"); }

// A named barrier opens when this many threads have come. Barrier 0 is that of __syncthreads().
FUNC void named_barrier_sync(u32 id, u32 threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}
FUNC void named_barrier_arrive(u32 id, u32 threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

// Returns true in one lane of a converged warp, and always the same one.
FUNC bool elect_one() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, ~0; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}

// Returns the same place in the shared memory of another block of the cluster.
FUNC u32 in_block(u32 address, u32 rank) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

FUNC void arrive_in_block(Barrier barrier, u32 rank) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(barrier.address, rank)) : "memory");
}

// Stores 16 bytes in block `rank`, and counts them on its barrier.
FUNC void send_four(u32 rank, u32 to, float4 x, Barrier barrier) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(
                   in_block(to, rank)),
               "r"(in_block(barrier.address, rank)), "f"(x.x), "f"(x.y), "f"(x.z), "f"(x.w)
               : "memory");
}

// A warpgroup hands registers back, or waits to get more.
template <int COUNT>
FUNC void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}
template <int COUNT>
FUNC void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}
