#include "decoder.hpp"

#include <cmath>
#include <numeric>

namespace example {

using namespace anydnn;

namespace {

using Type = memory::data_type;
constexpr prop_kind kInference = prop_kind::forward_inference;

}  // namespace

Decoder::Decoder(const stream& queue, const DecoderShape& shape, const Weights& weights, const DecoderTypes& types,
                 memory::dim capacity)
    : queue_(queue),
      engine_(queue.get_engine()),
      shape_(shape),
      type_(types.activations),
      weights_type_(types.weights),
      capacity_(capacity),
      token_(integers({1})),
      counters_(integers({2})),
      step_(queue) {
  const memory::dims table{shape.vocabulary, shape.width};
  const std::string embeddings = "model.embed_tokens.weight";
  const std::string classifier = weights.has("lm_head.weight") ? "lm_head.weight" : embeddings;
  embeddings_ = weights.load(queue, type_, {{embeddings, table}});
  classifier_ = classifier == embeddings && weights_type_ == type_
                    ? LinearWeights(embeddings_)
                    : LinearWeights(queue, weights, {{classifier, table}}, weights_type_, type_);
  final_norm_ = weights.load(queue, Type::f32, {{"model.norm.weight", {shape.width}}});
  for (memory::dim i = 0; i < shape.layers; ++i)
    layers_.push_back(load_layer(weights, "model.layers." + std::to_string(i) + "."));
  make_rotary_tables();
  step_ = describe(token_, counters_.view(token_.get_desc()), new_logits(1));
}

memory Decoder::matrix(memory::dim rows, memory::dim columns) const {
  return {{{rows, columns}, type_, memory::dims()}, engine_};
}
memory Decoder::new_logits(memory::dim rows) const {
  return {{{rows, shape_.vocabulary}, Type::f32, memory::dims()}, engine_};
}
memory Decoder::integers(const memory::dims& dims) const { return {{dims, Type::s32, memory::dims()}, engine_}; }

Decoder::Layer Decoder::load_layer(const Weights& weights, const std::string& name) const {
  const DecoderShape& s = shape_;
  const auto part = [&](const char* own, memory::dim outputs, memory::dim inputs) {
    return Weights::Part{name + own + "_proj.weight", {outputs, inputs}};
  };
  const auto linear = [&](const std::vector<Weights::Part>& parts) {
    return LinearWeights(queue_, weights, parts, weights_type_, type_);
  };
  const auto scales = [&](const char* own) {
    return weights.load(queue_, Type::f32, {{name + own + "_layernorm.weight", {s.width}}});
  };
  return {.attention_norm = scales("input"),
          .mlp_norm = scales("post_attention"),
          .qkv = linear({part("self_attn.q", s.heads * s.head_size, s.width),
                         part("self_attn.k", s.key_heads * s.head_size, s.width),
                         part("self_attn.v", s.key_heads * s.head_size, s.width)}),
          .output = linear({part("self_attn.o", s.width, s.heads * s.head_size)}),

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

void Decoder::add_product(Program& program, const memory& src, const LinearWeights& weights, const memory& dst,
                          primitive_attr attr) const {
  Program::Arguments arguments{{ANYDNN_ARG_SRC, src}, {ANYDNN_ARG_DST, dst}};
  weights.attach(ANYDNN_ARG_WEIGHTS, attr, arguments);
  program.add(matmul::primitive_desc(engine_, src.get_desc(), weights.desc(), dst.get_desc(), attr), arguments);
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
  primitive_attr attr;
  Program::Arguments arguments{{ANYDNN_ARG_SRC, pass.normalized}, {ANYDNN_ARG_DST, pass.hidden}};
  layer.gate.attach(ANYDNN_ARG_WEIGHTS_0, attr, arguments);
  layer.up.attach(ANYDNN_ARG_WEIGHTS_1, attr, arguments);
  program.add(dual_matmul::primitive_desc(engine_, pass.normalized.get_desc(), {layer.gate.desc()}, {layer.up.desc()},
                                          pass.hidden.get_desc(), {algorithm::eltwise_swish, 1}, attr),
              arguments);
  add_product(program, pass.hidden, layer.down, pass.state, adding_to_dst());
}

Program Decoder::describe(const memory& tokens, const memory& positions, const memory& logits) const {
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

  const memory::dim rows = logits.get_desc().get_dims()[0];
  const memory features = matrix(rows, s.width);
  add_norm(program,
           pass.state.view(features.get_desc(), pass.state.get_desc().get_size() - features.get_desc().get_size()),
           final_norm_, features);
  add_product(program, features, classifier_, logits);

  const memory last = logits.view(logits.get_desc().submemory_desc({1, s.vocabulary}, {rows - 1, 0}));
  const memory best({{1, 1}, Type::f32, memory::dims()}, engine_);
  const memory token = token_.view({{1, 1}, Type::s32, memory::dims()});
  program.add(
      top_k::primitive_desc(engine_, algorithm::top_k_largest, last.get_desc(), best.get_desc(), token.get_desc(), 1),
      {{ANYDNN_ARG_SRC, last}, {ANYDNN_ARG_DST, best}, {ANYDNN_ARG_INDICES, token}});

  const memory one = integers({1});
  fill(queue_, one, 1);
  program.add(binary::primitive_desc(engine_, algorithm::binary_add, counters_.get_desc(), one.get_desc(),
                                     counters_.get_desc()),
              {{ANYDNN_ARG_SRC_0, counters_}, {ANYDNN_ARG_SRC_1, one}, {ANYDNN_ARG_DST, counters_}});
  return program;
}

void Decoder::set_position(int32_t last) const { copy_from_host(queue_, counters_, std::vector{last, last + 1}); }

void Decoder::run_over(const std::vector<int32_t>& prompt, const memory& logits) {
  std::vector<int32_t> numbers(prompt.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  const memory tokens = integers({std::ssize(prompt)});
  const memory positions = integers({std::ssize(prompt)});
  Program prefill = describe(tokens, positions, logits);
  copy_from_host(queue_, tokens, prompt);
  copy_from_host(queue_, positions, numbers);
  set_position(numbers.back());
  prefill.run();
  queue_.wait();
}

double Decoder::perplexity(const std::vector<int32_t>& text) {
  const memory logits = new_logits(std::ssize(text) - 1);
  run_over({text.begin(), text.end() - 1}, logits);
  softmax_forward({engine_, kInference, algorithm::softmax_log, logits.get_desc(), logits.get_desc(), 1})
      .execute(queue_, {{ANYDNN_ARG_SRC, logits}, {ANYDNN_ARG_DST, logits}});
  const std::vector<float> logarithms = copy_to_host(queue_, logits);
  double total = 0;
  for (size_t i = 1; i < text.size(); ++i) total += logarithms.at((i - 1) * shape_.vocabulary + text[i]);
  return std::exp(-total / static_cast<double>(text.size() - 1));
}

int32_t Decoder::start(const std::vector<int32_t>& prompt) {
  run_over(prompt, new_logits(1));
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
