#pragma once

#include "common/core/backend.hpp"

namespace anydnn::impl::cpu {

Backend backend();
const std::vector<Implementation>& implementations();

}  // namespace anydnn::impl::cpu
