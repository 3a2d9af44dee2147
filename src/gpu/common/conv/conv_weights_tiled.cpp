// Matrix products and the gradient of a convolution's weights on the tiled core, with split-K.
#include <numeric>

#include "gpu/common/conv/conv_source.hpp"
#include "gpu/common/gemm/summing_kernel.hpp"
#include "gpu/common/gemm/tiled_gemm.hpp"
#include "gpu/common/implementations.hpp"
#include "gpu/common/matmul/matmul_source.hpp"

namespace anydnn::impl::gpu {
namespace {

struct SplitGemm {
  GemmTiling tiling;
  SplitPlan split;

  Grid grid(const GemmShape& shape) const { return {tiling.tiles(shape) * split.at_once(), tiling.threads()}; }
};

Offer<SplitGemm> offer(const Problem& p, GemmShape shape, const GemmTiling& t, const Split& split, double bytes,
                       const DeviceInfo& device) {
  ScratchLedger ledger;
  const SplitPlan plan(p, split, device, ledger);
  shape.depth = div_up(shape.depth, split.count);
  shape.products *= plan.at_once();
  const double us = plan.launches() * t.us(shape, bytes / plan.launches(), device) + plan.us;
  return {{t, plan}, us, ledger, t.name() + plan.suffix(), p.aligned};
}

// Each tiling whole, and in the number of slices that suits it best.
Answer<SplitGemm> plan_splits(const Problem& p, const GemmShape& shape, const DeviceInfo& device) {
  if (is_integer(p.src.type)) return decline("src is {}; it takes floating-point types", p.src.type);
  const double bytes = p.argument_bytes();
  std::vector<Offer<SplitGemm>> offers;
  for (const GemmTiling& t : gemm_tilings(shape, device)) {
    const int64_t rounds = div_up(shape.depth, t.round());
    int best = 1;
    const auto us = [&](int count) { return offer(p, shape, t, {split_k_kind::parallel, count}, bytes, device).us; };
    for (const int waves : {1, 2, 3, 4, 6, 8, 12}) {
      const auto count = std::min<int64_t>({waves * device.units / t.tiles(shape), rounds / 2, Split::kMostSlices});
      if (count > 1 && us(static_cast<int>(count)) < us(best)) best = static_cast<int>(count);
    }
    for (const Split& split : splits_to_offer(p.attr, rounds, {best})) {
      if (t.tiles(shape) * split.count <= kMaxInt32) offers.push_back(offer(p, shape, t, split, bytes, device));
    }
  }
  if (offers.empty()) return no_gemm_tiling(device);
  return offers;
}

class MatmulTiled {
 public:
  using Problem = MatmulProblem;
  using Plan = SplitGemm;

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    given.settle_layouts();
    const Problem p = given.folded();
    return plan_splits(p, shape(p), device);
  }

  MatmulTiled(const Problem& given, const Plan& plan, impl::Device& device)
      : p_(given.folded()),
        grid_(plan.grid(shape(p_))),
        kernel_(p_, plan.split, {p_.column_axis(), dst_run(p_), p_.aligned}, source(p_, plan), "matmul_tiled", device) {
  }

  void run(const Args& args, Queue& queue) const {
    const Factors factors(p_, args);
    KernelArgs values(factors.src[0], factors.src[1], factors.weights[0], factors.weights[1], p_.rows(),
                      p_.dst.axes[p_.row_axis()].padded);
    kernel_.launch(grid_, values, args, queue);
  }

 private:
  static GemmShape shape(const Problem& p) {
    const int64_t rows = p.dst.axes[p.row_axis()].padded;
    const int64_t columns = p.dst.axes[p.column_axis()].padded;
    return {rows, columns, p.depth(), p.dst.padded_elements() / (rows * columns), p.complex ? 2 : 1, p.sums()};
  }
  static int dst_run(const Problem& p) { return std::gcd(std::gcd(4, p.columns()), shape(p).columns); }

  static Source source(const Problem& p, const Plan& plan) {
    const GemmTiling& t = plan.tiling;
    const int row = p.row_axis();
    const int column = p.column_axis();
    GemmAccess access{p.src.type, p.weights.type};
    access.panels.assign(shape(p).panels_a, PanelAccess::to(p.src, {row, p.rows()}, {column, p.depth()}, p.aligned));
    for (int s = 0; s < p.sums(); ++s) {
      const Tensor& weights = s == 1 && p.dual ? p.dual->weights : p.weights;
      access.panels.push_back(PanelAccess::to(weights, {column, p.columns()}, {row, p.depth()}, p.aligned));
    }
    access.longest_k = shape(p).depth / plan.split.split.count;
    access.dst_run = dst_run(p);
    access.dst_by_row = innermost_axis(p.dst) == row;
    access.whole_rounds = p.depth() % t.round() == 0;
    Source source = matmul_source("gpu/common/matmul/matmul_tiled.cl", p);
    define_gemm(source, shape(p), t, access);
    return source;
  }

  Problem p_;
  Grid grid_;
  SummingKernel kernel_;
};

class ConvWeightsTiled {
 public:
  using Problem = ConvBackwardWeightsProblem;
  using Plan = SplitGemm;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    if (has_padding_from(p.dst, 3)) return decline("diff_weights {} has padding on a spatial axis", p.dst);
    return plan_splits(p, shape(p), device);
  }

  ConvWeightsTiled(const Problem& p, const Plan& plan, impl::Device& device)
      : p_(p),
        grid_(plan.grid(shape(p))),
        kernel_(p, plan.split, {2, dst_run(p), p.aligned}, source(p, plan), "conv_weights_tiled", device) {}

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DIFF_DST], p_.pixels());
    kernel_.launch(grid_, values, args, queue);
  }

 private:
  static GemmShape shape(const Problem& p) {
    return {p.dst.axes[1].padded, p.dst.axes[2].padded * p.window.taps(), p.pixels(), p.dst.axes[0].padded};
  }
  static int dst_run(const Problem& p) { return std::gcd(std::gcd(4, p.group_ic()), p.dst.axes[2].padded); }

  static Source source(const Problem& p, const Plan& plan) {
    const GemmTiling& t = plan.tiling;
    GemmAccess access{p.src.type, p.src.type};
    access.panels = {PanelAccess::to(p.diff_dst, {1, p.group_oc()}, {4, p.window[2].out}, p.aligned),
                     PanelAccess::to(p.src, {1, dst_run(p)}, {4, 1}, p.aligned)};
    access.longest_k = shape(p).depth / plan.split.split.count;
    access.dst_run = dst_run(p);
    access.dst_by_row = innermost_axis(p.dst) == 1;
    Source source = weights_gradient_source("gpu/common/conv/conv_weights_tiled.cl", p);
    source.define("PADDED_GROUPS", p.dst.axes[0].padded).define("PADDED_OC", p.dst.axes[1].padded);
    source.define("PADDED_IC", p.dst.axes[2].padded);
    define_gemm(source, shape(p), t, access);
    return source;
  }

  const Problem& p_;
  Grid grid_;
  SummingKernel kernel_;
};

}  // namespace

Implementation matmul_tiled() { return describe<MatmulTiled>("matmul_tiled"); }
Implementation conv_weights_tiled() { return describe<ConvWeightsTiled>("conv_weights_tiled"); }

}  // namespace anydnn::impl::gpu
