#include "linear_weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace example {

using namespace anydnn;

namespace {

using Type = memory::data_type;
constexpr int kBothAxes = 3;

memory transposed(const memory& stored) { return stored.view(stored.get_desc().permute_axes({1, 0})); }

memory from_values(const stream& queue, const memory::dims& sizes, Type type, const std::vector<float>& values) {
  memory result({sizes, type, memory::dims()}, queue.get_engine());
  copy_from_host(queue, result, values);
  return result;
}

}  // namespace

LinearWeights::LinearWeights(const memory& stored) : values_(transposed(stored)) {}

LinearWeights::LinearWeights(const stream& queue, const Weights& file, const std::vector<Weights::Part>& parts,
                             Type type, Type activations) {
  if (type != Type::s8 && type != Type::u4) {
    values_ = transposed(file.load(queue, type, parts));
    return;
  }
  std::vector<float> values = file.values_of(parts);
  const memory::dim inputs = parts[0].dims[1];
  const memory::dim outputs = std::ssize(values) / inputs;
  group_ = type == Type::u4 ? std::gcd<memory::dim>(inputs, 128) : inputs;
  const memory::dim groups = inputs / group_;
  std::vector<float> scales(groups * outputs);
  std::vector<float> zero_points(scales.size());
  for (memory::dim i = 0; i < groups * outputs; ++i) {
    const std::span<float> group(&values[i * group_], static_cast<size_t>(group_));
    const auto [least, most] = std::ranges::minmax(group);
    const float low = std::min(least, 0.F);
    const float high = std::max(most, 0.F);
    const float scale = std::max(type == Type::u4 ? (high - low) / 15 : std::max(high, -low) / 127, 1e-30F);
    const float zero_point = type == Type::u4 ? std::nearbyint(-low / scale) : 0;
    // The conversion to the stored type does the rounding.
    for (float& value : group) value = value / scale + zero_point;
    const memory::dim entry = i % groups * outputs + i / groups;
    scales[entry] = scale;
    zero_points[entry] = zero_point;
  }
  values_ = transposed(from_values(queue, {outputs, inputs}, type, values));
  scales_ = from_values(queue, {groups, outputs}, Type::f32, scales);
  if (type == Type::u4) zero_points_ = from_values(queue, {groups, outputs}, Type::u8, zero_points);
  pack(queue, activations);
}

// Reorders the weights, if the product of one token asks for a blocked layout. Longer prompts can read that too.
void LinearWeights::pack(const stream& queue, Type activations) {
  primitive_attr attr;
  Program::Arguments unused;
  attach(ANYDNN_ARG_WEIGHTS, attr, unused);
  const memory::dims sizes = desc().get_dims();
  const auto row = [&](memory::dim length) { return memory::desc({1, length}, activations, memory::dims()); };
  const memory::desc any(sizes, desc().get_data_type(), memory::format_tag::any);
  const memory::desc best =
      matmul::primitive_desc(queue.get_engine(), row(sizes[0]), any, row(sizes[1]), attr).weights_desc();
  if (best.get_inner_nblks() == 0) return;
  const memory packed(best, queue.get_engine());
  reorder(values_, packed).execute(queue, values_, packed);
  stream(queue).wait();  // Constant weights must be complete before a product starts.
  values_ = packed;
}

void LinearWeights::attach(int arg, primitive_attr& attr, Program::Arguments& arguments) const {
  attr.set_constant_weights(true);
  arguments[arg] = values_;
  if (!scales_) return;
  attr.set_fpmath_mode(fpmath_mode::strict, true);
  arguments[ANYDNN_ARG_ATTR_SCALES | arg] = scales_;
  if (!zero_points_) return attr.set_scales_mask(arg, 1 << 1);
  attr.set_scales(arg, kBothAxes, {group_, 1});
  attr.set_zero_points(arg, kBothAxes, {group_, 1}, Type::u8);
  arguments[ANYDNN_ARG_ATTR_ZERO_POINTS | arg] = zero_points_;
}

}  // namespace example
