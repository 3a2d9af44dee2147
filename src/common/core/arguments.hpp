// The arguments that a problem expects, and the buffers that one execution brings.
#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/core/attributes.hpp"
#include "common/core/device.hpp"
#include "common/core/scratchpad.hpp"
#include "common/tensor/tensor.hpp"
#include "common/util/inline_vector.hpp"

namespace anydnn::impl {

// Vector loads and TMA need this alignment.
constexpr int64_t kVectorBytes = 16;

// The ids that implementations use among themselves. No public key may take a number from 200 to 254.
enum InternalArg : int {
  kArgSaved = 200,       // A backward pass reads this tensor of the forward pass, which the user passes as SRC or DST.
  kArgOldDst = 201,      // A sum post-op reads the user's dst here, while the kernel writes to the scratchpad.
  kArgKeptFactor = 202,  // Dropout multiplies what it keeps by this value,
  kArgDropped = 203,     // and puts this one, a zero, in the place of the rest.
  kArgFirstPort = 210,   // The ports of a recurrent cell count up from here.
};

// Returns ANYDNN_ARG_IMAGINARY if the key names an imaginary plane, and otherwise 0. The keys from 1024 to 4095 count
// through lists of tensors, so in them that bit means nothing.
constexpr int plane_of(int key) {
  return key % ANYDNN_ARG_ATTR_SCALES < ANYDNN_ARG_MULTIPLE_SRC ? key & ANYDNN_ARG_IMAGINARY : 0;
}

struct Argument {
  int id = 0;   // Implementations find it in Args by this id.
  int key = 0;  // The user passes it by this key, which Problem::arguments fills in.
  Tensor tensor = {};
  bool written = false;
  bool read = true;
  bool may_be_dst = false;  // It may share dst's buffer, if it also has the same layout.
  bool flat = false;        // Any dense memory of this type and of as many elements will do.
  bool streamed = true;     // It is large enough that kernels may read it in vectors.
  int may_replace = 0;  // This output may share the buffer of the input with that id, if it has its type and layout.
};

inline Argument output(int id, const Tensor& tensor) {
  return {.id = id, .tensor = tensor, .written = true, .read = false};
}

// Describes an input that kernels read one element at a time, so that it needs no alignment.
inline Argument table(int id, const Tensor& tensor) { return {.id = id, .tensor = tensor, .streamed = false}; }

// Returns the scalars that dropout reads, and its mask if it has one.
std::vector<Argument> arguments_of(const Dropout& dropout);

// Returns a name such as "ANYDNN_ARG_ATTR_SCALES|ANYDNN_ARG_SRC".
std::string argument_name(int id);

// Holds the buffers of one execution, by argument and by scratchpad slot.
class Args {
 public:
  // This many arguments need no allocation. There may be any number.
  static constexpr size_t kUsualCount = 2 * kMaxPostOps + 24;

  // The buffer points at the tensor's first element.
  Buffer operator[](int id) const;
  Buffer operator[](Slot slot) const { return scratch_ + slot.offset; }

  void set(int id, Buffer buffer);
  // The slots start at its first aligned byte.
  void set_scratch(const Device& device, Buffer buffer) {
    scratch_ = buffer + static_cast<int64_t>(-device.position(buffer) % ScratchLedger::kAlignment);
  }

  // The slots of a nested primitive start at the range that was booked for it.
  void enter_scratch(Slot range) { scratch_ = (*this)[range]; }

 private:
  struct Entry {
    int id;
    Buffer buffer;
  };
  InlineVector<Entry, kUsualCount> entries_;
  Buffer scratch_{};
};

}  // namespace anydnn::impl
