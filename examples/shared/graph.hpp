// Launching a whole network at once.
#pragma once

#include <anydnn/anydnn.hpp>
#include <functional>

namespace example {

using Launch = std::function<void()>;

// `enqueue` executes primitives on `queue`. Gives a function that does the same by launching one CUDA graph, or an
// empty one if they do not all run on CUDA.
Launch as_graph(const anydnn::stream& queue, const Launch& enqueue);

}  // namespace example
