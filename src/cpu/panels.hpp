// The right side of a convolution's product: the weights, in panels of as many output channels as the GEMM kernel is
// wide. A row of a panel belongs to a tap and an input channel, or for integers to a pair of them.
#pragma once

#include "common/conv.hpp"
#include "cpu/view.hpp"

namespace anydnn::impl::cpu {

class Panels {
 public:
  static int64_t width(const ConvProblem& p, Isa isa);
  // What format `any` becomes: for f32 on AVX2, Acdb16a.
  static Tensor packed_layout(const ConvProblem& p, Isa isa);
  // The cycles that fetching a word takes, roughly.
  static double cost(const ConvProblem& p, Isa isa);

  Panels(const ConvProblem& p, Isa isa);

  int64_t width() const { return width_; }
  // Whether floats are read where they lie, and so need no room.
  bool in_place() const { return is_packed_ && view_.type == DataType::f32; }
  // The panel that starts at a column of a group, from value `first` of the depth on. It must be in place.
  const float* find(const Args& args, int64_t group, int64_t column, int64_t first) const {
    return args[ANYDNN_ARG_WEIGHTS].as<float>() + view_.offset(first, group * p_.group_oc() + column);
  }
  // `count` values of that panel, as words. A last odd integer is paired with 0.
  void copy(const Args& args, int64_t group, int64_t column, int64_t first, int64_t count, float* to) const;

 private:
  const ConvProblem& p_;
  const Kernels& kernels_;
  int64_t width_;
  bool is_packed_;
  View view_;
};

}  // namespace anydnn::impl::cpu
