// The forward pass of LRN across channels, which reads src and writes dst once and in the order of their memory.
#include "common/problems/image_filters.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {
namespace {

class LrnAcross {
 public:
  using Problem = LrnProblem;
  // With channels last, a task takes some tiles, each with all channels of `height` pixels. Otherwise its rows are
  // `height` channels of one image, and its columns `width` pixels.
  struct Plan {
    bool is_channels_last;
    MatrixAxes axes;
    int64_t reach;
    int64_t height = 0, width = 0;
    int64_t margin = 0;  // With channels last, this many zeros lie on each side of a loaded row.
    int64_t down = 0, across = 1;
    Workers workers = {};
    Workers::Share inputs = {}, results = {}, pointers = {};

    int64_t window() const { return 2 * reach + 1; }
    int64_t stride() const { return round_up(width, kMostLanes) + margin; }
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    if (p.is_backward()) return decline("the pass is backward; it takes only the forward pass");
    if (!p.is_across_channels()) return decline("the algorithm is {}; it takes only lrn_across_channels", p.alg);
    p.settle_layouts();
    const int64_t channels = p.src.size(1);
    const bool is_channels_last = MatrixView(p.src, pixels_by_channels()).columns.stride() == 1;
    Plan plan{is_channels_last, is_channels_last ? pixels_by_channels() : MatrixAxes{{0, 1}, {2, 3, 4}},
              std::min(p.reach(1), channels - 1)};
    const MatrixView src(p.src, plan.axes);
    if (is_channels_last) {
      plan.width = channels;
      plan.margin = round_up(plan.reach, kMostLanes);
      plan.height = std::min(div_up(kTileFloats, plan.stride()), src.rows.length());
      plan.down = div_up(src.rows.length(), kTaskTiles * plan.height);
    } else {
      plan.across = div_up(src.columns.length(), kLongestRow);
      plan.width = div_up(src.columns.length(), plan.across);
      plan.across = div_up(src.columns.length(), plan.width);
      plan.height = std::min(kTaskChannels, channels);
      plan.down = p.src.size(0) * div_up(channels, plan.height);
    }
    plan.workers = Workers(device, plan.down * plan.across);
    ScratchLedger ledger;
    plan.inputs =
        plan.workers.book(ledger, plan.margin + (is_channels_last ? plan.height : plan.window()) * plan.stride());
    plan.results = plan.workers.book(ledger, (is_channels_last ? plan.height : 1) * plan.stride());
    plan.pointers = plan.workers.book<const float*>(ledger, plan.window());
    const int64_t task_values = div_up(p.src.elements(), plan.down * plan.across);
    const double cycles = static_cast<double>(task_values * (12 + plan.window())) / lanes_of(isa_of(device));
    return Offer<Plan>{.plan = plan,
                       .us = estimate_us(device, plan.workers, cycles),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  LrnAcross(const Problem& p, Plan plan, Device& device)
      : p_(p),
        plan_(std::move(plan)),
        kernels_(kernels_for(device)),
        src_(p.src, plan_.axes),
        epilogue_(p, plan_.axes, kernels_) {}

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      plan_.is_channels_last ? run_pixels(args, task, worker) : run_channels(args, task, worker);
    });
    epilogue_.clear_padding(args);
  }

 private:
  static constexpr int64_t kTileFloats = 1024;
  static constexpr int64_t kTaskTiles = 16;
  static constexpr int64_t kLongestRow = 4096;  // The rows of a window then stay in the second-level cache.
  static constexpr int64_t kTaskChannels = 32;

  // The terms are the loaded tile, shifted along its rows.
  void run_pixels(const Args& args, int64_t task, int worker) const {
    Floats x{plan_.inputs.of(args, worker) + plan_.margin, plan_.stride(), plan_.height, plan_.width};
    std::fill(x.data - plan_.margin, x.row(x.rows), 0.F);
    const float** terms = plan_.pointers.of<const float*>(args, worker);
    for (int64_t i = 0; i < plan_.window(); ++i) terms[i] = x.data + i - plan_.reach;
    const int64_t end = std::min((task + 1) * kTaskTiles * plan_.height, src_.rows.length());
    for (int64_t row = task * kTaskTiles * plan_.height; row < end; row += plan_.height) {
      x.rows = std::min(plan_.height, end - row);
      src_.load(kernels_, args[ANYDNN_ARG_SRC], row, 0, x);
      const std::optional<Floats> last = src_.in_place(args[ANYDNN_ARG_SRC], row + x.rows - 1, 0, 1, x.columns);
      normalize(args, worker, x, plan_.window(), last ? last->data : x.data, row, 0);
    }
  }

  // The terms are the rows of the neighbouring channels. Those that cannot be read where they lie are loaded into a
  // ring.
  void run_channels(const Args& args, int64_t task, int worker) const {
    const int64_t channels = p_.src.size(1);
    const int64_t blocks = div_up(channels, plan_.height);
    const int64_t first = task % blocks * plan_.height;
    const int64_t image_row = task / blocks / plan_.across * channels;
    const int64_t column = task / blocks % plan_.across * plan_.width;
    const int64_t width = std::min(plan_.width, src_.columns.length() - column);
    const auto fetch = [&](int64_t channel) -> const float* {
      const std::optional<Floats> there = src_.in_place(args[ANYDNN_ARG_SRC], image_row + channel, column, 1, width);
      if (there && width >= kMostLanes) return there->data;
      const Floats room{plan_.inputs.of(args, worker) + channel % plan_.window() * plan_.stride(), 0, 1, width};
      src_.load(kernels_, args[ANYDNN_ARG_SRC], image_row + channel, column, room);
      return room.data;
    };

    // The terms are those of the channels from `low` on.
    const float** terms = plan_.pointers.of<const float*>(args, worker);
    int64_t low = std::max<int64_t>(first - plan_.reach, 0);
    int64_t count = 0;
    for (int64_t channel = first; channel < std::min(first + plan_.height, channels); ++channel) {
      if (low < channel - plan_.reach) {
        std::shift_left(terms, terms + count--, 1);
        ++low;
      }
      for (; low + count < std::min(channel + plan_.reach + 1, channels); ++count) terms[count] = fetch(low + count);
      const Floats x{const_cast<float*>(terms[channel - low]), 0, 1, width};
      normalize(args, worker, x, count, terms[count - 1], image_row + channel, column);
    }
  }

  void normalize(const Args& args, int worker, const Floats& x, int64_t term_count, const float* stream, int64_t row,
                 int64_t column) const {
    const Floats room{plan_.results.of(args, worker), plan_.stride(), x.rows, x.columns};
    const bool may_write_dst = p_.epilogue.steps.empty() && x.columns >= kMostLanes;
    const std::optional<Floats> there =
        may_write_dst ? epilogue_.dst().in_place(args[ANYDNN_ARG_DST], row, column, x.rows, x.columns) : std::nullopt;
    kernels_.normalize_response({.x = x.data,
                                 .terms = plan_.pointers.of<const float*>(args, worker),
                                 .term_count = term_count,
                                 .stride = x.stride,
                                 .weight = p_.weight,
                                 .k = p_.k,
                                 .beta = p_.beta,
                                 .to = there.value_or(room),
                                 .stream = stream});
    if (!there) epilogue_.finish(args, room, row, column);
  }

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  const MatrixView src_;
  const TileEpilogue epilogue_;
};

}  // namespace

Implementation lrn_across() { return describe<LrnAcross>("lrn_across"); }

}  // namespace anydnn::impl::cpu
