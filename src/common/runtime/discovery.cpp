// Which devices an engine gets, from its kind, its index and the environment.
#include <algorithm>

#include "common/core/backend.hpp"
#include "common/runtime/engine.hpp"

namespace anydnn {
namespace impl {
namespace {

struct Found {
  const Backend* backend;
  size_t index;
  std::string name;

  bool is_cpu() const { return backend == &backends().back(); }
  bool matches(const std::string& wanted) const {
    const bool is_number = wanted.find_first_not_of("0123456789") == std::string::npos;
    if (is_number && wanted.size() < 3) return wanted.empty() || wanted == std::to_string(index);
    return lower_case(name).find(wanted) != std::string::npos;
  }
};

backend_report survey(const Backend& backend, const Settings& settings) {
  try {
    return {backend.name, backend.list(settings), {}};
  } catch (const error& absent) {
    return {backend.name, {}, absent.what()};
  }
}

struct Census {
  std::vector<Found> all;        // These are the devices of the backends that may be used.
  std::vector<Found> homes;      // The engine's index counts these.
  std::vector<Found> fallbacks;  // The first `any` engine takes the best of these that opens.
  std::string absences;
};

Census take_census(engine::kind kind, const Settings& settings) {
  Census census;
  for (const Backend& backend : backends()) {
    const bool is_cpu = &backend == &backends().back();
    if (kind != engine::kind::any && is_cpu != (kind == engine::kind::cpu)) continue;
    if (kind != engine::kind::cpu && !settings.allows_backend(backend.name)) {
      census.absences += fmt::format("; {}: ANYDNN_BACKEND leaves it out", backend.name);
      continue;
    }
    const backend_report report = survey(backend, settings);
    if (report.devices.empty() && settings.names_backend(backend.name)) {
      fail(anydnn_runtime_error, "ANYDNN_BACKEND asks for {}, but {}", backend.name, report.absence);
    }
    if (report.devices.empty()) census.absences += fmt::format("; {}: {}", backend.name, report.absence);
    for (size_t i = 0; i < report.devices.size(); ++i) census.all.push_back({&backend, i, report.devices[i]});
  }

  census.homes = census.all;
  if (kind == engine::kind::cpu || census.all.empty()) return census;
  if (!census.all.front().is_cpu()) std::erase_if(census.homes, [](const Found& found) { return found.is_cpu(); });
  const std::string valid = join(
      census.homes, ", ", [](const Found& f) { return fmt::format("{} {} '{}'", f.backend->name, f.index, f.name); });
  std::erase_if(census.homes, [&](const Found& found) { return !found.matches(settings.device); });
  require(!census.homes.empty(), "ANYDNN_DEVICE is '{}', which is no index or part of a name among: {}",
          settings.device, valid);
  if (kind == engine::kind::any) {
    const Backend* best = census.homes.front().backend;
    census.fallbacks = census.homes;
    if (settings.device.empty() && census.all.back().is_cpu()) census.fallbacks.push_back(census.all.back());
    std::erase_if(census.homes, [&](const Found& found) { return found.backend != best; });
  }
  return census;
}

// Returns the device of another backend that joins `home` in an `any` engine: the same card if it is there, else the
// first.
const Found* companion(const Census& census, const Backend& backend, const Found& home) {
  const Found* best = nullptr;
  const auto likeness = [&](const Found& f) { return f.name != home.name ? 0 : f.index != home.index ? 1 : 2; };
  for (const Found& found : census.all) {
    if (found.backend == &backend && (best == nullptr || likeness(found) > likeness(*best))) best = &found;
  }
  return best;
}

// A device that fails to open is passed over, unless the user asked for it or nothing else is left.
std::shared_ptr<Device> try_to_open(const Found& found, Opening opening, bool is_needed, const Settings& settings) {
  try {
    return found.backend->open(found.index, opening, settings);
  } catch (const error& failure) {
    if (is_needed) throw;
    if (settings.is_verbose())
      log_line("warning",
               fmt::format("{} device '{}' is left out: {}", found.backend->name, found.name, failure.what()));
    return nullptr;
  }
}

std::shared_ptr<Engine> make_engine(engine::kind kind, size_t index) {
  require(kind >= engine::kind::any && kind <= engine::kind::gpu, "the engine's kind is not one of engine::kind");
  Settings settings = Settings::from_environment();
  const Census census = take_census(kind, settings);
  require(index < census.homes.size(), "the engine's index is {}, but there are {} devices of its kind{}", index,
          census.homes.size(), census.absences);
  const std::vector<Found> choices =
      index == 0 && !census.fallbacks.empty() ? census.fallbacks : std::vector{census.homes[index]};
  std::vector<std::shared_ptr<Device>> devices;
  auto home = choices.begin();
  for (;; ++home) {
    const bool is_last = home + 1 == choices.end();
    const bool is_needed = is_last || (settings.names_backend(home->backend->name) && home[1].backend != home->backend);
    devices = {try_to_open(*home, Opening::now, is_needed, settings)};
    if (devices[0]) break;
  }
  for (const Backend& backend : backends()) {
    const bool has_failed = std::any_of(choices.begin(), home, [&](const Found& f) { return f.backend == &backend; });
    if (kind != engine::kind::any || &backend == home->backend || has_failed) continue;
    const Found* other = companion(census, backend, *home);
    if (auto device = other != nullptr ? try_to_open(*other, Opening::at_first_use, false, settings) : nullptr)
      devices.push_back(device);
  }
  return std::make_shared<Engine>(kind, std::move(devices), std::move(settings));
}

}  // namespace
}  // namespace impl

engine::engine(kind engine_kind, size_t index)
    : handle(impl::guarded([&] { return impl::make_engine(engine_kind, index); })) {}

size_t engine::get_count(kind engine_kind) {
  return impl::take_census(engine_kind, impl::Settings::from_environment()).homes.size();
}

std::vector<backend_report> list_backends() {
  const impl::Settings settings = impl::Settings::from_environment();
  std::vector<backend_report> reports;
  for (const impl::Backend& backend : impl::backends()) reports.push_back(impl::survey(backend, settings));
  return reports;
}

}  // namespace anydnn
