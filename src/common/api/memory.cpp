#include <algorithm>
#include <new>

#include "common/runtime/engine.hpp"

namespace anydnn {
namespace {

using impl::Memory;
using impl::require;
using impl::unwrap;

std::shared_ptr<Memory> make_unbound(const memory::desc& descriptor, const engine& owner) {
  unwrap(owner, "engine");
  require(!descriptor.tensor().any && !descriptor.tensor().has_runtime_dims(),
          "a memory needs a layout and known sizes, but its descriptor is {}", descriptor.tensor());
  auto result = impl::guarded([] { return std::make_shared<Memory>(); });
  result->desc = descriptor;
  result->engine = owner.object();
  result->bytes = static_cast<int64_t>(descriptor.get_size());
  return result;
}

std::vector<std::byte> host_bytes(int64_t count) {
  try {
    return std::vector<std::byte>(count);
  } catch (const std::bad_alloc&) {
    impl::fail(anydnn_out_of_memory, "cannot allocate {} bytes on the host", count);
  }
}

void allocate(Memory& m) {
  m.device = &m.engine->home();
  m.storage = m.bytes == 0 ? nullptr : impl::guarded([&] { return m.device->allocate(m.bytes); });
  m.buffer = {m.storage.get(), 0};
  if (m.desc.tensor().is_padded() && m.bytes > 0) m.device->zero(m.buffer, m.bytes);
}

// Hands a mapping back. Another memory may have its elements in the gaps, and may have changed them in the meantime.
void write_back(const Memory& m, Memory::Mapping& mapping) {
  const impl::Tensor& tensor = m.desc.tensor();
  const int64_t first = impl::bytes_for(tensor.type, tensor.offset);
  const impl::Footprint elements(tensor);
  if (!mapping.original.empty()) elements.copy(&mapping.original[first], &mapping.copy[first]);
  if (mapping.original == mapping.copy) return m.device->write(m.buffer + first, &mapping.copy[first], elements);
  m.device->write(m.buffer, mapping.copy.data(), impl::Footprint(m.bytes));
}

// The storage stays, in case the pointer is the memory's own.
void borrow(Memory& m, void* pointer) {
  require(m.engine != nullptr, "a host scalar holds its own value, and borrows no pointer");
  const bool own = pointer != nullptr && pointer == m.storage.get();
  m.device = m.engine->kind() == engine::kind::any && !own ? nullptr : &m.engine->home();
  m.buffer = {pointer, 0};
}

Memory& buffer_of(const memory& given, int index) {
  require(index == 0, "the buffer index is {}; a memory has only buffer 0", index);
  return unwrap(given, "memory");
}

}  // namespace

memory::memory(const desc& descriptor, const engine& owner) : handle(make_unbound(descriptor, owner)) {
  allocate(*object());
}

memory::memory(const desc& descriptor, const engine& owner, void* pointer) : handle(make_unbound(descriptor, owner)) {
  if (reinterpret_cast<intptr_t>(pointer) == -1) {  // This is ANYDNN_MEMORY_ALLOCATE.
    allocate(*object());
  } else {
    borrow(*object(), pointer);
  }
}

memory memory::make_host_scalar(const desc& descriptor) {
  require(descriptor.tensor().is_host_scalar, "a memory without an engine needs desc::host_scalar, not {}",
          descriptor.tensor());
  return impl::guarded([&] {
    auto scalar = std::make_shared<Memory>();
    scalar->desc = descriptor;
    scalar->bytes = static_cast<int64_t>(descriptor.get_size());
    scalar->storage = std::make_shared<int64_t>();
    scalar->buffer = {scalar->storage.get(), 0};
    return memory(std::move(scalar));
  });
}

void* memory::host_scalar_bytes(size_t size) const {
  const Memory& m = unwrap(*this, "memory");
  require(m.engine == nullptr, "the memory {} is no host scalar", m.desc.tensor());
  require(std::cmp_equal(size, m.bytes), "the value has {} bytes, but the host scalar is {}", size,
          m.desc.tensor().type);
  return m.buffer.as();
}

memory memory::view(const desc& descriptor, size_t offset) const {
  const Memory& whole = unwrap(*this, "memory");
  std::shared_ptr<Memory> part = make_unbound(descriptor, get_engine());
  const auto room = static_cast<size_t>(whole.bytes);
  const auto needed = static_cast<size_t>(descriptor.tensor().end_bytes());
  require(offset <= room && needed <= room - offset,
          "a view of {} bytes at offset {} does not fit a memory of {} bytes", needed, offset, room);
  part->bytes = std::min(part->bytes, static_cast<int64_t>(room - offset));
  part->device = whole.device;
  part->buffer = whole.buffer + static_cast<int64_t>(offset);
  part->storage = whole.storage;
  return memory(std::move(part));
}

memory::desc memory::get_desc() const { return unwrap(*this, "memory").desc; }
engine memory::get_engine() const { return engine(unwrap(*this, "memory").engine); }

void* memory::get_data_handle(int index) const {
  const Memory& m = buffer_of(*this, index);
  if (m.buffer.handle == nullptr) return nullptr;
  require(m.buffer.offset == 0 || m.on_host() || m.device->has_addresses(),
          "this view starts {} bytes into its buffer, which a handle of {} cannot express", m.buffer.offset,
          to_string(*m.engine));
  return m.buffer.as();
}

void memory::set_data_handle(void* pointer, int index) const { borrow(buffer_of(*this, index), pointer); }

void* memory::map_bytes(int index) const {
  Memory& m = buffer_of(*this, index);
  if (m.buffer.handle == nullptr || m.bytes == 0) return nullptr;
  if (m.on_host()) return m.buffer.as();
  Memory::Mapping mapping{host_bytes(static_cast<int64_t>(m.desc.get_size())), {}};
  m.device->read(m.buffer, mapping.copy.data(), m.bytes);
  const impl::Tensor& tensor = m.desc.tensor();
  return impl::guarded([&] {
    if (!impl::Footprint(tensor).is_contiguous() || m.bytes > tensor.span_bytes()) mapping.original = mapping.copy;
    const std::lock_guard lock(m.mutex);
    return m.mappings.emplace_back(std::move(mapping)).copy.data();
  });
}

void memory::unmap_data(void* mapped, int index) const {
  Memory& m = buffer_of(*this, index);
  if (mapped == nullptr || m.on_host()) return;
  const std::lock_guard lock(m.mutex);
  const auto found =
      std::find_if(m.mappings.begin(), m.mappings.end(), [&](auto& each) { return each.copy.data() == mapped; });
  require(found != m.mappings.end(), "unmap_data was given a pointer that map_data of this memory did not return");
  impl::guarded([&] { write_back(m, *found); });
  m.mappings.erase(found);
}

}  // namespace anydnn
