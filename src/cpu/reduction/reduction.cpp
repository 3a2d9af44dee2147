// A reduction sees src as a matrix, with the reduced axes along its rows if the innermost axis is one of them, and else
// down its columns. A task folds a slice of the terms of some results. A second pass joins the slices in order.
#include "common/problems/reduction.hpp"

#include "cpu/runtime/cost.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr int64_t kTileFloats = 8192;
constexpr int64_t kMostResults = 1024;  // A task has at most this many.

class Reduction {
 public:
  using Problem = ReductionProblem;
  struct Plan {
    Order kept, reduced;
    bool by_row = false;
    int64_t block = 0, tile_terms = 0;  // A tile has this many results, and this many terms of each.
    int64_t blocks = 0, slices = 0;
    Workers workers = {};
    Slot parts = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (p.terms() == 0) return decline("src {} is empty", p.src);
    p.settle_layouts();
    Plan plan;
    Order order = p.src.order();
    if (!p.src.is_plain())
      std::stable_partition(order.begin(), order.end(), [&](int d) { return d != p.src.blocks.back().axis; });
    for (const int d : order) {
      (p.reduces(d) ? plan.reduced : plan.kept).push_back(d);
      if (p.src.size(d) > 1) plan.by_row = p.reduces(d);
    }
    const int64_t results = p.dst.elements();
    // A block of columns stays within one run of neighbours if it can, so that it is read where it lies.
    const int64_t run = IndexMap(p.src, p.src.sizes(), plan.kept).run(0);
    plan.block = plan.by_row ? std::clamp<int64_t>(kTileFloats / round_up(p.terms(), kMostLanes), 1, kMostResults)
                             : std::min(run >= kMostLanes ? run : results, kMostResults);
    plan.tile_terms = plan.by_row ? std::min(p.terms(), kTileFloats) : kTileFloats / round_up(plan.block, kMostLanes);
    plan.blocks = div_up(results, plan.block);
    constexpr int64_t kTasksPerCore = 4;
    plan.slices =
        std::min(div_up(kTasksPerCore * device.compute_units, plan.blocks), div_up(p.terms(), 4 * plan.tile_terms));
    plan.workers = Workers(device, plan.blocks * plan.slices);
    ScratchLedger ledger;
    if (plan.slices > 1) plan.parts = ledger.book<float>(plan.slices * results);
    const double cycles =
        2. * static_cast<double>(plan.block * div_up(p.terms(), plan.slices)) / lanes_of(isa_of(device));
    return Offer<Plan>{.plan = plan,
                       .us = roofline_us(device, estimate_us(device, plan.workers, cycles), p.argument_bytes()),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  Reduction(const Problem& p, Plan plan, Device& device)
      : p_(p),
        plan_(std::move(plan)),
        kernels_(kernels_for(device)),
        src_(p.src, plan_.by_row ? MatrixAxes{plan_.kept, plan_.reduced} : MatrixAxes{plan_.reduced, plan_.kept}),
        epilogue_(p, {{}, plan_.kept}, kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    const int64_t results = p_.dst.elements();
    const int64_t tiles = div_up(p_.terms(), plan_.tile_terms);
    float* parts = plan_.slices > 1 ? args[plan_.parts].as<float>() : nullptr;
    plan_.workers.run([&](int64_t task, int /*worker*/) {
      const int64_t first = task % plan_.blocks * plan_.block;
      const int64_t slice = task / plan_.blocks;
      alignas(64) float values[kMostResults];
      const Floats totals = start_totals(values, first);
      fold_tiles(args, first, slice * tiles / plan_.slices, (slice + 1) * tiles / plan_.slices, totals);
      if (parts == nullptr) return epilogue_.finish(args, totals, 0, first);
      std::copy_n(values, totals.columns, parts + slice * results + first);
    });
    for (int64_t first = 0; parts != nullptr && first < results; first += plan_.block) {
      alignas(64) float values[kMostResults];
      const Floats totals = start_totals(values, first);
      kernels_.fold(p_.fold, {parts + first, results, plan_.slices, totals.columns}, false, 1, values);
      epilogue_.finish(args, totals, 0, first);
    }
    epilogue_.clear_padding(args);
  }

 private:
  Floats start_totals(float* values, int64_t first) const {
    const Floats totals{values, 0, 1, std::min(plan_.block, p_.dst.elements() - first)};
    std::fill_n(values, round_up(totals.columns, kMostLanes), identity_of(p_.fold));
    return totals;
  }

  // A long sum is carried into its totals block by block.
  void fold_tiles(const Args& args, int64_t first, int64_t begin, int64_t end, const Floats& totals) const {
    const bool carries = p_.fold == algorithm::binary_add && (end - begin) * plan_.tile_terms > kSumBlock;
    const int64_t tiles_per_block = div_up(kSumBlock, plan_.tile_terms);
    alignas(64) float values[kMostResults];
    const Floats running = carries ? start_totals(values, first) : totals;
    for (int64_t tile = begin; tile < end; ++tile) {
      fold_tile(args, first, tile * plan_.tile_terms, running);
      if (carries && ((tile + 1) % tiles_per_block == 0 || tile + 1 == end)) kernels_.carry(running, totals);
    }
  }

  void fold_tile(const Args& args, int64_t first, int64_t first_term, const Floats& totals) const {
    const int64_t terms = std::min(plan_.tile_terms, p_.terms() - first_term);
    const auto [row, column] = plan_.by_row ? std::pair(first, first_term) : std::pair(first_term, first);
    const auto [height, width] = plan_.by_row ? std::pair(totals.columns, terms) : std::pair(terms, totals.columns);
    alignas(64) float room[kTileFloats];
    std::optional<Floats> tile =
        p_.power == 0 ? src_.in_place(args[ANYDNN_ARG_SRC], row, column, height, width) : std::nullopt;
    if (!tile)
      src_.load(kernels_, args[ANYDNN_ARG_SRC], row, column,
                tile.emplace(Floats{room, round_up(width, kMostLanes), height, width}));
    if (p_.power != 0 && p_.power != 2) kernels_.apply({.alg = algorithm::eltwise_abs}, *tile, {}, {});
    if (p_.power > 1) kernels_.apply({.alg = algorithm::eltwise_pow, .alpha = 1, .beta = p_.power}, *tile, {}, {});
    kernels_.fold(p_.fold, *tile, plan_.by_row, p_.factor, totals.data);
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation reduction() { return describe<Reduction>("reduction"); }

}  // namespace anydnn::impl::cpu
