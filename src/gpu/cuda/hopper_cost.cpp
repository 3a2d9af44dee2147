// The estimated time of a Hopper matrix product.
#include "gpu/cuda/hopper_gemm.hpp"
#include "gpu/cuda/tensor_core.hpp"

namespace anydnn::impl::cuda {

double estimate_us(const HopperGemm& gemm, const DeviceInfo& device) {
  const HopperTiling& t = gemm.tiling;
  const GemmShape& s = gemm.shape;
  const double k_blocks = div_up(s.k_blocks, t.split);
  const double multiply = 2. * t.m * t.n * s.k_bytes / size_of(s.type) / (tensor_rate(device, s.type) / device.units);
  const double load = (t.m + (gemm.resident_b ? 0 : t.n)) * s.k_bytes / 90e3;
  const double rounds = div_up(gemm.tiles() * t.split, device.units);
  const double compute = rounds * (k_blocks * std::max(multiply, load) + (t.teams > 1 ? 0 : 0.3)) +
                         t.m * t.n / t.team_size / 16e3 + (t.split > 1 ? 0.4 : 0);
  return roofline_us(device, compute, s.read_bytes + s.written_bytes) + 0.01 * compute;
}

}  // namespace anydnn::impl::cuda
