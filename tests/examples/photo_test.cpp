// The ResNet example turns a photo upright before it looks at it.
#include "shared/photo.hpp"

#include <stb/stb_image_write.h>

#include "support/program.hpp"

namespace anydnn::test {
namespace {

using ResNetExample = ProgramTest;

TEST_F(ResNetExample, FollowsTheExifOrientation) {
  // The stored image is black, with a white patch on its top edge, left of the middle.
  constexpr int kSize = 64;
  std::vector<unsigned char> pixels(kSize * kSize);
  for (int y = 0; y < 16; ++y) std::fill_n(&pixels[y * kSize + 16], 16, 255);
  stbi_write_jpg((folder() + "/plain.jpg").c_str(), kSize, kSize, 1, pixels.data(), 95);
  const std::string plain = read("plain.jpg");

  // Where the patch is then seen, as a column and a row of a 4 x 4 grid.
  constexpr std::array<std::array<int, 2>, 8> kSeenAt{{{1, 0}, {2, 0}, {2, 3}, {1, 3}, {0, 1}, {3, 1}, {3, 2}, {0, 2}}};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    std::string exif(
        "\xff\xe1\0\x22"
        "Exif\0\0"
        "MM\0\x2a\0\0\0\x08"
        "\0\1"
        "\x01\x12\0\3\0\0\0\1\0?\0\0"
        "\0\0\0\0",
        36);
    exif[exif.find('?')] = orientation;
    write("turned.jpg", plain.substr(0, 2) + exif + plain.substr(2));
    const std::vector<float> photo = example::load_photo(folder() + "/turned.jpg");
    const auto [column, row] = kSeenAt[orientation - 1];
    EXPECT_GT(photo[((row * 56 + 28) * 224 + column * 56 + 28) * 3], 1) << int{orientation};
  }
}

}  // namespace
}  // namespace anydnn::test
