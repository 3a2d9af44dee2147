// A Llama-style decoder with its cache of keys and values.
//
// The token, its position and the cache's length all stay on the device. So one graph serves every token, and the host
// only reads what it wants to print.
#pragma once

#include "shared/model_files.hpp"
#include "shared/program.hpp"

namespace example {

struct DecoderShape {
  anydnn::memory::dim layers, width, heads, key_heads, head_size, hidden, vocabulary;
  float epsilon = 1e-5F;
  double rope_base = 1e4;
};

class Decoder {
 public:
  // The cache has room for `capacity` tokens.
  Decoder(const anydnn::stream& queue, const DecoderShape& shape, const Weights& weights,
          anydnn::memory::data_type type, anydnn::memory::dim capacity);

  // Runs over a prompt, from the start of the cache, and returns the likeliest next token.
  int32_t start(const std::vector<int32_t>& prompt);
  // Runs over the token that was returned last, and returns the one after it.
  int32_t next();
  // Returns the time of one token at about this position, with a cache of random values.
  double time_us(int32_t position);

 private:
  using memory = anydnn::memory;
  struct Layer {
    memory attention_norm, qkv, output, mlp_norm, gate, up, down;
    memory cache;  // It is {1, 2 * key heads, capacity, head size}: the keys' heads, and then the values'.
  };
  // These are the activations of a pass over some tokens, which all layers share.
  struct Pass {
    memory positions, state, normalized, qkv, attended, hidden;
  };

  Layer load_layer(const Weights& weights, const std::string& name) const;
  void make_rotary_tables();
  // Returns the program that takes these tokens, and leaves the next in token_.
  Program describe(const memory& tokens, const memory& positions) const;
  void add_attention(Program& program, const Layer& layer, const Pass& pass) const;
  void add_mlp(Program& program, const Layer& layer, const Pass& pass) const;
  void add_norm(Program& program, const memory& src, const memory& scale, const memory& dst) const;
  void add_product(Program& program, const memory& src, const memory& weights, const memory& dst,
                   const anydnn::primitive_attr& attr = {}) const;
  memory matrix(memory::dim rows, memory::dim columns) const;
  memory integers(const memory::dims& dims) const;
  // Makes this the position of the last token of the next run.
  void set_position(int32_t last) const;

  anydnn::stream queue_;
  anydnn::engine engine_;
  DecoderShape shape_;
  memory::data_type type_;
  memory::dim capacity_;
  memory embeddings_, final_norm_, classifier_, cosines_, sines_;
  std::vector<Layer> layers_;
  memory token_;
  memory counters_;  // These are the position of the next token, and the cache's length once that is in it.
  Program step_;
};

}  // namespace example
