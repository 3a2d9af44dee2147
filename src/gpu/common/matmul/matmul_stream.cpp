// Products of few rows, which stream the weights as the user stores them, compressed or not.
#include <bit>

#include "common/core/implementation.hpp"
#include "gpu/common/gemm/summing_kernel.hpp"
#include "gpu/common/matmul/matmul_source.hpp"
#include "gpu/common/matmul/weight_tables.hpp"

namespace anydnn::impl::gpu {
namespace {

constexpr int kFewestThreads = 16;
constexpr int64_t kMostRows = 32;

// A thread takes this many rows of the weights at a time: a vector's worth, if there are registers for that.
int step_of(const MatmulProblem& p, int rows) {
  if (rows * p.sums() > 8) return 4;
  const int most = rows * p.sums() > 1 ? 8 : 16;
  return std::min(most, static_cast<int>(kVectorBytes * 8 / bits_of(p.weights.type)));
}

// Returns the length of the vectors in which a thread reads a matrix of weights.
int vector_in(const MatmulProblem& p, const Tensor& weights, int step) {
  const bool along_k = innermost_axis(weights) == p.row_axis();
  const int longest = !p.aligned ? elements_per_address(weights.type) : along_k ? step : 4;
  return std::min(vector_length({&weights}, along_k ? p.row_axis() : p.column_axis(), true), longest);
}

struct Tiling {
  Tiling(const MatmulProblem& p, const DeviceInfo& device)
      : rows(static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(p.rows(), 16 / p.sums())))),
        threads_k(innermost_axis(p.weights) == p.row_axis() ? 16 : 8),
        threads_n(usual_threads(device) / threads_k),
        step(step_of(p, rows)) {}

  int64_t tiles(const MatmulProblem& p) const {
    return p.batches() * div_up(p.rows(), rows) * div_up(p.columns(), 4 * threads_n);
  }

  int rows, threads_k, threads_n, step;
  SplitPlan split;
};

class MatmulStream {
 public:
  using Problem = MatmulProblem;
  using Plan = Tiling;

  static Answer<Plan> plan(Problem& given, const DeviceInfo& device) {
    if (given.is_integer()) return decline("src is {}; it takes floating-point types", given.src.type);
    if (given.complex) return decline("it takes no complex products");
    if (const int other = given.other_converted_argument()) return decline("{} needs converting", argument_name(other));
    given.settle_layouts();
    const Problem p = given.as_stored();
    if (p.dual && p.dual->weights.type != p.weights.type) return decline("its two matrices of weights differ in type");
    // Off alignment it stands in for kernels that promised the user no scratchpad, and so takes any rows.
    if (p.aligned && p.rows() > kMostRows) return decline("it has {} rows; the limit is {}", p.rows(), kMostRows);
    if (p.dst.is_padded()) return decline("dst {} has padding", p.dst);
    constexpr int64_t kSharedBytes = 17 << 10;
    if (device.max_group_size < kFewestThreads || device.shared_per_group < kSharedBytes) {
      return decline("it needs groups of {} threads with {} bytes of shared memory", kFewestThreads, kSharedBytes);
    }

    Tiling t(p, device);
    if (!WeightTables(p).are_shared_by(t.step)) return decline("its groups along K are no multiple of {}", t.step);
    for (const Tensor* weights : {&p.weights, p.dual ? &p.dual->weights : &p.weights}) {
      if (vector_in(p, *weights, t.step) < elements_per_address(weights->type))
        return decline("{} has lines that start in the middle of a byte", *weights);
    }
    if (t.tiles(p) > kMaxInt32 / SplitK::kMostSlices) return decline("its {} tiles are too many", t.tiles(p));
    const int64_t groups_per_unit = t.rows * p.sums() > 4 ? 2 : 4;  // There are registers for this many.
    constexpr double kStepLatencyUs = 1;                            // A step of K waits this long for its loads.
    constexpr double kShareOfPeak = 0.6;                            // The kernel reaches this share of the f32 rate.
    const int64_t k_steps = div_up(p.size_k(), t.threads_k * t.step);
    const int64_t filling = std::min(groups_per_unit * device.compute_units / t.tiles(p), k_steps / 4);
    const double flops = 8. * static_cast<double>(t.tiles(p) * t.threads_n * t.rows * p.sums()) * p.size_k();
    std::vector<Offer<Plan>> offers;
    for (const SplitK& split : splits_to_offer(p.attr, k_steps, {filling})) {
      ScratchLedger ledger;
      t.split = SplitPlan(p, split, device, ledger);
      const double waiting = kStepLatencyUs * static_cast<double>(div_up(k_steps, t.split.at_once()) + 2);
      const double busy = std::min(1., static_cast<double>(t.tiles(p) * t.split.at_once()) / device.compute_units);
      const double compute = flops / (kShareOfPeak * busy * device.f32_rate);
      const double us = roofline_us(device, std::max(waiting, compute), 1.1 * p.argument_bytes()) + t.split.us;
      offers.push_back({.plan = t,
                        .us = us,
                        .scratch = ledger,
                        .variant = fmt::format("{}{}", t.rows, t.split.suffix()),
                        .needs_alignment = p.aligned});
    }
    return offers;
  }

  MatmulStream(const Problem& given, const Plan& t, impl::Device& device)
      : p_(given.as_stored()),
        tables_(p_),

        kernel_(p_, t.split, {.axis = p_.column_axis(), .head = &paired_epilogue()}, source(p_, t), "matmul_stream",
                {t.tiles(p_) * t.split.at_once(), t.threads_n * t.threads_k}, device) {}

  void run(const Args& args, Queue& queue) const {
    const Factors factors(p_, args);
    KernelArgs values(kernel_.sizes(), factors.src[0], factors.weights[0], factors.weights[1]);
    tables_.add_args(values, args);
    kernel_.launch(values, args, queue);
  }

 private:
  static Source source(const Problem& p, const Tiling& t) {
    Source source = matmul_source("gpu/common/matmul/matmul_stream.cl", p);
    source.define("ROWS", t.rows)
        .define("STEP", t.step)
        .define("THREADS_N", t.threads_n)
        .define("THREADS_K", t.threads_k);
    source.define("WEIGHTS_PER_UNIT", elements_per_address(p.weights.type))
        .define("CONSTANT_WEIGHTS", p.has_constant_weights());
    WeightTables(p).define(source);
    source.pass_divisor("row_tiles", div_up(p.rows(), t.rows))
        .pass_divisor("column_tiles", div_up(p.columns(), 4 * t.threads_n));
    source.define("WHOLE_STEPS", p.size_k() % t.step == 0).define("WHOLE_FOURS", p.columns() % 4 == 0);
    source.define("LONG_SUMS", p.size_k() / t.threads_k > kLongestChain);
    source.define("SRC_VEC", whole_vector_or_one({&p.src}, p.column_axis(), p.aligned));
    for (const auto& [name, weights] :
         {std::pair{"WEIGHTS", &p.weights}, {"WEIGHTS1", p.dual ? &p.dual->weights : &p.weights}}) {
      source.define(fmt::format("{}_ALONG_K", name), innermost_axis(*weights) == p.row_axis());
      source.define(fmt::format("{}_VEC", name), vector_in(p, *weights, t.step));
    }
    return source;
  }

  Problem p_;
  WeightTables tables_;

  SummingKernel kernel_;
};

}  // namespace

Implementation matmul_stream() {
  return describe<MatmulStream>("matmul_stream").also_taking(kNarrowTypes).taking_unconverted();
}

}  // namespace anydnn::impl::gpu
