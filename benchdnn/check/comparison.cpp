#include "check/comparison.hpp"

#include <atomic>
#include <cmath>
#include <filesystem>

#include "check/parallel.hpp"

namespace bench {
namespace {

std::string coordinates(const Dims& dims, int64_t i) {
  Words parts(dims.size());
  for (size_t d = dims.size(); d-- > 0; i /= dims[d]) parts[d] = std::to_string(i % dims[d]);
  return join(parts, ",");
}

}  // namespace

Bounds expect(const Input& output, const Workload& workload, const Attributes& attributes, const Tensors& tensors,
              const anydnn::primitive_desc& chosen) {
  const bool is_dst = output.arg == ANYDNN_ARG_DST;
  if (output.arg == ANYDNN_ARG_ATTR_DROPOUT_MASK) return {tensors.at(output.arg), tensors.at(output.arg)};
  const Results results =
      is_dst ? workload.reference(tensors, chosen) : workload.reference_of(output.arg, tensors, chosen);
  Bounds bounds{HostTensor(output.dims), HostTensor(output.dims)};
  parallel_each(bounds.low.size(), [&](int64_t i) {
    const Interval x = is_dst ? attributes.finish(results(i), tensors, i) : results(i);
    bounds.low[i] = static_cast<float>(round_to(output.type, x.low));
    bounds.high[i] = static_cast<float>(round_to(output.type, x.high));
    // e8m0 drops the sign, so its order may be another.
    if (bounds.low[i] > bounds.high[i]) std::swap(bounds.low[i], bounds.high[i]);
    if (std::isnan(x.low) != std::isnan(x.high)) {
      bounds.low[i] = NAN;
      bounds.high[i] = 0;
    }
  });
  return bounds;
}

void compare(const char* name, const HostTensor& got, const Bounds& bounds, Outcome& outcome) {
  const auto is_wrong = [&](int64_t i) { return !Interval(bounds.low[i], bounds.high[i]).admits(got[i]); };
  std::atomic<int64_t> errors = 0;
  parallel_each(got.size(), [&](int64_t i) {
    if (is_wrong(i)) ++errors;
  });
  if (errors == 0) return;
  outcome.status = Status::failed;
  outcome.reason = fmt::format("errors:{} total:{}", errors.load(), got.size());
  constexpr size_t kMostLines = 6;
  for (int64_t i = 0; i < got.size() && outcome.details.size() < kMostLines; ++i) {
    if (!is_wrong(i)) continue;
    outcome.details.push_back(fmt::format("{}[{}] is {}, expected {}{}", name, coordinates(got.dims(), i), got[i],
                                          bounds.low[i],
                                          bounds.low[i] < bounds.high[i] ? fmt::format(" to {}", bounds.high[i]) : ""));
  }
}

bool is_all_zero(const HostTensor& tensor) {
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor[i] != 0) return false;
  }
  return tensor.size() > 0;
}

void dump(const std::string& folder, const std::string& name, const HostTensor& tensor) {
  std::string shape;
  for (const int64_t size : tensor.dims()) shape += std::to_string(size) + ",";
  std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({})}}", shape);
  constexpr std::string_view kMagic("\x93NUMPY\1\0", 8);
  header.append(63 - (kMagic.size() + 2 + header.size()) % 64, ' ').push_back('\n');

  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const std::string path = folder + "/" + name + ".npy";
  std::ofstream file(path, std::ios::binary);
  file << kMagic << static_cast<char>(header.size() % 256) << static_cast<char>(header.size() / 256) << header;
  file.write(reinterpret_cast<const char*>(&tensor[0]), tensor.size() * 4);
  if (!file.flush()) raise("cannot write '{}'", path);
}

}  // namespace bench
