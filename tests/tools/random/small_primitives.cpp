// Random problems for concat, sum, shuffle, prelu, reduction, resampling, LRN and group normalization.
#include "tools/random/draws.hpp"

namespace random_problems {
namespace {

std::vector<int> image(Draws& d, int least_rank) {
  std::vector<int> sizes{d.between(1, 4), d.channels()};
  for (int rank = d.between(least_rank, 5); std::ssize(sizes) < rank;)
    sizes.push_back(d.between(1, rank == 3 ? 300 : rank == 4 ? 20 : 7));
  return sizes;
}

Text spatial_keys(char kind, const std::vector<int>& sizes) {
  Text text;
  for (size_t axis = 2; axis < sizes.size(); ++axis)
    text += fmt::format("{}{}{}", kind, "dhw"[axis + 3 - sizes.size()], sizes[axis]);
  return text;
}

Text image_keys(const std::vector<int>& sizes) {
  return fmt::format("mb{}ic{}{}", sizes[0], sizes[1], spatial_keys('i', sizes));
}

std::vector<int> with_some_ones(Draws& d, std::vector<int> sizes) {
  for (int& size : sizes) size = d.pick<int>({1, size});
  return sizes;
}

int divisor_of(Draws& d, int size) {
  int divisor = d.between(1, size);
  while (size % divisor != 0) --divisor;
  return divisor;
}

Text many_sources(Draws& d, bool is_concat) {
  std::vector<int> sizes = image(d, 2);
  const int axis = d.pick<int>({1, d.between(0, static_cast<int>(sizes.size()) - 1)});
  const Text usual_type = d.any_type();
  const Text usual_layout = d.layout();
  Text types;
  Text layouts;
  Text scales;
  Text shapes;
  for (int left = d.pick<int>({1, 2, 2, 3, sizes.size() == 2 ? 35 : 4}); left > 0; --left) {
    types += ":" + d.pick({usual_type, usual_type, d.any_type()});
    layouts += ":" + d.pick({usual_layout, usual_layout, d.layout()});
    scales += ":" + d.pick({"1", "1", "0.25", "-3"});
    shapes += ":" + shape_text(sizes);
    if (is_concat) sizes[axis] = d.pick<int>({0, 1, 3, 8, 16, 16});
  }
  return line({"--sdt=" + types.substr(1), "--stag=" + layouts.substr(1), "--ddt=" + d.any_type(),
               "--dtag=" + d.pick({"undef", "any", d.layout()}),
               is_concat ? line({"--attr-scales=" + d.pick({"", "", "msrc0:common:0.5"}),
                                 "--axis=" + std::to_string(axis), shapes.substr(1)})
                         : line({"--scales=" + scales.substr(1), shape_text(sizes)})});
}

Text reduction(Draws& d) {
  std::vector<int> sizes = image(d, 2);
  std::vector<int> kept = with_some_ones(d, sizes);
  if (kept == sizes) sizes[0] += std::exchange(kept[0], 1);
  return line({"--sdt=" + d.any_type(), "--ddt=" + d.any_type(), "--stag=" + d.layout(),
               "--dtag=" + d.pick({"any", "any", d.layout()}),
               "--alg=" + d.pick({"sum", "mean", "max", "min", "mul", "norm_lp_max", "norm_lp_sum",
                                  "norm_lp_power_p_max", "norm_lp_power_p_sum"}),
               "--p=" + d.pick({"1", "2", "2.5"}), "--eps=0.5", shape_text(sizes) + ":" + shape_text(kept)});
}

}  // namespace

Text small_problem(Draws& d, const Text& kind) {
  if (kind == "concat" || kind == "sum") return many_sources(d, kind == "concat");
  if (kind == "reduction") return reduction(d);
  const std::vector<int> sizes = image(d, kind == "resampling" ? 3 : 2);
  const Text direction = "--dir=" + d.pick({"FWD_D", "FWD_I", kind == "gnorm" || kind == "prelu" ? "BWD_DW" : "BWD_D"});
  const Text layout = d.layout();
  if (kind == "prelu") {
    return line({direction, "--sdt=" + d.real_type() + ":f32", "--stag=" + layout + ":" + d.pick({"any", "abx"}),
                 shape_text(sizes) + ":" + shape_text(with_some_ones(d, sizes))});
  }
  if (kind == "shuffle") {
    const int axis = d.between(0, static_cast<int>(sizes.size()) - 1);
    return line({direction, "--dt=" + d.any_type(), "--tag=" + layout, "--axis=" + std::to_string(axis),
                 "--group=" + std::to_string(divisor_of(d, sizes[axis])), shape_text(sizes)});
  }
  if (kind == "resampling") {
    std::vector<int> resized = sizes;
    for (size_t axis = 2; axis < sizes.size(); ++axis)
      resized[axis] = d.pick<int>({2 * sizes[axis], d.between(1, 2 * sizes[axis] + 3)});
    return line({direction, "--sdt=" + d.any_type(), "--ddt=" + d.any_type(), "--tag=" + layout,
                 "--alg=" + d.pick({"nearest", "linear"}), image_keys(sizes) + spatial_keys('o', resized)});
  }
  if (kind == "lrn") {
    return line({direction, "--dt=" + d.real_type(), "--tag=" + layout, "--alg=" + d.pick({"ACROSS", "WITHIN"}),
                 image_keys(sizes) + d.pick({"", "ls3", "ls4alpha0.01beta0.5k2"})});
  }
  return line({direction, "--dt=" + d.real_type(), "--tag=" + layout + ":" + d.pick({"any", "any", d.layout()}),
               "--flags=" + d.pick({"", "CH", "CH", "GC", "H"}), "--inplace=" + d.pick({"false", "false", "true"}),
               "g" + std::to_string(divisor_of(d, sizes[1])) + image_keys(sizes)});
}

}  // namespace random_problems
