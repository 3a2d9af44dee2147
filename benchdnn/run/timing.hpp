// Measuring time. docs/performance.md gives the reasons for the method.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "cli/options.hpp"

namespace bench {

using Arguments = std::unordered_map<int, anydnn::memory>;

// Enqueues one execution on the buffers of one set.
using Launch = std::function<void(size_t set)>;

class Stopwatch {
 public:
  virtual ~Stopwatch() = default;
  // One burst of executions over all the sets, in microseconds for each.
  virtual double lap_us() = 0;
};

// On CUDA it replays a graph between two events. Elsewhere it fills the queue and reads the host's clock.
std::unique_ptr<Stopwatch> make_stopwatch(const anydnn::stream& stream, const Launch& launch, size_t sets);

// How many sets of buffers make `bytes` come from memory and not from the cache of a GPU.
size_t rotation_length(const anydnn::engine& engine, double bytes);
// That many copies of the arguments, the first being the original. They share the scratchpad.
std::vector<Arguments> replicate(const anydnn::stream& stream, const Arguments& original, size_t sets);
// A copy of a memory in another layout.
anydnn::memory reordered(const anydnn::stream& stream, const anydnn::memory& from, const anydnn::memory::desc& layout);

// Laps turn and turn about, and gives the median of each.
std::vector<double> race(const std::vector<Stopwatch*>& watches, const Globals& globals);

// The index of the fastest. One lap is noisy, so the leaders race again.
size_t fastest_of(const std::vector<Stopwatch*>& watches);

double now_ms();

}  // namespace bench
