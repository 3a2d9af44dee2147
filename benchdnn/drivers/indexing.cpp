// --gather, --scatter and --top-k
#include <algorithm>
#include <cmath>
#include <numeric>

#include "run/workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;

const Words kScatterAlgorithms{"overwrite", "add"};
const Words kTopKAlgorithms{"largest", "smallest"};

class Indexed : public Workload {
 protected:
  Indexed(const Case& problem, const std::string& form)
      : problem_(problem),
        shapes_(parse_shapes(problem, form)),
        axis_(static_cast<int>(parse_integer(problem["axis"]))) {
    inputs = {{ANYDNN_ARG_SRC, shapes_.front(), parse_type(problem["sdt"])}};
    dst = {ANYDNN_ARG_DST, shapes_.back(), parse_type(problem["ddt"])};
    if (axis_ < 0 || axis_ >= std::ssize(dst.dims)) raise<Unsupported>("the shape has no axis {}", axis_);
  }

  // Adds indices into an axis of this length. Some repeat, and some are out of range.
  void add_indices(int64_t length) {
    if (length >= 1 << 24) raise<Unsupported>("indices pass through f32, so their axis must be shorter than 2^24");
    std::vector<float> choices(length + 2);
    std::iota(choices.begin(), choices.end(), -1.F);
    inputs.push_back({.arg = ANYDNN_ARG_INDICES, .dims = shapes_[1], .type = DataType::s32, .choices = choices});
  }

  // Returns the element of `indexed` that element i of `counted` leads to, or -1.
  int64_t follow(const Tensors& tensors, const Dims& counted, int64_t i, const Dims& indexed) const {
    const HostTensor& indices = tensors.at(ANYDNN_ARG_INDICES);
    Dims at = index_of(counted, i);
    at[axis_] = static_cast<int64_t>(indices[indices.dims().size() == 1 ? at[axis_] : number_of(indices.dims(), at)]);
    return at[axis_] >= 0 && at[axis_] < indexed[axis_] ? number_of(indexed, at) : -1;
  }

  anydnn::memory::desc src_desc() const { return make_desc(inputs[0].dims, inputs[0].type, problem_["stag"]); }
  anydnn::memory::desc dst_desc() const { return make_desc(dst.dims, dst.type, problem_["dtag"]); }
  anydnn::memory::desc indices_desc() const { return make_desc(shapes_[1], DataType::s32, "abx"); }

  Case problem_;
  std::vector<Dims> shapes_;
  int axis_;
};

class Gather final : public Indexed {
 public:
  explicit Gather(const Case& problem) : Indexed(problem, "SRC:INDICES:DST") {
    if (inputs[0].dims.size() != dst.dims.size()) raise("src and dst differ in their rank");
    add_indices(inputs[0].dims[axis_]);
    touched_share =
        static_cast<double>(dst.dims[axis_]) / static_cast<double>(std::max<int64_t>(inputs[0].dims[axis_], 1));
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    return anydnn::gather::primitive_desc(engine, src_desc(), indices_desc(), dst_desc(), axis_, attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    return [this, &tensors](int64_t i) {
      const int64_t from = follow(tensors, dst.dims, i, inputs[0].dims);
      return from < 0 ? 0 : tensors.at(ANYDNN_ARG_SRC)[from];
    };
  }
};

class Scatter final : public Indexed {
 public:
  explicit Scatter(const Case& problem)
      : Indexed(problem, "SRC:INDICES:DST"), adds_(parse_choice(problem["alg"], kScatterAlgorithms) == 1) {
    add_indices(dst.dims[axis_]);
    inputs.push_back(dst);
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    return anydnn::scatter::primitive_desc(engine, adds_ ? algorithm::scatter_add : algorithm::scatter_overwrite,
                                           src_desc(), indices_desc(), dst_desc(), axis_, attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
    const HostTensor& old = tensors.at(ANYDNN_ARG_DST);
    std::vector<Interval> results(old.size());
    for (int64_t i = 0; i < old.size(); ++i) results[i] = old[i];
    for (int64_t i = 0; i < src.size(); ++i) {
      const int64_t to = follow(tensors, src.dims(), i, dst.dims);
      if (to >= 0) results[to] = adds_ ? binary(algorithm::binary_add, results[to], src[i]) : src[i];
    }
    return results_of(std::move(results));
  }

 private:
  bool adds_;
};

class TopK final : public Indexed {
 public:
  explicit TopK(const Case& problem)
      : Indexed(problem, "SRC:DST"), wants_largest_(parse_choice(problem["alg"], kTopKAlgorithms) == 0) {
    inputs[0].range = 100;
    more_outputs = {{ANYDNN_ARG_INDICES, dst.dims, DataType::s32}};
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    return anydnn::top_k::primitive_desc(engine, wants_largest_ ? algorithm::top_k_largest : algorithm::top_k_smallest,
                                         src_desc(), dst_desc(), indices_desc(), axis_, attr);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& chosen) const override {
    return reference_of(ANYDNN_ARG_DST, tensors, chosen);
  }

  Results reference_of(int arg, const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
    std::vector<Interval> results(product(dst.dims));
    Dims lines = dst.dims;
    lines[axis_] = 1;
    for (int64_t line = 0; line < product(lines); ++line) {
      Dims at = index_of(lines, line);
      // NaN sorts after all numbers, and equal values by their indices.
      std::vector<std::tuple<bool, float, int64_t>> entries;
      for (at[axis_] = 0; at[axis_] < src.dims()[axis_]; ++at[axis_]) {
        const float x = src[number_of(src.dims(), at)];
        entries.emplace_back(std::isnan(x) != wants_largest_, std::isnan(x) ? 0 : wants_largest_ ? -x : x, at[axis_]);
      }
      std::sort(entries.begin(), entries.end());
      for (int64_t n = 0; n < dst.dims[axis_]; ++n) {
        const int64_t index = at[axis_] = std::get<2>(entries[n]);
        const double value = src[number_of(src.dims(), at)];
        at[axis_] = n;
        results[number_of(dst.dims, at)] = arg == ANYDNN_ARG_DST ? value : static_cast<double>(index);
      }
    }
    return results_of(std::move(results));
  }

 private:
  bool wants_largest_;
};

std::vector<Option> options_with(std::vector<Option> own) {
  own.insert(own.end(),
             {types_option("sdt"), types_option("ddt"), tags_option("stag", "abx"), tags_option("dtag", "abx")});
  return own;
}

}  // namespace

Driver gather_driver() { return {"gather", options_with({integer_option("axis", "0")}), make_workload<Gather>}; }

Driver scatter_driver() {
  return {"scatter", options_with({choice_option("alg", kScatterAlgorithms), integer_option("axis", "0")}),
          make_workload<Scatter>};
}

Driver top_k_driver() {
  return {"top-k", options_with({choice_option("alg", kTopKAlgorithms), integer_option("axis", "1")}),
          make_workload<TopK>};
}

}  // namespace bench
