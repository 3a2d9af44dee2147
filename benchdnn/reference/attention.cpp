#include "reference/attention.hpp"

#include <cmath>

#include "check/estimate.hpp"
#include "check/parallel.hpp"

namespace bench {
namespace {

// A few roundings in f32 give at most this relative error.
constexpr double kRounding = 0x1p-21;
// A score this far below its row's maximum weighs 2^-45 times as much.
constexpr double kNegligibleScore = 31.2;

Results results_of(const std::vector<Estimate>& sums) {
  std::vector<Interval> table;
  table.reserve(sums.size());
  for (const Estimate& sum : sums) table.push_back(sum.interval());
  return bench::results_of(std::move(table));
}

Estimate dot(const HostTensor& a, int64_t a_row, const HostTensor& b, int64_t b_row) {
  const int64_t size = a.dims()[3];
  Estimate sum;
  for (int64_t c = 0; c < size; ++c) {
    const double term = double{a[a_row * size + c]} * b[b_row * size + c];
    sum.value += term;
    sum.error += kRounding * std::fabs(term);
  }
  return sum;
}

void add_scaled(std::vector<Estimate>& sums, int64_t row, Estimate factor, const HostTensor& from, int64_t from_row) {
  constexpr double kUnderflow = 1e-30;
  const int64_t size = from.dims()[3];
  for (int64_t c = 0; c < size; ++c) {
    const double x = from[from_row * size + c];
    sums[row * size + c].value += factor.value * x;
    sums[row * size + c].error += (factor.error + 4 * kRounding * std::fabs(factor.value) + kUnderflow) * std::fabs(x);
  }
}

// Returns the most that rounding to `type` changes a factor, which is computed as a multiple of `unit`.
double rounding_of(double factor, DataType type, double unit) {
  if (type == DataType::f16) return std::max(0x1p-11 * std::fabs(factor), std::min(0x1p-25 * unit, std::fabs(factor)));
  return type == DataType::bf16 ? 0x1p-8 * std::fabs(factor) : 0;
}

struct Score {
  int64_t key;  // This is the key's row.
  Estimate sum;
  double slope;
};

class Scores {
 public:
  Scores(const AttentionDefinition& definition, const Tensors& tensors)
      : queries(tensors.at(ANYDNN_ARG_QUERIES)),
        keys(tensors.at(ANYDNN_ARG_KEYS)),
        values(tensors.at(ANYDNN_ARG_VALUES)),
        definition_(definition),
        mask_(tensors.contains(ANYDNN_ARG_ATTN_MASK) ? &tensors.at(ANYDNN_ARG_ATTN_MASK) : nullptr) {}

  // Calls visit(the query's row, the scores of the keys that it sees) for every query. One thread has all the queries
  // of a key head.
  template <class Visit>
  void for_each_query(Visit visit) const {
    const int64_t key_heads = keys.dims()[1];
    const int64_t group = queries.dims()[1] / key_heads;
    parallel_for(std::ssize(definition_.sequences) * key_heads, 1, [&](int64_t begin, int64_t end) {
      for (int64_t head = begin * group; head < end * group; ++head) {
        const int64_t batch = head / (key_heads * group);
        const Sequence& sequence = definition_.sequences[batch];
        const int64_t own = head % (key_heads * group);
        for (int64_t i = 0; i < std::ssize(sequence.queries); ++i) {
          const int64_t row = sequence.queries[i] + own * queries.dims()[2];
          visit(row, of_query(sequence, {batch, own, i, 0}, row, own / group));
        }
      }
    });
  }

  const HostTensor &queries, &keys, &values;

 private:
  std::vector<Score> of_query(const Sequence& sequence, Dims at, int64_t row, int64_t key_head) const {
    const AttentionDefinition& d = definition_;
    const int64_t diagonal =
        at[2] + (d.is_from_bottom_right ? std::ssize(sequence.keys) - std::ssize(sequence.queries) : 0);
    std::vector<Score> scores;
    for (int64_t& j = at[3]; j < std::ssize(sequence.keys); ++j) {
      if ((d.left >= 0 && j < diagonal - d.left) || (d.right >= 0 && j > diagonal + d.right)) continue;
      const double mask = mask_ != nullptr ? (*mask_)[number_of(mask_->dims(), at)] : 0;
      if (d.has_boolean_mask ? mask == 0 : mask == -HUGE_VAL) continue;
      const int64_t key = sequence.keys[j] + key_head * keys.dims()[2];
      const Estimate product = dot(queries, row, keys, key);
      Score score{key, {product.value * d.scale, product.error * std::fabs(d.scale)}, d.scale};
      if (d.soft_cap != 0) {
        score.slope /= std::pow(std::cosh(score.sum.value / d.soft_cap), 2);
        score.sum.value = d.soft_cap * std::tanh(score.sum.value / d.soft_cap);
      }
      if (!d.has_boolean_mask) score.sum.value += mask;
      score.sum.error += kRounding * (1 + 2 * std::fabs(score.sum.value));
      scores.push_back(score);
    }
    return scores;
  }

  const AttentionDefinition& definition_;
  const HostTensor* mask_;
};

}  // namespace

std::map<int, Results> attention_forward(const AttentionDefinition& definition, const Tensors& tensors) {
  const Scores all(definition, tensors);
  const int64_t rows = all.queries.size() / all.queries.dims()[3];
  std::vector<Estimate> dst(rows * all.values.dims()[3]);
  std::vector<Estimate> log_sum_exp(rows, {-HUGE_VAL, 0});
  all.for_each_query([&](int64_t row, const std::vector<Score>& scores) {
    double peak = -HUGE_VAL;
    for (const Score& score : scores) peak = std::max(peak, score.sum.value);
    Estimate total;
    for (const Score& score : scores) {
      const double power = std::exp(score.sum.value - peak);
      total.value += power;
      total.error += power * (std::expm1(score.sum.error) + 4 * kRounding);
    }
    if (scores.empty()) return;
    const Estimate& logarithm = log_sum_exp[row] = {peak + std::log(total.value),
                                                    total.error / total.value + kRounding * (4 + std::fabs(peak))};
    for (const Score& score : scores) {
      const double probability = std::exp(score.sum.value - logarithm.value);
      const double error = probability * std::expm1(score.sum.error + logarithm.error) +
                           rounding_of(probability, definition.factor_type, 1 / total.value);
      // A softmax that shifts by other than the maximum may lose what is negligible beside the largest probability.
      const bool may_vanish = definition.factor_type != DataType::f32 && score.sum.value < peak - kNegligibleScore;
      add_scaled(dst, row, {probability, may_vanish ? probability + error : error}, all.values, score.key);
    }
  });
  return {{ANYDNN_ARG_DST, results_of(dst)}, {ANYDNN_ARG_LOG_SUM_EXP, results_of(log_sum_exp)}};
}

std::map<int, Results> attention_backward(const AttentionDefinition& definition, const Tensors& tensors) {
  const Scores all(definition, tensors);
  const HostTensor& diff_dst = tensors.at(ANYDNN_ARG_DIFF_DST);
  std::vector<Estimate> diff_queries(all.queries.size());
  std::vector<Estimate> diff_keys(all.keys.size());
  std::vector<Estimate> diff_values(all.values.size());
  all.for_each_query([&](int64_t row, const std::vector<Score>& scores) {
    const double logarithm = tensors.at(ANYDNN_ARG_LOG_SUM_EXP)[row];
    const Estimate delta = dot(diff_dst, row, tensors.at(kForwardResult), row);
    for (const Score& score : scores) {
      const double probability = std::exp(score.sum.value - logarithm);
      const double spread = std::expm1(score.sum.error + kRounding * std::fabs(logarithm));
      const double error = probability * spread + rounding_of(probability, definition.factor_type, 1);
      add_scaled(diff_values, score.key, {probability, error}, diff_dst, row);

      // The slope of the soft cap cancels, so its error is relative to the scale alone.
      const Estimate through_value = dot(diff_dst, row, all.values, score.key);
      const double difference = through_value.value - delta.value;
      Estimate gradient{probability * difference * score.slope,
                        probability * std::fabs(definition.scale) *
                            (2 * spread * std::fabs(difference) + through_value.error + delta.error)};
      // It is rounded before it is scaled.
      gradient.error += rounding_of(gradient.value, definition.factor_type, std::fabs(definition.scale));
      add_scaled(diff_queries, row, gradient, all.keys, score.key);
      add_scaled(diff_keys, score.key, gradient, all.queries, row);
    }
  });
  return {{ANYDNN_ARG_DST, results_of(diff_queries)},
          {ANYDNN_ARG_DIFF_KEYS, results_of(diff_keys)},
          {ANYDNN_ARG_DIFF_VALUES, results_of(diff_values)}};
}

}  // namespace bench
