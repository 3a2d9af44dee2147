/// Errors, enumerations and argument indices that all primitives share.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <utility>

#define ANYDNN_API __attribute__((visibility("default")))

// Keys of the map that primitive::execute takes.
#define ANYDNN_ARG_SRC_0 1
#define ANYDNN_ARG_SRC ANYDNN_ARG_SRC_0
#define ANYDNN_ARG_FROM ANYDNN_ARG_SRC_0
#define ANYDNN_ARG_SRC_1 2
#define ANYDNN_ARG_SRC_2 3
#define ANYDNN_ARG_DST_0 17
#define ANYDNN_ARG_DST ANYDNN_ARG_DST_0
#define ANYDNN_ARG_TO ANYDNN_ARG_DST
#define ANYDNN_ARG_BRANCH_0 18
#define ANYDNN_ARG_BRANCH_1 19
#define ANYDNN_ARG_WEIGHTS_0 33
#define ANYDNN_ARG_WEIGHTS ANYDNN_ARG_WEIGHTS_0
#define ANYDNN_ARG_WEIGHTS_1 34
#define ANYDNN_ARG_BIAS_0 41
#define ANYDNN_ARG_BIAS ANYDNN_ARG_BIAS_0
#define ANYDNN_ARG_BIAS_1 42
#define ANYDNN_ARG_MEAN 49
#define ANYDNN_ARG_VARIANCE 50
#define ANYDNN_ARG_SCALE 51
#define ANYDNN_ARG_SHIFT 52
#define ANYDNN_ARG_ALPHA 53
#define ANYDNN_ARG_BETA 54
#define ANYDNN_ARG_WORKSPACE 64
#define ANYDNN_ARG_SCRATCHPAD 80
#define ANYDNN_ARG_DIFF_SRC_0 129
#define ANYDNN_ARG_DIFF_SRC ANYDNN_ARG_DIFF_SRC_0
#define ANYDNN_ARG_DIFF_SRC_1 130
#define ANYDNN_ARG_DIFF_DST_0 145
#define ANYDNN_ARG_DIFF_DST ANYDNN_ARG_DIFF_DST_0
#define ANYDNN_ARG_DIFF_WEIGHTS_0 161
#define ANYDNN_ARG_DIFF_WEIGHTS ANYDNN_ARG_DIFF_WEIGHTS_0
#define ANYDNN_ARG_DIFF_BIAS 169
#define ANYDNN_ARG_DIFF_SCALE 255
#define ANYDNN_ARG_DIFF_SHIFT 256
// These are combined with one of the above: ANYDNN_ARG_ATTR_SCALES | ANYDNN_ARG_WEIGHTS.
#define ANYDNN_ARG_IMAGINARY 512
#define ANYDNN_ARG_ATTR_SCALES 4096
#define ANYDNN_ARG_ATTR_ZERO_POINTS 8192
#define ANYDNN_ARG_ATTR_MULTIPLE_POST_OP_BASE 32768
/// `index` is the position in the whole post-op chain.
#define ANYDNN_ARG_ATTR_MULTIPLE_POST_OP(index) (ANYDNN_ARG_ATTR_MULTIPLE_POST_OP_BASE * ((index) + 1))

/// The most dimensions that a tensor may have.
#define ANYDNN_MAX_NDIMS 12
/// As a size or a stride of a matmul's or a reorder's tensor: it is known only at execution.
#define ANYDNN_RUNTIME_DIM_VAL INT64_MIN
/// What get_size gives for such a tensor.
#define ANYDNN_RUNTIME_SIZE_VAL (static_cast<size_t>(ANYDNN_RUNTIME_DIM_VAL))

using anydnn_dim_t = int64_t;

/// Why a call failed.
enum anydnn_status_t {
  anydnn_success,
  anydnn_out_of_memory,      ///< On the host or on the device.
  anydnn_invalid_arguments,  ///< The request contradicts itself or passes a limit.
  anydnn_unimplemented,      ///< The request is valid, but no implementation takes it.
  anydnn_runtime_error,      ///< A driver or a compiler failed.
};
/// Such as "unimplemented".
ANYDNN_API const char* anydnn_status2str(anydnn_status_t status);

namespace anydnn {

/// What every failing call throws.
struct ANYDNN_API error : std::exception {
  error(anydnn_status_t code, std::string text)
      : status(code), text_(std::make_shared<const std::string>(std::move(text))) {
    message = text_->c_str();
  }
  const char* what() const noexcept override { return message; }

  anydnn_status_t status;
  const char* message = nullptr;  ///< It names the argument at fault, and the limit.

 private:
  std::shared_ptr<const std::string> text_;  // shared, so that copying cannot throw
};

/// A reference to a library object. Copies share the object, and compare equal. A default-constructed handle is
/// empty: it converts to false, and using it is an error.
template <class T>
class handle {
 public:
  handle() = default;
  explicit handle(std::shared_ptr<T> object) : object_(std::move(object)) {}
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const handle&) const = default;
  /// For the library's own use.
  const std::shared_ptr<T>& object() const { return object_; }

 private:
  std::shared_ptr<T> object_;
};

/// Which pass a descriptor is for. Training may give more results than inference: statistics, or a workspace.
enum class prop_kind {
  undef,
  forward_training,
  forward_inference,
  backward,
  backward_data,
  backward_weights,
  forward = forward_training,
};

// clang-format off
#define ANYDNN_ELTWISE_ALGORITHMS(X) \
  X(eltwise_relu) X(eltwise_tanh) X(eltwise_elu) X(eltwise_square) X(eltwise_abs) X(eltwise_sqrt) X(eltwise_linear) \
  X(eltwise_soft_relu) X(eltwise_logistic) X(eltwise_exp) X(eltwise_log) X(eltwise_gelu_tanh) X(eltwise_gelu_erf) \
  X(eltwise_swish) X(eltwise_mish) X(eltwise_clip) X(eltwise_clip_v2) X(eltwise_pow) X(eltwise_round) \
  X(eltwise_hardswish) X(eltwise_hardsigmoid)
#define ANYDNN_USE_DST_ALGORITHMS(X) \
  X(eltwise_relu_use_dst_for_bwd) X(eltwise_tanh_use_dst_for_bwd) X(eltwise_elu_use_dst_for_bwd) \
  X(eltwise_sqrt_use_dst_for_bwd) X(eltwise_logistic_use_dst_for_bwd) X(eltwise_exp_use_dst_for_bwd) \
  X(eltwise_clip_v2_use_dst_for_bwd)
#define ANYDNN_BINARY_ALGORITHMS(X) \
  X(binary_add) X(binary_sub) X(binary_mul) X(binary_div) X(binary_min) X(binary_max) X(binary_ge) X(binary_gt) \
  X(binary_le) X(binary_lt) X(binary_eq) X(binary_ne)
#define ANYDNN_ALGORITHMS(X) \
  X(undef) X(convolution_auto) X(convolution_direct) X(convolution_winograd) \
  X(deconvolution_direct) X(deconvolution_winograd) \
  ANYDNN_ELTWISE_ALGORITHMS(X) ANYDNN_USE_DST_ALGORITHMS(X) \
  ANYDNN_BINARY_ALGORITHMS(X) X(binary_select) \
  X(pooling_max) X(pooling_avg_include_padding) X(pooling_avg_exclude_padding) X(softmax_accurate) X(softmax_log)
// clang-format on

#define ANYDNN_ENUMERATOR(name) name,
/// docs/api.md gives the formulas of the eltwise algorithms.
enum class algorithm { ANYDNN_ALGORITHMS(ANYDNN_ENUMERATOR) };

/// Who owns a primitive's temporary memory. In `user` mode the caller passes ANYDNN_ARG_SCRATCHPAD.
enum class scratchpad_mode { library, user };

/// The narrowest type in which an f32 product may be computed. It permits and never requires.
enum class fpmath_mode { strict, bf16, f16, tf32, any };

/// Sums are kept in f32 (s32 for integers) in every mode: the others only permit less.
enum class accumulation_mode { strict, relaxed, any, s32, f32, f16 };

/// How the slices of a long sum are joined. Either way the order of the additions is fixed.
enum class split_k_kind {
  any,
  serial,    ///< Each slice adds to the sum of those before it. It needs one f32 copy of the result.
  parallel,  ///< The slices are kept apart, in a cluster's shared memory or in the scratchpad, and then added.
};

/// The name of an enumerator, or "unknown".
ANYDNN_API const char* to_string(split_k_kind value);
ANYDNN_API const char* to_string(prop_kind value);
ANYDNN_API const char* to_string(algorithm value);

}  // namespace anydnn
