// The references for attention and its gradient.
#include "common/problems/sdpa.hpp"
#include "cpu/ref/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

using sequences::Span;

// A Row is one token of one head in a tensor.
struct Row {
  const Tensor& tensor;
  Buffer buffer;
  Index at;

  int64_t offset(int64_t channel) const { return offset_of(tensor, at) + channel * tensor.stride(Attention::kChannel); }
  double operator[](int64_t channel) const { return load(tensor.type, buffer.as(), offset(channel)); }
  int64_t size() const { return tensor.size(Attention::kChannel); }
  void assign(const std::vector<double>& values) const {
    for (int64_t c = 0; c < size(); ++c) store(tensor.type, buffer.as(), offset(c), values[c]);
  }
};

double dot(const Row& a, const Row& b) {
  double sum = 0;
  for (int64_t c = 0; c < a.size(); ++c) sum += a[c] * b[c];
  return sum;
}

void add_scaled(std::vector<double>& sums, double factor, const Row& row) {
  for (int64_t c = 0; c < row.size(); ++c) sums[c] += factor * row[c];
}

// A Score belongs to a query and a key that it sees.
struct Score {
  Index query, key;  // These are their places in the tensors.
  double value;
  double slope;  // This is the derivative of the value by the dot product.
};

class Sequence {
 public:
  Sequence(const Attention& p, const Args& args, int64_t number)
      : queries(span_of(p.query_side(&args), number)),
        keys(span_of(p.key_side(&args), number)),
        p_(p),
        args_(args),
        number_(number) {}

  std::optional<Score> score(int64_t head, int64_t query, int64_t key) const {
    const SdpaOptions& o = p_.options;
    const sequences::Range seen = keys_seen(p_.band(), queries, keys, query, query);
    if (key < seen.begin || key >= seen.end) return std::nullopt;
    Score s{
        {queries.batch, head, queries.first + query}, {keys.batch, head / p_.group(), keys.first + key}, 0, p_.scale()};
    if (o.page_table) {
      s.key[0] = static_cast<int64_t>(
          load_broadcast(o.page_table, args_[ANYDNN_ARG_PAGE_TABLE], {number_, key / p_.page_size()}));
      s.key[2] = key % p_.page_size();
      if (s.key[0] < 0 || s.key[0] >= p_.keys.size(0)) return std::nullopt;
    }
    s.value = p_.scale() * dot({p_.src, args_[ANYDNN_ARG_QUERIES], s.query}, {p_.keys, args_[ANYDNN_ARG_KEYS], s.key});
    if (o.soft_cap != 0) {
      const double bounded = std::tanh(s.value / o.soft_cap);
      s.value = o.soft_cap * bounded;
      s.slope *= 1 - bounded * bounded;
    }
    if (o.mask) {
      const double mask = load_broadcast(o.mask, args_[ANYDNN_ARG_ATTN_MASK], {number_, head, query, key});
      s.value = is_real(o.mask.type) ? s.value + mask : mask != 0 ? s.value : -HUGE_VAL;
    }
    return s.value == -HUGE_VAL ? std::nullopt : std::optional(s);
  }

  const Span queries, keys;

 private:
  const Attention& p_;
  const Args& args_;
  int64_t number_;
};

struct RefSdpa : Reference<RefSdpa, SdpaProblem> {
  using Reference::Reference;
  static double cost(const SdpaProblem& p) { return 40 * p.usual_keys(); }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(
        p_.dst, cost(p_) * static_cast<double>(p_.value_size()), [&](const Index& at) { run_row(args, at); },
        Attention::kChannel);
  }

 private:
  void run_row(const Args& args, Index at) const {
    const sequences::Side side = p_.query_side(&args);
    int64_t number = at[Attention::kBatch];
    if (side.offsets != nullptr) {
      for (number = -1; first_packed_row(side, number + 1) <= at[Attention::kToken];) ++number;
    }
    const Sequence sequence(p_, args, number);
    std::vector<Score> scores;
    double peak = -HUGE_VAL;
    for (int64_t key = 0; key < sequence.keys.length; ++key) {
      const auto score = sequence.score(at[Attention::kHead], at[Attention::kToken] - sequence.queries.first, key);
      if (score) peak = std::max(peak, scores.emplace_back(*score).value);
    }
    double total = 0;
    for (const Score& score : scores) total += std::exp(score.value - peak);
    std::vector<double> sums(p_.value_size());
    for (const Score& score : scores)
      add_scaled(sums, std::exp(score.value - peak) / total, {p_.values, args[ANYDNN_ARG_VALUES], score.key});
    if (p_.log_sum_exp)
      store(DataType::f32, args[ANYDNN_ARG_LOG_SUM_EXP].as(), offset_of(p_.log_sum_exp, at), peak + std::log(total));
    for (int64_t& c = at[Attention::kChannel]; c < p_.value_size(); ++c)
      store_result(p_, args, at, [&] { return sums[c]; });
  }
};

struct RefSdpaBackward : Reference<RefSdpaBackward, SdpaBackwardProblem> {
  using Reference::Reference;
  static double cost(const SdpaBackwardProblem& p) { return 160 * p.usual_keys(); }

  void run(const Args& args, Queue& /*queue*/) const {
    const double row_cost = cost(p_) * static_cast<double>(p_.head_size());
    if (p_.dst.elements() > 0)
      for_each_index(
          p_.dst, row_cost, [&](const Index& at) { run_query(args, at); }, Attention::kChannel);
    if (p_.keys.elements() > 0)
      for_each_index(
          p_.keys, row_cost, [&](const Index& at) { run_key(args, at); }, Attention::kChannel);
  }

 private:
  double probability(const Args& args, const Score& s) const {
    return std::exp(s.value - load_broadcast(p_.log_sum_exp, args[ANYDNN_ARG_LOG_SUM_EXP], s.query));
  }

  // Returns the gradient of the dot product of the query and the key.
  double gradient(const Args& args, const Score& s) const {
    const Row diff_result{p_.diff_result, args[ANYDNN_ARG_DIFF_DST], s.query};
    return s.slope * probability(args, s) *
           (dot(diff_result, {p_.values, args[ANYDNN_ARG_VALUES], s.key}) -
            dot(diff_result, {p_.result, args[kArgSaved], s.query}));
  }

  void run_query(const Args& args, const Index& at) const {
    const Sequence sequence(p_, args, at[Attention::kBatch]);
    std::vector<double> sums(p_.head_size());
    for (int64_t key = 0; key < sequence.keys.length; ++key) {
      if (const auto s = sequence.score(at[Attention::kHead], at[Attention::kToken], key))
        add_scaled(sums, gradient(args, *s), {p_.keys, args[ANYDNN_ARG_KEYS], s->key});
    }
    Row{p_.dst, args[ANYDNN_ARG_DST], at}.assign(sums);
  }

  void run_key(const Args& args, const Index& at) const {
    const Sequence sequence(p_, args, at[Attention::kBatch]);
    std::vector<double> diff_key(p_.head_size());
    std::vector<double> diff_value(p_.value_size());
    for (int64_t member = 0; member < p_.group(); ++member) {
      for (int64_t query = 0; query < sequence.queries.length; ++query) {
        const auto s = sequence.score(at[Attention::kHead] * p_.group() + member, query, at[Attention::kToken]);
        if (!s) continue;
        add_scaled(diff_key, gradient(args, *s), {p_.src, args[ANYDNN_ARG_QUERIES], s->query});
        add_scaled(diff_value, probability(args, *s), {p_.diff_result, args[ANYDNN_ARG_DIFF_DST], s->query});
      }
    }
    Row{p_.diff_keys, args[ANYDNN_ARG_DIFF_KEYS], at}.assign(diff_key);
    Row{p_.diff_values, args[ANYDNN_ARG_DIFF_VALUES], at}.assign(diff_value);
  }
};

}  // namespace

Implementation ref_sdpa() { return describe<RefSdpa>("ref_sdpa").as_reference(); }
Implementation ref_sdpa_backward() { return describe<RefSdpaBackward>("ref_sdpa").as_reference(); }

}  // namespace anydnn::impl::cpu
