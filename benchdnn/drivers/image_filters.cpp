// --resampling and --lrn
#include <algorithm>

#include "check/estimate.hpp"
#include "drivers/geometry.hpp"
#include "peers/onednn.hpp"
#include "run/workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using anydnn::memory;

const Words kResamplings{"nearest", "linear"};
const Words kWindows{"ACROSS", "WITHIN"};

// Calls visit() with `at` at each index from `low` to `high`, both included.
template <class Visit>
void for_each_between(const Dims& low, const Dims& high, Dims& at, Visit visit) {
  at = low;
  for (size_t d = 0; d < at.size();) {
    visit();
    for (d = 0; d < at.size() && ++at[d] > high[d]; ++d) at[d] = low[d];
  }
}

class Resampling final : public Workload {
 public:
  explicit Resampling(const Case& problem)
      : tag_(problem["tag"]),
        direction_(parse_direction(problem["dir"])),
        is_linear_(parse_choice(problem["alg"], kResamplings) == 1) {
    ImageDescriptor descriptor(problem);
    const std::array sides{descriptor.take("od"), descriptor.take("oh"), descriptor.take("ow")};
    in_ = {ANYDNN_ARG_SRC, descriptor.dims(), parse_type(problem["sdt"])};
    out_ = {ANYDNN_ARG_DST, in_.dims, parse_type(problem["ddt"])};
    for (size_t d = 2; d < in_.dims.size(); ++d) {
      const auto& side = sides.at(d + 3 - in_.dims.size());
      if (!side && d == 2) raise("the size of the output is missing");
      out_.dims[d] = side ? parse_integer(*side) : out_.dims[d - 1];
    }
    inputs = {direction_.is_forward() ? in_ : out_};
    dst = direction_.is_forward() ? out_ : in_;
    inputs[0].arg = ANYDNN_ARG_SRC;
    dst.arg = ANYDNN_ARG_DST;
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const algorithm alg = is_linear_ ? algorithm::resampling_linear : algorithm::resampling_nearest;
    const memory::desc in = make_desc(in_.dims, in_.type, tag_);
    const memory::desc out = make_desc(out_.dims, out_.type, tag_);
    if (direction_.is_forward())
      return anydnn::resampling_forward::primitive_desc(engine, direction_.prop, alg, in, out, attr);
    return anydnn::resampling_backward::primitive_desc(engine, alg, in, out, {}, attr);
  }

  int library_arg(int arg) const override { return direction_.is_forward() ? arg : as_gradient(arg); }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
    if (direction_.is_forward()) {
      return [this, &src](int64_t output) {
        Estimate sum;
        for_each_tap(output, [&](int64_t input, double weight) {
          sum.value += weight * src[input];
          if (is_linear_) sum.error += kWeightError * std::fabs(src[input]);
        });
        return sum.interval();
      };
    }
    std::vector<Sum> sums(product(dst.dims));
    for (int64_t output = 0; output < src.size(); ++output) {
      for_each_tap(output, [&](int64_t input, double weight) {
        sums[input].add({weight * src[output], kWeightError * std::fabs(src[output])});
      });
    }
    return [sums](int64_t i) { return sums[i].total().interval(); };
  }

  Peer make_peer(const PeerRequest& request) const override { return make_onednn_twin(*this, request); }

 private:
  static constexpr double kWeightError = 0x1p-21;

  // Calls visit(input, weight) for each input that an output reads.
  template <class Visit>
  void for_each_tap(int64_t output, Visit visit) const {
    Dims low = index_of(out_.dims, output);
    Dims high = low;
    std::vector<double> places(low.begin(), low.end());
    for (size_t d = 2; d < low.size(); ++d) {
      const double place =
          (places[d] + 0.5) * static_cast<double>(in_.dims[d]) / static_cast<double>(out_.dims[d]) - 0.5;
      places[d] = is_linear_ ? std::clamp(place, 0., static_cast<double>(in_.dims[d] - 1)) : std::floor(place + 0.5);
      low[d] = static_cast<int64_t>(std::floor(places[d]));
      high[d] = static_cast<int64_t>(std::ceil(places[d]));
    }
    Dims at;
    for_each_between(low, high, at, [&] {
      double weight = 1;
      for (size_t d = 2; d < at.size(); ++d) weight *= 1 - std::fabs(static_cast<double>(at[d]) - places[d]);
      visit(number_of(in_.dims, at), weight);
    });
  }

  std::string tag_;
  Direction direction_;
  bool is_linear_;
  Input in_, out_;  // These are the tensors of the forward pass.
};

class Lrn final : public Workload {
 public:
  explicit Lrn(const Case& problem)
      : tag_(problem["tag"]),
        direction_(parse_direction(problem["dir"])),
        is_across_(parse_choice(problem["alg"], kWindows) == 0) {
    ImageDescriptor descriptor(problem);
    size_ = parse_integer(descriptor.take("ls").value_or("5"));
    alpha_ = parse_real(descriptor.take("alpha").value_or("0.0001220703125"));
    beta_ = parse_real(descriptor.take("beta").value_or("0.75"));
    k_ = parse_real(descriptor.take("k").value_or("1"));
    dst = {ANYDNN_ARG_DST, descriptor.dims(), parse_type(problem["dt"])};
    // The values are large, so that the usual alpha still matters.
    inputs = {{.arg = ANYDNN_ARG_SRC, .dims = dst.dims, .type = dst.type, .range = 60, .scale = 30}};
    if (!direction_.is_forward()) inputs.push_back({ANYDNN_ARG_DIFF_DST, dst.dims, dst.type});
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    const algorithm alg = is_across_ ? algorithm::lrn_across_channels : algorithm::lrn_within_channel;
    const memory::desc desc = make_desc(dst.dims, dst.type, tag_);
    if (direction_.is_forward())
      return anydnn::lrn_forward::primitive_desc(engine, direction_.prop, alg, desc, desc, size_, alpha_, beta_, k_,
                                                 attr);
    return anydnn::lrn_backward::primitive_desc(engine, alg, desc, desc, desc, size_, alpha_, beta_, k_, {}, attr);
  }

  int library_arg(int arg) const override {
    return arg == ANYDNN_ARG_DST && !direction_.is_forward() ? ANYDNN_ARG_DIFF_SRC : arg;
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    constexpr double kPowerError = 6e-6;
    const HostTensor& x = tensors.at(ANYDNN_ARG_SRC);
    const double weight = alpha_ / std::pow(size_, is_across_ ? 1 : dst.dims.size() - 2);
    std::vector<double> bases(x.size(), k_);
    for (int64_t i = 0; i < x.size(); ++i) for_each_neighbour(i, [&](int64_t j) { bases[i] += weight * x[j] * x[j]; });
    return [=, this, &tensors](int64_t i) {
      const HostTensor& first = direction_.is_forward() ? x : tensors.at(ANYDNN_ARG_DIFF_DST);
      Estimate sum;
      const auto add = [&](double term) { sum = {sum.value + term, sum.error + kPowerError * std::fabs(term)}; };
      add(first[i] * std::pow(bases[i], -beta_));
      if (!direction_.is_forward())
        for_each_neighbour(
            i, [&](int64_t j) { add(-2 * weight * beta_ * x[i] * x[j] * first[j] * std::pow(bases[j], -1. - beta_)); });
      return sum.interval();
    };
  }

  Peer make_peer(const PeerRequest& request) const override { return make_onednn_twin(*this, request); }

 private:
  template <class Visit>
  void for_each_neighbour(int64_t i, Visit visit) const {
    Dims low = index_of(dst.dims, i);
    Dims high = low;
    for (size_t d = is_across_ ? 1 : 2; d < (is_across_ ? 2 : low.size()); ++d) {
      low[d] = std::max<int64_t>(low[d] - (size_ - 1) / 2, 0);
      high[d] = std::min(high[d] + (size_ - 1) / 2, dst.dims[d] - 1);
    }
    Dims at;
    for_each_between(low, high, at, [&] { visit(number_of(dst.dims, at)); });
  }

  std::string tag_;
  Direction direction_;
  bool is_across_;
  int64_t size_;
  float alpha_, beta_, k_;
};

}  // namespace

Driver resampling_driver() {
  return {"resampling",
          {direction_option("FWD_D"), types_option("sdt"), types_option("ddt"), tags_option("tag", "abx"),
           choice_option("alg", kResamplings), integer_option("mb", "0")},
          make_workload<Resampling>};
}

Driver lrn_driver() {
  return {"lrn",
          {direction_option("FWD_D"), types_option("dt"), tags_option("tag", "abx"), choice_option("alg", kWindows),
           integer_option("mb", "0")},
          make_workload<Lrn>};
}

}  // namespace bench
