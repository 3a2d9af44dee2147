// Attention by blocks. A task takes a tile of queries with all heads of a group, and passes once over their keys with
// an online softmax. Each block of keys is converted and transposed once for the whole tile, unless
// that has so few rows that it reads them in place.
#include "cpu/runtime/cost.hpp"
#include "cpu/sdpa/blocks.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

class Sdpa {
 public:
  using Problem = SdpaProblem;
  struct Plan {
    int64_t tile_queries, tiles;
    Workers workers;
    Room queries = {}, sums = {}, state = {}, keys = {}, values = {}, scores = {}, product = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    p.settle_layouts();
    // A taller tile shares each block of keys among more rows, but leaves fewer tasks to balance.
    constexpr int64_t kMostRows = 8 * kScoreRows;
    constexpr int64_t kTasksPerCore = 4;
    const int64_t length = p.src.size(Attention::kToken);
    const int64_t all_rows = p.dst.elements() / p.value_size();
    const int64_t wanted = std::clamp(all_rows / (kTasksPerCore * device.compute_units), kScoreRows, kMostRows);
    const int64_t tile_queries = div_up(length, div_up(length, div_up(wanted, p.group())));
    const int64_t tiles = p.query_tiles(1, tile_queries);
    const int64_t rows = tile_queries * p.group();

    Plan plan{tile_queries, tiles, Workers(device, tiles * p.key_heads())};
    ScratchLedger ledger;
    plan.queries = Room(plan.workers, ledger, rows, p.head_size());
    plan.sums = Room(plan.workers, ledger, rows, p.value_size());
    plan.state = Room(plan.workers, ledger, 3, rows);
    plan.keys = Room(plan.workers, ledger, p.head_size(), kScoreKeys);
    plan.values = Room(plan.workers, ledger, kScoreKeys, p.value_size());
    plan.scores = Room(plan.workers, ledger, kScoreRows, kScoreKeys);
    plan.product = Room(plan.workers, ledger, kScoreRows, p.value_size());

    constexpr double kLoadingCycles = 0.4;       // Each channel of a key or a value takes this long to load.
    constexpr double kSoftmaxMultiplyAdds = 30;  // The softmax of a score takes as long as this many multiply-adds.
    const auto channels = static_cast<double>(p.head_size() + p.value_size());
    const double key_cycles = kLoadingCycles * channels + static_cast<double>(rows) *
                                                              (channels + kSoftmaxMultiplyAdds) /
                                                              multiply_adds_per_cycle(device);
    return Offer<Plan>{.plan = plan,
                       .us = estimate_us(device, plan.workers, key_cycles * p.usual_keys()),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  Sdpa(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        kernels_(kernels_for(device)),
        epilogue_(p, {{Attention::kBatch, Attention::kHead, Attention::kToken}, {Attention::kChannel}}, kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    const sequences::Side side = p_.query_side(&args);
    plan_.workers.run([&](int64_t task, int worker) {
      // Under a causal mask the last tiles are the longest, so they start first.
      const sequences::Tile tile = tile_at(side, plan_.tiles - 1 - task % plan_.tiles, 1, plan_.tile_queries);
      const AttentionHead head(p_, kernels_, args, tile.sequence, task / plan_.tiles);
      const int64_t queries = std::min(plan_.tile_queries, head.queries().extent - tile.first_row);
      if (queries > 0) run_tile(head, args, worker, tile.first_row * p_.group(), queries * p_.group());
    });
  }

 private:
  void run_tile(const AttentionHead& head, const Args& args, int worker, int64_t first_row, int64_t rows) const {
    const Floats queries = plan_.queries.of(args, worker, rows, p_.head_size());
    const Floats sums = plan_.sums.of(args, worker, rows, p_.value_size());
    const Floats state = plan_.state.of(args, worker, 3, rows);
    const OnlineSoftmax softmax{.maxima = state.row(0), .sums = state.row(1), .corrections = state.row(2)};
    head.load_rows(p_.src, ANYDNN_ARG_QUERIES, first_row, queries);
    head.scale_queries(queries);
    const bool streams = head.can_stream(rows);
    fill(sums, 0);
    std::fill_n(softmax.maxima, rows, -HUGE_VALF);
    std::fill_n(softmax.sums, rows, 0.F);

    const sequences::Range seen = head.keys_seen(first_row, rows);
    for (int64_t first_key = seen.begin; first_key < seen.end; first_key += kScoreKeys) {
      const int64_t count = std::min(kScoreKeys, seen.end - first_key);
      const Floats keys = plan_.keys.of(args, worker, p_.head_size(), count);
      const Floats values = plan_.values.of(args, worker, count, p_.value_size());
      if (!streams) {
        head.load_keys(p_.keys, ANYDNN_ARG_KEYS, first_key, Tokens::as_columns, keys);
        head.load_keys(p_.values, ANYDNN_ARG_VALUES, first_key, Tokens::as_rows, values);
      }
      for (int64_t r = 0; r < rows; r += kScoreRows) {
        const int64_t height = std::min(kScoreRows, rows - r);
        const sequences::Range own = head.keys_seen(first_row + r, height);
        if (own.begin >= first_key + count || own.end <= first_key) continue;
        const Floats scores = plan_.scores.of(args, worker, height, std::min(count, own.end - first_key));
        const Floats product = plan_.product.of(args, worker, height, p_.value_size());
        streams ? head.stream_keys(queries, first_key, scores)
                : head.multiply(rows_of(queries, r, height), keys, scores);
        head.finish_scores(scores, first_row + r, first_key);
        kernels_.update_softmax(scores, {softmax.maxima + r, softmax.sums + r, softmax.corrections + r});
        streams ? head.stream_values(scores, first_key, product) : head.multiply(scores, values, product);
        kernels_.rescale(rows_of(sums, r, height), product, {.by_row = true, .gains = softmax.corrections + r});
      }
    }
    finish_tile(head, args, first_row, sums, softmax);
  }

  void finish_tile(const AttentionHead& head, const Args& args, int64_t first_row, const Floats& sums,
                   const OnlineSoftmax& softmax) const {
    float* log_sum_exp = p_.log_sum_exp ? args[ANYDNN_ARG_LOG_SUM_EXP].as<float>() : nullptr;
    for (int64_t r = 0; r < sums.rows; ++r) {
      if (log_sum_exp != nullptr)
        log_sum_exp[head.flat_index(first_row + r)] = softmax.maxima[r] + std::log(softmax.sums[r]);
      softmax.corrections[r] = 1 / softmax.sums[r];
      if (softmax.sums[r] != 0) continue;
      // The row has seen no key. Its sums are 0 times the values of other rows' keys, which need not be finite.
      softmax.corrections[r] = 0;
      fill(rows_of(sums, r, 1), 0);
    }
    kernels_.rescale(sums, {}, {.by_row = true, .gains = softmax.corrections});
    const int64_t group = p_.group();
    for (int64_t r = 0; r < group; ++r)
      epilogue_.finish(args, {sums.row(r), sums.stride * group, sums.rows / group, sums.columns},
                       head.flat_index(first_row + r), 0);
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation sdpa() { return describe<Sdpa>("sdpa"); }

}  // namespace anydnn::impl::cpu
