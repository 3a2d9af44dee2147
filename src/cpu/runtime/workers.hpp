// Tasks on threads that each have a share of the scratchpad.
#pragma once

#include <cstdint>

#include "common/core/arguments.hpp"

namespace anydnn::impl::cpu {

// Rounds up to an odd number of cache lines, so that rows at this distance spread over all sets of a cache.
constexpr int64_t spread(int64_t floats) { return (div_up(floats, 16) | 1) * 16; }

// Workers are at most `count` threads of the caller's oneTBB arena, however wide that is. Which of them runs a task
// must not change its result.
class Workers {
 public:
  Workers() = default;
  Workers(const DeviceInfo& device, int64_t tasks);

  // A Share is room for each worker.
  struct Share {
    Slot slot;
    int64_t bytes = 0;

    template <class T = float>
    T* of(const Args& args, int worker) const {
      return (args[slot] + worker * bytes).template as<T>();
    }
    float* if_booked(const Args& args, int worker) const { return bytes > 0 ? of(args, worker) : nullptr; }
  };
  template <class T = float>
  Share book(ScratchLedger& ledger, int64_t count) const {
    const int64_t bytes = round_up(checked_size(count, sizeof(T), 0, "the scratchpad"), kCacheLine);
    return {ledger.book(count_, bytes), bytes};
  }

  int count() const { return count_; }
  // Returns the same threads, and so the same shares, for another number of tasks.
  Workers with_tasks(int64_t tasks) const {
    Workers same = *this;
    same.tasks_ = tasks;
    return same;
  }
  // Returns the time of all tasks, given that of one on one core.
  double us(double task_us) const { return static_cast<double>(div_up(tasks_, count_)) * task_us; }

  // Calls body(task, worker) for every task. A worker takes neighbouring tasks in order, and then helps the others.
  template <class Body>
  void run(const Body& body) const {
    run(&body, [](const void* erased, int64_t task, int worker) { (*static_cast<const Body*>(erased))(task, worker); });
  }

  static constexpr int kMostWorkers = 256;

 private:
  static constexpr int64_t kCacheLine = 64;
  void run(const void* body, void (*call)(const void*, int64_t, int)) const;

  int64_t tasks_ = 0;
  int count_ = 1;
};

}  // namespace anydnn::impl::cpu
