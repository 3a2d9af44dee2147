#include "common/softmax.hpp"

#include <bit>

#include "gpu/common/epilogue.hpp"
#include "gpu/common/implementations.hpp"
#include "gpu/common/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

class Softmax {
 public:
  using Problem = SoftmaxProblem;
  struct Plan {
    int run;
    int lanes;  // threads that share a row
    int threads;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    const int threads = static_cast<int>(std::bit_floor<unsigned>(usual_threads(device)));
    const int run = vector_length({&p.src, &p.dst}, p.axis, p.aligned);
    const int64_t length = p.dst.size(p.axis);
    // Across rows that lie side by side, a thread for each reads whole lines, provided that they fill the device.
    const bool many_rows = p.dst.elements() / length >= int64_t{device.units} * threads;
    const int64_t wanted = innermost_axis(p.src) != p.axis && many_rows ? 1 : div_up(length, 2 * int64_t{run});
    const int lanes = static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(wanted, threads)));
    return Offer<Plan>{{run, lanes, threads}, roofline_us(device, 0, 1.3 * p.argument_bytes()), {}, {}, p.aligned};
  }

  Softmax(const Problem& p, const Plan& plan, impl::Device& device) : p_(p) {
    Walk rows = walk_in_memory_order(p.dst);
    std::erase_if(rows, [&](const Digit& digit) { return digit.axis == p.axis; });
    if (rows.empty()) rows.push_back({p.axis, 1, 0});
    count_ = length_of(rows);
    grid_ = {div_up(count_, plan.threads / plan.lanes), plan.threads};

    Source source("gpu/common/kernels/softmax.cl");
    source.define("THREADS", plan.threads).define("LANES", plan.lanes).define("RUN", plan.run).define("AXIS", p.axis);
    source.define("LENGTH", p.dst.size(p.axis)).define("PADDED_LENGTH", p.dst.axes[p.axis].padded);
    source.define("LOGARITHM", p.alg == algorithm::softmax_log ? 1 : 0);
    define_index_type(source, p);
    define_tensor(source, "src", p.src);
    define_tensor(source, "dst", p.dst);
    define_padding(source, p.dst);
    define_walk(source, rows);
    emit_epilogue(source, p.epilogue, p.dst, {.axis = p.axis, .run = plan.run, .aligned = p.aligned});
    kernel_ = build(device, source, "softmax");
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(args[ANYDNN_ARG_SRC], args[ANYDNN_ARG_DST], count_);
    add_epilogue_args(values, p_.epilogue, args);
    kernel_->launch(queue, grid_, values);
  }

 private:
  const Problem& p_;
  int64_t count_;
  Grid grid_;
  KernelPtr kernel_;
};

}  // namespace

Implementation softmax() { return describe<Softmax>("softmax"); }

}  // namespace anydnn::impl::gpu
