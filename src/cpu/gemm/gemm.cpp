#include "cpu/gemm/gemm.hpp"

#include <bit>

#include "cpu/gemm/zero_points.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/long_sums.hpp"
#include "cpu/tile/sliding_window.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr int64_t kMostRows = 256;
constexpr int64_t kMostSums = 48 << 10;

// With few pixels the time goes into reading the weights, and short chunks allow long runs along their rows.
int64_t chunk_words(const ConvProblem& p, Isa isa) {
  if (Panels::reads_rows(p, isa)) return 64;
  if (!Panels::stages_blocks(p, isa) || p.pixels() > 48) return kMostChunkWords;
  return p.pixels() > kTileRows ? 32 : 8;
}

// Returns the share of the products whose input lies in the padding.
double share_in_padding(const Window& window) {
  double inside = 1;
  for (const WindowAxis& a : window.axes) {
    int64_t count = 0;
    for (int64_t tap = 0; tap < a.taps; ++tap) {
      const auto [first, end] = readers_of(a, -tap * a.step, a.in - 1 - tap * a.step, 0);
      count += std::max<int64_t>(end - first, 0);
    }
    inside *= static_cast<double>(count) / static_cast<double>(a.taps * a.out);
  }
  return 1 - inside;
}

// Short chunks load and store their sums more often, which only a small image repays by the padding that it skips.
KBlocking choose_k_blocking(const ConvProblem& p, Isa isa) {
  constexpr double kWordsPerChunk = 4;  // A chunk's fixed cost is that of this many words.
  KBlocking blocking(p, values_per_word(p, isa), chunk_words(p, isa));
  if (blocking.strips > 1 && blocking.strip_taps == 1 && !uses_amx(p, isa) &&
      share_in_padding(p.window) * static_cast<double>(blocking.piece_words) > kWordsPerChunk)
    blocking.go_tap_by_tap(p.window);
  return blocking;
}

// The TileEpilogue gets this many columns at a time, which fill a cache line even as bytes.
int64_t finished_together(int64_t width) { return round_up(64, width); }

// AMX loads a tile of A at one stride. Its kernel copies the other tiles for each panel, which only a few panels
// afford.
bool must_stage(const ConvProblem& p, Isa isa) {
  constexpr int64_t kMostPanels = 2;
  return uses_amx(p, isa) && !Patches::are_evenly_spaced(p) && p.group_oc() > kMostPanels * Panels::width(p, isa);
}

// Returns the time to multiply a word, as a multiple of that for a float.
double word_cost(const ConvProblem& p, Isa isa) {
  // This is assumed: AMX peaks at 8 times the vector units' rate, and waits for its loads half of the time.
  if (uses_amx(p, isa)) return 0.25;
  return p.is_integer() && isa < Isa::avx512_vnni ? 1 + 0.25 * values_per_word(p, isa) : 1;
}

// Small blocks share out evenly, but each fetches its patches and panels anew.
Gemm::Blocking choose_blocking(const ConvProblem& p, const KBlocking& k_blocking, const Gemm::Repeats& repeats,
                               const DeviceInfo& device) {
  const Isa isa = isa_of(device);
  const int64_t width = Panels::width(p, isa);
  const int64_t panels = div_up(p.group_oc(), width);
  const auto words = static_cast<double>(k_blocking.words());
  const double per_sum = (words * word_cost(p, isa) + 8. * k_blocking.chunks()) / multiply_adds_per_cycle(device);
  const double per_word = Patches::reads_in_place(p, k_blocking) && !must_stage(p, isa) ? 1. / lanes_of(isa)
                          : p.src.stride(1) == 1                                        ? 3. / lanes_of(isa)
                                                                                        : 1;
  const double per_row = words * per_word + 4. * k_blocking.strips * k_blocking.pieces;
  const double per_column = words * Panels::cost(p, isa);
  const int64_t most_sums = kMostSums / std::max<int64_t>(repeats.kept_sums, 1);
  const int64_t most_staged =
      Panels::stages_blocks(p, isa) ? div_up(kMostSums, k_blocking.chunk_words() * width) : panels;

  Gemm::Blocking best{0, 0, 0, 0, {}, HUGE_VAL};
  for (int64_t most_rows = kMostRows; most_rows >= kTileRows; most_rows -= kTileRows) {
    const int64_t rows = div_up(p.pixels(), div_up(p.pixels(), most_rows));
    const int64_t last_rows = (p.pixels() - 1) % rows + 1;
    // With AMX, the last block too should fill a tile register.
    if (uses_amx(p, isa) && last_rows < kAmxTile && best.rows > 0) continue;
    for (int64_t most_panels = std::min({panels, most_staged, most_sums / (rows * width)}); most_panels > 0;
         most_panels -= div_up(most_panels, 8)) {
      const int64_t columns = width * div_up(panels, div_up(panels, most_panels));
      Gemm::Blocking b{rows, columns, div_up(p.pixels(), rows), div_up(p.group_oc(), columns), {}, 0};
      b.workers = Workers(device, repeats.batches * p.groups() * b.row_blocks * b.column_blocks);
      b.us = estimate_us(device, b.workers,
                         (per_sum * rows * columns + per_row * rows + per_column * columns) * repeats.products);
      if (b.us < best.us) best = b;
    }
  }
  return best;
}

auto choose_kernel(const ConvProblem& p, Isa isa) {
  const Kernels& kernels = kernels_for(isa);
  if (uses_amx(p, isa) && request_amx())
    return p.is_integer() ? kernels.multiply_quads_amx : kernels.multiply_bfloats_amx;
  if (!p.is_integer()) return multiplies_bfloats(p, isa) ? kernels.multiply_bfloats : kernels.multiply_floats;
  if (values_per_word(p, isa) == 4) return kernels.multiply_quads;
  return isa >= Isa::avx512_vnni ? kernels.multiply_pairs_vnni : kernels.multiply_pairs;
}

}  // namespace

Gemm::Plan::Plan(const ConvProblem& p, const Repeats& repeats, const DeviceInfo& device, ScratchLedger& ledger,
                 const Blocking* shared)
    : k_blocking(choose_k_blocking(p, isa_of(device))),
      blocking(shared != nullptr ? *shared : choose_blocking(p, k_blocking, repeats, device)),
      patches(p, k_blocking, blocking.rows, must_stage(p, isa_of(device)), blocking.workers, ledger),
      has_wide_totals(ExactnessGuard::check(p, INT32_MAX).has_value()) {
  const Isa isa = isa_of(device);
  const int64_t width = Panels::width(p, isa);
  const bool sums_wait = k_blocking.chunks() > 1 || repeats.kept_sums > 0;
  pitch = spread(sums_wait ? blocking.columns : std::min(blocking.columns, finished_together(width)));
  panels = blocking.workers.book(ledger, Panels::room(p, isa, k_blocking, blocking.columns));
  totals = has_wide_totals
               ? blocking.workers.book<int64_t>(ledger, blocking.rows * pitch)
               : blocking.workers.book(ledger, p.is_integer() ? 0
                                                              : LongSums::room(k_blocking.words() * k_blocking.per_word,
                                                                               blocking.rows * pitch));
  if (shared != nullptr) return;
  sums = blocking.workers.book(ledger, std::max<int64_t>(repeats.kept_sums, 1) * blocking.rows * pitch);
}

Gemm::Gemm(const ConvProblem& p, const Plan& plan, const Device& device)
    : p_(p),
      plan_(plan),
      lanes_(lanes_of(isa_of(device.info()))),
      multiply_(choose_kernel(p, isa_of(device.info()))),
      kernels_(kernels_for(device)),
      patches_(p, plan.k_blocking, plan.patches, kernels_),
      panels_(p, isa_of(device.info())) {}

TileEpilogue Gemm::make_epilogue(const Problem& problem, const MatrixAxes& axes) const {
  using enum TileEpilogue::Fusing;
  TileEpilogue epilogue(problem, axes, kernels_,
                        p_.group_oc() % lanes_ != 0 || plan_.has_wide_totals ? nothing
                        : p_.is_integer()                                    ? from_scales
                                                                             : from_bias);
  if (p_.is_integer() && problem.dst.type == DataType::s32 && problem.epilogue.steps.empty()) epilogue.store_words();
  return epilogue;
}

Gemm::Task Gemm::task_at(int64_t index, int worker) const {
  const Blocking& b = plan_.blocking;
  const int64_t matrix = index / b.column_blocks / b.row_blocks;
  const int64_t row = index / b.column_blocks % b.row_blocks * b.rows;
  const int64_t column = index % b.column_blocks * b.columns;
  return {worker,
          matrix / p_.groups(),
          matrix % p_.groups(),
          row,
          std::min(b.rows, p_.pixels() - row),
          column,
          std::min(b.columns, p_.group_oc() - column)};
}

// Calls multiply(product, column of the task, is_first, is_last) with the operands of each chunk of each panel.
// With `has_same_weights`, the worker's last walk was over the same columns of the same weights.
template <class Multiply>
void Gemm::walk(const Args& args, const Task& task, float* sums, bool has_same_weights,
                const Multiply& multiply) const {
  const KBlocking& k_blocking = plan_.k_blocking;
  const int64_t width = panels_.width();
  const int64_t chunks = k_blocking.chunks();
  Patches::Block patches(patches_, args, task.worker, task.group, task.row, task.rows);
  Panels::Block panels(panels_, args, task.group, task.column, task.columns, plan_.panels.of(args, task.worker),
                       has_same_weights && chunks == 1 && task.columns <= width);
  Prefetch successor = task.column + task.columns == p_.group_oc() ? patches.successor() : Prefetch();
  LongSums long_sums(kernels_, {sums, plan_.pitch, task.rows, task.columns},
                     p_.is_integer() ? nullptr : plan_.totals.if_booked(args, task.worker));
  // Chunks that leave pixels out add to the sums of the others, so those start as zeros.
  const bool skips_padding = k_blocking.rotation > 0;
  for (int64_t r = 0; r < task.rows && skips_padding; ++r)
    std::fill_n(sums + r * plan_.pitch, round_up(task.columns, lanes_), 0.F);
  for (int64_t i = 0; i < chunks; ++i) {
    const KBlocking::Chunk chunk = k_blocking.chunk(i);
    const bool is_last = i + 1 == chunks;
    if (is_last) long_sums.finish();  // The last chunk's kernel also applies the epilogue.
    MicrokernelArgs product{.later = &successor};
    patches.point(chunk, skips_padding && !is_last, product);
    for (int64_t column = 0; column < task.columns && product.rows > 0; column += width) {
      product.vectors = div_up(std::min(width, task.columns - column), lanes_);
      panels.fetch(chunk, column, product);
      product.next = column + width < task.columns ? panels.source(chunk, column + width)
                     : is_last                     ? Prefetch()
                                                   : panels.source(k_blocking.chunk(i + 1), 0);
      multiply(product, column, i == 0 && !skips_padding, is_last);
    }
    if (!is_last) long_sums.count(chunk.strips * chunk.values);
  }
}

// Moves each chunk's sums from s32 into the totals.
void Gemm::finish_wide(const Args& args, const Task& task, const TileEpilogue& epilogue) const {
  const Floats sums = kept(args, task, 0);
  const Rows<int64_t> totals{plan_.totals.of<int64_t>(args, task.worker), sums.stride, sums.rows, sums.columns};
  std::fill(sums.data, sums.row(sums.rows), 0.F);
  std::fill(totals.data, totals.row(totals.rows), 0);
  walk(args, task, sums.data, false,
       [&](MicrokernelArgs& product, int64_t column, bool /*is_first*/, bool /*is_last*/) {
         product.from = product.to = sums.data + column;
         product.from_stride = product.to_stride = sums.stride;
         multiply_(product);
         const int64_t end = column + product.vectors * lanes_;
         for (int64_t r = 0; r < sums.rows; ++r) {
           for (int64_t c = column; c < end; ++c) totals.row(r)[c] += std::bit_cast<int32_t>(sums.row(r)[c]);
           std::fill(sums.row(r) + column, sums.row(r) + end, 0.F);
         }
       });
  std::transform(totals.data, totals.row(totals.rows), sums.data, [&](int64_t total) {
    if (!epilogue.stores_words()) return static_cast<float>(total);
    return std::bit_cast<float>(static_cast<int32_t>(std::clamp<int64_t>(total, INT32_MIN, INT32_MAX)));
  });
  epilogue.finish(args, sums, task.batch * p_.pixels() + task.row, task.group * p_.group_oc() + task.column);
}

void Gemm::finish(const Args& args, const Task& task, const TileEpilogue& epilogue) const {
  if (plan_.has_wide_totals) return finish_wide(args, task, epilogue);
  const FusedEpilogue fused = epilogue.fused(args);
  const int64_t row = task.batch * p_.pixels() + task.row;
  const int64_t channel = task.group * p_.group_oc() + task.column;
  float* const sums = plan_.sums.of(args, task.worker);
  float* const dst = args[ANYDNN_ARG_DST].as<float>();
  const MatrixView& view = epilogue.dst();
  const bool stores_narrow = kernels_.isa >= Isa::avx512 && p_.group_oc() % lanes_ == 0 &&
                             epilogue.leaves_only_storing() &&
                             (p_.is_integer() ? is_int8(view.type) : is_half(view.type));
  int64_t finished = 0;
  walk(args, task, sums, task.repeats_columns,
       [&](MicrokernelArgs& product, int64_t column, bool is_first, bool is_last) {
         product.to = sums + (is_first && is_last ? column - finished : column);
         product.from = is_first ? nullptr : product.to;
         product.from_stride = product.to_stride = plan_.pitch;
         if (!is_last) return multiply_(product);
         const int64_t offset = epilogue.is_bypassed() ? view.offset(row, channel + column) : 0;
         const FusedEpilogue own = fused.shifted(offset, channel + column);
         product.fused = epilogue.stores_words() ? nullptr : &own;
         if (stores_narrow) {
           std::byte* const first = args[ANYDNN_ARG_DST].as() + view.offset(row, channel + column) * size_of(view.type);
           product.narrow = {view.type, first, view.rows.stride(), 1};
           finished = column + panels_.width();
           return multiply_(product);
         }
         if (epilogue.is_bypassed()) {
           product.to = dst + offset;
           product.to_stride = view.rows.stride();
           finished = column + panels_.width();
           return multiply_(product);
         }
         multiply_(product);
         const int64_t end = std::min(column + panels_.width(), task.columns);
         if (end < task.columns && end - finished < finished_together(panels_.width())) return;
         epilogue.finish(args, {product.to - (column - finished), plan_.pitch, task.rows, end - finished}, row,
                         channel + finished);
         finished = end;
       });
}

Floats Gemm::kept(const Args& args, const Task& task, int64_t index) const {
  return {plan_.sums.of(args, task.worker) + index * plan_.blocking.rows * plan_.pitch, plan_.pitch, task.rows,
          task.columns};
}

void Gemm::sum(const Args& args, const Task& task, const Floats& block, bool adds) const {
  walk(args, task, block.data, false, [&](MicrokernelArgs& product, int64_t column, bool is_first, bool /*is_last*/) {
    product.to = block.data + column;
    product.from = is_first && !adds ? nullptr : product.to;
    product.from_stride = product.to_stride = block.stride;
    multiply_(product);
  });
}

}  // namespace anydnn::impl::cpu
