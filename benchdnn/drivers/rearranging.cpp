// --concat, --sum and --shuffle

#include "peers/onednn.hpp"
#include "run/workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using anydnn::memory;

class ManySources : public Workload {
 protected:
  explicit ManySources(const Case& problem) : problem_(problem) {}

  void add_sources(const std::vector<Dims>& shapes) {
    for (size_t i = 0; i < shapes.size(); ++i)
      inputs.push_back({ANYDNN_ARG_MULTIPLE_SRC + static_cast<int>(i), shapes[i],
                        parse_type(field_of(problem_, "sdt", i, shapes.size()))});
    // Without a descriptor of its own, dst has the first source's type.
    dst = {ANYDNN_ARG_DST, shapes[0], has_dst() ? parse_type(problem_["ddt"]) : inputs[0].type};
  }

  bool has_dst() const { return problem_["dtag"] != "undef"; }
  memory::desc dst_desc() const { return has_dst() ? make_desc(dst.dims, dst.type, problem_["dtag"]) : memory::desc(); }
  std::vector<memory::desc> sources() const {
    std::vector<memory::desc> all;
    all.reserve(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i)
      all.push_back(make_desc(inputs[i].dims, inputs[i].type, field_of(problem_, "stag", i, inputs.size())));
    return all;
  }

  Case problem_;
};

class Concat final : public ManySources {
 public:
  explicit Concat(const Case& problem) : ManySources(problem), axis_(static_cast<int>(parse_integer(problem["axis"]))) {
    add_sources(parse_shapes(problem, ""));
    if (axis_ < 0 || axis_ >= std::ssize(dst.dims)) raise<Unsupported>("the shape has no axis {}", axis_);
    for (size_t i = 1; i < inputs.size(); ++i) {
      if (inputs[i].dims.size() != dst.dims.size()) raise("the shapes differ in their rank");
      if (__builtin_add_overflow(dst.dims[axis_], inputs[i].dims[axis_], &dst.dims[axis_]))
        raise("the sizes overflow 64 bits");
    }
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    return anydnn::concat::primitive_desc(engine, dst_desc(), axis_, sources(), attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, &tensors](int64_t i) {
      Dims at = index_of(dst.dims, i);
      const Input* source = inputs.data();
      for (; at[axis_] >= source->dims[axis_]; ++source) at[axis_] -= source->dims[axis_];
      return binary(algorithm::binary_mul, tensors.at(source->arg)[number_of(source->dims, at)],
                    scale_of(tensors, source->arg, source->dims, 0));
    };
  }

  Peer make_peer(const PeerRequest& request) const override { return make_onednn_twin(*this, request); }

 private:
  int axis_;
};

class WeightedSum final : public ManySources {
 public:
  explicit WeightedSum(const Case& problem) : ManySources(problem) {
    add_sources(std::vector(split(problem["sdt"], ':').size(), parse_shape(problem)));
    for (size_t i = 0; i < inputs.size(); ++i)
      scales_.push_back(parse_real(field_of(problem, "scales", i, inputs.size())));
    in_place = parse_bool(problem["inplace"]);
    places = {{ANYDNN_ARG_DST, ANYDNN_ARG_MULTIPLE_SRC}};
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    return anydnn::sum::primitive_desc(engine, dst_desc(), scales_, sources(), attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, &tensors](int64_t i) {
      Interval total = binary(algorithm::binary_mul, tensors.at(inputs[0].arg)[i], scales_[0]);
      for (size_t n = 1; n < inputs.size(); ++n)
        total = binary(algorithm::binary_add, total, double{scales_[n]} * tensors.at(inputs[n].arg)[i]);
      return total;
    };
  }

  Peer make_peer(const PeerRequest& request) const override { return make_onednn_twin(*this, request, scales_); }

 private:
  std::vector<float> scales_;
};

class Shuffle final : public Workload {
 public:
  explicit Shuffle(const Case& problem)
      : tag_(problem["tag"]),
        direction_(parse_direction(problem["dir"])),
        axis_(static_cast<int>(parse_integer(problem["axis"]))),
        group_(static_cast<int>(parse_integer(problem["group"]))) {
    dst = {ANYDNN_ARG_DST, parse_shape(problem), parse_type(problem["dt"])};
    inputs = {{ANYDNN_ARG_SRC, dst.dims, dst.type}};
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const memory::desc desc = make_desc(dst.dims, dst.type, tag_);
    if (direction_.is_forward())
      return anydnn::shuffle_forward::primitive_desc(engine, direction_.prop, desc, desc, axis_, group_, attr);
    return anydnn::shuffle_backward::primitive_desc(engine, desc, desc, axis_, group_, {}, attr);
  }

  int library_arg(int arg) const override { return direction_.is_forward() ? arg : as_gradient(arg); }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, &tensors](int64_t i) {
      Dims at = index_of(dst.dims, i);
      const int64_t groups = dst.dims[axis_] / group_;
      at[axis_] = direction_.is_forward() ? at[axis_] % groups * group_ + at[axis_] / groups
                                          : at[axis_] % group_ * groups + at[axis_] / group_;
      return tensors.at(ANYDNN_ARG_SRC)[number_of(dst.dims, at)];
    };
  }

  Peer make_peer(const PeerRequest& request) const override { return make_onednn_twin(*this, request); }

 private:
  std::string tag_;
  Direction direction_;
  int axis_, group_;
};

}  // namespace

Driver concat_driver() {
  return {"concat",
          {types_option("sdt"), types_option("ddt"), tags_option("stag", "abx"), tags_option("dtag", "undef"),
           integer_option("axis", "1")},
          make_workload<Concat>};
}

Driver sum_driver() {
  return {"sum",
          {types_option("sdt", "f32:f32"),
           types_option("ddt"),
           tags_option("stag", "abx"),
           tags_option("dtag", "undef"),
           {"scales", "1"},
           flag_option("inplace")},
          make_workload<WeightedSum>};
}

Driver shuffle_driver() {
  return {"shuffle",
          {direction_option("FWD_D"), types_option("dt"), tags_option("tag", "abx"), integer_option("axis", "1"),
           integer_option("group", "1")},
          make_workload<Shuffle>};
}

}  // namespace bench
