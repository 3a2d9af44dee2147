// The persistent recurrent kernel is chosen where its weights fit, and compiles without a spilled register. No GPU is
// needed.
#include "support/offline_device.hpp"

namespace anydnn::test {
namespace {

class PersistentRnn : public testing::Test {
 protected:
  void SetUp() override { skip_without_compiler_for(90); }

  static primitive_desc lstm(const engine& eng, memory::dim steps, memory::dim batch, memory::dim hidden) {
    const memory::desc sequence({steps, batch, hidden}, dt::f16, tag::tnc);
    const memory::desc weights({1, 1, hidden, 4, hidden}, dt::f16, tag::ldigo);
    return lstm_forward::primitive_desc(eng, prop_kind::forward_inference, rnn_direction::unidirectional_left2right,
                                        sequence, {}, {}, weights, weights, {}, sequence, {}, {});
  }
};

TEST_F(PersistentRnn, IsChosenUpToTheLargestStateThatFits) {
  for (const auto& [card, largest] : {std::pair(kH100, 512), {kA100, 160}, {kRtx4090, 128}}) {
    SCOPED_TRACE(card.name);
    const OfflineEngine offline(card);
    const primitive_desc fitting = lstm(offline.handle, 100, 32, largest);
    EXPECT_THAT(fitting.impl_info_str(), testing::StartsWith("cuda:rnn_persistent"));
    primitive(fitting).wait_until_compiled();
    EXPECT_EQ(offline.card->warnings(), "");
    EXPECT_THAT(lstm(offline.handle, 100, 32, largest + 1).impl_info_str(), testing::StartsWith("cuda:nested_rnn"));
  }
}

TEST_F(PersistentRnn, KeepsItsTilingAtEveryLength) {
  const OfflineEngine offline(kH100);
  for (const memory::dim batch : {1, 64, 500}) {
    const std::string first = lstm(offline.handle, 3, batch, 128).impl_info_str();
    EXPECT_THAT(first, testing::StartsWith("cuda:rnn_persistent"));
    for (const memory::dim steps : {10, 1000})
      EXPECT_EQ(lstm(offline.handle, steps, batch, 128).impl_info_str(), first);
  }
}

}  // namespace
}  // namespace anydnn::test
