// The host as a device. Primitives run inside execute, in the caller's oneTBB arena.
#include "cpu/runtime/device.hpp"

#include <oneapi/tbb/info.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "common/core/scratchpad.hpp"
#include "common/util/arithmetic.hpp"
#include "cpu/runtime/isa.hpp"

namespace anydnn::impl::cpu {
namespace {

const std::string& processor_name() {
  static Immortal<std::string> name([]() -> std::string {
    std::ifstream file("/proc/cpuinfo");
    for (std::string line; std::getline(file, line);) {
      const size_t colon = line.find(": ");
      if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
    }
    return "CPU";
  }());
  return *name;
}

DeviceInfo describe_host(Isa isa) {
  DeviceInfo info;
  info.backend = "cpu";
  info.name = processor_name();
  info.arch = static_cast<int>(isa);
  info.is_host = true;
  info.compute_units = tbb::info::default_concurrency();
  info.f32_rate = 9e3 * lanes_of(isa) * info.compute_units;
  info.bandwidth = std::min(10e3 * info.compute_units, 100e3);
  info.launch_us = 1;
  return info;
}

class HostQueue final : public Queue {
 public:
  using Queue::Queue;
  void wait() override {}
};

class Host final : public Device {
 public:
  explicit Host(Isa isa) : Device(describe_host(isa)) {}

  const std::vector<Implementation>& implementations() const override { return cpu::implementations(); }
  const void* address_space() const override { return nullptr; }

  Storage allocate(int64_t bytes) override {
    void* pointer = std::aligned_alloc(ScratchLedger::kAlignment, round_up(bytes, ScratchLedger::kAlignment));
    if (pointer == nullptr) fail(anydnn_out_of_memory, "cannot allocate {} bytes on the host", bytes);
    return {pointer, std::free};
  }
  void read(Buffer from, void* to, int64_t bytes) override { std::memcpy(to, from.as(), bytes); }
  void write(Buffer to, const void* from, const Footprint& footprint) override { footprint.copy(to.as(), from); }
  void zero(Buffer to, int64_t bytes) override { std::memset(to.as(), 0, bytes); }
  std::unique_ptr<Queue> make_queue() override { return std::make_unique<HostQueue>(*this); }
};

}  // namespace

Backend backend() {
  return {"cpu", [](const Settings&) { return std::vector{processor_name()}; },
          [](size_t, Opening, const Settings& settings) -> std::shared_ptr<Device> {
            return std::make_shared<Host>(best_isa(settings.max_cpu_isa));
          },
          implementations};
}

}  // namespace anydnn::impl::cpu
