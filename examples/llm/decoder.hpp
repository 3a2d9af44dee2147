// A Llama-style decoder with its cache of keys and values.
//
// The token, its position and the cache's length all stay on the device. So one graph serves every token, and the host
// only reads what it wants to print.
#pragma once

#include "linear_weights.hpp"

namespace example {

struct DecoderShape {
  anydnn::memory::dim layers, width, heads, key_heads, head_size, hidden, vocabulary;
  float epsilon = 1e-5F;
  double rope_base = 1e4;
};

struct DecoderTypes {
  anydnn::memory::data_type activations, weights;
};

class Decoder {
 public:
  // The cache has room for `capacity` tokens.
  Decoder(const anydnn::stream& queue, const DecoderShape& shape, const Weights& weights, const DecoderTypes& types,
          anydnn::memory::dim capacity);

  // Runs over a prompt, from the start of the cache, and returns the likeliest next token.
  int32_t start(const std::vector<int32_t>& prompt);
  // Runs over the token that was returned last, and returns the one after it.
  int32_t next();
  // Runs over a text of two tokens or more, and returns its perplexity.
  double perplexity(const std::vector<int32_t>& text);
  // Returns the time of one token at about this position, with a cache of random values.
  double time_us(int32_t position);

 private:
  using memory = anydnn::memory;
  struct Layer {
    memory attention_norm, mlp_norm;
    LinearWeights qkv, output, gate, up, down;
    memory cache;  // It is {1, 2 * key heads, capacity, head size}: the keys' heads, and then the values'.
  };
  // These are the activations of a pass over some tokens, which all layers share.
  struct Pass {
    memory positions, state, normalized, qkv, attended, hidden;
  };

  Layer load_layer(const Weights& weights, const std::string& name) const;
  void make_rotary_tables();
  // Returns the program that takes these tokens, and leaves the next in token_. Each row of `logits` gets those of one
  // of the last tokens.
  Program describe(const memory& tokens, const memory& positions, const memory& logits) const;
  void run_over(const std::vector<int32_t>& prompt, const memory& logits);
  memory new_logits(memory::dim rows) const;
  void add_attention(Program& program, const Layer& layer, const Pass& pass) const;
  void add_mlp(Program& program, const Layer& layer, const Pass& pass) const;
  void add_norm(Program& program, const memory& src, const memory& scale, const memory& dst) const;
  void add_product(Program& program, const memory& src, const LinearWeights& weights, const memory& dst,
                   anydnn::primitive_attr attr = {}) const;
  memory matrix(memory::dim rows, memory::dim columns) const;
  memory integers(const memory::dims& dims) const;
  // Makes this the position of the last token of the next run.
  void set_position(int32_t last) const;

  anydnn::stream queue_;
  anydnn::engine engine_;
  DecoderShape shape_;
  memory::data_type type_, weights_type_;
  memory::dim capacity_;
  memory embeddings_, final_norm_, cosines_, sines_;
  LinearWeights classifier_;
  std::vector<Layer> layers_;
  memory token_;
  memory counters_;  // These are the position of the next token, and the cache's length once that is in it.
  Program step_;
};

}  // namespace example
