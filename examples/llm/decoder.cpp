#include "decoder.hpp"

#include <cmath>
#include <numeric>

namespace example {

using namespace anydnn;

namespace {

using Type = memory::data_type;
constexpr prop_kind kInference = prop_kind::forward_inference;

// A checkpoint's matrices are {outputs, inputs}, and a matmul's weights {inputs, outputs}.
memory transposed(const memory& stored) { return stored.view(stored.get_desc().permute_axes({1, 0})); }

}  // namespace

Decoder::Decoder(const stream& queue, const DecoderShape& shape, const Weights& weights, Type type,
                 memory::dim capacity)
    : queue_(queue),
      engine_(queue.get_engine()),
      shape_(shape),
      type_(type),
      capacity_(capacity),
      token_(integers({1})),
      counters_(integers({2})),
      step_(queue) {
  const memory::dims table{shape.vocabulary, shape.width};
  embeddings_ = weights.load(queue, type, {{"model.embed_tokens.weight", table}});
  classifier_ =
      transposed(weights.has("lm_head.weight") ? weights.load(queue, type, {{"lm_head.weight", table}}) : embeddings_);
  final_norm_ = weights.load(queue, Type::f32, {{"model.norm.weight", {shape.width}}});
  for (memory::dim i = 0; i < shape.layers; ++i)
    layers_.push_back(load_layer(weights, "model.layers." + std::to_string(i) + "."));
  make_rotary_tables();
  step_ = describe(token_, counters_.view(token_.get_desc()));
}

memory Decoder::matrix(memory::dim rows, memory::dim columns) const {
  return {{{rows, columns}, type_, memory::dims()}, engine_};
}
memory Decoder::integers(const memory::dims& dims) const { return {{dims, Type::s32, memory::dims()}, engine_}; }

Decoder::Layer Decoder::load_layer(const Weights& weights, const std::string& name) const {
  const DecoderShape& s = shape_;
  const auto part = [&](const char* own, memory::dim outputs, memory::dim inputs) {
    return Weights::Part{name + own + "_proj.weight", {outputs, inputs}};
  };
  const auto linear = [&](const std::vector<Weights::Part>& parts) {
    return transposed(weights.load(queue_, type_, parts));
  };
  const auto scales = [&](const char* own) {
    return weights.load(queue_, Type::f32, {{name + own + "_layernorm.weight", {s.width}}});
  };
  return {.attention_norm = scales("input"),
          .qkv = linear({part("self_attn.q", s.heads * s.head_size, s.width),
                         part("self_attn.k", s.key_heads * s.head_size, s.width),
                         part("self_attn.v", s.key_heads * s.head_size, s.width)}),
          .output = linear({part("self_attn.o", s.width, s.heads * s.head_size)}),
          .mlp_norm = scales("post_attention"),
          .gate = linear({part("mlp.gate", s.hidden, s.width)}),
          .up = linear({part("mlp.up", s.hidden, s.width)}),
          .down = linear({part("mlp.down", s.width, s.hidden)}),
          .cache = memory({{1, 2 * s.key_heads, capacity_, s.head_size}, type_, memory::dims()}, engine_)};
}

void Decoder::make_rotary_tables() {
  const memory::dim pairs = shape_.head_size / 2;
  std::vector<float> cosines;
  std::vector<float> sines;
  for (memory::dim position = 0; position < capacity_; ++position) {
    for (memory::dim pair = 0; pair < pairs; ++pair) {
      const double angle = static_cast<double>(position) *
                           std::pow(shape_.rope_base, -static_cast<double>(pair) / static_cast<double>(pairs));
      cosines.push_back(static_cast<float>(std::cos(angle)));
      sines.push_back(static_cast<float>(std::sin(angle)));
    }
  }
  const memory::desc table({capacity_, pairs}, Type::f32, memory::dims());
  copy_from_host(queue_, cosines_ = memory(table, engine_), cosines);
  copy_from_host(queue_, sines_ = memory(table, engine_), sines);
}

void Decoder::add_norm(Program& program, const memory& src, const memory& scale, const memory& dst) const {
  program.add(
      layer_normalization_forward::primitive_desc(engine_, kInference, src.get_desc(), dst.get_desc(), shape_.epsilon,
                                                  normalization_flags::rms_norm | normalization_flags::use_scale),
      {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_SCALE, scale}, {ANYDNN_ARG_DST, dst}});
}

void Decoder::add_product(Program& program, const memory& src, const memory& weights, const memory& dst,
                          const primitive_attr& attr) const {
  program.add(matmul::primitive_desc(engine_, src.get_desc(), weights.get_desc(), dst.get_desc(), attr),
              {{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_WEIGHTS, weights}, {ANYDNN_ARG_DST, dst}});
}

void Decoder::add_attention(Program& program, const Layer& layer, const Pass& pass) const {
  const DecoderShape& s = shape_;
  add_norm(program, pass.state, layer.attention_norm, pass.normalized);
  add_product(program, pass.normalized, layer.qkv, pass.qkv);

  // The heads of the queries, keys and values lie side by side. So one rotation serves the first two, and one scatter
  // the last two.
  const memory turned = heads_of(pass.qkv, 1, 0, s.heads + s.key_heads, s.head_size);
  const memory::desc each_token = pass.positions.get_desc();
  const memory positions = pass.positions.view(each_token.reshape({1, each_token.get_dims()[0]}));
  program.add(rotary_forward::primitive_desc(engine_, kInference, algorithm::rotary_halves, turned.get_desc(),
                                             turned.get_desc(), cosines_.get_desc(), positions.get_desc()),
              {{ANYDNN_ARG_SRC, turned},
               {ANYDNN_ARG_COS, cosines_},
               {ANYDNN_ARG_SIN, sines_},
               {ANYDNN_ARG_POSITIONS, positions},
               {ANYDNN_ARG_DST, turned}});
  const memory fresh = heads_of(pass.qkv, 1, s.heads, 2 * s.key_heads, s.head_size);
  program.add(scatter::primitive_desc(engine_, algorithm::scatter_overwrite, fresh.get_desc(), each_token,
                                      layer.cache.get_desc(), 2),
              {{ANYDNN_ARG_SRC, fresh}, {ANYDNN_ARG_INDICES, pass.positions}, {ANYDNN_ARG_DST, layer.cache}});

  const memory::desc half({1, s.key_heads, capacity_, s.head_size}, type_, memory::dims());
  const memory queries = heads_of(pass.qkv, 1, 0, s.heads, s.head_size);
  const memory attended = heads_of(pass.attended, 1, 0, s.heads, s.head_size);
  const memory length = counters_.view(token_.get_desc(), sizeof(int32_t));
  const sdpa_options options = sdpa_options().set_causal(diagonal::bottom_right).set_key_lengths(length.get_desc());
  program.add(
      sdpa_forward::primitive_desc(engine_, kInference, queries.get_desc(), half, half, attended.get_desc(), options),
      {{ANYDNN_ARG_QUERIES, queries},
       {ANYDNN_ARG_KEYS, layer.cache.view(half)},
       {ANYDNN_ARG_VALUES, layer.cache.view(half, half.get_size())},
       {ANYDNN_ARG_KEY_LENGTHS, length},
       {ANYDNN_ARG_DST, attended}});
  add_product(program, pass.attended, layer.output, pass.state, adding_to_dst());
}

void Decoder::add_mlp(Program& program, const Layer& layer, const Pass& pass) const {
  add_norm(program, pass.state, layer.mlp_norm, pass.normalized);
  program.add(dual_matmul::primitive_desc(engine_, pass.normalized.get_desc(), {layer.gate.get_desc()},
                                          {layer.up.get_desc()}, pass.hidden.get_desc(), {algorithm::eltwise_swish, 1}),
              {{ANYDNN_ARG_SRC, pass.normalized},
               {ANYDNN_ARG_WEIGHTS_0, layer.gate},
               {ANYDNN_ARG_WEIGHTS_1, layer.up},
               {ANYDNN_ARG_DST, pass.hidden}});
  add_product(program, pass.hidden, layer.down, pass.state, adding_to_dst());
}

Program Decoder::describe(const memory& tokens, const memory& positions) const {
  const DecoderShape& s = shape_;
  const memory::dim count = tokens.get_desc().get_dims()[0];
  const Pass pass{.positions = positions,
                  .state = matrix(count, s.width),
                  .normalized = matrix(count, s.width),
                  .qkv = matrix(count, (s.heads + 2 * s.key_heads) * s.head_size),
                  .attended = matrix(count, s.heads * s.head_size),
                  .hidden = matrix(count, s.hidden)};
  Program program(queue_);
  program.add(gather::primitive_desc(engine_, embeddings_.get_desc(), tokens.get_desc(), pass.state.get_desc(), 0),
              {{ANYDNN_ARG_SRC, embeddings_}, {ANYDNN_ARG_INDICES, tokens}, {ANYDNN_ARG_DST, pass.state}});
  for (const Layer& layer : layers_) {
    add_attention(program, layer, pass);
    add_mlp(program, layer, pass);
  }

  const memory features = matrix(1, s.width);
  const memory logits({{1, s.vocabulary}, Type::f32, memory::dims()}, engine_);
  const memory best({{1, 1}, Type::f32, memory::dims()}, engine_);
  const memory token = token_.view({{1, 1}, Type::s32, memory::dims()});
  add_norm(program, pass.state.view(features.get_desc(), (count - 1) * features.get_desc().get_size()), final_norm_,
           features);
  add_product(program, features, classifier_, logits);
  program.add(
      top_k::primitive_desc(engine_, algorithm::top_k_largest, logits.get_desc(), best.get_desc(), token.get_desc(), 1),
      {{ANYDNN_ARG_SRC, logits}, {ANYDNN_ARG_DST, best}, {ANYDNN_ARG_INDICES, token}});

  const memory one = integers({1});
  fill(queue_, one, 1);
  program.add(binary::primitive_desc(engine_, algorithm::binary_add, counters_.get_desc(), one.get_desc(),
                                     counters_.get_desc()),
              {{ANYDNN_ARG_SRC_0, counters_}, {ANYDNN_ARG_SRC_1, one}, {ANYDNN_ARG_DST, counters_}});
  return program;
}

void Decoder::set_position(int32_t last) const { copy_from_host(queue_, counters_, std::vector{last, last + 1}); }

int32_t Decoder::start(const std::vector<int32_t>& prompt) {
  std::vector<int32_t> numbers(prompt.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  const memory tokens = integers({std::ssize(prompt)});
  const memory positions = integers({std::ssize(prompt)});
  Program prefill = describe(tokens, positions);
  copy_from_host(queue_, tokens, prompt);
  copy_from_host(queue_, positions, numbers);
  set_position(numbers.back());
  prefill.run();
  return copy_to_host<int32_t>(queue_, token_)[0];
}

int32_t Decoder::next() {
  step_.run();
  return copy_to_host<int32_t>(queue_, token_)[0];
}

double Decoder::time_us(int32_t position) {
  for (const Layer& layer : layers_)
    Weights().load(queue_, layer.cache, {{"cache", layer.cache.get_desc().get_dims()}});
  fill(queue_, token_, 1);
  return step_.time_us([&] { set_position(position); });
}

}  // namespace example
