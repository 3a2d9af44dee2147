// oneDNN as the CPU's peer, through its C API.
#include "peers/onednn.hpp"

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#include "peers/late_binding.hpp"

#define ONEDNN(function) BENCHDNN_LATE(kLibrary, function)
#define ONEDNN_CALL(function, ...) check(ONEDNN(function)(__VA_ARGS__), #function)
// The object that `function` makes of the other arguments, with the duty to `destroy` it.
#define ONEDNN_MAKE(type, destroy, function, ...)        \
  [&] {                                                  \
    type* made = nullptr;                                \
    ONEDNN_CALL(function, &made, __VA_ARGS__);           \
    return std::shared_ptr<type>(made, ONEDNN(destroy)); \
  }()

namespace bench {
namespace {

using anydnn::memory;
using Axis = Geometry::Axis;
using Desc = std::shared_ptr<dnnl_memory_desc>;
using Memory = std::shared_ptr<dnnl_memory>;

constexpr const char* kLibrary = "libdnnl.so.3";

void check(dnnl_status_t status, const char* call) {
  if (status != dnnl_success) raise<Unsupported>("oneDNN's {} gave status {}", call, static_cast<int>(status));
}

dnnl_data_type_t type_of(DataType type) {
  switch (type) {
    case DataType::f32: return dnnl_f32;
    case DataType::f16: return dnnl_f16;
    case DataType::bf16: return dnnl_bf16;
    case DataType::s32: return dnnl_s32;
    case DataType::s8: return dnnl_s8;
    case DataType::u8: return dnnl_u8;
    case DataType::f64: return dnnl_f64;
    default: raise<Unsupported>("the peer is not set up for {}", to_string(type));
  }
}

dnnl_alg_kind_t algorithm_of(anydnn::algorithm alg) {
#define ONEDNN_CASE(name) \
  case anydnn::algorithm::name: return dnnl_##name;
  // clang-format off
  switch (alg) {
    ONEDNN_CASE(eltwise_relu) ONEDNN_CASE(eltwise_swish)
    ANYDNN_REDUCTION_ALGORITHMS(ONEDNN_CASE) ANYDNN_RESAMPLING_ALGORITHMS(ONEDNN_CASE) ANYDNN_LRN_ALGORITHMS(ONEDNN_CASE)
    default: return dnnl_alg_kind_undef;
  }
  // clang-format on
}

Desc any_layout(const memory::desc& ours) {
  const Dims dims = ours.get_dims();
  return ONEDNN_MAKE(dnnl_memory_desc, dnnl_memory_desc_destroy, dnnl_memory_desc_create_with_tag,
                     static_cast<int>(dims.size()), dims.data(), type_of(ours.get_data_type()), dnnl_format_tag_any);
}

// Row-major, unless there are strides.
Desc plain(const memory::desc& ours, const Dims& strides = {}) {
  const Dims dims = ours.get_dims();
  return ONEDNN_MAKE(dnnl_memory_desc, dnnl_memory_desc_destroy, dnnl_memory_desc_create_with_strides,
                     static_cast<int>(dims.size()), dims.data(), type_of(ours.get_data_type()),
                     strides.empty() ? nullptr : strides.data());
}

std::shared_ptr<dnnl_primitive_attr> translate(const Attributes& attributes, int channel_mask) {
  dnnl_post_ops_t chain = nullptr;
  ONEDNN_CALL(dnnl_post_ops_create, &chain);
  const std::shared_ptr<dnnl_post_ops> owner(chain, ONEDNN(dnnl_post_ops_destroy));
  for (const PostOp& op : attributes.post_ops()) {
    if (op.kind == anydnn::primitive::kind::sum && op.beta == 0 && op.type == DataType::undef) {
      ONEDNN_CALL(dnnl_post_ops_append_sum, chain, op.alpha, 0, dnnl_data_type_undef);
    } else if (op.alg == anydnn::algorithm::eltwise_relu || op.alg == anydnn::algorithm::eltwise_swish) {
      ONEDNN_CALL(dnnl_post_ops_append_eltwise, chain, algorithm_of(op.alg), op.alpha, op.beta);
    } else {
      raise<Unsupported>("the peer is set up only for the post-ops sum, relu and swish");
    }
  }
  dnnl_primitive_attr_t made = nullptr;
  ONEDNN_CALL(dnnl_primitive_attr_create, &made);
  std::shared_ptr<dnnl_primitive_attr> attr(made, ONEDNN(dnnl_primitive_attr_destroy));
  ONEDNN_CALL(dnnl_primitive_attr_set_post_ops, made, chain);
  for (const Input& input : attributes.inputs()) {
    if (input.arg == ANYDNN_ARG_DST) continue;
    if ((input.arg & ANYDNN_ARG_ATTR_SCALES) == 0) raise<Unsupported>("the peer is not set up for zero points");
    const int mask = product(input.dims) == 1 ? 0 : channel_mask;
    ONEDNN_CALL(dnnl_primitive_attr_set_scales_mask, made, input.arg & ~ANYDNN_ARG_ATTR_SCALES, mask);
  }
  return attr;
}

static_assert(ANYDNN_ARG_SRC == DNNL_ARG_SRC && ANYDNN_ARG_WEIGHTS == DNNL_ARG_WEIGHTS &&
              ANYDNN_ARG_BIAS == DNNL_ARG_BIAS && ANYDNN_ARG_DST == DNNL_ARG_DST &&
              ANYDNN_ARG_DIFF_BIAS == DNNL_ARG_DIFF_BIAS && ANYDNN_ARG_ATTR_SCALES == DNNL_ARG_ATTR_SCALES);

using Descriptor = std::shared_ptr<dnnl_primitive_desc>;
#define ONEDNN_DESCRIBE(name, ...) \
  ONEDNN_MAKE(dnnl_primitive_desc, dnnl_primitive_desc_destroy, dnnl_##name##_primitive_desc_create, __VA_ARGS__)

Desc any_layout(const PeerRequest& request, int arg) {
  return request.arguments.contains(arg) ? any_layout(request.arguments.at(arg).get_desc()) : nullptr;
}

class Primitive {
 public:
  // `renamed` has the arguments that oneDNN knows otherwise than benchdnn does.
  Primitive(const PeerRequest& request, const std::map<int, int>& renamed,
            const std::function<Descriptor(dnnl_engine_t)>& describe) {
    engine_ = ONEDNN_MAKE(dnnl_engine, dnnl_engine_destroy, dnnl_engine_create, dnnl_cpu, 0);
    stream_ = ONEDNN_MAKE(dnnl_stream, dnnl_stream_destroy, dnnl_stream_create, engine_.get(), dnnl_stream_in_order);
    descriptor_ = describe(engine_.get());
    primitive_ = ONEDNN_MAKE(dnnl_primitive, dnnl_primitive_destroy, dnnl_primitive_create, descriptor_.get());

    for (const auto& [arg, ours] : request.arguments) {
      if (arg == ANYDNN_ARG_SCRATCHPAD) continue;
      const int theirs = renamed.contains(arg) ? renamed.at(arg) : arg;
      const memory::desc desc = ours.get_desc();
      const memory values = reordered(request.stream, ours, make_desc(desc.get_dims(), desc.get_data_type(), "abx"));
      const Desc given = plain(desc);
      const_dnnl_memory_desc_t wanted =
          (arg & DNNL_ARG_ATTR_SCALES) != 0
              ? given.get()
              : ONEDNN(dnnl_primitive_desc_query_md)(descriptor_.get(), dnnl_query_exec_arg_md, theirs);
      memories_[arg] = wrap(wanted, DNNL_MEMORY_ALLOCATE);
      copy(wrap(given.get(), values.get_data_handle()), memories_[arg]);
      arguments_.push_back({theirs, memories_[arg].get()});
    }
  }

  std::string name() const {
    const char* text = "";
    ONEDNN_CALL(dnnl_primitive_desc_query, descriptor_.get(), dnnl_query_impl_info_str, 0, &text);
    return fmt::format("onednn:{}", text);
  }

  void execute() const { execute(primitive_.get(), arguments_); }

  memory result(const memory& like) const {
    const memory::desc desc = like.get_desc();
    memory values(make_desc(desc.get_dims(), desc.get_data_type(), "abx"), like.get_engine());
    copy(memories_.at(DNNL_ARG_DST), wrap(plain(desc).get(), values.get_data_handle()));
    return values;
  }

 private:
  Memory wrap(const_dnnl_memory_desc_t desc, void* data) const {
    return ONEDNN_MAKE(dnnl_memory, dnnl_memory_destroy, dnnl_memory_create, desc, engine_.get(), data);
  }

  void execute(const_dnnl_primitive_t primitive, const std::vector<dnnl_exec_arg_t>& arguments) const {
    ONEDNN_CALL(dnnl_primitive_execute, primitive, stream_.get(), static_cast<int>(arguments.size()), arguments.data());
    ONEDNN_CALL(dnnl_stream_wait, stream_.get());
  }

  void copy(const Memory& from, const Memory& to) const {
    const auto desc = [](const Memory& memory) {
      const_dnnl_memory_desc_t found = nullptr;
      ONEDNN_CALL(dnnl_memory_get_memory_desc, memory.get(), &found);
      return found;
    };
    const auto descriptor = ONEDNN_DESCRIBE(reorder, desc(from), engine_.get(), desc(to), engine_.get(), nullptr);
    execute(ONEDNN_MAKE(dnnl_primitive, dnnl_primitive_destroy, dnnl_primitive_create, descriptor.get()).get(),
            {{DNNL_ARG_FROM, from.get()}, {DNNL_ARG_TO, to.get()}});
  }

  std::shared_ptr<dnnl_engine> engine_;
  std::shared_ptr<dnnl_stream> stream_;
  Descriptor descriptor_;
  std::shared_ptr<dnnl_primitive> primitive_;
  std::map<int, Memory> memories_;
  std::vector<dnnl_exec_arg_t> arguments_;
};

// A build of oneDNN on oneTBB shares our threads, and has none of these functions.
template <class Function>
Function* openmp(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL), name));
}

// Idle OpenMP threads spin for milliseconds, on the cores that anyDNN's next lap needs. So they are sent away after
// each lap; the untimed executions that begin the next one call them back.
class SeparateLaps final : public Stopwatch {
 public:
  explicit SeparateLaps(std::unique_ptr<Stopwatch> inner) : inner_(std::move(inner)) { dismiss_threads(); }

  double lap_us() override {
    const double us = inner_->lap_us();
    dismiss_threads();
    return us;
  }

 private:
  static void dismiss_threads() {
    constexpr int kSoftPause = 1;
    if (auto* pause = openmp<int(int)>("omp_pause_resource_all")) pause(kSoftPause);
  }

  std::unique_ptr<Stopwatch> inner_;
};

Peer make_peer(const PeerRequest& request, const std::map<int, int>& renamed,
               const std::function<Descriptor(dnnl_engine_t)>& describe) {
  ONEDNN(dnnl_version)();  // says so if the library is absent
  if (auto* set_threads = openmp<void(int)>("omp_set_num_threads"))
    set_threads(tbb::this_task_arena::max_concurrency());
  const auto primitive = std::make_shared<Primitive>(request, renamed, describe);
  primitive->execute();
  const memory result = primitive->result(request.arguments.at(ANYDNN_ARG_DST));
  const auto launch = [=](size_t /*set*/) { primitive->execute(); };
  return {primitive->name(), std::make_unique<SeparateLaps>(make_stopwatch(request.stream, launch, 1)), result};
}

}  // namespace

Peer make_onednn_conv(const Geometry& g, anydnn::prop_kind prop, const PeerRequest& request) {
  const Desc first = any_layout(request, ANYDNN_ARG_SRC);
  const Desc second = any_layout(request, ANYDNN_ARG_WEIGHTS);
  const Desc result = any_layout(request, ANYDNN_ARG_DST);
  const auto attr = translate(request.attributes, g.has_groups ? 3 : 1);
#define GEOMETRY                                                                                       \
  g.dims({}, &Axis::stride).data(), g.dims({}, &Axis::dilation).data(), g.dims({}, &Axis::pad).data(), \
      g.pads_right().data()
  if (prop == anydnn::prop_kind::backward_data) {
    return make_peer(request, {{ANYDNN_ARG_SRC, DNNL_ARG_DIFF_DST}, {ANYDNN_ARG_DST, DNNL_ARG_DIFF_SRC}},
                     [&](dnnl_engine_t engine) {
                       return ONEDNN_DESCRIBE(convolution_backward_data, engine, dnnl_convolution_auto, result.get(),
                                              second.get(), first.get(), GEOMETRY, nullptr, attr.get());
                     });
  }
  if (prop == anydnn::prop_kind::backward_weights) {
    return make_peer(request, {{ANYDNN_ARG_WEIGHTS, DNNL_ARG_DIFF_DST}, {ANYDNN_ARG_DST, DNNL_ARG_DIFF_WEIGHTS}},
                     [&](dnnl_engine_t engine) {
                       return ONEDNN_DESCRIBE(convolution_backward_weights, engine, dnnl_convolution_auto, first.get(),
                                              result.get(), any_layout(request, ANYDNN_ARG_DIFF_BIAS).get(),
                                              second.get(), GEOMETRY, nullptr, attr.get());
                     });
  }
  return make_peer(request, {}, [&](dnnl_engine_t engine) {
    return ONEDNN_DESCRIBE(convolution_forward, engine, dnnl_forward_inference, dnnl_convolution_auto, first.get(),
                           second.get(), any_layout(request, ANYDNN_ARG_BIAS).get(), result.get(), GEOMETRY,
                           attr.get());
  });
#undef GEOMETRY
}

Peer make_onednn_twin(const Workload& workload, const PeerRequest& request, const std::vector<float>& scales) {
  const anydnn::primitive_desc ours = workload.describe(request.stream.get_engine(), request.attributes.attr());
  const bool is_inference =
      ours.get_prop_kind() == anydnn::prop_kind::forward_inference || ours.get_prop_kind() == anydnn::prop_kind::undef;
  if (!is_inference || ours.get_engine().get_backend() != "cpu")
    raise<Unsupported>("this driver's peer runs only inference on the CPU");
  std::vector<Desc> kept;
  const auto as_ours = [&](int arg) {
    const memory::desc desc = ours.arg_desc(arg);
    if (desc.get_inner_nblks() > 0) raise<Unsupported>("the peer is set up only for layouts without blocks");
    return kept.emplace_back(plain(desc, desc.get_strides())).get();
  };
  std::vector<const_dnnl_memory_desc_t> sources;
  for (int arg = ANYDNN_ARG_MULTIPLE_SRC; ours.arg_desc(arg); ++arg) sources.push_back(as_ours(arg));
  const auto count = static_cast<int>(sources.size());
  const_dnnl_memory_desc_t src = count == 0 ? as_ours(ANYDNN_ARG_SRC) : nullptr;
  const_dnnl_memory_desc_t dst = as_ours(ANYDNN_ARG_DST);
  const dnnl_alg_kind_t alg = algorithm_of(ours.get_algorithm());
  const auto attr = translate(request.attributes, 0);

  return make_peer(request, {}, [&](dnnl_engine_t engine) {
    using Kind = anydnn::primitive::kind;
    constexpr dnnl_prop_kind_t kProp = dnnl_forward_inference;
    switch (ours.get_kind()) {
      case Kind::concat:
        return ONEDNN_DESCRIBE(concat, engine, dst, count, ours.get_axis(), sources.data(), attr.get());
      case Kind::sum: return ONEDNN_DESCRIBE(sum, engine, dst, count, scales.data(), sources.data(), attr.get());
      case Kind::shuffle:
        return ONEDNN_DESCRIBE(shuffle_forward, engine, kProp, src, dst, ours.get_axis(), ours.get_group_size(),
                               attr.get());
      case Kind::prelu:
        return ONEDNN_DESCRIBE(prelu_forward, engine, kProp, src, as_ours(ANYDNN_ARG_WEIGHTS), dst, attr.get());
      case Kind::reduction:
        return ONEDNN_DESCRIBE(reduction, engine, alg, src, dst, ours.get_p(), ours.get_epsilon(), attr.get());
      case Kind::resampling:
        return ONEDNN_DESCRIBE(resampling_forward, engine, kProp, alg, nullptr, src, dst, attr.get());
      case Kind::lrn:
        return ONEDNN_DESCRIBE(lrn_forward, engine, kProp, alg, src, dst, ours.get_local_size(), ours.get_alpha(),
                               ours.get_beta(), ours.get_k(), attr.get());
      case Kind::group_normalization:
        return ONEDNN_DESCRIBE(group_normalization_forward, engine, kProp, src, dst, ours.get_group_size(),
                               ours.get_epsilon(), static_cast<unsigned>(ours.get_flags()), attr.get());
      default: raise<Unsupported>("this driver has no peer");
    }
  });
}

Peer make_onednn_rnn(const anydnn::primitive_desc& ours, const PeerRequest& request) {
  if (ours.get_prop_kind() != anydnn::prop_kind::forward_inference || ours.get_engine().get_backend() != "cpu" ||
      ours.arg_desc(ANYDNN_ARG_LENGTHS))
    raise<Unsupported>("this driver's peer runs only inference on the CPU, without lengths");
  std::vector<Desc> kept;
  const auto desc = [&](int arg) { return kept.emplace_back(any_layout(request, arg)).get(); };
  const dnnl_rnn_direction_t direction = std::array{dnnl_unidirectional_left2right, dnnl_unidirectional_right2left,
                                                    dnnl_bidirectional_concat, dnnl_bidirectional_sum}
                                             .at(static_cast<size_t>(ours.get_direction()) - 1);
#define GRU_ARGUMENTS                                                                                           \
  engine, dnnl_forward_inference, direction, desc(DNNL_ARG_SRC_LAYER), desc(DNNL_ARG_SRC_ITER),                 \
      desc(DNNL_ARG_WEIGHTS_LAYER), desc(DNNL_ARG_WEIGHTS_ITER), desc(DNNL_ARG_BIAS), desc(DNNL_ARG_DST_LAYER), \
      desc(DNNL_ARG_DST_ITER), 0, nullptr
  return make_peer(request, {}, [&](dnnl_engine_t engine) {
    switch (ours.get_cell_kind()) {
      case anydnn::algorithm::vanilla_gru: return ONEDNN_DESCRIBE(gru_forward, GRU_ARGUMENTS);
      case anydnn::algorithm::lbr_gru: return ONEDNN_DESCRIBE(lbr_gru_forward, GRU_ARGUMENTS);
      case anydnn::algorithm::vanilla_lstm:
        return ONEDNN_DESCRIBE(lstm_forward, engine, dnnl_forward_inference, direction, desc(DNNL_ARG_SRC_LAYER),
                               desc(DNNL_ARG_SRC_ITER), desc(DNNL_ARG_SRC_ITER_C), desc(DNNL_ARG_WEIGHTS_LAYER),
                               desc(DNNL_ARG_WEIGHTS_ITER), desc(DNNL_ARG_WEIGHTS_PEEPHOLE),
                               desc(DNNL_ARG_WEIGHTS_PROJECTION), desc(DNNL_ARG_BIAS), desc(DNNL_ARG_DST_LAYER),
                               desc(DNNL_ARG_DST_ITER), desc(DNNL_ARG_DST_ITER_C), 0, nullptr);
      default: raise<Unsupported>("the peer is set up only for LSTM and GRU");
    }
  });
#undef GRU_ARGUMENTS
}

Peer make_onednn_matmul(bool packs, const PeerRequest& request) {
  const auto as_ours = [&](int arg) {
    const memory::desc ours = request.arguments.at(arg).get_desc();
    return plain(ours, ours.get_strides());
  };
  const int rank = request.arguments.at(ANYDNN_ARG_DST).get_desc().get_ndims();
  return make_peer(request, {}, [&](dnnl_engine_t engine) {
    return ONEDNN_DESCRIBE(matmul, engine, as_ours(ANYDNN_ARG_SRC).get(),
                           (packs ? any_layout(request, ANYDNN_ARG_WEIGHTS) : as_ours(ANYDNN_ARG_WEIGHTS)).get(),
                           any_layout(request, ANYDNN_ARG_BIAS).get(), as_ours(ANYDNN_ARG_DST).get(),
                           translate(request.attributes, 1 << (rank - 1)).get());
  });
}

}  // namespace bench
