#include "gpu/common/gemm/tiled_gemm.hpp"

#include <cmath>
#include <numeric>

#include "gpu/common/codegen/indexing.hpp"

namespace anydnn::impl::gpu {
namespace {

constexpr int kSlice = 16;

// The sizes count all panels. With several K groups, n must be at most 2 * kSlice, so that their sums can pass through
// the stages.
constexpr std::array<GemmTiling, 6> kTilings{{
    {.m = 128, .n = 128, .threads_m = 16, .threads_n = 16, .share_of_peak = 0.9},
    {.m = 128, .n = 64, .threads_m = 16, .threads_n = 8, .share_of_peak = 0.83},
    {.m = 32, .n = 64, .threads_m = 4, .threads_n = 16, .share_of_peak = 0.68},
    {.m = 128, .n = 16, .threads_m = 32, .threads_n = 4, .share_of_peak = 0.4},
    {.m = 32, .n = 32, .threads_m = 8, .threads_n = 8, .share_of_peak = 0.54},
    {.m = 32, .n = 32, .threads_m = 8, .threads_n = 8, .share_of_peak = 0.5, .k_groups = 4},
}};
// This tiling is for several panels, each of which needs a 4 x 4 block in every thread.
constexpr GemmTiling kSmallestOfPanels{.m = 64, .n = 64, .threads_m = 8, .threads_n = 8, .share_of_peak = 0.75};

}  // namespace

int GemmTiling::k_step() const { return k_groups * kSlice; }

double GemmTiling::us(const GemmShape& shape, double bytes, const DeviceInfo& device) const {
  constexpr double kSliceLatencyUs = 0.6;  // A slice waits this long for its loads, which only other groups can hide.
  // The start and the end cost about one slice each.
  const auto slices = static_cast<double>(div_up(shape.size_k, k_step()) + 2);
  const double flops = 2. * shape.panels_a * m * shape.panels_b * n * k_step();
  const double slice_us = flops / (share_of_peak * device.f32_rate / device.compute_units);
  const auto waves = static_cast<double>(div_up(tiles(shape), device.compute_units));
  return roofline_us(device, slices * std::hypot(waves * slice_us, kSliceLatencyUs), 1.3 * bytes);
}

std::string GemmTiling::name() const {
  return fmt::format("{}x{}{}", m, n, k_groups > 1 ? fmt::format(":teams{}", k_groups) : "");
}

std::vector<GemmTiling> gemm_tilings(const GemmShape& shape, const DeviceInfo& device) {
  std::vector<GemmTiling> all(kTilings.begin(), kTilings.end());
  if (shape.panels_b > 1) all.push_back(kSmallestOfPanels);
  std::vector<GemmTiling> fitting;
  for (GemmTiling t : all) {
    const int shared_bytes = 2 * t.k_step() * (t.m + t.n + 8) * 4;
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

int quad_vector_width(const Tensor& tensor, PanelAccess::Span span, bool aligned) {
  return static_cast<int>(std::gcd(std::gcd<int64_t>(4, span.length), vector_length({&tensor}, span.axis, aligned)));
}

PanelAccess PanelAccess::to(const Tensor& tensor, Span lines, Span k, bool aligned) {
  const int vector_width = quad_vector_width(tensor, k, aligned);
  if (vector_width > 1 || innermost_axis(tensor) != lines.axis) return {along_k, vector_width};
  return quad_vector_width(tensor, lines, aligned) == 4 ? PanelAccess{along_mn, 4} : PanelAccess{line_each, 1};
}

void define_gemm(Source& source, const GemmShape& shape, const GemmTiling& t, const GemmAccess& access) {
  source.define("TILE_M", t.m).define("TILE_N", t.n).define("K_GROUPS", t.k_groups);
  source.pass("padded_columns", shape.columns).pass_divisor("column_tiles", div_up(shape.columns, t.n));
  source.pass("padded_rows", shape.rows).pass_divisor("row_tiles", div_up(shape.rows, t.m));
  source.define("THREADS_M", t.threads_m).define("THREADS_N", t.threads_n);
  source.define("PANELS_A", shape.panels_a).define("PANELS_B", shape.panels_b);
  source.define("A_T", access.a_type).define("B_T", access.b_type);
  source.define("DST_VEC", access.dst_vector_width).define("DST_BY_ROW", access.dst_by_row);
  source.define("WHOLE_K_STEPS", access.whole_k_steps);
  source.define("LONG_SUMS", access.longest_k / t.k_groups > kLongestChain);
  std::string ways;
  std::string vectors;
  for (size_t i = 0; i < access.panels.size(); ++i) {
    ways += fmt::format("panel == {} ? {} : ", i, static_cast<int>(access.panels[i].way));
    vectors += fmt::format("panel == {} ? {} : ", i, access.panels[i].vector_width);
  }
  source.generate(fmt::format("FUNC int panel_way(const int panel) {{ return {}0; }}\n", ways));
  source.generate(fmt::format("FUNC int panel_vector_width(const int panel) {{ return {}1; }}\n", vectors));
}

}  // namespace anydnn::impl::gpu
