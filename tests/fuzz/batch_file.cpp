// benchdnn's grammar, from the text of a batch file to the workloads and attributes of its first cases.
#include "benchdnn/cli/interpreter.hpp"
#include "benchdnn/run/workload.hpp"

namespace {

struct Enough {};

void describe(const bench::Case& problem) {
  static const anydnn::engine cpu(anydnn::engine::kind::cpu, 0);
  try {
    const std::unique_ptr<bench::Workload> workload = problem.driver->make(problem);
    const bench::Attributes attributes(problem, workload->inputs, workload->dst, workload->weights_oc_mask);
    workload->describe(cpu, attributes.attr());
  } catch (const bench::Unsupported&) {
    return;
  } catch (const anydnn::error&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  int cases = 0;
  bench::Interpreter interpreter([&](const bench::Globals& /*globals*/, const bench::Case& problem) {
    if (++cases > 8) throw Enough();
    describe(problem);
  });
  try {
    for (const bench::Token& token : bench::split_batch({data, data + size})) {
      // The first would open files, and the others may rightly pass over cases for hours.
      for (const char* option : {"--batch", "--match", "--start"}) {
        if (token.text.starts_with(option)) return 0;
      }
      interpreter.feed(token.text);
    }
  } catch (const bench::BadInput&) {
    return 0;
  } catch (const Enough&) {
    return 0;
  }
  return 0;
}
