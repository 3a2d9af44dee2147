// The examples llm and vit, on tiny checkpoints whose results the tests work out for themselves.
#include <fmt/format.h>

#include "examples/checkpoint.hpp"
#include "support/program.hpp"

namespace anydnn::test {
namespace {

using nlohmann::json;

constexpr size_t kWidth = 16;
constexpr size_t kHeadSize = 4;
constexpr size_t kHidden = 24;
constexpr size_t kLayers = 2;

class TinyLlama {
 public:
  static constexpr size_t kVocabulary = 12;

  // Returns the likeliest token after this one.
  int next(int token) {
    const Vector& table = weights.tensor("model.embed_tokens.weight", {kVocabulary, kWidth});
    Vector x(&table[token * kWidth], &table[token * kWidth] + kWidth);
    for (size_t layer = 0; layer < kLayers; ++layer) {
      const std::string name = fmt::format("model.layers.{}.", layer);
      const auto linear = [&](const char* own, const Vector& from, size_t outputs) {
        return weights.linear(name + own + "_proj", from, outputs, false);
      };
      Vector h = weights.normalized(name + "input_layernorm", x, false);
      keys_[layer].push_back(turned(linear("self_attn.k", h, kWidth / 2)));
      values_[layer].push_back(linear("self_attn.v", h, kWidth / 2));
      add_to(x,
             linear("self_attn.o",
                    attend(turned(linear("self_attn.q", h, kWidth)), keys_[layer], values_[layer], kHeadSize), kWidth));
      h = weights.normalized(name + "post_attention_layernorm", x, false);
      const Vector gate = linear("mlp.gate", h, kHidden);
      h = linear("mlp.up", h, kHidden);
      for (size_t i = 0; i < kHidden; ++i) h[i] *= gate[i] / (1 + std::exp(-gate[i]));
      add_to(x, linear("mlp.down", h, kWidth));
    }
    ++position_;
    const Vector logits = weights.linear("lm_head", weights.normalized("model.norm", x, false), kVocabulary, false);
    probabilities = softmax_of(logits);
    return static_cast<int>(std::max_element(logits.begin(), logits.end()) - logits.begin());
  }

  Checkpoint weights;
  Vector probabilities;  // These are of the token after the last.

 private:
  Vector turned(Vector x) const {
    for (size_t i = 0; i < x.size(); ++i) {
      if (i % kHeadSize >= kHeadSize / 2) continue;
      const double angle = position_ * std::pow(100, -2. * static_cast<double>(i % kHeadSize) / kHeadSize);
      double& y = x[i + kHeadSize / 2];
      std::tie(x[i], y) =
          std::pair(x[i] * std::cos(angle) - y * std::sin(angle), y * std::cos(angle) + x[i] * std::sin(angle));
    }
    return x;
  }

  Matrix keys_[kLayers], values_[kLayers];
  int position_ = 0;
};

class LlmExample : public OnEachBackend<ProgramTest> {
 protected:
  void SetUp() override {
    OnEachBackend::SetUp();
    if (!std::filesystem::exists(path_of("llm"))) GTEST_SKIP() << "the llm example was not built";
    // "ab 12é" is the words "ab", " ", "1", "2" and "é": the digits stay apart, although a merge would join them.
    int token = 0;
    for (const int given : {3, 4, 5, 6, 10}) token = model.next(given);
    for (; answer.size() < 12; token = model.next(token)) answer.push_back(token);
    write("model.safetensors", model.weights.file());
    write("config.json", config.dump());
    write("tokenizer.json", R"({"added_tokens": [{"id": 0, "content": "<s>"}], "normalizer": null,
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": true}, {"type": "ByteLevel"}]},
      "model": {"type": "BPE", "merges": ["a b", ["1", "2"], "Ã ©"],
                "vocab": {"<s>": 0, "a": 1, "b": 2, "ab": 3, "Ġ": 4, "1": 5, "2": 6, "12": 7, "Ã": 8, "©": 9, "Ã©": 10, "Ċ": 11}}})");
  }

  TinyLlama model;
  std::vector<int> answer;
  json config{{"model_type", "llama"},
              {"num_hidden_layers", kLayers},
              {"hidden_size", kWidth},
              {"num_attention_heads", 4},
              {"num_key_value_heads", 2},
              {"intermediate_size", kHidden},
              {"vocab_size", TinyLlama::kVocabulary},
              {"rope_theta", 100},
              {"rope_scaling", nullptr}};
};
ON_EACH_BACKEND(LlmExample);

TEST_P(LlmExample, GivesTheGreedyTokensOfItsWeights) {
  ASSERT_GT(std::set(answer.begin(), answer.end()).size(), 3);
  const std::string command = fmt::format(". 'ab 12é' --weights=f32 --tokens=12 --engine={}", is_cpu() ? "cpu" : "gpu");
  std::string ids;
  std::string text;
  for (const int token : answer) {
    ids += std::to_string(token) + " ";
    text += std::vector<std::string>{"<s>", "a", "b", "ab", " ", "1", "2", "12", "\xc3", "\xa9", "é", "\n"}[token];
  }
  EXPECT_THAT(run("llm", command + " --ids"), testing::FieldsAre(0, ids + "\n"));
  EXPECT_THAT(run("llm", command), testing::FieldsAre(0, text + "\n"));
  config["eos_token_id"] = {answer[0]};
  write("config.json", config.dump());
  EXPECT_THAT(run("llm", command), testing::FieldsAre(0, "\n"));
}

TEST_P(LlmExample, QuantizedWeightsKeepThePerplexityNear) {
  TinyLlama fresh;
  const std::array tokens{3, 4, 5, 6, 10};
  double expected = 1;
  for (size_t i = 1; i < tokens.size(); ++i) {
    fresh.next(tokens[i - 1]);
    expected *= std::pow(fresh.probabilities[tokens[i]], -0.25);
  }
  for (const auto& [type, tolerance] : {std::pair("u4", 0.4), {"s8", 0.03}, {"f32", 1e-3}}) {
    const Result result =
        run("llm", fmt::format(". 'ab 12é' --perplexity --weights={} --engine={}", type, is_cpu() ? "cpu" : "gpu"));
    ASSERT_THAT(result, exits(0, "^perplexity="));
    EXPECT_NEAR(std::stod(result.output.substr(result.output.find('=') + 1)) / expected, 1, tolerance) << type;
    if (is_slow_to_compile()) break;
  }
}

TEST_P(LlmExample, NamesWhatIsWrongWithACheckpoint) {
  if (!is_cpu()) GTEST_SKIP() << "the files are read alike on every backend";
  const auto with = [&](const char* key, const json& value) {
    json changed = config;
    changed[key] = value;
    write("config.json", changed.dump());
    return run("llm", ". ab");
  };
  EXPECT_THAT(with("intermediate_size", 20), exits(1, "gate_proj.weight' is .24,16., but the model needs .20,16."));
  EXPECT_THAT(with("num_hidden_layers", 3), exits(1, "no 1-dimensional tensor 'model.layers.2.input_layernorm"));
  EXPECT_THAT(with("hidden_size", "wide"), exits(1, "config.json: \"hidden_size\" is \"wide\""));
  EXPECT_THAT(with("rope_scaling", {{"factor", 8}}), exits(1, "\"rope_scaling\" is .*; it must be null"));
  EXPECT_THAT(with("model_type", "llama"), exits(0, ""));
  EXPECT_THAT(run("llm", ". \"$(printf 'a\\377')\""), exits(1, "not valid UTF-8"));
  EXPECT_THAT(run("llm", ". ''"), exits(1, "the prompt has 0 tokens"));
  EXPECT_THAT(run("llm", "--random=7b"), exits(2, "--random cannot be '7b'"));
  write("model.safetensors", model.weights.file().substr(0, model.weights.file().size() - 1));
  EXPECT_THAT(run("llm", ". ab"), exits(1, "past the end of the file"));
  write("tokenizer.json", "{\"model\": {\"type\": \"Unigram\"}}");
  EXPECT_THAT(run("llm", ". ab"), exits(1, "tokenizer.json: only BPE"));
}

// Returns the probabilities of 5 classes for a photo of one colour, which has 4 x 4 patches.
Vector tiny_vit(Checkpoint& w, const Vector& pixel) {
  constexpr size_t kPatch = 56;
  constexpr size_t kTokens = 1 + 4 * 4;
  const Vector& filters = w.tensor("vit.embeddings.patch_embeddings.projection.weight", {kWidth, 3, kPatch, kPatch});
  Vector patch = w.tensor("vit.embeddings.patch_embeddings.projection.bias", {kWidth});
  for (size_t i = 0; i < filters.size(); ++i)
    patch[i / (3 * kPatch * kPatch)] += filters[i] * pixel[i / (kPatch * kPatch) % 3];
  Matrix x(kTokens, patch);
  x[0] = w.tensor("vit.embeddings.cls_token", {1, 1, kWidth});
  const Vector& positions = w.tensor("vit.embeddings.position_embeddings", {1, kTokens, kWidth});
  for (size_t i = 0; i < positions.size(); ++i) x[i / kWidth][i % kWidth] += positions[i];

  for (size_t layer = 0; layer < kLayers; ++layer) {
    const std::string name = fmt::format("vit.encoder.layer.{}.", layer);
    const auto project = [&](const char* part) {
      Matrix rows;
      for (const Vector& token : x)
        rows.push_back(w.linear(name + "attention.attention." + part,
                                w.normalized(name + "layernorm_before", token, true), kWidth, true));
      return rows;
    };
    const std::array qkv{project("query"), project("key"), project("value")};
    for (size_t t = 0; t < kTokens; ++t) {
      add_to(x[t],
             w.linear(name + "attention.output.dense", attend(qkv[0][t], qkv[1], qkv[2], kHeadSize), kWidth, true));
      Vector h =
          w.linear(name + "intermediate.dense", w.normalized(name + "layernorm_after", x[t], true), kHidden, true);
      for (double& value : h) value *= std::erfc(-value / std::sqrt(2)) / 2;
      add_to(x[t], w.linear(name + "output.dense", h, kWidth, true));
    }
  }
  return softmax_of(w.linear("classifier", w.normalized("vit.layernorm", x[0], true), 5, true));
}

using VitExample = OnEachBackend<ProgramTest>;
ON_EACH_BACKEND(VitExample);

TEST_P(VitExample, GivesTheProbabilitiesOfItsWeights) {
  Checkpoint weights;
  // The pixels are near grey, so that the patches do not drown the positions.
  const Vector expected = tiny_vit(weights, {1. / 255, -3. / 255, 5. / 255});
  std::string photo = "P6 40 30 255\n";
  for (int i = 0; i < 40 * 30; ++i) photo += "\x80\x7e\x82";
  write("photo.ppm", photo);
  write("model.safetensors", weights.file());
  write("config.json", json{{"num_hidden_layers", kLayers},
                            {"hidden_size", kWidth},
                            {"num_attention_heads", 4},
                            {"intermediate_size", kHidden},
                            {"patch_size", 56},
                            {"layer_norm_eps", Checkpoint::kEpsilon},
                            {"id2label", {{"0", "a"}, {"1", "b"}, {"2", "c"}, {"3", "d"}, {"4", "e"}}}}
                           .dump());
  const Result result = run("vit", fmt::format(". photo.ppm --dt=f32 --engine={}", is_cpu() ? "cpu" : "gpu"));
  ASSERT_THAT(result, exits(0, "class"));
  std::istringstream lines(result.output);
  size_t printed = 0;
  for (std::string line; std::getline(lines, line); ++printed)
    EXPECT_NEAR(std::stod(line), 100 * expected.at(line.back() - 'a'), 0.02) << line;
  EXPECT_EQ(printed, expected.size());
}

}  // namespace
}  // namespace anydnn::test
