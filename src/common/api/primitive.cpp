// Execution: from the user's memories to a kernel's buffers.
#include <algorithm>

#include "common/api/runtime_dims.hpp"
#include "common/runtime/binding.hpp"
#include "common/runtime/transfers.hpp"
#include "common/util/profiler.hpp"

namespace anydnn {
namespace impl {

class Primitive {
 public:
  explicit Primitive(const PrimitiveDesc& pd)
      : primitive_desc_(pd), compiled_(problem().has_runtime_dims() ? nullptr : &pd.entry->compile(pd.index)) {}

  const Problem& problem() const { return *primitive_desc_.current().problem; }

  void execute(const Stream& stream, const std::unordered_map<int, memory>& given) const {
    if (compiled_ == nullptr) return Primitive(with_sizes_of(primitive_desc_, given)).execute(stream, given);
    Queue* queue =
        stream.engine()->is_compatible(*primitive_desc_.engine) ? stream.queue_for(*compiled_->device) : nullptr;
    if (queue == nullptr) {
      fail(anydnn_invalid_arguments, "the stream is of another engine ({}) than the primitive ({})",
           to_string(*stream.engine()), to_string(*primitive_desc_.engine));
    }
    if (!compiled_->executable) return;
    const ProfilerRange range(compiled_->label);
    const Binding binding(primitive_desc_, *compiled_, given);
    if (!primitive_desc_.engine->settings().log_profile || stream.home().is_capturing()) {
      place_and_run(binding, stream, *queue);
      return;
    }
    stream.home().wait();
    const double start = now_ms();
    const Compiled& used = place_and_run(binding, stream, *queue);
    queue->wait();
    const double elapsed = now_ms() - start;
    log_line("profile", fmt::format("{},{:.4f} ms", used.label, elapsed));
  }

 private:
  const Compiled& place_and_run(const Binding& binding, const Stream& stream, Queue& queue) const {
    Args args;
    bool all_here = true;
    for (const Binding::Bound& bound : binding) {
      args.set(bound.argument->id, bound.buffer);
      all_here = all_here && bound.memory->is_on(queue.device());
    }
    for (const Argument& argument : compiled_->arguments) {
      if (argument.tensor.elements() == 0) args.set(argument.id, {});
    }
    if (all_here && &queue == &stream.home()) return run(binding, args, queue);

    require(!stream.home().is_capturing(), "{} moves data between devices, which cannot be captured in a graph",
            compiled_->candidate.name);
    stream.home().wait();
    const Transfers transfers(binding, queue, args);
    const Compiled& used = run(binding, args, queue);
    transfers.bring_back();
    return used;
  }

  const Compiled& run(const Binding& binding, Args& args, Queue& queue) const {
    const Device& device = queue.device();
    const auto is_aligned = [&](const Binding::Bound& bound) {
      return !bound.argument->streamed || device.position(args[bound.argument->id]) % kVectorBytes == 0;
    };
    const bool usable =
        !compiled_->candidate.needs_alignment || std::all_of(binding.begin(), binding.end(), is_aligned);
    const Compiled& used = usable ? *compiled_ : compiled_->unaligned();

    const Memory* own = binding.scratchpad();
    const bool brought = own != nullptr && own->is_on(device);
    const Queue::Lease lease = queue.lease(brought ? 0 : used.candidate.scratch_bytes);
    args.set_scratch(device, brought ? own->buffer : lease.buffer());
    used.executable->run(args, queue);
    return used;
  }

  PrimitiveDesc primitive_desc_;
  const Compiled* compiled_;  // It is null if sizes are known only at execution.
};

}  // namespace impl

primitive::primitive(const primitive_desc& descriptor)
    : handle(impl::guarded(
          [&] { return std::make_shared<impl::Primitive>(impl::unwrap(descriptor, "primitive descriptor")); })) {}

primitive::kind primitive::get_kind() const { return impl::unwrap(*this, "primitive").problem().kind; }

void primitive::execute(const stream& queue, const std::unordered_map<int, memory>& args) const {
  impl::guarded([&] { impl::unwrap(*this, "primitive").execute(impl::unwrap(queue, "stream"), args); });
}

}  // namespace anydnn
