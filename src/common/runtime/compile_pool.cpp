#include "common/runtime/compile_pool.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "common/util/float_mode.hpp"
#include "common/util/lifetime.hpp"

namespace anydnn::impl {
namespace {

thread_local bool is_pool_thread = false;

class CompilePool {
 public:
  void submit(const void* owner, int most_threads, std::function<void()> work) {
    std::call_once(hooks_, [] { install_hooks(); });
    const std::lock_guard lock(mutex_);
    if (is_closed_) return;
    queued_.push_back({owner, std::move(work)});
    has_work_.notify_one();
    if (threads_ >= most_threads || std::cmp_less_equal(queued_.size(), idle_threads_)) return;
    try {
      std::thread([this] { serve(); }).detach();
      ++threads_;
    } catch (const std::system_error&) {  // The process is at its limit of threads, so the first execution compiles.
      queued_.pop_back();
    }
  }

  void end_jobs(const void* owner) {
    const auto is_its = [&](const Job& job) { return job.owner == owner; };
    std::unique_lock lock(mutex_);
    queued_.remove_if(is_its);
    changed_.wait(lock, [&] { return std::ranges::none_of(running_, is_its); });
  }

  // The process is ending, and the compilers' own static objects are about to be destroyed.
  void close() {
    std::unique_lock lock(mutex_);
    is_closed_ = true;
    if (!is_pool_thread) changed_.wait(lock, [&] { return running_.empty(); });
  }

 private:
  struct Job {
    const void* owner;
    std::function<void()> work;
  };

  static void install_hooks();

  void serve() {
    is_pool_thread = true;
    const DefaultFloatMode mode;
    std::unique_lock lock(mutex_);
    while (true) {
      // Starting a thread takes longer than a job whose kernel is at hand, so an idle one stays for a while.
      constexpr std::chrono::milliseconds kLongestIdle{100};
      ++idle_threads_;
      has_work_.wait_for(lock, kLongestIdle, [&] { return !queued_.empty() || is_closed_; });
      --idle_threads_;
      changed_.wait(lock, [&] { return forks_ == 0; });
      if (queued_.empty() || is_closed_) break;
      running_.splice(running_.begin(), queued_, queued_.begin());
      const auto job = running_.begin();
      lock.unlock();
      try {
        job->work();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the thread that needs the kernel reports it.
      }
      job->work = nullptr;  // What the job holds is released before its owner may end.
      lock.lock();
      running_.erase(job);
      changed_.notify_all();
    }
    --threads_;
  }

  // A child would inherit the locks of running jobs without the threads that release them, so fork waits for those.
  // A driver may itself fork inside a job, to run its linker.
  void before_fork() {
    if (is_pool_thread) return;
    std::unique_lock lock(mutex_);
    ++forks_;
    changed_.wait(lock, [&] { return running_.empty(); });
    lock.release();
  }

  void after_fork_in_parent() {
    if (is_pool_thread) return;
    --forks_;
    changed_.notify_all();
    mutex_.unlock();
  }

  void after_fork_in_child() {
    if (is_pool_thread) return;
    forks_ = threads_ = idle_threads_ = 0;
    // The old ones count waiters that the child does not have.
    new (&changed_) std::condition_variable;
    new (&has_work_) std::condition_variable;
    mutex_.unlock();
  }

  std::once_flag hooks_;
  std::mutex mutex_;
  std::condition_variable changed_, has_work_;
  std::list<Job> queued_, running_;
  int threads_ = 0, idle_threads_ = 0;
  int forks_ = 0;  // This many threads are waiting to fork.
  bool is_closed_ = false;
};

CompilePool& pool() {
  static Immortal<CompilePool> one;
  return *one;
}

// The compilers make static objects during their first compilation, so exit destroys those before it runs a handler
// that was registered earlier. The destructors of the main thread's own objects run before all of them.
void close_when_main_thread_ends() {
  struct Closer {
    ~Closer() { pool().close(); }
  };
  if (gettid() != getpid()) return;
  [[maybe_unused]] thread_local const Closer closer;
}

// This covers a program whose main thread never creates a primitive.
[[maybe_unused]] const bool kIsWatchingMainThread = (close_when_main_thread_ends(), true);

void CompilePool::install_hooks() {
  pthread_atfork([] { pool().before_fork(); }, [] { pool().after_fork_in_parent(); },
                 [] { pool().after_fork_in_child(); });
  std::atexit([] { pool().close(); });  // This covers a call of exit on another thread.
}

}  // namespace

void compile_in_background(const void* owner, int most_threads, std::function<void()> job) {
  close_when_main_thread_ends();
  pool().submit(owner, most_threads, std::move(job));
}

void end_background_jobs(const void* owner) { pool().end_jobs(owner); }

}  // namespace anydnn::impl
