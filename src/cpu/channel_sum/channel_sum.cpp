// The sum over each channel, which is the gradient of a bias.
#include "common/problems/channel_sum.hpp"
#include "cpu/tile/channel_tiles.hpp"

namespace anydnn::impl::cpu {
namespace {

class ChannelSum {
 public:
  using Problem = ChannelSumProblem;
  using Plan = ChannelTiles;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (p.src.elements() == 0) return decline("src is empty");
    ScratchLedger ledger;
    const ChannelTiles tiles(p.src, device, ledger);
    return Offer<Plan>{.plan = tiles,
                       .us = roofline_us(device, tiles.pass_us(), p.argument_bytes()),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  ChannelSum(const Problem& p, Plan plan, Device& device)
      : p_(p), tiles_(std::move(plan)), kernels_(kernels_for(device)), src_(p.src, tiles_.axes()), padding_(p.dst) {}

  void run(const Args& args, Queue& /*queue*/) const {
    const Sums totals = tiles_.sum(args, nullptr, kernels_, src_, args[ANYDNN_ARG_SRC]);
    for (int64_t c = 0; c < p_.dst.size(1); ++c) write_channel(args, ANYDNN_ARG_DST, p_.dst, c, totals.sums[c]);
    padding_.clear(args[ANYDNN_ARG_DST]);
  }

 private:
  const Problem& p_;
  const ChannelTiles tiles_;
  const Kernels& kernels_;
  const MatrixView src_;
  const Padding padding_;
};

}  // namespace

Implementation channel_sum() { return describe<ChannelSum>("channel_sum"); }

}  // namespace anydnn::impl::cpu
