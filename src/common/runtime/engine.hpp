// What stands behind the handles engine, stream and memory.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "anydnn/engine.hpp"
#include "anydnn/memory.hpp"
#include "common/core/device.hpp"
#include "common/core/problem.hpp"
#include "common/util/cache.hpp"
#include "common/util/settings.hpp"

namespace anydnn::impl {

class CacheEntry;

class Engine {
 public:
  // Memory lives on the first device.
  Engine(engine::kind kind, std::vector<std::shared_ptr<Device>> devices, Settings settings);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  // It waits for its kernels that are being compiled, because the user may destroy a borrowed context next.
  ~Engine();

  engine::kind kind() const { return kind_; }
  const Settings& settings() const { return settings_; }
  const std::vector<std::shared_ptr<Device>>& devices() const { return devices_; }
  Device& home() const { return *devices_.front(); }
  // Tells whether the memories and streams of one can be used with the primitives of the other.
  bool is_compatible(const Engine& other) const { return home().address_space() == other.home().address_space(); }

  // Ranks the implementations for a problem, or remembers having done so. Fails if none takes it.
  std::shared_ptr<const CacheEntry> decide(const Problem& problem);

 private:
  struct Key {
    std::shared_ptr<const Problem> problem;
    bool operator==(const Key& other) const { return problem->equals(*other.problem); }
  };
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };

  engine::kind kind_;
  std::vector<std::shared_ptr<Device>> devices_;
  Settings settings_;
  LruCache<Key, std::shared_ptr<const CacheEntry>, KeyHash> entries_;
};

// Returns text such as "cuda device 'NVIDIA H100'".
std::string to_string(const Engine& engine);

class Stream {
 public:
  // `home` is the queue on the engine's first device, if the caller brings one.
  explicit Stream(std::shared_ptr<Engine> engine, std::unique_ptr<Queue> home = nullptr);

  const std::shared_ptr<Engine>& engine() const { return engine_; }
  Queue& home() const { return *home_; }
  // Returns the queue that can use a device's buffers, or null. Those of the engine's other devices are made at their
  // first use.
  Queue* queue_for(const Device& device) const;

 private:
  std::shared_ptr<Engine> engine_;
  std::unique_ptr<Queue> home_;
  std::vector<Once<std::unique_ptr<Queue>>> others_;  // They are ordered by the device's index in the engine.
};

struct Memory {
  memory::desc desc;
  std::shared_ptr<Engine> engine;  // It is null for a host scalar.
  // This device holds the buffer. It is null for a host pointer that an `any` engine borrowed.
  Device* device = nullptr;
  Buffer buffer{};
  Storage storage;  // It is null if the buffer is borrowed.

  int64_t bytes = 0;  // It is desc.get_size(), less whatever the storage lacks of the gap after the last element.

  // This is a host copy that map_data gave out. For a tensor with gaps, `original` tells whether the caller wrote to
  // them.
  struct Mapping {
    std::vector<std::byte> copy, original;
  };
  std::mutex mutex;
  std::vector<Mapping> mappings;

  bool on_host() const { return device == nullptr || device->address_space() == nullptr; }
  bool is_on(const Device& other) const {
    return other.address_space() == (on_host() ? nullptr : device->address_space());
  }
};

}  // namespace anydnn::impl
