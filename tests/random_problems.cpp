// Prints a batch file of seeded random problems: shapes, layouts, types, post-op chains and pointer offsets.
// usage: random_problems SEED COUNT [DRIVER], where the driver "backward" gives backward-data convolutions
#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace {

using Text = std::string;

// Each draw is a statement of its own or in a braced list, so that every compiler draws in the same order.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Text problem(Text driver) {
    if (driver.empty())
      driver = pick({"conv", "conv", "conv", "conv", "ip", "pool", "eltwise", "binary", "reorder", "softmax"});
    const Text common =
        line({"--" + (driver == "backward" ? "conv" : driver), "--seed=" + number(0, 999),
              "--offset=" + pick({"0", "0", "0", "0", "0", "1", "8"}),
              "--fill=" + pick({"integers", "integers", "gaussian", "uniform"}), "--attr-post-ops=" + post_ops()});
    if (driver == "conv") return common + conv(false);
    if (driver == "backward") return common + conv(true);
    if (driver == "ip") return common + inner_product();
    if (driver == "pool") return common + pool();
    return common + pointwise(driver);
  }

 private:
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  Text number(int low, int high) { return std::to_string(between(low, high)); }
  template <class T = Text>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }
  static Text line(const std::vector<Text>& words) {
    Text text;
    for (const Text& word : words) text += " " + word;
    return text;
  }

  Text real_type() { return pick({"f16", "f16", "bf16", "f32"}); }
  Text any_type() { return pick({"f32", "f32", "f16", "f16", "bf16", "s32", "s8", "u8"}); }
  Text layout() { return pick({"axb", "axb", "axb", "axb", "abx", "abx", "aBx16b", "aBx8b", "ABx16a16b", "bxa"}); }
  int channels() { return pick<int>({1, 3, 4, 7, 8, 16, 17, 24, 32, 40, 64, 64, 72, 96, 128, 136, 256}); }

  Text post_ops() {
    Text chain;
    bool has_sum = false;
    for (int left = pick<int>({0, 1, 1, 2, 2, 3, 5}); left > 0; --left) {
      Text op = pick(
          {"relu", "relu", "sum", "sum:0.5", "binary", "binary", "prelu:per_oc", "prelu:per_tensor",
           pick({"relu:0.25", "tanh", "elu:1", "abs", "linear:0.5:1", "soft_relu:1", "logistic", "gelu_tanh",
                 "gelu_erf", "swish:1", "mish", "clip:-1:6", "round", "hardswish:0.25:0.5", "hardsigmoid:0.25:0.5"})});
      if (op.starts_with("sum") && std::exchange(has_sum, true)) continue;
      if (op == "binary") {
        op = pick({"add", "add", "sub", "mul", "div", "max", "min", "select"});
        op += ":" + real_type();
        op += ":" + pick({"common", "per_oc", "per_oc", "per_dim_01", "per_tensor", "per_tensor", "per_tensor:abx"});
      }
      chain += (chain.empty() ? "" : "+") + op;
    }
    return chain;
  }

  Text window(bool is_pooling) {
    const Text axes = pick({"w", "hw", "hw", "hw", "hw", "dhw"});
    const int largest = axes.size() == 1 ? 150 : axes.size() == 2 ? 24 : 8;
    const int taps = pick<int>({1, 1, 2, 3, 3, 3, axes.size() == 3 ? 3 : 5, axes.size() == 3 ? 2 : 7});
    const bool is_plain = between(0, 1) == 0;
    Text text;
    for (const char axis : axes) {
      const int k = is_plain ? taps : between(1, taps);
      const int dilation = is_plain ? 0 : pick<int>({0, 0, 1, 2});
      const int stride = is_plain ? 1 : pick<int>({1, 2, 2, 3});
      const int extent = (k - 1) * (dilation + 1) + 1;
      const int pad = is_plain ? k / 2 : between(0, is_pooling ? extent - 1 : extent);
      const int in = std::max({between(1, largest), extent - 2 * pad, dilation + 1});
      text += fmt::format("_i{0}{1}k{0}{2}s{0}{3}d{0}{4}p{0}{5}", axis, in, k, stride, dilation, pad);
    }
    return text;
  }

  Text product_types() {
    if (between(0, 11) == 0) {
      return line({"--dt=" + pick({"u8:s8:s32", "s8:s8:s8", "u8:s8:u8", "s8:s8:f32"}),
                   "--attr-scales=" + pick({"", "src:common:0.5+wei:per_oc+dst:common:2"}),
                   "--attr-zero-points=" + pick({"", "src:common:3+dst:common:1"})});
    }
    const Text type = real_type();
    return line({fmt::format("--dt={0}:{0}:{1}", type, pick({type, type, type, "f32"})),
                 "--attr-fpmath=" + (type == "f32" ? pick({"strict", "tf32"}) : "strict"),
                 "--bia-dt=" + pick({"undef", "f32", type})});
  }

  Text conv(bool is_backward) {
    const int groups = pick<int>({1, 1, 1, 1, 1, 2, 3, 16});
    const int ic = groups > 3 ? pick<int>({1, 1, 4, 16}) : channels();
    const int oc = groups > 3 ? pick<int>({1, 2, 8, 16}) : channels();
    const Text tag = layout();
    const Text size = fmt::format("{}mb{}ic{}oc{}", groups > 1 ? fmt::format("g{}", groups) : "", between(1, 5),
                                  groups * ic, groups * oc);
    return line({is_backward ? "--dir=BWD_D --dt=" + real_type() : "--dir=FWD_I" + product_types(), "--stag=" + tag,
                 "--dtag=" + pick({tag, tag, tag, layout()}), "--wtag=" + pick({"any", "any", "any", "abx"}),
                 size + window(false)});
  }

  Text inner_product() {
    Text size = "mb" + number(1, 70);
    size += fmt::format("ic{}", channels() * 3);
    size += fmt::format("oc{}", channels());
    return line({"--dir=FWD_I", product_types(), "--stag=" + pick({"any", "abx", "axb"}),
                 "--wtag=" + pick({"any", "abx", "xba"}), size + pick({"", "", "ih3", "iw5"})});
  }

  Text pool() {
    Text size = "mb" + number(1, 3);
    size += fmt::format("ic{}", channels());
    return line({"--dir=" + pick({"FWD_I", "FWD_D"}), "--dt=" + any_type(), "--tag=" + layout(),
                 "--alg=" + pick({"max", "avg_p", "avg_np"}), size + window(true)});
  }

  Text pointwise(const Text& driver) {
    const int rank = between(2, 5);
    Text shape = number(1, 5);
    Text other = pick({shape, "1"});
    for (int d = 1; d < rank; ++d) {
      const Text size = d == 1 ? std::to_string(channels()) : number(1, rank == 3 ? 90 : 12);
      shape += "x" + size;
      other += "x" + pick({size, size, "1"});
    }
    const Text tag = layout();
    if (driver == "eltwise") {
      return line({"--dt=" + any_type(), "--tag=" + tag, "--inplace=" + pick({"false", "true"}), "--alpha=0.5 --beta=2",
                   "--alg=" + pick({"relu", "exp", "log", "sqrt", "square", "pow", "gelu_erf", "clip_v2", "linear"}),
                   shape});
    }
    const Text types = line({"--sdt=" + any_type(), "--ddt=" + any_type()});
    if (driver == "binary") {
      return line({types, "--stag=" + tag + ":" + pick({"any", tag, "abx"}),
                   "--alg=" + pick({"add", "mul", "sub", "div", "ge", "ne", "select"}), shape + ":" + other});
    }
    if (driver == "reorder") {
      return line({types, "--stag=" + tag, "--dtag=" + layout(),
                   "--attr-scales=" + pick({"", "src:per_dim_1+dst:common:4"}), shape});
    }
    return line({"--sdt=" + real_type(), "--ddt=" + real_type(), "--stag=" + tag,
                 "--dtag=" + pick({"any", "any", layout()}), "--alg=" + pick({"softmax", "logsoftmax"}),
                 "--axis=" + number(0, rank - 1), shape});
  }

  std::mt19937 random_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    fmt::print(stderr, "usage: random_problems SEED COUNT [DRIVER]\n");
    return 2;
  }
  Generator generator(std::stoul(argv[1]));
  for (int left = std::stoi(argv[2]); left > 0; --left) fmt::print("{}\n", generator.problem(argc > 3 ? argv[3] : ""));
}
