#include "gpu/common/jit/disk_cache.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "support/described_devices.hpp"
#include "support/support.hpp"

namespace anydnn::test {
namespace {

namespace fs = std::filesystem;
using impl::gpu::digest;
using impl::gpu::read_cached;
using impl::gpu::write_cached;

const std::string kBinary("a\n\0binary", 9);
const std::string kKey = digest("key");
constexpr int64_t kRoom = 1 << 30;

TEST(DiskCache, KeepsBinariesInAPrivateFolder) {
  const ScopedFolder parent;
  const std::string folder = parent.path() + "/new/cache";
  EXPECT_EQ(read_cached(folder, kKey), std::nullopt);
  write_cached(folder, kKey, kBinary, kRoom);
  EXPECT_EQ(read_cached(folder, kKey), kBinary);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST(DiskCache, IgnoresDamagedAndMisplacedEntries) {
  const ScopedFolder folder;
  const std::string path = folder.path() + "/" + kKey + ".bin";
  write_cached(folder.path(), kKey, kBinary, kRoom);
  fs::copy_file(path, folder.path() + "/" + digest("other") + ".bin");
  EXPECT_EQ(read_cached(folder.path(), digest("other")), std::nullopt);
  for (auto size = fs::file_size(path); size-- > 0;) {
    fs::resize_file(path, size);
    ASSERT_EQ(read_cached(folder.path(), kKey), std::nullopt) << size;
  }
}

TEST(DiskCache, ABinaryThatTheDriverRefusesIsCompiledAgain) {
  static const std::vector<impl::Implementation> none;
  struct Picky final : DescribedDevice {
    Picky() : DescribedDevice({}, none) {}
    std::string toolchain() const override { return "picky"; }
    std::string compile(const std::string& /*text*/) const override { return "fresh"; }
    std::shared_ptr<const impl::gpu::Program> load(const std::string& binary) override {
      if (binary != "fresh") throw error(anydnn_runtime_error, "refused");
      return DescribedDevice::load(binary);
    }
  };
  const ScopedFolder folder;
  const ScopedVariable cache("ANYDNN_CACHE_DIR", folder.path().c_str());
  const impl::gpu::Source source("gpu/common/elementwise/elementwise.cl");
  const std::string key = digest("picky\n" + source.text());
  write_cached(folder.path(), key, "stale", kRoom);
  EXPECT_NE(Picky().build(source, "elementwise"), nullptr);
  EXPECT_EQ(read_cached(folder.path(), key), "fresh");
}

TEST(DiskCache, FolderThatCannotBeWrittenIsNoError) {
  const ScopedFolder folder;
  const std::string file = folder.path() + "/file";
  std::ofstream(file) << "in the way";
  write_cached(file + "/cache", kKey, kBinary, kRoom);
  EXPECT_EQ(read_cached(file + "/cache", kKey), std::nullopt);
}

TEST(DiskCache, FullFolderKeepsNoHalfEntry) {
  const ScopedFolder folder;
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{10, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  write_cached(folder.path(), kKey, kBinary, kRoom);
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(DiskCache, LoadsOnlyWhatNoOtherUserCouldHaveWritten) {
  const ScopedFolder folder;
  const std::string path = folder.path() + "/" + kKey + ".bin";
  write_cached(folder.path(), kKey, kBinary, kRoom);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(path, fs::perms::group_write, fs::perm_options::add);
  EXPECT_EQ(read_cached(folder.path(), kKey), std::nullopt);

  fs::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), S_IRUSR), 0);
  EXPECT_EQ(read_cached(folder.path(), kKey), std::nullopt);

  write_cached(folder.path(), kKey, kBinary, kRoom);
  EXPECT_EQ(read_cached(folder.path(), kKey), kBinary);
  if (chown(path.c_str(), geteuid() + 1, -1) != 0) GTEST_SKIP() << "only root can give the entry to another user";
  EXPECT_EQ(read_cached(folder.path(), kKey), std::nullopt);
}

TEST(DiskCache, DropsWhatWasUsedLongestAgoAndNothingThatIsNotItsOwn) {
  const ScopedFolder folder;
  const std::string binary(1000, 'x');
  const auto has = [&](const char* name) { return read_cached(folder.path(), digest(name)).has_value(); };
  for (const char* name : {"tuning.txt", "model.bin"}) std::ofstream(folder.path() + "/" + name) << binary << binary;
  for (const char* name : {"a", "b", "c"}) write_cached(folder.path(), digest(name), binary, 3500);
  for (const fs::directory_entry& path : fs::directory_iterator(folder.path()))
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  EXPECT_TRUE(has("a") && has("c"));
  write_cached(folder.path(), digest("d"), binary, 3500);
  write_cached(folder.path(), digest("too large"), std::string(3500, 'x'), 3500);
  EXPECT_TRUE(has("a") && !has("b") && has("c") && has("d"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 5);
}

TEST(DiskCache, RacingWritersNeverShowHalfAnEntry) {
  const ScopedFolder folder;
  const std::string large(100000, 'x');
  std::vector<std::jthread> threads(16);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 10; ++i) {
        write_cached(folder.path(), kKey, large, kRoom);
        EXPECT_TRUE(read_cached(folder.path(), kKey) == large);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace anydnn::test
