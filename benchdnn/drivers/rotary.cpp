// --rotary
#include <cmath>

#include "run/workload.hpp"

namespace bench {
namespace {

const Words kAlgorithms{"halves", "pairs"};
const Words kPositions{"none", "shared", "each"};

class Rotary final : public Workload {
 public:
  explicit Rotary(const Case& problem)
      : problem_(problem),
        direction_(parse_direction(problem["dir"])),
        takes_halves_(parse_choice(problem["alg"], kAlgorithms) == 0) {
    dst.dims = parse_shape(problem);
    if (dst.dims.size() != 4) raise("it needs a shape BxHxSxD");
    dst.type = parse_type(field_of(problem, "dt", 1, 2));
    pairs_ = parse_integer(problem["pairs"]) > 0 ? parse_integer(problem["pairs"]) : dst.dims[3] / 2;
    const Dims table{dst.dims[2] + 5, pairs_};
    const DataType table_type = parse_type(problem["table-dt"]);
    inputs = {{ANYDNN_ARG_SRC, dst.dims, parse_type(field_of(problem, "dt", 0, 2))},
              {.arg = ANYDNN_ARG_COS, .dims = table, .type = table_type, .range = 2},
              {.arg = ANYDNN_ARG_SIN, .dims = table, .type = table_type, .range = 2}};
    in_place = parse_bool(problem["inplace"]);
    if (const size_t positions = parse_choice(problem["positions"], kPositions); positions > 0) {
      const auto length = static_cast<float>(table[0]);
      inputs.push_back({.arg = ANYDNN_ARG_POSITIONS,
                        .dims = {positions == 1 ? 1 : dst.dims[0], dst.dims[2]},
                        .type = DataType::s32,
                        .choices = {0, 1, 2, 3, 4, length - 2, length - 1, length, -1}});
    }
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const auto alg = takes_halves_ ? anydnn::algorithm::rotary_halves : anydnn::algorithm::rotary_pairs;
    const anydnn::memory::desc from = make_desc(dst.dims, inputs[0].type, field_of(problem_, "tag", 0, 2));
    const anydnn::memory::desc to = make_desc(dst.dims, dst.type, field_of(problem_, "tag", 1, 2));
    const anydnn::memory::desc table = make_desc(inputs[1].dims, inputs[1].type, "abx");
    const auto positions = inputs.size() > 3 ? make_desc(inputs[3].dims, DataType::s32, "abx") : anydnn::memory::desc();
    if (direction_.is_forward())
      return anydnn::rotary_forward::primitive_desc(engine, direction_.prop, alg, from, to, table, positions, attr);
    return anydnn::rotary_backward::primitive_desc(engine, alg, to, from, table, positions, attr);
  }

  int library_arg(int arg) const override { return direction_.is_forward() ? arg : as_gradient(arg); }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, &tensors](int64_t i) -> Interval {
      const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
      const Dims at = index_of(dst.dims, i);
      if (at[3] >= 2 * pairs_) return src[i];
      int64_t position = at[2];
      if (inputs.size() > 3)
        position = static_cast<int64_t>(tensors.at(ANYDNN_ARG_POSITIONS)[number_of(inputs[3].dims, {at[0], at[2]})]);
      if (position < 0 || position >= inputs[1].dims[0]) return 0;

      const bool is_second = takes_halves_ ? at[3] >= pairs_ : at[3] % 2 == 1;
      const int64_t entry = position * pairs_ + (takes_halves_ ? at[3] % pairs_ : at[3] / 2);
      const double partner = src[i + (is_second ? -1 : 1) * (takes_halves_ ? pairs_ : 1)];
      const double along = double{src[i]} * tensors.at(ANYDNN_ARG_COS)[entry];
      const double across =
          (is_second == direction_.is_forward() ? partner : -partner) * tensors.at(ANYDNN_ARG_SIN)[entry];
      return Interval(along + across).widened(0x1p-22 * (std::fabs(along) + std::fabs(across)));
    };
  }

 private:
  Case problem_;
  Direction direction_;
  bool takes_halves_;
  int64_t pairs_;
};

}  // namespace

Driver rotary_driver() {
  return {"rotary",
          {direction_option("FWD_I"), types_option("dt"), types_option("table-dt"), tags_option("tag", "abx"),
           choice_option("alg", kAlgorithms), integer_option("pairs", "0"), choice_option("positions", kPositions),
           flag_option("inplace")},
          make_workload<Rotary>};
}

}  // namespace bench
