#include "check/host_tensor.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "check/parallel.hpp"

namespace bench {
namespace {

uint64_t mix(uint64_t x) {  // SplitMix64's finaliser
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

double draw(const Input& input, Fill kind, uint64_t random, int64_t i) {
  const float u = static_cast<float>((random >> 40) + 1) * 0x1p-24F;
  const float v = static_cast<float>(random & 0xffffff) * 0x1p-24F;
  // The narrow types have scales of their own in use, so their values spread over their range.
  const double scale = bits_of(input.type) == 4     ? 5
                       : is_integer(input.type)     ? 32
                       : is_small_float(input.type) ? 1
                                                    : input.scale;
  const int low = input.type == DataType::u8 || input.type == DataType::u4 ? 0 : -input.range;
  const double integer = v < input.density ? low + static_cast<int>((random >> 24) % (input.range - low + 1)) : 0;
  switch (kind) {
    case Fill::integers: return integer;
    case Fill::uniform: return scale * (2 * v - 1);
    case Fill::gaussian: return scale * std::sqrt(-2 * std::log(u)) * std::cos(2 * std::numbers::pi_v<float> * v);
    case Fill::sequential: return static_cast<double>(i % 251);  // a prime, so that rows differ
    case Fill::identity: {
      const int64_t columns = input.dims.size() > 1 ? input.dims[1] : 1;
      const int64_t cell = i / (product(input.dims) / input.dims[0] / columns);
      return cell / columns == cell % columns ? 1 : 0;
    }
    case Fill::special: {
      constexpr std::array kValues{double{NAN}, HUGE_VAL, -HUGE_VAL, 11., -11., 100., -100., 0., -0., 1e7, -1e7};
      return u < 0.5 && input.arg == ANYDNN_ARG_SRC ? kValues[(random >> 8) % kValues.size()] : integer;
    }
    default: return kind == Fill::ones ? 1 : 0;
  }
}

}  // namespace

int64_t product(const Dims& dims) {
  int64_t result = 1;
  for (const int64_t size : dims) {
    if (__builtin_mul_overflow(result, size, &result)) raise("the sizes {} overflow 64 bits", to_text(dims));
  }
  return result;
}

HostTensor::HostTensor(Dims dims)
    : dims_(std::move(dims)),
      size_(product(dims_)),
      values_(std::allocator<float>().allocate(size_),
              [count = size_](float* p) { std::allocator<float>().deallocate(p, count); }) {}

float HostTensor::broadcast(const Dims& whole, int64_t i) const {
  if (size_ == 1 || dims_ == whole) return (*this)[size_ == 1 ? 0 : i];
  int64_t offset = 0;
  int64_t stride = 1;
  for (size_t d = whole.size(); d-- > 0; i /= whole[d]) {
    if (dims_[d] > 1) offset += (dims_[d] == whole[d] ? i % whole[d] : i % whole[d] / (whole[d] / dims_[d])) * stride;
    stride *= dims_[d];
  }
  return (*this)[offset];
}

Dims index_of(const Dims& dims, int64_t number) {
  Dims index(dims.size());
  for (size_t d = dims.size(); d-- > 0; number /= dims[d]) index[d] = number % dims[d];
  return index;
}

int64_t number_of(const Dims& dims, const Dims& index) {
  int64_t number = 0;
  for (size_t d = 0; d < dims.size(); ++d) number = number * dims[d] + (dims[d] == 1 ? 0 : index[d]);
  return number;
}

Dims masked(const Dims& dims, int mask) {
  Dims result = dims;
  for (size_t d = 0; d < dims.size(); ++d) result[d] = (mask >> d & 1) != 0 ? dims[d] : 1;
  return result;
}

Dims opened(Dims dims, int mask) {
  for (size_t d = 0; d < dims.size(); ++d) dims[d] = (mask >> d & 1) != 0 ? ANYDNN_RUNTIME_DIM_VAL : dims[d];
  return dims;
}

Fill parse_fill(const std::string& text, char mode) {
  const size_t index = parse_choice(
      text, {"auto", "integers", "uniform", "gaussian", "identity", "sequential", "zeros", "ones", "special"});
  if (index > 0) return static_cast<Fill>(index - 1);
  return mode == 'C' ? Fill::integers : Fill::gaussian;
}

HostTensor fill(const Input& input, Fill kind, uint64_t seed) {
  HostTensor tensor(input.dims);
  const uint64_t stream = mix(mix(seed + 1) + input.arg);
  const auto random_at = [&](int64_t i) { return mix(stream + i * 0x9e3779b97f4a7c15); };
  const auto value_at = [&](int64_t i) {
    const uint64_t random = random_at(i);
    const double value =
        input.choices.empty() ? draw(input, kind, random, i) : input.choices[random % input.choices.size()];
    return static_cast<float>(round_to(input.type, value));
  };
  // A gaussian value is slow to draw, so a large tensor picks each of its own from a pool.
  constexpr int64_t kPoolSize = 1 << 16;
  if (kind != Fill::gaussian || tensor.size() < 4 * kPoolSize) {
    parallel_each(tensor.size(), [&](int64_t i) { tensor[i] = value_at(i); });
    return tensor;
  }
  std::vector<float> pool(kPoolSize);
  parallel_each(kPoolSize, [&](int64_t i) { pool[i] = value_at(-1 - i); });
  parallel_each(tensor.size(), [&](int64_t i) { tensor[i] = pool[random_at(i) % kPoolSize]; });
  return tensor;
}

}  // namespace bench
