// Turns what the driver reports of a card into what planning needs.
#pragma once

#include <string>

#include "common/core/device.hpp"

namespace anydnn::impl::cuda {

struct Card {
  std::string name;
  int arch;
  int multiprocessors;
  int clock_khz;
  int memory_clock_khz;
  int memory_bus_bits;
  int l2_bytes;
  int shared_per_block;
  int shared_per_multiprocessor;
};

// Dense operations per clock and SM, from NVIDIA's data sheets. Those of 16-bit types are with f32 accumulators.
struct PeakRates {
  double f32, f16, int8;
};

inline PeakRates peak_rates(const Card& card) {
  if (card.arch < 80) return {.f32 = 128, .f16 = 1024, .int8 = 2048};
  if (card.arch == 80) return {.f32 = 128, .f16 = 2048, .int8 = 4096};
  if (card.arch == 90) return {.f32 = 256, .f16 = 4096, .int8 = 8192};
  // Blackwell's data-centre cards reach their full rate only through tcgen05. These rates are assumed for mma.sync.
  if (card.arch == 103) return {.f32 = 256, .f16 = 2048, .int8 = 512};
  if (card.arch == 87 || (card.arch >= 100 && card.arch < 120)) return {.f32 = 256, .f16 = 2048, .int8 = 4096};
  // GeForce cards halve the rate with f32 accumulators, and their professional siblings do not.
  const bool is_geforce = card.name.find("GeForce") != std::string::npos;
  return {.f32 = 256, .f16 = is_geforce ? 512. : 1024., .int8 = 2048};
}

inline DeviceInfo describe_card(const Card& card) {
  const PeakRates per_clock = peak_rates(card);
  // Long kernels sustain these shares of the data sheet's rates.
  constexpr double kArithmeticShare = 0.75;
  constexpr double kMemoryShare = 0.9;
  const double clocks = card.multiprocessors * (card.clock_khz / 1e3) * kArithmeticShare;

  DeviceInfo info;
  info.backend = "cuda";
  info.name = card.name;
  info.arch = card.arch;
  info.compute_units = card.multiprocessors;
  info.sm_clocks = clocks;
  info.f32_rate = per_clock.f32 * clocks;
  info.tensor_rate = per_clock.f16 * clocks;
  info.int8_tensor_rate = per_clock.int8 * clocks;
  info.bandwidth = std::max(50e3, kMemoryShare * 2 * (card.memory_clock_khz / 1e3) * card.memory_bus_bits / 8);
  info.link_bandwidth = 12e3;  // This is the rate from pageable memory.
  info.launch_us = card.arch >= 90 ? 1 : 2;
  info.l2_bytes = card.l2_bytes;
  info.shared_per_group = card.shared_per_block;
  info.shared_per_unit = card.shared_per_multiprocessor;
  info.max_group_size = 1024;
  return info;
}

}  // namespace anydnn::impl::cuda
