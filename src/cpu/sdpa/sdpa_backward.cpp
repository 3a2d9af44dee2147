// The gradient of attention. A task owns one key head of one sequence, so every sum has a fixed order. It recomputes
// the probabilities P block by block from the log-sum-exp, and with dS = P * (dO x V^T - rowsum(dO * O)) it adds dS x K
// to dQ, Q^T x dS to dK^T, and dO^T x P to dV^T.
#include "cpu/runtime/cost.hpp"
#include "cpu/sdpa/blocks.hpp"

namespace anydnn::impl::cpu {
namespace {

// Each block of keys is loaded once for this many rows.
constexpr int64_t kTileHeight = 8 * kScoreRows;

class SdpaBackward {
 public:
  using Problem = SdpaBackwardProblem;
  // The names that end in _t are of transposed matrices, which have a column for each token.
  struct Plan {
    Workers workers;
    Room queries = {}, queries_t = {}, diff_result = {}, diff_result_t = {}, diff_queries = {};
    Room keys = {}, keys_t = {}, values_t = {}, diff_keys_t = {}, diff_values_t = {};
    Room probabilities = {}, gradients = {}, slopes = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    Plan plan{Workers(device, p.sequence_count() * p.key_heads())};
    ScratchLedger ledger;
    const auto room = [&](int64_t rows, int64_t columns) { return Room(plan.workers, ledger, rows, columns); };
    const int64_t all_rows = p.src.size(Attention::kToken) * p.group();
    const int64_t height = std::min(kTileHeight, all_rows);
    plan.queries = room(height, p.head_size());
    plan.queries_t = room(p.head_size(), height);
    plan.diff_result = room(height, p.value_size());
    plan.diff_result_t = room(p.value_size(), height);
    plan.diff_queries = room(height, std::max(p.head_size(), p.value_size()));
    plan.keys = room(kScoreKeys, p.head_size());
    plan.keys_t = room(p.head_size(), kScoreKeys);
    plan.values_t = room(p.value_size(), kScoreKeys);
    // A block may start at any key, and its last vector may pass the last key.
    plan.diff_keys_t = room(p.head_size(), p.key_side().capacity + kMostLanes);
    plan.diff_values_t = room(p.value_size(), p.key_side().capacity + kMostLanes);
    for (Room* block : {&plan.probabilities, &plan.gradients, &plan.slopes}) *block = room(kScoreRows, kScoreKeys);

    const double multiply_adds =
        static_cast<double>(all_rows * (3 * p.head_size() + 2 * p.value_size())) * p.usual_keys();
    constexpr double kShareOfPeak = 0.7;
    return Offer<Plan>{
        .plan = plan,
        .us = estimate_us(device, plan.workers, multiply_adds / multiply_adds_per_cycle(device) / kShareOfPeak),
        .scratch = ledger,
        .variant = name_of(isa_of(device))};
  }

  SdpaBackward(const Problem& p, const Plan& plan, Device& device)
      : p_(p), plan_(plan), kernels_(kernels_for(device)) {}

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      const AttentionHead head(p_, kernels_, args, task / p_.key_heads(), task % p_.key_heads());
      const Floats diff_keys_t = plan_.diff_keys_t.of(args, worker, p_.head_size(), head.keys().extent);
      const Floats diff_values_t = plan_.diff_values_t.of(args, worker, p_.value_size(), head.keys().extent);
      fill(diff_keys_t, 0);
      fill(diff_values_t, 0);
      const int64_t rows = head.queries().extent * p_.group();
      for (int64_t row = 0; row < rows; row += kTileHeight)
        run_tile(head, args, worker, row, std::min(kTileHeight, rows - row), diff_keys_t, diff_values_t);
      if (head.keys().extent == 0) return;
      apply_scale(diff_keys_t);
      head.store_keys(diff_keys_t, p_.diff_keys, ANYDNN_ARG_DIFF_KEYS);
      head.store_keys(diff_values_t, p_.diff_values, ANYDNN_ARG_DIFF_VALUES);
    });
  }

 private:
  void apply_scale(const Floats& x) const {
    kernels_.apply({.alg = algorithm::eltwise_linear, .alpha = p_.scale()}, x, {}, {});
  }
  void transpose(const Floats& from, const Floats& to) const {
    kernels_.load({DataType::f32, from.data, 1, from.stride}, to);
  }

  // The statistics are what each row subtracts from its scores, and from the gradients of its probabilities.
  struct Statistics {
    float log_sum_exp[kTileHeight];
    float delta[kTileHeight];
  };

  void find_statistics(const AttentionHead& head, const Args& args, int64_t first_row, const Floats& result,
                       const Floats& diff_result, Statistics& s) const {
    double sums[2][kTileHeight] = {};
    head.load_rows(p_.result, kArgSaved, first_row, result);
    kernels_.add_moments(result, diff_result, {.by_row = true, .sums = sums[0], .products = sums[1]});
    for (int64_t r = 0; r < result.rows; ++r) {
      const bool is_present = first_row + r < head.queries().length * p_.group();
      const float saved = is_present ? args[ANYDNN_ARG_LOG_SUM_EXP].as<float>()[head.flat_index(first_row + r)] : 0;
      s.log_sum_exp[r] = saved == -HUGE_VALF ? 0 : saved;  // All scores of such a row are -infinity, and must give 0.
      s.delta[r] = static_cast<float>(sums[1][r]);
    }
  }

  void run_tile(const AttentionHead& head, const Args& args, int worker, int64_t first_row, int64_t rows,
                const Floats& diff_keys_t, const Floats& diff_values_t) const {
    const auto matrix = [&](const Room& room, int64_t height, int64_t width) {
      return room.of(args, worker, height, width);
    };
    const Floats queries = matrix(plan_.queries, rows, p_.head_size());
    const Floats queries_t = matrix(plan_.queries_t, p_.head_size(), rows);
    const Floats diff_result = matrix(plan_.diff_result, rows, p_.value_size());
    const Floats diff_result_t = matrix(plan_.diff_result_t, p_.value_size(), rows);
    const Floats diff_queries = matrix(plan_.diff_queries, rows, p_.head_size());
    head.load_rows(p_.src, ANYDNN_ARG_QUERIES, first_row, queries);
    head.load_rows(p_.diff_result, ANYDNN_ARG_DIFF_DST, first_row, diff_result);
    transpose(queries, queries_t);
    transpose(diff_result, diff_result_t);
    head.scale_queries(queries);
    Statistics statistics;
    find_statistics(head, args, first_row, matrix(plan_.diff_queries, rows, p_.value_size()), diff_result, statistics);
    fill(diff_queries, 0);

    const sequences::Range seen = head.keys_seen(first_row, rows);
    for (int64_t first_key = seen.begin; first_key < seen.end; first_key += kScoreKeys) {
      const int64_t count = std::min(kScoreKeys, seen.end - first_key);
      const Floats keys = matrix(plan_.keys, count, p_.head_size());
      const Floats keys_t = matrix(plan_.keys_t, p_.head_size(), count);
      const Floats values_t = matrix(plan_.values_t, p_.value_size(), count);
      head.load_keys(p_.keys, ANYDNN_ARG_KEYS, first_key, Tokens::as_rows, keys);
      transpose(keys, keys_t);
      head.load_keys(p_.values, ANYDNN_ARG_VALUES, first_key, Tokens::as_columns, values_t);
      for (int64_t r = 0; r < rows; r += kScoreRows) {
        const int64_t height = std::min(kScoreRows, rows - r);
        const sequences::Range own = head.keys_seen(first_row + r, height);
        if (own.begin >= first_key + count || own.end <= first_key) continue;
        const int64_t width = std::min(count, own.end - first_key);
        const Floats probabilities = matrix(plan_.probabilities, height, width);
        const Floats gradients = matrix(plan_.gradients, height, width);
        const Floats slopes = matrix(plan_.slopes, height, width);
        head.multiply(rows_of(queries, r, height), keys_t, probabilities);
        head.finish_scores(probabilities, first_row + r, first_key, &slopes);
        head.multiply(rows_of(diff_result, r, height), values_t, gradients);
        flow_back(probabilities, gradients, slopes, statistics.log_sum_exp + r, statistics.delta + r);
        head.multiply(gradients, keys, rows_of(diff_queries, r, height), true);
        head.multiply(columns_of(queries_t, r, height), gradients, columns_of(diff_keys_t, first_key, width), true);
        head.multiply(columns_of(diff_result_t, r, height), probabilities, columns_of(diff_values_t, first_key, width),
                      true);
      }
    }
    apply_scale(diff_queries);
    head.store_rows(diff_queries, p_.dst, ANYDNN_ARG_DST, first_row);
  }

  // Turns the scores into P, and dO x V^T into dS.
  void flow_back(const Floats& scores, const Floats& gradients, const Floats& slopes, const float* log_sum_exp,
                 const float* delta) const {
    kernels_.rescale(scores, {}, {.by_row = true, .centers = log_sum_exp});
    kernels_.apply({.alg = algorithm::eltwise_exp}, scores, {}, {});
    kernels_.rescale(gradients, {}, {.by_row = true, .centers = delta});
    kernels_.combine(algorithm::binary_mul, gradients, scores);
    if (p_.options.soft_cap != 0) kernels_.combine(algorithm::binary_mul, gradients, slopes);
    // Whole vectors are added to the gradients of the keys, so the lanes past the block must be zeros.
    for (const Floats& x : {scores, gradients}) {
      for (int64_t r = 0; r < x.rows; ++r)
        std::fill(x.row(r) + x.columns, x.row(r) + round_up(x.columns, kMostLanes), 0.F);
    }
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
};

}  // namespace

Implementation sdpa_backward() { return describe<SdpaBackward>("sdpa"); }

}  // namespace anydnn::impl::cpu
