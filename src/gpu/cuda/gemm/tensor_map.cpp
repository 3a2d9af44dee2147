#include "gpu/cuda/gemm/tensor_map.hpp"

#include "gpu/cuda/gemm/staging.hpp"

namespace anydnn::impl::cuda {
namespace {

// The corners of the windows run from -pad to in - 1 + upper_corner.
int64_t upper_corner(const WindowAxis& axis) { return (axis.out - 1) * axis.stride + 1 - axis.pad - axis.in; }

}  // namespace

bool suits_tma(const Tensor& tensor, int channel_axis) {
  for (int d = 0; d < tensor.rank(); ++d) {
    const int64_t bytes = tensor.stride(d) * size_of(tensor.type);
    if (d != channel_axis && tensor.size(d) > 1 &&
        (bytes == 0 || bytes % kVectorBytes != 0 || bytes >= int64_t{1} << 40))
      return false;
  }
  return has_inside(tensor, channel_axis);
}

int spatial_rank(const Window& window) {
  const auto is_trivial = [](const WindowAxis& a) { return a.in == 1 && a.out == 1 && a.taps == 1 && a.pad == 0; };
  return !is_trivial(window[0]) ? 3 : !is_trivial(window[1]) ? 2 : 1;
}

std::optional<Decline> check_for_im2col(const Window& window) {
  const int spatial = spatial_rank(window);
  const int64_t range = int64_t{1} << 16 / spatial;  // The axes share 16 bits.
  for (int i = 3 - spatial; i < 3; ++i) {
    const WindowAxis& a = window[i];
    if (a.stride > 8) return decline("the stride is {}; TMA's limit is 8", a.stride);
    if (a.extent() > range) return decline("the window spans {}; TMA's limit is {}", a.extent(), range);
    if (a.pad > range / 2 || upper_corner(a) < -range / 2 || upper_corner(a) >= range / 2) {
      return decline("the windows' corners lie {} and {} from the image's; TMA takes {} to {}", -a.pad, upper_corner(a),
                     -range / 2, range / 2 - 1);
    }
  }
  return std::nullopt;
}

TensorMapper::TensorMapper(DataType type, int inner_box) : element_bytes_(size_of(type)) {
  type_ = type == DataType::f16    ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16
          : type == DataType::bf16 ? CU_TENSOR_MAP_DATA_TYPE_BFLOAT16
          : type == DataType::f32  ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32
                                   : CU_TENSOR_MAP_DATA_TYPE_UINT8;
  if (type_ == CU_TENSOR_MAP_DATA_TYPE_UINT8 && element_bytes_ != 1)
    fail(anydnn_runtime_error, "a tensor map cannot hold {}", type);
  const int64_t bytes = inner_box * element_bytes_;
  swizzle_ = bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
             : bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                           : CU_TENSOR_MAP_SWIZZLE_32B;
}

void TensorMapper::add_dimension(int64_t size, int64_t stride) {
  // A dimension that is never stepped along still needs a valid stride.
  const auto bytes = static_cast<uint64_t>(
      size > 1 || rank_ == 0 ? stride * element_bytes_ : round_up(static_cast<int64_t>(span_bytes_), kVectorBytes));
  span_bytes_ = std::max(span_bytes_, bytes * size);
  sizes_.at(rank_) = size;
  strides_.at(rank_++) = bytes;
}

TensorMapper TensorMapper::boxes(DataType type, const std::array<Dimension, 3>& dimensions) {
  TensorMapper mapper(type, dimensions[0].box);
  for (const Dimension& d : dimensions) {
    mapper.box_.at(mapper.rank_) = d.box;
    mapper.add_dimension(d.size, d.stride);
  }
  return mapper;
}

TensorMapper TensorMapper::heads(const Tensor& tensor, int tokens) {
  constexpr int kLineBytes = 128;
  const auto channels = static_cast<int>(kLineBytes / size_of(tensor.type));
  TensorMapper mapper(tensor.type, channels);
  mapper.box_ = {static_cast<cuuint32_t>(channels), static_cast<cuuint32_t>(tokens), 1, 1};
  mapper.add_dimension(tensor.size(3), 1);
  for (int d = 2; d >= 0; --d) mapper.add_dimension(tensor.size(d), tensor.stride(d));
  return mapper;
}

TensorMapper TensorMapper::windows(const Tensor& image, const Window& window, int channels, int pixels) {
  TensorMapper mapper(image.type, channels);
  mapper.is_im2col_ = true;
  mapper.box_ = {static_cast<cuuint32_t>(channels), static_cast<cuuint32_t>(pixels)};
  mapper.add_dimension(image.size(1), 1);
  for (int i = 0; i < spatial_rank(window); ++i) {  // W comes first.
    const WindowAxis& axis = window[2 - i];
    mapper.lower_.at(i) = static_cast<int>(-axis.pad);
    mapper.upper_.at(i) = static_cast<int>(upper_corner(axis));
    mapper.steps_.at(i + 1) = axis.stride;
    mapper.add_dimension(axis.in, image.stride(4 - i));
  }
  mapper.add_dimension(image.size(0), image.stride(0));
  return mapper;
}

TensorMapper TensorMapper::for_multiplying() const {
  TensorMapper result = *this;
  if (type_ == CU_TENSOR_MAP_DATA_TYPE_FLOAT32) result.type_ = CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  return result;
}

CUtensorMap TensorMapper::encode(Buffer buffer) const {
  CUtensorMap map;
  if (is_im2col_) {
    ANYDNN_CUDA(cuTensorMapEncodeIm2col, &map, type_, rank_, buffer.as(), sizes_.data(), &strides_[1], lower_.data(),
                upper_.data(), box_[0], box_[1], steps_.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_,
                CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  } else {
    ANYDNN_CUDA(cuTensorMapEncodeTiled, &map, type_, rank_, buffer.as(), sizes_.data(), &strides_[1], box_.data(),
                steps_.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }
  repair_if_small(map, span_bytes_);
  return map;
}

void repair_if_small(CUtensorMap& map, uint64_t tensor_bytes) {
  if (driver().version <= 13010 && tensor_bytes < 128 << 10) map.opaque[1] &= ~(uint64_t{1} << 21);
}

}  // namespace anydnn::impl::cuda
