// Turns what a driver reports of a device into what planning needs.
#pragma once

#include <algorithm>
#include <string>

#include "common/core/device.hpp"

namespace anydnn::impl::ocl {

enum class Maker { other, cpu, nvidia, amd };

struct Card {
  std::string name;
  Maker maker;
  int arch;  // This is NVIDIA's compute capability, where the driver tells it.
  int compute_units;
  int clock_mhz;
  int64_t cache_bytes;
  int64_t local_bytes;
  int max_group_size;
};

// OpenCL tells neither the width of a compute unit nor the memory's speed, so both are typical ones for the maker.
inline DeviceInfo describe_card(const Card& card) {
  const bool is_wide = card.maker == Maker::nvidia && card.arch > 80;
  const double per_clock = is_wide ? 256 : card.maker == Maker::nvidia || card.maker == Maker::amd ? 128 : 16;
  const bool is_data_centre = card.arch >= 60 && card.arch < 120 && card.arch % 10 == 0;
  const double operations_per_byte = card.maker == Maker::cpu ? 1 : !is_data_centre ? 30 : is_wide ? 17 : 12;
  // A processor runs kernels that were shaped for GPUs far below its peak.
  const double share_of_peak = card.maker == Maker::cpu ? 0.1 : 0.75;

  DeviceInfo info;
  info.backend = "ocl";
  info.name = card.name;
  info.arch = card.arch;
  info.compute_units = std::max(card.compute_units, 1);
  info.f32_rate = share_of_peak * per_clock * info.compute_units * std::max(card.clock_mhz, 300);
  info.bandwidth = info.f32_rate / operations_per_byte;
  info.link_bandwidth = 12e3;
  info.launch_us = card.maker == Maker::cpu ? 20 : 2.4;
  info.l2_bytes = card.cache_bytes;
  info.shared_per_group = info.shared_per_unit = card.local_bytes;
  info.max_group_size = card.max_group_size;
  return info;
}

}  // namespace anydnn::impl::ocl
