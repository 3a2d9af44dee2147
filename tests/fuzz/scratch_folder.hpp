#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

// Puts the bytes in a file of this name, in a folder that goes when the process ends, and gives its path.
inline std::filesystem::path write_scratch_file(const std::string& name, std::string_view bytes) {
  static struct Folder {
    Folder() {
      if (mkdtemp(path.data()) == nullptr) std::abort();
    }
    ~Folder() { std::filesystem::remove_all(path); }
    std::string path = std::filesystem::temp_directory_path() / "anydnn_fuzz_XXXXXX";
  } folder;
  std::filesystem::path path = folder.path + "/" + name;
  std::ofstream(path, std::ios::binary) << bytes;
  permissions(path, std::filesystem::perms::owner_all);
  return path;
}
