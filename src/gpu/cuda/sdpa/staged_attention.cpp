#include "gpu/cuda/sdpa/staged_attention.hpp"

#include "gpu/cuda/gemm/tensor_map.hpp"

namespace anydnn::impl::cuda {

std::optional<Decline> check_attention(const SdpaProblem& p, const DeviceInfo& device, int64_t largest_head) {
  constexpr int64_t kVectorChannels = 8;
  const DataType type = p.src.type;
  if (device.arch < 80) return decline("the card is sm_{}; it needs sm_80 or later", device.arch);
  if ((type != DataType::f16 && type != DataType::bf16) || p.keys.type != type || p.values.type != type) {
    return decline("queries, keys and values are {}, {} and {}; it needs f16 or bf16, the same for all", type,
                   p.keys.type, p.values.type);
  }
  for (const auto& [size, largest] : {std::pair(p.head_size(), largest_head), {p.value_size(), kLargestValues}}) {
    if (size % kVectorChannels != 0 || size > largest)
      return decline("a head size is {}; it takes multiples of {} up to {}", size, kVectorChannels, largest);
  }
  if (p.src.elements() == 0 || p.keys.elements() == 0)
    return decline("queries {} or keys {} is empty", p.src.sizes(), p.keys.sizes());
  return std::nullopt;
}

StagedAttention::StagedAttention(const SdpaProblem& given, const PlanContext& context) : problem(given) {
  for (const auto& [id, tensor] : {std::pair(ANYDNN_ARG_QUERIES, &problem.src),
                                   {ANYDNN_ARG_KEYS, &problem.keys},
                                   {ANYDNN_ARG_VALUES, &problem.values}}) {
    if (given.aligned && suits_tma(*tensor, Attention::kChannel)) continue;
    staging.copy_in(id, *tensor, Tensor::row_major(tensor->sizes(), tensor->type), given.aligned, context);
  }
}

void define_operand_type(gpu::Source& source, DataType type) {
  source.define("SRC_T", type).define("INTEGER_SUMS", false).define("RAW_SUMS", false).define("LONG_SUMS", false);
}

}  // namespace anydnn::impl::cuda
