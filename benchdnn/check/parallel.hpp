#pragma once

#include <cstdint>
#include <functional>

namespace bench {

// Calls body(begin, end) on pieces of [0, count) that are about `grain` long or longer.
void parallel_for(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body);

// Calls body(i) for each i, where that is a little work.
template <class Body>
void parallel_each(int64_t count, Body body) {
  parallel_for(count, 4096, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(i);
  });
}

}  // namespace bench
