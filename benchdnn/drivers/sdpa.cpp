// --sdpa
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "peers/cudnn_sdpa.hpp"
#include "reference/attention.hpp"

namespace bench {
namespace {

using anydnn::memory;

const Words kMasks{"none", "buffer", "buffer_1d", "buffer_2d", "causal_top_left", "causal_bottom_right"};
const Words kScales{"library", "mul", "div"};
const Words kPackings{"none", "queries", "all"};
const Words kScores{"usual", "first_dominates", "first_masked", "large"};

std::pair<int64_t, int64_t> parse_window(const std::string& text) {
  const Words sides = split(text, ':');
  if (sides.size() != 2) raise("'{}' is not LEFT:RIGHT", text);
  return {parse_integer(sides[0]), parse_integer(sides[1])};
}

// Makes NaN of every token that no sequence has, since it must never be read.
void poison_unused(const HostTensor& tensor, const std::vector<Sequence>& sequences,
                   std::vector<int64_t> Sequence::*side) {
  const Dims& dims = tensor.dims();
  std::vector<bool> is_used(dims[0] * dims[1] * dims[2]);
  for (const Sequence& sequence : sequences) {
    for (const int64_t row : sequence.*side) {
      for (int64_t head = 0; head < dims[1]; ++head) is_used[row + head * dims[2]] = true;
    }
  }
  for (int64_t row = 0; row < std::ssize(is_used); ++row) {
    if (!is_used[row] && dims[3] > 0) std::fill_n(&tensor[row * dims[3]], dims[3], NAN);
  }
}

class Sdpa final : public Workload {
 public:
  explicit Sdpa(const Case& problem)
      : problem_(problem), direction_(parse_direction(problem["dir"])), random_(parse_integer(problem["seed"])) {
    const std::vector<Dims> shapes = parse_shapes(problem, "BxHxSqxD:BxHkxDxSk:BxHkxSkxDv");
    if (std::ranges::any_of(shapes, [](const Dims& dims) { return dims.size() != 4; }))
      raise("each shape needs 4 dimensions");
    Dims queries = shapes[0];
    Dims keys{shapes[1][0], shapes[1][1], shapes[1][3], shapes[1][2]};
    Dims values = shapes[2];
    most_keys_ = keys[2];
    read_masking({queries[0], queries[1], queries[2], keys[2]});
    const int64_t keys_seen =
        definition_.right == 0 && definition_.left < 0 && queries[2] == keys[2] ? keys[2] / 2 : keys[2];
    flops = (direction_.is_forward() ? 2. : 5.) *
            static_cast<double>(product({queries[0], queries[1], queries[2], keys_seen, queries[3] + values[3]}));
    definition_.scale =
        parse_choice(problem["scale"], kScales) == 0 ? 1 / std::sqrt(static_cast<double>(queries[3])) : 0.25;

    if (keys[0] != values[0] || keys[2] != values[2]) raise("the keys and the values differ in their batch or length");
    place_sequences(queries, keys);
    values[0] = keys[0];
    values[2] = keys[2];
    const auto type = [&](size_t i) { return parse_type(field_of(problem, "dt", i, 4)); };
    inputs.insert(inputs.begin(), {{.arg = ANYDNN_ARG_QUERIES, .dims = queries, .type = type(0), .range = 2},
                                   {.arg = ANYDNN_ARG_KEYS, .dims = keys, .type = type(1), .range = 2},
                                   {ANYDNN_ARG_VALUES, values, type(2)}});
    result_ = {kForwardResult, {queries[0], queries[1], queries[2], values[3]}, type(3)};
    const Input log_sum_exp{ANYDNN_ARG_LOG_SUM_EXP, {queries[0], queries[1], queries[2]}};
    if (direction_.is_forward()) {
      dst = {ANYDNN_ARG_DST, result_.dims, result_.type};
      if (direction_.prop == anydnn::prop_kind::forward_training) more_outputs = {log_sum_exp};
      return;
    }
    inputs.insert(inputs.end(), {result_, log_sum_exp, {ANYDNN_ARG_DIFF_DST, result_.dims, result_.type}});
    dst = {ANYDNN_ARG_DST, queries, type(0)};
    more_outputs = {{ANYDNN_ARG_DIFF_KEYS, keys, type(1)}, {ANYDNN_ARG_DIFF_VALUES, values, type(2)}};
  }

  anydnn::primitive_desc describe(const anydnn::engine& engine, const anydnn::primitive_attr& attr) const override {
    // As in oneDNN, --ktag is of the transposed keys.
    const Dims& k = inputs[1].dims;
    const memory::desc keys =
        make_desc({k[0], k[1], k[3], k[2]}, inputs[1].type, problem_["ktag"]).permute_axes({0, 1, 3, 2});
    const memory::desc queries = make_desc(inputs[0].dims, inputs[0].type, problem_["qtag"]);
    const memory::desc values = make_desc(inputs[2].dims, inputs[2].type, problem_["vtag"]);
    const memory::desc result = make_desc(result_.dims, result_.type, problem_["dtag"]);
    if (direction_.is_forward())
      return anydnn::sdpa_forward::primitive_desc(engine, direction_.prop, queries, keys, values, result, options(),
                                                  attr);
    const anydnn::sdpa_forward::primitive_desc forward(engine, anydnn::prop_kind::forward_training, queries, keys,
                                                       values, result, options());
    return anydnn::sdpa_backward::primitive_desc(engine, queries, keys, values, result, forward, attr);
  }

  int library_arg(int arg) const override {
    if (direction_.is_forward()) return arg;
    return arg == kForwardResult ? ANYDNN_ARG_DST : arg == ANYDNN_ARG_DST ? ANYDNN_ARG_DIFF_QUERIES : arg;
  }

  // The reference's forward pass takes minutes on long sequences. Gaussian scores have about this log-sum-exp.
  void complete_unchecked_inputs(Tensors& tensors) const override {
    complete_forward_inputs(tensors);
    if (direction_.is_forward()) return;
    const HostTensor& log_sum_exp = tensors.at(ANYDNN_ARG_LOG_SUM_EXP);
    for (int64_t i = 0; i < log_sum_exp.size(); ++i) log_sum_exp[i] = std::log1p(static_cast<float>(most_keys_)) + 0.5F;
  }

  void complete_inputs(Tensors& tensors) const override {
    complete_forward_inputs(tensors);
    if (direction_.is_forward() || !is_valid()) return;
    for (const auto& [arg, results] : attention_forward(definition_, tensors)) {
      const bool is_result = arg == ANYDNN_ARG_DST;
      const HostTensor& saved = tensors.at(is_result ? kForwardResult : arg);
      for (int64_t i = 0; i < saved.size(); ++i)
        saved[i] = static_cast<float>(
            round_to(is_result ? result_.type : DataType::f32, (results(i).low + results(i).high) / 2));
    }
    for (const int arg : {kForwardResult, ANYDNN_ARG_DIFF_DST})
      poison_unused(tensors.at(arg), definition_.sequences, &Sequence::queries);
  }

  Results reference(const Tensors& tensors, const anydnn::primitive_desc& chosen) const override {
    return reference_of(ANYDNN_ARG_DST, tensors, chosen);
  }

  Results reference_of(int arg, const Tensors& tensors, const anydnn::primitive_desc& chosen) const override {
    AttentionDefinition definition = definition_;
    if (rounds_probabilities(chosen)) definition.factor_type = inputs[0].type;
    std::map<int, Results>& results = results_[definition.factor_type];
    if (results.empty())
      results = (direction_.is_forward() ? attention_forward : attention_backward)(definition, tensors);
    return results.at(arg);
  }

  Peer make_peer(const PeerRequest& request) const override {
    if (request.stream.get_engine().get_backend() != std::string("cuda"))
      raise<Unsupported>("attention has a peer only on CUDA");
    return make_cudnn_sdpa(definition_, request);
  }

 private:
  void complete_forward_inputs(Tensors& tensors) const {
    for (const auto& [arg, entries] : tables_) std::copy(entries.begin(), entries.end(), &tensors.at(arg)[0]);
    if (!is_valid()) return;
    shape_scores(tensors);
    poison_unused(tensors.at(ANYDNN_ARG_QUERIES), definition_.sequences, &Sequence::queries);
    for (const int arg : {ANYDNN_ARG_KEYS, ANYDNN_ARG_VALUES})
      poison_unused(tensors.at(arg), definition_.sequences, &Sequence::keys);
  }

  void read_masking(Dims scores) {
    const std::string& mask = kMasks[parse_choice(problem_["mask"], kMasks)];
    std::tie(definition_.left, definition_.right) = parse_window(problem_["window"]);
    if (mask.starts_with("causal") && definition_.right < 0) definition_.right = 0;
    definition_.is_from_bottom_right = mask == "causal_bottom_right";
    definition_.soft_cap = parse_real(problem_["soft-cap"]);
    if (!mask.starts_with("buffer")) return;
    if (mask != "buffer") scores[0] = scores[1] = 1;
    if (mask == "buffer_1d") scores[2] = 1;
    const DataType type = parse_type(problem_["mdt"]);
    definition_.has_boolean_mask = is_integer(type);
    inputs.push_back(
        {.arg = ANYDNN_ARG_ATTN_MASK,
         .dims = scores,
         .type = type,
         .choices = is_integer(type) ? std::vector<float>{0, 1, 1, 2} : std::vector<float>{0, 0, 1, -2, -HUGE_VALF}});
  }

  void add_table(int arg, const Dims& dims, const std::vector<int64_t>& entries) {
    inputs.push_back({arg, dims, DataType::s32});
    tables_[arg] = entries;
  }

  // Draws one side's lengths, and packs its sequences behind an unused row if `offsets_arg` is not 0.
  void place_side(Dims& dims, std::vector<int64_t> Sequence::*side, int lengths_arg, int offsets_arg) {
    const int64_t batch = dims[0];
    const int64_t most = dims[2];
    const bool has_lengths = parse_bool(problem_["lengths"]);
    std::vector<int64_t> lengths;
    std::vector<int64_t> offsets{1};
    for (int64_t b = 0; b < batch; ++b) {
      const int64_t extent = offsets_arg != 0 ? most - draw(most + 1) / 2 : most;
      lengths.push_back(has_lengths ? extent - draw(extent + 1) * draw(2) : extent);
      std::vector<int64_t>& rows = definition_.sequences[b].*side;
      rows.resize(lengths.back());
      std::iota(rows.begin(), rows.end(), offsets_arg != 0 ? offsets.back() : b * dims[1] * most);
      offsets.push_back(offsets.back() + extent);
    }
    if (has_lengths) add_table(lengths_arg, {batch}, lengths);
    if (offsets_arg == 0) return;
    add_table(offsets_arg, {batch + 1}, offsets);
    dims = {1, dims[1], offsets.back() + 2, dims[3]};
  }

  // Moves the keys into shuffled pages. The entries of the table that no key needs name no page.
  void place_pages(Dims& keys, int64_t page_size) {
    const int64_t batch = keys[0];
    const int64_t each = keys[2] / page_size;
    std::vector<int64_t> table(batch * each);
    std::iota(table.begin(), table.end(), 1);
    for (int64_t i = std::ssize(table); i > 1; --i) std::swap(table[i - 1], table[draw(i)]);
    for (int64_t b = 0; b < batch; ++b) {
      std::vector<int64_t>& rows = definition_.sequences[b].keys;
      for (int64_t j = 0; j < std::ssize(rows); ++j)
        rows[j] = table[b * each + j / page_size] * keys[1] * page_size + j % page_size;
      for (int64_t entry = (std::ssize(rows) + page_size - 1) / page_size; entry < each; ++entry)
        table[b * each + entry] = 1 << 24;
    }
    add_table(ANYDNN_ARG_PAGE_TABLE, {batch, each}, table);
    keys = {batch * each + 1, keys[1], page_size, keys[3]};
  }

  void place_sequences(Dims& queries, Dims& keys) {
    if (queries[0] != keys[0]) raise("the queries and the keys differ in their batch");
    constexpr int64_t kMostTokens = 1 << 24;  // Tables pass through f32.
    if (product({queries[0] + 1, std::max(queries[2], keys[2]) + 1}) > kMostTokens)
      raise<Unsupported>("it has more than 2^24 tokens");
    const size_t packing = parse_choice(problem_["packed"], kPackings);
    definition_.sequences.resize(queries[0]);
    place_side(queries, &Sequence::queries, ANYDNN_ARG_QUERY_LENGTHS, packing > 0 ? ANYDNN_ARG_QUERY_OFFSETS : 0);
    place_side(keys, &Sequence::keys, ANYDNN_ARG_KEY_LENGTHS, packing > 1 ? ANYDNN_ARG_KEY_OFFSETS : 0);
    const int64_t page_size = parse_integer(problem_["page-size"]);
    if (page_size == 0) return;
    if (packing > 1 || keys[2] % page_size != 0) raise("--page-size must divide the keys, which must not be packed");
    place_pages(keys, page_size);
  }

  // Tells whether the tensors have all that the sequences refer to.
  bool is_valid() const { return inputs[0].dims[3] == inputs[1].dims[3] && inputs[1].dims[1] == inputs[2].dims[1]; }

  // Makes the inputs on which a softmax that trusts its first maximum, or has none, goes wrong.
  void shape_scores(const Tensors& tensors) const {
    const std::string& kind = kScores[parse_choice(problem_["scores"], kScores)];
    const HostTensor& queries = tensors.at(ANYDNN_ARG_QUERIES);
    const HostTensor& keys = tensors.at(ANYDNN_ARG_KEYS);
    const int64_t size = keys.dims()[3];
    if (kind == "first_masked") {
      if (!tensors.contains(ANYDNN_ARG_ATTN_MASK)) raise("--scores=first_masked needs a mask buffer");
      const HostTensor& mask = tensors.at(ANYDNN_ARG_ATTN_MASK);
      for (int64_t i = 0; i < mask.size(); ++i) {
        if (i % mask.dims()[3] < mask.dims()[3] * 3 / 4) mask[i] = definition_.has_boolean_mask ? 0 : -HUGE_VALF;
      }
    } else if (kind != "usual") {
      // The first channel adds a large score to the first key, or one of about 1e4 to every key.
      for (int64_t row = 0; row < queries.size() / size; ++row) queries[row * size] = kind == "large" ? 256 : 16;
      const auto wanted = static_cast<float>(round_to(inputs[1].type, (kind == "large" ? 40 : 4) / definition_.scale));
      for (int64_t row = 0; row < keys.size() / size; ++row)
        keys[row * size] = kind == "large" || row % keys.dims()[2] == 0 ? wanted : 0;
    }
  }

  anydnn::sdpa_options options() const {
    anydnn::sdpa_options result;
    if (parse_choice(problem_["scale"], kScales) != 0) result.set_scale(static_cast<float>(definition_.scale));
    result.set_soft_cap(static_cast<float>(definition_.soft_cap));
    result.set_window(definition_.is_from_bottom_right ? anydnn::diagonal::bottom_right : anydnn::diagonal::top_left,
                      definition_.left, definition_.right);
    const auto desc_of = [&](int arg) {
      const auto found = std::ranges::find(inputs, arg, &Input::arg);
      return found == inputs.end() ? memory::desc() : make_desc(found->dims, found->type, "abx");
    };
    return result.set_mask(desc_of(ANYDNN_ARG_ATTN_MASK))
        .set_page_table(desc_of(ANYDNN_ARG_PAGE_TABLE))
        .set_query_lengths(desc_of(ANYDNN_ARG_QUERY_LENGTHS))
        .set_key_lengths(desc_of(ANYDNN_ARG_KEY_LENGTHS))
        .set_query_offsets(desc_of(ANYDNN_ARG_QUERY_OFFSETS))
        .set_key_offsets(desc_of(ANYDNN_ARG_KEY_OFFSETS));
  }

  int64_t draw(int64_t count) { return static_cast<int64_t>(random_() % count); }

  Case problem_;
  Direction direction_;
  std::mt19937 random_;
  AttentionDefinition definition_;
  int64_t most_keys_ = 0;
  Input result_;
  std::map<int, std::vector<int64_t>> tables_;
  // One computation gives every output for a factor type.
  mutable std::map<DataType, std::map<int, Results>> results_;
};

}  // namespace

Driver sdpa_driver() {
  return {"sdpa",
          {direction_option("FWD_I"),
           types_option("dt"),
           tags_option("qtag", "abx"),
           tags_option("ktag", "abx"),
           tags_option("vtag", "abx"),
           tags_option("dtag", "abx"),
           choice_option("mask", kMasks),
           types_option("mdt"),
           choice_option("scale", kScales),
           {"window", "-1:-1", parse_window},
           real_option("soft-cap", "0"),
           flag_option("lengths"),
           choice_option("packed", kPackings),
           integer_option("page-size", "0"),
           choice_option("scores", kScores)},
          make_workload<Sdpa>};
}

}  // namespace bench
