// The constants of the Hopper GEMM's cost model. They are fitted to H100 timings of all likely tilings, with more
// weight on the order of the tilings than on their times. The problems are ResNet-50's layers, the matmul suites, and
// the files named `fitting` under benchdnn/inputs. scripts/fit fits them again, and rewrites kFittedHopperCosts.
#pragma once

namespace anydnn::impl::cuda {

// These constants differ between two kinds of GEMM. A convolution's B is small, and every block reads it.
// A matmul-like B is as large as its A.
struct GemmKindCosts {
  double l2_latency_us;        // A load from L2 takes this long.
  double memory_latency_us;    // A load from memory takes this much longer.
  double results_per_us;       // A warpgroup's epilogue finishes this many results.
  double smem_bytes_per_us;    // An SM's shared memory moves this many bytes.
  double l2_lines_per_us;      // L2 serves this many lines of A to all SMs together.
  double shared_b_weight;      // A line of B that many blocks load at once counts as this many lines of A.
  double private_b_weight;     // It counts as this many more if only one block loads it.
  double persistent_memory;    // Persistent blocks need this share of the time that DeviceInfo::bandwidth implies.
  double tile_blocks_memory;   // Blocks of one tile each need this share of it.
  double persistent_start_us;  // A persistent kernel takes this long to start.
};

// Every member is a double. Those without a unit in their name are factors.
struct HopperCosts {
  double staging_us;          // A staging kernel takes this long to start and end.
  double start_us;            // A kernel with one block for each tile takes this long to start.
  double multicast_start_us;  // A multicast cluster takes this much longer to start.
  double block_start_us;      // A later block on the same SM takes this long to start.
  double last_stores;         // Nothing hides the stores of the last wave, which take this multiple of their time.

  double tensor_burst;      // Within a tile, the tensor cores run at this multiple of their sustained rate.
  double shared_tile;       // Warpgroups that share a tile wait for each other, and are slower by this factor.
  double tma_line_us;       // TMA takes this long to load one line of A.
  double straddling_line;   // A line that straddles two cache lines takes longer by this factor.
  double shortest_step_us;  // No step of the main loop is faster than this.

  double tile_end_us;           // A tile's epilogue has this fixed cost.
  double cluster_reduce_us;     // A cluster takes this long to add up its split-K.
  double gate_work;             // A dual matmul's gate adds this multiple of a plain epilogue's work.
  double conversion_work;       // Converting integer accumulators adds this multiple.
  double store_from_registers;  // Storing straight from registers is slower than a TMA store by this factor.
  double store_by_lanes;        // Storing staged pieces without TMA is slower by this factor.

  double ragged_line;        // In L2, a line that is not whole sectors or passes the last channel counts this much.
  double line_past_the_end;  // A line of B beyond the last column counts this much.
  double multicast_loads;    // With multicast, this share of the loads of B reaches L2.
  double usable_sms;         // Clusters of 4 blocks or more can use this share of the SMs.

  GemmKindCosts convolution;
  GemmKindCosts matmul_like;
};

constexpr HopperCosts kFittedHopperCosts{
    .staging_us = 1.3,
    .start_us = 0.42,
    .multicast_start_us = 0.85,
    .block_start_us = 0.25,
    .last_stores = 1.1,
    .tensor_burst = 1.56,
    .shared_tile = 1.135,
    .tma_line_us = 0.00116,
    .straddling_line = 1.4,
    .shortest_step_us = 0.126,
    .tile_end_us = 0.55,
    .cluster_reduce_us = 1.13,
    .gate_work = 4.9,
    .conversion_work = 1.16,
    .store_from_registers = 3,
    .store_by_lanes = 1.8,
    .ragged_line = 4.3,
    .line_past_the_end = 5.8,
    .multicast_loads = 0.34,
    .usable_sms = 0.91,
    .convolution = {.l2_latency_us = 0.67,
                    .memory_latency_us = 0.48,
                    .results_per_us = 35e3,
                    .smem_bytes_per_us = 331e3,
                    .l2_lines_per_us = 137e3,
                    .shared_b_weight = 0.47,
                    .private_b_weight = 1.85,
                    .persistent_memory = 0.85,
                    .tile_blocks_memory = 0.885,
                    .persistent_start_us = 0.93},
    .matmul_like = {.l2_latency_us = 0.86,
                    .memory_latency_us = 0.08,
                    .results_per_us = 63e3,
                    .smem_bytes_per_us = 264e3,
                    .l2_lines_per_us = 490e3,
                    .shared_b_weight = 2.9,
                    .private_b_weight = 5.2,
                    .persistent_memory = 0.7,
                    .tile_blocks_memory = 0.66,
                    .persistent_start_us = 0.73},
};

// Returns kFittedHopperCosts. The definition is weak, so that the program behind scripts/fit can try other values.
const HopperCosts& hopper_costs();

}  // namespace anydnn::impl::cuda
