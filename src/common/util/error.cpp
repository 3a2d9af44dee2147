#include "common/util/error.hpp"

namespace anydnn::impl {
namespace {

const error& host_is_full() {
  static Immortal<error> message(anydnn_out_of_memory, "the host is out of memory");
  return *message;
}

// The error is made when the library loads, because there may be no room for it when it is needed.
[[maybe_unused]] const error& kMadeAhead = host_is_full();

}  // namespace

void fail_out_of_memory() { throw error(host_is_full()); }

}  // namespace anydnn::impl
