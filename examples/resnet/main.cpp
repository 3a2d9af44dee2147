// Classifies a photo with a ResNet, through the public API alone.
#include <chrono>
#include <cstdio>

#include "network.hpp"
#include "shared/command_line.hpp"
#include "shared/photo.hpp"

namespace {

using anydnn::engine;
using anydnn::memory;

constexpr const char* kUsage =
    "usage: resnet WEIGHTS.safetensors PHOTO... [--engine=any|gpu|cpu] [--dt=f16|bf16|f32|s8] [--mb=N] "
    "[--labels=FILE]\n"
    "The weights are a timm ResNet's, such as model.safetensors of huggingface.co/timm/resnet50.a1_in1k.\n"
    "The type is f16 on CUDA and f32 elsewhere. s8 is first calibrated on the photos.\n"
    "The labels are a config.json with id2label, or one name a line.\n";

double time_ms(example::Network& network, int times) {
  const auto start = std::chrono::steady_clock::now();
  network.run(times);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / times;
}

void classify(const example::CommandLine& options) {
  using Type = memory::data_type;
  const std::vector<std::string>& files = options.operands();
  if (files.size() < 2) throw std::invalid_argument("it needs the weights and at least one photo");
  const engine eng = options.engine();
  const Type type = options["dt"] == "s8" ? Type::s8 : options.real_type("dt", eng, Type::f16);
  const memory::dim batch = options.count("mb");
  std::map<size_t, std::string> labels;
  if (!options["labels"].empty()) labels = example::read_labels(options["labels"]);
  std::vector<std::vector<float>> photos(files.size() - 1);
  for (size_t i = 0; i < photos.size(); ++i) photos[i] = example::load_photo(files[i + 1]);
  const example::Weights weights(files[0], "a ResNet with timm's names");

  example::Ranges ranges;
  if (type == Type::s8) {
    example::Network exact(eng, weights, Type::f32, 1);
    for (const std::vector<float>& photo : photos) {
      exact.set_input(photo);
      exact.calibrate(ranges);
    }
  }
  example::Network network(eng, weights, type, batch, ranges);
  for (size_t i = 0; i < photos.size(); ++i) {
    if (photos.size() > 1) std::printf("%s\n", files[i + 1].c_str());
    network.set_input(photos[i]);
    network.run();
    example::print_likeliest(network.probabilities(), labels);
  }

  constexpr double kBurstMs = 50;
  const double once = time_ms(network, 1);
  const double ms = once > kBurstMs ? once : time_ms(network, static_cast<int>(kBurstMs / once));
  std::printf("%.3f ms for a batch of %ld in %s on %s (%s%s)\n", ms, batch, to_string(type),
              eng.get_device_name().c_str(), eng.get_backend().c_str(), network.is_one_graph() ? ", as one graph" : "");
}

}  // namespace

int main(int argc, char** argv) {
  return example::run_main(argc, argv, kUsage, {{"dt", ""}, {"mb", "1"}, {"labels", ""}}, classify);
}
