#include "gpu/common/disk_cache.hpp"

#include <filesystem>
#include <fstream>
#include <thread>

#include "support.hpp"

namespace anydnn::test {
namespace {

namespace fs = std::filesystem;
using impl::gpu::read_cached;
using impl::gpu::write_cached;

const std::string kBinary("a\n\0binary", 9);

TEST(DiskCache, KeepsBinariesInAPrivateFolder) {
  const ScopedFolder parent;
  const std::string folder = parent.path() + "/new/cache";
  EXPECT_EQ(read_cached(folder, "key"), std::nullopt);
  write_cached(folder, "key", kBinary);
  EXPECT_EQ(read_cached(folder, "key"), kBinary);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST(DiskCache, IgnoresDamagedAndMisplacedEntries) {
  const ScopedFolder folder;
  const std::string path = folder.path() + "/key.bin";
  write_cached(folder.path(), "key", kBinary);
  fs::copy_file(path, folder.path() + "/other.bin");
  EXPECT_EQ(read_cached(folder.path(), "other"), std::nullopt);
  for (auto size = fs::file_size(path); size-- > 0;) {
    fs::resize_file(path, size);
    ASSERT_EQ(read_cached(folder.path(), "key"), std::nullopt) << size;
  }
}

TEST(DiskCache, FolderThatCannotBeWrittenIsNoError) {
  const ScopedFolder folder;
  const std::string file = folder.path() + "/file";
  std::ofstream(file) << "in the way";
  write_cached(file + "/cache", "key", kBinary);
  EXPECT_EQ(read_cached(file + "/cache", "key"), std::nullopt);
}

TEST(DiskCache, RacingWritersNeverShowHalfAnEntry) {
  const ScopedFolder folder;
  const std::string large(100000, 'x');
  std::vector<std::jthread> threads(16);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 10; ++i) {
        write_cached(folder.path(), "key", large);
        EXPECT_TRUE(read_cached(folder.path(), "key") == large);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace anydnn::test
