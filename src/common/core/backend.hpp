// A backend as the engine sees it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/core/device.hpp"
#include "common/util/settings.hpp"

namespace anydnn::impl {

// A context takes time and memory, so an engine opens only its first device at once.
enum class Opening { now, at_first_use };

struct Backend {
  const char* name;
  // Returns the names of its devices. Where there are none, it throws an error that says why.
  std::vector<std::string> (*list)(const Settings&);
  std::shared_ptr<Device> (*open)(size_t index, Opening, const Settings&);
  const std::vector<Implementation>& (*implementations)();
};

// The backends are in order of preference, the CPU last. src/backends.cpp defines it, and is the only file that names
// them all.
const std::vector<Backend>& backends();

}  // namespace anydnn::impl
