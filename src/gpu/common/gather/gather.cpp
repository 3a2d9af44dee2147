// Gather and scatter.
#include "common/core/implementation.hpp"
#include "common/problems/indexing.hpp"
#include "gpu/common/codegen/epilogue.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

// A Pass visits the tensor that has a row for each index, in vectors that share one.
struct Pass {
  Pass(const IndexedProblem& p, const Tensor& counted) : axis(innermost_axis(counted)) {
    const bool shares_index = axis != p.axis && p.indices.size(axis) == 1;
    vector_width = shares_index ? vector_length({&p.src, &p.dst}, axis, p.aligned) : 1;
    walk = walk_in_memory_order(counted, vector_width);
  }

  Source source(const char* file, const IndexedProblem& p, const Tensor& counted, const Tensor& indexed,
                int threads) const {
    Source source(file);
    source.define("THREADS", threads).define("AXIS", p.axis).define("VEC", vector_width);
    source.pass("count", length_of(walk)).pass("length", indexed.size(p.axis));
    define_index_type(source, p);
    define_tensor(source, "src", p.as_moved(p.src));
    define_tensor(source, "dst", p.as_moved(p.dst));
    define_tensor(source, "indices", p.indices, counted);
    define_walk(source, walk);
    return source;
  }

  int axis, vector_width;
  Walk walk;
};

class Gather {
 public:
  using Problem = GatherProblem;
  using Plan = Pass;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    return Offer<Plan>{.plan = {p, p.dst},
                       .us = roofline_us(device, 0, 2. * static_cast<double>(p.dst.span_bytes())),
                       .needs_alignment = p.aligned};
  }

  Gather(const Problem& p, const Plan& pass, impl::Device& device) : p_(p) {
    const Grid grid = thread_each(length_of(pass.walk), device.info());
    Source source = pass.source("gpu/common/gather/gather.cl", p, p.dst, p.src, grid.threads);
    emit_epilogue(source, p.epilogue, p.dst,
                  {.axis = pass.axis, .vector_width = pass.vector_width, .aligned = p.aligned});
    kernel_ = SizedKernel(device, source, "gather", grid);
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_INDICES], args[ANYDNN_ARG_DST]);
    add_epilogue_args(values, p_.epilogue, args);
    kernel_.launch(queue, values);
  }

 private:
  const Problem& p_;
  SizedKernel kernel_;
};

class Scatter {
 public:
  using Problem = ScatterProblem;
  struct Plan {
    Pass pass;
    Tensor links = {};  // It is absent if each line has a single index, as in decoding.
    Slot slot = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    Plan plan{{p, p.src}};
    ScratchLedger ledger;
    double us = roofline_us(device, 0, 3. * static_cast<double>(p.src.span_bytes()));
    if (const int64_t count = p.src.size(p.axis); count > 1) {
      plan.links = Tensor::row_major(p.indices.sizes(), DataType::s32);
      plan.slot = ledger.book(plan.links);
      constexpr double kOperationsPerComparison = 8;
      us += device.launch_us + kOperationsPerComparison * static_cast<double>(count) *
                                   static_cast<double>(p.indices.elements()) / device.f32_rate;
    }
    return Offer<Plan>{.plan = plan, .us = us, .scratch = ledger, .needs_alignment = p.aligned};
  }

  Scatter(const Problem& p, const Plan& plan, impl::Device& device) : slot_(plan.slot) {
    constexpr const char* kFile = "gpu/common/gather/scatter.cl";
    const Grid grid = thread_each(length_of(plan.pass.walk), device.info());
    Source source = plan.pass.source(kFile, p, p.src, p.dst, grid.threads);
    source.define("ADDS", p.alg == algorithm::scatter_add).define("HAS_LINKS", static_cast<bool>(plan.links));
    define_tensor(source, "links", plan.links ? plan.links : p.indices, p.src);
    scatter_ = SizedKernel(device, source, "scatter", grid);
    if (!plan.links) return;

    Source linking(kFile);
    linking.define("THREADS", grid.threads).define("AXIS", p.axis);
    linking.pass("count", plan.links.elements()).pass("length", p.src.size(p.axis));
    define_index_type(linking, p);
    define_tensor(linking, "indices", p.indices);
    define_tensor(linking, "links", plan.links);
    define_walk(linking, walk_in_memory_order(plan.links));
    link_ = SizedKernel(device, linking, "link_indices", thread_each(plan.links.elements(), device.info()));
  }

  void run(const Args& args, Queue& queue) const {
    const Buffer links = link_.kernel ? args[slot_] : Buffer{};
    if (link_.kernel) link_.launch(queue, KernelArgs(link_.sizes, args[ANYDNN_ARG_INDICES], links));
    scatter_.launch(
        queue, KernelArgs(scatter_.sizes, args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_INDICES], args[ANYDNN_ARG_DST], links));
  }

 private:
  Slot slot_;
  SizedKernel link_, scatter_;
};

}  // namespace

Implementation gather() { return describe<Gather>("gather"); }
Implementation scatter() { return describe<Scatter>("scatter"); }

}  // namespace anydnn::impl::gpu
