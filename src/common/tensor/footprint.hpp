// The bytes that a tensor occupies, without its gaps. The gaps may belong to another tensor that is being written, so a
// copy back to the user's memory must not touch them.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace anydnn::impl {

struct Tensor;

class Footprint {
 public:
  // One contiguous range.
  explicit Footprint(int64_t bytes) : run_bytes_(bytes) {}
  // Offsets count from the tensor's first element.
  explicit Footprint(const Tensor& tensor);

  bool is_contiguous() const { return loops_.empty(); }
  // Tells whether it has a byte in [begin, end).
  bool intersects(int64_t begin, int64_t end) const { return intersects(0, begin, end); }

  // What a GPU copies in one call: `rows` runs of `row_bytes`, which start `pitch` bytes apart.
  struct Rectangle {
    int64_t offset, row_bytes, pitch, rows;
  };
  void for_each_rectangle(const std::function<void(const Rectangle&)>& visit) const;
  // Copies between two host buffers that both have this footprint.
  void copy(void* to, const void* from) const;

 private:
  struct Loop {
    int64_t count;
    int64_t pitch;  // The pitch is in bytes.
  };
  int64_t span_from(size_t loop) const;
  bool intersects(size_t loop, int64_t begin, int64_t end) const;

  int64_t run_bytes_;
  std::vector<Loop> loops_;  // They repeat the run, and are listed from the outside in.
};

}  // namespace anydnn::impl
