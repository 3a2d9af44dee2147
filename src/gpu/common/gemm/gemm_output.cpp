#include "gpu/common/gemm/gemm_output.hpp"

#include <bit>
#include <numeric>

#include "gpu/common/codegen/emitter.hpp"
#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

constexpr size_t kMostOutputs = 3;
constexpr int kMostJoiningGroups = 8;  // A compute unit holds this many at once.

int vector_within(const Tensor& tensor, const EpilogueForm& form, bool aligned) {
  return std::gcd(form.vector_width, vector_length({&tensor}, form.axis, aligned));
}

// This walk is for a dst that has another axis innermost than the partial sums. A few neighbouring threads follow the
// sums, so that they read whole cache lines, and beyond those the walk follows dst.
Walk walk_across(const Tensor& dst, int axis, int vector_width) {
  constexpr int64_t kSumsInCacheLine = 32;
  const int64_t length = std::gcd(dst.size(axis), kSumsInCacheLine);
  Walk walk = walk_in_memory_order(dst);
  *std::ranges::find(walk, axis, &Digit::axis) = {axis, dst.size(axis) / length, length};
  walk.push_back({axis, length / vector_width, vector_width});
  return walk;
}

}  // namespace

std::vector<SplitK> splits_to_offer(const Attributes& attr, int64_t steps, const std::vector<int64_t>& useful) {
  const SplitK& wanted = attr.split;
  std::vector<int64_t> counts = wanted.count > 0 ? std::vector<int64_t>{wanted.count} : useful;
  if (wanted.count == 0) counts.insert(counts.begin(), wanted.kind == split_k_kind::any ? 1 : 2);
  std::vector<SplitK> splits;
  for (const int64_t given : counts) {
    const auto count = static_cast<int>(std::max<int64_t>(std::min<int64_t>({given, steps, SplitK::kMostSlices}), 1));
    if (given <= 1 && wanted.count == 0 && wanted.kind != split_k_kind::any) continue;
    for (const split_k_kind kind : {split_k_kind::parallel, split_k_kind::serial}) {
      const bool is_free =
          wanted.kind == split_k_kind::any && (kind == split_k_kind::parallel || attr.scratchpad_limit != SIZE_MAX);
      const SplitK split = count == 1 ? SplitK() : SplitK{kind, count};
      if ((is_free || wanted.kind == kind) && std::find(splits.begin(), splits.end(), split) == splits.end())
        splits.push_back(split);
    }
  }
  return splits;
}

SplitPlan::SplitPlan(const Problem& problem, const SplitK& chosen, const DeviceInfo& device, ScratchLedger& ledger)
    : split(chosen) {
  if (split.count == 1) return;
  const int64_t sums = problem.dst.elements() * problem.sums();
  partials = ledger.book(sums, 4 * at_once());
  const double bytes = 4. * static_cast<double>(sums) * split.count;
  // They are written and read. Where the arguments pass through the whole cache, they are evicted as well.
  const double moves = problem.argument_bytes() + bytes < static_cast<double>(device.l2_bytes) ? 1.2 : 3;
  us = moves * bytes / device.bandwidth + 1.2 * device.launch_us * launches();
}

std::string SplitPlan::suffix() const {
  return split.count == 1 ? "" : fmt::format(":{}{}", to_string(split.kind), split.count);
}

ResultWriter::ResultWriter(const Problem& problem, const SplitPlan& plan, const EpilogueForm& form, Source& source,
                           impl::Device& device)
    : p_(problem), plan_(plan), head_(form.head), outputs_(problem.outputs()) {
  Order order = p_.dst.order();
  std::stable_partition(order.begin(), order.end(), [&](int d) { return d != form.axis; });
  partial_ = p_.dst.retyped(DataType::f32).laid_out(order);
  emit(source, form, plan);
  if (plan.is_parallel()) build_join(device, form.axis);
}

void ResultWriter::emit(Source& source, const EpilogueForm& form, const SplitPlan& plan) const {
  source.define("RESULT_AXIS", form.axis).define("RESULT_VEC", form.vector_width);
  source.define("IS_SERIAL", plan.is_serial()).define("IS_PARALLEL", plan.is_parallel());
  // The epilogue works on VALUES vectors: the first ACCUMULATOR_SETS of them go in, and the first OUTPUTS come out.
  const auto outputs = static_cast<int>(outputs_.size());
  source.define("ACCUMULATOR_SETS", p_.sums())
      .define("OUTPUTS", outputs)
      .define("VALUES", std::max(p_.sums(), outputs));
  EpilogueEmitter emitter(source, p_.dst, form);
  if (head_ != nullptr) head_->emit(emitter, p_);
  emitter.add_last(p_.epilogue);
  emitter.finish();
  for (size_t n = 0; n < kMostOutputs; ++n) {
    const Tensor& tensor = outputs_[n < outputs_.size() ? n : 0].tensor;
    define_tensor(source, fmt::format("out{}", n), tensor);
    source.define(fmt::format("OUT{}_VEC", n), vector_within(tensor, form, form.aligned));
  }
  // Without a split it is unused, and must not make the source differ.
  const Tensor& partial = plan_.split.count > 1 ? partial_ : p_.dst;
  source.define("PARTIAL_VEC", vector_within(partial, form, true));
  define_tensor(source, "partial", partial);
  source.generate("#include \"gpu/common/gemm/gemm_output.h\"\n");
}

void ResultWriter::build_join(impl::Device& device, int axis) {
  const bool crosses = innermost_axis(p_.dst) != axis && p_.dst.is_plain();
  const int inner = crosses ? axis : innermost_axis(p_.dst);
  const int vector_width = inner == axis ? vector_length({&partial_, crosses ? &partial_ : &p_.dst}, axis, true) : 1;
  const Walk walk = crosses ? walk_across(p_.dst, axis, vector_width) : walk_in_memory_order(p_.dst, vector_width);
  const int64_t count = length_of(walk);
  // Few results and many slices: several threads share each sum.
  const int threads = usual_threads(device.info());
  int lanes = 1;
  while (lanes * 8 < std::min(plan_.split.count, threads / 2) && count * lanes < 1024 * device.info().compute_units)
    lanes *= 2;
  const Grid grid{.groups = div_up(count, threads / lanes),
                  .threads = threads / lanes * lanes,
                  .spread_up_to = plan_.spreads_join ? kMostJoiningGroups : 0};

  Source source("gpu/common/gemm/join_slices.cl");
  source.define("THREADS", grid.threads).define("LANES", lanes).pass("count", count);
  source.define("AT_ONCE", std::min<int64_t>(8, std::bit_ceil<uint64_t>(div_up(plan_.split.count, lanes))));
  define_index_type(source, p_);
  define_padding(source, p_.dst);
  define_walk(source, walk);
  emit(source, {inner, vector_width, p_.aligned}, {});
  join_.emplace(device, source, "join_slices", grid);
}

uint32_t& ResultWriter::add_args(KernelArgs& values, const Args& args) const {
  if (head_ != nullptr) head_->add_args(values, p_, args);
  add_epilogue_args(values, p_.epilogue, args);
  for (size_t n = 0; n < kMostOutputs; ++n) values.add(args[outputs_[n < outputs_.size() ? n : 0].arg]);
  values.add(plan_.split.count > 1 ? args[plan_.partials] : args[ANYDNN_ARG_DST]);
  values.add(partial_.elements());
  values.add(static_cast<uint32_t>(plan_.split.count));
  return values.add(uint32_t{0});
}

void ResultWriter::launch(const SizedKernel& kernel, KernelArgs& own, const Args& args, Queue& queue) const {
  for (uint32_t& first_slice = add_args(own, args); std::cmp_less(first_slice, plan_.launches()); ++first_slice)
    kernel.launch(queue, own);
  if (!join_) return;
  KernelArgs values(join_->sizes);
  add_args(values, args);
  join_->launch(queue, values);
}

}  // namespace anydnn::impl::gpu
