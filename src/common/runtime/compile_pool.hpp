// The threads that compile kernels in the background. They exist only while there are jobs.
//
// A job is only a head start: whoever needs its result does the same work, or waits for the thread that is doing it.
// So a job may be dropped at any time before it starts, and its errors are ignored.
#pragma once

#include <functional>

namespace anydnn::impl {

// Queues a job for `owner`, and starts a thread unless `most_threads` are already running.
void compile_in_background(const void* owner, int most_threads, std::function<void()> job);

// Drops the owner's jobs that have not started, and waits for the others.
void end_background_jobs(const void* owner);

}  // namespace anydnn::impl
