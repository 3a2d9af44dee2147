// cuDNN recognises attention only as certain graphs, which change with its version. NVIDIA's frontend builds those.
#include "peers/cudnn_sdpa.hpp"

#include <cudnn_frontend.h>

#include "check/turns.hpp"
#include "peers/cudnn.hpp"
#include "peers/late_binding.hpp"

// The frontend looks up cuDNN's functions in this library.
void* cudnn_frontend::cudnn_dlhandle = nullptr;

namespace bench {
namespace {

namespace fe = cudnn_frontend;
using anydnn::memory;

void check(fe::error_t result) {
  if (result.is_bad()) raise<Unsupported>("cuDNN's frontend: {}", result.get_message());
}

// Builds a graph whose tensors have the ids and the layouts of the arguments.
class AttentionGraph {
 public:
  AttentionGraph(const AttentionDefinition& definition, const Arguments& arguments)
      : definition_(definition), arguments_(arguments) {
    graph->set_io_data_type(type_of(ANYDNN_ARG_QUERIES))
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
    arguments.contains(ANYDNN_ARG_DIFF_DST) ? add_backward() : add_forward();
  }

  const std::shared_ptr<fe::graph::Graph> graph = std::make_shared<fe::graph::Graph>();

 private:
  using Tensor = fe::graph::Tensor_attributes;

  void add_forward() const {
    const bool trains = arguments_.contains(ANYDNN_ARG_LOG_SUM_EXP);
    const auto [result, log_sum_exp] =
        graph->sdpa(input(ANYDNN_ARG_QUERIES), input(ANYDNN_ARG_KEYS), input(ANYDNN_ARG_VALUES),
                    options<fe::graph::SDPA_attributes>().set_generate_stats(trains));
    describe(result->set_output(true), ANYDNN_ARG_DST);
    if (trains) describe(log_sum_exp->set_output(true), ANYDNN_ARG_LOG_SUM_EXP);
  }

  void add_backward() const {
    const auto [diff_queries, diff_keys, diff_values] = graph->sdpa_backward(
        input(ANYDNN_ARG_QUERIES), input(ANYDNN_ARG_KEYS), input(ANYDNN_ARG_VALUES), input(kForwardResult),
        input(ANYDNN_ARG_DIFF_DST), input(ANYDNN_ARG_LOG_SUM_EXP), options<fe::graph::SDPA_backward_attributes>());
    describe(diff_queries->set_output(true), ANYDNN_ARG_DST);
    describe(diff_keys->set_output(true), ANYDNN_ARG_DIFF_KEYS);
    describe(diff_values->set_output(true), ANYDNN_ARG_DIFF_VALUES);
  }

  template <class Options>
  Options options() const {
    Options result;
    result.set_attn_scale(static_cast<float>(definition_.scale));
    if (definition_.right < 0) return result;
    // Both diagonals of a square are the same, and more of cuDNN's engines take the first.
    const auto tokens = [&](int arg) { return arguments_.at(arg).get_desc().get_dims()[2]; };
    const bool is_shifted = definition_.is_from_bottom_right && tokens(ANYDNN_ARG_QUERIES) != tokens(ANYDNN_ARG_KEYS);
    return result
        .set_diagonal_alignment(is_shifted ? fe::DiagonalAlignment_t::BOTTOM_RIGHT : fe::DiagonalAlignment_t::TOP_LEFT)
        .set_diagonal_band_right_bound(0);
  }

  fe::DataType_t type_of(int arg) const {
    const DataType type = arguments_.at(arg).get_desc().get_data_type();
    if (type == DataType::f32) return fe::DataType_t::FLOAT;
    if (type == DataType::f16) return fe::DataType_t::HALF;
    if (type == DataType::bf16) return fe::DataType_t::BFLOAT16;
    raise<Unsupported>("the peer is not set up for {}", to_string(type));
  }

  void describe(Tensor& tensor, int arg) const {
    const memory::desc desc = arguments_.at(arg).get_desc();
    Dims sizes = desc.get_dims();
    Dims strides = desc.get_strides();
    sizes.resize(4, 1);  // The log-sum-exp has one channel.
    strides.resize(4, 1);
    tensor.set_uid(arg).set_dim(sizes).set_stride(strides).set_data_type(type_of(arg));
  }

  std::shared_ptr<Tensor> input(int arg) const {
    Tensor tensor;
    describe(tensor.set_name(std::to_string(arg)), arg);
    return graph->tensor(tensor);
  }

  const AttentionDefinition& definition_;
  const Arguments& arguments_;
};

Arguments copy_tensors(const AttentionDefinition& definition, const PeerRequest& request) {
  constexpr std::array kKnown{ANYDNN_ARG_QUERIES,     ANYDNN_ARG_KEYS,        ANYDNN_ARG_VALUES,
                              ANYDNN_ARG_DST,         ANYDNN_ARG_DIFF_DST,    ANYDNN_ARG_DIFF_KEYS,
                              ANYDNN_ARG_DIFF_VALUES, ANYDNN_ARG_LOG_SUM_EXP, kForwardResult};
  bool is_simple =
      definition.left < 0 && definition.right <= 0 && definition.soft_cap == 0 && request.attributes.post_ops().empty();
  Arguments own;
  for (const auto& [arg, ours] : request.arguments) {
    if (arg == ANYDNN_ARG_SCRATCHPAD) continue;
    is_simple = is_simple && std::ranges::count(kKnown, arg) > 0;
    own[arg] = reordered(request.stream, ours, ours.get_desc());
  }
  if (!is_simple) raise<Unsupported>("the peer is set up only for attention without options, and for causal masks");
  return own;
}

}  // namespace

Peer make_cudnn_sdpa(const AttentionDefinition& definition, const PeerRequest& request) {
  const std::vector<Arguments> sets = replicate(request.stream, copy_tensors(definition, request), request.sets);
  cudnnHandle_t handle = cudnn::handle_on(request.stream);
  fe::cudnn_dlhandle = dlopen("libcudnn.so.9", RTLD_NOW | RTLD_LOCAL);  // handle_on has found it.
  const auto graph = AttentionGraph(definition, sets[0]).graph;
  {
    const HostWork compiling;
    check(graph->build(handle, {fe::HeurMode_t::A, fe::HeurMode_t::B}, fe::BuildPlanPolicy_t::ALL));
  }
  const memory workspace(make_desc({graph->get_autotune_workspace_size() + 1}, DataType::u8, "a"),
                         request.stream.get_engine());

  std::vector<std::unique_ptr<Stopwatch>> stopwatches;
  std::vector<Stopwatch*> watches;
  for (int64_t plan = 0; plan < graph->get_execution_plan_count(); ++plan) {
    const auto execute = [=](size_t set) {
      std::unordered_map<int64_t, void*> pointers;
      for (const auto& [arg, tensor] : sets[set]) pointers[arg] = tensor.get_data_handle();
      return graph->execute_plan_at_index(handle, pointers, workspace.get_data_handle(), plan);
    };
    if (execute(0).is_bad()) continue;  // The plan could not be built.
    stopwatches.push_back(make_stopwatch(
        request.stream, [=](size_t set) { check(execute(set)); }, sets.size()));
    watches.push_back(stopwatches.back().get());
  }
  if (watches.empty()) raise<Unsupported>("cuDNN has no plan that runs");
  return {fmt::format("cudnn:sdpa:best_of_{}", watches.size()), std::move(stopwatches[fastest_of(watches)]),
          sets[0].at(ANYDNN_ARG_DST)};
}

}  // namespace bench
