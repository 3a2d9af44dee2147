#include "common/runtime/engine.hpp"

#include <atomic>
#include <bit>

#include "common/core/backend.hpp"
#include "common/dispatch/cache_entry.hpp"
#include "common/runtime/compile_pool.hpp"

namespace anydnn {
namespace impl {
namespace {

std::atomic<int> cache_capacity = 1024;

// ANYDNN_IMPL is a part of some implementation's name, or goes on from one into its variants.
void check_preference(const std::string& preferred) {
  if (preferred.empty()) return;
  std::vector<std::string> names;
  for (const Backend& backend : backends()) {
    for (const Implementation& implementation : backend.implementations()) {
      const std::string name = fmt::format("{}:{}", backend.name, implementation.name);
      const std::string stem = fmt::format("{}:", implementation.name);
      if (name.find(preferred) != std::string::npos || preferred.find(stem) != std::string::npos) return;
      names.push_back(name);
    }
  }
  fail(anydnn_invalid_arguments, "ANYDNN_IMPL is '{}', which is in none of these names: {}", preferred,
       join(names, ", "));
}

}  // namespace

Engine::Engine(engine::kind kind, std::vector<std::shared_ptr<Device>> devices, Settings settings)
    : kind_(kind), devices_(std::move(devices)), settings_(std::move(settings)) {
  stay_loaded();
  check_preference(settings_.implementation);
}

Engine::~Engine() { end_background_jobs(this); }

size_t Engine::KeyHash::operator()(const Key& key) const {
  const Problem& p = *key.problem;
  size_t hash = static_cast<size_t>(p.alg) * 64 + p.epilogue.steps.size();
  for (const Tensor* tensor : {&p.src, &p.dst}) {
    hash = hash * 31 + static_cast<size_t>(tensor->type);
    for (const Axis& axis : tensor->axes) hash = (hash * 1000003 + axis.size) * 1000003 + axis.stride;
  }
  // A program may describe the same shapes with a new scalar at each step. Adding 0 makes -0 hash like 0, its equal.
  for (const Step& step : p.epilogue.steps) {
    for (const float scalar : {step.alpha, step.beta}) hash = hash * 1000003 + std::bit_cast<uint32_t>(scalar + 0.F);
  }
  return hash;
}

std::shared_ptr<const CacheEntry> Engine::decide(const Problem& problem) {
  return entries_.get({problem.clone()}, cache_capacity,
                      [&] { return std::make_shared<const CacheEntry>(problem, devices_, settings_); });
}

std::string to_string(const Engine& engine) {
  return fmt::format("{} device '{}'", engine.home().info().backend, engine.home().info().name);
}

Stream::Stream(std::shared_ptr<Engine> engine, std::unique_ptr<Queue> home)
    : engine_(std::move(engine)),
      home_(home ? std::move(home) : engine_->home().make_queue()),
      others_(engine_->devices().size()) {}

Queue* Stream::queue_for(const Device& device) const {
  if (home_->device().address_space() == device.address_space()) return home_.get();
  for (size_t i = 1; i < others_.size(); ++i) {
    Device& other = *engine_->devices()[i];
    if (other.address_space() == device.address_space())
      return others_[i].get([&] { return other.make_queue(); }).get();
  }
  return nullptr;
}

}  // namespace impl

using impl::unwrap;

engine::kind engine::get_kind() const { return unwrap(*this, "engine").kind(); }
std::string engine::get_backend() const { return unwrap(*this, "engine").home().info().backend; }
std::string engine::get_device_name() const { return unwrap(*this, "engine").home().info().name; }

stream::stream(const engine& owner, flags /*stream_flags*/) {
  unwrap(owner, "engine");
  *this = stream(impl::guarded([&] { return std::make_shared<impl::Stream>(owner.object()); }));
}

engine stream::get_engine() const { return engine(unwrap(*this, "stream").engine()); }

stream& stream::wait() {
  unwrap(*this, "stream").home().wait();  // Work on the other devices is complete when execute returns.
  return *this;
}

void set_primitive_cache_capacity(int capacity) {
  impl::require(capacity >= 0, "the primitive cache's capacity is {}; it must not be negative", capacity);
  impl::cache_capacity = capacity;
}

int get_primitive_cache_capacity() { return impl::cache_capacity; }

}  // namespace anydnn
