// Who may include whom.
#include <filesystem>
#include <fstream>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

namespace fs = std::filesystem;

// Of the library's own folders and the vendors' headers, files under `folder` include only those `allowed`.
void expect_includes(const std::string& folder, const std::vector<std::string>& allowed) {
  const std::vector<std::string> guarded{"\"common/", "\"cpu/", "\"gpu/common/", "\"gpu/cuda/", "\"gpu/ocl/", "<cuda.h",
                                         "<nvrtc.h",  "<CL/",   "<cudnn",        "<oneapi/",    "<nvtx"};
  int files = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(fs::path(SOURCE_DIR) / folder)) {
    if (!entry.is_regular_file()) continue;
    ++files;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      for (const std::string& prefix : guarded) {
        if (line.starts_with("#include " + prefix)) {
          EXPECT_THAT(allowed, testing::Contains(prefix)) << entry.path() << ": " << line;
        }
      }
    }
  }
  EXPECT_GT(files, 0) << folder;
}

TEST(Layering, IncludesPointOnlyDownwards) {
  expect_includes("include", {});
  expect_includes("examples", {});
  expect_includes("src/common", {"\"common/"});
  expect_includes("src/cpu", {"\"common/", "\"cpu/", "<oneapi/"});
  expect_includes("src/gpu/common", {"\"common/", "\"gpu/common/"});
  expect_includes("src/gpu/cuda", {"\"common/", "\"gpu/common/", "\"gpu/cuda/", "<cuda.h", "<nvrtc.h"});
  expect_includes("src/gpu/ocl", {"\"common/", "\"gpu/common/", "\"gpu/ocl/", "<CL/"});
  expect_includes("benchdnn", {"\"cpu/", "<cuda.h", "<CL/", "<cudnn", "<oneapi/"});  // it has a cpu/ of its own
}

}  // namespace
}  // namespace anydnn::test
