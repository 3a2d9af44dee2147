#include "common/problems/normalization.hpp"

namespace anydnn::impl {

std::string NormalizationProblem::details() const {
  return fmt::format("eps {}{}{}{}", epsilon, is_rms ? " rms" : "", has_global_stats ? " global" : "",
                     has_relu ? " relu" : "");
}

int NormalizationProblem::key_for(query what, int index) const {
  if (what == query::weights_md && index == 0) return scale ? ANYDNN_ARG_SCALE : ANYDNN_ARG_SHIFT;
  if (what == query::diff_weights_md && index == 0) return diff_scale ? ANYDNN_ARG_DIFF_SCALE : ANYDNN_ARG_DIFF_SHIFT;
  // oneDNN has the addend at 3. It is also at 1, where released programs look for it.
  if (what == query::src_md && addend && !is_backward() && (index == 1 || index == 3)) return ANYDNN_ARG_SRC_1;
  const query with_statistics = is_backward() || has_global_stats ? query::src_md : query::dst_md;
  if (what == with_statistics && (index == 1 || index == 2)) return ANYDNN_ARG_VARIANCE;  // The mean has its layout.
  return Problem::key_for(what, index);
}

std::vector<Argument> NormalizationProblem::main_arguments() const {
  std::vector<Argument> result{{.id = ANYDNN_ARG_SRC, .tensor = src, .may_be_dst = true}, output(ANYDNN_ARG_DST, dst)};
  const auto add = [&](int id, const Tensor& tensor, bool written, bool streamed) {
    if (!tensor) return;
    result.push_back({.id = id,
                      .tensor = tensor,
                      .written = written,
                      .read = !written,
                      .may_be_dst = id == ANYDNN_ARG_SRC_1,
                      .streamed = streamed});
  };
  const bool computes_statistics = !is_backward() && !has_global_stats;
  add(kArgSaved, input, false, true);
  add(ANYDNN_ARG_MEAN, mean, computes_statistics, false);
  add(ANYDNN_ARG_VARIANCE, variance, computes_statistics, false);
  add(ANYDNN_ARG_SCALE, scale, false, !has_channel_statistics());
  add(ANYDNN_ARG_SHIFT, shift, false, !has_channel_statistics());
  add(ANYDNN_ARG_DIFF_SCALE, diff_scale, true, false);
  add(ANYDNN_ARG_DIFF_SHIFT, diff_shift, true, false);
  add(is_backward() ? ANYDNN_ARG_DIFF_SRC_1 : ANYDNN_ARG_SRC_1, addend, is_backward(), true);
  add(ANYDNN_ARG_WORKSPACE, workspace, !is_backward(), true);
  return result;
}

}  // namespace anydnn::impl
