// Plain, dual and complex matrix products on the tensor cores.
#include <numeric>

#include "gpu/common/matmul/matmul_source.hpp"
#include "gpu/common/zero_points/zero_points.hpp"
#include "gpu/cuda/gemm/ampere/ampere_kernel.hpp"
#include "gpu/cuda/gemm/fp8.hpp"
#include "gpu/cuda/gemm/hopper/hopper_kernel.hpp"

namespace anydnn::impl::cuda {
namespace {

constexpr int kWidestBranch = 128;  // Each branch of a dual matmul's tile has at most this many columns.

struct MatmulGemm : Gemm {
  using Gemm::Gemm;
  MatmulProblem& problem() const { return static_cast<MatmulProblem&>(*results); }
  Tensor& second_weights() const { return problem().dual ? problem().dual->weights : problem().weights; }

  std::array<int, 4> ids{};  // These are the argument ids of two planes of A, and two of B.
  bool b1_repeats = false;   // The second weights are kWidestBranch copies of one column.
};

// A column-major result is computed as the transpose of B times the transpose of A.
void transpose(MatmulGemm& gemm) {
  MatmulProblem& p = gemm.problem();
  std::vector<Tensor*> tensors{&p.src, &p.weights, &p.dst};
  for (Operand* operand : p.operands()) tensors.push_back(&operand->tensor);
  for (Tensor* tensor : tensors) *tensor = swap_axes(*tensor, p.row_axis());
  std::swap(p.src, p.weights);
  std::reverse(gemm.ids.begin(), gemm.ids.end());
}

std::shared_ptr<MatmulGemm> start(MatmulProblem& given, const PlanContext& device) {
  // The tensor cores read f32 and bytes only if they are K-major.
  for (Tensor* weights : {&given.weights, given.dual ? &given.dual->weights : &given.weights}) {
    if (weights->any && !is_half(given.src.type))
      *weights =
          swap_axes(swap_axes(*weights, given.row_axis()).laid_out(row_major_order(weights->rank())), given.row_axis());
  }
  given.settle_layouts();
  const bool has_block_scales = bool{BlockScales(given)};
  auto gemm = std::make_shared<MatmulGemm>(has_block_scales ? given : given.folded());
  gemm->shape.has_block_scales = has_block_scales;
  MatmulProblem& p = gemm->problem();
  gemm->epilogue_head = has_block_scales ? &BlockScales::head() : &gpu::paired_epilogue();
  gemm->prepare_zero_points(device);
  const int plane = p.complex ? ANYDNN_ARG_IMAGINARY : 0;
  gemm->ids = {ANYDNN_ARG_SRC, ANYDNN_ARG_SRC | plane, ANYDNN_ARG_WEIGHTS,
               p.dual ? ANYDNN_ARG_WEIGHTS_1 : ANYDNN_ARG_WEIGHTS | plane};
  if (!p.dst.is_plain()) gemm->staging.copy_out(p, p.dst.laid_out(row_major_order(p.dst.rank())), device);
  const bool has_equal_roles = p.sums() == 1 && !gpu::has_zero_points(p) && !has_block_scales;
  if (has_equal_roles && !has_inside(p.dst, p.column_axis()) && has_inside(p.dst, p.row_axis())) transpose(*gemm);
  return gemm;
}

void set_shape(MatmulGemm& gemm) {
  const MatmulProblem& p = gemm.problem();
  GemmShape& s = gemm.shape;
  s.type = p.src.type;
  s.rows = p.rows();
  s.columns = s.neighbours = p.columns();
  s.layers = p.batches();
  s.is_layered = s.layers > 1;
  s.channels = p.size_k();
  s.is_matmul_like = s.is_matrix = true;
  s.a_planes = p.complex ? 2 : 1;
  s.accumulator_sets = p.sums();
  s.axis = p.column_axis();
  s.row_axes = {p.row_axis()};
  s.a_bytes = bytes_of(p.src) * s.a_planes;
  s.b_bytes = bytes_of(p.weights) + (s.accumulator_sets > 1 ? bytes_of(gemm.second_weights()) : 0);
}

// ldmatrix cannot transpose tf32, and two MN-major factors take too many loads of single words. So an A that is a small
// part of the work is copied, as the weights of a 1x1 convolution are in backward data.
void make_small_src_k_major(MatmulGemm& gemm, const PlanContext& device) {
  constexpr int64_t kFewestUses = 1024;         // Each element of A must meet this many columns.
  constexpr int64_t kFewestElements = 1 << 15;  // With fewer, the copy's launch costs more than it saves.
  MatmulProblem& p = gemm.problem();
  if (p.src.type != DataType::f32 || p.complex || p.attr.scratchpad_limit != SIZE_MAX ||
      gpu::innermost_axis(p.src) != p.row_axis() || gpu::innermost_axis(p.weights) != p.column_axis() ||
      p.src.elements() < kFewestElements)
    return;
  if (p.dst.elements() / kFewestUses < p.src.elements() / p.size_k()) return;
  gemm.staging.copy_in(gemm.ids[0], p.src, in_aligned_lines(p.src, row_major_order(p.src.rank())), p.aligned, device);
}

class MatmulMma : public AmpereKernel {
 public:
  using Problem = MatmulProblem;

  static Answer<Plan> plan(Problem& given, const PlanContext& device) {
    if (const auto refusal = check_for_tensor_cores(given, device, false)) return *refusal;
    if (BlockScales(given)) return decline("the scales of its fp8 factors vary along K");
    const std::shared_ptr<MatmulGemm> gemm = start(given, device);
    make_small_src_k_major(*gemm, device);
    set_shape(*gemm);
    if (const auto refusal = check_counts(*gemm)) return *refusal;
    const MatmulProblem& p = gemm->problem();
    const auto factor = [&](int i, const Tensor& tensor, int line_axis, bool& is_mn_major) {
      is_mn_major = gpu::innermost_axis(tensor) == line_axis && size_of(tensor.type) > 1;
      const int axis = is_mn_major ? line_axis : p.row_axis() + p.column_axis() - line_axis;
      return Factor(gemm->ids.at(i), tensor, axis, tensor.size(axis), p.aligned);
    };
    GemmShape& s = gemm->shape;
    const Factors factors{factor(0, p.src, p.row_axis(), s.a_mn_major), factor(1, p.src, p.row_axis(), s.a_mn_major),
                          factor(2, p.weights, p.column_axis(), s.b_mn_major[0]),
                          factor(3, gemm->second_weights(), p.column_axis(), s.b_mn_major[1])};
    std::vector<Offer<Plan>> offers;
    offer(gemm, factors, device, offers);
    return offers;
  }

  MatmulMma(const Problem& /*problem*/, const Plan& plan, Device& device)
      : AmpereKernel(
            plan,
            gpu::matmul_source("gpu/cuda/matmul/matmul_mma.cu", static_cast<const MatmulGemm&>(*plan.gemm).problem()),
            "matmul_mma", device) {}
};

// The matrices of a batch lie at multiples of `unit` elements, which makes them one dimension of a tensor map.
struct Layers {
  explicit Layers(const Tensor& tensor) : counted(tensor) {
    const int batch_axes = tensor.rank() - 2;
    for (int d = 0; d < batch_axes; ++d) unit = std::gcd(unit, tensor.size(d) > 1 ? tensor.stride(d) : 0);
    for (int d = 0; d < tensor.rank(); ++d)
      counted.axes[d].stride = d < batch_axes && tensor.size(d) > 1 && unit > 0 ? tensor.stride(d) / unit : 0;
  }
  int64_t unit = 0;
  Tensor counted;  // The offsets of this tensor are indices along that dimension.
};

class MatmulWgmma : public HopperKernel {
 public:
  using Problem = MatmulProblem;

  static Answer<Plan> plan(Problem& given, const PlanContext& device) {
    if (const auto refusal = check_for_tensor_cores(given, device, true)) return *refusal;
    if (const auto refusal = BlockScales(given).check(given)) return *refusal;
    const std::shared_ptr<MatmulGemm> gemm = start(given, device);
    MatmulProblem& p = gemm->problem();
    GemmShape& s = gemm->shape;
    const std::array<int, 4>& ids = gemm->ids;
    s.a_mn_major = place(*gemm, p.src, p.row_axis(), {ids[0], ids[1]}, device);
    s.b_mn_major[0] = s.b_mn_major[1] =
        place(*gemm, p.weights, p.column_axis(), {ids[2], p.dual ? ids[2] : ids[3]}, device);
    if (p.dual) {
      Tensor& second = p.dual->weights;
      gemm->b1_repeats = second.size(p.column_axis()) < p.columns();
      Dims wide = second.sizes();
      wide.back() = kWidestBranch;
      if (gemm->b1_repeats)
        gemm->staging.copy_in(ids[3], second, along_k(Tensor::undecided(wide, second.type), p.column_axis()), true,
                              device);
      s.b_mn_major[1] = place(*gemm, second, p.column_axis(), {ids[3], ids[3]}, device);
    }
    set_shape(*gemm);
    if (const auto refusal = check_counts(*gemm)) return *refusal;
    std::vector<Offer<Plan>> offers;
    offer(gemm, {128}, device, offers);
    return offers;
  }

  MatmulWgmma(const Problem& /*problem*/, const Plan& plan, Device& device)
      : HopperKernel(plan, source_of(gemm_of(plan)), "matmul_wgmma", factors_of(plan), device) {}

 private:
  static const MatmulGemm& gemm_of(const Plan& plan) { return static_cast<const MatmulGemm&>(*plan.gemm); }

  static Tensor along_k(const Tensor& tensor, int line_axis) {
    Order order = row_major_order(tensor.rank());
    if (line_axis == order.back()) std::swap(order[line_axis - 1], order[line_axis]);
    return in_aligned_lines(tensor, order);
  }

  // Copies a factor's planes if TMA cannot read them, and tells whether it is then MN-major.
  static bool place(MatmulGemm& gemm, Tensor& tensor, int line_axis, std::array<int, 2> ids,
                    const PlanContext& device) {
    const int k_axis = 2 * tensor.rank() - 3 - line_axis;
    if (Layers(tensor).counted.span() <= kMaxInt32) {
      if (suits_tma(tensor, k_axis)) return false;
      if (suits_tma(tensor, line_axis) && is_half(tensor.type)) return true;
    }
    const Tensor given = tensor;
    const bool is_mn_major = is_half(tensor.type) && gpu::innermost_axis(tensor) == line_axis;
    const Tensor layout = along_k(tensor, is_mn_major ? k_axis : line_axis);
    gemm.staging.copy_in(ids[0], tensor, layout, true, device);
    if (ids[1] != ids[0]) gemm.staging.copy_in(ids[1], tensor = given, layout, true, device);
    return is_mn_major;
  }

  static gpu::Source source_of(const MatmulGemm& gemm) {
    const MatmulProblem& p = gemm.problem();
    gpu::Source source = gpu::matmul_source("gpu/cuda/matmul/matmul_wgmma.cu", p);
    source.define("B1_REPEATS", gemm.b1_repeats);
    const auto define_layer = [&](const char* name, const Tensor& tensor) {
      const std::string layer =
          gpu::offset_expression(source, Layers(tensor).counted, gpu::with_batch_of(p.dst, tensor));
      source.generate_function("u32", fmt::format("{}_layer", name), "Position at", fmt::format("return {};", layer));
    };
    define_layer("src", p.src);
    define_layer("weights", p.weights);
    define_layer("weights1", gemm.second_weights());
    return source;
  }

  static std::vector<Factor> factors_of(const Plan& plan) {
    const MatmulGemm& gemm = gemm_of(plan);
    const MatmulProblem& p = gemm.problem();
    const auto map = [&](const Tensor& t, int line_axis, bool is_mn_major, int lines) {
      const int k_axis = p.row_axis() + p.column_axis() - line_axis;
      const TensorMapper::Dimension line{t.size(line_axis), is_mn_major ? 1 : t.stride(line_axis), lines};
      const TensorMapper::Dimension k{t.size(k_axis), is_mn_major ? t.stride(k_axis) : 1, plan.block_k()};
      const Layers layers(t);
      return TensorMapper::boxes(
          t.type, {{is_mn_major ? line : k, is_mn_major ? k : line, {layers.counted.span(), layers.unit, 1}}});
    };
    const GemmShape& s = gemm.shape;
    std::vector<Factor> factors;
    factors.reserve(4);
    for (int i = 0; i < s.a_planes; ++i)
      factors.push_back({gemm.ids.at(i), map(p.src, p.row_axis(), s.a_mn_major, plan.a_box())});
    for (int i = 0; i < s.accumulator_sets; ++i)
      factors.push_back({gemm.ids.at(2 + i), map(i == 0 ? p.weights : gemm.second_weights(), p.column_axis(),
                                                 s.b_mn_major.at(i), plan.b_box())});
    return factors;
  }
};

}  // namespace

Implementation matmul_wgmma() { return describe<MatmulWgmma>("wgmma"); }
Implementation matmul_mma() { return describe<MatmulMma>("mma"); }

}  // namespace anydnn::impl::cuda
