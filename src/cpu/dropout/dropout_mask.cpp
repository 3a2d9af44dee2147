// Draws the mask of dropout. It is plain enough to be its own reference.
#include "common/problems/dropout.hpp"
#include "cpu/runtime/cost.hpp"

namespace anydnn::impl::cpu {
namespace {

using u32 = uint32_t;
using u64 = uint64_t;
#define FUNC inline
#include "common/formulas/dropout.h"
#undef FUNC

class DropoutMask {
 public:
  using Problem = DropoutMaskProblem;
  using Plan = Workers;

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    constexpr double kCyclesPerElement = 10;
    const Workers workers(device, div_up(p.dst.elements(), kPiece));
    return Offer<Plan>{.plan = workers,
                       .us = estimate_us(device, workers, kCyclesPerElement * std::min(kPiece, p.dst.elements()))};
  }

  DropoutMask(const Problem& p, const Plan& workers, Device& /*device*/) : p_(p), workers_(workers) {}

  void run(const Args& args, Queue& /*queue*/) const {
    const float probability = dropout_probability(*args[ANYDNN_ARG_ATTR_DROPOUT_PROBABILITY].as<float>());
    const Buffer given_seed = args[ANYDNN_ARG_ATTR_DROPOUT_SEED];
    const u64 seed = p_.options.seed_type == DataType::s32 ? *given_seed.as<int32_t>() : *given_seed.as<int64_t>();
    const u64 offset = p_.options.has_offset ? *args[ANYDNN_ARG_ATTR_DROPOUT_OFFSET].as<u64>() : 0;
    const u32 threshold = dropout_threshold(probability);
    *args[kArgKeptFactor].as<float>() = 1 / (1 - probability);
    *args[kArgDropped].as<float>() = 0;

    auto* mask = args[ANYDNN_ARG_DST].as<uint8_t>();
    workers_.run([&](int64_t task, int /*worker*/) {
      const int64_t end = std::min((task + 1) * kPiece, p_.dst.elements());
      for (int64_t first = task * kPiece; first < end; first += 4) {
        u32 words[4];
        dropout_words(words, first, seed, offset);
        for (int64_t i = 0; i < std::min<int64_t>(4, end - first); ++i) mask[first + i] = words[i] > threshold ? 1 : 0;
      }
    });
  }

 private:
  static constexpr int64_t kPiece = 4096;
  const Problem& p_;
  const Workers workers_;
};

}  // namespace

Implementation dropout_mask() {
  return describe<DropoutMask>("dropout_mask").as_reference().also_taking({DataType::s64});
}

}  // namespace anydnn::impl::cpu
