#include "cpu/runtime/workers.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>

namespace anydnn::impl::cpu {

Workers::Workers(const DeviceInfo& device, int64_t tasks)
    : tasks_(tasks),
      count_(static_cast<int>(std::clamp<int64_t>(tasks, 1, std::min(device.compute_units, kMostWorkers)))) {}

void Workers::run(const void* body, void (*call)(const void*, int64_t, int)) const {
  const int count = count_ == 1 ? 1 : std::min(count_, tbb::this_task_arena::max_concurrency());
  if (count == 1) {
    for (int64_t task = 0; task < tasks_; ++task) call(body, task, 0);
    return;
  }
  struct alignas(kCacheLine) Backlog {
    int64_t next;
    int64_t end;
  };
  Backlog backlogs[kMostWorkers];
  for (int i = 0; i < count; ++i) backlogs[i] = {tasks_ * i / count, tasks_ * (i + 1) / count};
  const auto work = [&](int worker) {
    const DefaultFloatMode mode;
    for (int i = 0; i < count; ++i) {
      Backlog& backlog = backlogs[(worker + i) % count];
      const std::atomic_ref next(backlog.next);
      while (next.load(std::memory_order_relaxed) < backlog.end) {
        const int64_t task = next.fetch_add(1, std::memory_order_relaxed);
        if (task < backlog.end) call(body, task, worker);
      }
    }
  };
  // The loop is isolated, because the caller may hold a lock, and must not take up its own other tasks while it waits.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(0, count, work, tbb::static_partitioner()); });
}

}  // namespace anydnn::impl::cpu
