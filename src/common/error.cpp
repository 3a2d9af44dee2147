#include "common/error.hpp"

namespace anydnn::impl {
namespace {

// Made ahead, because there may be no room for it when it is needed.
const error kHostIsFull(anydnn_out_of_memory, "the host is out of memory");

}  // namespace

void fail_out_of_memory() { throw error(kHostIsFull); }

}  // namespace anydnn::impl
