// The tests replace this file, to run benchdnn on cards that are only described.
#include "cli/interpreter.hpp"

namespace bench {

anydnn::engine open_engine(anydnn::engine::kind kind, size_t index) { return {kind, index}; }

}  // namespace bench
