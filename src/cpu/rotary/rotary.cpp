// Rotary embedding. A task takes some heads of one token, which share their angles.
#include "common/problems/rotary.hpp"

#include "cpu/runtime/cost.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

class Rotary {
 public:
  using Problem = RotaryProblem;
  struct Plan {
    int64_t stride;
    Workers workers;
    Workers::Share tile = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const int64_t heads = p.src.size(Problem::kHead);
    Plan plan{round_up(p.src.size(Problem::kChannel), kMostLanes),
              Workers(device, p.src.size(Problem::kBatch) * p.src.size(Problem::kToken))};
    ScratchLedger ledger;
    plan.tile = plan.workers.book(ledger, (2 * heads + 2) * plan.stride);
    const double us = estimate_us(device, plan.workers, static_cast<double>(heads * plan.stride));
    return Offer<Plan>{.plan = plan, .us = us, .scratch = ledger, .variant = name_of(isa_of(device))};
  }

  Rotary(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        src_(p.src, axes()),
        angles_(p.angles, {{0}, {1}}),
        positions_(p.positions, p.src.sizes(), axes()),
        epilogue_(p, axes(), kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    const int64_t heads = p_.src.size(Problem::kHead);
    const int64_t pairs = p_.pairs();
    const int64_t step = p_.pair_step();
    const int64_t distance = p_.partner_distance();
    plan_.workers.run([&](int64_t token, int worker) {
      const Floats tile{plan_.tile.of(args, worker), plan_.stride, heads, p_.src.size(Problem::kChannel)};
      float* cosines = tile.row(heads);
      float* sines = tile.row(heads + 1);
      const int64_t position = p_.positions
                                   ? args[ANYDNN_ARG_POSITIONS].as<int32_t>()[positions_.rows.offset(token * heads)]
                                   : token % p_.src.size(Problem::kToken);
      if (position >= 0 && position < p_.angles.size(0)) {
        angles_.load(kernels_, args[ANYDNN_ARG_COS], position, 0, {cosines, 0, 1, pairs});
        angles_.load(kernels_, args[ANYDNN_ARG_SIN], position, 0, {sines, 0, 1, pairs});
      } else {
        std::fill_n(cosines, 2 * plan_.stride, 0.F);
      }
      for (int64_t i = 0; i < pairs; ++i) sines[i] *= p_.sine_sign();

      src_.load(kernels_, args[ANYDNN_ARG_SRC], token * heads, 0, tile);
      for (int64_t head = 0; head < heads; ++head) {
        float* x = tile.row(head);
        float* y = x + distance;
        for (int64_t i = 0; i < pairs; ++i, x += step, y += step)
          std::tie(*x, *y) = std::pair(*x * cosines[i] - *y * sines[i], *y * cosines[i] + *x * sines[i]);
      }
      epilogue_.finish(args, tile, token * heads, 0);
    });
  }

 private:
  static MatrixAxes axes() { return {{Problem::kBatch, Problem::kToken, Problem::kHead}, {Problem::kChannel}}; }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_, angles_, positions_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation rotary() { return describe<Rotary>("rotary"); }

}  // namespace anydnn::impl::cpu
