// A described CUDA card that also compiles, as the real one would.
#pragma once

#include <regex>

#include "support/described_devices.hpp"
#include "support/support.hpp"

namespace anydnn::test {

// A fixture's SetUp calls this, and its test is then skipped unless NVRTC can compile for that architecture.
inline void skip_without_compiler_for(int arch) {
  try {
    const impl::cuda::Compiler compiler(arch);
  } catch (const error& absent) {
    GTEST_SKIP() << absent.what();
  }
}

class OfflineCard final : public DescribedDevice {
 public:
  explicit OfflineCard(const impl::cuda::Card& card)
      : DescribedDevice(impl::cuda::describe_card(card), impl::cuda::implementations()) {}

  // Returns the compiler's warnings so far, spills among them. The spill of a single register does not count, since
  // ptxas chooses that to fit another block into an SM.
  std::string warnings() const { return warnings_; }

 private:
  std::string toolchain() const override { return impl::cuda::Compiler(info().arch).identity(); }
  std::string compile(const std::string& text) const override {
    try {
      impl::cuda::Compiler::Output output = impl::cuda::Compiler(info().arch).compile(text);
      static const std::regex single_spill(
          "ptxas warning : Registers are spilled [^,]*, [24] bytes spill stores, [24] bytes spill loads");
      if (!std::regex_match(output.log, single_spill)) warnings_ += output.log;
      std::fputs(output.log.c_str(), stderr);
      return std::move(output.binary);
    } catch (const error& failure) {  // The library would hide it by building another candidate.
      warnings_ += failure.what();
      throw;
    }
  }

  mutable std::string warnings_;
};

struct OfflineEngine {
  explicit OfflineEngine(const impl::cuda::Card& described)
      : card(std::make_shared<OfflineCard>(described)), handle(engine_of(engine::kind::gpu, {card})) {}

  std::shared_ptr<OfflineCard> card;
  engine handle;
};

}  // namespace anydnn::test
