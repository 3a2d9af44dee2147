// A device that compiles kernels at run time, and the kernels themselves.
#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <type_traits>

#include "common/core/arguments.hpp"
#include "common/core/device.hpp"
#include "common/util/cache.hpp"
#include "common/util/settings.hpp"
#include "gpu/common/jit/source.hpp"

namespace anydnn::impl::gpu {

// Holds the values of a kernel's parameters, in order.
class KernelArgs {
 public:
  struct Item {
    const void* value;  // For a BUFFER parameter, it points to a Buffer.
    size_t bytes;
    bool is_buffer;
  };

  template <class... Values>
  explicit KernelArgs(const Values&... values) {
    (add(values), ...);
  }
  KernelArgs(const KernelArgs&) = delete;
  KernelArgs& operator=(const KernelArgs&) = delete;

  // Gives the stored value, which may be changed between launches.
  template <class T>
  T& add(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    return *static_cast<T*>(add_bytes(&value, sizeof(T), alignof(T), std::is_same_v<T, Buffer>));
  }
  void add(const LaunchSizes& sizes) { add_bytes(sizes.bytes.data(), sizes.bytes.size(), alignof(int64_t), false); }

  static constexpr size_t kCapacity = 3 * kMaxPostOps + 64;
  const Item* begin() const { return items_.data(); }
  const Item* end() const { return items_.data() + count_; }

 private:
  void* add_bytes(const void* value, size_t bytes, size_t alignment, bool is_buffer) {
    used_ = round_up(used_, alignment);
    if (used_ + bytes > storage_.size())
      fail(anydnn_runtime_error, "a kernel's parameters pass {} bytes", storage_.size());
    void* stored = std::memcpy(&storage_[used_], value, bytes);
    items_.at(count_++) = {stored, bytes, is_buffer};
    used_ += bytes;
    return stored;
  }

  alignas(128) std::array<std::byte, 3840> storage_;
  std::array<Item, kCapacity> items_;
  size_t count_ = 0;
  int64_t used_ = 0;
};

// Grids have one dimension.
struct Grid {
  int64_t groups = 1;
  int threads = 1;
  int shared_bytes = 0;  // This is CUDA's dynamic shared memory.
  int cluster = 1;       // This is CUDA's blocks per cluster.
  // If CUDA's grid has up to this many blocks for each SM, they are spread evenly, though some then start later.
  int spread_up_to = 0;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void launch(Queue& queue, const Grid& grid, const KernelArgs& args) const = 0;
};
using KernelPtr = std::shared_ptr<const Kernel>;

// A Program is a binary, loaded on one device. Its kernels keep it alive.
class Program {
 public:
  virtual ~Program() = default;
  virtual KernelPtr kernel(const char* entry) const = 0;
};

class Device : public impl::Device {
 public:
  Device(DeviceInfo info, Settings settings) : impl::Device(std::move(info)), settings_(std::move(settings)) {}

  // Takes the kernel from this device's programs, the process's binaries, the disk or else the compiler.
  KernelPtr build(const Source& source, const char* entry);
  // Empties the cache of programs, as compiling many others would. Those that a kernel or a graph uses stay loaded.
  void forget_programs() { programs_.clear(); }

 protected:
  const Settings& settings() const { return settings_; }

  // Returns all that decides the binary besides the text: compiler, version, target and options.
  virtual std::string toolchain() const = 0;
  // Fails with the compiler's log.
  virtual std::string compile(const std::string& text) const = 0;
  virtual std::shared_ptr<const Program> load(const std::string& binary) = 0;

 private:
  struct Loaded {
    std::shared_ptr<const std::string> binary;
    std::shared_ptr<const Program> program;
  };
  Loaded read_or_compile(const std::string& key, const std::string& text, const std::string& file);

  Settings settings_;
  LruCache<std::string, std::shared_ptr<const Program>> programs_;
};

// This is a shorthand for implementations, which are handed the core's Device.
inline KernelPtr build(impl::Device& device, const Source& source, const char* entry) {
  return static_cast<Device&>(device).build(source, entry);
}

// A SizedKernel is a kernel with the sizes and the grid of one problem.
struct SizedKernel {
  SizedKernel() = default;
  SizedKernel(impl::Device& device, const Source& source, const char* entry, const Grid& launch_grid)
      : kernel(build(device, source, entry)), sizes(source.launch_sizes()), grid(launch_grid) {}

  // The values must start with `sizes`.
  void launch(Queue& queue, const KernelArgs& values) const {
    if (grid.groups > 0) kernel->launch(queue, grid, values);
  }

  KernelPtr kernel;
  LaunchSizes sizes;
  Grid grid;
};

// Returns the size of a group for kernels that do not care.
inline int usual_threads(const DeviceInfo& device) { return std::min(256, device.max_group_size); }
inline Grid thread_each(int64_t count, const DeviceInfo& device) {
  return {div_up(count, usual_threads(device)), usual_threads(device)};
}

}  // namespace anydnn::impl::gpu
