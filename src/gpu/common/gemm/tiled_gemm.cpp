#include "gpu/common/gemm/tiled_gemm.hpp"

#include <cmath>
#include <numeric>

#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

constexpr int kSlice = 16;

// With all panels. Several teams need n <= 2 * kSlice, to pass their sums through the stages.
constexpr std::array<GemmTiling, 6> kTilings{{{128, 128, 16, 16, 0.9},
                                              {128, 64, 16, 8, 0.83},
                                              {32, 64, 4, 16, 0.68},
                                              {128, 16, 32, 4, 0.4},
                                              {32, 32, 8, 8, 0.54},
                                              {32, 32, 8, 8, 0.5, 4}}};
// For several panels, each of which needs a block of every thread.
constexpr GemmTiling kSmallestOfPanels{64, 64, 8, 8, 0.75};

}  // namespace

int GemmTiling::round() const { return teams * kSlice; }

double GemmTiling::us(const GemmShape& shape, double bytes, const DeviceInfo& device) const {
  constexpr double kSliceLatencyUs = 0.6;  // of its loads, which only other groups can hide
  const auto slices = static_cast<double>(div_up(shape.depth, round()) + 2);  // 2: start and end
  const double flops = 2. * shape.panels_a * m * shape.panels_b * n * round();
  const double slice_us = flops / (share_of_peak * device.f32_rate / device.units);
  const auto waves = static_cast<double>(div_up(tiles(shape), device.units));
  return roofline_us(device, slices * std::hypot(waves * slice_us, kSliceLatencyUs), 1.3 * bytes);
}

std::string GemmTiling::name() const {
  return fmt::format("{}x{}{}", m, n, teams > 1 ? fmt::format(":teams{}", teams) : "");
}

std::vector<GemmTiling> gemm_tilings(const GemmShape& shape, const DeviceInfo& device) {
  std::vector<GemmTiling> all(kTilings.begin(), kTilings.end());
  if (shape.panels_b > 1) all.push_back(kSmallestOfPanels);
  std::vector<GemmTiling> fitting;
  for (GemmTiling t : all) {
    const int shared_bytes = 2 * t.round() * (t.m + t.n + 8) * 4;
    t.m /= shape.panels_a;
    t.n /= shape.panels_b;
    if (t.m >= 4 * t.threads_m && t.n >= 4 * t.threads_n && t.threads() <= device.max_group_size &&
        shared_bytes <= device.shared_per_group && t.tiles(shape) <= kMaxInt32) {
      fitting.push_back(t);
    }
  }
  return fitting;
}

Decline no_gemm_tiling(const DeviceInfo& device) {
  return decline("no tiling fits groups of {} threads with {} bytes of shared memory", device.max_group_size,
                 device.shared_per_group);
}

int quad_run(const Tensor& tensor, PanelAccess::Span span, bool aligned) {
  return static_cast<int>(std::gcd(std::gcd<int64_t>(4, span.length), vector_length({&tensor}, span.axis, aligned)));
}

PanelAccess PanelAccess::to(const Tensor& tensor, Span lines, Span depth, bool aligned) {
  const int run = quad_run(tensor, depth, aligned);
  if (run > 1 || innermost_axis(tensor) != lines.axis) return {along_depth, run};
  return quad_run(tensor, lines, aligned) == 4 ? PanelAccess{across_lines, 4} : PanelAccess{line_each, 1};
}

void define_gemm(Source& source, const GemmShape& shape, const GemmTiling& t, const GemmAccess& access) {
  source.define("TILE_M", t.m).define("TILE_N", t.n).define("TEAMS", t.teams).define("PADDED_COLUMNS", shape.columns);
  source.define("THREADS_M", t.threads_m).define("THREADS_N", t.threads_n);
  source.define("PANELS_A", shape.panels_a).define("PANELS_B", shape.panels_b);
  source.define("A_T", access.a_type).define("B_T", access.b_type);
  source.define("DST_RUN", access.dst_run).define("DST_BY_ROW", access.dst_by_row);
  source.define("WHOLE_ROUNDS", access.whole_rounds);
  source.define("LONG_SUMS", access.longest_k / t.teams > kLongestChain);
  std::string ways;
  std::string runs;
  for (size_t i = 0; i < access.panels.size(); ++i) {
    ways += fmt::format("panel == {} ? {} : ", i, static_cast<int>(access.panels[i].way));
    runs += fmt::format("panel == {} ? {} : ", i, access.panels[i].run);
  }
  source.generate(fmt::format("FUNC int panel_way(const int panel) {{ return {}0; }}\n", ways));
  source.generate(fmt::format("FUNC int panel_run(const int panel) {{ return {}1; }}\n", runs));
}

}  // namespace anydnn::impl::gpu
