// Gives a convolution kernel the channels-last tensors that it needs, through copies in the scratchpad.
#pragma once

#include <optional>

#include "common/conv.hpp"
#include "common/ranking.hpp"

namespace anydnn::impl::gpu {

// Plain, with neighbouring channels next to each other in memory.
bool has_channels_inside(const Tensor& tensor, int channel_axis);

class ConvStaging {
 public:
  struct Needs {
    bool src = false;
    bool weights = false;
    bool dst = false;
    int64_t pixel_bytes = 1;  // each pixel of a copy starts at a multiple of this
  };
  ConvStaging(const ConvProblem& problem, const DeviceInfo& device, const Needs& needs,
              const ScratchLedger& booked = {});

  // The problem as the kernel sees it. Its epilogue still reads the user's tensors, the old dst among them.
  const ConvProblem& inner() const { return inner_; }
  const ScratchLedger& ledger() const { return ledger_; }
  double us() const { return us_; }

  struct Buffers {
    Buffer src, weights, dst;
  };

  class Copier {
   public:
    Copier(const ConvStaging& staging, Device& device);
    // Copies in, calls kernel(buffers), and copies out.
    template <class Kernel>
    void around(Buffers given, const Args& args, Queue& queue, Kernel kernel) const {
      const Buffers inner{src_.place(given.src, args), weights_.place(given.weights, args),
                          dst_.place(given.dst, args)};
      src_.run(given.src, inner.src, queue);
      weights_.run(given.weights, inner.weights, queue);
      kernel(inner);
      dst_.run(inner.dst, given.dst, queue);
    }

   private:
    struct Built {
      std::unique_ptr<Executable> executable;
      Slot slot;
      Buffer place(Buffer given, const Args& args) const { return executable ? args[slot] : given; }
      void run(Buffer from, Buffer to, Queue& queue) const;
    };
    Built src_, weights_, dst_;
  };

 private:
  struct Copy {
    Candidate reorder;
    Slot slot;
  };
  Copy plan_copy(const Tensor& from, const Tensor& to, const Tensor& in_scratch, const DeviceInfo& device);

  ConvProblem inner_;
  ScratchLedger ledger_;
  double us_ = 0;
  std::optional<Copy> src_, weights_, dst_;
};

}  // namespace anydnn::impl::gpu
