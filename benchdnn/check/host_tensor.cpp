#include "check/host_tensor.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "check/parallel.hpp"

namespace bench {
namespace {

// Rounds to `digits` significant bits, in a format whose normal numbers go from 2^min_exponent to `largest`.
double round_real(double value, int digits, int min_exponent, double largest) {
  if (!std::isfinite(value)) return value;
  const int exponent = std::max(static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7ff) - 1023, min_exponent);
  const auto unit = std::bit_cast<double>(static_cast<uint64_t>(exponent - digits + 1 + 1023) << 52);
  const double rounded = std::rint(value / unit) * unit;
  return std::fabs(rounded) > largest ? std::copysign(HUGE_VAL, value) : rounded;
}

// Scaling by 2^-112 gives a float whose upper exponent bits are 0, and whose rest is the f16, subnormals included.
uint16_t half_bits(double value) {
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
  return sign | std::bit_cast<uint32_t>(static_cast<float>(std::fabs(value) * 0x1p-112)) >> 13;
}

double half_value(uint16_t bits) {
  const uint32_t rest = bits & 0x7fff;
  const double size = rest < 0x7c00 ? std::bit_cast<float>(rest << 13) * 0x1p112 : rest == 0x7c00 ? HUGE_VAL : NAN;
  return bits == rest ? size : -size;
}

template <class T>
void put(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
T get(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

uint64_t mix(uint64_t x) {  // SplitMix64's finaliser
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

double draw(const Input& input, Fill kind, uint64_t random, int64_t i) {
  const float u = static_cast<float>((random >> 40) + 1) * 0x1p-24F;
  const float v = static_cast<float>(random & 0xffffff) * 0x1p-24F;
  const double scale = is_integer(input.type) ? 32 : input.scale;
  const int low = input.type == DataType::u8 ? 0 : -input.range;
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

bool is_integer(DataType type) { return type == DataType::s32 || type == DataType::s8 || type == DataType::u8; }

double round_to(DataType type, double value) {
  const auto saturate = [&](double low, double high) {
    return std::isnan(value) ? 0 : std::rint(std::clamp(value, low, high)) + 0.;  // never -0
  };
  switch (type) {
    case DataType::f16: return round_real(value, 11, -14, 65504);
    case DataType::bf16: return round_real(value, 8, -126, 0x1.fep127);
    case DataType::f32: return static_cast<float>(value);
    case DataType::s32: return saturate(-0x1p31, 0x1p31 - 1);
    case DataType::s8: return saturate(-128, 127);
    case DataType::u8: return saturate(0, 255);
    case DataType::f64:
    case DataType::undef: break;
  }
  return value;
}

void encode(DataType type, double value, std::byte* to) {
  switch (type) {
    case DataType::f16: return put(to, half_bits(value));
    case DataType::bf16: return put<uint16_t>(to, std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16);
    case DataType::f32: return put(to, static_cast<float>(value));
    case DataType::s32: return put(to, static_cast<int32_t>(round_to(type, value)));
    case DataType::s8: return put(to, static_cast<int8_t>(value));
    case DataType::u8: return put(to, static_cast<uint8_t>(value));
    case DataType::f64:
    case DataType::undef: return put(to, value);
  }
}

double decode(DataType type, const std::byte* from) {
  switch (type) {
    case DataType::f16: return half_value(get<uint16_t>(from));
    case DataType::bf16: return std::bit_cast<float>(uint32_t{get<uint16_t>(from)} << 16);
    case DataType::f32: return get<float>(from);
    case DataType::s32: return get<int32_t>(from);
    case DataType::s8: return get<int8_t>(from);
    case DataType::u8: return get<uint8_t>(from);
    case DataType::f64:
    case DataType::undef: break;
  }
  return get<double>(from);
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
  parallel_each(tensor.size(), [&](int64_t i) {
    const uint64_t random = mix(stream + i * 0x9e3779b97f4a7c15);
    const double value =
        input.choices.empty() ? draw(input, kind, random, i) : input.choices[random % input.choices.size()];
    tensor[i] = static_cast<float>(round_to(input.type, value));
  });
  return tensor;
}

}  // namespace bench
