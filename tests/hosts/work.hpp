#pragma once

#include <anydnn/anydnn.hpp>
#include <cstdio>
#include <vector>

// Rounds enough values to start the CPU's threads, and prints one of them.
inline void round_and_print() {
  using anydnn::memory;
  const anydnn::engine eng(anydnn::engine::kind::any, 0);
  std::vector<float> from(1 << 20, 2.25F);
  std::vector<signed char> to(from.size());
  const memory src({{1 << 20}, memory::data_type::f32, memory::format_tag::a}, eng, from.data());
  const memory dst({{1 << 20}, memory::data_type::s8, memory::format_tag::a}, eng, to.data());
  anydnn::stream queue(eng);
  anydnn::reorder(src, dst).execute(queue, src, dst);
  queue.wait();
  if (src != dst && src.get_desc() != dst.get_desc()) std::printf("%d ", to.back());
}
