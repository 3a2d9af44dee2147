// Random problems for attention, rotary embedding, gather, scatter and top_k.
#include "tools/random/draws.hpp"

namespace random_problems {
namespace {

Text attention(Draws& d, bool is_backward) {
  const int batch = d.between(1, 3);
  const int key_heads = d.between(1, 2);
  const int heads = key_heads * d.pick<int>({1, 1, 2, 3, 8});
  const int size = d.pick<int>({1, 7, 16, 32, 40, 64, 64, 72, 128});
  const int value_size = d.pick<int>({size, size, size, 5, 48});
  const int queries = d.pick<int>({1, 1, d.between(2, 20), d.between(21, 140)});
  const Text packing = is_backward ? "none" : d.pick({"none", "none", "queries", "all"});
  const int page_size = is_backward || packing == "all" ? 0 : d.pick<int>({0, 0, 1, 5, 16});
  int keys = d.pick<int>({queries, d.between(1, 70), d.between(71, 400)});
  if (page_size > 0) keys += page_size - 1 - (keys + page_size - 1) % page_size;
  std::vector<Text> masks{"none", "causal_top_left", "causal_bottom_right", "causal_bottom_right"};
  if (packing == "none") masks.insert(masks.end(), {"buffer", "buffer_1d", "buffer_2d"});
  return line({is_backward ? "--dir=BWD_D --attr-post-ops=" : "--dir=" + d.pick({"FWD_I", "FWD_D"}),
               "--dt=" + d.pick({d.real_type(), d.real_type(), "f32:f16:bf16:f32"}),
               d.pick({"", "--qtag=acbd --ktag=adbc --vtag=acbd --dtag=acbd",
                       "--qtag=abdc --ktag=abdc --vtag=bacd --dtag=abdc"}),
               "--mask=" + d.pick(masks), "--mdt=" + d.pick({"f32", "f16", "u8"}),
               "--window=" + d.pick({"-1:-1", "-1:-1", d.number(0, 90) + ":-1", "7:3"}),
               "--soft-cap=" + d.pick({"0", "0", "2"}), "--scale=" + d.pick({"library", "mul"}),
               "--lengths=" + d.pick({"false", "true"}), "--packed=" + packing,
               "--page-size=" + std::to_string(page_size),
               shape_text({batch, heads, queries, size}) + ":" + shape_text({batch, key_heads, size, keys}) + ":" +
                   shape_text({batch, key_heads, keys, value_size})});
}

Text rotary(Draws& d) {
  const int size = d.pick<int>({2, 7, 16, 64, 80, 128});
  const Text type = d.real_type();
  return line({"--dir=" + d.pick({"FWD_I", "BWD_D"}), "--dt=" + type + ":" + d.pick({type, type, "f32"}),
               "--table-dt=" + d.real_type(), "--tag=" + d.pick({"abx", "acbd", "acbd:abx", "abdc"}),
               "--alg=" + d.pick({"halves", "pairs"}), "--pairs=" + d.pick({"0", d.number(1, size / 2)}),
               "--positions=" + d.pick({"none", "shared", "each"}), "--inplace=" + d.pick({"false", "true"}),
               shape_text({d.between(1, 3), d.between(1, 5), d.between(1, 20), size})});
}

Text indexing(Draws& d, const Text& kind) {
  std::vector<int> few(d.between(1, 4));
  for (int& size : few) size = d.between(1, 4);
  few.back() = d.channels();
  const int axis = d.between(0, static_cast<int>(few.size()) - 1);
  std::vector<int> many = few;
  many[axis] = kind == "top-k"
                   ? d.pick<int>({d.between(1, 300), few.size() < 3 && axis == std::ssize(few) - 1 ? 9001 : 64})
                   : d.between(1, 40);
  few[axis] = kind == "top-k" ? d.between(1, std::min(many[axis], 40)) : d.pick<int>({1, d.between(2, 30)});
  std::vector<int> indices = few;
  for (int a = 0; a < std::ssize(few); ++a) indices[a] = a == axis ? few[a] : d.pick<int>({1, 1, few[a]});
  const Text index_shape = shape_text(d.between(0, 1) == 0 ? indices : std::vector{few[axis]});

  const Text layouts =
      line({"--axis=" + std::to_string(axis), "--stag=" + d.pick({"abx", "abx", few.size() > 2 ? "axb" : "abx"})});
  if (kind == "top-k") {
    return line({layouts, "--sdt=" + d.pick({d.real_type(), "s8"}), "--ddt=" + d.real_type(),
                 "--alg=" + d.pick({"largest", "smallest"}), shape_text(many) + ":" + shape_text(few)});
  }
  if (kind == "gather")
    return line({layouts, "--sdt=" + d.any_type(), "--ddt=" + d.any_type(),
                 shape_text(many) + ":" + index_shape + ":" + shape_text(few)});
  return line({layouts, "--attr-post-ops=", "--sdt=" + d.any_type(),
               d.pick({"--alg=add --ddt=" + d.real_type(), "--ddt=" + d.any_type()}),
               shape_text(few) + ":" + index_shape + ":" + shape_text(many)});
}

}  // namespace

Text transformer_problem(Draws& draws, const Text& kind) {
  if (kind.starts_with("sdpa")) return attention(draws, kind == "sdpa-backward");
  return kind == "rotary" ? rotary(draws) : indexing(draws, kind);
}

}  // namespace random_problems
