#include "common/transfers.hpp"

#include <algorithm>

namespace anydnn::impl {
namespace {

// A buffer and its device, which is null for the host.
struct Place {
  Device* device;
  Buffer buffer;
  bool on_host() const { return device == nullptr || device->address_space() == nullptr; }
};

void copy(const Place& from, const Place& to, int64_t bytes) {
  if (from.on_host()) return to.device->write(to.buffer, from.buffer.as(), bytes);
  if (to.on_host()) return from.device->read(from.buffer, to.buffer.as(), bytes);
  constexpr int64_t kPiece = 16 << 20;
  thread_local std::vector<std::byte> piece(kPiece);
  for (int64_t done = 0; done < bytes; done += kPiece) {
    const int64_t count = std::min(kPiece, bytes - done);
    from.device->read(from.buffer + done, piece.data(), count);
    to.device->write(to.buffer + done, piece.data(), count);
  }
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
    // A result with gaps travels both ways, so that the gaps come back as they were.
    if (argument.read || !argument.tensor.is_dense()) {
      copy({bound->memory->device, bound->buffer}, there, argument.tensor.span_bytes());
    }
    args.set(argument.id, there.buffer);
  }
}

void Transfers::bring_back() const {
  queue_.wait();
  for (const auto& [bound, slot] : moves_) {
    if (!bound->argument->written) continue;
    copy({&queue_.device(), lease_.buffer() + slot.offset}, {bound->memory->device, bound->buffer},
         bound->argument->tensor.span_bytes());
  }
}

}  // namespace anydnn::impl
