// From what the driver reports of a card to what planning needs.
#pragma once

#include <string>

#include "common/device.hpp"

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

inline DeviceInfo describe_card(const Card& card) {
  // Operations per clock and multiprocessor, and the shares of the data sheet's rates that long kernels sustain.
  const bool data_centre = card.arch % 10 == 0 && card.arch < 120;
  const double f32_per_clock = card.arch <= 80 ? 128 : 256;
  const double tensor_per_clock = card.arch == 90 ? 4096 : data_centre ? 2048 : 512;
  constexpr double kArithmeticShare = 0.75;
  constexpr double kMemoryShare = 0.9;
  const double clocks = card.multiprocessors * (card.clock_khz / 1e3) * kArithmeticShare;

  DeviceInfo info;
  info.backend = "cuda";
  info.name = card.name;
  info.arch = card.arch;
  info.units = card.multiprocessors;
  info.f32_rate = f32_per_clock * clocks;
  info.tensor_rate = tensor_per_clock * clocks;
  info.bandwidth = std::max(50e3, kMemoryShare * 2 * (card.memory_clock_khz / 1e3) * card.memory_bus_bits / 8);
  info.link_bandwidth = 12e3;  // from pageable memory
  info.launch_us = card.arch >= 90 ? 1 : 2;
  info.l2_bytes = card.l2_bytes;
  info.shared_per_group = card.shared_per_block;
  info.shared_per_unit = card.shared_per_multiprocessor;
  info.max_group_size = 1024;
  return info;
}

}  // namespace anydnn::impl::cuda
