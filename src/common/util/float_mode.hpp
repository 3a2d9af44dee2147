#pragma once

#include <cfenv>

namespace anydnn::impl {

// Gives this thread the default floating-point mode for a scope: rounding to nearest, subnormal numbers, and no traps.
// Results then do not depend on the mode of the caller, or on the mode that a thread pool copied when it started.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    fegetmode(&callers_);
    fesetmode(FE_DFL_MODE);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { fesetmode(&callers_); }

 private:
  femode_t callers_{};
};

}  // namespace anydnn::impl
