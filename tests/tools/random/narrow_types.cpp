// Random problems with types of 8 bits and fewer: compressed weights, fp8 products, reorders and other primitives.
#include "tools/random/draws.hpp"

namespace random_problems {
namespace {

Text narrow_type(Draws& d) { return d.pick({"f8_e5m2", "f8_e4m3", "f4_e2m1", "s4", "u4"}); }

// Returns the scales and zero points of weights, whose K comes last if they are transposed.
Text quantization(Draws& d, const Text& type, const std::vector<Text>& arguments, int group, bool is_transposed) {
  const Text groups = is_transposed ? fmt::format("1x{}", group) : fmt::format("{}x1", group);
  const Text scale_type = d.pick({"f32", "f16", "bf16", "e8m0"});
  const Text scales = d.pick({"", ":per_oc", ":common:0.5", fmt::format(":3:{}:{}", scale_type, groups),
                              fmt::format(":3:{}:{}", scale_type, groups)});
  const Text zero_type = d.pick({"s32", "u8", "u4", "s4"});
  const Text zeros =
      type[0] == 'f' ? "" : d.pick({"", ":common:3", ":per_oc:s8", fmt::format(":3:{}:{}", zero_type, groups)});
  const auto for_each = [&](const Text& policy) {
    Text list;
    if (policy.empty()) return list;
    for (const Text& argument : arguments) list += fmt::format("{}{}{}", list.empty() ? "" : "+", argument, policy);
    return list;
  };
  return line({"--attr-scales=" + for_each(scales), "--attr-zero-points=" + for_each(zeros)});
}

Text compressed(Draws& d, const Text& kind) {
  const Text src = d.real_type();
  const Text weights = d.pick({narrow_type(d), narrow_type(d), "s8", "u8", "u4"});
  const int group = d.pick<int>({16, 32, 32, 64, 128, 24, 7});
  const int k = group * d.pick<int>({1, 2, 3, 9, 70});
  const int m = d.pick<int>({1, 1, 2, 3, 7, 16, 33, 150});
  const int n = d.pick<int>({d.between(1, 40), 2 * d.between(1, 150), 64, 256});
  const Text common =
      line({fmt::format("--attr-fpmath=strict:true --dt={}:{}:{}", src, weights, d.pick({src, "f32"})),
            "--wtag=" + d.pick({"ab", "ba", "any"}), "--attr-constant-weights=" + d.pick({"false", "true"})});
  if (kind == "compressed_ip")
    return line({common, "--attr-post-ops=" + d.pick({"", "relu"}), quantization(d, weights, {"wei"}, group, true),
                 fmt::format("mb{}ic{}oc{}", m, k, n)});
  const std::vector<Text> arguments =
      kind == "compressed" ? std::vector<Text>{"wei"} : std::vector<Text>{"wei", "wei1"};
  return line({common, "--attr-post-ops=" + d.pick({"", "sum", "add:f32:per_oc"}),
               quantization(d, weights, arguments, group, false), fmt::format("{0}x{1}:{1}x{2}", m, k, n)});
}

}  // namespace

Text narrow_problem(Draws& d, const Text& kind) {
  if (kind.starts_with("compressed")) return compressed(d, kind);
  const std::vector<int> sizes{d.between(1, 3), d.channels(), d.between(1, 9)};
  if (kind == "narrow_reorder") {
    const Text narrow = d.pick({narrow_type(d), narrow_type(d), narrow_type(d), "e8m0"});
    const Text other = d.pick({d.any_type(), narrow});
    const bool narrows = d.between(0, 1) == 1;
    const Text attributes =
        narrow == "e8m0" ? "--attr-post-ops=" : "--attr-scales=" + d.pick({"", "src:per_dim_1+dst:common:4"});
    return line({"--sdt=" + (narrows ? other : narrow), "--ddt=" + (narrows ? narrow : other), "--stag=" + d.layout(),
                 "--dtag=" + d.layout(), attributes, shape_text(sizes)});
  }
  const Text fp8 = d.pick({"f8_e5m2", "f8_e4m3"});
  const Text types =
      line({fmt::format("--attr-post-ops={}", d.pick({"", "sum", "relu+add:f8_e4m3:per_oc"})),
            fmt::format("--dt={}:{}:{}", fp8, d.pick({"f8_e5m2", "f8_e4m3", "bf16"}), d.pick({fp8, "f16", "f32"})),
            "--attr-scales=" + d.pick({"", "src:common:0.5+wei:per_oc+dst:common:2"})});
  if (kind == "fp8_conv")
    return line({types, fmt::format("mb{}ic{}ih{}oc{}kh3ph1", sizes[0], sizes[1], sizes[2], d.channels())});
  return line(
      {types, "--wtag=" + d.pick({"ab", "ba"}), fmt::format("{0}x{1}:{1}x{2}", 7 * sizes[2], sizes[1], d.channels())});
}

}  // namespace random_problems
