// The examples' readers of weights and labels.
#include <cstdint>

#include "fuzz/scratch_folder.hpp"
#include "shared/model_files.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(data, data + size);
  // Random bytes would hardly ever start with the header's length, so they are also tried behind the right one.
  const uint64_t length = std::min(bytes.find('|'), bytes.size());
  for (const std::string& file : {bytes, std::string(reinterpret_cast<const char*>(&length), sizeof length) + bytes}) {
    try {
      example::Weights(write_scratch_file("model", file), "a model").get("w", 2);
    } catch (const std::runtime_error&) {
      continue;
    }
  }
  try {
    example::read_labels(write_scratch_file("labels", bytes));
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
