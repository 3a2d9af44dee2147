// Plain, dual and complex matrix products on the tiled GEMM.
#include <numeric>

#include "gpu/common/gemm/split_gemm.hpp"
#include "gpu/common/matmul/matmul_source.hpp"

namespace anydnn::impl::gpu {
namespace {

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

        kernel_(p_, plan.split,
                {.axis = p_.column_axis(),
                 .vector_width = dst_vector_width(p_),
                 .aligned = p_.aligned,
                 .head = &paired_epilogue()},
                source(p_, plan), "matmul_tiled", plan.grid(shape(p_)), device) {}

  void run(const Args& args, Queue& queue) const {
    const Factors factors(p_, args);
    KernelArgs values(kernel_.sizes(), factors.src[0], factors.src[1], factors.weights[0], factors.weights[1]);
    kernel_.launch(values, args, queue);
  }

 private:
  static GemmShape shape(const Problem& p) {
    const int64_t rows = p.dst.axes[p.row_axis()].padded;
    const int64_t columns = p.dst.axes[p.column_axis()].padded;
    return {rows, columns, p.size_k(), p.dst.padded_elements() / (rows * columns), p.complex ? 2 : 1, p.sums()};
  }
  static int dst_vector_width(const Problem& p) { return std::gcd(std::gcd(4, p.columns()), shape(p).columns); }

  static Source source(const Problem& p, const Plan& plan) {
    const GemmTiling& t = plan.tiling;
    const int row = p.row_axis();
    const int column = p.column_axis();
    GemmAccess access{p.src.type, p.weights.type};
    // Where the weights outweigh src this much, vectors of src gain too little to be worth a kernel for each kind of K.
    constexpr int64_t kFewRows = 4;
    const bool has_few_rows = p.rows() <= kFewRows;
    access.panels.assign(shape(p).panels_a,
                         PanelAccess::to(p.src, {row, p.rows()}, {column, p.size_k()}, p.aligned && !has_few_rows));
    for (int s = 0; s < p.sums(); ++s) {
      const Tensor& weights = s == 1 && p.dual ? p.dual->weights : p.weights;
      access.panels.push_back(PanelAccess::to(weights, {column, p.columns()}, {row, p.size_k()}, p.aligned));
    }
    access.longest_k = shape(p).size_k / plan.split.split.count;
    access.dst_vector_width = dst_vector_width(p);
    access.dst_by_row = innermost_axis(p.dst) == row;
    access.whole_k_steps = !has_few_rows && p.size_k() % t.k_step() == 0;
    Source source = matmul_source("gpu/common/matmul/matmul_tiled.cl", p);
    define_gemm(source, shape(p), t, access);
    return source;
  }

  Problem p_;

  SummingKernel kernel_;
};

}  // namespace

Implementation matmul_tiled() { return describe<MatmulTiled>("matmul_tiled"); }

}  // namespace anydnn::impl::gpu
