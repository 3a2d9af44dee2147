/// What changes a primitive beyond its tensors: post-ops, quantization, precision and the scratchpad.
#pragma once

#include <cstddef>
#include <cstdint>

#include "anydnn/memory.hpp"
#include "anydnn/primitive.hpp"
#include "anydnn/types.hpp"

namespace anydnn {
namespace impl {
struct Attributes;
struct PostOps;
}  // namespace impl

/// Up to 32 operations that a primitive applies to each result, in f32 and in order, before it is stored.
struct ANYDNN_API post_ops : handle<impl::PostOps> {
  using handle::handle;
  post_ops();

  /// x = f(x), with the parameters of eltwise_forward.
  void append_eltwise(algorithm alg, float alpha, float beta);
  /// x += scale * (old dst - zero_point). `type` reads dst's bytes as another type of the same size.
  /// With a scale of 0, dst is not read.
  void append_sum(float scale = 1, int32_t zero_point = 0, memory::data_type type = memory::data_type::undef);
  /// x = op(x, src1), where dimensions of size 1 broadcast. Pass ATTR_MULTIPLE_POST_OP(i) | ANYDNN_ARG_SRC_1.
  void append_binary(algorithm alg, const memory::desc& src1);
  /// For binary_select: x = src2 ? x : src1. Pass ATTR_MULTIPLE_POST_OP(i) | ANYDNN_ARG_SRC_2 as well.
  void append_binary(algorithm alg, const memory::desc& src1, const memory::desc& src2);
  /// x = x < 0 ? x * slope : x. Bit n of `mask` gives each index of dimension n a slope of its own.
  /// Pass the slopes, f32 and channels last, as ATTR_MULTIPLE_POST_OP(i) | ANYDNN_ARG_WEIGHTS.
  void append_prelu(int mask);

  /// The number of entries.
  int len() const;
  primitive::kind kind(int index) const;
  /// What entry `index` was appended with. It is an error if that is of another kind.
  void get_params_eltwise(int index, algorithm& alg, float& alpha, float& beta) const;
  void get_params_sum(int index, float& scale) const;
  void get_params_sum(int index, float& scale, memory::data_type& type) const;
  void get_params_sum(int index, float& scale, int32_t& zero_point, memory::data_type& type) const;
  void get_params_binary(int index, algorithm& alg, memory::desc& src1) const;
  void get_params_prelu(int index, int& mask) const;
};

/// A primitive descriptor copies its attributes, so later changes do not reach it.
struct ANYDNN_API primitive_attr : handle<impl::Attributes> {
  using handle::handle;
  primitive_attr();

  /// Copies the chain.
  void set_post_ops(const post_ops& ops);
  post_ops get_post_ops() const;

  /// Bit n of `mask` gives each index of the argument's dimension n a value of its own. The values come at
  /// execution: f32 as ANYDNN_ARG_ATTR_SCALES | arg, s32 as ANYDNN_ARG_ATTR_ZERO_POINTS | arg.
  void set_scales_mask(int arg, int mask);
  void set_zero_points_mask(int arg, int mask);
  /// The same with a type for the values. For the matrix products and reorder, `groups` may give how many neighbouring
  /// indices of each of the last two dimensions share a value.
  void set_scales(int arg, int mask, const memory::dims& groups, memory::data_type type = memory::data_type::f32);
  void set_zero_points(int arg, int mask, const memory::dims& groups, memory::data_type type = memory::data_type::s32);

  /// These declare a single value. Any single one may come as a host scalar.
  void set_host_scale(int arg, memory::data_type type = memory::data_type::f32) { set_scales(arg, 0, {}, type); }
  void set_host_zero_point(int arg, memory::data_type type = memory::data_type::s32) {
    set_zero_points(arg, 0, {}, type);
  }

  /// Makes a matmul, or a forward eltwise or softmax, drop results at random before its post-ops. `mask` describes the
  /// dense u8 output that tells which were kept, and may be empty. docs/api.md has the arguments and the generator.
  void set_dropout(const memory::desc& mask, memory::data_type seed_type = memory::data_type::s32,
                   bool use_offset = false, bool use_host_scalars = false);
  void get_dropout(memory::desc& mask) const;

  /// Gives a recurrent primitive the argument LENGTHS, an s32 for each sequence of its batch. The others ignore it.
  void set_rnn_lengths(bool value);
  bool get_rnn_lengths() const;

  /// Promises that no work on the stream writes the weights, or their scales and zero points, unless the stream is
  /// waited for before the next execution. A kernel may then start to load them while the one before it still runs.
  void set_constant_weights(bool value);
  bool get_constant_weights() const;

  /// `apply_to_int` lets a product of reals have integer weights, which are converted to the type of src.
  void set_fpmath_mode(fpmath_mode mode, bool apply_to_int = false);
  fpmath_mode get_fpmath_mode() const;
  void get_fpmath_mode(fpmath_mode& mode, bool& apply_to_int) const;
  void set_accumulation_mode(accumulation_mode mode);
  accumulation_mode get_accumulation_mode() const;
  /// Results repeat bit for bit whatever this says.
  void set_deterministic(bool value);
  bool get_deterministic() const;

  /// Forces how a GPU shares K of a matrix product, or of a gradient of weights, among its blocks.
  /// A `count` of 0 leaves the number of slices to the score, and 1 forbids splitting. The limit is 1024, and a K
  /// too short for `count` slices gets fewer. The CPU and the other primitives ignore it.
  void set_split_k(split_k_kind kind, int count = 0);
  void get_split_k(split_k_kind& kind, int& count) const;

  /// In `user` mode, execution needs a memory of primitive_desc::scratchpad_desc(), which may start anywhere.
  void set_scratchpad_mode(scratchpad_mode mode);
  scratchpad_mode get_scratchpad_mode() const;
  /// Implementations that need more scratchpad than this are passed over.
  void set_scratchpad_limit(size_t bytes);
  size_t get_scratchpad_limit() const;

  /// Whether a primitive descriptor times its best few candidates and starts at the fastest, whatever ANYDNN_TUNE says.
  /// The winner is kept in the tuning file. Timing waits for the device, so it cannot happen during a graph's capture.
  void set_tuning(bool value);
  bool get_tuning() const;
};

}  // namespace anydnn
