// Convolution and the inner product as a product of patches and panels, for any window, layout and type but f64.
//
// A task is a block of pixels by some panels. It goes through the depth chunk by chunk: a chunk of a panel stays in the
// first-level cache while the pixels pass, and the sums wait in the second.
#include "cpu/cost.hpp"
#include "cpu/finisher.hpp"
#include "cpu/panels.hpp"
#include "cpu/patches.hpp"
#include "cpu/zero_points.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr double kLargestSum = INT32_MAX;
constexpr int64_t kChunkWords = 384;
constexpr int64_t kMostRows = 256;
constexpr int64_t kMostSums = 48 << 10;

struct Blocking {
  int64_t rows;
  int64_t columns;
  int64_t row_blocks;
  int64_t column_blocks;
  Workers workers;
  double us;
};

// Small blocks share out evenly, but each fetches its patches and panels anew.
Blocking choose_blocking(const ConvProblem& p, const Depth& depth, const DeviceInfo& device) {
  const Isa isa = isa_of(device);
  const int64_t width = Panels::width(p, isa);
  const int64_t panels = div_up(p.group_oc(), width);
  const auto words = static_cast<double>(depth.words());
  const double per_sum = (words * (p.is_integer() ? 1.4 : 1) + 8. * depth.chunks()) / multiply_adds_per_cycle(device);
  const double per_word = Patches::reads_in_place(p) ? 1. / lanes_of(isa)
                          : p.src.stride(1) == 1     ? 3. / lanes_of(isa)
                                                     : 1;
  const double per_row = words * per_word + 8. * depth.strips * depth.pieces;
  const double per_column = words * Panels::cost(p, isa);

  Blocking best{0, 0, 0, 0, {}, HUGE_VAL};
  for (int64_t most_rows = kMostRows; most_rows >= kTileRows; most_rows -= kTileRows) {
    const int64_t rows = div_up(p.pixels(), div_up(p.pixels(), most_rows));
    for (int64_t most_panels = std::min(panels, kMostSums / (rows * width)); most_panels > 0;
         most_panels -= div_up(most_panels, 8)) {
      const int64_t columns = width * div_up(panels, div_up(panels, most_panels));
      Blocking b{rows, columns, div_up(p.pixels(), rows), div_up(p.group_oc(), columns), {}, 0};
      b.workers = Workers(device, p.groups() * b.row_blocks * b.column_blocks);
      b.us = estimate_us(device, b.workers, per_sum * rows * columns + per_row * rows + per_column * columns);
      if (b.us < best.us) best = b;
    }
  }
  return best;
}

class ConvGemm {
 public:
  using Problem = ConvProblem;
  struct Plan {
    Depth depth;
    Blocking blocking;
    Patches::Plan patches;
    Workers::Share panel, sums;
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (auto declined = decline_f64(p)) return *declined;
    if (auto declined = ExactnessGuard::check(p, kLargestSum)) return *declined;
    if (std::ranges::any_of(p.src.blocks, [](const Block& block) { return block.axis >= 2; })) {
      return decline("src {} has blocks of pixels", p.src);
    }
    const Isa isa = isa_of(device);
    if (p.weights.any) p.weights = Panels::packed_layout(p, isa);
    p.settle_layouts();

    const Depth depth(p, kChunkWords);
    const Blocking blocking = choose_blocking(p, depth, device);
    const Workers& workers = blocking.workers;
    ScratchLedger ledger;
    const Plan plan{depth, blocking, Patches::Plan(p, depth, blocking.rows, workers, ledger),
                    workers.book(ledger, depth.chunk_words() * Panels::width(p, isa)),
                    workers.book(ledger, blocking.rows * blocking.columns)};
    return Offer<Plan>{plan, blocking.us, ledger, name_of(isa)};
  }

  ConvGemm(const Problem& p, const Plan& plan, Device& device)
      : p_(p),
        plan_(plan),
        lanes_(lanes_of(isa_of(device.info()))),
        multiply_(choose_kernel(p, isa_of(device.info()))),
        guard_(p, kLargestSum, device),
        patches_(p, plan.depth, plan.patches, kernels_for(device)),
        panels_(p, isa_of(device.info())),
        finisher_(p, pixels_by_channels(), kernels_for(device), fusing(p, lanes_)),
        keeps_words_(p.is_integer() && p.dst.type == DataType::s32 && p.epilogue.steps.empty()) {
    if (keeps_words_) finisher_.store_words();
  }

  void run(const Args& args, Queue& queue) const {
    if (guard_.took_over(args, queue)) return;
    const Ending ending = finisher_.ending(args);
    plan_.blocking.workers.run([&](int64_t task, int worker) { run_task(args, ending, task, worker); });
    finisher_.clear_padding(args);
  }

 private:
  using Kernel = void (*)(const Product&);
  static Kernel choose_kernel(const Problem& p, Isa isa) {
    const Kernels& kernels = kernels_for(isa);
    if (!p.is_integer()) return kernels.multiply_floats;
    return isa == Isa::avx512_vnni ? kernels.multiply_pairs_vnni : kernels.multiply_pairs;
  }

  static Finisher::Fusing fusing(const Problem& p, int64_t lanes) {
    if (p.group_oc() % lanes != 0) return Finisher::Fusing::nothing;
    return p.is_integer() ? Finisher::Fusing::from_scales : Finisher::Fusing::from_bias;
  }

  void run_task(const Args& args, const Ending& fused, int64_t task, int worker) const {
    const Blocking& b = plan_.blocking;
    const int64_t group = task / b.column_blocks / b.row_blocks;
    const int64_t row = task / b.column_blocks % b.row_blocks * b.rows;
    const int64_t rows = std::min(b.rows, p_.pixels() - row);
    const int64_t begin = task % b.column_blocks * b.columns;
    const int64_t end = std::min(begin + b.columns, p_.group_oc());
    const int64_t width = panels_.width();
    const int64_t chunks = plan_.depth.chunks();
    Patches::Block block(patches_, args, worker, group, row, rows);

    for (int64_t i = 0; i < chunks; ++i) {
      const Depth::Chunk chunk = plan_.depth.chunk(i);
      const bool is_last = i + 1 == chunks;
      Product product{.b_stride = width, .from_stride = width};
      block.point(chunk, i > 0 && !is_last, product);
      for (int64_t column = begin; column < end && product.rows > 0; column += width) {
        const int64_t columns = std::min(width, end - column);
        const int64_t channel = group * p_.group_oc() + column;
        float* sums = plan_.sums.of(args, worker) + (chunks > 1 ? (column - begin) * rows : 0);
        product.vectors = div_up(columns, lanes_);
        product.b = fetch_panel(args, worker, group, column, chunk);
        if (panels_.in_place()) {
          product.next_b = column + width < end ? find_panel(args, group, column + width, chunk)
                           : is_last            ? nullptr
                                                : find_panel(args, group, begin, plan_.depth.chunk(i + 1));
        }
        product.from = i > 0 ? sums : nullptr;
        product.to = sums;
        product.to_stride = width;
        if (is_last) {
          multiply_and_finish(args, product, fused, row, channel, columns);
        } else {
          multiply_(product);
        }
      }
    }
  }

  void multiply_and_finish(const Args& args, Product product, const Ending& fused, int64_t row, int64_t channel,
                           int64_t columns) const {
    const int64_t offset = finisher_.is_bypassed() ? finisher_.dst().offset(row, channel) : 0;
    const Ending ending = fused.shifted(offset, channel);
    if (!keeps_words_) product.ending = &ending;
    if (finisher_.is_bypassed()) {
      product.to = args[ANYDNN_ARG_DST].as<float>() + offset;
      product.to_stride = finisher_.dst().rows.stride();
      return multiply_(product);
    }
    multiply_(product);
    finisher_.finish(args, {product.to, product.to_stride, product.rows, columns}, row, channel);
  }

  int64_t first_value(const Depth::Chunk& chunk) const {
    return chunk.first_strip * plan_.depth.strip_values + chunk.first_value;
  }
  const float* find_panel(const Args& args, int64_t group, int64_t column, const Depth::Chunk& chunk) const {
    return panels_.find(args, group, column, first_value(chunk));
  }

  const float* fetch_panel(const Args& args, int worker, int64_t group, int64_t column,
                           const Depth::Chunk& chunk) const {
    if (panels_.in_place()) return find_panel(args, group, column, chunk);
    float* room = plan_.panel.of(args, worker);
    // Strips follow one another in the weights, unless each ends in half a word.
    const int64_t parts = chunk.values % plan_.depth.per_word == 0 ? 1 : chunk.strips;
    for (int64_t part = 0; part < parts; ++part) {
      panels_.copy(args, group, column, first_value(chunk) + part * chunk.values, chunk.strips / parts * chunk.values,
                   room + part * chunk.words * panels_.width());
    }
    return room;
  }

  const Problem& p_;
  const Plan plan_;
  const int64_t lanes_;
  const Kernel multiply_;
  const ExactnessGuard guard_;
  const Patches patches_;
  const Panels panels_;
  Finisher finisher_;
  const bool keeps_words_;
};

}  // namespace

Implementation conv_gemm() { return describe<ConvGemm>("gemm"); }

}  // namespace anydnn::impl::cpu
