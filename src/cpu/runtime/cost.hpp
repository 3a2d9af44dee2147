// The CPU's implementations estimate their work in cycles of one core.
#pragma once

#include "common/core/implementation.hpp"
#include "cpu/runtime/isa.hpp"
#include "cpu/runtime/workers.hpp"

namespace anydnn::impl::cpu {

// A core does two vectors of multiply-adds in a cycle.
inline double multiply_adds_per_cycle(const DeviceInfo& device) { return 2. * lanes_of(isa_of(device)); }

// Cores run unevenly, so the last task to end is late by a part of its length, the `lateness`.
inline double estimate_us(const DeviceInfo& device, const Workers& workers, double task_cycles,
                          double lateness = 0.25) {
  constexpr double kWakingUs = 1.5;        // The other threads take this long to wake.
  constexpr double kStartingCycles = 300;  // Every task has this fixed cost.
  const double cycles_per_us = device.f32_rate / device.compute_units / (2 * multiply_adds_per_cycle(device));
  const double task_us = (task_cycles + kStartingCycles) / cycles_per_us;
  return device.launch_us + workers.us(task_us) + (workers.count() > 1 ? kWakingUs + task_us * lateness : 0);
}

}  // namespace anydnn::impl::cpu
