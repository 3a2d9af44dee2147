#include "gpu/cuda/rnn/launches.hpp"

#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::cuda {
namespace {

using gpu::Source;

int id_of(int operand) { return kArgFirstPort + operand; }

Source packing_source(const RnnProblem& p, const RnnTiling& t, int64_t count, int threads) {
  const Tensor& weights = p.tensors.at(ANYDNN_ARG_WEIGHTS_ITER);
  Source source("gpu/cuda/rnn/pack_weights.cu");
  source.use_wide_index(std::max(count, weights.span()) > kMaxInt32 / 2)
      .define("THREADS", threads)
      .pass("count", count)
      .pass("hidden", p.hidden_channels())
      .pass_divisor("gates", t.gates)
      .pass_divisor("k_blocks", t.k_blocks())
      .pass_divisor("warps", t.channels / kWarpChannels)
      .pass_divisor("directions", p.directions());
  int axis = 0;
  for (const char* name : {"layer_stride", "direction_stride", "k_stride", "gate_stride", "channel_stride"})
    source.pass(name, weights.stride(axis++));
  return source;
}

Source layer_source(const RnnProblem& p, const RnnTiling& t, const LayerPlaces& places) {
  Source source("gpu/cuda/rnn/rnn_persistent.cu");
  source.use_wide_index(false)
      .define("SRC_T", p.src.type)
      .define("INTEGER_SUMS", false)
      .define("LONG_SUMS", false)
      .define("RAW_SUMS", false)
      .define("THREADS", t.threads())
      .define("CLUSTER", t.cluster)
      .define("TILES", t.tiles)
      .define("K_BLOCKS", t.k_blocks())
      .define("REGISTER_BLOCKS", t.register_blocks)
      .define("EXCHANGE_BYTES", t.exchange_bytes())
      .define("GATES", t.gates)
      .define("STAGE", p.forward_stage())
      .define("ACTIVATION", p.activation)
      .define("IS_TRAINING", p.prop == prop_kind::forward_training)
      .define("HAS_PEEPHOLES", p.has(ANYDNN_ARG_WEIGHTS_PEEPHOLE))
      .define("HAS_ATTENTION", p.has(ANYDNN_ARG_AUGRU_ATTENTION))
      .pass("steps", p.steps())
      .pass("batch", p.batch())
      .pass("hidden", p.hidden_channels())
      .pass("is_first_reversed", p.is_reversed(0) ? 1 : 0)
      .pass_divisor("directions", p.directions());
  // An absent tensor gets its usual type, so that a stream's first call shares the kernel of the later ones.
  const auto define_type = [&](const char* name, LayerOperand operand, DataType usual) {
    source.define(name, places.at(operand) ? places.at(operand).tensor.type : usual);
  };
  define_type("OUTPUT_T", kOutputs, p.src.type);
  define_type("FIRST_STATE_T", kFirstState, p.src.type);
  define_type("LAST_STATE_T", kLastState, p.src.type);
  define_type("ATTENTION_T", kAttentions, p.src.type);
  define_type("FIRST_CELL_STATE_T", kFirstCellState, DataType::f32);
  define_type("LAST_CELL_STATE_T", kLastCellState, DataType::f32);
  define_type("RESET_BIAS_T", kResetBias, DataType::f32);
  define_type("PEEPHOLE_T", kPeepholes, DataType::f32);
  return source;
}

// Returns the strides of a tensor, given its places in the first and the last direction.
StridedTensor strides_of(const Place& first, const Place& last) {
  const Tensor& tensor = first.tensor;
  const auto from_end = [&](int distance) -> int64_t {
    const int axis = tensor.rank() - distance;
    return axis < 0 || tensor.size(axis) == 1 ? 0 : bytes_for(tensor.type, tensor.stride(axis));
  };
  return {.data = nullptr,
          .direction_stride = last.offset_bytes - first.offset_bytes,
          .step_stride = from_end(3),
          .sequence_stride = from_end(2),
          .channel_stride = from_end(1)};
}

class PersistentLayer final : public Executable {
 public:
  PersistentLayer(const RnnProblem& p, const RnnTiling& t, const std::vector<LayerPlaces>& directions, Device& device)
      : kernel_(device, layer_source(p, t, directions.front()), "rnn_persistent",
                {.groups = t.clusters(p) * t.cluster,
                 .threads = t.threads(),
                 .shared_bytes = t.shared_bytes(),
                 .cluster = t.cluster,
                 .spread_up_to = 1}),
        alpha_(p.alpha) {
    for (int operand = 0; operand < kLayerOperands; ++operand) {
      if (!directions.front().at(operand)) continue;
      strides_.of[operand] = strides_of(directions.front().at(operand), directions.back().at(operand));
      present_.push_back(operand);
    }
  }

  void run(const Args& args, Queue& queue) const override {
    LayerTensors tensors = strides_;
    for (const int operand : present_) tensors.of[operand].data = args[id_of(operand)].as<char>();
    kernel_.launch(queue, gpu::KernelArgs(kernel_.sizes, tensors, alpha_));
  }

 private:
  gpu::SizedKernel kernel_;
  float alpha_;
  LayerTensors strides_{};
  std::vector<int> present_;
};

}  // namespace

Place add_weight_packing(Recipe& recipe, const RnnProblem& p, const RnnTiling& tiling) {
  Place packed = recipe.scratch(
      Tensor::row_major({p.layers(), p.directions(), p.gates() * tiling.channels * tiling.channels}, p.src.type));
  const int64_t bytes = packed.tensor.span_bytes();
  const auto build = [tiling, count = bytes / RnnTiling::kLaneBytes](const Problem& problem, Device& device) {
    const gpu::Grid grid = gpu::thread_each(count, device.info());
    const Source source = packing_source(static_cast<const RnnProblem&>(problem), tiling, count, grid.threads);
    return make_executable([kernel = gpu::SizedKernel(device, source, "pack_rnn_weights", grid)](const Args& args,
                                                                                                 Queue& queue) {
      kernel.launch(queue, gpu::KernelArgs(kernel.sizes, args[ANYDNN_ARG_WEIGHTS_ITER], args[id_of(kPackedWeights)]));
    });
  };
  recipe.add_kernel(build, roofline_us(recipe.device(), 0, 2 * static_cast<double>(bytes)),
                    {{id_of(kPackedWeights), packed}});
  return packed;
}

void add_persistent_layer(Recipe& recipe, const Offer<RnnTiling>& tiling, const std::vector<LayerPlaces>& directions) {
  std::map<int, Place> places;
  for (int operand = 0; operand < kLayerOperands; ++operand) {
    if (const Place& place = directions.front().at(operand)) places[id_of(operand)] = place;
  }
  const auto build = [t = tiling.plan, directions](const Problem& problem, Device& device) {
    return std::make_unique<PersistentLayer>(static_cast<const RnnProblem&>(problem), t, directions, device);
  };
  recipe.add_kernel(build, tiling.us, places);
}

}  // namespace anydnn::impl::cuda
