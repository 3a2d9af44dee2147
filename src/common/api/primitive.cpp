// Execution: from the user's memories to a kernel's buffers.
#include <algorithm>

#include "common/api/runtime_dims.hpp"
#include "common/runtime/binding.hpp"
#include "common/runtime/compile_pool.hpp"
#include "common/runtime/transfers.hpp"
#include "common/util/profiler.hpp"

namespace anydnn {
namespace impl {

class Primitive {
 public:
  explicit Primitive(PrimitiveDesc pd)
      : primitive_desc_(std::move(pd)), has_runtime_dims_(problem().has_runtime_dims()) {}

  const Problem& problem() const { return *primitive_desc_.current().problem; }

  void start_compiling() const {
    const PrimitiveDesc& pd = primitive_desc_;
    const int threads = pd.engine->settings().compile_threads;
    if (has_runtime_dims_ || threads == 0 || !pd.entry->may_compile_later(pd.index)) return wait_until_compiled();
    if (!pd.entry->claim_background_job()) return;
    compile_in_background(pd.engine.get(), threads, [entry = pd.entry, index = pd.index] { entry->compile(index); });
  }

  void wait_until_compiled() const {
    if (!has_runtime_dims_) compiled();
  }

  void execute(const Stream& stream, const std::unordered_map<int, memory>& given) const {
    if (has_runtime_dims_) return Primitive(with_sizes_of(primitive_desc_, given)).execute(stream, given);
    Queue* queue =
        stream.engine()->is_compatible(*primitive_desc_.engine) ? stream.queue_for(*compiled().device) : nullptr;
    if (queue == nullptr) {
      fail(anydnn_invalid_arguments, "the stream is of another engine ({}) than the primitive ({})",
           to_string(*stream.engine()), to_string(*primitive_desc_.engine));
    }
    if (!compiled().executable) return;
    const ProfilerRange range(compiled().label);
    const Binding binding(primitive_desc_, compiled(), given);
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
  // This waits for the thread that is compiling the plan, or else compiles it.
  const Compiled& compiled() const { return primitive_desc_.entry->compile(primitive_desc_.index); }

  const Compiled& place_and_run(const Binding& binding, const Stream& stream, Queue& queue) const {
    Args args;
    bool all_here = true;
    for (const Binding::Bound& bound : binding) {
      args.set(bound.argument->id, bound.buffer);
      all_here = all_here && bound.memory->is_on(queue.device());
    }
    for (const Argument& argument : compiled().arguments) {
      if (argument.tensor.elements() == 0) args.set(argument.id, {});
    }
    if (all_here && &queue == &stream.home()) return run(binding, args, queue);

    require(!stream.home().is_capturing(), "{} moves data between devices, which cannot be captured in a graph",
            compiled().candidate.name);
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
        !compiled().candidate.needs_alignment || std::all_of(binding.begin(), binding.end(), is_aligned);
    const Compiled& used = usable ? compiled() : compiled().unaligned();

    const Memory* own = binding.scratchpad();
    const bool brought = own != nullptr && own->is_on(device);
    const Queue::Lease lease = queue.lease(brought ? 0 : used.candidate.scratch_bytes);
    args.set_scratch(device, brought ? own->buffer : lease.buffer());
    used.executable->run(args, queue);
    return used;
  }

  PrimitiveDesc primitive_desc_;
  bool has_runtime_dims_;
};

}  // namespace impl

primitive::primitive(const primitive_desc& descriptor)
    : handle(impl::guarded(
          [&] { return std::make_shared<impl::Primitive>(impl::unwrap(descriptor, "primitive descriptor")); })) {
  impl::guarded([&] { object()->start_compiling(); });
}

void primitive::wait_until_compiled() const {
  impl::guarded([&] { impl::unwrap(*this, "primitive").wait_until_compiled(); });
}

primitive::kind primitive::get_kind() const { return impl::unwrap(*this, "primitive").problem().kind; }

void primitive::execute(const stream& queue, const std::unordered_map<int, memory>& args) const {
  impl::guarded([&] { impl::unwrap(*this, "primitive").execute(impl::unwrap(queue, "stream"), args); });
}

}  // namespace anydnn
