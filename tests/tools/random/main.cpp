// Prints a batch file of seeded random problems: shapes, layouts, types, post-op chains and pointer offsets.
// usage: random_problems SEED COUNT [KIND]
// Without a kind the problems are forward passes. See kKinds and kMixtures for the others.
#include <map>
#include <numeric>

#include "tools/random/draws.hpp"

namespace {

using namespace random_problems;

// A kind of problem, and its driver.
const std::map<Text, Text> kKinds{{"conv", "conv"},
                                  {"backward", "conv"},
                                  {"weights", "conv"},
                                  {"deconv", "deconv"},
                                  {"ip", "ip"},
                                  {"ip-backward", "ip"},
                                  {"matmul", "matmul"},
                                  {"dual", "dual-matmul"},
                                  {"complex", "complex-matmul"},
                                  {"pool", "pool"},
                                  {"pool-backward", "pool"},
                                  {"eltwise", "eltwise"},
                                  {"eltwise-backward", "eltwise"},
                                  {"softmax", "softmax"},
                                  {"softmax-backward", "softmax"},
                                  {"binary", "binary"},
                                  {"reorder", "reorder"},
                                  {"bnorm", "bnorm"},
                                  {"lnorm", "lnorm"},
                                  {"sdpa", "sdpa"},
                                  {"sdpa-backward", "sdpa"},
                                  {"rotary", "rotary"},
                                  {"gather", "gather"},
                                  {"scatter", "scatter"},
                                  {"top-k", "top-k"},
                                  {"concat", "concat"},
                                  {"sum", "sum"},
                                  {"shuffle", "shuffle"},
                                  {"prelu", "prelu"},
                                  {"reduction", "reduction"},
                                  {"resampling", "resampling"},
                                  {"lrn", "lrn"},
                                  {"gnorm", "gnorm"},
                                  {"rnn", "rnn"},
                                  {"compressed", "matmul"},
                                  {"compressed_dual", "dual-matmul"},
                                  {"compressed_ip", "ip"},
                                  {"narrow_reorder", "reorder"},
                                  {"fp8_conv", "conv"},
                                  {"fp8_matmul", "matmul"}};
const std::map<Text, std::vector<Text>> kMixtures{
    {"", {"conv", "conv", "conv", "conv", "ip", "pool", "eltwise", "binary", "reorder", "softmax"}},
    {"all", {"", "", "", "products", "gradients", "training"}},
    {"products", {"matmul", "matmul", "matmul", "dual", "complex", "ip-backward"}},
    {"transformers", {"sdpa", "sdpa", "sdpa", "sdpa-backward", "rotary", "gather", "scatter", "top-k"}},
    {"small", {"concat", "sum", "shuffle", "prelu", "reduction", "reduction", "resampling", "lrn", "gnorm", "gnorm"}},
    {"narrow",
     {"compressed", "compressed", "compressed", "compressed_dual", "compressed_ip", "narrow_reorder", "narrow_reorder",
      "fp8_conv", "fp8_matmul"}},
    {"gradients", {"backward", "weights", "weights", "deconv"}},
    {"training", {"bnorm", "bnorm", "lnorm", "lnorm", "pool-backward", "eltwise-backward", "softmax-backward"}}};

class Generator : Draws {
 public:
  using Draws::Draws;

  Text problem(Text kind) {
    while (kMixtures.contains(kind)) kind = pick(kMixtures.at(kind));
    const Text& driver = kKinds.at(kind);
    const Text common =
        line({"--" + driver, "--seed=" + number(0, 999), "--offset=" + pick({"0", "0", "0", "0", "0", "1", "8"}),
              "--fill=" + pick({"integers", "integers", "gaussian", "uniform"}), "--attr-post-ops=" + post_ops()});
    return common + options_of(kind, driver);
  }

 private:
  Text options_of(const Text& kind, const Text& driver) {
    const bool is_backward = kind.ends_with("backward");
    if (std::ranges::count(kMixtures.at("transformers"), kind) > 0) return transformer_problem(*this, kind);
    if (std::ranges::count(kMixtures.at("small"), kind) > 0) return small_problem(*this, kind);
    if (std::ranges::count(kMixtures.at("narrow"), kind) > 0) return narrow_problem(*this, kind);
    if (kind == "rnn") return rnn_problem(*this);
    if (kind == "weights") return conv("BWD_W");
    if (kind == "deconv") return conv(pick({"FWD_I", "FWD_I", "BWD_D", "BWD_W"}), true);
    if (driver == "conv") return conv(is_backward ? "BWD_D" : "FWD_I");
    if (driver == "ip") return inner_product(is_backward ? pick({"BWD_D", "BWD_W"}) : "FWD_I");
    if (driver == "pool") return pool(is_backward);
    if (driver.ends_with("matmul")) return matrix_product(kind);
    if (driver.ends_with("norm")) return normalization(driver == "bnorm");
    return pointwise(driver, is_backward);
  }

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
        const char separator = op == "select" ? '.' : ':';
        Text operand = real_type();
        operand +=
            ":" + pick({"common", "per_oc", "per_oc", "per_dim_01", "per_tensor", "per_tensor", "per_tensor:abx"});
        std::replace(operand.begin(), operand.end(), ':', separator);
        op += ":" + operand;
      }
      chain += (chain.empty() ? "" : "+") + op;
    }
    return chain;
  }

  Text window(bool is_pooling, bool is_transposed = false) {
    const Text axes = pick({"w", "hw", "hw", "hw", "hw", "dhw"});
    const int largest = axes.size() == 1 ? 150 : axes.size() == 2 ? 24 : 8;
    const int taps = pick<int>({1, 1, 2, 3, 3, 3, axes.size() == 3 ? 3 : 5, axes.size() == 3 ? 2 : 7});
    const bool is_plain = between(0, 1) == 0;
    Text text;
    window_products_ = 1;
    for (const char axis : axes) {
      const int k = is_plain ? taps : between(1, taps);
      const int dilation = is_plain ? 0 : pick<int>({0, 0, 1, 2});
      const int stride = is_plain ? 1 : pick<int>({1, 2, 2, 3});
      const int extent = (k - 1) * (dilation + 1) + 1;
      const int pad = is_plain ? k / 2 : between(0, is_pooling ? extent - 1 : extent);
      int in = std::max({between(1, largest), extent - 2 * pad, dilation + 1});
      if (is_transposed) in = std::max({1, in / stride, (2 * pad - extent + stride) / stride + 1});
      window_products_ *= in * k;
      text += fmt::format("_i{0}{1}k{0}{2}s{0}{3}d{0}{4}p{0}{5}", axis, in, k, stride, dilation, pad);
    }
    return text;
  }

  Text product_types() {
    if (between(0, 11) == 0) {
      return line({"--dt=" + pick({"u8:s8:s32", "s8:s8:s8", "u8:s8:u8", "s8:s8:f32"}),
                   "--attr-scales=" + pick({"", "src:common:0.5+wei:per_oc+dst:common:2"}),
                   "--attr-zero-points=" + pick({"", "src:common:3+dst:common:1"}),
                   "--attr-split-k=any"});  // few kernels can split a sum of integers
    }
    const Text type = real_type();
    return line({fmt::format("--dt={0}:{0}:{1}", type, pick({type, type, type, "f32"})),
                 "--attr-fpmath=" + (type == "f32" ? pick({"strict", "tf32"}) : "strict"),
                 "--bia-dt=" + pick({"undef", "f32", type})});
  }

  // Some gradients take only these.
  Text simple_post_ops() { return "--attr-post-ops=" + pick({"", "", "sum", "linear:0.5:1+sum:0.5"}); }
  Text split_k() { return "--attr-split-k=" + pick({"any", "any", "any", "any", "serial:3", "parallel:2"}); }

  Text pass(const Text& direction) {
    if (direction == "FWD_I") return "--dir=FWD_I" + product_types();
    const Text type = real_type();
    if (direction == "BWD_D") return "--dir=BWD_D --dt=" + type;
    return line({"--dir=BWD_W", fmt::format("--dt={0}:{1}:{0}", type, pick({type, "f32"})),
                 "--bia-dt=" + pick({"undef", "f32", type}), simple_post_ops()});
  }

  Text conv(const Text& direction, bool is_transposed = false) {
    const int groups = pick<int>({1, 1, 1, 1, 1, 2, 3, 16});
    int ic = groups > 3 ? pick<int>({1, 1, 4, 16}) : channels();
    int oc = groups > 3 ? pick<int>({1, 2, 8, 16}) : channels();
    const Text tag = layout();
    const int batch = between(1, 5);
    const Text options = line({pass(direction), "--stag=" + tag, "--dtag=" + pick({tag, tag, tag, layout()}),
                               "--wtag=" + pick({"any", "any", "any", "abx"}),
                               is_transposed ? "" : "--alg=" + pick({"direct", "auto"})});
    const Text pixels = window(false, is_transposed);
    // The references of the gradients are the slower ones.
    while ((direction != "FWD_I" || is_transposed) && window_products_ * batch * groups * ic * oc > 1e7 &&
           ic * oc > 1) {
      (ic > oc ? ic : oc) /= 2;
    }
    return fmt::format("{} {}mb{}ic{}oc{}{}", options, groups > 1 ? fmt::format("g{}", groups) : "", batch, groups * ic,
                       groups * oc, pixels);
  }

  Text inner_product(const Text& direction) {
    Text size = "mb" + number(1, 70);
    size += fmt::format("ic{}", channels() * 3);
    size += fmt::format("oc{}", channels());
    return line({pass(direction), direction == "BWD_D" ? simple_post_ops() : "",
                 "--stag=" + pick({"any", "abx", "axb"}), "--wtag=" + pick({"any", "abx", "xba"}),
                 size + pick({"", "", "ih3", "iw5"})});
  }

  Text compression(int depth) {
    const Text groups = fmt::format("{}x1", std::gcd(depth, pick<int>({1, 4, 32})));
    return line({"--dt=" + pick({"f16:s8:f16", "bf16:u8:f32", "f32:s8:f32", "u8:s8:f32"}), "--attr-fpmath=strict:true",
                 "--attr-scales=" + pick({"wei:per_oc", "wei:per_ocic:f16:" + groups, "wei:per_tensor:f32:" + groups}),
                 "--attr-zero-points=" + pick({"", "wei:common:2:s8", "wei:per_ocic:s8:" + groups})});
  }

  Text matrix_product(const Text& kind) {
    const int rank = pick<int>({2, 2, 2, 3, 3, 4});
    Text left;
    Text right;
    for (int d = 2; d < rank; ++d) {
      const Text size = number(1, 3);
      left += pick({size, size, "1"}) + "x";
      right += pick({size, "1"}) + "x";
    }
    const int m = pick<int>({1, 2, 16, between(1, 40), between(1, 300)});
    const int k = pick<int>({channels(), channels(), (m * rank > 80 ? 2 : 8) * channels(), between(1, 300)});
    const Text shapes = fmt::format("{0}{1}x{2}:{3}{2}x{4}", left, m, k, right, channels());
    const Text swapped = std::vector<Text>{"ba", "acb", "abdc"}.at(rank - 2);
    const auto tag = [&] { return pick({"any", "abx", "abx", swapped}); };
    const Text common =
        line({"--stag=" + tag(), "--wtag=" + tag(), "--dtag=" + pick({"any", "abx", "abx", tag()}), split_k()});
    if (kind == "matmul" && between(0, 7) == 0) return line({common, compression(k), shapes});
    if (kind == "matmul") {
      return line({common, product_types(), "--bia_mask=" + number(0, (1 << rank) - 1), shapes});
    }
    const Text type = real_type();
    const Text types = fmt::format("--dt={0}:{0}:{1}", type, pick({type, type, "f32"}));
    if (kind == "dual") {
      return line({common, types, "--bia-dt=" + pick({"undef", "f32", "undef:" + type}),
                   "--alpha=" + pick({"1", "0.5:2"}), "--beta=" + pick({"1", "2:0"}),
                   "--gate=" + pick({"swish:1", "gelu_erf", "relu"}), "--act1=" + pick({"", "", "relu"}),
                   "--store=" + pick({"none", "none", "d0", "d1", "both"}), shapes});
    }
    return line({common, types, "--attr-post-ops=", "--op=" + pick({"n:n", "n:n", "c:n", "n:h", "t:c", "h:h", "t:t"}),
                 "--alpha=" + pick({"1:0", "0.5:-2"}), "--beta=" + pick({"0:0", "1:0", "-1:0.5"}),
                 "--scalars=" + pick({"value", "device"}), "--rounding=" + pick({"nearest", "nearest", "zero"}),
                 shapes});
  }

  Text normalization(bool is_batch) {
    const Text direction = pick({"FWD_I", "FWD_D", "FWD_D", "BWD_D", "BWD_DW", "BWD_DW"});
    Text flags = pick({"", "", "", "G"});
    flags += pick({"", "C", "H", "CH", "CH"});
    flags += is_batch ? pick({"", "", "R", "A"}) : pick({"", "M"});
    const Text common = line({"--dir=" + direction, "--flags=" + flags, "--inplace=" + pick({"false", "false", "true"}),
                              "--dt=" + (direction == "FWD_I" ? any_type() : real_type())});
    if (is_batch) {
      Text size = "mb" + number(1, 9);
      size += fmt::format("ic{}", channels());
      return line({common, "--tag=" + layout(), size + pick({"", "iw" + number(1, 300), "ih" + number(1, 20), "id3"})});
    }
    Text shape = number(1, 40) + "x";
    shape += pick({"", number(1, 9) + "x"});
    shape += std::to_string(pick<int>({channels(), 8 * channels(), between(1, 1200)}));
    return line({common, "--tag=" + pick({"abx", "abx", "abx", "axb", "bxa"}),
                 "--ss_dt=" + pick({"f32", "f32", real_type()}), shape});
  }

  Text pool(bool is_backward) {
    Text size = "mb" + number(1, 3);
    size += fmt::format("ic{}", channels());
    return line({"--dir=" + (is_backward ? "BWD_D" : pick({"FWD_I", "FWD_D"})),
                 "--dt=" + (is_backward ? real_type() : any_type()), "--tag=" + layout(),
                 "--alg=" + pick({"max", "avg_p", "avg_np"}), size + window(true)});
  }

  Text pointwise(const Text& driver, bool is_backward) {
    const int rank = between(2, 5);
    Text shape = number(1, 5);
    Text other = pick({shape, "1"});
    for (int d = 1; d < rank; ++d) {
      const Text size = d == 1 ? std::to_string(channels()) : number(1, rank == 3 ? 90 : 12);
      shape += "x" + size;
      other += "x" + pick({size, size, "1"});
    }
    const Text tag = layout();
    if (driver == "eltwise" && is_backward) {
      return line({"--dir=BWD_D --dt=" + real_type(), "--tag=" + tag, "--inplace=" + pick({"false", "true"}),
                   "--alpha=0.5 --beta=2",
                   "--alg=" + pick({"relu", "relu_dst", "tanh", "logistic_dst", "gelu_erf", "gelu_tanh", "swish",
                                    "clip", "hardswish"}),
                   shape});
    }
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
    return line({is_backward ? "--dir=BWD_D" : "", "--sdt=" + real_type(), "--ddt=" + real_type(), "--stag=" + tag,
                 "--dtag=" + pick({"any", "any", layout()}), "--alg=" + pick({"softmax", "logsoftmax"}),
                 "--axis=" + number(0, rank - 1), shape});
  }

  double window_products_ = 1;  // about how many the last window has for a pair of channels
};

}  // namespace

int main(int argc, char** argv) {
  const Text kind = argc > 3 ? argv[3] : "";
  if (argc < 3 || !(kKinds.contains(kind) || kMixtures.contains(kind))) {
    Text known = "all products gradients training transformers small narrow";
    for (const auto& [name, driver] : kKinds) known += " " + name;
    fmt::print(stderr, "usage: random_problems SEED COUNT [KIND]\nwhere KIND is one of: {}\n", known);
    return 2;
  }
  Generator generator(std::stoul(argv[1]));
  for (int left = std::stoi(argv[2]); left > 0; --left) fmt::print("{}\n", generator.problem(kind));
}
