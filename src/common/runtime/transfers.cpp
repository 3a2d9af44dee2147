#include "common/runtime/transfers.hpp"

#include <algorithm>

namespace anydnn::impl {
namespace {

// A buffer and its device, which is null for the host.
struct Place {
  Device* device;
  Buffer buffer;
  bool on_host() const { return device == nullptr || device->address_space() == nullptr; }
};

// Copies a tensor of `bytes` from its first element to its last, and writes only its footprint.
void copy(const Place& from, const Place& to, int64_t bytes, const Footprint& footprint) {
  if (from.on_host()) return to.device->write(to.buffer, from.buffer.as(), footprint);
  if (to.on_host() && footprint.is_contiguous()) return from.device->read(from.buffer, to.buffer.as(), bytes);
  const auto staged = std::make_unique_for_overwrite<std::byte[]>(bytes);
  from.device->read(from.buffer, staged.get(), bytes);
  to.on_host() ? footprint.copy(to.buffer.as(), staged.get()) : to.device->write(to.buffer, staged.get(), footprint);
}

}  // namespace

std::vector<Transfers::Move> Transfers::plan(const Binding& binding, const Device& target, ScratchLedger& ledger) {
  std::vector<Move> moves;
  for (const Binding::Bound& bound : binding) {
    if (!bound.memory->is_on(target)) moves.push_back({&bound, ledger.book(bound.argument->tensor)});
  }
  return moves;
}

Transfers::Transfers(const Binding& binding, Queue& queue, Args& args)
    : queue_(queue), moves_(plan(binding, queue.device(), ledger_)), lease_(queue.lease(ledger_.bytes())) {
  for (const auto& [bound, slot] : moves_) {
    const Argument& argument = *bound->argument;
    const Place there{&queue.device(), lease_.buffer() + slot.offset};
    const int64_t bytes = argument.tensor.span_bytes();
    if (argument.read) copy({bound->memory->device, bound->buffer}, there, bytes, Footprint(bytes));
    args.set(argument.id, there.buffer);
  }
}

void Transfers::bring_back() const {
  queue_.wait();
  for (const auto& [bound, slot] : moves_) {
    if (!bound->argument->written) continue;
    copy({&queue_.device(), lease_.buffer() + slot.offset}, {bound->memory->device, bound->buffer},
         bound->argument->tensor.span_bytes(), Footprint(bound->argument->tensor));
  }
}

}  // namespace anydnn::impl
