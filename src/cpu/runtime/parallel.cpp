#include "cpu/runtime/parallel.hpp"
#include "common/util/float_mode.hpp"
#include "common/util/lifetime.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <mutex>
#include <optional>

namespace anydnn::impl::cpu {

void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body) {
  using Range = tbb::blocked_range<int64_t>;
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(Range(0, count, std::max<int64_t>(grain, 1)), [&](const Range& piece) {
      const DefaultFloatMode mode;
      body(piece.begin(), piece.end());
    });
  });
}

void limit_threads(int threads) {
  static std::mutex mutex;
  static Immortal<std::optional<tbb::global_control>> limit;
  const std::lock_guard lock(mutex);
  limit->reset();
  if (threads > 0) limit->emplace(tbb::global_control::max_allowed_parallelism, threads);
}

}  // namespace anydnn::impl::cpu
