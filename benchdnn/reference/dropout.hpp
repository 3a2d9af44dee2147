// --attr-dropout=P[:SEED[:TAG[:OFFSET[:HOST]]]], and which elements it keeps.
#pragma once

#include "check/host_tensor.hpp"

namespace bench {

struct Dropout {
  explicit Dropout(const std::string& text);

  // Returns 1 for each element that is kept. They are numbered by their offsets in this layout.
  HostTensor kept(const anydnn::memory::desc& layout) const;

  // The two integers are floats, as all values of a HostTensor are.
  float probability, seed, offset;
  std::string tag;  // It is "undef" if the primitive writes no mask.
};

}  // namespace bench
