#pragma once

#include <cstdint>
#include <functional>

namespace anydnn::impl::cpu {

// Calls body(begin, end) on pieces of [0, count), in the caller's oneTBB arena. Pieces shorter than `grain` are not
// split further.
void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body);

// Limits the threads that oneTBB uses in the whole process. 0 lifts the limit.
void limit_threads(int threads);

}  // namespace anydnn::impl::cpu
