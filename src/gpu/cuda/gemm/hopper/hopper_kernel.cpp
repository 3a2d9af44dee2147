#include "gpu/cuda/gemm/hopper/hopper_kernel.hpp"

#include <cmath>

#include "gpu/common/zero_points/conv_zero_points.hpp"
#include "gpu/cuda/runtime/queue.hpp"

namespace anydnn::impl::cuda {
namespace {

void define_constants(gpu::Source& source, const HopperGemm& plan) {
  const HopperTiling& t = plan.tiling;
  define_gemm(source, *plan.gemm, t.m, plan.columns(), plan.k_slices());
  source.define("CONSUMER_GROUPS", t.consumer_groups)
      .define("WARPGROUPS_PER_TILE", t.warpgroups_per_tile)
      .define("SPLIT_K", t.split)
      .define("MULTICAST", t.multicast);
  source.define("PERSISTENT", t.is_persistent()).define("BLOCKS_PER_SM", t.blocks_per_sm);
  source.define("K_BYTES", plan.k_bytes)
      .define("STAGES", plan.stages)
      .define("RESIDENT_BLOCKS", plan.resident_b ? plan.k_blocks() : 0);
  source.define("A_ROWS", plan.a_rows()).define("A_BOX", plan.a_box()).define("B_BOX", plan.b_box());
  source.define("SHIFTS", plan.shape().shifts).define("SHIFT_ROWS", plan.shape().shift_rows);
  source.define("K_MAY_BE_EMPTY", plan.shape().k_may_be_empty);
  source.define("TABLE_BYTES", plan.table_bytes)
      .define("PIECES", plan.pieces)
      .define("PIECE_ROW_BYTES", plan.piece_row_bytes());
  source.define("TILE_OPERAND", plan.tile_operand.has_value())
      .define("TILE_OPERAND_T", plan.tile_operand ? plan.tile_operand->tensor.type : plan.gemm->results->dst.type)
      .define("STORED_BYTES", plan.stored_bytes())
      .define("STORE_BYTES", plan.store_bytes)
      .define("TMA_STORE", plan.uses_tma_store)
      .define("RAGGED_END", plan.has_ragged_end);
  source.define("THREADS", plan.grid.threads).define("SHARED_BYTES", plan.grid.shared_bytes);
  source.define("CONSUMER_REGISTERS", plan.consumer_registers).define("PRODUCER_REGISTERS", plan.producer_registers);
}

// Tells whether the conversion to 16 bits can do the last post-op, a ReLU, at no cost.
bool ends_in_free_relu(const HopperGemm& plan) {
  const Problem& p = *plan.gemm->results;
  return plan.pieces > 0 && p.outputs().size() == 1 && !plan.slices.is_parallel() && is_half(p.dst.type) &&
         !p.epilogue.steps.empty() && p.epilogue.steps.back().kind == Step::Kind::eltwise &&
         p.epilogue.steps.back().is_plain_relu();
}

TensorMapper map_matrix(const HopperGemm& plan, const Tensor& tensor) {
  const GemmShape& s = plan.shape();
  const auto [row_stride, layer_stride] = matrix_strides(s, tensor).value_or(std::pair(0, 0));
  const auto piece = static_cast<int>(plan.piece_row_bytes() / plan.stored_bytes());
  const int64_t columns = s.columns - s.columns % (kVectorBytes / plan.stored_bytes());
  return TensorMapper::boxes(tensor.type,
                             {{{columns, 1, piece}, {s.groups * s.layers, layer_stride, 1}, {s.rows, row_stride, 16}}});
}

}  // namespace

void HopperKernel::offer(const std::shared_ptr<const Gemm>& gemm, const std::vector<int>& k_bytes_choices,
                         const DeviceInfo& device, std::vector<Offer<Plan>>& offers) {
  for (const int k_bytes : k_bytes_choices) {
    std::vector<HopperGemm> plans = plan_hopper_gemms(gemm, k_bytes, device);
    offers.reserve(offers.size() + plans.size());
    for (HopperGemm& plan : plans) {
      Offer<Plan> made{.plan = std::move(plan), .needs_alignment = true};
      made.us = estimate_us(made.plan, device);
      made.scratch = made.plan.ledger;
      made.variant = made.plan.name();
      const auto same = std::find_if(offers.begin(), offers.end(), [&](auto& o) { return o.variant == made.variant; });
      if (same == offers.end()) {
        offers.push_back(std::move(made));
      } else if (made.us < same->us) {
        *same = std::move(made);
      }
    }
  }
}

HopperKernel::HopperKernel(const Plan& plan, gpu::Source source, const char* entry, std::vector<Factor> factors,
                           impl::Device& device)
    : results_(plan.gemm->results->clone()),
      factors_(std::move(factors)),
      copier_(plan.gemm->staging, device),
      extent_(extent_of(plan.shape(), plan.tiling.m * plan.tiling.multicast, plan.columns(), plan.block_k(),
                        plan.slices.at_once(), plan.walk)) {
  define_constants(source, plan);
  const Staging& staging = plan.gemm->staging;
  const auto is_constant = [&](const Factor& b) {
    return (b.id == ANYDNN_ARG_WEIGHTS || b.id == ANYDNN_ARG_WEIGHTS_1) && !staging.replaces(b.id);
  };
  source.define("CONSTANT_B", results_->has_constant_weights() && plan.tiling.multicast == 1 &&
                                  std::all_of(factors_.begin() + plan.shape().a_planes, factors_.end(), is_constant));
  const bool corrects_tile = gpu::has_row_of_corrections(*results_) && plan.k_slices() == 1;
  source.define("CORRECTS_TILE", corrects_tile);
  source.define("FOLLOWS_CORRECTIONS", corrects_tile && staging.ends_with(gpu::kArgWeightsSums));
  const bool relu_in_pack = ends_in_free_relu(plan);
  if (relu_in_pack) results_->epilogue.steps.pop_back();
  gpu::EpilogueForm form = plan.gemm->form(2);
  source.define("RELU_IN_PACK", relu_in_pack).define("COLUMN_OPERANDS", std::ssize(form.held));
  if (plan.tile_operand) form.held.push_back(*plan.tile_operand);
  writer_.emplace(*results_, plan.slices, form, source, device);
  kernel_ = gpu::SizedKernel(device, source, entry, plan.grid);

  for (Factor& factor : factors_) factor.mapper = factor.mapper.for_multiplying();
  std::vector<Operand> moved = results_->outputs();
  if (plan.tile_operand) moved.push_back(*plan.tile_operand);
  for (size_t i = 0; i < moved.size() && plan.uses_tma_store; ++i)
    factors_.push_back({moved[i].arg, map_matrix(plan, moved[i].tensor)});

  // What the blocks of one wave prefetch must fit into L2, beside what the previous kernel is using.
  const DeviceInfo& info = device.info();
  const auto cache = static_cast<double>(info.l2_bytes);
  const double wave = std::min(
      1., static_cast<double>(info.compute_units * plan.tiling.blocks_per_sm) / static_cast<double>(plan.work_items()));
  const double share = cache / 3 / (wave * plan.walk.read_bytes);
  const auto own_blocks = static_cast<double>(plan.k_blocks_per_slice());
  // A block that fills its SM starts only when one of the previous kernel ends, and has little time to spare.
  const double warmed = plan.tiling.is_persistent() ? 3 : std::min(64., share * own_blocks);
  caching_ = {static_cast<uint32_t>(warmed), plan.gemm->written_bytes() > cache};
}

void HopperKernel::run(const Args& args, impl::Queue& queue) const {
  copier_.around(args, queue, [&](const Args& staged) {
    const Current scope(static_cast<Queue&>(queue).context());
    std::array<CUtensorMap, 6> maps{};
    for (size_t i = 0; i < factors_.size(); ++i) maps.at(i) = factors_[i].mapper.encode(staged[factors_[i].id]);
    gpu::KernelArgs values(kernel_.sizes, maps, extent_, caching_);
    writer_->launch(kernel_, values, staged, queue);
  });
}

}  // namespace anydnn::impl::cuda
