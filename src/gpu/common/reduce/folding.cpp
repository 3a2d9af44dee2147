#include "gpu/common/reduce/folding.hpp"

#include <bit>

namespace anydnn::impl::gpu {
namespace {

// A thread should have this many loads in flight.
constexpr int64_t kLoadsAtOnce = 4;

}  // namespace

FoldTiling::FoldTiling(const std::vector<const Tensor*>& tensors, const Tensor& results, bool aligned,
                       const DeviceInfo& device)
    : axis(innermost_axis(*tensors[0])), vector_width(vector_length(tensors, axis, aligned)) {
  const Tensor& src = *tensors[0];
  folds_vectors = src.size(axis) != results.size(axis);
  while (!folds_vectors && results.axes[axis].padded % vector_width != 0) vector_width /= 2;
  Order order = src.order();
  std::stable_partition(order.begin(), order.end(), [&](int d) { return d != axis; });
  kept = folded = {{axis, 1, 0}};
  for (const int d : order) {
    const int64_t step = d == axis ? vector_width : 1;
    const bool is_folded = src.size(d) != results.size(d);
    if (is_folded) folded.push_back({d, src.size(d) / step, step});
    kept.push_back(is_folded ? Digit{d, results.axes[d].padded, 1} : Digit{d, results.axes[d].padded / step, step});
  }
  // The first digit of a walk needs no division, so one that counts is worth that place.
  for (Walk* walk : {&kept, &folded}) {
    while (walk->size() > 1 && walk->front().count == 1) walk->erase(walk->begin());
  }

  // Neighbouring threads take neighbouring vectors. Few classes of sizes keep the kernels few.
  const int threads = static_cast<int>(std::bit_floor<unsigned>(usual_threads(device)));
  const int64_t terms = length_of(folded);
  if (folds_vectors) {
    lanes = std::min(threads, terms <= 4 ? 1 : terms <= 32 ? 8 : terms <= 32 * 2 * kLoadsAtOnce ? 32 : 256);
  } else {
    const int64_t side_by_side = length_of(kept);
    lanes = terms <= 2 * kLoadsAtOnce ? 1
                                      : std::max(threads / (side_by_side <= 4    ? 4
                                                            : side_by_side <= 16 ? 16
                                                                                 : 32),
                                                 1);
  }
  places = threads / lanes;
}

namespace {

// Returns the number of splits that gives each compute unit so many groups.
int64_t splits_to_fill(const FoldTiling& t, const DeviceInfo& device, int64_t groups_per_unit) {
  return groups_per_unit * device.compute_units / div_up(length_of(t.kept), t.places);
}

}  // namespace

int64_t FoldTiling::good_splits(const DeviceInfo& device, int64_t most_steps, int64_t groups_per_unit) const {
  const int64_t steps = div_up(length_of(folded), lanes);
  const int64_t filling = splits_to_fill(*this, device, groups_per_unit);
  return std::max({std::min(filling, steps / (2 * kLoadsAtOnce)), div_up(steps, most_steps), int64_t{1}});
}

int64_t FoldTiling::pieces_of_split(const DeviceInfo& device) const {
  constexpr int64_t kGroupsPerUnit = 32;
  // In a round, a thread has kLoadsAtOnce loads in flight. All pieces but the last have whole rounds.
  const int64_t rounds = std::max<int64_t>(div_up(length_of(folded), splits * lanes * kLoadsAtOnce), 1);
  const int64_t filling = std::max<int64_t>(splits_to_fill(*this, device, kGroupsPerUnit) / splits, 1);
  return div_up(rounds, div_up(rounds, filling));
}

Source FoldTiling::source(const char* file, const Problem& p) const {
  Source source(file);
  source.define("LANES", lanes).define("PLACES", places).define("AT_ONCE", kLoadsAtOnce);
  source.define("AXIS", axis).define("VEC", vector_width).define("FOLDS_VECTORS", folds_vectors);
  source.pass("places", length_of(kept)).pass("terms", length_of(folded)).pass_divisor("splits", splits);
  source.pass("terms_per_split", round_up(div_up(length_of(folded), splits), lanes));
  define_index_type(source, p);
  define_walk(source, kept, "kept_position");
  define_walk(source, folded, "folded_position");
  return source;
}

}  // namespace anydnn::impl::gpu
