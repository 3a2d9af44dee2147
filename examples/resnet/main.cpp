// Classifies a photo with a ResNet, through the public API alone.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <stdexcept>

#include "network.hpp"
#include "photo.hpp"

namespace {

using anydnn::engine;
using anydnn::memory;

constexpr const char* kUsage =
    "usage: resnet WEIGHTS.safetensors PHOTO... [--engine=any|gpu|cpu] [--dt=f16|bf16|f32|s8] [--mb=N] "
    "[--labels=FILE]\n"
    "The weights are a timm ResNet's, such as model.safetensors of huggingface.co/timm/resnet50.a1_in1k.\n"
    "The type is f16 on CUDA and f32 elsewhere. s8 is first calibrated on the photos.\n"
    "The labels are a config.json with id2label, or one name a line.\n";

struct Options {
  std::vector<std::string> files;
  std::map<std::string, std::string> values{{"engine", "any"}, {"dt", ""}, {"mb", "1"}, {"labels", ""}};
};

Options parse(const std::vector<std::string>& words) {
  Options options;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (!word.starts_with("--")) {
      options.files.push_back(word);
    } else if (equals != std::string::npos && options.values.contains(word.substr(2, equals - 2))) {
      options.values[word.substr(2, equals - 2)] = word.substr(equals + 1);
    } else {
      throw std::invalid_argument("unknown option " + word);
    }
  }
  if (options.files.size() < 2) throw std::invalid_argument("it needs the weights and at least one photo");
  return options;
}

template <class T>
T choose(const Options& options, const std::string& name, const std::map<std::string, T>& choices) {
  const auto found = choices.find(options.values.at(name));
  if (found == choices.end()) throw std::invalid_argument("--" + name + " cannot be '" + options.values.at(name) + "'");
  return found->second;
}

memory::dim parse_batch(const std::string& text) {
  memory::dim batch = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, batch).ptr != end || batch < 1)
    throw std::invalid_argument("--mb is '" + text + "'; it must be 1 or more");
  return batch;
}

double time_ms(resnet::Network& network, int times) {
  const auto start = std::chrono::steady_clock::now();
  network.run(times);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / times;
}

void print_likeliest(const std::vector<float>& probabilities, std::map<size_t, std::string>& labels) {
  std::vector<size_t> order(probabilities.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return probabilities[a] > probabilities[b]; });
  order.resize(std::min<size_t>(order.size(), 5));
  for (const size_t i : order) std::printf("%6.2f%%  class %3zu  %s\n", 100 * probabilities[i], i, labels[i].c_str());
}

void classify(const Options& options) {
  using Kind = engine::kind;
  using Type = memory::data_type;
  const engine eng(choose<Kind>(options, "engine", {{"any", Kind::any}, {"gpu", Kind::gpu}, {"cpu", Kind::cpu}}), 0);
  const Type usual = eng.get_backend() == "cuda" ? Type::f16 : Type::f32;
  const Type type = choose<Type>(
      options, "dt", {{"", usual}, {"f16", Type::f16}, {"bf16", Type::bf16}, {"f32", Type::f32}, {"s8", Type::s8}});
  const memory::dim batch = parse_batch(options.values.at("mb"));
  std::map<size_t, std::string> labels;
  if (!options.values.at("labels").empty()) labels = resnet::read_labels(options.values.at("labels"));
  std::vector<std::vector<float>> photos(options.files.size() - 1);
  std::transform(options.files.begin() + 1, options.files.end(), photos.begin(), resnet::load_photo);
  const resnet::Weights weights(options.files[0]);

  resnet::Ranges ranges;
  if (type == Type::s8) {
    resnet::Network exact(eng, weights, Type::f32, 1);
    for (const std::vector<float>& photo : photos) {
      exact.set_input(photo);
      exact.calibrate(ranges);
    }
  }
  resnet::Network network(eng, weights, type, batch, ranges);
  for (size_t i = 0; i < photos.size(); ++i) {
    if (photos.size() > 1) std::printf("%s\n", options.files[i + 1].c_str());
    network.set_input(photos[i]);
    network.run();
    print_likeliest(network.probabilities(), labels);
  }

  constexpr double kBurstMs = 50;
  const double once = time_ms(network, 1);
  const double ms = once > kBurstMs ? once : time_ms(network, static_cast<int>(kBurstMs / once));
  std::printf("%.3f ms for a batch of %ld in %s on %s (%s%s)\n", ms, batch, to_string(type),
              eng.get_device_name().c_str(), eng.get_backend().c_str(), network.is_one_graph() ? ", as one graph" : "");
}

}  // namespace

int main(int argc, char** argv) {
  try {
    classify(parse({argv + 1, argv + argc}));
    return 0;
  } catch (const std::invalid_argument& misuse) {
    std::fprintf(stderr, "resnet: %s\n%s", misuse.what(), kUsage);
    return 2;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "resnet: %s\n", failure.what());
    return 1;
  }
}
