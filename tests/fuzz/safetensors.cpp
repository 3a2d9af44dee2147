// The ResNet example's readers of weights and labels.
#include <cstdint>

#include "examples/resnet/model_files.hpp"
#include "fuzz/scratch_folder.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(data, data + size);
  // Random bytes would hardly ever start with the header's length, so they are also tried behind the right one.
  const uint64_t length = std::min(bytes.find('|'), bytes.size());
  for (const std::string& file : {bytes, std::string(reinterpret_cast<const char*>(&length), sizeof length) + bytes}) {
    try {
      resnet::Weights(write_scratch_file("model", file)).get("w", 2);
    } catch (const std::runtime_error&) {
      continue;
    }
  }
  try {
    resnet::read_labels(write_scratch_file("labels", bytes));
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
