// Lets several processes share a device without disturbing each other's times. A process uses the device only in its
// turn, which is a lock on a file, and gives the turn up while it computes on the host.
#pragma once

#include <string>

namespace bench {

// The thread has the turn while this exists. With an empty path it takes none.
class DeviceTurn {
 public:
  explicit DeviceTurn(const std::string& path);
  DeviceTurn(const DeviceTurn&) = delete;
  DeviceTurn& operator=(const DeviceTurn&) = delete;
  ~DeviceTurn();
};

// Other processes may use the device while this exists.
class HostWork {
 public:
  HostWork();
  HostWork(const HostWork&) = delete;
  HostWork& operator=(const HostWork&) = delete;
  ~HostWork();

 private:
  int lock_file_;
};

}  // namespace bench
