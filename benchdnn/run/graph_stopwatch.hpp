#pragma once

#include "run/timing.hpp"

namespace bench {

std::unique_ptr<Stopwatch> make_graph_stopwatch(const anydnn::stream& stream, const Launch& launch, size_t sets);
double cuda_l2_bytes(const anydnn::engine& engine);

}  // namespace bench
