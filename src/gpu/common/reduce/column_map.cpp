#include "gpu/common/reduce/column_map.hpp"

#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {

std::string obstacle_to_mapping(int64_t channels) {
  return channels > kMaxInt32 ? fmt::format("it has {} channels; the limit is 2^31 - 1", channels) : "";
}

ColumnMap map_channels(const Tensor& image, int64_t channels, int vector_width, int threads, int sectors) {
  const int64_t vectors = channels / vector_width;
  const auto map_of = [&](int64_t lanes, int64_t places) {
    return ColumnMap{static_cast<uint32_t>(lanes), static_cast<uint32_t>(places),
                     static_cast<uint32_t>(div_up(vectors, lanes)), 1};
  };
  ColumnMap best = map_of(1, threads);
  if (innermost_axis(image) != 1) return best;

  constexpr int64_t kWarp = 32;
  constexpr int64_t kSectorBytes = 32;  // Memory moves no less than this.
  const int64_t in_sector = div_up(kSectorBytes, vector_width * size_of(image.type));
  const int64_t widest = std::min<int64_t>(
      vectors, image.is_plain() ? threads : std::min<int64_t>(threads, div_up(image.block_size(1), vector_width)));
  double most = 0;
  for (int64_t lanes = widest; lanes >= std::min(widest, sectors * in_sector); --lanes) {
    for (int64_t places = threads / lanes; places * lanes > threads / 2; --places) {
      const ColumnMap map = map_of(lanes, places);
      const bool splits_sectors = map.columns > 1 && lanes % in_sector != 0;
      const auto started = static_cast<double>(map.columns * round_up(lanes * places, kWarp));
      const double busy = static_cast<double>(vectors * places) / started - (splits_sectors ? 0.1 : 0);
      if (busy <= most) continue;
      most = busy;
      best = map;
    }
  }
  return best;
}

void define_columns(Source& source, const ColumnMap& map) {
  source.define("LANES", map.lanes)
      .define("PLACES", map.places)
      .pass("columns", map.columns)
      .pass("height", map.height);
  source.define("THREADS", grid_of(map).threads);
}

}  // namespace anydnn::impl::gpu
