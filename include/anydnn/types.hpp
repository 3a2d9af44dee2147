/// Errors, enumerations and argument indices that all primitives share.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "anydnn/anydnn_config.h"
#include "anydnn/anydnn_types.h"
#include "anydnn/c_handles.hpp"

// Strings cross the library's boundary, so a program with libstdc++'s other ABI would link and then crash.
#if defined(_GLIBCXX_USE_CXX11_ABI) && _GLIBCXX_USE_CXX11_ABI != ANYDNN_BUILT_WITH_CXX11_ABI
#error "anyDNN was built with another value of _GLIBCXX_USE_CXX11_ABI. Build the library and the program with the same."
#endif

namespace anydnn {

/// This is what the functions return that oneDNN lets fail without an exception.
enum class status {
  success = anydnn_success,
  out_of_memory = anydnn_out_of_memory,
  invalid_arguments = anydnn_invalid_arguments,
  unimplemented = anydnn_unimplemented,
  runtime_error = anydnn_runtime_error,
  last_impl_reached = anydnn_last_impl_reached,
};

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
  /// Shares the object behind a handle of the C API. Unless it is `weak`, it also does the caller's duty to destroy
  /// that.
  explicit handle(detail::c_handle<T> from_c, bool weak = false) : object_(detail::from_c<T>(from_c, weak)) {}

  /// Returns a handle for the C API, which lasts as long as the object and is not to be destroyed.
  detail::c_handle<T> get() const { return detail::to_c<T>(object_); }

  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const handle& other) const { return object_ == other.object_; }
  bool operator!=(const handle& other) const { return object_ != other.object_; }
  /// This is for the library's own use, and may change in any release.
  const std::shared_ptr<T>& object() const { return object_; }

 private:
  std::shared_ptr<T> object_;
};

/// Which pass a descriptor is for. Training may give more results than inference: statistics, or a workspace.
enum class prop_kind {
  undef = anydnn_prop_kind_undef,
  forward_training = anydnn_forward_training,
  forward_inference = anydnn_forward_inference,
  backward = anydnn_backward,
  backward_data = anydnn_backward_data,
  backward_weights = anydnn_backward_weights,
  forward = anydnn_forward,
};

// clang-format off
#define ANYDNN_ELTWISE_ALGORITHMS(X) \
  X(eltwise_relu) X(eltwise_tanh) X(eltwise_elu) X(eltwise_square) X(eltwise_abs) X(eltwise_sqrt) X(eltwise_linear) \
  X(eltwise_soft_relu) X(eltwise_logistic) X(eltwise_exp) X(eltwise_log) X(eltwise_gelu_tanh) X(eltwise_gelu_erf) \
  X(eltwise_swish) X(eltwise_mish) X(eltwise_clip) X(eltwise_clip_v2) X(eltwise_pow) X(eltwise_round) \
  X(eltwise_hardswish) X(eltwise_hardsigmoid) X(eltwise_sin) X(eltwise_cos)
#define ANYDNN_USE_DST_ALGORITHMS(X) \
  X(eltwise_relu_use_dst_for_bwd) X(eltwise_tanh_use_dst_for_bwd) X(eltwise_elu_use_dst_for_bwd) \
  X(eltwise_sqrt_use_dst_for_bwd) X(eltwise_logistic_use_dst_for_bwd) X(eltwise_exp_use_dst_for_bwd) \
  X(eltwise_clip_v2_use_dst_for_bwd)
#define ANYDNN_BINARY_ALGORITHMS(X) \
  X(binary_add) X(binary_sub) X(binary_mul) X(binary_div) X(binary_min) X(binary_max) X(binary_ge) X(binary_gt) \
  X(binary_le) X(binary_lt) X(binary_eq) X(binary_ne)
#define ANYDNN_CONVOLUTION_ALGORITHMS(X) X(convolution_auto) X(convolution_direct) X(convolution_winograd)
#define ANYDNN_DECONVOLUTION_ALGORITHMS(X) X(deconvolution_direct) X(deconvolution_winograd)
#define ANYDNN_POOLING_ALGORITHMS(X) X(pooling_max) X(pooling_avg_include_padding) X(pooling_avg_exclude_padding)
#define ANYDNN_SOFTMAX_ALGORITHMS(X) X(softmax_accurate) X(softmax_log)
#define ANYDNN_ROTARY_ALGORITHMS(X) X(rotary_halves) X(rotary_pairs)
#define ANYDNN_SCATTER_ALGORITHMS(X) X(scatter_overwrite) X(scatter_add)
#define ANYDNN_TOP_K_ALGORITHMS(X) X(top_k_largest) X(top_k_smallest)
#define ANYDNN_REDUCTION_ALGORITHMS(X) \
  X(reduction_max) X(reduction_min) X(reduction_sum) X(reduction_mul) X(reduction_mean) X(reduction_norm_lp_max) \
  X(reduction_norm_lp_sum) X(reduction_norm_lp_power_p_max) X(reduction_norm_lp_power_p_sum)
#define ANYDNN_RESAMPLING_ALGORITHMS(X) X(resampling_nearest) X(resampling_linear)
#define ANYDNN_LRN_ALGORITHMS(X) X(lrn_across_channels) X(lrn_within_channel)
#define ANYDNN_RNN_ALGORITHMS(X) X(vanilla_rnn) X(vanilla_lstm) X(vanilla_gru) X(lbr_gru) X(vanilla_augru) X(lbr_augru)
#define ANYDNN_DEFINED_ALGORITHMS(X) \
  ANYDNN_CONVOLUTION_ALGORITHMS(X) ANYDNN_DECONVOLUTION_ALGORITHMS(X) \
  ANYDNN_ELTWISE_ALGORITHMS(X) ANYDNN_USE_DST_ALGORITHMS(X) ANYDNN_BINARY_ALGORITHMS(X) X(binary_select) \
  ANYDNN_POOLING_ALGORITHMS(X) ANYDNN_SOFTMAX_ALGORITHMS(X) ANYDNN_ROTARY_ALGORITHMS(X) \
  ANYDNN_SCATTER_ALGORITHMS(X) ANYDNN_TOP_K_ALGORITHMS(X) ANYDNN_REDUCTION_ALGORITHMS(X) \
  ANYDNN_RESAMPLING_ALGORITHMS(X) ANYDNN_LRN_ALGORITHMS(X) ANYDNN_RNN_ALGORITHMS(X)
#define ANYDNN_ALGORITHMS(X) X(undef) ANYDNN_DEFINED_ALGORITHMS(X)
// clang-format on

#define ANYDNN_ENUMERATOR(name) name,
/// A member of a C++ enumeration that has the number of its namesake in anydnn_types.h.
#define ANYDNN_NUMBERED(name) name = anydnn_##name,

/// docs/primitives/elementwise.md gives the formulas of the eltwise algorithms.
enum class algorithm { undef = anydnn_alg_kind_undef, ANYDNN_DEFINED_ALGORITHMS(ANYDNN_NUMBERED) };

/// Each direction of a recurrent primitive runs all its layers alone, and only the last outputs are joined.
enum class rnn_direction {
  undef = anydnn_rnn_direction_undef,
  unidirectional_left2right = anydnn_unidirectional_left2right,
  unidirectional_right2left = anydnn_unidirectional_right2left,
  bidirectional_concat = anydnn_bidirectional_concat,
  bidirectional_sum = anydnn_bidirectional_sum,
};

/// Who owns a primitive's temporary memory. In `user` mode the caller passes ANYDNN_ARG_SCRATCHPAD.
enum class scratchpad_mode { library = anydnn_scratchpad_mode_library, user = anydnn_scratchpad_mode_user };

/// The narrowest type in which an f32 product may be computed. It permits and never requires.
enum class fpmath_mode {
  strict = anydnn_fpmath_mode_strict,
  bf16 = anydnn_fpmath_mode_bf16,
  f16 = anydnn_fpmath_mode_f16,
  tf32 = anydnn_fpmath_mode_tf32,
  any = anydnn_fpmath_mode_any
};

/// Sums are kept in f32 (s32 for integers) in every mode: the others only permit less.
enum class accumulation_mode {
  strict = anydnn_accumulation_mode_strict,
  relaxed = anydnn_accumulation_mode_relaxed,
  any = anydnn_accumulation_mode_any,
  s32 = anydnn_accumulation_mode_s32,
  f32 = anydnn_accumulation_mode_f32,
  f16 = anydnn_accumulation_mode_f16
};

/// How the slices of a long sum are joined. Either way the order of the additions is fixed.
enum class split_k_kind {
  any = anydnn_split_k_any,
  /// Each slice adds to the sum of those before it. It needs one f32 copy of the result.
  serial = anydnn_split_k_serial,
  /// The slices are kept apart, in a cluster's shared memory or in the scratchpad, and then added.
  parallel = anydnn_split_k_parallel,
};

/// The options of a normalization, which combine with |.
enum class normalization_flags : unsigned {
  none = anydnn_normalization_flags_none,
  use_global_stats = anydnn_use_global_stats,
  use_scale = anydnn_use_scale,
  use_shift = anydnn_use_shift,
  /// This is for batch normalization. In training, WORKSPACE records where the ReLU passed its input.
  fuse_norm_relu = anydnn_fuse_norm_relu,
  /// This does the same, with SRC_1 added first. Backward, its gradient is DIFF_SRC_1.
  fuse_norm_add_relu = anydnn_fuse_norm_add_relu,
  /// This is for layer normalization. The mean counts as 0 and is no argument.
  rms_norm = anydnn_rms_norm,
};

constexpr normalization_flags operator|(normalization_flags a, normalization_flags b) {
  return static_cast<normalization_flags>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr normalization_flags operator&(normalization_flags a, normalization_flags b) {
  return static_cast<normalization_flags>(static_cast<unsigned>(a) & static_cast<unsigned>(b));
}
constexpr normalization_flags& operator|=(normalization_flags& a, normalization_flags b) { return a = a | b; }

/// The name of an enumerator, or "unknown".
ANYDNN_API const char* to_string(split_k_kind value);
ANYDNN_API const char* to_string(prop_kind value);
ANYDNN_API const char* to_string(algorithm value);

}  // namespace anydnn
