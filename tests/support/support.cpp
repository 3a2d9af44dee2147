#include "support/support.hpp"

#include <oneapi/tbb/global_control.h>

#include <cstdlib>
#include <filesystem>

namespace anydnn::test {
namespace {

memory::desc plain_f32(const memory::desc& like) { return {like.get_dims(), dt::f32, memory::dims()}; }

void copy(const memory& from, const memory& to) {
  const reorder::primitive_desc descriptor(from, to);
  stream queue(descriptor.get_engine());
  reorder(descriptor).execute(queue, from, to);
  queue.wait();
}

}  // namespace

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  value != nullptr ? setenv(name, value, 1) : unsetenv(name);
}

ScopedVariable::~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

std::string absence_of(const std::string& backend) {
  const std::vector<backend_report> all = list_backends();
  return std::find_if(all.begin(), all.end(), [&](auto& report) { return report.backend == backend; })->absence;
}

ScopedFolder::ScopedFolder() : path_(std::filesystem::temp_directory_path() / "anydnn_test_XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

ScopedFolder::~ScopedFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

testing::AssertionResult fails(const std::function<void()>& action, anydnn_status_t status,
                               const std::vector<std::string>& parts) {
  try {
    action();
  } catch (const error& thrown) {
    const std::string text = thrown.what();
    if (thrown.status != status) return testing::AssertionFailure() << anydnn_status2str(thrown.status) << ": " << text;
    for (const std::string& part : parts) {
      if (text.find(part) == std::string::npos)
        return testing::AssertionFailure() << "no '" << part << "' in: " << text;
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

memory make_memory(const memory::desc& desc, const engine& owner, const std::vector<float>& values) {
  memory result(desc, owner);
  copy(memory(plain_f32(desc), engine(engine::kind::cpu, 0), const_cast<float*>(values.data())), result);
  return result;
}

std::vector<float> values_of(const memory& tensor) {
  const memory::desc plain = plain_f32(tensor.get_desc());
  std::vector<float> values(plain.get_size() / sizeof(float));
  copy(tensor, memory(plain, engine(engine::kind::cpu, 0), values.data()));
  return values;
}

std::vector<float> pattern(const memory::desc& desc, int seed) {
  std::vector<float> values(plain_f32(desc).get_size() / sizeof(float));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(((i + seed) * 2654435761U >> 13) % 5) - 2;
  return values;
}

convolution_forward::primitive_desc describe_conv(const engine& owner, const ConvShape& s, const primitive_attr& attr) {
  const memory::dim out = (s.size + 2 * s.pad - s.kernel) / s.stride + 1;
  const memory::desc src({s.batch, s.ic, s.size, s.size}, s.type, s.layout);
  const memory::desc weights({s.oc, s.ic, s.kernel, s.kernel}, s.type, s.weights_layout);
  const memory::desc bias({s.oc}, s.type, tag::x);
  const memory::desc dst({s.batch, s.oc, out, out}, s.type, s.layout);
  return {owner,
          prop_kind::forward_inference,
          s.alg,
          src,
          weights,
          bias,
          dst,
          {s.stride, s.stride},
          {s.pad, s.pad},
          {s.pad, s.pad},
          attr};
}

std::unordered_map<int, memory> conv_arguments(const primitive_desc& descriptor) {
  const engine owner = descriptor.get_engine();
  std::unordered_map<int, memory> args{{ANYDNN_ARG_SCRATCHPAD, memory(descriptor.scratchpad_desc(), owner)}};
  for (const int arg : {ANYDNN_ARG_SRC, ANYDNN_ARG_WEIGHTS, ANYDNN_ARG_BIAS, ANYDNN_ARG_DST}) {
    const memory::desc desc = descriptor.arg_desc(arg);
    std::vector<float> values = pattern(desc, arg);
    if (arg == ANYDNN_ARG_DST) values.assign(values.size(), 0);
    args[arg] = make_memory(desc, owner, values);
  }
  return args;
}

std::vector<float> expected_conv(const ConvShape& shape) {
  const ScopedVariable reference("ANYDNN_IMPL", "ref");
  const engine cpu(engine::kind::cpu, 0);
  ConvShape direct = shape;
  direct.alg = algorithm::convolution_direct;
  const auto descriptor = describe_conv(cpu, direct);
  const auto args = conv_arguments(descriptor);
  primitive(descriptor).execute(stream(cpu), args);
  return values_of(args.at(ANYDNN_ARG_DST));
}

}  // namespace anydnn::test

// The tests neither see the caller's settings nor touch the caller's cache.
int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  for (const char* name : {"ANYDNN_BACKEND", "ANYDNN_DEVICE", "ANYDNN_IMPL", "ANYDNN_VERBOSE", "ANYDNN_MAX_CPU_ISA",
                           "ANYDNN_TUNE", "ANYDNN_TUNE_FILE", "ANYDNN_CACHE_SIZE"})
    unsetenv(name);
  setenv("ANYDNN_CACHE_DIR", "off", 1);
#ifdef UNDER_TSAN  // which cannot see how the system's oneTBB orders its workers
  const tbb::global_control no_workers(tbb::global_control::max_allowed_parallelism, 1);
#endif
  return RUN_ALL_TESTS();
}
