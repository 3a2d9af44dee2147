// What the core needs from a backend: descriptions of devices, memory, and queues.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "anydnn/types.hpp"
#include "common/tensor/footprint.hpp"

namespace anydnn::impl {

// This is all that planning may know of a device. Times are microseconds, and rates are sustained ones per microsecond.
struct DeviceInfo {
  std::string backend;
  std::string name;
  int arch = 0;           // This is CUDA's compute capability, such as 90.
  int compute_units = 1;  // This counts SMs, compute units or cores.
  bool is_host = false;
  double f32_rate = 1;          // This counts f32 operations outside the tensor cores.
  double tensor_rate = 0;       // This counts operations on 16-bit values in the tensor cores.
  double int8_tensor_rate = 0;  // This counts the same on 8-bit integers.
  double sm_clocks = 0;         // On CUDA, this counts the clock cycles of all SMs together.
  double bandwidth = 1;         // This counts bytes of its own memory.
  double link_bandwidth = 1;    // This counts bytes to or from the host.
  double launch_us = 0;
  int64_t l2_bytes = 0;
  int64_t shared_per_group = 0;  // One block or work-group can have this many bytes of shared memory.
  int64_t shared_per_unit = 0;
  int max_group_size = 1;
};

// A Buffer is a place in a device's memory. OpenCL's handles cannot be offset, so the two parts travel together.
struct Buffer {
  void* handle;
  int64_t offset;

  Buffer operator+(int64_t bytes) const { return {handle, offset + bytes}; }
  // Returns the address, where the handle is one: on the CPU and on CUDA.
  template <class T = std::byte>
  T* as() const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(handle) + offset);
  }
};

// Owns an allocation; get() is its handle. It may be released while queued work still uses it.
using Storage = std::shared_ptr<void>;

// Building throws this for a kernel that cannot run in groups as large as it was planned for.
struct GroupTooLarge : error {
  GroupTooLarge(std::string text, int threads) : error(anydnn_runtime_error, std::move(text)), limit(threads) {}
  int limit;
};

class Queue;
struct Implementation;

class Device {
 public:
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  const DeviceInfo& info() const { return info_; }
  virtual const std::vector<Implementation>& implementations() const = 0;
  // Devices with the same address space can use each other's buffers. The host's is null.
  virtual const void* address_space() const = 0;
  // Tells whether a buffer's handle is its address. If not, handles count as well aligned.
  virtual bool has_addresses() const { return true; }
  // Returns the buffer's address, or a number with its alignment.
  uintptr_t position(Buffer buffer) const {
    return (has_addresses() ? reinterpret_cast<uintptr_t>(buffer.handle) : 0) + buffer.offset;
  }

  // Returns the same device, with DeviceInfo::max_group_size lowered to this. It is null where no kernel can need that.
  virtual std::shared_ptr<Device> with_group_limit(int /*threads*/) const { return nullptr; }

  virtual Storage allocate(int64_t bytes) = 0;
  // These wait for all work on the device, and are complete when they return.
  virtual void read(Buffer from, void* to, int64_t bytes) = 0;
  virtual void write(Buffer to, const void* from, const Footprint& footprint) = 0;
  // This is for memory that no queued work uses. It is complete when it returns.
  virtual void zero(Buffer to, int64_t bytes) = 0;
  virtual std::unique_ptr<Queue> make_queue() = 0;

 private:
  DeviceInfo info_;
};

// A Queue runs one stream's work on one device, in order.
class Queue {
 public:
  explicit Queue(Device& device) : device_(device) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  Device& device() const { return device_; }
  virtual void wait() = 0;
  // Tells whether work is being recorded for later, so that it cannot be waited for.
  virtual bool is_capturing() const { return false; }

  // This is a block of scratch memory that the queue lends again and again.
  struct Scratch {
    Storage storage;
    int64_t bytes = 0;
    std::shared_ptr<void> last_use = nullptr;  // A backend may keep here what it needs to tell when the block is free.
  };

  // A Lease is scratch memory that is the holder's while it enqueues. Work that is enqueued later may get the same
  // bytes.
  class Lease {
   public:
    Lease(Queue* lender, Scratch scratch) : lender_(lender), scratch_(std::move(scratch)) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();
    Buffer buffer() const { return {scratch_.storage.get(), 0}; }

   private:
    Queue* lender_;  // It is null if the block is not to be given back.
    Scratch scratch_;
  };
  virtual Lease lease(int64_t bytes);

 protected:
  // Tells whether work that this thread enqueues now would start after all earlier work that uses the block.
  virtual bool may_reuse(const Scratch& /*scratch*/) const { return true; }
  // A lease calls this when its holder has enqueued all of its work.
  virtual void mark_use(Scratch& /*scratch*/) noexcept {}

 private:
  Device& device_;
  std::mutex mutex_;
  std::vector<Scratch> spares_;  // There are several only if leases have overlapped.
  size_t blocks_made_ = 0;
};

}  // namespace anydnn::impl
