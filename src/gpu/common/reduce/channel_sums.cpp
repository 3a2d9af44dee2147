#include "gpu/common/reduce/channel_sums.hpp"

#include "common/core/implementation.hpp"

namespace anydnn::impl::gpu {
namespace {

struct Named {
  const char* name;
  const Tensor* tensor;
  int id;
};

// The tensors are in the order of NORMALIZATION_PARAMETERS.
std::array<Named, 7> optional_tensors(const NormalizationProblem& p) {
  return {{{"input", &p.input, kArgSaved},
           {"mean", &p.mean, ANYDNN_ARG_MEAN},
           {"variance", &p.variance, ANYDNN_ARG_VARIANCE},
           {"scale", &p.scale, ANYDNN_ARG_SCALE},
           {"shift", &p.shift, ANYDNN_ARG_SHIFT},
           {"addend", &p.addend, p.is_backward() ? ANYDNN_ARG_DIFF_SRC_1 : ANYDNN_ARG_SRC_1},
           {"workspace", &p.workspace, ANYDNN_ARG_WORKSPACE}}};
}

std::vector<const Tensor*> images_of(const NormalizationProblem& p) {
  std::vector<const Tensor*> images{&p.src, &p.dst, &p.input, &p.addend, &p.workspace};
  std::erase_if(images, [](const Tensor* image) { return !*image; });
  return images;
}

// Tells whether the sums become statistics. Those of a bias's gradient do not.
bool is_centred(const NormalizationProblem& p) { return !p.is_backward() && !p.has_global_stats; }
int64_t channels_of(const NormalizationProblem& p) { return p.src.size(p.channel_axis()); }

Tensor without_padding(const Tensor& image) {
  return image.laid_out(image.is_plain() ? image.order() : channels_last_order(5));
}

}  // namespace

void define_normalization(Source& source, const NormalizationProblem& p) {
  source.define("BACKWARD", p.is_backward()).define("GLOBAL_STATS", p.has_global_stats);
  source.define("IS_RMS", p.is_rms).define("HAS_RELU", p.has_relu);
  for (const Named& each : optional_tensors(p)) {
    if (*each.tensor) define_tensor(source, each.name, *each.tensor, p.dst);
  }
}

void add_normalization_args(KernelArgs& values, const NormalizationProblem& p, const Args& args, Buffer sums) {
  values.add(args[ANYDNN_ARG_SRC]);
  values.add(args[ANYDNN_ARG_DST]);
  for (const Named& each : optional_tensors(p)) values.add(*each.tensor ? args[each.id] : Buffer{});
  values.add(sums);

  values.add(p.epsilon);
}

bool flatten_images(NormalizationProblem& p) {
  const int64_t pixels = p.dst.size(2) * p.dst.size(3) * p.dst.size(4);
  std::vector<Tensor*> tensors{&p.src, &p.dst, &p.input, &p.addend, &p.workspace};
  for (Operand* operand : p.operands()) tensors.push_back(&operand->tensor);
  for (Tensor* t : tensors) {
    if (!*t) continue;
    const int64_t own = t->size(2) * t->size(3) * t->size(4);
    const std::optional<int64_t> stride = joint_stride(*t, {2, 3, 4});
    const bool has_blocks = t->block_size(2) * t->block_size(3) * t->block_size(4) > 1;
    if (!stride || has_blocks || (own != 1 && own != pixels)) return false;
    t->axes[2] = t->axes[3] = {1, 1, 0, true};
    t->axes[4] = {own, own, *stride};
  }
  return true;
}

ChannelPass::ChannelPass(const NormalizationProblem& p, const Tensor& whole, int bytes, const DeviceInfo& device)
    : axis(innermost_axis(p.src) == 4 ? 4 : 1), vector_width(vector_length(images_of(p), axis, p.aligned)) {
  const int64_t fetched = vector_width * size_of(p.src.type) * (p.input || p.addend ? 2 : 1);
  at_once = static_cast<int>(std::clamp<int64_t>(bytes / fetched, 1, 8));
  // The sums of a thread pass through shared memory.
  const int64_t threads = std::min<int64_t>(usual_threads(device),
                                            std::min<int64_t>(device.shared_per_group, 16 << 10) / (8 * vector_width));
  map = map_channels(p.src, whole.axes[1].padded, axis == 1 ? vector_width : 1, static_cast<int>(threads));
  walk = {{0, whole.axes[0].padded, 1}};
  for (int d = 2; d < 5; ++d)
    walk.push_back({d, whole.axes[d].padded / (d == axis ? vector_width : 1), d == axis ? vector_width : 1});
  if (length_of(walk) == 0) walk = {{0, 0, 1}};
}

Source ChannelPass::source(const char* file, const NormalizationProblem& p) const {
  Source source(file);
  source.define("AXIS", axis).define("VEC", vector_width).define("AT_ONCE", at_once);
  source.pass("channels", channels_of(p)).pass("count", length_of(walk));
  define_columns(source, map);
  define_index_type(source, p);
  define_tensor(source, "src", p.src);
  define_normalization(source, p);
  define_walk(source, walk);
  return source;
}

int64_t ChannelJoin::most_parts(const NormalizationProblem& p) {
  const auto limit = static_cast<int64_t>(std::min<size_t>(p.attr.scratchpad_limit, kMaxSize));
  return std::max<int64_t>(((limit - ScratchLedger::kAlignment) / 4 / channels_of(p) - 1) / 2, 1);
}

Slot ChannelJoin::book(const NormalizationProblem& p, int64_t parts, ScratchLedger& ledger) {
  return ledger.book<float>((2 * parts + 1) * channels_of(p));
}

ChannelJoin::ChannelJoin(const NormalizationProblem& p, int64_t parts, Slot sums, impl::Device& device)
    : parts_(parts),
      members_(static_cast<float>(p.src.elements()) / static_cast<float>(channels_of(p))),
      epsilon_(p.epsilon),
      sums_(sums) {
  const int width = std::min(8, device.info().max_group_size);
  const Grid grid{div_up(channels_of(p), width), usual_threads(device.info()) / width * width};
  Source source("gpu/common/reduce/join_channels.cl");
  source.define("THREADS", grid.threads).define("WIDTH", width).define("CENTRED", is_centred(p));
  source.pass("channels", channels_of(p)).define("CHANNEL_AXIS", p.channel_axis());
  define_index_type(source, p);
  const Tensor none;
  const std::array<Named, 3> tensors =
      p.is_backward()
          ? std::array{Named{"first", &p.diff_shift, ANYDNN_ARG_DIFF_SHIFT},
                       Named{"second", &p.diff_scale, ANYDNN_ARG_DIFF_SCALE},
                       Named{"variance", p.has_channel_statistics() ? &p.variance : &none, ANYDNN_ARG_VARIANCE}}
          : std::array{Named{"first", &p.mean, ANYDNN_ARG_MEAN}, Named{"second", &p.variance, ANYDNN_ARG_VARIANCE},
                       Named{"variance", &none, 0}};
  for (size_t i = 0; i < tensors.size(); ++i) {
    ids_[i] = *tensors[i].tensor ? tensors[i].id : 0;
    if (ids_[i] != 0) define_tensor(source, tensors[i].name, *tensors[i].tensor);
  }
  kernel_ = SizedKernel(device, source, "join_channels", grid);
}

void ChannelJoin::run(const Args& args, Queue& queue) const {
  const auto given = [&](int id) { return id != 0 ? args[id] : Buffer{}; };
  kernel_.launch(queue, KernelArgs(kernel_.sizes, args[sums_], given(ids_[0]), given(ids_[1]), given(ids_[2]), parts_,
                                   members_, epsilon_));
}

ChannelSums::Plan::Plan(const NormalizationProblem& p, const DeviceInfo& device, ScratchLedger& ledger)
    : pass(p, without_padding(p.src), 64, device) {
  constexpr int64_t kResidentThreads = 1024;
  const int64_t filling =
      kResidentThreads * device.compute_units / (int64_t{pass.map.columns} * grid_of(pass.map).threads);
  const int64_t tiles = div_up(length_of(pass.walk), pass.map.places * pass.at_once);
  pass.map.height = std::clamp<int64_t>(std::min(filling, tiles), 1, ChannelJoin::most_parts(p));
  sums = ChannelJoin::book(p, pass.map.height, ledger);
  us = 2 * device.launch_us + roofline_us(device, 0, 1.1 * static_cast<double>(p.src.span_bytes()) * (p.input ? 2 : 1));
}

ChannelSums::ChannelSums(const BatchNormalizationProblem& p, const Plan& plan, impl::Device& device)
    : p_(p), plan_(plan), join_(p, plan.pass.map.height, plan.sums, device) {
  Source source = plan.pass.source("gpu/common/reduce/channel_sums.cl", p);
  const ChannelPass& pass = plan.pass;
  const int64_t terms =
      length_of(pass.walk) * (pass.axis == 1 ? 1 : pass.vector_width) / (int64_t{pass.map.height} * pass.map.places);
  source.define("LONG_SUMS", terms > kLongestChain);
  kernel_ = SizedKernel(device, source.define("CENTRED", is_centred(p)), "channel_sums", grid_of(pass.map));
}

void ChannelSums::run(const Args& args, Queue& queue) const {
  KernelArgs values(kernel_.sizes);
  add_normalization_args(values, p_, args, args[plan_.sums]);
  kernel_.launch(queue, values);
  join_.run(args, queue);
}

}  // namespace anydnn::impl::gpu
