// Choosing by the clock, among the few candidates with the best scores.
#pragma once

#include <memory>
#include <vector>

#include "common/dispatch/ranking.hpp"
#include "common/util/settings.hpp"

namespace anydnn::impl {

// Puts the fastest first. It is timed on data of its own, unless the tuning file knows it.
void tune(Ranking& ranking, const Problem& problem, const std::vector<std::shared_ptr<Device>>& devices,
          const Settings& settings);

}  // namespace anydnn::impl
