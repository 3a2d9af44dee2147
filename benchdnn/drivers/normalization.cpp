// --bnorm, --gnorm and --lnorm
#include <cmath>

#include "check/estimate.hpp"
#include "check/parallel.hpp"
#include "drivers/geometry.hpp"
#include "peers/onednn.hpp"
#include "run/workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using anydnn::memory;
using Flags = anydnn::normalization_flags;

Flags parse_flags(const std::string& text) {
  constexpr std::array kFlags{Flags::use_global_stats, Flags::use_scale,          Flags::use_shift,
                              Flags::fuse_norm_relu,   Flags::fuse_norm_add_relu, Flags::rms_norm};
  Flags flags = Flags::none;
  for (const char letter : text) flags |= kFlags.at(parse_choice({letter}, {"G", "C", "H", "R", "A", "M"}));
  return flags;
}

constexpr double kRounding = 0x1p-22;  // of a few operations in f32
constexpr double kRootError = 1e-6;    // of a reciprocal root and the products with it

// The elements as outer x count x inner, where those of one middle index belong together.
struct Partition {
  int64_t outer, count, inner;

  int64_t part_of(int64_t i) const { return i / inner % count; }
  // The sum of term(element) over each part.
  template <class Term>
  std::vector<Sum> sums(Term term) const {
    std::vector<Sum> result(count);
    parallel_for(count, 4096 / (outer * inner + 1) + 1, [&](int64_t begin, int64_t end) {
      for (int64_t o = 0; o < outer; ++o) {
        for (int64_t i = (o * count + begin) * inner; i < (o * count + end) * inner; ++i)
          result[part_of(i)].add(term(i));
      }
    });
    return result;
  }
};

enum class Kind { batch, group, layer };

class Normalization final : public Workload {
 public:
  Normalization(const Case& problem, Kind kind)
      : problem_(problem),
        kind_(kind),
        direction_(parse_direction(problem["dir"])),
        flags_(parse_flags(problem["flags"])) {
    if (direction_.prop == anydnn::prop_kind::backward_weights) raise<Unsupported>("this driver has no such direction");
    dst.dims = kind == Kind::layer ? parse_shape(problem) : parse_image();
    const Dims& dims = dst.dims;
    if (dims.size() < 2) raise("the shape must have at least 2 dimensions");
    Dims statistics{dims[1]};
    groups_ = channels_ = {dims[0], dims[1], product(Dims(dims.begin() + 2, dims.end()))};
    if (kind == Kind::group) {
      if (group_count_ < 1 || dims[1] % group_count_ != 0)
        raise("g is {}, which does not divide ic {}", group_count_, dims[1]);
      statistics = {dims[0], group_count_};
      groups_ = {1, product(statistics), dims[1] / group_count_ * channels_.inner};
    } else if (kind == Kind::layer) {
      statistics.assign(dims.begin(), dims.end() - 1);
      channels_ = {product(statistics), dims.back(), 1};
      groups_ = {1, product(statistics), dims.back()};
    }
    in_place = parse_bool(problem["inplace"]);
    list_tensors(statistics);
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    using namespace anydnn;
    const auto desc = [&](size_t i) { return make_desc(dst.dims, type(i), field_of(problem_, "tag", i, 2)); };
    const prop_kind prop = direction_.prop;
    if (kind_ == Kind::group && direction_.is_forward())
      return group_normalization_forward::primitive_desc(engine, prop, desc(0), desc(1), group_count_, epsilon_, flags_,
                                                         attr);
    if (kind_ == Kind::group)
      return group_normalization_backward::primitive_desc(engine, prop, desc(0), desc(1), desc(0), group_count_,
                                                          epsilon_, flags_, {}, attr);
    if (kind_ == Kind::batch && direction_.is_forward())
      return batch_normalization_forward::primitive_desc(engine, prop, desc(0), desc(1), epsilon_, flags_, attr);
    if (kind_ == Kind::batch)
      return batch_normalization_backward::primitive_desc(engine, prop, desc(0), desc(1), desc(0), epsilon_, flags_, {},
                                                          attr);
    const std::string& tag = problem_["stat_tag"];
    const memory::desc statistics =
        tag == "undef" ? memory::desc() : make_desc(Dims(dst.dims.begin(), dst.dims.end() - 1), DataType::f32, tag);
    if (direction_.is_forward())
      return layer_normalization_forward::primitive_desc(engine, prop, desc(0), desc(1), statistics, scale_type(),
                                                         epsilon_, flags_, attr);
    return layer_normalization_backward::primitive_desc(engine, prop, desc(0), desc(1), desc(0), statistics,
                                                        scale_type(), scale_type(), epsilon_, flags_, {}, attr);
  }

  Peer make_peer(const PeerRequest& request) const override { return make_onednn_twin(*this, request); }

  int library_arg(int arg) const override {
    return arg == ANYDNN_ARG_DST && !direction_.is_forward() ? ANYDNN_ARG_DIFF_SRC : arg;
  }

  void complete_inputs(Tensors& tensors) const override {
    if (has(Flags::use_global_stats)) return;
    // Every fourth group lies far from 0, where the mean of the squares less the squared mean has no digits left.
    const HostTensor& src = tensors.at(ANYDNN_ARG_SRC);
    const DataType stored = type(0);
    const double far = is_integer(stored) ? 0 : memory::data_type_size(stored) > 2 ? 1000 : 32;
    parallel_each(src.size(), [&](int64_t i) {
      if (groups_.part_of(i) % 4 == 3) src[i] = static_cast<float>(round_to(stored, src[i] + far));
    });
    if (direction_.is_forward()) return;
    const std::vector<Statistics> all = measure(src);
    for (int64_t g = 0; g < groups_.count; ++g) {
      if (!has(Flags::rms_norm)) tensors.at(ANYDNN_ARG_MEAN)[g] = static_cast<float>(all[g].mean.value);
      tensors.at(ANYDNN_ARG_VARIANCE)[g] = static_cast<float>(all[g].variance.value);
    }
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    const Pass pass(*this, tensors);
    if (!direction_.is_forward()) return gradient_of_src(pass);
    return [=, this, &tensors](int64_t i) {
      const Interval y = pass.before_relu(i);
      return binary(algorithm::binary_mul, has_relu() ? eltwise(algorithm::eltwise_relu, y, 0, 0) : y,
                    scale_of(tensors, ANYDNN_ARG_SRC, dst.dims, i));
    };
  }

  Results reference_of(int arg, const Tensors& tensors, const anydnn::primitive_desc& /*chosen*/) const override {
    const Pass pass(*this, tensors);
    switch (arg) {
      case ANYDNN_ARG_MEAN: return [=](int64_t g) { return pass.statistics[g].mean.interval(); };
      case ANYDNN_ARG_VARIANCE: return [=](int64_t g) { return pass.statistics[g].variance.interval(); };
      case ANYDNN_ARG_WORKSPACE: return [=](int64_t i) { return binary(algorithm::binary_gt, pass.before_relu(i), 0); };
      case ANYDNN_ARG_DIFF_SRC_1: return [=](int64_t i) { return pass.gradient(i); };
      default:
        return [sums = channels_.sums([&](int64_t i) {
          return arg == ANYDNN_ARG_DIFF_SHIFT ? Estimate{pass.gradient(i)} : pass.times_unit(pass.gradient(i), i);
        })](int64_t c) { return sums[c].total().interval(); };
    }
  }

 private:
  struct Statistics {
    Estimate mean, variance;
  };

  // The terms of the formulas, element by element.
  struct Pass {
    Pass(const Normalization& workload, const Tensors& all) : n(workload), tensors(all) {
      if (!tensors.contains(ANYDNN_ARG_VARIANCE)) statistics = n.measure(tensors.at(ANYDNN_ARG_SRC));
      for (int64_t g = std::ssize(statistics); g < n.groups_.count; ++g) {
        statistics.push_back({{value(ANYDNN_ARG_MEAN, g, 0)}, {value(ANYDNN_ARG_VARIANCE, g, 0)}});
      }
    }
    double value(int arg, int64_t i, double if_absent) const {
      const auto found = tensors.find(arg);
      return found == tensors.end() ? if_absent : found->second[i];
    }
    double scale(int64_t i) const { return value(ANYDNN_ARG_SCALE, n.channels_.part_of(i), 1); }
    double gradient(int64_t i) const { return value(ANYDNN_ARG_WORKSPACE, i, 1) * value(ANYDNN_ARG_DIFF_DST, i, 0); }
    double spread(int64_t i) const { return statistics[n.groups_.part_of(i)].variance.value + n.epsilon_; }
    // factor * (x - mean) / sqrt(variance + epsilon)
    Estimate times_unit(double factor, int64_t i) const {
      const auto& [mean, variance] = statistics[n.groups_.part_of(i)];
      const double x = value(ANYDNN_ARG_SRC, i, 0);
      const double gain = factor / std::sqrt(spread(i));
      const double y = gain * (x - mean.value);
      return {y, std::fabs(gain) * (mean.error + kRounding * (std::fabs(x) + std::fabs(mean.value))) +
                     std::fabs(y) * (variance.error / spread(i) + kRootError)};
    }
    Interval before_relu(int64_t i) const {
      const Estimate y = times_unit(scale(i), i);
      const double shift = value(ANYDNN_ARG_SHIFT, n.channels_.part_of(i), 0);
      const double addend = value(ANYDNN_ARG_SRC_1, i, 0);
      return Interval(y.value + shift + addend).widened(y.error + kRounding * (std::fabs(shift) + std::fabs(addend)));
    }

    const Normalization& n;
    const Tensors& tensors;
    std::vector<Statistics> statistics;
  };

  bool has(Flags flag) const { return (flags_ & flag) != Flags::none; }
  bool has_relu() const { return has(Flags::fuse_norm_relu | Flags::fuse_norm_add_relu); }
  // Of src and its gradient, or of dst and its gradient.
  DataType type(size_t i) const { return parse_type(field_of(problem_, "dt", i, 2)); }
  DataType scale_type() const { return kind_ == Kind::layer ? parse_type(problem_["ss_dt"]) : DataType::f32; }

  Dims parse_image() {
    ImageDescriptor descriptor(problem_);
    if (const auto epsilon = descriptor.take("eps")) epsilon_ = parse_real(*epsilon);
    if (kind_ == Kind::group) group_count_ = parse_integer(descriptor.take("g").value_or("1"));
    return descriptor.dims();
  }

  void list_tensors(const Dims& statistics) {
    const bool is_forward = direction_.is_forward();
    const bool is_training = direction_.prop != anydnn::prop_kind::forward_inference;
    const auto add_if = [](bool condition, std::vector<Input>& list, const Input& tensor) {
      if (condition) list.push_back(tensor);
    };
    const auto by_channel = [&](int arg) { return Input{arg, {channels_.count}, scale_type(), 3}; };
    dst.type = type(is_forward ? 1 : 0);
    inputs = {{ANYDNN_ARG_SRC, dst.dims, type(0)}};
    add_if(!is_forward, inputs, {ANYDNN_ARG_DIFF_DST, dst.dims, type(1)});
    if (!is_forward) places = {{ANYDNN_ARG_DST, ANYDNN_ARG_DIFF_DST}};
    if (is_training || has(Flags::use_global_stats)) {
      std::vector<Input>& list = is_forward && !has(Flags::use_global_stats) ? more_outputs : inputs;
      add_if(!has(Flags::rms_norm), list, {ANYDNN_ARG_MEAN, statistics, DataType::f32, 2});
      list.push_back({.arg = ANYDNN_ARG_VARIANCE, .dims = statistics, .choices = {0, 0.25F, 1, 3, 10}});
    }
    add_if(has(Flags::use_scale), inputs, by_channel(ANYDNN_ARG_SCALE));
    add_if(has(Flags::use_shift) && is_forward, inputs, by_channel(ANYDNN_ARG_SHIFT));
    if (direction_.prop == anydnn::prop_kind::backward) {
      add_if(has(Flags::use_scale), more_outputs, by_channel(ANYDNN_ARG_DIFF_SCALE));
      add_if(has(Flags::use_shift), more_outputs, by_channel(ANYDNN_ARG_DIFF_SHIFT));
    }
    add_if(has(Flags::fuse_norm_add_relu), is_forward ? inputs : more_outputs,
           {is_forward ? ANYDNN_ARG_SRC_1 : ANYDNN_ARG_DIFF_SRC_1, dst.dims, dst.type});
    add_if(has_relu() && is_training, is_forward ? more_outputs : inputs,
           {.arg = ANYDNN_ARG_WORKSPACE, .dims = dst.dims, .type = DataType::u8, .choices = {0, 1, 1}});
  }

  std::vector<Statistics> measure(const HostTensor& src) const {
    std::vector<Statistics> all(groups_.count);
    const std::vector<Sum> sums = groups_.sums([&](int64_t i) { return Estimate{src[i]}; });
    for (int64_t g = 0; g < groups_.count && !has(Flags::rms_norm); ++g) all[g].mean = sums[g].mean();
    const std::vector<Sum> squares =
        groups_.sums([&](int64_t i) { return Estimate{std::pow(src[i] - all[groups_.part_of(i)].mean.value, 2)}; });
    for (int64_t g = 0; g < groups_.count; ++g) {
      auto& [mean, variance] = all[g];
      variance = squares[g].mean();
      // A method of one pass takes its differences from means that are rounded.
      variance.error += mean.error * mean.error + 2 * kRounding * std::fabs(mean.value) * std::sqrt(variance.value);
    }
    return all;
  }

  Results gradient_of_src(const Pass& pass) const {
    const auto scaled = [](const Pass& p, int64_t i) { return p.gradient(i) * p.scale(i); };
    const std::vector<Sum> levels = groups_.sums([&](int64_t i) { return Estimate{scaled(pass, i)}; });
    const std::vector<Sum> tilts = groups_.sums([&](int64_t i) { return pass.times_unit(scaled(pass, i), i); });
    return [=, this](int64_t i) {
      Estimate level;
      Estimate tilt;
      if (!has(Flags::use_global_stats)) {
        if (!has(Flags::rms_norm)) level = levels[groups_.part_of(i)].mean();
        const Estimate slope = tilts[groups_.part_of(i)].mean();
        tilt = pass.times_unit(slope.value, i);
        tilt.error += std::fabs(pass.times_unit(slope.error, i).value);
      }
      const double own = scaled(pass, i);
      const double error =
          level.error + tilt.error + kRootError * (std::fabs(own) + std::fabs(level.value) + std::fabs(tilt.value));
      const double gain = 1 / std::sqrt(pass.spread(i));
      return Interval(gain * (own - level.value - tilt.value)).widened(gain * error);
    };
  }

  Case problem_;
  Kind kind_;
  int64_t group_count_ = 1;
  Direction direction_;
  Flags flags_;
  float epsilon_ = 1.F / 16;
  Partition channels_{};  // by scale and shift
  Partition groups_{};    // by statistics
};

std::vector<Option> shared_options() {
  return {direction_option("FWD_D"),
          types_option("dt"),
          tags_option("tag", "abx"),
          {"flags", "", parse_flags},
          flag_option("inplace")};
}

std::vector<Option> image_options() {
  std::vector<Option> options = shared_options();
  options.push_back(integer_option("mb", "0"));
  return options;
}

}  // namespace

Driver bnorm_driver() { return {"bnorm", image_options(), make_workload<Normalization, Kind::batch>}; }
Driver gnorm_driver() { return {"gnorm", image_options(), make_workload<Normalization, Kind::group>}; }

Driver lnorm_driver() {
  std::vector<Option> options = shared_options();
  options.insert(options.end(), {tags_option("stat_tag", "any"), types_option("ss_dt")});
  return {"lnorm", options, make_workload<Normalization, Kind::layer>};
}

}  // namespace bench
