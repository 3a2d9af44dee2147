// --rnn
#include <algorithm>
#include <cmath>

#include "check/guarded_memory.hpp"
#include "peers/onednn.hpp"
#include "reference/rnn.hpp"
#include "run/workload.hpp"

namespace bench {
namespace {

using anydnn::algorithm;
using anydnn::memory;
using anydnn::prop_kind;

const Words kCells{"VANILLA_RNN", "VANILLA_LSTM", "VANILLA_GRU", "LBR_GRU", "VANILLA_AUGRU", "LBR_AUGRU"};
constexpr std::array kAlgorithms{algorithm::vanilla_rnn, algorithm::vanilla_lstm,  algorithm::vanilla_gru,
                                 algorithm::lbr_gru,     algorithm::vanilla_augru, algorithm::lbr_augru};
const Words kActivations{"RELU", "TANH", "LOGISTIC", "UNDEF"};
const Words kDirections{"left2right", "right2left", "concat", "sum"};
const Words kPasses{"FWD_I", "FWD_D", "BWD_DW"};

// Returns the sizes by their keys, with the defaults filled in.
std::map<std::string, int64_t> parse_sizes(const Case& problem) {
  const Words keys{"l", "t", "mb", "sic", "slc", "dhc", "dic"};
  std::string text = without_name(problem.descriptor);
  std::erase(text, '_');
  std::map<std::string, int64_t> sizes;
  for (size_t start = 0; start < text.size();) {
    const size_t digits = std::min(text.find_first_of("0123456789", start), text.size());
    const size_t end = std::min(text.find_first_not_of("0123456789", digits), text.size());
    const std::string& key = keys[parse_choice(text.substr(start, digits - start), keys)];
    if (!sizes.emplace(key, parse_integer(text.substr(digits, end - digits))).second) raise("'{}' is given twice", key);
    start = end;
  }
  if (!sizes.contains("sic")) raise("'sic' is missing");
  sizes.insert({{"l", 1}, {"t", 1}, {"mb", 2}, {"slc", sizes["sic"]}, {"dhc", sizes["sic"]}});
  sizes.emplace("dic", sizes["dhc"]);
  for (const char* key : {"l", "t", "mb"}) {
    if (parse_integer(problem[key]) > 0) sizes[key] = parse_integer(problem[key]);
  }
  return sizes;
}

class Rnn final : public Workload {
 public:
  explicit Rnn(const Case& problem)
      : problem_(problem),
        prop_(std::array{prop_kind::forward_inference, prop_kind::forward_training, prop_kind::backward}.at(
            parse_choice(problem["prop"], kPasses))) {
    if (problem["cfg"].find('8') != std::string::npos) raise<Unsupported>("the recurrent primitives have no int8");
    if (parse_bool(problem["skip-nonlinear"])) raise<Unsupported>("the cells cannot skip their activations");
    const size_t types = parse_choice(problem["cfg"], {"f32", "f16", "f16f32", "bf16", "bf16f32"});
    definition_ = {
        kAlgorithms.at(parse_choice(problem["alg"], kCells)),
        std::array{algorithm::eltwise_relu, algorithm::eltwise_tanh, algorithm::eltwise_logistic, algorithm::undef}.at(
            parse_choice(problem["activation"], kActivations)),
        parse_real(problem["alpha"]),
        static_cast<anydnn::rnn_direction>(1 + parse_choice(problem["direction"], kDirections)),
        types == 0  ? DataType::f32
        : types < 3 ? DataType::f16
                    : DataType::bf16};
    list_tensors(parse_sizes(problem), types % 2 == 1 ? definition_.type : DataType::f32);

    const bool accumulates = problem["flags"] != "O";
    for (const auto& [key, tensor] : tensors_) {
      const bool is_result = key >= ANYDNN_ARG_DST_LAYER && key <= ANYDNN_ARG_DST_ITER_C;
      const bool is_diff_src = key >= ANYDNN_ARG_DIFF_SRC_LAYER && key <= ANYDNN_ARG_DIFF_AUGRU_ATTENTION;
      const bool is_diff_weights = key >= ANYDNN_ARG_DIFF_WEIGHTS_LAYER;
      const bool is_written = is_backward() ? is_diff_src || is_diff_weights : is_result;
      Input own = tensor;
      own.arg = library_arg(key);
      if (!is_written || (is_diff_weights && accumulates)) inputs.push_back(own);
      if (is_written) (own.arg == ANYDNN_ARG_DST ? dst : more_outputs.emplace_back()) = own;
    }
    const auto steps = static_cast<float>(dst.dims[0]);
    if (parse_bool(problem["lengths"]))
      inputs.push_back({.arg = ANYDNN_ARG_LENGTHS,
                        .dims = {dst.dims[1]},
                        .type = DataType::s32,
                        .choices = {steps, steps - 1, std::floor(steps / 2), 1, steps + 3, 0, -1}});
    if (is_backward()) inputs.push_back({ANYDNN_ARG_WORKSPACE, {0}, DataType::u8});
    const int64_t weights =
        product(tensors_.at(ANYDNN_ARG_WEIGHTS_LAYER).dims) + product(tensors_.at(ANYDNN_ARG_WEIGHTS_ITER).dims);
    flops = (is_backward() ? 4. : 2.) * steps * static_cast<double>(dst.dims[1]) * static_cast<double>(weights);
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    anydnn::primitive_attr own = attr;
    own.set_rnn_lengths(parse_bool(problem_["lengths"]));
    if (is_backward()) forward_ = describe_pass(engine, prop_kind::forward_training, own);
    return describe_pass(engine, prop_, own);
  }

  // A backward pass exchanges these two, because benchdnn knows its main result as dst.
  int library_arg(int arg) const override {
    if (!is_backward()) return arg;
    return arg == ANYDNN_ARG_DST ? ANYDNN_ARG_DIFF_SRC : arg == ANYDNN_ARG_DIFF_SRC ? ANYDNN_ARG_DST : arg;
  }

  // Integers would saturate the gates, so the values are always real. A backward pass gets the library's own workspace.
  void complete_inputs(Tensors& tensors) const override {
    for (const Input& input : inputs) tensors[input.arg] = fill(input, Fill::uniform, parse_integer(problem_["seed"]));
    if (!is_backward()) return;
    std::map<int, GuardedMemory> memories;
    Arguments arguments;
    for (const Input& input : inputs) {
      const int key = library_arg(input.arg);
      if (!forward_.arg_desc(key)) continue;
      const GuardedMemory& guarded =
          memories.try_emplace(key, forward_.get_engine(), forward_.arg_desc(key), 0).first->second;
      guarded.reset(key == ANYDNN_ARG_WORKSPACE ? nullptr : &tensors.at(input.arg));
      arguments[key] = guarded.memory();
    }
    arguments[ANYDNN_ARG_SCRATCHPAD] = memory(forward_.scratchpad_desc(), forward_.get_engine());
    anydnn::stream stream(forward_.get_engine());
    anydnn::primitive(forward_).execute(stream, arguments);
    stream.wait();
    tensors[ANYDNN_ARG_WORKSPACE] = memories.at(ANYDNN_ARG_WORKSPACE).read().values;
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& chosen) const override {
    return reference_of(ANYDNN_ARG_DST, tensors, chosen);
  }

  // An error is a share of the tensor's largest value, since each step mixes all channels.
  Results reference_of(int arg, const Tensors& tensors, const anydnn::primitive_desc& chosen) const override {
    if (expected_.empty()) {
      Tensors by_key;
      for (const auto& [own, tensor] : tensors) by_key[library_arg(own)] = tensor;
      expected_ = run_rnn(definition_, by_key);
    }
    std::vector<double> values = expected_[library_arg(arg)];
    values.resize(product(tensors_.at(library_arg(arg)).dims));
    const bool is_strict = chosen.get_primitive_attr().get_fpmath_mode() == anydnn::fpmath_mode::strict;
    const double share = definition_.type == DataType::bf16                ? 0x1p-6
                         : definition_.type == DataType::f16 || !is_strict ? 0x1p-8
                                                                           : 0x1p-17;
    double largest = 0;
    for (const double value : values) largest = std::max(largest, std::fabs(value));
    const HostTensor before = tensors.contains(arg) ? tensors.at(arg) : HostTensor();
    return [=](int64_t i) {
      const double added = before.size() > 0 ? before[i] : 0;
      return Interval(values[i] + added).widened(share * (largest + 0x1p-8) + 0x1p-22 * std::fabs(added));
    };
  }

  Peer make_peer(const PeerRequest& request) const override {
    return make_onednn_rnn(describe(request.stream.get_engine(), request.attributes.attr()), request);
  }

 private:
  bool is_backward() const { return prop_ == prop_kind::backward; }

  void list_tensors(const std::map<std::string, int64_t>& sizes, DataType cell_type) {
    const bool is_lstm = definition_.cell == algorithm::vanilla_lstm;
    const bool is_gru = !is_lstm && definition_.cell != algorithm::vanilla_rnn;
    const bool is_projected = parse_bool(problem_["with-projection"]);
    const bool has_peephole = parse_bool(problem_["with-peephole"]);
    const auto [l, t, mb, sic, slc, dhc, dic] =
        std::array{sizes.at("l"),   sizes.at("t"),   sizes.at("mb"), sizes.at("sic"),
                   sizes.at("slc"), sizes.at("dhc"), sizes.at("dic")};
    if ((!is_lstm && (is_projected || has_peephole)) || (!is_projected && dic != dhc) || (l > 1 && slc != dic) ||
        (sic != dic && (t != 1 || is_gru)))
      raise<Unsupported>("no such cell has these sizes and options");
    if (definition_.cell == algorithm::vanilla_rnn && definition_.activation == algorithm::undef)
      raise<Unsupported>("a vanilla RNN needs an activation");

    const int64_t d = definition_.direction >= anydnn::rnn_direction::bidirectional_concat ? 2 : 1;
    const int64_t gates = is_lstm ? 4 : is_gru ? 3 : 1;
    const bool is_lbr = definition_.cell == algorithm::lbr_gru || definition_.cell == algorithm::lbr_augru;
    const auto add = [&](int key, const Dims& dims, DataType type, int64_t terms = 1) {
      tensors_[key] = {.arg = key, .dims = dims, .type = type, .scale = 1.5 / std::sqrt(std::max<double>(terms, 2))};
      if (is_backward()) tensors_[key + kGradientOffset] = {.arg = key + kGradientOffset, .dims = dims};
    };
    const DataType type = definition_.type;
    add(ANYDNN_ARG_SRC_LAYER, {t, mb, slc}, type);
    add(ANYDNN_ARG_WEIGHTS_LAYER, {l, d, slc, gates, dhc}, type, slc);
    add(ANYDNN_ARG_WEIGHTS_ITER, {l, d, sic, gates, dhc}, type, sic);
    add(ANYDNN_ARG_BIAS, {l, d, is_lbr ? 4 : gates, dhc}, DataType::f32);
    add(ANYDNN_ARG_DST_LAYER,
        {t, mb, definition_.direction == anydnn::rnn_direction::bidirectional_concat ? 2 * dic : dic}, type);
    if (has_peephole) add(ANYDNN_ARG_WEIGHTS_PEEPHOLE, {l, d, 3, dhc}, DataType::f32);
    if (is_projected) add(ANYDNN_ARG_WEIGHTS_PROJECTION, {l, d, dhc, dic}, type, dhc);
    if (definition_.cell == algorithm::vanilla_augru || definition_.cell == algorithm::lbr_augru) {
      add(ANYDNN_ARG_AUGRU_ATTENTION, {t, mb, 1}, type);
      tensors_[ANYDNN_ARG_AUGRU_ATTENTION].choices = {0, 0.125, 0.5, 0.75, 1};
    }
    if (!parse_bool(problem_["with-states"])) return;
    add(ANYDNN_ARG_SRC_ITER, {l, d, mb, sic}, type);
    add(ANYDNN_ARG_DST_ITER, {l, d, mb, dic}, type);
    for (const int key : {ANYDNN_ARG_SRC_ITER_C, ANYDNN_ARG_DST_ITER_C}) {
      if (is_lstm) add(key, {l, d, mb, dhc}, cell_type);
    }
  }

  // The tags are those of src_layer, the weights and dst_layer. Without trivial strides, the rows of the data have
  // gaps.
  memory::desc desc_of(int key, const Input& tensor) const {
    const int role = key % kGradientOffset;
    const bool is_weights = role == ANYDNN_ARG_WEIGHTS_LAYER || role == ANYDNN_ARG_WEIGHTS_ITER;
    const bool is_layer = role == ANYDNN_ARG_SRC_LAYER || role == ANYDNN_ARG_DST_LAYER;
    const std::string tag = is_weights || is_layer ? field_of(problem_, "tag",
                                                              is_weights                     ? 1
                                                              : role == ANYDNN_ARG_SRC_LAYER ? 0
                                                                                             : 2,
                                                              3)
                                                   : "any";
    if (role >= ANYDNN_ARG_WEIGHTS_LAYER || tag != "any" || parse_bool(problem_["trivial-strides"]))
      return make_desc(tensor.dims, tensor.type, tag);
    Dims wider = tensor.dims;
    ++wider.back();
    return {tensor.dims, tensor.type, make_desc(wider, tensor.type, "abx").get_strides()};
  }

  anydnn::primitive_desc describe_pass(const anydnn::engine& engine, prop_kind prop,
                                       const anydnn::primitive_attr& attr) const {
    std::map<int, memory::desc> descriptors;
    for (const auto& [key, tensor] : tensors_) {
      if (prop == prop_kind::backward || key < kGradientOffset) descriptors[key] = desc_of(key, tensor);
    }
    const auto flags = problem_["flags"] == "O" ? anydnn::rnn_flags::diff_weights_overwrite : anydnn::rnn_flags::undef;
    return anydnn::rnn_primitive_desc_base(engine, prop, definition_.cell, definition_.direction, descriptors, attr,
                                           false, definition_.activation, definition_.alpha, flags);
  }

  Case problem_;
  prop_kind prop_;
  RnnDefinition definition_{};
  std::map<int, Input> tensors_;  // These are by the library's keys.
  mutable anydnn::primitive_desc forward_;
  mutable std::map<int, std::vector<double>> expected_;
};

}  // namespace

Driver rnn_driver() {
  return {"rnn",
          {choice_option("prop", kPasses),
           choice_option("alg", kCells),
           choice_option("activation", kActivations),
           real_option("alpha", "0"),
           choice_option("direction", kDirections),
           {"cfg", "f32"},
           tags_option("tag", "any"),
           choice_option("flags", {"", "O"}),
           flag_option("with-peephole"),
           flag_option("with-projection"),
           flag_option("skip-nonlinear"),
           flag_option("lengths"),
           {"with-states", "true", parse_bool},
           {"trivial-strides", "true", parse_bool},
           {"scaling", ""},
           {"scaling-proj", ""},
           integer_option("l", "0"),
           integer_option("t", "0"),
           integer_option("mb", "0")},
          make_workload<Rnn>};
}

}  // namespace bench
