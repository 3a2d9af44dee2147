// Checks who may include whom, and that no folder grows too large. docs/dev/architecture.md draws the layers.
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "support/support.hpp"

namespace anydnn::test {
namespace {

namespace fs = std::filesystem;
using Folders = std::set<std::string>;

const Folders kPrimitives{"bnorm",      "channel_sum", "conv",    "elementwise", "lnorm",    "matmul",    "pool",
                          "softmax",    "sdpa",        "rotary",  "gather",      "top_k",    "reduction", "gnorm",
                          "resampling", "lrn",         "dropout", "rnn",         "winograd", "concat",    "shuffle"};

// Each folder of src may include itself, those named here, and whatever those may include.
std::map<std::string, Folders> layers() {
  std::map<std::string, Folders> below{
      {"common/util", {}},
      {"common/tensor", {"common/util"}},
      {"common/formulas", {}},
      {"common/core", {"common/tensor", "common/formulas"}},
      {"common/problems", {"common/core"}},
      {"common/composite", {"common/problems"}},
      {"common/dispatch", {"common/composite"}},
      {"common/runtime", {"common/dispatch"}},
      {"common/api", {"common/runtime"}},
      {"common/descriptors", {"common/api"}},
      {"common/c_api", {"common/runtime"}},
      {"cpu/runtime", {"common/core"}},
      {"cpu/simd", {"cpu/runtime"}},
      {"cpu/simd/targets", {"cpu/simd"}},
      {"cpu/tile", {"cpu/simd", "common/problems"}},
      {"cpu/gemm", {"cpu/tile"}},
      {"cpu/ref", {"cpu/tile"}},
      {"cpu", {"cpu/conv", "common/dispatch"}},
      {"gpu/common/jit", {"common/core"}},
      {"gpu/common/codegen", {"gpu/common/jit"}},
      {"gpu/common/gemm", {"gpu/common/codegen", "common/problems"}},
      {"gpu/common/reduce", {"gpu/common/codegen", "common/problems"}},
      {"gpu/common/zero_points", {"gpu/common/reduce"}},
      {"gpu/common", {"common/dispatch"}},
      {"gpu/cuda/runtime", {"gpu/common/jit", "common/runtime"}},
      {"gpu/cuda/ptx", {"gpu/common/codegen"}},
      {"gpu/cuda/gemm", {"gpu/common/gemm", "gpu/common/zero_points", "gpu/cuda/runtime", "gpu/cuda/ptx"}},
      {"gpu/cuda/gemm/ampere", {"gpu/cuda/gemm"}},
      {"gpu/cuda/gemm/hopper", {"gpu/cuda/gemm"}},
      {"gpu/cuda/streaming_matmul", {"gpu/common/matmul", "gpu/cuda/gemm"}},
      {"gpu/cuda", {"gpu/cuda/gemm", "gpu/common"}},
      {"gpu/ocl/runtime", {"gpu/common/jit", "common/runtime"}},
      {"gpu/ocl", {"gpu/ocl/runtime", "gpu/common"}},
      {"", {"common/c_api", "cpu/runtime", "gpu/cuda/runtime", "gpu/ocl/runtime"}},
  };
  // A primitive never includes another. If it needs one, it nests it.
  for (const std::string& name : kPrimitives) {
    below["cpu/" + name] = {"cpu/gemm"};
    below["gpu/common/" + name] = {"gpu/common/gemm", "gpu/common/zero_points"};
    below["gpu/cuda/" + name] = {"gpu/common/" + name, "gpu/cuda/gemm/ampere", "gpu/cuda/gemm/hopper"};
    below["gpu/ocl/" + name] = {"gpu/common/" + name};
  }
  below["gpu/cuda/conv/dp4a"] = {"gpu/cuda/conv"};
  below["gpu/cuda/conv/by_taps"] = {"gpu/cuda/conv"};
  below["gpu/cuda/sdpa_backward"] = {"gpu/cuda/sdpa"};
  return below;
}

bool may_include(const std::string& from, const std::string& to) {
  static const std::map<std::string, Folders> below = layers();
  return from == to || std::ranges::any_of(below.at(from), [&](const auto& next) { return may_include(next, to); });
}

std::vector<fs::path> sources_under(const std::string& folder) {
  const Folders extensions{".cpp", ".hpp", ".h", ".cu", ".cuh", ".cl"};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(fs::path(SOURCE_DIR) / folder)) {
    if (extensions.contains(entry.path().extension())) files.push_back(entry.path());
  }
  EXPECT_FALSE(files.empty()) << folder;
  return files;
}

// Returns what the file's #include lines name, each with its opening quote or bracket.
std::vector<std::string> includes_of(const fs::path& path) {
  constexpr std::string_view kDirective = "#include ";
  std::vector<std::string> names;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kDirective)) names.push_back(line.substr(kDirective.size()));
  }
  return names;
}

TEST(Layering, IncludesPointOnlyDownwards) {
  for (const fs::path& file : sources_under("src")) {
    const std::string from = file.lexically_relative(fs::path(SOURCE_DIR) / "src").parent_path();
    ASSERT_TRUE(layers().contains(from)) << "src/" << from << " has no place among the layers";
    for (const std::string& name : includes_of(file)) {
      if (name[0] != '"' || name.starts_with("\"anydnn/")) continue;
      EXPECT_TRUE(may_include(from, fs::path(name.substr(1)).parent_path())) << file << " includes " << name;
    }
  }
}

TEST(Layering, ProgramsUseOnlyThePublicHeaders) {
  for (const char* folder : {"include", "examples", "benchdnn"}) {
    for (const fs::path& file : sources_under(folder))
      EXPECT_THAT(includes_of(file), testing::Each(testing::Not(testing::ContainsRegex("^.(common|cpu|gpu)/"))))
          << file;
  }
}

TEST(Layering, AVendorsHeadersStayInItsBackend) {
  const std::map<std::string, std::string> homes{{"<cuda.h", "/gpu/cuda/runtime/"}, {"<nvrtc.h", "/gpu/cuda/runtime/"},
                                                 {"<CL/", "/gpu/ocl/runtime/"},     {"<oneapi/", "/cpu/runtime/"},
                                                 {"<hwy/", "/cpu/simd/"},           {"<nvtx", "/profiler.cpp"}};
  for (const char* folder : {"include", "src"}) {
    for (const fs::path& file : sources_under(folder)) {
      for (const std::string& name : includes_of(file)) {
        for (const auto& [prefix, home] : homes)
          EXPECT_TRUE(!name.starts_with(prefix) || file.string().find(home) != std::string::npos) << file << name;
      }
    }
  }
}

TEST(Layering, NoFolderHasMoreThan25SourceFiles) {
  std::map<fs::path, int> counts;
  for (const char* folder : {"src", "benchdnn", "tests"}) {
    for (const fs::path& file : sources_under(folder)) ++counts[file.parent_path()];
  }
  for (const auto& [folder, count] : counts) EXPECT_LE(count, 25) << folder;
}

}  // namespace
}  // namespace anydnn::test
