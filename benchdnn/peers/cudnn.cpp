#include "peers/cudnn.hpp"

#include <algorithm>
#include <anydnn/cuda_interop.hpp>
#include <cmath>
#include <optional>
#include <set>

#include "check/parallel.hpp"
#include "check/turns.hpp"
#include "run/cuda_driver.hpp"

#define BENCHDNN_CUDNN_UNCHECKED(function) BENCHDNN_LATE("libcudnn.so.9", function)
#define BENCHDNN_CUDNN(function, ...) check(BENCHDNN_CUDNN_UNCHECKED(function)(__VA_ARGS__), #function)

namespace bench::cudnn {
namespace {

using anydnn::memory;

constexpr int64_t kPlansPerHeuristic = 20;

void check(cudnnStatus_t status, const char* call) {
  if (status != CUDNN_STATUS_SUCCESS)
    raise<Unsupported>("{}: {}", call, BENCHDNN_CUDNN_UNCHECKED(cudnnGetErrorString)(status));
}

template <class T>
std::vector<T> query(const Descriptor& from, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                     int64_t most) {
  std::vector<T> values(most);
  BENCHDNN_CUDNN(cudnnBackendGetAttribute, from.get(), name, type, most, &most, values.data());
  values.resize(most);
  return values;
}

std::vector<Descriptor> query_parts(const Descriptor& from, cudnnBackendAttributeName_t name,
                                    cudnnBackendDescriptorType_t type, int64_t most) {
  std::vector<Descriptor> parts;
  std::vector<cudnnBackendDescriptor_t> handles(most);
  for (cudnnBackendDescriptor_t& handle : handles) handle = parts.emplace_back(type).get();
  int64_t count = 0;
  BENCHDNN_CUDNN(cudnnBackendGetAttribute, from.get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, &count,
                 handles.data());
  parts.erase(parts.begin() + std::min(count, most), parts.end());
  return parts;
}

struct Plan {
  const Graph* graph;
  Descriptor operations;
  Descriptor configuration;
  int64_t engine = 0;
  std::optional<Descriptor> built = {};
  std::unique_ptr<Stopwatch> stopwatch = {};
};

// The engine's number and its knobs, by which the heuristics' lists overlap. Empty if it must be left out.
Dims identify(const Descriptor& configuration, bool strict_f32) {
  const Descriptor engine =
      query_parts(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  for (const auto note : query<cudnnBackendNumericalNote_t>(
           engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT)) {
    if (strict_f32 && (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE || note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS))
      return {};
  }
  Dims identity = query<int64_t>(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1);
  for (const Descriptor& knob : query_parts(configuration, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                                            CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, CUDNN_KNOB_TYPE_COUNTS)) {
    identity.push_back(query<int64_t>(knob, CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64, 1).at(0));
  }
  return identity;
}

void list_plans(cudnnHandle_t handle, const Graph& graph, bool strict_f32, std::vector<Plan>& plans) {
  Descriptor operations(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  operations.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, graph.operations)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, &handle)
      .finish();
  std::set<Dims> seen{{}};
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_B, CUDNN_HEUR_MODE_FALLBACK}) {
    if (mode == CUDNN_HEUR_MODE_FALLBACK && !strict_f32) continue;  // it has only engines without tensor cores
    Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {operations})
        .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode)
        .finish();
    for (const Descriptor& configuration :
         query_parts(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                     kPlansPerHeuristic * (strict_f32 ? 20 : 1))) {
      const Dims identity = identify(configuration, strict_f32);
      if (seen.insert(identity).second) plans.push_back({&graph, operations, configuration, identity[0]});
    }
  }
}

Launch make_launch(cudnnHandle_t handle, const Plan& plan, const memory& workspace) {
  std::vector<Descriptor> packs;
  for (const Arguments& set : plan.graph->sets) {
    Dims ids;
    std::vector<void*> pointers;
    for (const auto& [id, buffer] : set) {
      ids.push_back(id);
      pointers.push_back(buffer.get_data_handle());
    }
    void* scratch = workspace.get_data_handle();
    packs.emplace_back(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
        .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers.data(), std::ssize(pointers))
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, &scratch)
        .finish();
  }
  return [handle, packs, workspace, built = *plan.built, sets = plan.graph->sets](size_t set) {
    BENCHDNN_CUDNN(cudnnBackendExecute, handle, built.get(), packs[set].get());
  };
}

// Runs `step`, and gives cuDNN's refusal if there is one.
std::string attempt(const std::function<void()>& step) {
  try {
    step();
    return {};
  } catch (const Unsupported& refusal) {
    return refusal.what();
  }
}

// Some plans compile kernels, so they are built in parallel.
void build_plans(const anydnn::stream& stream, cudnnHandle_t handle, std::vector<Plan>& plans) {
  parallel_for(std::ssize(plans), 1, [&](int64_t i, int64_t /*end*/) {
    BENCHDNN_CUDA(cuCtxSetCurrent, anydnn::cuda_interop::get_context(stream.get_engine()));
    attempt([&] {
      plans[i].built = Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                           .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, &handle)
                           .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {plans[i].configuration})
                           .finish();
    });
  });
}

int64_t workspace_bytes(const Plan& plan) {
  return query<int64_t>(*plan.built, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0);
}

}  // namespace

cudnnHandle_t handle_on(const anydnn::stream& stream) {
  BENCHDNN_CUDA(cuCtxSetCurrent, anydnn::cuda_interop::get_context(stream.get_engine()));
  static std::map<CUcontext, cudnnHandle_t> handles;
  cudnnHandle_t& handle = handles[anydnn::cuda_interop::get_context(stream.get_engine())];
  if (handle == nullptr) BENCHDNN_CUDNN(cudnnCreate, &handle);
  BENCHDNN_CUDNN(cudnnSetStream, handle, anydnn::cuda_interop::get_stream(stream));
  return handle;
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t made = nullptr;
  BENCHDNN_CUDNN(cudnnBackendCreateDescriptor, type, &made);
  handle_ = std::shared_ptr<void>(made, BENCHDNN_CUDNN_UNCHECKED(cudnnBackendDestroyDescriptor));
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const void* values,
                            int64_t count) {
  BENCHDNN_CUDNN(cudnnBackendSetAttribute, get(), name, type, count, values);
  return *this;
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const Dims& values) {
  return set(name, CUDNN_TYPE_INT64, values.data(), std::ssize(values));
}
Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, float value) {
  return set(name, CUDNN_TYPE_FLOAT, &value);
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& parts) {
  std::vector<cudnnBackendDescriptor_t> handles(parts.size());
  std::transform(parts.begin(), parts.end(), handles.begin(),
                 [&](const Descriptor& part) { return parts_.emplace_back(part).get(); });
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles.data(), std::ssize(handles));
}

Descriptor& Descriptor::finish() {
  BENCHDNN_CUDNN(cudnnBackendFinalize, get());
  return *this;
}

Descriptor tensor(int64_t id, const Dims& dims, const Dims& strides, DataType type, bool is_virtual) {
  const std::map<DataType, cudnnDataType_t> types{{DataType::f16, CUDNN_DATA_HALF},
                                                  {DataType::bf16, CUDNN_DATA_BFLOAT16},
                                                  {DataType::f32, CUDNN_DATA_FLOAT},
                                                  {DataType::s8, CUDNN_DATA_INT8},
                                                  {DataType::s32, CUDNN_DATA_INT32}};
  if (!types.contains(type)) raise<Unsupported>("the peer is not set up for {}", to_string(type));
  const cudnnDataType_t element = types.at(type);
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, Dims{id})
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &element)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, dims)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Dims{32})
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, &is_virtual)
      .finish();
}

Descriptor pointwise(cudnnPointwiseMode_t mode, const Descriptor& x, const Descriptor* other, const Descriptor& result,
                     float other_scale) {
  const cudnnDataType_t precision = CUDNN_DATA_FLOAT;
  Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  function.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, &mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, &precision)
      .finish();
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {function})
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {x});
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {result}).set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 1.F);
  if (other != nullptr)
    operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {*other})
        .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, other_scale);
  return operation.finish();
}

Peer fastest(const anydnn::stream& stream, const std::vector<Graph>& graphs, bool strict_f32) {
  cudnnHandle_t handle = handle_on(stream);
  std::vector<Plan> plans;
  std::string refusal = "its heuristics offer none";
  const auto note = [&](const std::string& reason) { refusal = reason.empty() ? refusal : reason; };
  {
    const HostWork planning;
    for (const Graph& graph : graphs) note(attempt([&] { list_plans(handle, graph, strict_f32, plans); }));
    build_plans(stream, handle, plans);
  }
  constexpr int64_t kLargestWorkspace = int64_t{4} << 30;
  std::erase_if(plans, [](const Plan& plan) { return !plan.built || workspace_bytes(plan) > kLargestWorkspace; });
  int64_t bytes = 1;
  for (const Plan& plan : plans) bytes = std::max(bytes, workspace_bytes(plan));
  const memory workspace(make_desc({bytes}, DataType::u8, "a"), stream.get_engine());

  // One execution by the host's clock tells which plans are too slow to be worth a lap.
  const size_t tried = plans.size();
  double least_ms = HUGE_VAL;
  for (Plan& plan : plans) {
    note(attempt([&] {
      const Launch launch = make_launch(handle, plan, workspace);
      double ms = 0;
      for (int i = 0; i < 2; ++i) {
        ms = -now_ms();
        launch(0);
        anydnn::stream(stream).wait();
        ms += now_ms();
      }
      least_ms = std::min(least_ms, ms);
      if (ms < 1.5 * least_ms + 0.1) plan.stopwatch = make_stopwatch(stream, launch, plan.graph->sets.size());
    }));
  }
  std::erase_if(plans, [](const Plan& plan) { return !plan.stopwatch; });
  if (plans.empty()) raise<Unsupported>("cuDNN has no plan: {}", refusal);

  std::vector<Stopwatch*> watches(plans.size());
  std::transform(plans.begin(), plans.end(), watches.begin(), [](const Plan& plan) { return plan.stopwatch.get(); });
  Plan& best = plans[fastest_of(watches)];
  return {fmt::format("cudnn:engine{}:best_of_{}", best.engine, tried), std::move(best.stopwatch),
          best.graph->sets[0].at(ANYDNN_ARG_DST)};
}

}  // namespace bench::cudnn
