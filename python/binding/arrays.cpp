#include "arrays.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <anydnn/cuda_interop.hpp>
#include <array>
#include <bit>
#include <map>
#include <mutex>

namespace binding {
namespace {

namespace nb = nanobind;
using Type = anydnn::memory::data_type;

Type type_of(const Array& array) {
  // These are DLPack's codes, with the bits.
  static const std::map<std::pair<int, int>, Type> kTypes{
      {{2, 16}, Type::f16},     {{4, 16}, Type::bf16},   {{2, 32}, Type::f32}, {{2, 64}, Type::f64},
      {{0, 32}, Type::s32},     {{0, 8}, Type::s8},      {{1, 8}, Type::u8},   {{6, 8}, Type::u8},
      {{10, 8}, Type::f8_e4m3}, {{12, 8}, Type::f8_e5m2}};
  const nb::dlpack::dtype given = array.view.dtype();
  if (const auto found = kTypes.find({given.code, given.bits}); found != kTypes.end() && given.lanes == 1)
    return found->second;
  constexpr std::array kKinds{"int", "uint", "float", "opaque", "bfloat", "complex"};
  throw nb::type_error(
      fmt::format("{} is {}{}; it must be float16, bfloat16, float32, float64, float8, int32, int8, uint8 or bool",
                  array.name, given.code < kKinds.size() ? kKinds.at(given.code) : "float", given.bits)
          .c_str());
}

// Returns the CUDA ordinal, or -1 for the host.
int device_of(const Array& array) {
  const int kind = array.view.device_type();
  if (kind == nb::device::cpu::value || kind == nb::device::cuda_host::value) return -1;
  if (kind == nb::device::cuda::value || kind == nb::device::cuda_managed::value) return array.view.device_id();
  throw std::invalid_argument(
      fmt::format("{} is on a device of DLPack's type {}; it must be on the CPU or on CUDA", array.name, kind));
}

std::string device_name(int device) { return device < 0 ? "the CPU" : fmt::format("cuda:{}", device); }

}  // namespace

anydnn::memory::desc Array::desc() const {
  if (view.ndim() == 0) return {{1}, type_of(*this), anydnn::memory::dims()};
  try {
    return {{view.shape_ptr(), view.shape_ptr() + view.ndim()},
            type_of(*this),
            anydnn::memory::dims(view.stride_ptr(), view.stride_ptr() + view.ndim())};
  } catch (const anydnn::error& failure) {
    throw anydnn::error(failure.status, name + ": " + failure.what());
  }
}

void import_arrays(const nb::dict& given, bool are_written, std::vector<Array>& arrays) {
  for (const auto& [key, value] : given) {
    if (value.is_none()) continue;
    Array& array = arrays.emplace_back(Array{nb::cast<std::string>(key), {}});
    nb::ndarray<> writable;
    if (are_written ? !nb::try_cast(value, writable, false) : !nb::try_cast(value, array.view, false))
      throw nb::type_error(
          fmt::format("{} is no {}DLPack array of numbers", array.name, are_written ? "writable " : "").c_str());
    if (are_written) array.view = nb::ndarray<nb::ro>(writable);
  }
}

int device_of_all(const std::vector<Array>& arrays) {
  const int device = device_of(arrays.at(0));
  for (const Array& array : arrays) {
    if (device_of(array) == device) continue;
    throw std::invalid_argument(fmt::format("{} is on {}, but {} is on {}", array.name, device_name(device_of(array)),
                                            arrays[0].name, device_name(device)));
  }
  return device;
}

anydnn::stream stream_on(int device, uintptr_t native) {
  // These are never destroyed, because a captured graph may still use their kernels and scratch memory.
  static auto& engines = *new std::map<int, anydnn::engine>;
  static auto& streams = *new std::map<std::pair<int, uintptr_t>, anydnn::stream>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  anydnn::engine& engine = engines[device];
  if (!engine)
    engine = device < 0 ? anydnn::engine(anydnn::engine::kind::cpu, 0) : anydnn::cuda_interop::make_engine(device);
  anydnn::stream& stream = streams[{device, native}];
  auto* const handle = std::bit_cast<CUstream_st*>(native);
  if (!stream) stream = device < 0 ? anydnn::stream(engine) : anydnn::cuda_interop::make_stream(engine, handle);
  return stream;
}

}  // namespace binding
