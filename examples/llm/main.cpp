// Answers a prompt with a Llama-style language model, through the public API alone.
#include <algorithm>
#include <cstdio>

#include "decoder.hpp"
#include "shared/command_line.hpp"
#include "tokenizer.hpp"

namespace {

using namespace example;
using anydnn::memory;

constexpr const char* kUsage =
    "usage: llm FOLDER PROMPT [--tokens=N] [--system=TEXT] [--raw] [--ids] [--perplexity] [--engine=any|gpu|cpu]\n"
    "           [--weights=bf16|f16|f32|s8|u4]\n"
    "       llm --random=135m|1b [--engine=...] [--weights=...]\n"
    "The folder has config.json, tokenizer.json and model.safetensors, as\n"
    "huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct does. Each token is the likeliest one.\n"
    "A model that has <|im_start|> gets the prompt as a chat; --raw continues it as it is. --ids prints numbers.\n"
    "--perplexity rates the prompt as a text. --random times one token at position 1,023.\n"
    "The type is bf16 on CUDA and f32 elsewhere. s8 and u4 quantize the weights as they are loaded, and leave the\n"
    "activations in that type.\n";

DecoderShape read_shape(const Config& config) {
  config.require("model_type", "\"llama\"");
  config.require("hidden_act", "\"silu\"");
  config.require("rope_scaling", "null");
  config.require("rope_parameters", "null");
  for (const char* key : {"attention_bias", "mlp_bias"}) config.require(key, "false");
  const memory::dim width = config.size("hidden_size");
  const memory::dim heads = config.size("num_attention_heads");
  return {.layers = config.size("num_hidden_layers"),
          .width = width,
          .heads = heads,
          .key_heads = config.size("num_key_value_heads", heads),
          .head_size = config.size("head_dim", width / heads),
          .hidden = config.size("intermediate_size"),
          .vocabulary = config.size("vocab_size"),
          .epsilon = static_cast<float>(config.number("rms_norm_eps", 1e-6)),
          .rope_base = config.number("rope_theta", 1e4)};
}

std::vector<int32_t> encode_prompt(const Tokenizer& tokenizer, const CommandLine& options) {
  const std::string& prompt = options.operands()[1];
  const auto start = tokenizer.added_token("<|im_start|>");
  const auto end = tokenizer.added_token("<|im_end|>");
  if (options.flag("raw") || options.flag("perplexity") || !start || !end) return tokenizer.encode(prompt);

  std::vector<int32_t> tokens;
  const auto append = [&](int32_t marker, const std::string& text) {
    const std::vector<int32_t> encoded = tokenizer.encode(text);
    tokens.push_back(marker);
    tokens.insert(tokens.end(), encoded.begin(), encoded.end());
  };
  for (const std::string& message : {"system\n" + options["system"], "user\n" + prompt}) {
    append(*start, message);
    append(*end, "\n");
  }
  append(*start, "assistant\n");
  return tokens;
}

void answer(const CommandLine& options, const anydnn::stream& queue, const DecoderTypes& types) {
  const std::string& folder = options.operands()[0];
  const memory::dim most = options.count("tokens");
  const bool prints_ids = options.flag("ids");
  const Config config(folder + "/config.json");
  const DecoderShape shape = read_shape(config);
  const std::vector<int32_t> last_tokens = config.integers("eos_token_id");
  const Tokenizer tokenizer(folder + "/tokenizer.json");
  const std::vector<int32_t> prompt = encode_prompt(tokenizer, options);
  const memory::dim longest = config.size("max_position_embeddings", 2048);
  if (prompt.empty() || std::ssize(prompt) > longest) {
    throw std::runtime_error("the prompt has " + std::to_string(prompt.size()) + " tokens; the model takes from 1 to " +
                             std::to_string(longest));
  }

  const memory::dim capacity = std::min(std::ssize(prompt) + most - 1, longest);
  Decoder decoder(queue, shape, Weights(folder + "/model.safetensors", "a Llama with the names of transformers"), types,
                  capacity);
  if (options.flag("perplexity")) {
    if (prompt.size() < 2) throw std::runtime_error("the text has 1 token; a perplexity needs 2 or more");
    std::printf("perplexity=%.4f\n", decoder.perplexity(prompt));
    return;
  }
  int32_t token = decoder.start(prompt);
  for (memory::dim length = std::ssize(prompt); std::ranges::count(last_tokens, token) == 0; token = decoder.next()) {
    const std::string text = prints_ids ? std::to_string(token) + " " : tokenizer.decode(token);
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
    if (length++ == capacity) break;
  }
  std::printf("\n");
}

void time_random(const CommandLine& options, const anydnn::stream& queue, const DecoderTypes& types) {
  const auto shape = options.choice<DecoderShape>(
      "random",
      {{"135m",
        {.layers = 30, .width = 576, .heads = 9, .key_heads = 3, .head_size = 64, .hidden = 1536, .vocabulary = 49152}},
       {"1b",
        {.layers = 16,
         .width = 2048,
         .heads = 32,
         .key_heads = 8,
         .head_size = 64,
         .hidden = 8192,
         .vocabulary = 128256}}});
  constexpr int32_t kPosition = 1023;
  constexpr memory::dim kCapacity = 1088;  // The tokens of a timed burst follow that position.
  Decoder decoder(queue, shape, Weights(), types, kCapacity);
  std::printf("%s in %s on %s\n", options["random"].c_str(), to_string(types.weights),
              queue.get_engine().get_device_name().c_str());
  std::printf("time_us=%.0f\n", decoder.time_us(kPosition));
}

void run(const CommandLine& options) {
  const bool is_random = !options["random"].empty();
  if (options.operands().size() != (is_random ? 0 : 2))
    throw std::invalid_argument("it needs a folder and a prompt, or else --random");
  const anydnn::engine eng = options.engine();
  using Type = memory::data_type;
  const Type usual = eng.get_backend() == "cuda" ? Type::bf16 : Type::f32;
  const bool is_quantized = options["weights"] == "s8" || options["weights"] == "u4";
  const Type real = is_quantized ? usual : options.real_type("weights", eng, usual);
  const Type stored = !is_quantized ? real : options["weights"] == "s8" ? Type::s8 : Type::u4;
  (is_random ? time_random : answer)(options, anydnn::stream(eng), {real, stored});
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, kUsage,
                  {{"tokens", "256"},
                   {"system", "You are a helpful assistant."},
                   {"raw", ""},
                   {"ids", ""},
                   {"perplexity", ""},
                   {"weights", ""},
                   {"random", ""}},
                  run);
}
