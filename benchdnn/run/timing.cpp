#include "run/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#ifdef BENCHDNN_WITH_CUDA
#include "run/graph_stopwatch.hpp"
#endif

namespace bench {
namespace {

class WallStopwatch final : public Stopwatch {
 public:
  WallStopwatch(anydnn::stream stream, Launch launch, size_t sets)
      : stream_(std::move(stream)), launch_(std::move(launch)), sets_(sets), count_(sets) {
    constexpr double kShortestLapUs = 2000;
    const double first = lap_us();  // also warms up
    const double each = first > kShortestLapUs ? first : lap_us();
    count_ *= static_cast<size_t>(std::clamp(kShortestLapUs / (each * static_cast<double>(sets)), 1., 1000.));
  }

  double lap_us() override {
    // On the CPU, threads that slept through the other side's lap take milliseconds to spread over the cores again.
    constexpr double kWakingMs = 50;
    if (stream_.get_engine().get_backend() == "cpu") {
      for (const double end = now_ms() + kWakingMs; now_ms() < end; stream_.wait()) launch_(0);
    }
    const double start = now_ms();
    for (size_t i = 0; i < count_; ++i) launch_(i % sets_);
    stream_.wait();
    return (now_ms() - start) * 1e3 / static_cast<double>(count_);
  }

 private:
  anydnn::stream stream_;
  Launch launch_;
  size_t sets_;
  size_t count_;
};

}  // namespace

std::unique_ptr<Stopwatch> make_stopwatch(const anydnn::stream& stream, const Launch& launch, size_t sets) {
#ifdef BENCHDNN_WITH_CUDA
  const anydnn::engine engine = stream.get_engine();
  if (engine.get_backend() == "cuda" && engine.get_kind() == anydnn::engine::kind::gpu)
    return make_graph_stopwatch(stream, launch, sets);
#endif
  return std::make_unique<WallStopwatch>(stream, launch, sets);
}

size_t rotation_length(const anydnn::engine& engine, double bytes) {
  if (engine.get_backend() == "cpu") return 1;
  constexpr double kMostSets = 512;
  double l2_bytes = 64 << 20;  // where the device does not tell
#ifdef BENCHDNN_WITH_CUDA
  if (engine.get_backend() == "cuda") l2_bytes = cuda_l2_bytes(engine);
#endif
  return static_cast<size_t>(std::clamp(std::floor(2 * l2_bytes / std::max(bytes, 1.)) + 1, 2., kMostSets));
}

anydnn::memory reordered(const anydnn::stream& stream, const anydnn::memory& from, const anydnn::memory::desc& layout) {
  anydnn::memory to(layout, from.get_engine());
  anydnn::reorder(from, to).execute(to.get_engine() == stream.get_engine() ? stream : anydnn::stream(to.get_engine()),
                                    from, to);
  return to;
}

std::vector<Arguments> replicate(const anydnn::stream& stream, const Arguments& original, size_t sets) {
  std::vector<Arguments> copies(sets, original);
  for (size_t i = 1; i < sets; ++i) {
    for (auto& [arg, memory] : copies[i]) {
      if (arg != ANYDNN_ARG_SCRATCHPAD && memory.get_desc().get_data_type() != DataType::s64)
        memory = reordered(stream, memory, memory.get_desc());
    }
    for (const auto& [arg, buffer] : original) {  // what is in place stays so
      for (const auto& [other, same] : original) {
        if (other < arg && same == buffer) copies[i][arg] = copies[i][other];
      }
    }
  }
  anydnn::stream(stream).wait();
  return copies;
}

std::vector<double> race(const std::vector<Stopwatch*>& watches, const Globals& globals) {
  const int64_t rounds = globals.fixed_rounds > 0 ? globals.fixed_rounds : globals.mode == 'F' ? 3 : 9;
  const double deadline = globals.fixed_rounds > 0 ? HUGE_VAL : now_ms() + globals.max_ms;
  std::vector<std::vector<double>> laps(watches.size());
  for (int64_t round = 0; round < rounds && (round == 0 || now_ms() < deadline); ++round) {
    for (size_t i = 0; i < watches.size(); ++i) laps[i].push_back(watches[i]->lap_us());
  }
  std::vector<double> medians;
  for (std::vector<double>& times : laps) {
    std::sort(times.begin(), times.end());
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

size_t fastest_of(const std::vector<Stopwatch*>& watches) {
  std::vector<std::pair<double, size_t>> first(watches.size());
  for (size_t i = 0; i < watches.size(); ++i) first[i] = {watches[i]->lap_us(), i};
  std::sort(first.begin(), first.end());
  std::vector<Stopwatch*> leaders(std::min<size_t>(watches.size(), 4));
  for (size_t i = 0; i < leaders.size(); ++i) leaders[i] = watches[first[i].second];
  Globals final_round;
  final_round.fixed_rounds = 3;
  const std::vector<double> times = race(leaders, final_round);
  return first[std::min_element(times.begin(), times.end()) - times.begin()].second;
}

double now_ms() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace bench
