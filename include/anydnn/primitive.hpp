/// What all primitives and their descriptors have in common.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "anydnn/engine.hpp"
#include "anydnn/memory.hpp"
#include "anydnn/types.hpp"

namespace anydnn {
namespace impl {
class Primitive;
struct PrimitiveDesc;
}  // namespace impl

// clang-format off
#define ANYDNN_DEFINED_PRIMITIVE_KINDS(X) \
  X(reorder) X(sum) X(convolution) X(eltwise) X(pooling) X(inner_product) X(binary) X(softmax) X(prelu) \
  X(deconvolution) X(matmul) X(dual_matmul) X(complex_matmul) X(batch_normalization) X(layer_normalization) \
  X(sdpa) X(rotary) X(gather) X(scatter) X(top_k) X(concat) X(shuffle) X(reduction) X(resampling) X(lrn) \
  X(group_normalization) X(rnn)
#define ANYDNN_PRIMITIVE_KINDS(X) X(undef) ANYDNN_DEFINED_PRIMITIVE_KINDS(X)
// clang-format on

struct primitive_attr;
struct primitive_desc;

/// A compiled operation. It has no state: any number of threads and streams may execute it at once.
struct ANYDNN_API primitive : handle<impl::Primitive> {
  enum class kind { undef = anydnn_undefined_primitive, ANYDNN_DEFINED_PRIMITIVE_KINDS(ANYDNN_NUMBERED) };

  using handle::handle;
  primitive() = default;
  /// Starts to compile the descriptor's current implementation in the background, unless the cache has it.
  /// One that was chosen through next_impl or ANYDNN_IMPL is compiled before the constructor returns.
  explicit primitive(const primitive_desc& descriptor);
  /// This is oneDNN's constructor. The blob is ignored, because the disk cache keeps compiled kernels by itself.
  primitive(const primitive_desc& descriptor, const std::vector<uint8_t>& /*cache_blob*/) : primitive(descriptor) {}

  /// Blocks until the kernels are compiled, and throws if that failed. The first execution does this too.
  void wait_until_compiled() const;
  /// It is always empty, like primitive_desc::get_cache_blob_id.
  std::vector<uint8_t> get_cache_blob() const { return {}; }

  kind get_kind() const;
  /// `args` maps ANYDNN_ARG_* to memories. All are checked before anything is written.
  void execute(const stream& queue, const std::unordered_map<int, memory>& args) const;
};

/// What primitive_desc::query_md gives.
enum class query {
  src_md = anydnn_query_src_md,
  diff_src_md = anydnn_query_diff_src_md,
  weights_md = anydnn_query_weights_md,
  diff_weights_md = anydnn_query_diff_weights_md,
  dst_md = anydnn_query_dst_md,
  diff_dst_md = anydnn_query_diff_dst_md,
  workspace_md = anydnn_query_workspace_md,
  scratchpad_md = anydnn_query_scratchpad_md,
  exec_arg_md = anydnn_query_exec_arg_md
};

/// One implementation's answer to a problem. The layout of this struct is frozen.
struct candidate {
  std::string name;
  double score_us = 0;  ///< The estimated time.
  size_t scratchpad_bytes = 0;
  std::string reason;  ///< Why it declined. Empty if it did not.
};

/// A validated problem, with the implementations that take it in order of their score. It starts at the best one.
///
/// Constructors throw anydnn_invalid_arguments for a problem that is not consistent, and anydnn_unimplemented, with
/// every implementation's reason, for one that nothing takes. With `allow_empty` they give an empty descriptor.
struct ANYDNN_API primitive_desc : handle<impl::PrimitiveDesc> {
  using handle::handle;

  /// The current implementation, such as "cuda:wgmma:128x128:pingpong2".
  const char* impl_info_str() const;
  /// Whether no implementation has a better score than the current one. With tuning: whether it is the winner.
  bool is_impl_optimal() const;
  /// Moves to the next implementation, whose layouts and scratchpad may differ. After the last: false, and no move.
  bool next_impl();
  /// Those that take the problem, in the order of next_impl, and then those that declined.
  std::vector<candidate> candidates() const;

  engine get_engine() const;
  primitive::kind get_kind() const;
  prop_kind get_prop_kind() const;
  /// For convolution_auto: the one that the current implementation computes.
  algorithm get_algorithm() const;
  primitive_attr get_primitive_attr() const;

  /// These return what the constructor was given. Each gives 0 or an empty list for a primitive that has no such thing.
  memory::dims get_strides() const;
  memory::dims get_dilations() const;
  memory::dims get_padding_l() const;
  memory::dims get_padding_r() const;
  memory::dims get_kernel() const;
  float get_epsilon() const;
  float get_alpha() const;
  float get_beta() const;
  float get_k() const;
  float get_p() const;
  /// It is -1 for a primitive that has no axis.
  int get_axis() const;
  memory::dim get_local_size() const;
  /// It is the size of a shuffle's groups, or the number of a group normalization's.
  memory::dim get_group_size() const;
  /// They are the sizes of a resampling's dst over those of its src.
  std::vector<float> get_factors() const;
  normalization_flags get_flags() const;
  algorithm get_cell_kind() const { return get_kind() == primitive::kind::rnn ? get_algorithm() : algorithm::undef; }
  algorithm get_activation_kind() const;
  rnn_direction get_direction() const;
  /// It is always empty, which in oneDNN means that the primitive has no blob.
  std::vector<uint8_t> get_cache_blob_id() const { return {}; }

  /// The descriptor that an argument must have, with `any` resolved. Empty if the primitive has no such argument.
  memory::desc arg_desc(int arg) const;
  /// The same by oneDNN's indices. Weights 1 are the bias. A normalization's weights describe its scale and shift, and
  /// its mean and variance are src 1 and 2 where it reads them, and dst 1 and 2 where it writes them.
  memory::desc src_desc(int index = 0) const;
  memory::desc dst_desc(int index = 0) const;
  memory::desc weights_desc(int index = 0) const;
  memory::desc diff_src_desc(int index = 0) const;
  memory::desc diff_weights_desc(int index = 0) const;
  memory::desc diff_dst_desc(int index = 0) const;
  memory::desc bias_desc() const { return arg_desc(ANYDNN_ARG_BIAS); }
  memory::desc diff_bias_desc() const { return arg_desc(ANYDNN_ARG_DIFF_BIAS); }
  memory::desc workspace_desc() const { return arg_desc(ANYDNN_ARG_WORKSPACE); }
  /// Empty unless the scratchpad mode is `user`.
  memory::desc scratchpad_desc() const { return arg_desc(ANYDNN_ARG_SCRATCHPAD); }
  engine scratchpad_engine() const { return get_engine(); }
  /// One of the above. For exec_arg_md, `index` is an ANYDNN_ARG_*.
  memory::desc query_md(query what, int index = 0) const;
};
using primitive_desc_base = primitive_desc;

/// How many problems each engine remembers, with their compiled primitives: 1024 at first. 0 remembers none.
ANYDNN_API void set_primitive_cache_capacity(int capacity);
ANYDNN_API int get_primitive_cache_capacity();

ANYDNN_API const char* to_string(primitive::kind value);

}  // namespace anydnn
