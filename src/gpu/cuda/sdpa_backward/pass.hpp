// The host's side of pass.cuh: how a problem falls into passes, and how each one is scored, compiled and launched.
#pragma once

#include <array>
#include <optional>

#include "common/core/implementation.hpp"
#include "common/problems/sdpa.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::cuda::backward_attention {

using s32 = int32_t;
using s64 = int64_t;
using u8 = uint8_t;
#include "gpu/cuda/sdpa_backward/arguments.h"

constexpr int kLargestHead = 256;
constexpr int kBoxChannels = 64;
constexpr int kBoxRowBytes = 128;
constexpr int kKStep = 16;

// Declines what neither kind of kernel takes.
std::optional<Decline> check_problem(const SdpaBackwardProblem& p, const DeviceInfo& device);

// A BoundTensor is a tensor and the argument that holds it.
struct BoundTensor {
  int id;
  const Tensor* tensor;
};

struct Pass {
  bool rows_are_keys;
  bool makes_dq_or_dk, makes_dv;
  std::array<int, 2> channels;  // These are those of the operands FOR_S and FOR_DP.

  // Returns the passes in the order in which they run.
  static std::vector<Pass> all_of(const SdpaBackwardProblem& p);

  bool makes(int operand) const { return operand == FOR_S ? makes_dq_or_dk : makes_dv; }
  int a_operands() const { return makes_dq_or_dk ? 2 : 1; }
  int k_steps(int operand) const { return static_cast<int>(div_up(channels.at(operand), kKStep)); }
  int boxes(int operand) const { return static_cast<int>(div_up(channels.at(operand), kBoxChannels)); }
  int gradient_channels() const;
  // Counts the multiply-adds that the tensor cores spend on one score.
  int multiply_adds() const;
  // These give the shared memory of a tile's A, and of a block's B with its statistics.
  int a_bytes(int rows) const;
  int b_bytes(int columns) const;

  std::array<BoundTensor, 2> a(const SdpaBackwardProblem& p) const;
  std::array<BoundTensor, 2> b(const SdpaBackwardProblem& p) const;
  std::array<BoundTensor, 2> gradients(const SdpaBackwardProblem& p) const;
};

// A TiledPass is a pass with its tiles of `rows` and blocks of `columns`. tiles.cuh has the same arithmetic.
struct TiledPass : Pass {
  int rows, columns;
  int64_t parts = 1;  // This many tiles share the blocks of the same keys.

  int64_t tiles_per_head(const SdpaBackwardProblem& p) const;
  // Counts the heads of A in all sequences, each as often as it has parts.
  int64_t all_heads(const SdpaBackwardProblem& p) const;
  int64_t tiles(const SdpaBackwardProblem& p) const { return all_heads(p) * tiles_per_head(p); }
  // Returns the first row of the tile that is at this place in its head's order.
  int64_t first_row(const SdpaBackwardProblem& p, int64_t rank) const;
  // Counts the blocks that `count` rows see, if the sequences fill their tensors.
  int64_t blocks(const SdpaBackwardProblem& p, int64_t row, int64_t count) const;
  // Returns the most heads whose B stays in the L2 cache together.
  int64_t heads_in_cache(const SdpaBackwardProblem& p, const DeviceInfo& device) const;
  // Returns the numbers of parts that are worth scoring, if `slots` tiles run at once. The first is 1.
  std::vector<int64_t> useful_parts(const SdpaBackwardProblem& p, int64_t slots) const;
  // Returns the time with memory traffic and launches, given that of the arithmetic.
  double us(const SdpaBackwardProblem& p, const DeviceInfo& device, double compute_us) const;
  int64_t partial_sums(const SdpaBackwardProblem& p) const;
  std::string name() const;

  // Returns a source with the macros and sizes of pass.cuh and tiles.cuh.
  gpu::Source source(const char* file, const SdpaBackwardProblem& p, int64_t section_heads) const;
};

// Deals the tiles out to `slots` blocks in the order of find_tile, with every other round backwards. Returns the cost
// of the busiest block. `costs` has that of each tile of a head.
double busiest_block(const std::vector<double>& costs, int64_t all_heads, int64_t section_heads, int64_t slots);
// Estimates the same for the best order, in a time that does not grow with the heads.
double estimate_busiest_block(const std::vector<double>& costs, int64_t all_heads, int64_t slots);

// Only a causal mask or a window makes the tiles differ in length.
inline bool has_window(const SdpaBackwardProblem& p) { return p.options.left >= 0 || p.options.right >= 0; }

// Returns the distance between the two statistics of a query. TMA needs a multiple of 16 bytes.
inline int64_t statistics_pitch(const SdpaBackwardProblem& p) { return round_up(p.src.size(Attention::kToken), 4); }

struct Scratch {
  Slot statistics, partial_sums;
};

// A Tiling derives from TiledPass. It has a `score`, and lists the candidates() for a pass.
template <class Tiling>
struct Passes {
  std::vector<Tiling> tilings;
  Scratch scratch;
};

// Offers the best tiling of every pass together, and each other tiling together with the best of the other passes.
template <class Tiling>
Answer<Passes<Tiling>> offer_passes(const SdpaBackwardProblem& p, const DeviceInfo& device) {
  std::vector<std::vector<Tiling>> by_pass;
  std::vector<Tiling> best;
  for (const Pass& pass : Pass::all_of(p)) {
    std::vector<Tiling>& tilings = by_pass.emplace_back(Tiling::candidates(pass, p, device));
    if (tilings.empty()) {
      return decline("no tile of head sizes {} and {} fits the registers and {} bytes of shared memory", p.head_size(),
                     p.value_size(), device.shared_per_group);
    }
    std::ranges::stable_sort(tilings, {}, &Tiling::score);
    best.push_back(tilings[0]);
  }
  std::vector<Offer<Passes<Tiling>>> offers;
  const auto add = [&](const std::vector<Tiling>& tilings) {
    Offer<Passes<Tiling>> offer{.plan = {tilings, {}}, .needs_alignment = true};
    int64_t partial_sums = 0;
    for (const Tiling& tiling : tilings) {
      offer.us += tiling.score;
      offer.variant += (offer.variant.empty() ? "" : ":") + tiling.name();
      partial_sums = std::max(partial_sums, tiling.partial_sums(p));
    }
    ScratchLedger& ledger = offer.scratch;
    offer.plan.scratch.statistics = ledger.book<float>(p.sequence_count() * p.heads() * 2 * statistics_pitch(p));
    offer.plan.scratch.partial_sums = ledger.book<float>(partial_sums);
    offers.push_back(std::move(offer));
  };
  add(best);
  for (size_t pass = 0; pass < by_pass.size(); ++pass) {
    std::vector<Tiling> varied = best;
    for (size_t i = 1; i < by_pass[pass].size(); ++i) {
      varied[pass] = by_pass[pass][i];
      add(varied);
    }
  }
  return offers;
}

// A PassKernel is a compiled pass, with the kernel that adds its parts.
class PassKernel {
 public:
  PassKernel(const SdpaBackwardProblem& p, const TiledPass& pass, const Scratch& scratch, gpu::SizedKernel main,
             Device& device);

  // The kernel's parameters are the sizes, the Arguments, and then `more`.
  template <class... More>
  void run(const Args& args, impl::Queue& queue, const More&... more) const {
    const Arguments arguments = arguments_of(args);
    main_.launch(queue, gpu::KernelArgs(main_.sizes, arguments, more...));
    if (pass_.parts > 1) add_parts_.launch(queue, gpu::KernelArgs(add_parts_.sizes, arguments));
  }

 private:
  Arguments arguments_of(const Args& args) const;

  const SdpaBackwardProblem& p_;
  TiledPass pass_;
  Scratch scratch_;
  gpu::SizedKernel main_, add_parts_;
};

}  // namespace anydnn::impl::cuda::backward_attention
