#include "check/parallel.hpp"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>

namespace bench {

void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body) {
  const int64_t step = std::max<int64_t>(grain, 1);
  tbb::parallel_for(int64_t{0}, count, step, [&](int64_t begin) { body(begin, std::min(begin + step, count)); });
}

}  // namespace bench
